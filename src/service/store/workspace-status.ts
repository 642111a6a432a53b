/**
 * The one word for how a state is doing. Only plans that could be applied count, in the order of their turns:
 *
 *     an apply fails                      failed
 *     a speculative plan succeeds         failed            it says nothing of what is deployed
 *     a plan waits for approval           needs_approval
 *     that plan is discarded              failed            nothing has been mended
 *     another is applied                  applied
 */
import type { BriefRun } from "./run-record.js";

/** The one that most needs attention comes first. */
export const workspaceStatuses = [
  "failed",
  "interrupted",
  "canceled",
  "applying",
  "apply_queued",
  "planning",
  "queued",
  "needs_approval",
  "drifted",
  "planned",
  "applied",
  "no_changes",
] as const;
export type WorkspaceStatus = (typeof workspaceStatuses)[number];

export interface Status {
  readonly status: WorkspaceStatus;
  /** The run that it comes from. */
  readonly run: BriefRun;
}

export interface StatusRuns {
  /** The first in the state's line, or if none is there, the last that was not abandoned before its apply. */
  readonly current: BriefRun | undefined;
  readonly awaiting: BriefRun | undefined;
  /** The last drift check, if it found drift. */
  readonly drifted: BriefRun | undefined;
}

export function statusOf({ current, awaiting, drifted }: StatusRuns): Status | undefined {
  if (current === undefined) return undefined;
  if (current.status !== "planned" && current.status !== "applied") {
    const status = workspaceStatuses.find((each) => each === current.status);
    return status && { status, run: current };
  }
  if (awaiting) return { status: "needs_approval", run: awaiting };
  if (current.status === "applied") return { status: "applied", run: current };
  // "Applied" stays true whatever drifts later. "No changes" does not.
  if (drifted) return { status: "drifted", run: drifted };
  return { status: current.outcome.summary.defer > 0 ? "planned" : "no_changes", run: current };
}

/** Of two that are equally bad, the newer. */
export function worstOf(statuses: readonly Status[]): Status | undefined {
  const rank = ({ status }: Status): number => workspaceStatuses.indexOf(status);
  return statuses.toSorted((a, b) => rank(a) - rank(b) || Number(b.run.number) - Number(a.run.number))[0];
}
