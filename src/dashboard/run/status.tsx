import type { VNode } from "preact";
import { failuresOf, missingApprovals } from "../../client/gates.js";
import type { Run } from "../../index.js";
import { Badge, type Look, type Tone } from "../components/badge.js";
import { formatNumber } from "../format.js";

/** What a workspace tells of a run, too. */
export type RunDigest = Pick<
  Run,
  | "id"
  | "status"
  | "held"
  | "operation"
  | "mode"
  | "speculative"
  | "hasChanges"
  | "summary"
  | "message"
  | "trigger"
  | "query"
>;

export const statusLooks: Readonly<Record<Run["status"], Look>> = {
  queued: { label: "Queued", tone: "plain", icon: "clock" },
  planning: { label: "Planning", tone: "busy", icon: "spinner" },
  planned: { label: "Planned", tone: "plain", icon: "check" },
  apply_queued: { label: "Apply queued", tone: "plain", icon: "clock" },
  applying: { label: "Applying", tone: "busy", icon: "spinner" },
  applied: { label: "Applied", tone: "good", icon: "check" },
  validating: { label: "Validating", tone: "busy", icon: "spinner" },
  validated: { label: "Valid", tone: "good", icon: "check" },
  testing: { label: "Testing", tone: "busy", icon: "spinner" },
  tests_passed: { label: "Tests passed", tone: "good", icon: "check" },
  tests_failed: { label: "Tests failed", tone: "bad", icon: "cross" },
  failed: { label: "Failed", tone: "bad", icon: "cross" },
  interrupted: { label: "Interrupted", tone: "bad", icon: "warning" },
  canceled: { label: "Canceled", tone: "plain", icon: "dash" },
  discarded: { label: "Discarded", tone: "plain", icon: "dash" },
  stale: { label: "Stale", tone: "plain", icon: "dash" },
};

export const awaitingLook: Look = { label: "Needs approval", tone: "warn", icon: "pause" };

export function needsApproval({ status, speculative, hasChanges }: RunDigest): boolean {
  return status === "planned" && hasChanges && !speculative;
}

/** The plan can still be decided, even if it changes nothing. */
export function isWaiting({ status, finishedAt }: Run): boolean {
  return status === "planned" && finishedAt === null;
}

/** A workspace tells of its runs only whether they are held. A whole run also tells by what. */
export function runLook(run: RunDigest | Run): Look {
  if ("gates" in run && run.status === "planned") {
    if (failuresOf(run).length > 0) return { label: "Gate failed", tone: "bad", icon: "cross" };
    if (run.checking) return { label: "Checking", tone: "busy", icon: "spinner" };
    if (needsApproval(run) && missingApprovals(run) > 0) return awaitingLook;
  }
  if (run.held && run.hasChanges) return { label: "Held", tone: "warn", icon: "warning" };
  if (needsApproval(run)) return awaitingLook;
  const look = statusLooks[run.status];
  return run.status === "planned" && !run.hasChanges && run.summary.defer === 0
    ? { ...look, label: "No changes" }
    : look;
}

export function RunStatus({ run }: { run: RunDigest }): VNode {
  return <Badge {...runLook(run)} />;
}

export function runKind({ operation, mode, speculative, trigger, query }: RunDigest): string {
  if (query) return "Query";
  if (trigger?.kind === "drift") return "Drift check";
  if (operation !== "plan") return operation === "test" ? "Test" : "Validation";
  const kind = { normal: "Plan", destroy: "Destroy plan", "refresh-only": "Refresh-only plan" }[mode];
  return speculative ? `Speculative ${kind.toLowerCase()}` : kind;
}

/** The first line of its message, or else its kind. */
export function runTitle(run: RunDigest): string {
  return run.message.trim().split("\n", 1)[0] || runKind(run);
}

const countLooks: readonly (readonly [keyof Run["summary"], string, Tone])[] = [
  ["add", "+", "good"],
  ["change", "~", "warn"],
  ["destroy", "−", "bad"],
  ["import", "←", "busy"],
  ["move", "→", "plain"],
  ["forget", "∅", "plain"],
  ["invoke", "!", "warn"],
  ["defer", "…", "plain"],
];

export function describeCounts(summary: Run["summary"]): string {
  return countLooks.flatMap(([verb]) => (summary[verb] ? `${formatNumber(summary[verb])} to ${verb}` : [])).join(", ");
}

/** As `Counts`, for where only text can stand. */
export function countSymbols(summary: Run["summary"]): string {
  return countLooks.flatMap(([verb, symbol]) => (summary[verb] ? symbol + formatNumber(summary[verb]) : [])).join(" ");
}

export function Counts({ summary }: { summary: Run["summary"] }): VNode {
  const label = describeCounts(summary);
  if (label === "") return <span class="muted">–</span>;
  return (
    <span class="counts" role="img" aria-label={label} title={label}>
      {countLooks
        .filter(([verb]) => summary[verb])
        .map(([verb, symbol, tone]) => (
          <span key={verb} class="toned" data-tone={tone}>
            {symbol + formatNumber(summary[verb] ?? 0)}
          </span>
        ))}
    </span>
  );
}

export function hasPlan({ status, hasChanges, summary }: RunDigest): boolean {
  return (
    hasChanges || summary.defer > 0 || ["planned", "apply_queued", "applying", "applied", "stale"].includes(status)
  );
}
