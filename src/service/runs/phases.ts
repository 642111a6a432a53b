import { checkedUnread } from "../../engine/plan/unread.js";
import { warningAt } from "../../language/syntax/diagnostic.js";
import type { DiagnosticDocument } from "../../language/syntax/diagnostic-document.js";
import { toDocument } from "../../language/syntax/diagnostic-document.js";
import type { PhaseReport } from "../../protocol/messages.js";
import type { ProviderSelection } from "../../protocol/phase.js";
import { boundReport } from "../../protocol/result-bounds.js";
import { reviewBasis } from "../review/pins.js";
import type { Services } from "../services.js";
import { syncChecks } from "../store/checks.js";
import { mergeEventRows } from "../store/event-merging.js";
import { type Lease, limitLockWait, nextInLine, takeLease } from "../store/leases.js";
import { keepReadWidths, recordDurations } from "../store/pace.js";
import { writePlan } from "../store/plans.js";
import type { PoolName } from "../store/pools.js";
import { setRulesStamp } from "../store/rules.js";
import type { RunOutcome, RunRecord } from "../store/run-record.js";
import { holdRun } from "../store/runs.js";
import { holdStateOfRun, type StateRecord, setProviders } from "../store/states.js";
import { inTransaction, type Store, type Transaction } from "../store/store.js";
import type { Authority, Verdict } from "../store/verdicts.js";
import { endRun, withDiagnostics } from "./ending.js";
import { keepFindings } from "./findings.js";
import { endApplied, endValidated } from "./follow-up.js";
import { inheritedApprovals } from "./gates/as-reviewed.js";
import { doubts } from "./gates/doubts.js";
import { queueApply } from "./gates/gate.js";
import { endHoldAfterRestore } from "./gates/restored.js";
import { followLastApply } from "./inheritance.js";
import { type JudgedPlan, judgeNewPlan, missesAdoption } from "./judge.js";
import { moveRun } from "./lifecycle.js";
import { cameTooEarly } from "./origins/changeset-reads.js";
import { lackOfProgress } from "./origins/rounds.js";
import { withVerdicts } from "./rules/verdicts.js";
import { awaitsOnlyAnswers, recallIfOutdated } from "./rules/waiting-plans.js";
import { testVerdict } from "./tests.js";

// How one phase of a run starts and finishes.

/** For the claim's sake: a state that is being written must not keep an agent from the other workspaces. */
const longestLockWaitMilliseconds = 200;

export function phaseOf(run: RunRecord): RunRecord["operation"] | "apply" {
  return run.status === "applying" ? "apply" : run.operation;
}

interface Claimed {
  /** Undefined if the run is not ready or not the pool's, or has ended instead. */
  readonly run?: RunRecord | undefined;
  /** The run to wake, if this one has ended. */
  readonly next?: string | undefined;
}

export function claimPhase(store: Store, lease: Lease, pool: PoolName): Promise<Claimed> {
  return inTransaction(store, async (tx) => {
    await limitLockWait(tx, longestLockWaitMilliseconds);
    const state = await holdStateOfRun(tx, lease.runId);
    const taken = state && (await takeLease(tx, lease, pool, state.version));
    if (state === undefined || taken === undefined) return {};
    const run = await startPhase(tx, state, taken);
    return run ? { run } : { next: await nextInLine(tx, state.id) };
  });
}

const firstPhases = { validate: "validating", plan: "planning", test: "testing" } as const;

/** Undefined if the run ends instead, or has to wait again. */
async function startPhase(tx: Transaction, state: StateRecord, run: RunRecord): Promise<RunRecord | undefined> {
  if (run.status === "queued") {
    const started = await moveRun(tx, run, { status: firstPhases[run.operation] });
    return run.operation === "plan" ? followLastApply(tx, state, started) : started;
  }
  if (run.baseVersion !== state.version) {
    await moveRun(tx, run, { status: "stale" });
    return undefined;
  }
  if (await recallIfOutdated(tx, run)) return undefined;
  await keepProviders(tx, state, { ...state.providers, ...versionsOf(run.outcome.providers) });
  await endHoldAfterRestore(tx, run);
  return moveRun(tx, run, { status: "applying" });
}

interface Finished {
  readonly run: RunRecord;
  /** The run to wake, which may be this one. */
  readonly next: string | undefined;
}

/** `leased` is the run as read under its lease. Undefined if that lease has been lost since. */
export async function finishPhase(
  services: Services,
  leased: RunRecord,
  report: PhaseReport,
  { isRemote }: { readonly isRemote: boolean },
): Promise<Finished | undefined> {
  const { store } = services;
  const finish = (plan?: JudgedPlan): Promise<Finished | undefined> =>
    inTransaction(store, async (tx) => {
      const state = await holdStateOfRun(tx, leased.id);
      const run = state && (await holdRun(tx, leased.id));
      if (state === undefined || run?.leaseId !== leased.leaseId) return undefined;
      if (run.status === "planning" && Buffer.isBuffer(report.findings)) {
        await keepFindings(tx, state, run, report.findings);
      }
      return { run: await conclude(tx, state, run, report, plan), next: await nextInLine(tx, state.id) };
    });
  if (leased.status === "planning" && leased.lastEvent > 0) await mergeEventRows(store, leased.id);
  const { plan, savedPlan } = report;
  if (savedPlan === undefined || report.status !== "succeeded" || leased.status !== "planning") return finish();
  // A pool that may only plan must not be able to make a plan look smaller than it is to the gates or to a reviewer.
  return judgeNewPlan(services, leased, savedPlan, isRemote ? undefined : plan, finish);
}

async function conclude(
  tx: Transaction,
  state: StateRecord,
  run: RunRecord,
  report: PhaseReport,
  plan: JudgedPlan | undefined,
): Promise<RunRecord> {
  const phase = phaseOf(run);
  const result = boundReport(phase, report, plan?.backend);
  const outcome: RunOutcome = {
    ...withDiagnostics(run.outcome, result.diagnostics),
    ...(phase !== "apply" && { providers: result.providers, sensitiveVariables: result.sensitiveVariables }),
    testFiles: result.tests,
    evaluated: run.origin.kind === "evaluation" ? result.evaluated : undefined,
    timings: { ...run.outcome.timings, [phase]: result.timings },
  };
  if (phase === "plan") await keepReadWidths(tx, state.id, result.readWidths ?? {});
  if (phase === "apply") await recordDurations(tx, state.id, result.durations ?? {});
  // An apply that reached its end was applied, even if a request to stop came in the last moment.
  if (phase === "apply" && result.status === "succeeded") {
    return endApplied(tx, state, run, outcome, result.deployment);
  }
  if (run.stopRequest !== null) return endRun(tx, state, run, "canceled", outcome);
  const tooEarly = phase === "plan" ? await cameTooEarly(tx, run) : undefined;
  if (tooEarly !== undefined) return endRun(tx, state, run, "discarded", withDiagnostics(run.outcome, [tooEarly]));
  if (result.status !== "succeeded") return endRun(tx, state, run, "failed", outcome);
  if (result.tests !== undefined) return endRun(tx, state, run, testVerdict(result.tests), outcome);
  if (plan === undefined) return endValidated(tx, state, run, outcome, result.deployment);
  const { remaining, deployment } = result;
  const stuck = await lackOfProgress(tx, run, remaining);
  if (stuck !== undefined) return endRun(tx, state, run, "failed", withDiagnostics({ ...outcome, remaining }, [stuck]));
  return savePlan(tx, state, run, plan, { ...outcome, remaining, deployment });
}

async function savePlan(
  tx: Transaction,
  state: StateRecord,
  run: RunRecord,
  { saved, summary, hasChanges, backend, unread, judgement, forecast, changesOutputs }: JudgedPlan,
  soFar: RunOutcome,
): Promise<RunRecord> {
  await writePlan(tx, run, saved);
  const judged = withDiagnostics(soFar, doubtWarnings(judgement.verdicts));
  const planEnd = { events: run.lastEvent, diagnostics: judged.diagnostics.length };
  const { verdicts: gates, rulings, rulesStamp } = judgement;
  const outcome = withVerdicts(run, {
    ...judged,
    ...forecast,
    ...(await reviewBasis(state, run, saved)),
    summary,
    hasChanges,
    changesOutputs,
    unread: unread ? checkedUnread(unread) : undefined,
    planEnd,
    backend: backend ?? null,
    gates,
    rulings,
    approvals: await inheritedApprovals(tx, run, gates),
  });
  if (rulesStamp !== null) await setRulesStamp(tx, run.id, rulesStamp);
  await syncChecks(tx, run.id, run.outcome, outcome);

  if (run.speculative) return endRun(tx, state, run, "planned", outcome);
  const isOutdated = run.baseVersion !== state.version || (await missesAdoption(tx, state.id, judgement));
  if (isOutdated) return endRun(tx, state, run, "stale", outcome);
  // A plan settles a provider's first version. A change of version is kept only once it is applied.
  await keepProviders(tx, state, { ...versionsOf(outcome.providers), ...state.providers });
  const authority = standingAuthority(run, outcome);
  const queued = authority && (await queueApply(tx, run, outcome, authority));
  const wantedBy = awaitsOnlyAnswers(outcome) ? authority : undefined;
  return queued ?? moveRun(tx, run, { status: "planned", outcome: { ...outcome, wantedBy } });
}

/** What would apply the plan without a request. */
function standingAuthority({ autoApply, author }: RunRecord, { deployment }: RunOutcome): Authority | undefined {
  if (autoApply) return { kind: "autoApply" };
  return author.mayApprove && deployment?.approval?.approved ? { kind: "deployment rules" } : undefined;
}

/** Open doubts concern the state and not only this plan, so they stand among the diagnostics too. */
function doubtWarnings(verdicts: readonly Verdict[]): DiagnosticDocument[] {
  return verdicts
    .filter(({ name, status }) => name === doubts.name && status === "held")
    .map(({ message }) =>
      toDocument(warningAt(undefined, "operations_in_doubt", "Operations of an earlier run are in doubt", message)),
    );
}

function versionsOf(providers: readonly ProviderSelection[]): StateRecord["providers"] {
  return Object.fromEntries(providers.map(({ source, version }) => [source, version]));
}

async function keepProviders(tx: Transaction, state: StateRecord, providers: StateRecord["providers"]): Promise<void> {
  const differs = Object.entries(providers).some(([source, version]) => state.providers[source] !== version);
  if (differs) await setProviders(tx, state.id, providers);
}
