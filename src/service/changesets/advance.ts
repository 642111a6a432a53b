/**
 * Moves a changeset on, one step at a time: see what its runs have done, decide whose turn it is, and queue their runs.
 *
 * A step starts from what Postgres has, and stores the new progress in the same transaction as the runs that it
 * queues. So any process can take the next step, also after a restart, and no member is started twice.
 */
import { Refusal } from "../refusal.js";
import { changeRun } from "../runs/change-run.js";
import { stopRun } from "../runs/decisions.js";
import type { Services } from "../services.js";
import { Alarm } from "../store/alarm.js";
import { type ChangesetRecord, isSettledChangeset, type Member } from "../store/changeset-record.js";
import {
  changesetNotFound,
  dueChangesets,
  findChangeset,
  holdChangeset,
  reopenChangeset,
  writeProgress,
} from "../store/changesets.js";
import { isOutage } from "../store/outage.js";
import { insertOwnRun } from "../store/runs.js";
import { inTransaction } from "../store/store.js";
import { hasOpenRun, observeRuns } from "./observe.js";
import { statusOf, takeTurns } from "./order.js";
import { prepareRuns } from "./start-runs.js";

/** The changeset as it is now, after the step that is due, if any. */
export async function currentChangeset(services: Services, id: string): Promise<ChangesetRecord> {
  for (;;) {
    const changeset = await findChangeset(services.store, id);
    if (changeset === undefined) throw changesetNotFound(id);
    if (changeset.finishedAt !== null || (await dueChangesets(services.store, id)).length === 0) return changeset;
    const stepped = await step(services, changeset);
    if (stepped !== undefined) return stepped;
  }
}

/** The changeset once it is settled, or as it is when the time is up or `signal` aborts. */
export async function waitForChangeset(
  services: Services,
  id: string,
  seconds: number,
  signal: AbortSignal,
): Promise<ChangesetRecord> {
  const deadline = Date.now() + seconds * 1000;
  const alarm = new Alarm(services.notices, [`changeset:${id}`], signal);
  try {
    for (;;) {
      const changeset = await currentChangeset(services, id);
      if (isSettledChangeset(changeset) || signal.aborted || Date.now() >= deadline) return changeset;
      await alarm.sleep(deadline - Date.now());
    }
  } finally {
    alarm.close();
  }
}

export async function advanceDueChangesets(services: Services, stopping: AbortSignal): Promise<void> {
  for (const id of await dueChangesets(services.store)) {
    if (stopping.aborted) return;
    await currentChangeset(services, id).catch((error: unknown) => {
      if (isOutage(error)) throw error;
      // One changeset must not hold up the others.
      services.log.error({ err: error, changesetId: id }, "could not move a changeset on");
    });
  }
}

/** Undefined if another step came first. */
async function step(services: Services, before: ChangesetRecord): Promise<ChangesetRecord | undefined> {
  const { store, queue } = services;
  if (before.stop !== undefined) await stopRuns(services, before);
  const observed = await observeRuns(store, before.members);
  const due = { ...before, members: before.stop === undefined ? takeTurns(observed) : observed.map(stopped) };
  const runs = await prepareRuns(store, due);
  const queued: string[] = [];
  const after = await inTransaction(store, async (tx) => {
    if ((await holdChangeset(tx, before.id)).revision !== before.revision) return undefined;
    const members: Member[] = [];
    for (const member of due.members) {
      const run = runs.get(member.workspace);
      if (typeof run === "object") queued.push((await insertOwnRun(tx, run)).id);
      if (typeof run === "string") members.push({ ...member, status: "failed", detail: run });
      else members.push(run ? { ...member, runId: queued.at(-1) } : member);
    }
    // A member that could not start may have readers, whom the next step deals with.
    const isIncomplete = [...runs.values()].some((run) => typeof run === "string");
    const progress = { ...before, members };
    return isIncomplete ? reopenChangeset(tx, progress) : writeProgress(tx, before.id, statusOf(progress), progress);
  });
  for (const id of queued) queue.wake(id);
  return after;
}

function stopped(member: Member): Member {
  return member.status === "pending" ? { ...member, status: "canceled" } : member;
}

async function stopRuns(services: Services, { members, stop }: ChangesetRecord): Promise<void> {
  for (const { runId } of members.filter(hasOpenRun)) {
    await changeRun(services, runId, async (tx, state, run) =>
      run.finishedAt === null && run.stopRequest === null
        ? stopRun(tx, state, run, { force: false, by: stop?.by })
        : run,
    ).catch((error: unknown) => {
      if (!(error instanceof Refusal && error.code === "run_not_found")) throw error;
    });
  }
}
