import { visibleTexts } from "../review/visible.js";
import { obstacles } from "../runs/gates/gate.js";
import { isChecking } from "../runs/rules/waiting-plans.js";
import { resultOf } from "../store/apply-progress.js";
import { doubtsOf } from "../store/doubts.js";
import { type BriefRun, dialectOf, isSettled, roundOf, triggerOf } from "../store/run-record.js";
import type { Run } from "./schemas/runs.js";

export function runView(run: BriefRun): Run {
  const {
    inheritance,
    afterUpgrade,
    ownInputs,
    widensReads = false,
    defer = false,
    invoke = [],
    deployment = null,
    ...options
  } = run.options;
  const trigger = triggerOf(run);
  const { hasChanges, summary, diagnostics, gates = [], tests, timings, providers, abridged } = run.outcome;
  const { unread, remaining, deployment: report, nextRun = null } = run.outcome;
  return {
    id: run.id,
    workspace: run.workspace,
    status: run.status,
    settled: isSettled(run),
    held: run.status === "planned" && run.finishedAt === null && obstacles(gates).length > 0,
    hasChanges,
    summary,
    ...resultOf(run),
    unread: unread ? { ...unread, oldestRead: unread.oldestRead === null ? null : new Date(unread.oldestRead) } : null,
    diagnostics,
    gates,
    checking: isChecking(run),
    approvals: run.outcome.approvals ?? [],
    inDoubt: doubtsOf(run),
    tests,
    estimate: run.outcome.estimate,
    timings,
    providers,
    abridged,
    bundle: run.bundleId,
    operation: run.operation,
    ...options,
    dialect: dialectOf(run),
    widensReads,
    ...(run.operation === "test" && { realChanges: run.author.realChanges }),
    invoke,
    defer: defer || deployment !== null,
    deployment,
    complete: remaining === undefined,
    round: roundOf(run),
    previousRun: run.origin.kind === "round" ? run.origin.previousRun : null,
    nextRun,
    approval: report?.approval,
    ...(trigger && { trigger: { kind: trigger.kind, upstreams: trigger.upstreams } }),
    ...(run.origin.kind === "changeset" && { changeset: run.origin.changeset }),
    autoApply: run.autoApply,
    speculative: run.speculative,
    cancelRequested: run.stopRequest !== null,
    canceledBy: run.cancels[0]?.by ?? null,
    cancels: run.cancels.map((cancel) => ({ ...cancel, time: new Date(cancel.time) })),
    baseVersion: run.baseVersion,
    stateVersion: run.publishedVersion,
    createdBy: run.createdBy,
    author: run.author.principal ?? null,
    coauthors: [...(run.author.coauthors ?? [])],
    // Git allows a branch whose name only looks like "main".
    source: run.author.source ? visibleTexts(run.author.source) : null,
    approvedBy: run.approvedBy,
    pool: run.pool,
    createdAt: run.createdAt,
    updatedAt: run.updatedAt,
    applyStartedAt: run.applyStartedAt,
    finishedAt: run.finishedAt,
  };
}
