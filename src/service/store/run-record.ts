import type { PlanMode } from "../../engine/plan/plan.js";
import type { DiagnosticDocument } from "../../language/syntax/diagnostic-document.js";
import type { PlanSummary, ProviderSelection } from "../../runner/messages.js";

export const runStatuses = [
  "queued",
  "validating",
  "validated",
  "planning",
  "planned",
  "apply_queued",
  "applying",
  "applied",
  "failed",
  "canceled",
  "discarded",
  "stale",
  "interrupted",
] as const;
export type RunStatus = (typeof runStatuses)[number];

export type StopRequest = "cancel" | "kill";

/** What was asked for, without anything secret. */
export interface RunOptions {
  readonly mode: PlanMode;
  readonly directory: string;
  readonly varFiles: string[];
  readonly targets: string[];
  readonly excludes: string[];
  readonly replace: string[];
  readonly refresh: boolean;
  readonly parallelism: number;
  readonly upgrade: boolean;
  readonly forget: boolean;
  readonly message: string;
  readonly labels: Readonly<Record<string, string>>;
}

export interface InputVariable {
  readonly name: string;
  readonly format: "json" | "string";
  readonly text: string;
}

/** Never returned, and erased when the run ends. A later entry wins over an earlier. */
export interface RunInputs {
  readonly variables: readonly InputVariable[];
  readonly env: readonly (readonly [name: string, value: string])[];
  /** JSON text. */
  readonly providerInputs?: string | undefined;
}

export interface OperationInDoubt {
  readonly address: string;
  readonly action: string;
  readonly deposed?: string;
}

export interface RunOutcome {
  readonly hasChanges: boolean;
  readonly summary: PlanSummary;
  readonly diagnostics: readonly DiagnosticDocument[];
  readonly inDoubt: readonly OperationInDoubt[];
  readonly providers: readonly ProviderSelection[];
  /** Inputs that were stored as sensitive, whatever the configuration declares. */
  readonly sensitiveVariables: readonly string[];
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
  readonly operation: "validate" | "plan";
  readonly speculative: boolean;
  readonly autoApply: boolean;
  readonly options: RunOptions;
  readonly outcome: RunOutcome;
  readonly baseVersion: number | null;
  readonly publishedVersion: number | null;
  readonly planAttempts: number;
  readonly leaseId: string | null;
  readonly lastEvent: number;
  readonly stopRequest: StopRequest | null;
  readonly createdBy: string;
  readonly approvedBy: string | null;
  readonly createdAt: Date;
  readonly updatedAt: Date;
  readonly finishedAt: Date | null;
}

/** Only a request can move a settled run on. */
export function isSettled(run: Pick<RunRecord, "status" | "finishedAt">): boolean {
  return run.finishedAt !== null || run.status === "planned";
}
