import Type from "typebox";
import { type CountedAction, countedActions } from "../../../base/apply-result.js";
import { runStatuses } from "../../../base/run-statuses.js";
import { dialects } from "../../../engine/dialect.js";
import { diagnosticCategories } from "../../../language/syntax/diagnostic-codes.js";
import type { DiagnosticDocument } from "../../../language/syntax/diagnostic-document.js";
import { RunTrigger } from "./automation.js";
import {
  Choice,
  DeploymentName,
  Dictionary,
  Id,
  List,
  Name,
  Nullable,
  planCounts,
  Strict,
  Text,
  Time,
} from "./common.js";
import { PrincipalRef, VerifiedSource } from "./principals.js";
import { Approval, Verdict } from "./rules.js";

const { Optional } = Type;

const EnvironmentName = Type.String({
  pattern: "^[^=\\u0000]+$",
  description: "The name of an environment variable, without `=` or NUL characters.",
});

const inputs = {
  variables: Optional(Dictionary(Type.Unknown(), { description: "Name to JSON value. Null means not set." })),
  textVariables: Optional(
    Dictionary(Type.String(), { description: "Name to text, read like `-var NAME=TEXT`. Wins over `variables`." }),
  ),
  env: Optional(
    Dictionary(Text, {
      propertyNames: EnvironmentName,
      description: "For providers and provisioners. Never returned.",
    }),
  ),
  providerInputs: Optional(
    Dictionary(Dictionary(Type.Unknown()), {
      description: "Root provider configuration (`aws`, `aws.alias`) to the arguments that it leaves out.",
    }),
  ),
};

const Operation = Choice(["validate", "plan", "test"]);
export const Refresh = Type.Unsafe<boolean | "minimal">({
  enum: [true, false, "minimal"],
  description: "Whether to read the remote objects first. `minimal` reads only those that would change.",
});

const Unread = Type.Object(
  {
    count: Type.Integer(),
    remembered: Type.Integer({ description: "How many of them needed no call of their provider at all." }),
    oldestRead: Nullable(Time),
    withoutRead: Type.Integer({ description: "How many have no known read, as after the apply that wrote them." }),
  },
  { description: "The objects that a minimal plan did not read, and the earliest of their last reads." },
);

export const Dialect = Choice(dialects, { description: "Whose meaning holds where OpenTofu and Terraform conflict." });

const Mode = Choice(["normal", "destroy", "refresh-only"]);
const Addresses = Type.Array(Type.String());

export const RunRequest = Strict({
  bundle: Optional(Type.String({ description: "A bundle's id. By default the one last applied." })),
  operation: Optional(Operation),
  mode: Optional(Mode),
  bundlePath: Optional(
    Type.String({ ...Text, description: "Where the bundle's top lies in its repository, for the gate `other-root`." }),
  ),
  directory: Optional(Text),
  dialect: Optional(Dialect),
  varFiles: Optional(Type.Array(Text, { description: "Relative to `directory`. By default the last applied run's." })),
  ...inputs,
  targets: Optional(Addresses),
  excludes: Optional(Addresses),
  replace: Optional(Addresses),
  invoke: Optional(
    Type.Array(Type.String(), {
      description: "Actions to invoke. The run changes no object, and its `mode` becomes `refresh-only`.",
    }),
  ),
  refresh: Optional(Refresh),
  parallelism: Optional(
    Type.Integer({
      minimum: 1,
      maximum: 1000,
      description:
        "Provider operations at once. Without it they are 10, and a plan's reads widen by themselves up to 64.",
    }),
  ),
  filter: Optional(Type.Array(Text, { description: "For a test: the files to run, relative to `directory`." })),
  testDirectory: Optional(
    Type.String({
      ...Text,
      minLength: 1,
      maxLength: 1000,
      description: "For a test or a validation, relative to `directory`. By default `tests`.",
    }),
  ),
  noTests: Optional(Type.Boolean({ description: "For a validation: does not read the test files." })),
  upgrade: Optional(Type.Boolean({ description: "Takes the newest provider versions that match." })),
  forget: Optional(Type.Boolean({ description: "With the mode `destroy`: forgets every object and deletes none." })),
  autoApply: Optional(Type.Boolean({ description: "Needs `apply`." })),
  hold: Optional(
    Type.Boolean({
      description: "The plan waits for a request, even if the rules of its deployment would approve it.",
    }),
  ),
  speculative: Optional(Type.Boolean({ description: "A plan that waits for no other run and is never applied." })),
  generateConfig: Optional(
    Type.Boolean({
      description: "Writes blocks for imports that have none, or for what a query finds. The run is speculative.",
    }),
  ),
  query: Optional(Type.Boolean({ description: "Runs the `list` blocks instead of planning. The run is speculative." })),
  defer: Optional(
    Type.Boolean({ description: "Leaves what cannot be planned yet to a later round. A stack always does." }),
  ),
  deployment: Optional(DeploymentName),
  message: Optional(Type.String({ maxLength: 10_000 })),
  labels: Optional(
    Dictionary(Type.String({ maxLength: 1000 }), { maxProperties: 100, propertyNames: { maxLength: 200 } }),
  ),
});
export type RunRequest = Type.Static<typeof RunRequest>;

export const ApplyRequest = Strict(inputs, "Fresh credentials and ephemeral variables, which win over the plan's.");
export type ApplyRequest = Type.Static<typeof ApplyRequest>;

const Position = Type.Object({ line: Type.Integer(), column: Type.Integer(), byte: Type.Integer() });

export const Diagnostic = Type.Unsafe<DiagnosticDocument>(
  Type.Object({
    severity: Choice(["error", "warning"]),
    code: Type.String({
      pattern: "^[a-z0-9_]{1,100}$",
      description: "Names the problem, and stays when the wording changes. A release may add codes.",
    }),
    category: Choice(diagnosticCategories, {
      description:
        "Of the code. `limit` is a limit of Plinth, and `mistake` is one in the configuration or the inputs.",
    }),
    summary: Type.String(),
    detail: Type.String(),
    address: Optional(Type.String()),
    range: Optional(Type.Object({ filename: Type.String(), start: Position, end: Position })),
    snippet: Optional(
      Type.Object({
        context: Nullable(Type.String()),
        code: Type.String(),
        start_line: Type.Integer(),
        highlight_start_offset: Type.Integer(),
        highlight_end_offset: Type.Integer(),
        values: List(Type.Object({ traversal: Type.String(), statement: Type.String() }), {
          description: "What a failed assertion of a test compared, masked.",
        }),
      }),
    ),
  }),
);

export const RunStatus = Choice(runStatuses);

/** For a run, and for a changeset's row. */
export const resultFields = {
  result: Optional(
    Type.Object(
      {
        done: Type.Integer(),
        failed: Type.Integer({ description: "With those that failed a condition, or left their object tainted." }),
        inDoubt: Type.Integer(),
        notStarted: Type.Integer(),
        running: Optional(Type.Integer({ description: "Only while the apply runs." })),
      },
      { description: "How far the apply got, in operations. Absent before it starts, and for old runs." },
    ),
  ),
  doneByAction: Optional(
    Type.Unsafe<Record<CountedAction, number>>(
      Type.Object(Object.fromEntries(countedActions.map((action) => [action, Type.Integer()])), {
        description: "What `result.done` is made of.",
      }),
    ),
  ),
};

export const Run = Type.Object(
  {
    id: Id,
    workspace: Name,
    status: RunStatus,
    settled: Type.Boolean({ description: "Only a request can move the run on." }),
    held: Type.Boolean({ description: "The plan waits, and a gate keeps it from being applied automatically." }),
    abridged: Optional(
      Type.Boolean({ description: "Only in a list: the run's texts and lists were long, and are shortened here." }),
    ),
    hasChanges: Type.Boolean(),
    summary: Type.Object(planCounts),
    ...resultFields,
    diagnostics: List(Diagnostic),
    gates: List(Verdict, {
      description: "Each gate's verdict on the plan. Only an approval applies a plan that is `held`.",
    }),
    checking: Type.Boolean({
      description: "The verdicts are not final: an outside check has yet to answer, or a changed rule is being asked.",
    }),
    approvals: List(Approval, { description: "Who has approved this plan, in order." }),
    inDoubt: List(
      Type.Object({
        address: Type.String(),
        action: Type.String(),
        deposed: Optional(Type.String()),
        resolution: Optional(Choice(["adopted", "dismissed"], { description: "Absent while it is still in doubt." })),
      }),
      {
        description: "Operations that may have reached the provider, and had no result when the run ended.",
      },
    ),
    tests: Optional(
      Type.Object(
        {
          passed: Type.Integer(),
          failed: Type.Integer(),
          errored: Type.Integer(),
          skipped: Type.Integer(),
          remaining: List(
            Type.Object({
              file: Type.String(),
              module: Type.String(),
              address: Type.String(),
              inDoubt: Type.Boolean(),
            }),
            { description: "The real objects that were not destroyed, or may have been made." },
          ),
        },
        { description: "Set once a test has ended." },
      ),
    ),
    filter: Optional(Type.Array(Type.String())),
    testDirectory: Optional(Type.String()),
    noTests: Optional(Type.Boolean()),
    realChanges: Optional(Type.Boolean({ description: "Of a test: its token has `apply`, so it may create objects." })),
    estimate: Optional(
      Type.Object(
        {
          seconds: Type.Number(),
          untimedOperations: Type.Integer({
            description: "Of kinds that have never been timed. They count as no time.",
          }),
        },
        { description: "How long the apply's operations should take, from the durations recorded for each type." },
      ),
    ),
    timings: Dictionary(Dictionary(Type.Number()), { description: "Milliseconds, by phase and step." }),
    providers: List(Type.Object({ source: Type.String(), version: Type.String() })),
    bundle: Nullable(Id),
    operation: Operation,
    mode: Mode,
    directory: Type.String(),
    dialect: Dialect,
    varFiles: Type.Array(Type.String()),
    targets: Addresses,
    excludes: Addresses,
    replace: Addresses,
    invoke: Addresses,
    refresh: Refresh,
    unread: Nullable(Unread),
    parallelism: Type.Integer(),
    widensReads: Type.Boolean({ description: "The request gave no `parallelism`, so the plan's reads may exceed it." }),
    upgrade: Type.Boolean(),
    forget: Type.Boolean(),
    autoApply: Type.Boolean(),
    speculative: Type.Boolean(),
    generateConfig: Optional(Type.Boolean()),
    query: Optional(Type.Boolean()),
    defer: Type.Boolean(),
    deployment: Nullable(Type.String()),
    complete: Type.Boolean({ description: "False if the plan leaves work for another round." }),
    round: Type.Integer({ description: "Counts from 1." }),
    previousRun: Nullable(Id),
    nextRun: Nullable(Type.String({ ...Id, description: "The round that the service queued after this one's apply." })),
    approval: Optional(
      Type.Object(
        { approved: Type.Boolean(), reasons: List(Type.String()) },
        { description: "What the deployment's rules say of the plan." },
      ),
    ),
    trigger: Optional(RunTrigger),
    changeset: Optional(Id),
    message: Type.String(),
    labels: Dictionary(Type.String()),
    cancelRequested: Type.Boolean(),
    canceledBy: Nullable(Type.String({ description: "Who first asked it to stop. Null if only the service did." })),
    cancels: List(Type.Object({ by: Type.String(), time: Time, force: Type.Boolean() }), {
      description: "The first request to stop, and the first with `force`.",
    }),
    baseVersion: Nullable(Type.Integer({ description: "The version of the state that was planned from; 0 for none." })),
    stateVersion: Nullable(Type.Integer({ description: "The version that the apply made, if it made one." })),
    createdBy: Type.String(),
    author: Nullable(PrincipalRef),
    coauthors: Type.Array(PrincipalRef, {
      description:
        "Of a rerun of work that was not applied in full: who sent that. Under a rule, they cannot approve it either.",
    }),
    source: Nullable(VerifiedSource),
    approvedBy: Nullable(Type.String()),
    pool: Nullable(
      Type.String({
        description: "Of the phase that started last. Null before the first, and for the service's own workers.",
      }),
    ),
    createdAt: Time,
    updatedAt: Time,
    applyStartedAt: Nullable(Time),
    finishedAt: Nullable(Time),
  },
  { title: "Run", description: "The run." },
);
export type Run = Type.Static<typeof Run>;

export const RunEvent = Type.Object({
  seq: Type.Integer(),
  time: Time,
  type: Type.String(),
  address: Type.String(),
  action: Optional(Type.String()),
  message: Type.String(),
});
export type RunEvent = Type.Static<typeof RunEvent>;

export const RunParams = Type.Object({ runId: Type.String() });

export const Wait = Type.Number({
  minimum: 0,
  maximum: 86_400,
  default: 0,
  description: "Replies once the run is settled, or after this many seconds.",
});
