import Type from "typebox";
import { BACKEND_KINDS } from "../../../providers/backends/kinds.js";
import { workspaceStatuses } from "../../store/workspace-status.js";
import { Drift } from "./automation.js";
import { Choice, Dictionary, Id, Name, NamePatterns, Nullable, Strict, Time } from "./common.js";
import { Identity } from "./identity.js";
import { Dialect, Run } from "./runs.js";

const { Optional } = Type;

const Description = Type.String({ maxLength: 10_000 });

const ExecutionMode = Choice(["remote", "local"], {
  description: "Where a stock CLI with a `cloud` block runs its plans and applies.",
});

const WorkingDirectory = Type.String({
  maxLength: 1000,
  pattern: "^(?!(.*/)?\\.\\.?(/|$))([^/\\\\\\u0000-\\u001f]+(/|$))*$",
  description:
    "The root module's path in its repository, relative and without `.` or `..`. A plan of another directory is held, and a CLI with a `cloud` block uploads the whole repository.",
});

const DriftCheckSeconds = Type.Integer({
  minimum: 0,
  maximum: 31_622_400,
  description: "The time between drift checks; 0 for none.",
});

const RunTriggers = Type.Boolean({ description: "Queues a plan when outputs that the workspace reads have changed." });

const PoolOfRuns = Nullable(
  Type.String({
    ...Name,
    description: "The name of the pool whose agents run its phases; null for the service's own workers.",
  }),
);

const PoolOfApplies = Nullable(
  Type.String({
    ...Name,
    description: "The name of the pool for applies and for tests that may create objects; null for `pool`.",
  }),
);

const Replaces = Nullable(
  Strict(
    {
      backend: Choice([...BACKEND_KINDS.keys()]),
      config: Dictionary(Type.Unknown(), {
        description: "The backend's settings. Only those that name the state are kept, and no credentials.",
      }),
      workspace: Optional(
        Type.String({
          minLength: 1,
          maxLength: 200,
          description: "The CLI workspace; by default `terraformWorkspace`.",
        }),
      ),
    },
    'The state that the workspace took over. Its readers get this workspace\'s outputs. To set or clear it needs `admin` for "*".',
  ),
);

export const WorkspaceRequest = Strict(
  {
    description: Optional(Description),
    terraformWorkspace: Optional(
      Type.String({ minLength: 1, maxLength: 200, description: "The value of `terraform.workspace`." }),
    ),
    dialect: Optional(Dialect),
    shareOutputsWith: Optional(NamePatterns),
    identity: Optional(Identity),
    executionMode: Optional(ExecutionMode),
    workingDirectory: Optional(WorkingDirectory),
    driftCheckSeconds: Optional(DriftCheckSeconds),
    runTriggers: Optional(RunTriggers),
    replaces: Optional(Replaces),
    pool: Optional(PoolOfRuns),
    applyPool: Optional(PoolOfApplies),
  },
  "Settings that are left out keep their values.",
);

export const Lock = Type.Object(
  { id: Id, reason: Type.String(), lockedBy: Type.String(), lockedAt: Time },
  { title: "Lock", description: "The lock." },
);

const RunDigest = Type.Pick(Run, [
  "id",
  "status",
  "held",
  "operation",
  "mode",
  "speculative",
  "deployment",
  "hasChanges",
  "summary",
  "result",
  "doneByAction",
  "message",
  "createdBy",
  "createdAt",
  "updatedAt",
]);

/** How a workspace is doing, or one deployment of a stack. */
export const Overview = Type.Object({
  status: Nullable(
    Choice(workspaceStatuses, {
      description:
        "From the plans that could be applied, and null before the first. A stack has the worst of its deployments, which is the first in this list.",
    }),
  ),
  statusRun: Nullable(Type.Object(RunDigest.properties, { description: "The run that `status` comes from." })),
  latestRun: Nullable(Type.Object(RunDigest.properties, { description: "The newest run that is no drift check." })),
  awaitingApproval: Nullable(
    Type.Object(RunDigest.properties, { description: "The newest plan with changes that can be approved." }),
  ),
  resources: Type.Integer({ description: "The instances that `/resources` lists." }),
  openDoubts: Type.Integer({ description: "Unresolved operations in doubt." }),
  adoptedDoubts: Type.Integer({
    description: "Those of `openDoubts` that have been adopted by id, and wait for an apply to import the object.",
  }),
  drift: Nullable(Drift),
});
export type Overview = Type.Static<typeof Overview>;

export const Workspace = Type.Object(
  {
    name: Name,
    description: Type.String(),
    terraformWorkspace: Type.String(),
    dialect: Dialect,
    shareOutputsWith: NamePatterns,
    identity: Identity,
    executionMode: ExecutionMode,
    workingDirectory: WorkingDirectory,
    driftCheckSeconds: DriftCheckSeconds,
    runTriggers: RunTriggers,
    replaces: Replaces,
    pool: PoolOfRuns,
    applyPool: PoolOfApplies,
    stateVersion: Nullable(Type.Integer()),
    lastAppliedRun: Nullable(Id),
    providers: Dictionary(Type.String(), { description: "Source address to the version that is kept." }),
    lock: Nullable(Lock),
    ...Overview.properties,
    createdAt: Time,
    updatedAt: Time,
  },
  { title: "Workspace", description: "The workspace." },
);
export type Workspace = Type.Static<typeof Workspace>;

export const WorkspaceDetails = Type.Object(
  {
    ...Workspace.properties,
    reads: Type.Array(Name, {
      description: "The workspaces whose outputs its last apply read, or before that its newest plan.",
    }),
    readers: Type.Array(Name, { description: "The workspaces that read its outputs." }),
    publishedVersion: Type.Integer({ description: "How often a stack's published outputs have changed." }),
    hiddenReads: Type.Integer({ description: "How many more it reads, which the caller may not." }),
    hiddenReaders: Type.Integer({ description: "How many more readers it has, which the caller may not read." }),
  },
  { title: "WorkspaceDetails", description: "The workspace." },
);

export const Bundle = Type.Object(
  { id: Id, sha256: Type.String(), files: Type.Integer(), bytes: Type.Integer({ description: "Unpacked." }) },
  { title: "Bundle", description: "The bundle." },
);
export type Bundle = Type.Static<typeof Bundle>;

export const VariableKey = Type.String({
  pattern: "^[\\p{L}_][\\p{L}\\p{M}\\p{N}_.-]{0,199}$",
  description: "Up to 200 letters, digits, dots, hyphens and underscores, starting with a letter or underscore.",
});

const Kind = Choice(["input", "env"]);

export const VariableRequest = Strict({
  value: Type.Unknown({ description: "Any JSON value but null. A string if `hcl` is set or the kind is `env`." }),
  kind: Optional(Kind),
  hcl: Optional(Type.Boolean({ description: "The value is an expression." })),
  sensitive: Optional(Type.Boolean()),
  applyOnly: Optional(Type.Boolean({ description: "Withheld from plans, and masked." })),
  description: Optional(Description),
});
export type VariableRequest = Type.Static<typeof VariableRequest>;

export const Variable = Type.Object(
  {
    key: Type.String(),
    value: Type.Unknown({ description: "Null if it is sensitive or apply-only, and not revealed." }),
    kind: Kind,
    hcl: Type.Boolean(),
    sensitive: Type.Boolean(),
    applyOnly: Type.Boolean(),
    description: Type.String(),
    updatedAt: Time,
  },
  { title: "Variable", description: "The variable." },
);

export const VariableSet = Type.Object(
  { name: Name, workspaces: NamePatterns, createdAt: Time, updatedAt: Time },
  { title: "VariableSet", description: "The variable set." },
);
