import { describeResult } from "../../base/apply-result.js";
import type { Run, RunEvent } from "../../index.js";
import type { Tone } from "../components/badge.js";
import { statusLooks } from "./status.js";

export interface LogLine {
  readonly time: string;
  readonly message: string;
  /** Set for a line about the run itself, which is no event. */
  readonly tone?: Tone;
  readonly type?: string;
}

/** The run's events, with its approvals and cancels among them by their times, and its result last. */
export function logLines(run: Run, events: readonly RunEvent[], caughtUp: boolean): LogLine[] {
  const decisions = decisionsOf(run);
  const lines: LogLine[] = [];
  for (const event of events) {
    // An agent's clock may be behind the service's, but no operation comes before the start of the apply.
    const isOperation = decisions.length > 0 && /^(apply|action)_/.test(event.type);
    const time = isOperation && run.applyStartedAt && run.applyStartedAt > event.time ? run.applyStartedAt : event.time;
    while (decisions[0] && decisions[0].time <= time) lines.push(...decisions.splice(0, 1));
    lines.push(event);
  }
  return caughtUp || !run.settled ? lines.concat(decisions, resultLine(run)) : lines;
}

function decisionsOf({ approvals, approvedBy, applyStartedAt, cancels }: Run): LogLine[] {
  const unlisted = approvedBy === null ? "Approved automatically. " : `Approved by ${approvedBy}. `;
  const started = `${approvals.length > 0 ? "" : unlisted}The apply starts.`;
  const lines: LogLine[] = [
    ...approvals.map(
      ({ principal, time }): LogLine => ({ time, message: `Approved by ${principal.name}.`, tone: "busy" }),
    ),
    ...(applyStartedAt ? [{ time: applyStartedAt, message: started, tone: "busy" } as const] : []),
    ...cancels.map(({ by, time, force }): LogLine => {
      return { time, message: force ? `Stopped by force by ${by}.` : `Canceled by ${by}.`, tone: "warn" };
    }),
  ];
  return lines.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
}

function resultLine(run: Run): LogLine[] {
  if (run.finishedAt === null) return [];
  const { label, tone } = statusLooks[run.status];
  const counts = describeResult(run);
  return [{ time: run.finishedAt, message: `Result: ${label.toLowerCase()}${counts && `; ${counts}`}.`, tone }];
}
