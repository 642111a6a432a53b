import type { Progress } from "./apply/status.js";
import type { OperationAction } from "./plan/plan.js";
import type { StateEdit } from "./state/state.js";

/** The types follow the CLI's machine-readable output. No event holds a sensitive or ephemeral value. */
export interface EngineEvent {
  readonly type:
    | "refresh_start"
    | "refresh_complete"
    | "list_start"
    | "list_complete"
    | "apply_start"
    | "apply_complete"
    | "apply_errored"
    // Ends an operation that was announced and then never reached its provider, as after a cancel.
    | "apply_skipped"
    | "provision_start"
    | "provision_progress"
    | "provision_complete"
    | "provision_errored"
    | "action_start"
    | "action_progress"
    | "action_complete"
    | "action_errored"
    | "action_skipped"
    // Never from the engine: it stands for `provision_progress` and `action_progress` events that were not kept.
    | "output_omitted"
    | "ephemeral_op_start"
    | "ephemeral_op_complete"
    | "ephemeral_op_errored";
  readonly address: string;
  readonly action?: string | undefined;
  readonly message: string;
}

/** The edits of one entry are committed together. An intent with no result of the same `operation` is in doubt. */
export type JournalEntry = { readonly progress?: readonly Progress[] | undefined } & (
  | { readonly kind: "edit"; readonly edits: readonly StateEdit[] }
  | {
      readonly kind: "intent";
      readonly operation: number;
      readonly address: string;
      readonly deposed?: string | undefined;
      readonly action: OperationAction | "invoke";
    }
  | { readonly kind: "result"; readonly operation: number; readonly edits: readonly StateEdit[] }
);

/** Events and entries are kept in the order of the calls. */
export interface Observer {
  event(event: EngineEvent): void;
  /** Resolves once the entry is durable. After a rejection the engine starts nothing more. */
  record(entry: JournalEntry): Promise<void>;
  /** Awaited by work that waits for nothing else, so that the observer can keep up with it. */
  pace?(): Promise<void>;
}
