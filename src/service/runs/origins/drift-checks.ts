import { Refusal } from "../../refusal.js";
import type { Services } from "../../services.js";
import { holdIdleState } from "../../state/locks.js";
import type { Audit } from "../../store/audit.js";
import { type DueState, dueForDriftCheck, restartDriftInterval } from "../../store/drift.js";
import { isRepeatable, type RunRecord } from "../../store/run-record.js";
import { getRun, unfinishedRuns } from "../../store/runs.js";
import { holdState, type StateRecord } from "../../store/states.js";
import { inTransaction, type Store, type Transaction } from "../../store/store.js";
import type { Workspace } from "../../store/workspaces.js";
import { refuseIfNoWorkerWouldRun } from "../admin-only.js";
import { repeatedInputs } from "./repeated-inputs.js";
import { queueRepetition, type Repetition } from "./repeated-run.js";

/** Of all the processes that find a check due, the one that holds the state first queues it. */
export async function queueDueCheck({ store, queue, settings }: Services, due: DueState): Promise<void> {
  const isStillDue = async (db: Store | Transaction): Promise<boolean> =>
    (await dueForDriftCheck(db, settings.maxDriftChecks, due.stateId))[0]?.appliedRunId === due.appliedRunId;
  // Asked twice, since the check before this one may have taken the last place, and preparing reads a whole plan.
  if (!(await isStillDue(store))) return;
  const check = await prepareCheck(store, due.appliedRunId, "drift schedule");
  const run = await inTransaction(store, async (tx) => {
    const state = await holdState(tx, due.stateId);
    if (!(await isStillDue(tx))) return undefined;
    await restartDriftInterval(tx, state.id);
    return check && queueRepetition(tx, state, check);
  });
  queue.wake(run?.id);
}

/** Queues a check now, or gives the one that is under way. */
export async function requestCheck(
  { store, queue }: Services,
  workspace: Workspace,
  createdBy: string,
  audit: Audit<RunRecord>,
): Promise<RunRecord> {
  const { id, lastAppliedRunId } = workspace.state;
  const check = lastAppliedRunId === null ? undefined : await prepareCheck(store, lastAppliedRunId, createdBy);
  if (check === undefined) {
    throw new Refusal(
      "nothing_applied",
      'There is nothing to check: no run has been applied here, or the last was a destroy. For a stack, give "deployment".',
      "There is nothing to check: no run has been applied here, or the last was a destroy.",
    );
  }
  const { author } = check.applied;
  const work = { workspace: workspace.name, state: workspace.state, author, readsState: true };
  await refuseIfNoWorkerWouldRun(store, work, workspace.settings.pool);
  const run = await inTransaction(
    store,
    async (tx) => {
      const state = await holdIdleState(tx, id, undefined);
      if (state.lastAppliedRunId !== lastAppliedRunId) {
        throw new Refusal("workspace_busy", "An apply has just ended. Ask again.");
      }
      await restartDriftInterval(tx, id);
      return (await checkUnderWay(tx, state)) ?? queueRepetition(tx, state, check);
    },
    audit,
  );
  queue.wake(run.id);
  return run;
}

async function checkUnderWay(tx: Transaction, state: StateRecord): Promise<RunRecord | undefined> {
  const check = (await unfinishedRuns(tx, state.id)).find(
    ({ origin }) => origin.kind === "drift" && origin.appliedRun === state.lastAppliedRunId,
  );
  return check && getRun(tx, check.id);
}

async function prepareCheck(store: Store, appliedRunId: string, createdBy: string): Promise<Repetition | undefined> {
  const applied = await getRun(store, appliedRunId);
  if (!isRepeatable(applied)) return undefined;
  const inputs = await repeatedInputs(store, applied, "drift");
  return { applied, inputs, trigger: { kind: "drift", upstreams: [], chain: [] }, message: "Drift check", createdBy };
}
