import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import type { RunnerPool, RunningPhase } from "../../runner/client.js";
import type { PhaseResult } from "../../runner/messages.js";
import type { Services } from "../services.js";
import { throughOutages } from "../store/outage.js";
import { deploymentCalls } from "./deployments.js";
import { startHeartbeat } from "./heartbeat.js";
import { buildRequest, sensitiveVariables, sharedOutputs } from "./phase-request.js";
import { claimPhase, finishPhase, type PhaseReport, phaseOf } from "./phases.js";
import { Recorder } from "./recorder.js";

export interface RunWorker {
  /** Takes nothing new, and resolves when the phases in progress have ended. */
  close(): Promise<void>;
}

export function startRunWorker(services: Services, runners: RunnerPool): RunWorker {
  const inProgress = new Set<Promise<void>>();
  let draining = false;

  const stopConsuming = services.queue.consume(services.settings.workers, async (runId) => {
    if (draining) return services.queue.wake(runId);
    const log = services.log.child({ runId });
    const work = workOn(services, runners, runId, log).catch((error: unknown) => {
      log.error({ err: error }, "gave up the run; the sweeper will settle it");
    });
    inProgress.add(work);
    await work;
    inProgress.delete(work);
  });

  return {
    async close(): Promise<void> {
      draining = true;
      if (inProgress.size > 0) services.log.info({ runs: inProgress.size }, "waiting for the runs in progress");
      await Promise.all([stopConsuming(), ...inProgress]);
    },
  };
}

async function workOn(services: Services, runners: RunnerPool, runId: string, log: Logger): Promise<void> {
  const { store, queue, settings } = services;
  const lease = { runId, id: randomUUID(), seconds: settings.leaseSeconds };
  const claim = await throughOutages(log, () => claimPhase(store, lease));
  if (claim === undefined) return;
  const phase = phaseOf(claim.run);
  log.info({ workspace: claim.run.workspace, phase }, "phase started");

  let running: RunningPhase | undefined;
  let stopping = false;
  const stopHeartbeat = startHeartbeat(services, lease, log, (cause) => {
    stopping = true;
    // An apply without a lease ends gently: its late results are still worth having.
    if (cause === "cancel" || (cause === "lost" && phase === "apply")) running?.cancel();
    else running?.kill();
  });

  const perform = async (): Promise<PhaseReport> => {
    const request = await throughOutages(log, () => buildRequest(services, claim));
    if (stopping) return { status: "canceled", diagnostics: [], providers: [], timings: {} };
    const recorder = new Recorder(store, claim, log);
    running = runners.run(request, {
      record: (items) => recorder.record(items),
      sharedOutputs: (name) => throughOutages(log, () => sharedOutputs(store, claim.run.workspace, name)),
      deployment: deploymentCalls(services, claim, phase),
    });
    return { ...(await running.result), sensitiveVariables: sensitiveVariables(request) };
  };

  const report = await perform().catch((error: Error) => {
    log.error({ err: error }, "could not start the phase");
    return notStarted(error);
  });
  const finished = await throughOutages(log, () => finishPhase(store, lease, report)).finally(stopHeartbeat);
  for (const id of [finished?.next, ...(finished?.run.outcome.downstreamRuns ?? [])]) queue.wake(id);
  if (finished === undefined) log.warn({ phase }, "phase ended after its lease");
  else log.info({ phase, status: finished.run.status }, "phase ended");
}

function notStarted(error: Error): PhaseResult {
  const diagnostic = { severity: "error" as const, summary: "The run could not be started", detail: error.message };
  return { status: "failed", diagnostics: [diagnostic], providers: [], timings: {} };
}
