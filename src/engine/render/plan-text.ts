import type { Action, Plan, ResourceChange } from "../plan/plan.js";
import { inChunks } from "../state/chunks.js";
import type { View } from "../state/masking.js";
import { ACTION_SYMBOLS, changeLines, outputLines } from "./change-lines.js";
import { notableDrift } from "./drift.js";
import { driftHeadline, explain, explainDeferral, headline, skipDestroyNotice, subjectOf } from "./explain.js";
import { dueInvocations, invocationLines } from "./invocations.js";
import { escapeControls, formatLine, type Line } from "./lines.js";
import { writeQueryText } from "./query-results.js";
import {
  formatNoChanges,
  formatSummary,
  isNotable,
  modeNotice,
  scopeNotice,
  summarizePlan,
  unreadNotice,
} from "./summary.js";

const LEGEND: readonly (readonly [Action, string])[] = [
  ["create", "create"],
  ["update", "update in-place"],
  ["delete", "destroy"],
  ["delete-then-create", "destroy, then create the replacement"],
  ["create-then-delete", "create the replacement, then destroy"],
  ["forget-then-create", "forget, and create the replacement"],
  ["read", "read during apply"],
  ["forget", "forget"],
];

/** The plan as the CLI prints it, without colour, and with the reason for each change. */
export function writePlanText(plan: Plan, view: View): Iterable<string> {
  if (plan.lists) return writeQueryText(plan.lists);
  return inChunks(separated(paragraphs(plan, view)));
}

function* separated(texts: Iterable<string>): Generator<string> {
  let separator = "";
  for (const text of texts) {
    yield `${separator}${text}\n`;
    separator = "\n";
  }
}

function paragraph(lines: readonly Line[]): string {
  return lines.map(formatLine).join("\n");
}

function legend(changes: readonly ResourceChange[]): string {
  const used = new Set(changes.map(({ action }) => action));
  const rows = LEGEND.filter(([action]) => used.has(action));
  return paragraph(rows.map(([action, text]) => ({ depth: 0, symbol: ACTION_SYMBOLS[action], text })));
}

function* paragraphs(plan: Plan, view: View): Generator<string> {
  const { summary, hasChanges } = summarizePlan(plan);
  const changes = hasChanges ? plan.changes.filter(isNotable) : [];
  const drift = notableDrift(plan);
  const plain = (text: string): string => text;

  if (drift.length > 0) yield "Objects have changed outside of Plinth:";
  for (const change of drift) yield paragraph(changeLines(change, driftHeadline(change), [], view));
  const aboutMode = hasChanges ? modeNotice(plan) : undefined;
  if (aboutMode !== undefined) yield aboutMode;

  if (changes.some(({ action }) => action !== "no-op")) {
    yield `Actions are shown with these symbols:\n${legend(changes)}`;
  }
  if (changes.length > 0) yield "Plinth will perform the following actions:";
  for (const change of changes) {
    yield paragraph(changeLines(change, headline(change), explain(change, view, plain), view));
  }

  const invocations = dueInvocations(plan);
  if (invocations.length > 0) yield "Plinth will invoke these actions:";
  for (const invocation of invocations) yield paragraph(invocationLines(invocation, view));

  if (plan.deferred.length > 0) yield "These changes are previews. A later plan will make them:";
  for (const deferred of plan.deferred) {
    const title = `${subjectOf(deferred.change)} is deferred`;
    yield paragraph(changeLines(deferred.change, title, [explainDeferral(deferred)], view));
  }

  if (changes.length + invocations.length + plan.deferred.length > 0) yield formatSummary(summary);
  else if (!hasChanges) yield formatNoChanges(plan);
  const outputs = outputLines(plan.outputChanges, view);
  if (outputs.length > 0) yield `Changes to Outputs:\n${paragraph(outputs)}`;
  yield* [skipDestroyNotice(plan, escapeControls), scopeNotice(plan), unreadNotice(plan)].filter(
    (notice) => notice !== undefined,
  );
}
