/**
 * How far an apply has got. The statement that commits a batch of its journal also writes these two:
 *
 *     runs.tally      {"create": 13, "sent": 2}    how many operations have each status, those that are done by action
 *     run_progress    a row for the batch          which operations moved in it
 *
 * So a list reads a run's result from its own row, and an operation costs a number and no row. Both agree with the
 * state at every moment. The tally outlives retention, and is null for an apply that an earlier release started.
 *
 * Neither changes after the run's end. What was in doubt then is settled by the table `doubts`, whenever it is read.
 */
import { type Applied, type CountedAction, countedActions } from "../../base/apply-result.js";
import { atEnd, isRunning, type OperationStatus, operationStatuses, type Progress } from "../../engine/apply/status.js";
import { appendTo } from "../../engine/collections.js";
import type { ProgressBatch } from "../../engine/render/outcomes.js";
import type { Keyring } from "./keyring.js";
import type { BriefRun } from "./run-record.js";
import type { Statement } from "./statement.js";
import { type Db, rows } from "./store.js";

export type Tally = Readonly<Partial<Record<OperationStatus | CountedAction, number>>>;

export const batchesPerRead = 500;

/** An SQL expression for the run's tally after these moves. */
export function tallyAfter(statement: Statement, progress: readonly Progress[]): string {
  const change: Record<string, number> = {};
  for (const move of progress) {
    if (move.kind !== "operation") continue;
    const count = (status: OperationStatus, step: number): void => {
      const key = status === "done" ? move.action : status;
      if (status !== "not_started") change[key] = (change[key] ?? 0) + step;
    };
    count(move.from, -1);
    count(move.to, 1);
  }
  if (Object.keys(change).length === 0) return "tally";
  return `tally || (select jsonb_object_agg(key, value::bigint + coalesce((tally->>key)::bigint, 0))
    from jsonb_each_text(${statement.parameter(JSON.stringify(change), "text")}::jsonb))`;
}

export function addProgressStep(
  statement: Statement,
  keyring: Keyring,
  run: string,
  batch: number,
  progress: readonly Progress[],
): void {
  if (progress.length === 0) return;
  const latest = new Map(progress.flatMap((each) => (each.kind === "operation" ? [[each.operation, each.to]] : [])));
  const statuses = new Map<OperationStatus, number[]>();
  for (const [operation, status] of latest) appendTo(statuses, status, operation);
  const content: ProgressBatch = {
    batch,
    statuses: Object.fromEntries(statuses),
    priorState: progress.some(({ kind }) => kind === "prior state") || undefined,
    outputs: progress.flatMap((each) => (each.kind === "outputs" ? each.names : [])),
  };
  statement.with(
    "progress",
    `insert into run_progress (run_id, batch, content)
     select ${run}, ${statement.parameter(batch, "integer")}, ${statement.parameter(keyring.sealJson(content), "bytea")}
     from permit`,
  );
}

/** The next few after the batch `after`. None only at the end. */
export async function readProgress(db: Db, runId: string, after: number): Promise<ProgressBatch[]> {
  const text = `select content from run_progress where run_id = $1 and batch > $2 order by batch limit ${batchesPerRead}`;
  const found = await rows<{ content: Buffer }>(db, text, [runId, after]);
  return found.map(({ content }) => db.keyring.openJson<ProgressBatch>(content));
}

/** Nothing for a run whose apply has not started, or was not tallied. */
export function resultOf({ tally: recorded, resolvedDoubts, finishedAt, outcome }: BriefRun): Applied {
  if (recorded === null) return {};
  const tally = { ...recorded };
  for (const { action, status } of resolvedDoubts) {
    const key = status === "done" ? action : status;
    tally[key] = (tally[key] ?? 0) + 1;
  }
  const byAction = countedActions.map((action) => [action, tally[action] ?? 0] as const);
  const done = byAction.reduce((sum, [, count]) => sum + count, 0);
  const counts = { failed: 0, inDoubt: 0 - resolvedDoubts.length, running: 0 };
  for (const stored of operationStatuses) {
    const status = finishedAt === null ? stored : atEnd(stored);
    counts[isRunning(status) ? "running" : status === "in_doubt" ? "inDoubt" : "failed"] += tally[stored] ?? 0;
  }
  const { failed, inDoubt, running } = counts;
  const { add, change, destroy, forget, invoke = 0 } = outcome.summary;
  // A plan that an earlier release saved did not count its reads.
  const planned = outcome.operations ?? add + change + destroy + forget + invoke + (tally.read ?? 0);
  const notStarted = Math.max(0, planned - done - failed - inDoubt - running);
  return {
    result: { done, failed, inDoubt, notStarted, ...(finishedAt === null && { running }) },
    doneByAction: Object.fromEntries(byAction) as Applied["doneByAction"],
  };
}
