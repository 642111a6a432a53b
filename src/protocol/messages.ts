import type { OperationStatus } from "../engine/apply/status.js";
import type { StateEdit } from "../engine/state/state.js";
import type { DeploymentCalls } from "./deployment.js";
import type { MovedStateCalls } from "./moved-state-calls.js";
import type { BatchItem, PhaseRequest, PhaseResult, PlanOutline, SharedOutputs } from "./phase.js";
import type { LogPart } from "./provider-log.js";

/**
 * All that an agent and the service say to each other. The agent speaks, and the service only replies.
 *
 * An agent that applies one object sends:
 *
 *     with the pool's token    join, wait, claim
 *     with the lease           inputs, state, record (the intent), record (the result), finish
 *
 * and `heartbeat` beside those, for as long as it holds the lease.
 *
 * Any reply may be lost, so every message is safe to send again. The service keeps nothing in memory between two of
 * them, so any API process can answer the next, even one that has just started.
 */

/** Raise it with any change that an agent or a service of the version before would misread. */
export const protocolVersion = 3;

type Nothing = Record<never, never>;

/** Strongest first. */
export const isolationLevels = ["namespaces", "user", "none"] as const;
export type IsolationLevel = (typeof isolationLevels)[number];

export interface AgentReport {
  readonly id: string;
  readonly host: string;
  /** How many phases it works on at once. */
  readonly slots: number;
  readonly isolation: IsolationLevel;
  readonly isolationNotes: readonly string[];
  /** It has no sandbox, so it runs only what a token with `admin` for `*` submitted. */
  readonly adminOnly: boolean;
}

/** How often an agent repeats `join`. */
export const reportSeconds = 20;

export interface Claim {
  readonly runId: string;
  readonly workspace: string;
  readonly phase: PhaseRequest["phase"];
  /** The service gives the lease up if it hears nothing for so long. */
  readonly leaseSeconds: number;
}

/** What a pool's token opens. */
export interface PoolMessages {
  /** Says that the agent is alive, for `/v1/system` and for runs that wait. */
  join(report: AgentReport): Promise<{ readonly pool: string | null }>;
  leave(agent: { readonly id: string }): Promise<Nothing>;
  /**
   * Replies when there may be a phase to claim, or after a few seconds. It takes nothing, because the agent may be
   * paused or cut off by the time of the reply, and an apply that it took would end as `interrupted`.
   */
  wait(nothing: Nothing): Promise<Nothing>;
  /**
   * Takes the pool's next phase. The agent makes up `lease`, a secret that from then on opens that phase. Sent again
   * with the same secret, it gives the same phase.
   */
  claim(argument: { readonly lease: string }): Promise<{
    readonly claim?: Claim | undefined;
    /** A phase is waiting, but could not be taken just now. Claim again after this pause, and do not `wait`. */
    readonly retryMilliseconds?: number | undefined;
  }>;
}

export type StopRequest = "cancel" | "kill";

export interface Batch {
  /** Rises from 1 under each lease. A batch whose number has been stored is not stored again. */
  readonly number: number;
  readonly items: readonly BatchItem[];
}

/** What a phase may ask about its state, other workspaces and stored values. A refusal is an error, whose message is shown. */
export interface LookUps extends DeploymentCalls, MovedStateCalls {
  /**
   * The state that a plan is made from, or that an apply's plan was made from, as in state-transfer.ts. Other phases get
   * an empty one. It is no part of `inputs`, so that the runner can start the providers while it is read.
   */
  state(nothing: Nothing): Promise<{ readonly state: Buffer }>;
  /** No question, but like these it goes from the runner to the service as it is, beside the batches. */
  providerLog(part: LogPart): Promise<Nothing>;
  /** For `terraform_remote_state`. */
  outputs(argument: { readonly workspace: string }): Promise<SharedOutputs>;
}

export interface PhaseReport extends Omit<PhaseResult, "plan"> {
  readonly plan?: PlanOutline | undefined;
  /** Beside `plan` and not inside it, since only a message's own members can be bytes. */
  readonly savedPlan?: Buffer | undefined;
  /** The inputs that were stored as sensitive when the phase began. */
  readonly sensitiveVariables: readonly string[];
}

export interface LateResult {
  readonly operation: number;
  readonly edits: readonly StateEdit[];
  /** What the operation comes to if the result is adopted. */
  readonly status: OperationStatus;
}

/** What a lease opens. Once the lease is gone, all fail with `lease_lost`, but for `lateResults` that a doubt lacks. */
export interface LeaseMessages extends LookUps {
  inputs(argument: { readonly adminOnly: boolean }): Promise<PhaseRequest>;
  /**
   * Renews the lease. With `wait`, the reply is held for a sixth of the lease, or until there is a request to stop
   * other than `wait.known`. The next heartbeat then finds it.
   */
  heartbeat(argument: {
    readonly wait?: { readonly known: StopRequest | null } | undefined;
  }): Promise<{ readonly stop: StopRequest | null }>;
  /** Replies once the batch is durable. It renews the lease too. */
  record(batch: Batch): Promise<Nothing>;
  /** Ends the phase and the lease. Gives the run's new status. */
  finish(report: PhaseReport): Promise<{ readonly status: string }>;
  /** Results that could not be recorded. They are kept with the run's doubts, for a person to adopt. */
  lateResults(argument: { readonly results: readonly LateResult[] }): Promise<Nothing>;
}
