import type { LeaseMessages, StopRequest } from "../../protocol/messages.js";
import { findOldCopy, readReplacement } from "../backends/moved-states.js";
import { Refusal } from "../refusal.js";
import { finishPhase } from "../runs/phases.js";
import { sharedOutputs } from "../runs/shared-outputs.js";
import type { Services } from "../services.js";
import { Alarm } from "../store/alarm.js";
import { keepLateResult } from "../store/doubts.js";
import { commitBatch } from "../store/journal.js";
import { findLease, type GrantedLease, type Lease, renewLease } from "../store/leases.js";
import { appendProviderLog } from "../store/provider-logs.js";
import type { RunRecord } from "../store/run-record.js";
import { getRun } from "../store/runs.js";
import { toJournalBatch } from "./batches.js";
import { leaseIdOf, leaseLost } from "./claim.js";
import { deploymentCalls } from "./deployments.js";
import { buildRequest, stateOfPhase } from "./phase-request.js";

/** Throws unless `secret` is that of some run's newest lease, which may have ended. */
export async function openLease({ store }: Services, secret: string): Promise<GrantedLease> {
  const granted = await findLease(store, leaseIdOf(secret));
  if (granted === undefined) throw leaseLost();
  return granted;
}

/**
 * The service's answers to the agent that has `granted`. No message names a run, a workspace or a phase: all three
 * come from the lease, so it opens nothing else. `signal` ends a reply that is being held.
 */
export function leaseMessages(services: Services, granted: GrantedLease, signal: AbortSignal): LeaseMessages {
  const { store, queue, notices, settings } = services;
  const { runId, id } = granted;
  const lease: Lease = { runId, id, seconds: settings.leaseSeconds };

  async function leasedRun(): Promise<RunRecord> {
    const run = await getRun(store, runId);
    if (run.leaseId !== id) throw leaseLost();
    return run;
  }

  async function renew(): Promise<StopRequest | null> {
    const held = await renewLease(store, lease);
    if (held === undefined) throw leaseLost();
    return held.stopRequest;
  }

  const ofDeployment = async (): Promise<ReturnType<typeof deploymentCalls>> =>
    deploymentCalls(services, await leasedRun(), granted.workspaceId);

  return {
    inputs: async ({ adminOnly }) => buildRequest(services, await leasedRun(), granted, adminOnly),
    state: async () => ({ state: await stateOfPhase(services, await leasedRun(), granted) }),

    async heartbeat({ wait }) {
      const alarm = new Alarm(notices, [`stop:${runId}`], signal);
      try {
        const stop = await renew();
        if (stop === wait?.known) await alarm.sleep((lease.seconds * 1000) / 6);
        return { stop };
      } finally {
        alarm.close();
      }
    },

    async record(batch) {
      if (!granted.isHeld) throw leaseLost();
      const nextVersion = { stateId: granted.stateId, version: granted.baseVersion + 1 };
      const rows = toJournalBatch(batch, granted.status);
      if (!(await commitBatch(store, lease, nextVersion, rows, settings.maxOutputBytes))) throw leaseLost();
      return {};
    },

    async finish(report) {
      const finished = await finishPhase(services, await leasedRun(), report, { isRemote: granted.pool !== null });
      if (finished === undefined) throw leaseLost();
      for (const ready of [finished.next, ...(finished.run.outcome.downstreamRuns ?? [])]) queue.wake(ready);
      return { status: finished.run.status };
    },

    async lateResults({ results }) {
      if ((await getRun(store, runId)).finishedAt === null) {
        throw new Refusal("unavailable", "The run has not been settled yet, so it has no doubts.");
      }
      for (const result of results) await keepLateResult(store, runId, result);
      return {};
    },

    async providerLog(part) {
      await appendProviderLog(store, lease, part, settings.maxProviderLogBytes);
      return {};
    },

    outputs: async ({ workspace }) => sharedOutputs(store, await leasedRun(), workspace),
    replacement: async ({ addresses }) => ({ shared: await readReplacement(store, await leasedRun(), addresses) }),
    oldCopy: async ({ address, header, quotable }) => ({
      found: await findOldCopy(store, await leasedRun(), address, header, quotable),
    }),
    identityToken: async (argument) => (await ofDeployment()).identityToken(argument),
    storedValue: async (argument) => (await ofDeployment()).storedValue(argument),
    publishedOutputs: async (argument) => (await ofDeployment()).publishedOutputs(argument),
    deploymentOutputs: async (argument) => (await ofDeployment()).deploymentOutputs(argument),
  };
}
