// A changeset as one principal may see it. A workspace that it may not read is counted, and never named.

import { can } from "../access/can.js";
import { isApprovable } from "../changesets/decisions.js";
import { stopsReaders, upstreamFirst } from "../changesets/order.js";
import type { Principal } from "../principal.js";
import { visibleTexts } from "../review/visible.js";
import { resultOf } from "../store/apply-progress.js";
import { type ChangesetRecord, isSettledChangeset, type Member } from "../store/changeset-record.js";
import { type BriefRun, emptyOutcome } from "../store/run-record.js";
import { findBriefRuns, getRun } from "../store/runs.js";
import type { Db } from "../store/store.js";
import type { Changeset, ChangesetRun, ChangesetSummary } from "./schemas/changesets.js";

export function changesetSummary(changeset: ChangesetRecord, principal: Principal): ChangesetSummary {
  const { id, operation, status, options, author, createdBy, createdAt, finishedAt } = changeset;
  const shown = readable(changeset, principal).filter((member) => member.status !== "left_out");
  return {
    ...{ id, operation, status, createdBy, createdAt, finishedAt },
    settled: isSettledChangeset(changeset),
    refresh: options.refresh ?? true,
    reviewed: changeset.reviewed ?? null,
    pullRequest: changeset.pullRequest ?? null,
    supersededBy: changeset.stop?.supersededBy ?? null,
    message: options.message ?? "",
    labels: options.labels ?? {},
    author: author.principal ?? null,
    source: author.source ? visibleTexts(author.source) : null,
    workspaces: shown.map(({ workspace }) => workspace),
  };
}

export async function changesetView(db: Db, changeset: ChangesetRecord, principal: Principal): Promise<Changeset> {
  const members = readable(changeset, principal);
  const runs = await findBriefRuns(
    db,
    members.flatMap(({ runId }) => runId ?? []),
  );
  // Whoever decides on a plan needs all that its gates say.
  for (const [id, run] of runs) {
    const isStopped = run.outcome.gates?.some(({ status }) => status !== "passed");
    if (run.outcome.abridged && isStopped) {
      runs.set(id, { ...run, outcome: { ...run.outcome, gates: (await getRun(db, id)).outcome.gates } });
    }
  }
  const rows = new Rows(changeset, principal);
  const { workspaces, ...summary } = changesetSummary(changeset, principal);
  return {
    ...summary,
    runs: members.flatMap((member) => rows.of(member, runs.get(member.runId ?? ""))),
    leftOut: members.filter(({ status }) => status === "left_out").map(({ workspace }) => workspace),
    hidden: changeset.members.filter(({ status }) => status !== "left_out").length - workspaces.length,
  };
}

function readable({ members }: ChangesetRecord, principal: Principal): Member[] {
  return upstreamFirst(members).filter(({ workspace }) => can(principal, "read", workspace));
}

class Rows {
  readonly #members: ReadonlyMap<string, Member>;

  constructor(
    private readonly changeset: ChangesetRecord,
    private readonly principal: Principal,
  ) {
    this.#members = new Map(changeset.members.map((member) => [member.workspace, member]));
  }

  of(member: Member, run: BriefRun | undefined): ChangesetRun[] {
    const { workspace, status, role } = member;
    if (status === "left_out") return [];
    const upstreams = member.after
      .flatMap((name) => this.#members.get(name) ?? [])
      .filter((each) => each.status !== "left_out");
    const { hasChanges, summary, diagnostics, gates = [], approvals = [] } = run?.outcome ?? emptyOutcome;
    const changing = upstreams.filter(({ changesOutputs }) => changesOutputs);
    const because = changing.length > 0 ? `${this.#names(changing)}, whose outputs change` : this.#names(upstreams);
    return [
      {
        ...{ workspace, status, role, hasChanges, summary, diagnostics, gates, approvals },
        ...(run && resultOf(run)),
        runId: run?.id ?? null,
        runStatus: run?.status ?? null,
        after: upstreams.map((each) => each.workspace).filter((name) => can(this.principal, "read", name)),
        reasons: role === "chosen" || upstreams.length === 0 ? member.reasons : [`It reads ${because}.`],
        detail: this.#detail(member, run, upstreams),
        approvable: run !== undefined && !this.changeset.stop && isApprovable(member, run, this.principal),
      },
    ];
  }

  #detail({ status, detail, cycle }: Member, run: BriefRun | undefined, upstreams: readonly Member[]): string {
    if (cycle !== undefined) {
      const way = cycle.map((name) => this.#name(name)).join(" → ");
      return `The workspaces read each other in a cycle: ${way}. Remove one of the reads, or plan each by itself.`;
    }
    if (status === "blocked")
      return `It was not started, since ${this.#names(upstreams.filter(stopsReaders))} did not succeed.`;
    if (run?.status === "stale") return "Its state changed before the plan was applied.";
    if (detail !== undefined || run?.origin.kind !== "changeset" || !run.speculative) return detail ?? "";
    const isWithheld = run.origin.withheld && run.origin.planned.length > 0;
    return [
      ...(isWithheld
        ? ["The changeset's author may not plan here, so every output that changes counts as unknown."]
        : []),
      ...(run.outcome.summary.defer > 0
        ? ["Part of it is deferred: it depends on outputs that are known only after the apply."]
        : []),
    ].join(" ");
  }

  #names(members: readonly Member[]): string {
    return [...new Set(members.map(({ workspace }) => this.#name(workspace)))].join(", ");
  }

  #name(workspace: string): string {
    return can(this.principal, "read", workspace) ? workspace : "a hidden workspace";
  }
}
