import { posix } from "node:path";
import type { runStatuses } from "../../base/run-statuses.js";
import { type Dialect, defaultDialect } from "../../engine/dialect.js";
import type { Durations } from "../../engine/pace/durations.js";
import type { Estimate } from "../../engine/pace/longest-path.js";
import type { PlanMode, Refresh } from "../../engine/plan/plan.js";
import type { Unread } from "../../engine/plan/unread.js";
import type { ResolvedDoubt } from "../../engine/render/outcomes.js";
import type { DiagnosticDocument } from "../../language/syntax/diagnostic-document.js";
import type { FileResult, TestSummary } from "../../module-tests/results.js";
import type { DeploymentReport } from "../../protocol/deployment.js";
import type { Evaluation } from "../../protocol/evaluation.js";
import type { StopRequest } from "../../protocol/messages.js";
import type { PlanSummary, ProviderSelection, RemainingWork } from "../../protocol/phase.js";
import type { BackendAddress } from "../../providers/backends/address.js";
import type { PrincipalRef, VerifiedSource } from "../principal.js";
import type { Pins } from "../review/pins.js";
import type { Tally } from "./apply-progress.js";
import type { BriefOutcome } from "./brief-outcome.js";
import type { Standing } from "./verdicts.js";

export type RunStatus = (typeof runStatuses)[number];

/** What was asked for, without anything secret. */
export interface RunOptions {
  readonly mode: PlanMode;
  /** Where the top of the bundle lies in its repository, if the request said. */
  readonly bundlePath?: string | undefined;
  readonly directory: string;
  /** Chosen when the run is queued. Missing from older runs: use `dialectOf`. */
  readonly dialect?: Dialect | undefined;
  readonly varFiles: string[];
  readonly targets: string[];
  readonly excludes: string[];
  readonly replace: string[];
  /** The actions to invoke. With any, the mode is "refresh-only". */
  readonly invoke?: string[] | undefined;
  readonly refresh: Refresh;
  readonly parallelism: number;
  /** The request gave no `parallelism`. Earlier releases did not record that, so their runs keep theirs exactly. */
  readonly widensReads?: boolean | undefined;
  readonly upgrade: boolean;
  /** The run repeats a configuration that was applied with `upgrade`, so its lock file no longer says what is in use. */
  readonly afterUpgrade?: boolean | undefined;
  readonly forget: boolean;
  /** Of a test: the files to run. */
  readonly filter?: string[];
  /** Of a test or a validation. */
  readonly testDirectory?: string;
  readonly noTests?: boolean;
  readonly message: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly defer?: boolean;
  /** A run with either is speculative. */
  readonly generateConfig?: boolean | undefined;
  readonly query?: boolean | undefined;
  readonly deployment?: string;
  readonly inheritance?: Inheritance | undefined;
  /** Set by `insertRun`. */
  readonly ownInputs: InputNames;
}

export const noInputs: InputNames = { variables: [], env: [], providerInputs: false };

export const defaultOptions: RunOptions = {
  mode: "normal",
  directory: ".",
  varFiles: [],
  targets: [],
  excludes: [],
  replace: [],
  refresh: true,
  parallelism: 10,
  upgrade: false,
  forget: false,
  message: "",
  labels: {},
  ownInputs: noInputs,
};

export function dialectOf({ options }: Pick<RunRecord, "options">): Dialect {
  return options.dialect ?? defaultDialect;
}

/** The `afterUpgrade` of a run that takes the bundle of `applied`. Another directory has another lock file. */
export function followsUpgrade({ options }: Pick<RunRecord, "options">, directory = options.directory): boolean {
  return (options.upgrade || options.afterUpgrade === true) && posix.relative(directory, options.directory) === "";
}

/** What was given to the run itself, and is erased when it ends. */
export interface InputNames {
  readonly variables: readonly string[];
  readonly env: readonly string[];
  readonly providerInputs: boolean;
}

/** Why the service plans the last applied configuration again. */
export interface Trigger {
  readonly kind: "drift" | "outputs";
  /** The run that is repeated. */
  readonly appliedRun: string;
  /** The workspaces whose outputs have changed. */
  readonly upstreams: readonly { readonly workspace: string; readonly stateVersion: number }[];
  /** The states whose triggered runs led to this one, and its own. */
  readonly chain: readonly string[];
}

/** A run of one member of a changeset, with what the other members had come to when it was queued. */
export interface ChangesetOrigin {
  readonly kind: "changeset";
  readonly changeset: string;
  /** The members whose outputs it may not read, since the changeset has not dealt with them yet. */
  readonly pending: readonly string[];
  /** For a preview: the members whose planned outputs it reads, with their previews. */
  readonly planned: readonly (readonly [workspace: string, runId: string])[];
  /**
   * The changeset's author may not plan in this workspace, so planned outputs that change are read as unknown. A value
   * that the author chose could otherwise send this workspace's credentials to a host of theirs.
   */
  readonly withheld: boolean;
  /** Set in an apply of what was reviewed. `run` is the workspace's preview, if the review had one. */
  readonly review?: { readonly run: string | null } | undefined;
}

/** A validation that evaluates an expression for the console. */
export interface EvaluationOrigin extends Evaluation {
  readonly kind: "evaluation";
  /** The run whose configuration it takes, and for a plan's values whose plan. */
  readonly sourceRun: string | undefined;
}

/** Why the run exists. */
export type Origin =
  | { readonly kind: "request"; readonly via?: "remote backend" | undefined }
  | Trigger
  | ChangesetOrigin
  | EvaluationOrigin
  /** The published outputs of another stack have changed. */
  | { readonly kind: "upstream" }
  /** A validation that only brings the stack's published outputs up to date. */
  | { readonly kind: "republication" }
  /** The run before it left work. `round` is 2 or more, and `trigger` is what led to the first round. */
  | { readonly kind: "round"; readonly round: number; readonly previousRun: string; readonly trigger?: Trigger };

export function triggerOf({ origin }: Pick<RunRecord, "origin">): Trigger | undefined {
  if (origin.kind === "round") return origin.trigger;
  return origin.kind === "drift" || origin.kind === "outputs" ? origin : undefined;
}

export function roundOf({ origin }: Pick<RunRecord, "origin">): number {
  return origin.kind === "round" ? origin.round : 1;
}

/** Who asked, and what they could do. A run that the service starts has the author of the run that it follows. */
export interface Author {
  /** Missing from runs that are older than principals. */
  readonly principal?: PrincipalRef | undefined;
  /** Of a rerun whose configuration was not applied in full: whose it is. Like the author, they cannot approve it. */
  readonly coauthors?: readonly PrincipalRef[] | undefined;
  /** Set if a CI job sent the run's bundle. */
  readonly source?: VerifiedSource | undefined;
  /** The patterns of the workspaces that the token reaches. Empty for runs that are older than this field. */
  readonly workspaces: readonly string[];
  /**
   * The token had `admin` for `*`, as did any other whose bundle or inputs the run has taken. Earlier releases did not
   * record that.
   */
  readonly admin?: boolean | undefined;
  /** The token may apply, so the deployment's own rules may approve the plan. */
  readonly mayApprove: boolean;
  /** It could apply in the workspace. Earlier releases did not record that. */
  readonly mayApply?: boolean | undefined;
  /** The run is a test whose token may apply, so it may create objects. */
  readonly realChanges: boolean;
}

export const inheritable = ["bundle", "directory", "varFiles", "dialect"] as const;

/** What a run takes from the one last applied. */
export interface Inheritance {
  /** The run that it was taken from; null before the first apply. */
  readonly from: string | null;
  readonly fields: readonly (typeof inheritable)[number][];
}

export interface InputVariable {
  readonly name: string;
  readonly format: "json" | "hcl" | "string";
  readonly text: string;
  /** It is taken from an earlier run, in which a stored secret of the same name had it masked. */
  readonly sensitive?: true;
}

/** Never returned, and erased when the run ends. A later entry wins over an earlier. */
export interface RunInputs {
  readonly variables: readonly InputVariable[];
  readonly env: readonly (readonly [name: string, value: string])[];
  /** JSON text. */
  readonly providerInputs?: string | undefined;
}

export function inputNames({ variables, env, providerInputs }: RunInputs): InputNames {
  return {
    variables: variables.map(({ name }) => name),
    env: env.map(([name]) => name),
    providerInputs: providerInputs !== undefined,
  };
}

export interface OperationInDoubt {
  readonly address: string;
  readonly action: string;
  readonly deposed?: string;
}

/** A real object that a test did not destroy, or may have made. */
export interface RemainingObject {
  readonly file: string;
  readonly module: string;
  readonly address: string;
  readonly inDoubt: boolean;
}

export interface RunOutcome extends Standing {
  readonly hasChanges: boolean;
  readonly summary: PlanSummary;
  /** How many operations the apply has. Missing from older plans. */
  readonly operations?: number | undefined;
  /** Set for the plans of changesets. */
  readonly changesOutputs?: boolean | undefined;
  /** Set once a minimal plan is saved. */
  readonly unread?: Unread | undefined;
  readonly diagnostics: readonly DiagnosticDocument[];
  readonly inDoubt: readonly OperationInDoubt[];
  /** Set if `inDoubt` may name only the first of them. */
  readonly doubtCount?: number | undefined;
  readonly providers: readonly ProviderSelection[];
  /** Inputs that were stored as sensitive, whatever the configuration declares. */
  readonly sensitiveVariables: readonly string[];
  /** What the plan's `backend` or `cloud` block names. Null without one, and missing from older plans. */
  readonly backend?: BackendAddress | null;
  /** The run last applied when the plan was saved. Null before the first apply, and missing from older plans. */
  readonly baseRun?: string | null;
  /** Kept apart from the plan, which retention removes while this run may still be the base of others. */
  readonly pins?: Pins | undefined;
  /** Set when the plan is saved, if any of its operations has been timed before. */
  readonly estimate?: Estimate | undefined;
  /** What the estimate rests on. The apply is ordered by these. */
  readonly durations?: Durations | undefined;
  readonly remaining?: RemainingWork | undefined;
  /** As the plan reported it. */
  readonly deployment?: DeploymentReport | undefined;
  /** The answer of an evaluation. */
  readonly evaluated?: string | undefined;
  readonly nextRun?: string | undefined;
  /** The runs of other stacks that the apply queued by changing its published outputs. */
  readonly downstreamRuns?: readonly string[] | undefined;
  /** Set once a test has ended. */
  readonly tests?: TestSummary & { readonly remaining: readonly RemainingObject[] };
  /** How many of the run's events and diagnostics belong to its plan. Set when the plan is saved. */
  readonly planEnd?: { readonly events: number; readonly diagnostics: number };
  readonly testFiles?: readonly FileResult[] | undefined;
  /** By phase, then by step, in milliseconds. */
  readonly timings: Readonly<Record<string, Readonly<Record<string, number>>>>;
}

export const emptyOutcome: RunOutcome = {
  hasChanges: false,
  summary: { add: 0, change: 0, destroy: 0, import: 0, move: 0, forget: 0, defer: 0 },
  diagnostics: [],
  inDoubt: [],
  providers: [],
  sensitiveVariables: [],
  timings: {},
};

export interface RunRecord {
  readonly id: string;
  /** Rises in the order of arrival. */
  readonly number: string;
  readonly workspace: string;
  readonly stateId: string;
  readonly bundleId: string | null;
  readonly status: RunStatus;
  readonly operation: "validate" | "plan" | "test";
  readonly speculative: boolean;
  readonly autoApply: boolean;
  readonly options: RunOptions;
  readonly author: Author;
  readonly origin: Origin;
  readonly outcome: RunOutcome;
  readonly baseVersion: number | null;
  readonly publishedVersion: number | null;
  readonly planAttempts: number;
  readonly leaseId: string | null;
  /** Of the phase that started last. Null before the first, and for the service's own workers. */
  readonly pool: string | null;
  readonly lastEvent: number;
  readonly stopRequest: StopRequest | null;
  /** Who asked it to stop: the first request, and the first with force. */
  readonly cancels: readonly { readonly by: string; readonly time: string; readonly force: boolean }[];
  /** Null before the apply, and for the applies of earlier releases. */
  readonly tally: Tally | null;
  readonly resolvedDoubts: readonly (OperationInDoubt & ResolvedDoubt)[];
  readonly applyStartedAt: Date | null;
  readonly createdBy: string;
  readonly approvedBy: string | null;
  readonly createdAt: Date;
  readonly updatedAt: Date;
  readonly finishedAt: Date | null;
}

/** A run as lists have it. Reading one costs little, whatever its outcome holds. */
export type BriefRun = Omit<RunRecord, "outcome"> & { readonly outcome: BriefOutcome };

/** A plan of a configuration that was destroyed, even half-way, would offer to bring it back. */
export function isRepeatable(applied: Pick<RunRecord, "options">): boolean {
  return applied.options.mode !== "destroy";
}

/** Only a request can move a settled run on. */
export function isSettled(run: Pick<RunRecord, "status" | "finishedAt">): boolean {
  return run.finishedAt !== null || run.status === "planned";
}
