// Brings a changeset's members up to date with their runs.
import { readTooEarly } from "../runs/origins/changeset-reads.js";
import { isChecking } from "../runs/rules/waiting-plans.js";
import type { Member, MemberStatus } from "../store/changeset-record.js";
import { upstreamsOfRuns } from "../store/readers.js";
import type { BriefRun } from "../store/run-record.js";
import { findBriefRuns } from "../store/runs.js";
import type { Db } from "../store/store.js";

export function hasOpenRun(member: Member): member is Member & { readonly runId: string } {
  return member.runId !== undefined && (member.status === "running" || member.status === "waiting");
}

export async function observeRuns(db: Db, members: readonly Member[]): Promise<Member[]> {
  const ids = members.filter(hasOpenRun).map(({ runId }) => runId);
  const runs = await findBriefRuns(db, ids);
  // Read second, so that a run which has ended has all its reads here.
  const reads = await upstreamsOfRuns(db, ids);
  const names = new Set(members.map(({ workspace }) => workspace));
  return members.map((member) => {
    if (!hasOpenRun(member)) return member;
    const run = runs.get(member.runId);
    if (run === undefined) return { ...member, status: "canceled", runId: undefined, detail: "It has been deleted." };
    const read = (reads.get(run.id) ?? []).filter((name) => names.has(name));
    return observe(member, run, read);
  });
}

function observe(member: Member, run: BriefRun, read: readonly string[]): Member {
  if (run.status === "discarded" && readTooEarly(run, read).length > 0) {
    // It may have stopped at its first read, so the next run may be too early for another.
    return { ...member, status: "pending", runId: undefined, after: read, observed: true };
  }
  const { nextRun, gates, changesOutputs } = run.outcome;
  const planned = gates !== undefined && {
    after: read,
    observed: true,
    // An apply that failed halfway may have stored the new outputs, and the next plan then changes none.
    changesOutputs: changesOutputs === true || (!run.speculative && member.changesOutputs),
  };
  if (nextRun !== undefined) return { ...member, ...planned, status: "running", runId: nextRun };
  return { ...member, ...planned, status: statusOfRun(run) };
}

function statusOfRun(run: BriefRun): MemberStatus {
  switch (run.status) {
    case "planned":
      if (isChecking(run)) return "running";
      // A rule may hold even a plan without changes, and nobody need wait for that.
      return run.speculative || !run.outcome.hasChanges ? "planned" : "waiting";
    case "applied":
      return "applied";
    case "canceled":
    case "discarded":
      return "canceled";
    default:
      return run.finishedAt === null ? "running" : "failed";
  }
}
