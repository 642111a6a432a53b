import Type from "typebox";
import { changesetStatuses, memberRoles, memberStatuses } from "../../store/changeset-record.js";
import { Choice, Dictionary, Id, List, Name, Nullable, planCounts, Strict, Text, Time } from "./common.js";
import { PrincipalRef, VerifiedSource } from "./principals.js";
import { Approval, Verdict } from "./rules.js";
import { type ApplyRequest, Diagnostic, Refresh, RunRequest, RunStatus, resultFields } from "./runs.js";

const { Optional } = Type;

const Operation = Choice(["plan", "apply"], { description: "`plan` makes previews, which are never applied." });

export const pullRequestFields = {
  repository: Type.String({ ...Text, minLength: 1, maxLength: 300, description: "Such as `github.com/acme/infra`." }),
  number: Type.Integer({ minimum: 1, maximum: 2_000_000_000 }),
  commit: Type.String({ pattern: "^[0-9a-f]{7,64}$", description: "A commit's hash in lower case." }),
};

const PullRequest = Strict(
  {
    ...pullRequestFields,
    url: Optional(Type.String({ pattern: "^https?://[^\\s\\u0000]+$", maxLength: 2000, description: "An HTTP URL." })),
  },
  "As its author says. A new preview cancels the unfinished ones of the pull request's other commits.",
);

const Entry = Strict({
  name: Name,
  directory: Text,
  varFiles: Optional(Type.Array(Text, { description: "Relative to `directory`." })),
  onlyAsReader: Optional(
    Type.Boolean({ description: "It is planned only if it reads outputs that another workspace here would change." }),
  ),
  reasons: Optional(Type.Array(Type.String({ maxLength: 1000 }), { maxItems: 20, description: "Why it was chosen." })),
  paths: Optional(
    Type.Array(Text, {
      maxItems: 1000,
      description:
        "Files and directories of the bundle that the root uses, with `*` for any characters. The service adds its " +
        "modules and variable files. An apply waits if one has changed since the review. Without this field, " +
        "nearly every file counts.",
    }),
  ),
});

const { variables, textVariables, env, bundlePath, refresh, parallelism, message, labels } = RunRequest.properties;

export const ChangesetRequest = Strict({
  operation: Optional(Operation),
  workspaces: Type.Array(Entry, { maxItems: 1000, description: "All the roots of the repository." }),
  reviewed: Optional(
    Type.String({ ...Id, description: "For an apply: the preview that must cover each plan, or else the plan waits." }),
  ),
  pullRequest: Optional(PullRequest),
  ...{ variables, textVariables, env, bundlePath, refresh, parallelism, message, labels },
});
export type ChangesetRequest = Type.Static<typeof ChangesetRequest>;

export const ApproveChangesetRequest = Strict({
  runs: Optional(
    Type.Array(Id, { maxItems: 1000, description: "The runs that were read. By default all that can be." }),
  ),
});

export const ResumeChangesetRequest = Strict(
  { variables, textVariables, env },
  "The changeset's own inputs were erased when it stopped. Give the same names again.",
);
export type ResumeChangesetRequest = Pick<ApplyRequest, "variables" | "textVariables" | "env">;

const ChangesetRun = Type.Object({
  workspace: Name,
  runId: Nullable(Type.String({ ...Id, description: "Null until the workspace's turn has come." })),
  after: List(Name, { description: "The workspaces of the changeset whose outputs it reads." }),
  status: Choice(memberStatuses),
  runStatus: Nullable(RunStatus),
  role: Choice(memberRoles, {
    description: "A `reader` is here for what it reads. An `outside` one is previewed from its last applied bundle.",
  }),
  reasons: List(Type.String(), { description: "Why it is in the changeset." }),
  detail: Type.String({ description: "Why it has no run, or why that does not count. Often empty." }),
  hasChanges: Type.Boolean(),
  summary: Type.Object(planCounts),
  ...resultFields,
  diagnostics: List(Diagnostic, { description: "As in a list of runs, so long ones are shortened." }),
  gates: List(Verdict, {
    description: "The gate `as-reviewed` says what differs from the review, a line for each thing.",
  }),
  approvals: List(Approval),
  approvable: Type.Boolean({ description: "An approval by the caller would be recorded." }),
});
export type ChangesetRun = Type.Static<typeof ChangesetRun>;

const summaryFields = {
  id: Id,
  operation: Operation,
  status: Choice(changesetStatuses),
  settled: Type.Boolean({ description: "Only a request can move the changeset on." }),
  refresh: Refresh,
  reviewed: Nullable(Id),
  pullRequest: Nullable(PullRequest),
  supersededBy: Nullable(
    Type.String({ ...Id, description: "The preview of a newer commit, which canceled this one." }),
  ),
  message: Type.String(),
  labels: Dictionary(Type.String()),
  createdBy: Type.String(),
  author: Nullable(PrincipalRef),
  source: Nullable(VerifiedSource),
  createdAt: Time,
  finishedAt: Nullable(Time),
};

export const ChangesetSummary = Type.Object(
  { ...summaryFields, workspaces: List(Name, { description: "Those of `runs`." }) },
  { title: "ChangesetSummary" },
);
export type ChangesetSummary = Type.Static<typeof ChangesetSummary>;

export const Changeset = Type.Object(
  {
    ...summaryFields,
    runs: List(ChangesetRun, { description: "Upstream first. Only the workspaces that the caller may read." }),
    leftOut: List(Name, { description: "Readers whose inputs would not change." }),
    hidden: Type.Integer({ description: "How many workspaces are affected that the caller may not read." }),
  },
  { title: "Changeset", description: "The changeset." },
);
export type Changeset = Type.Static<typeof Changeset>;

export const ChangesetParams = Type.Object({ changesetId: Type.String() });
