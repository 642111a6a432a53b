import Type, { type TSchema } from "typebox";
import { countedActions } from "../../../base/apply-result.js";
import { operationStatuses } from "../../../engine/apply/status.js";
import { mostEvaluatedBytes } from "../../../protocol/evaluation.js";
import { isolationLevels, type LeaseMessages, type PoolMessages } from "../../../protocol/messages.js";
import { longestLogPart } from "../../../protocol/provider-log.js";
import { Choice, Nullable, planCounts } from "../schemas/common.js";
import { Diagnostic } from "../schemas/runs.js";

// The service does not trust an agent. What one sends is stored and later read for others, in lists that span
// workspaces, so a message of the wrong shape is refused here.

const { Array: List, Object: Fields, Optional, Union } = Type;
const Text = Type.String();
const Flag = Type.Boolean();
const Count = Type.Integer({ minimum: 0, maximum: 2 ** 31 - 1 });
const Short = Type.String({ maxLength: 2000 });
const Id = Type.String({ pattern: "^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$", description: "a UUID" });
const Time = Type.Number({ minimum: 0, maximum: 2 ** 47 });
const Pairs = List(List(Text, { minItems: 2, maxItems: 2 }));
const Kind = (kind: string, fields: Record<string, TSchema>): TSchema =>
  Fields({ kind: Type.Literal(kind), ...fields });

const Key = Optional(Union([Text, Type.Integer()]));
const Paths = List(
  List(Union([Kind("attribute", { name: Text }), Kind("key", { key: Text }), Kind("index", { index: Type.Number() })])),
);
const RawState = Fields({ version: Type.Number(), json: Optional(Text), flat: Optional(Pairs) });
const StoredObject = Fields({
  address: Fields({
    module: List(Fields({ kind: Optional(Choice(["stack", "component"])), name: Text, key: Key })),
    mode: Text,
    type: Text,
    name: Text,
    key: Key,
  }),
  deposed: Optional(Text),
  provider: Fields({ module: List(Text), source: Text, alias: Optional(Text), key: Optional(Text) }),
  attributes: RawState,
  identity: Optional(RawState),
  private: Text,
  sensitivePaths: Paths,
  providerSensitive: Optional(Union([Paths, Type.Literal("unknown")])),
  maskedPaths: Optional(Paths),
  dependencies: List(Text),
  tainted: Flag,
  createBeforeDestroy: Flag,
});
const Outputs = List(Fields({ name: Text, valueJson: Text, typeJson: Text, sensitive: Flag }));
const Check = Fields({
  kind: Text,
  address: Text,
  status: Text,
  instances: List(Fields({ address: Text, status: Text, problems: List(Text) })),
});
const UnknownEntries = List(Fields({ json: Text, descriptions: List(Text) }));
const Edits = List(
  Union([
    Kind("put", { object: StoredObject }),
    Kind("remove", { key: Text }),
    Kind("outputs", { outputs: Outputs }),
    Kind("checks", { checks: List(Check) }),
    Kind("unknown parts", {
      unknownParts: Optional(Fields({ fields: Pairs, resources: UnknownEntries, checks: UnknownEntries })),
    }),
  ]),
);

const Progress = Optional(
  List(
    Union([
      Kind("operation", {
        operation: Count,
        action: Choice(countedActions),
        from: Choice(operationStatuses),
        to: Choice(operationStatuses),
      }),
      Kind("prior state", {}),
      Kind("outputs", { names: List(Text) }),
    ]),
  ),
);

const TestStatus = Choice(["pass", "fail", "error", "skip"]);
const BatchItem = Union([
  Kind("event", { time: Time, event: Fields({ type: Short, address: Text, action: Optional(Short), message: Text }) }),
  Kind("journal", {
    entry: Union([
      Kind("intent", {
        operation: Count,
        address: Text,
        deposed: Optional(Text),
        action: Choice(countedActions),
        progress: Progress,
      }),
      Kind("result", { operation: Count, edits: Edits, progress: Progress }),
      Kind("edit", { edits: Edits, progress: Progress }),
    ]),
  }),
  Kind("scratch", {
    entries: List(Fields({ file: Text, module: Text, key: Text, object: Optional(StoredObject), inDoubt: Flag })),
  }),
  Kind("test", { time: Time, file: Text, name: Text, status: TestStatus }),
]);

const BackendAddress = Fields({
  backend: Text,
  config: Type.Record(Text, Text),
  workspace: Text,
  unknown: Optional(List(Text)),
  sensitive: Optional(Flag),
});
const Diagnostics = List(Diagnostic);
const PhaseReport = Fields({
  status: Choice(["succeeded", "failed", "canceled"]),
  diagnostics: Diagnostics,
  // The service works out the summary of a remote agent's plan by itself.
  plan: Optional(Fields({})),
  savedPlan: Optional(Fields({})),
  findings: Optional(Fields({})),
  evaluated: Optional(Type.String({ maxLength: mostEvaluatedBytes })),
  remaining: Optional(Fields({ digest: Short, example: Text, replace: List(Text) })),
  deployment: Optional(
    Fields({
      stable: Optional(Type.Record(Text, Short)),
      destroyed: Optional(Flag),
      publishes: Optional(Flag),
      approval: Optional(Fields({ approved: Flag, reasons: List(Text) })),
      publication: Optional(Fields({ outputs: Outputs, kept: List(Text), readings: Pairs })),
    }),
  ),
  tests: Optional(
    List(
      Fields({
        path: Text,
        status: TestStatus,
        runs: List(Fields({ name: Text, status: TestStatus, milliseconds: Type.Number(), diagnostics: Diagnostics })),
        diagnostics: Diagnostics,
      }),
    ),
  ),
  providers: List(Fields({ source: Short, version: Short }), { maxItems: 1000 }),
  readWidths: Optional(Type.Record(Text, Fields({ width: Count, cautious: Flag }))),
  durations: Optional(Type.Record(Text, Count)),
  timings: Type.Record(Text, Type.Number(), { maxProperties: 50, propertyNames: Short }),
  sensitiveVariables: List(Text),
});

/** A worker's own outline of its plan is stored. */
export const WorkerReport = Fields({
  ...PhaseReport.properties,
  plan: Optional(Fields({ summary: Fields(planCounts), hasChanges: Flag, backend: Optional(BackendAddress) })),
});

export const poolSchemas: Readonly<Record<keyof PoolMessages, TSchema>> = {
  join: Fields({
    id: Id,
    host: Type.String({ maxLength: 255 }),
    slots: Type.Integer({ minimum: 0, maximum: 100_000 }),
    isolation: Choice(isolationLevels),
    isolationNotes: List(Type.String({ maxLength: 20_000 }), { maxItems: isolationLevels.length }),
    adminOnly: Flag,
  }),
  leave: Fields({ id: Id }),
  wait: Fields({}),
  claim: Fields({ lease: Type.String({ pattern: "^[\\w-]{43}$", description: "32 random bytes in base64url" }) }),
};

export const leaseSchemas: Readonly<Record<keyof LeaseMessages, TSchema>> = {
  inputs: Fields({ adminOnly: Flag }),
  state: Fields({}),
  heartbeat: Fields({ wait: Optional(Fields({ known: Nullable(Text) })) }),
  record: Fields({ number: Count, items: List(BatchItem) }),
  finish: PhaseReport,
  lateResults: Fields({ results: List(Fields({ operation: Count, edits: Edits, status: Choice(operationStatuses) })) }),
  providerLog: Fields({ number: Count, text: Type.String({ minLength: 1, maxLength: longestLogPart }) }),
  outputs: Fields({ workspace: Text }),
  replacement: Fields({ addresses: List(BackendAddress, { maxItems: 100 }) }),
  oldCopy: Fields({
    address: BackendAddress,
    header: Fields({ lineage: Text, serial: Type.Number() }),
    quotable: Optional(BackendAddress),
  }),
  identityToken: Fields({ audience: List(Text) }),
  storedValue: Fields({ set: Text, category: Choice(["terraform", "env"]), key: Text }),
  publishedOutputs: Fields({ workspace: Text }),
  deploymentOutputs: Fields({ deployment: Text }),
};
