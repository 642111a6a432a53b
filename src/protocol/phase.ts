import type { Dialect } from "../engine/dialect.js";
import type { EngineEvent, JournalEntry } from "../engine/observer.js";
import type { Durations } from "../engine/pace/durations.js";
import type { LearnedWidths } from "../engine/pace/read-lanes.js";
import type { PlanMode, Refresh } from "../engine/plan/plan.js";
import type { PlannedOutputs } from "../engine/plan/planned-outputs.js";
import type { Unread } from "../engine/plan/unread.js";
import type { PlanSummary } from "../engine/render/summary.js";
import type { StoredOutput } from "../engine/state/state.js";
import type { DiagnosticDocument } from "../language/syntax/diagnostic-document.js";
import type { ScratchEntry } from "../module-tests/environment.js";
import type { FileResult, TestStatus } from "../module-tests/results.js";
import type { BackendAddress } from "../providers/backends/address.js";
import type { DeploymentReport, DeploymentRequest } from "./deployment.js";
import type { Evaluation } from "./evaluation.js";
import type { FindingsInputs } from "./findings.js";

export type { PlanSummary };

// The inputs of a phase, which go from the service through an agent to a runner, and what comes back.
// Everything here is JSON data or a Buffer.

export interface RunVariable {
  readonly name: string;
  /** `string` is read as the CLI reads `-var`: literally for a primitive type, as an expression otherwise. */
  readonly format: "json" | "hcl" | "string";
  readonly text: string;
  readonly sensitive: boolean;
  /** Where the value was set. Only a run's own value for an undeclared variable is an error. */
  readonly origin: "run" | "workspace";
}

export interface EnvironmentVariable {
  readonly name: string;
  readonly value: string;
  readonly sensitive: boolean;
}

export interface ProviderSelection {
  /** As in `registry.opentofu.org/hashicorp/aws`. */
  readonly source: string;
  readonly version: string;
}

/** A phase's identity token, with what the provider needs to exchange it. */
export type Credential = { readonly token: string } & (
  | { readonly kind: "aws"; readonly roleArn: string; readonly sessionName: string }
  | { readonly kind: "google"; readonly provider: string; readonly serviceAccount: string | undefined }
  | { readonly kind: "azure"; readonly tenantId: string; readonly clientId: string }
  | { readonly kind: "other" }
);

interface PhaseInputs {
  /** Runs with the same key see the bundle at the same absolute path. */
  readonly workspaceKey: string;
  /** The value of `terraform.workspace`. */
  readonly workspace: string;
  /** The archive as it was uploaded. */
  readonly bundle: Buffer;
  /** The root module inside the bundle. */
  readonly directory: string;
  readonly dialect?: Dialect | undefined;
  /** Relative to `directory`. They win over `TF_VAR_` variables and the files that are loaded automatically. */
  readonly varFiles: readonly string[];
  /** They win over every file, and a later one over an earlier. */
  readonly variables: readonly RunVariable[];
  /** For providers and provisioners. A later one wins. */
  readonly env: readonly EnvironmentVariable[];
  /** They become files and variables, and `env` wins over those. */
  readonly credentials?: readonly Credential[] | undefined;
  /** JSON text: root provider configuration (`aws`, `aws.alias`) → argument → value. */
  readonly providerInputs?: string | undefined;
  readonly parallelism: number;
  /** How much of the provisioners' output the service keeps. By default `defaultOutputBytes`. */
  readonly maxOutputBytes?: number | undefined;
  /** How much of the providers' log it keeps. By default `defaultProviderLogBytes`. */
  readonly maxProviderLogBytes?: number | undefined;
  /** Set when the run names a deployment of a stack. */
  readonly deployment?: DeploymentRequest | undefined;
}

interface ProviderChoice {
  /** The versions that the workspace used last. They are kept while they meet the constraints. */
  readonly providers: readonly ProviderSelection[];
  /** Take the newest versions that match, whatever `providers` and the lock file say. */
  readonly upgrade: boolean;
  /** An upgrade that was applied has outdated the lock file, so `providers` decides. */
  readonly afterUpgrade?: boolean | undefined;
}

export interface ValidateRequest extends PhaseInputs, ProviderChoice {
  readonly phase: "validate";
  /** With it, an empty `bundle` stands for a state that has no configuration. */
  readonly evaluation?: Evaluation | undefined;
  /** Of the run that an evaluation takes its configuration from. */
  readonly savedPlan?: Buffer | undefined;
  readonly testDirectory?: string | undefined;
  /** The test files are not read. */
  readonly noTests?: boolean | undefined;
}

export interface PlanRequest extends PhaseInputs, ProviderChoice, FindingsInputs {
  readonly phase: "plan";
  readonly mode: PlanMode;
  readonly refresh: Refresh;
  readonly targets: readonly string[];
  readonly excludes: readonly string[];
  readonly replace: readonly string[];
  readonly invoke?: readonly string[] | undefined;
  readonly forget: boolean;
  /** Objects to import without an import block. */
  readonly adoptions?: readonly (readonly [address: string, id: string])[] | undefined;
  /** Postpone what cannot be planned yet instead of failing. A stack always does. */
  readonly defer?: boolean | undefined;
  /** Generate blocks for the imports that have none, or for what a query finds. */
  readonly generateConfig?: boolean | undefined;
  /** Run the `list` blocks instead of planning. */
  readonly query?: boolean | undefined;
  /** The input variables with a stored value that only the apply gets. */
  readonly withheld?: readonly string[] | undefined;
  /** Set if the run gave no `parallelism`. Reads then widen by themselves, from where earlier plans left them. */
  readonly readWidths?: LearnedWidths | undefined;
}

/** `bundle`, `directory`, `dialect` and `varFiles` must be those of the plan. */
export interface ApplyRequest extends PhaseInputs {
  readonly phase: "apply";
  readonly savedPlan: Buffer;
  /** What the kinds of operation in the plan have taken before. */
  readonly durations?: Durations | undefined;
}

export interface TestRequest extends PhaseInputs, ProviderChoice {
  readonly phase: "test";
  /** The test files to run, relative to `directory`; all of them if it is empty. */
  readonly filter: readonly string[];
  /** Relative to `directory`. */
  readonly testDirectory?: string | undefined;
  /** Whether runs may change real objects and run provisioners. */
  readonly realChanges: boolean;
}

export type PhaseRequest = ValidateRequest | PlanRequest | ApplyRequest | TestRequest;

/** `time` is in milliseconds since the epoch. */
export type BatchItem =
  | { readonly kind: "event"; readonly time: number; readonly event: EngineEvent }
  | { readonly kind: "journal"; readonly entry: JournalEntry }
  | { readonly kind: "scratch"; readonly entries: readonly ScratchEntry[] }
  | {
      readonly kind: "test";
      readonly time: number;
      readonly file: string;
      readonly name: string;
      readonly status: TestStatus;
    };

/** The root outputs of another workspace, for a preview those that it is planned to have, or why they cannot be read. */
export type SharedOutputs =
  { readonly outputs: readonly StoredOutput[] } | { readonly planned: PlannedOutputs } | { readonly refusal: string };

/** What the service keeps of a plan beside the plan itself. */
export interface PlanOutline {
  readonly summary: PlanSummary;
  readonly hasChanges: boolean;
  readonly unread?: Unread | undefined;
  readonly backend?: BackendAddress | undefined;
}

export interface PlanOutcome extends PlanOutline {
  /** Opaque, and it holds secrets. `readPlan` in saved-plan.ts gives the engine's plan. */
  readonly saved: Buffer;
}

/** What a plan leaves for the next round. */
export interface RemainingWork {
  /** Equal for two plans that defer the same things for the same reasons. */
  readonly digest: string;
  /** The first of them, for a message. */
  readonly example: string;
  /** The addresses of `replace` that this round did not get to. */
  readonly replace: readonly string[];
}

export interface PhaseResult {
  /** A runner that crashed or passed a limit has `failed`, with a diagnostic that gives the cause. */
  readonly status: "succeeded" | "failed" | "canceled";
  readonly diagnostics: readonly DiagnosticDocument[];
  /** Set when a plan succeeded. */
  readonly plan?: PlanOutcome | undefined;
  /** From `encodeFindings`. A plan that failed has them too. */
  readonly findings?: Buffer | undefined;
  /** Set when that plan is incomplete. */
  readonly remaining?: RemainingWork | undefined;
  readonly deployment?: DeploymentReport | undefined;
  /** The answer to an evaluation, as JSON text. */
  readonly evaluated?: string | undefined;
  /** Set when a test got to run its files, whatever came of them. */
  readonly tests?: readonly FileResult[] | undefined;
  /** The versions that were used; empty if the phase ended before it chose any. */
  readonly providers: readonly ProviderSelection[];
  /** Of a plan whose reads could widen, whatever came of it. */
  readonly readWidths?: LearnedWidths | undefined;
  /** The means of an apply's operations that succeeded. */
  readonly durations?: Durations | undefined;
  /** Milliseconds by step: `start`, `unpack`, `load`, `providers`, `engine`, `save`, `total`. */
  readonly timings: Readonly<Record<string, number>>;
}
