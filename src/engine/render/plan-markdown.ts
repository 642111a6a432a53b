import { formatAction } from "../plan/invocation.js";
import type { Action, Plan, ResourceChange } from "../plan/plan.js";
import type { View } from "../state/masking.js";
import { changeLines, outputLines } from "./change-lines.js";
import { notableDrift } from "./drift.js";
import {
  driftHeadline,
  explainAlone,
  explainDeferral,
  headline,
  isOnlyMoved,
  skipDestroyNotice,
  subjectOf,
} from "./explain.js";
import { dueInvocations, explainInvocation, invocationLines } from "./invocations.js";
import { counted, delimiterFor, escapeControls, formatLine, type Line } from "./lines.js";
import {
  formatNoChanges,
  formatSummary,
  isNotable,
  modeNotice,
  scopeNotice,
  summarizePlan,
  unreadNotice,
} from "./summary.js";

// Together they stay below the 65,536 characters of a comment on GitHub.
const BUDGETS = { changes: 18_000, details: 30_000, outputs: 5_000, drift: 5_000, deferred: 4_000 };

/** In the order in which they are listed: what loses an object comes first. */
const LABELS: ReadonlyMap<Action, string> = new Map([
  ["delete", "**destroy**"],
  ["delete-then-create", "**replace**"],
  ["create-then-delete", "**replace** (create first)"],
  ["forget-then-create", "replace (forget the old object)"],
  ["forget", "forget"],
  ["update", "update"],
  ["create", "create"],
  ["read", "read"],
  ["no-op", "import"],
]);

/** A comment for a pull request. A large plan is cut short, and says by how much. */
export function writePlanMarkdown(plan: Plan, view: View): Iterable<string> {
  const { summary, hasChanges } = summarizePlan(plan);
  const notable = hasChanges ? plan.changes.filter(isNotable) : [];
  const changes = [...LABELS.keys()].flatMap((action) => notable.filter((change) => change.action === action));
  const outputs = plan.outputChanges.filter(({ action }) => action !== "no-op");
  const invocations = dueInvocations(plan);
  // Invocations take their room from that of the changes' details.
  const forInvocations = invocations.length > 0 ? BUDGETS.details / 6 : 0;
  const sections = [
    `### ${hasChanges || summary.defer > 0 ? formatSummary(summary) : formatNoChanges(plan)}`,
    summary.destroy > 0 ? `> **This plan destroys ${counted(summary.destroy, "object")}.**` : undefined,
    plan.invoke
      ? modeNotice(plan)
      : plan.mode === "refresh-only"
        ? "This is a refresh-only plan: it changes no remote object."
        : undefined,
    skipDestroyNotice(plan, cell),
    scopeNotice(plan),
    unreadNotice(plan),
    table(changes, BUDGETS.changes, (change) => [
      labelOf(change),
      cell(subjectOf(change)),
      explainAlone(change, view, cell).join("; "),
    ]),
    table(invocations, forInvocations, (invocation) => [
      "invoke",
      cell(formatAction(invocation.address)),
      explainInvocation(invocation, cell),
    ]),
    details("Changes", changes, BUDGETS.details - 2 * forInvocations, (change) =>
      changeLines(change, headline(change), [], view),
    ),
    details("Actions", invocations, forInvocations, (invocation) => invocationLines(invocation, view)),
    details("Outputs", outputs, BUDGETS.outputs, (output) => outputLines([output], view)),
    details("Changed outside of Plinth", notableDrift(plan), BUDGETS.drift, (change) =>
      changeLines(change, driftHeadline(change), [], view),
    ),
    table(plan.deferred, BUDGETS.deferred, (deferred) => [
      "defer",
      cell(subjectOf(deferred.change)),
      explainDeferral(deferred),
    ]),
  ];
  return [`${sections.filter((section) => section !== undefined).join("\n\n")}\n`];
}

function labelOf(change: ResourceChange): string {
  return isOnlyMoved(change) ? "move" : (LABELS.get(change.action) ?? change.action);
}

/** A code span for a table. Renderers disagree about `\|` after a backslash, so a bar is written as its escape. */
function cell(text: string): string {
  const safe = escapeControls(text).replaceAll("|", "\\u007c");
  const ticks = delimiterFor(safe, 1);
  return safe.includes("`") ? `${ticks} ${safe} ${ticks}` : ticks + safe + ticks;
}

/** Writes the first items, as many as fit. */
function within<T>(items: readonly T[], budget: number, write: (item: T) => string): { texts: string[]; rest: string } {
  const texts: string[] = [];
  let left = budget;
  for (const item of items) {
    const text = write(item);
    left -= text.length + 2;
    if (left < 0) break;
    texts.push(text);
  }
  const omitted = items.length - texts.length;
  return { texts, rest: omitted === 0 ? "" : `\n\n${omitted} more not shown. The text form of the plan has them all.` };
}

function table<T>(items: readonly T[], budget: number, cells: (item: T) => readonly string[]): string | undefined {
  if (items.length === 0) return undefined;
  const { texts, rest } = within(items, budget, (item) => `| ${cells(item).join(" | ")} |`);
  return ["| Action | Address | Why |", "|---|---|---|", ...texts].join("\n") + rest;
}

/** A diff is coloured by the first column. */
function diffLine(line: Line): string {
  const first = line.symbol === "+" || line.symbol === "-" ? line.symbol : /[~/]/.test(line.symbol) ? "!" : undefined;
  if (first === undefined) return ` ${formatLine(line)}`.trimEnd();
  return first + formatLine(line.symbol.length === 1 ? { ...line, symbol: "" } : line);
}

/** One large change must not crowd out all the others. */
function shortened(text: string, limit: number): string {
  if (text.length <= limit) return text;
  return `${text.slice(0, Math.max(0, text.lastIndexOf("\n", limit)))}\n   # (the rest is in the text form of the plan)`;
}

function details<T>(
  title: string,
  items: readonly T[],
  budget: number,
  linesOf: (item: T) => readonly Line[],
): string | undefined {
  if (items.length === 0) return undefined;
  const { texts, rest } = within(items, budget, (item) =>
    shortened(linesOf(item).map(diffLine).join("\n"), budget / 2),
  );
  const body = texts.join("\n\n");
  const fence = delimiterFor(body, 3);
  return `<details><summary>${title} (${items.length})</summary>\n\n${fence}diff\n${body}\n${fence}${rest}\n\n</details>`;
}
