import { messageOf } from "../base/thrown.js";
import { errorAt } from "../language/syntax/diagnostic.js";
import type { DiagnosticCode } from "../language/syntax/diagnostic-codes.js";
import { toDocument } from "../language/syntax/diagnostic-document.js";
import { sensitiveVariables } from "../protocol/input-names.js";
import type { LookUps, PhaseReport } from "../protocol/messages.js";
import { hasCode } from "../protocol/transport.js";
import type { Lease } from "./lease.js";
import { Recorder } from "./recorder.js";
import type { Runners, RunningPhase } from "./runners.js";

const emptyReport = { diagnostics: [], providers: [], timings: {}, sensitiveVariables: [] };

/** Takes one claimed phase to its end: gets its inputs, has a runner do it, and reports what came of it. */
export async function workOnPhase(lease: Lease, runners: Runners): Promise<void> {
  const { log, claim } = lease;
  const { phase } = claim;
  log.info({ workspace: claim.workspace, phase }, "phase started");

  let running: RunningPhase | undefined;
  let stopping = false;
  const stopHeartbeat = lease.keepAlive((cause) => {
    stopping = true;
    // An apply without a lease ends gently: its late results are still worth having.
    if (cause === "cancel" || (cause === "lost" && phase === "apply")) running?.cancel();
    else running?.kill();
  });

  const recorder = new Recorder(lease);
  async function run(): Promise<PhaseReport> {
    const request = await lease.send("inputs", { adminOnly: runners.lacksSandbox });
    if (stopping) return { ...emptyReport, status: "canceled" };
    running = runners.run(request, { record: (items) => recorder.record(items), lookUps: lookUpsOf(lease) });
    const { plan, ...result } = await running.result;
    const report = { ...result, sensitiveVariables: sensitiveVariables(request) };
    if (plan === undefined) return report;
    const { saved, ...outline } = plan;
    return { ...report, plan: outline, savedPlan: saved };
  }

  const report = await run().catch((error: unknown) => {
    log.warn({ reason: messageOf(error) }, "could not start the phase");
    return failure("run_not_started", "The run could not be started", error);
  });
  const status = await finish(lease, report)
    .catch((error: unknown) => {
      log.error({ err: error }, "could not store the outcome");
      return finish(lease, failure("outcome_not_stored", "The outcome could not be stored", error));
    })
    .finally(() => {
      stopHeartbeat();
      return recorder.handInLateResults();
    });
  if (status === undefined) log.warn({ phase }, "phase ended after its lease");
  else log.info({ phase, status }, "phase ended");
}

/** The run's new status. Undefined if the lease is gone, as it also is when only the first reply to this was lost. */
async function finish(lease: Lease, report: PhaseReport): Promise<string | undefined> {
  try {
    return (await lease.send("finish", report)).status;
  } catch (error) {
    if (hasCode(error, "lease_lost")) return undefined;
    throw error;
  }
}

function lookUpsOf({ send }: Lease): LookUps {
  return {
    state: (argument) => send("state", argument),
    providerLog: (argument) => send("providerLog", argument),
    outputs: (argument) => send("outputs", argument),
    replacement: (argument) => send("replacement", argument),
    oldCopy: (argument) => send("oldCopy", argument),
    identityToken: (argument) => send("identityToken", argument),
    storedValue: (argument) => send("storedValue", argument),
    publishedOutputs: (argument) => send("publishedOutputs", argument),
    deploymentOutputs: (argument) => send("deploymentOutputs", argument),
  };
}

function failure(code: DiagnosticCode, summary: string, error: unknown): PhaseReport {
  const diagnostic = toDocument(errorAt(undefined, code, summary, messageOf(error)));
  return { ...emptyReport, status: "failed", diagnostics: [diagnostic] };
}
