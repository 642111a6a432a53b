import { wakeChangesets } from "../store/changesets.js";
import { recordDrift } from "../store/drift.js";
import { announceRun } from "../store/outbox.js";
import { reopenAnswered } from "../store/output-reads.js";
import { writeStatus } from "../store/run-moves.js";
import type { BriefRun, RunOutcome, RunStatus } from "../store/run-record.js";
import { holdRunsIn } from "../store/runs.js";
import type { Transaction } from "../store/store.js";
import type { Clearance } from "./gates/gate.js";

/**
 * The life of a run: for each status, those that can follow it. Say that two runs plan the same state, and a person
 * approves the first:
 *
 *     first:    queued → planning → planned → apply_queued → applying → applied
 *     second:   queued → planning → planned ───────────────────────────→ stale
 *
 * An agent's claim makes a run `planning` or `applying`, and its report makes it `planned` or `applied`. The apply
 * changes the state, so the transaction that ends it also makes the second plan `stale`, and that can never be applied.
 * With `autoApply`, a run goes straight from `planning` to `apply_queued`, unless a gate holds it.
 *
 * The rule: only `moveRun` changes a status, only along this table, and only while its caller has locked the row of the
 * run's state. So when an approval and a cancel race, one sees what the other did. Nothing reaches `apply_queued`
 * without a `Clearance` from the gates, and nothing leads back from `applying`, so no plan is applied twice.
 *
 * A run has ended once it has a status that leads nowhere. A speculative one ends at `planned`.
 */
export const transitions: Readonly<Record<RunStatus, readonly RunStatus[]>> = {
  // It fails here if it repeats a run whose inputs are gone.
  queued: ["validating", "planning", "testing", "failed", "canceled", "discarded"],
  // These two go back to the queue when their worker is lost, since they have changed nothing.
  validating: ["validated", "failed", "canceled", "queued"],
  planning: ["planned", "apply_queued", "stale", "failed", "canceled", "discarded", "queued"],
  planned: ["apply_queued", "stale", "canceled", "discarded"],
  // A restore takes an approval back.
  apply_queued: ["applying", "stale", "canceled", "discarded", "planned"],
  applying: ["applied", "failed", "canceled", "interrupted"],
  testing: ["tests_passed", "tests_failed", "failed", "canceled", "interrupted"],
  validated: [],
  applied: [],
  tests_passed: [],
  tests_failed: [],
  failed: [],
  canceled: [],
  discarded: [],
  stale: [],
  interrupted: [],
};

/** A run in one of these belongs to a worker, which holds its lease. */
const workingStatuses: readonly RunStatus[] = ["validating", "planning", "applying", "testing"];

/** Any status but the one that only the gate gives. */
export type UngatedStatus = Exclude<RunStatus, "apply_queued">;

export type Move = (
  | { readonly status: UngatedStatus; readonly clearance?: undefined }
  | { readonly status: "apply_queued"; readonly clearance: Clearance }
) & {
  readonly outcome?: RunOutcome;
  readonly publishedVersion?: number | undefined;
  /** No webhook hears of the move. */
  readonly unannounced?: boolean;
};

/** Makes every change of a status, and tells those who wait for the run or subscribe. The caller holds the state. */
export async function moveRun<Run extends BriefRun>(tx: Transaction, run: Run, move: Move): Promise<Run> {
  const { status, outcome, publishedVersion, clearance } = move;
  if (run.finishedAt !== null || !transitions[run.status].includes(status)) {
    throw new Error(`The run ${run.id} is ${run.status}, and cannot become ${status}.`);
  }
  const keepsLease = workingStatuses.includes(status);
  const ends = transitions[status].length === 0 || (status === "planned" && run.speculative);
  const written = await writeStatus(tx, run, { status, keepsLease, ends, outcome, publishedVersion, ...clearance });
  // The outcome can be large, so it is not read back.
  const moved = { ...run, ...written.run, outcome: outcome ?? run.outcome };
  if (keepsLease) return moved;
  if (status === "stale" && moved.outcome.hasChanges) await reopenAnswered(tx, moved.id);
  if (moved.origin.kind === "changeset") await wakeChangesets(tx);
  if (moved.origin.kind === "drift") await recordDrift(tx, moved, moved.origin.appliedRun);
  else if (written.anyWebhook && !move.unannounced && moved.origin.kind !== "evaluation") await announceRun(tx, moved);
  return moved;
}

/** For when the state has changed: no saved plan can be applied any more. The caller holds the state. */
export async function markPlansStale(tx: Transaction, stateId: string): Promise<void> {
  for (const run of await holdRunsIn(tx, ["planned", "apply_queued"], stateId)) {
    await moveRun(tx, run, { status: "stale" });
  }
}
