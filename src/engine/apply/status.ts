/**
 * Where each operation and invocation of an apply stands. A create with a provisioner and a postcondition goes:
 *
 *     not_started → sent → provisioning → done → unmet, if the postcondition fails
 *
 * Each move travels on the journal entry that causes it, so the two are committed together. However the apply ends,
 * the last status that was stored agrees with the state, and `atEnd` says what it then means.
 */

import type { CountedAction } from "../../base/apply-result.js";
import { hasErrors } from "../../language/syntax/diagnostic.js";
import type { Work } from "../evaluate/work.js";
import type { Plan } from "../plan/plan.js";

export const operationStatuses = [
  "not_started",
  // Work that has no intent is under way: a read, or a delete's provisioners.
  "started",
  // The intent is written, and the provider has not replied.
  "sent",
  // The object is stored as tainted while its provisioners run.
  "provisioning",
  "done",
  // The operation succeeded, and then a postcondition failed.
  "unmet",
  "tainted",
  "failed",
  "in_doubt",
] as const;
export type OperationStatus = (typeof operationStatuses)[number];

export interface StatusMove {
  readonly kind: "operation";
  readonly operation: number;
  readonly action: CountedAction;
  readonly from: OperationStatus;
  readonly to: OperationStatus;
}

export type Progress =
  | StatusMove
  /** The plan's imports, moves and refresh are in the state. */
  | { readonly kind: "prior state" }
  /** These root outputs have their new values, or are gone. */
  | { readonly kind: "outputs"; readonly names: readonly string[] };

const cutShort: Partial<Record<OperationStatus, OperationStatus>> = {
  started: "failed",
  sent: "in_doubt",
  provisioning: "tainted",
};

export function isRunning(status: OperationStatus): boolean {
  return status in cutShort;
}

/** What a status comes to if nothing more is heard of the operation. */
export function atEnd(status: OperationStatus): OperationStatus {
  return cutShort[status] ?? status;
}

/**
 * The status of an operation whose work has failed. One that never reached its provider has failed only if the fault
 * is its own, as with a precondition, and not if a cancel, a dead provider or a failure elsewhere kept it from starting.
 */
export function afterFailure(status: OperationStatus, work: Work, isCanceled: boolean): OperationStatus {
  if (status !== "not_started") return atEnd(status);
  return hasErrors(work.diagnostics) && !work.foundProviderGone && !isCanceled ? "failed" : "not_started";
}

/** Of the outputs that the apply has `written`, those that the plan shows as changing. */
export function outputProgress({ outputChanges }: Plan, written: ReadonlySet<string>): Progress[] | undefined {
  const names = outputChanges.flatMap(({ name, action }) => (action !== "no-op" && written.has(name) ? name : []));
  return names.length > 0 ? [{ kind: "outputs", names }] : undefined;
}
