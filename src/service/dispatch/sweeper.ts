import { pause } from "../../base/time-limit.js";
import { errorAt } from "../../language/syntax/diagnostic.js";
import { toDocument } from "../../language/syntax/diagnostic-document.js";
import { endRun, withDiagnostics } from "../runs/ending.js";
import { moveRun } from "../runs/lifecycle.js";
import { lostTestDetail } from "../runs/tests.js";
import type { Services } from "../services.js";
import {
  expiredLeases,
  expireWorkersLeases,
  type Holders,
  limitLockWait,
  nextInLine,
  sweepMilliseconds,
} from "../store/leases.js";
import { isOutage } from "../store/outage.js";
import type { RunRecord } from "../store/run-record.js";
import { holdRun } from "../store/runs.js";
import { holdStateOfRun, type StateRecord } from "../store/states.js";
import { inTransaction, type Transaction } from "../store/store.js";

const maxPlanAttempts = 3;

/**
 * Settles the runs whose lease has expired. Every process sweeps the workers' leases. Only one that serves the API
 * sweeps those of the pools' agents: while the API is away they cannot renew, and that is not their fault.
 */
export async function startSweeper(services: Services, holders: Holders): Promise<{ close(): Promise<void> }> {
  const { store, settings, log } = services;
  const lease = settings.leaseSeconds * 1000;
  const interval = sweepMilliseconds(settings.leaseSeconds);
  const closing = new AbortController();

  // An agent finds its way back through a load balancer, which takes longer than a worker's new connection.
  const timeToRenew = Math.max(holders === "workers" ? lease / 3 : lease, 1500);

  if (holders === "workers" && settings.databaseUrl === undefined) {
    // No other process can use the embedded database, so a worker that held a lease is gone.
    await expireWorkersLeases(store);
    await settleLostRuns(services, holders, await expiredLeases(store, holders));
  }

  async function sweepForever(): Promise<void> {
    // After a gap in its own sweeps, which an outage or a stall explains, the holders get time to renew.
    let steadySince = Date.now();
    let lastSuccess = Date.now();
    while (!closing.signal.aborted) {
      try {
        const expired = await expiredLeases(store, holders);
        if (Date.now() - lastSuccess > interval + lease / 3) steadySince = Date.now();
        if (Date.now() - steadySince >= timeToRenew) await settleLostRuns(services, holders, expired);
        lastSuccess = Date.now();
      } catch (error) {
        if (lastSuccess > 0) log.warn({ err: error }, "could not sweep");
        lastSuccess = 0;
      }
      await pause(interval, closing.signal);
    }
  }

  const sweeping = sweepForever();
  return {
    close(): Promise<void> {
      closing.abort();
      return sweeping;
    },
  };
}

async function settleLostRuns(
  { store, queue, settings, log }: Services,
  holders: Holders,
  runIds: readonly string[],
): Promise<void> {
  for (const runId of runIds) {
    const settled = await inTransaction(store, async (tx) => {
      // A worker that stalled half way through sending a statement is not idle, so no timeout frees its rows.
      await limitLockWait(tx, sweepMilliseconds(settings.leaseSeconds));
      const state = await holdStateOfRun(tx, runId);
      if (state === undefined) return undefined;
      const run = await holdRun(tx, runId);
      // The worker may have renewed, or another sweeper may have been quicker.
      if ((await expiredLeases(tx, holders, runId)).length === 0) return undefined;
      const { status } = await settleLostRun(tx, state, run);
      return { status, next: status === "queued" ? runId : await nextInLine(tx, state.id) };
    }).catch((error: unknown) => {
      if (isOutage(error)) throw error;
      // One run that cannot be settled must not hold up the others.
      log.error({ err: error, runId }, "could not settle the run");
      return undefined;
    });
    if (settled === undefined) continue;
    log.warn({ runId, status: settled.status }, "the run's worker was lost");
    queue.wake(settled.next);
  }
}

function settleLostRun(tx: Transaction, state: StateRecord, run: RunRecord): Promise<RunRecord> {
  const explained = (detail: string): RunRecord["outcome"] =>
    withDiagnostics(run.outcome, [toDocument(errorAt(undefined, "worker_lost", "The worker was lost", detail))]);
  if (run.status === "applying") {
    const detail =
      `${run.pool === null ? "The worker" : `An agent of the pool "${run.pool}"`} stopped answering during the apply. ` +
      "The state holds every result that was recorded, and an object whose provisioners were cut short is tainted. " +
      "Any operation without a result is listed as in doubt. Plan again to continue.";
    return endRun(tx, state, run, "interrupted", explained(detail));
  }
  if (run.status === "testing") return endRun(tx, state, run, "interrupted", explained(lostTestDetail));
  if (run.stopRequest !== null) return endRun(tx, state, run, "canceled");
  if (run.planAttempts < maxPlanAttempts) return moveRun(tx, run, { status: "queued" });
  const detail = `A worker stopped answering on each of ${maxPlanAttempts} attempts. See the workers' logs for the cause.`;
  return endRun(tx, state, run, "failed", explained(detail));
}
