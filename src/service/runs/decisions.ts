import { authorize, isServiceAdmin } from "../access/can.js";
import type { Principal } from "../principal.js";
import { Refusal } from "../refusal.js";
import type { Services } from "../services.js";
import type { Audit } from "../store/audit.js";
import { withDeployment } from "../store/deployments.js";
import { poolFor } from "../store/pools.js";
import { rulesOf } from "../store/rules.js";
import { addCancel, requestStop, setSubject } from "../store/run-moves.js";
import type { Author, RunInputs, RunRecord } from "../store/run-record.js";
import { getRun, readInputs } from "../store/runs.js";
import type { StateRecord } from "../store/states.js";
import type { Transaction } from "../store/store.js";
import { variablesOfWorkspace } from "../store/variables.js";
import { getWorkspace } from "../store/workspaces.js";
import { writerOf } from "../views/line.js";
import { refuseIfNoWorkerWouldRun, withCodeFrom } from "./admin-only.js";
import { changeRun } from "./change-run.js";
import { endRun } from "./ending.js";
import { mergeInputs, newInputs } from "./fresh-inputs.js";
import { refuseFailed } from "./gates/gate.js";
import { withApprovalOf } from "./rules/approvals.js";
import { refuseLaterVariables, refuseUnreviewedInputs } from "./rules/unreviewed-inputs.js";
import { advance, isJudgedBy, judgeAgain } from "./rules/waiting-plans.js";

// What a request can do to a run that exists.

/**
 * Records an approval, and queues the apply if the gates then allow it. `fresh` wins over what the plan was given.
 * An approval that comes once the apply is queued is refused.
 */
export async function approveRun(
  services: Services,
  runId: string,
  approver: Principal,
  fresh: RunInputs,
  audit: Audit<RunRecord>,
): Promise<RunRecord> {
  const { store } = services;
  const waiting = await getRun(store, runId);
  checkWaiting(waiting);
  const asker = writerOf(services.settings, approver.id);
  const added = await newInputs(store, asker, runId, fresh);
  // An approval alone runs nothing of the approver's, but its `env` and its variables can.
  const authorWith = ({ author }: RunRecord): Author =>
    added ? withCodeFrom(author, isServiceAdmin(approver)) : author;
  const workspace = await getWorkspace(store, waiting.workspace);
  const { state } = await withDeployment(store, workspace, waiting.options.deployment, { create: false });
  const work = { workspace: waiting.workspace, state, author: authorWith(waiting), readsState: true };
  await refuseIfNoWorkerWouldRun(store, work, poolFor(workspace.settings, true));
  await judgeAgain(services, asker, waiting);

  async function approve(tx: Transaction, _state: StateRecord, run: RunRecord): Promise<RunRecord> {
    checkWaiting(run);
    const { rules } = await rulesOf(tx, run.workspace);
    if (run.outcome.gates === undefined || !isJudgedBy(rules, run.outcome)) {
      throw new Refusal("busy", "A rule changed while the plan was being judged. Approve it again.");
    }
    const approvals = withApprovalOf(run, approver);
    refuseFailed(run.outcome.gates);
    if (added) refuseUnreviewedInputs(run, rules, approver, added);
    if (rules.length > 0) refuseLaterVariables(run, await variablesOfWorkspace(tx, workspace.id, run.workspace));
    const given = added && (await readInputs(tx, runId));
    const author = authorWith(run);
    if (author.admin !== run.author.admin) await setSubject(tx, run.id, run.bundleId, { ...run, author });
    const authority = { kind: "approval", by: approver.name } as const;
    return advance(
      tx,
      { ...run, author },
      { ...run.outcome, approvals },
      authority,
      given && mergeInputs(given, added),
    );
  }
  return changeRun(services, runId, approve, audit);
}

/** Throws unless the run has a plan that waits for a decision. */
export function checkWaiting(run: RunRecord): void {
  if (run.speculative) {
    throw new Refusal("speculative_plan", 'A speculative plan cannot be applied. Plan again without "speculative".');
  }
  if (run.status === "stale") {
    throw new Refusal("stale_plan", "The state has changed since this plan was made. Plan again.");
  }
  if (run.status !== "planned") throw wrongStatus(run, "only a planned run can be applied");
}

/** Whoever may only plan may not stop what changes objects, or is going to. */
function authorizeStop(principal: Principal, run: RunRecord): void {
  const isApproved = run.approvedBy !== null || (run.outcome.approvals ?? []).length > 0;
  if (run.autoApply || isApproved || run.author.realChanges) authorize(principal, "apply", run.workspace);
}

export function discardRun(services: Services, runId: string, principal: Principal, audit: Audit): Promise<RunRecord> {
  return changeRun(
    services,
    runId,
    async (tx, state, run) => {
      authorizeStop(principal, run);
      if (run.status === "discarded") return run;
      if (run.finishedAt !== null) throw wrongStatus(run, "it has ended, and there is nothing to discard");
      if (run.leaseId !== null) throw wrongStatus(run, "cancel it instead");
      return endRun(tx, state, run, "discarded");
    },
    audit,
  );
}

/** A run that no worker has ends at once. Otherwise its worker is asked to stop, and ends it. The caller holds both. */
export async function stopRun(
  tx: Transaction,
  state: StateRecord,
  run: RunRecord,
  { force, by }: { force: boolean; by?: string | undefined },
): Promise<RunRecord> {
  if (by !== undefined) await addCancel(tx, run.id, by, force);
  return run.leaseId === null ? endRun(tx, state, run, "canceled") : requestStop(tx, run.id, force ? "kill" : "cancel");
}

export function cancelRun(
  services: Services,
  runId: string,
  principal: Principal,
  { force }: { force: boolean },
  audit: Audit,
): Promise<RunRecord> {
  return changeRun(
    services,
    runId,
    async (tx, state, run) => {
      authorizeStop(principal, run);
      if (run.status === "canceled") return run;
      if (run.finishedAt !== null) throw wrongStatus(run, "it has ended, and there is nothing to cancel");
      return stopRun(tx, state, run, { force, by: principal.name });
    },
    audit,
  );
}

function wrongStatus(run: RunRecord, consequence: string): Refusal {
  const sentence = (status: string): string => `The run is ${status}: ${consequence}.`;
  const reason = run.status === "apply_queued" ? sentence("approved and waits to be applied") : undefined;
  return new Refusal("wrong_run_status", sentence(run.status), reason);
}
