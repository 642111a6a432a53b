// The parts of a run, as text.

import { describeResult, fallsShort } from "../../base/apply-result.js";
import { estimateText } from "../../client/estimate.js";
import type { RunEvent } from "../../client/operations.js";
import type { Run } from "../../client/schema.js";
import { type DiagnosticDocument, formatDiagnostic } from "../../language/syntax/diagnostic-document.js";
import { verdictText } from "../../service/verdict-text.js";
import type { Style, StyledLine } from "../terminal.js";

export function runLink(url: string, { id }: Run): string {
  return `${url}/#/runs/${id}`;
}

/** What the CI system has signed, such as "acme/infra refs/heads/main 4e1f0a9…". */
export function verifiedSource({ source }: Pick<Run, "source">): string | undefined {
  return source === null ? undefined : `${source.repository} ${source.ref} ${source.commit}`;
}

/** Such as "+2 ~1 -0". */
export function changeCounts({ summary }: Pick<Run, "summary">): string {
  return `+${summary.add} ~${summary.change} -${summary.destroy}${summary.invoke ? ` !${summary.invoke}` : ""}`;
}

/** With what the symbols leave out, such as "+0 ~0 -0 (1 to import, 2 to forget)". */
export function allCounts({ summary }: Pick<Run, "summary">): string {
  const others = (["import", "move", "forget", "defer"] as const)
    .filter((verb) => summary[verb] > 0)
    .map((verb) => `${summary[verb]} to ${verb}`);
  return changeCounts({ summary }) + (others.length > 0 ? ` (${others.join(", ")})` : "");
}

/** The plan's counts, unless an apply has started and not gone through: then what it has done. */
export function changesOrResult(
  run: Pick<Run, "hasChanges" | "summary" | "result" | "doneByAction">,
  counts: (run: Pick<Run, "summary">) => string,
): string | undefined {
  if (fallsShort(run)) return describeResult(run);
  return run.hasChanges ? counts(run) : undefined;
}

export function eventLine({ type, message }: RunEvent): StyledLine {
  return { text: message, style: type.endsWith("_errored") ? "red" : undefined };
}

export function diagnosticLine(diagnostic: Run["diagnostics"][number]): Required<StyledLine> {
  const text = `${formatDiagnostic(diagnostic as DiagnosticDocument)}\n`;
  return { text, style: diagnostic.severity === "error" ? "red" : "yellow" };
}

/** What the gates have to say. It stands above the changes, where a reviewer cannot miss it. */
export function gateLines(run: Pick<Run, "gates">): StyledLine[] {
  return run.gates.flatMap((verdict): StyledLine[] => {
    const [heading, ...lines] = verdictText(verdict)?.split("\n") ?? [];
    if (heading === undefined) return [];
    const style = verdict.status === "held" || verdict.status === "failed" ? "red" : "yellow";
    return [{ text: heading, style }, ...[...lines, ""].map((text) => ({ text }))];
  });
}

export function estimateLines({ estimate }: Run): StyledLine[] {
  return estimate ? [{ text: `Estimated time to apply: ${estimateText(estimate)}.`, style: "dim" }] : [];
}

export function planLines(document: string): StyledLine[] {
  const lines = document.trimEnd().split("\n");
  return lines.map((text) => ({ text, style: planStyle(text) }));
}

function planStyle(line: string): Style | undefined {
  if (/^(Plan:|No changes)/.test(line)) return "bold";
  const symbol = /^\s*(\+\/-|-\/\+|[-+~#]) /.exec(line)?.[1];
  if (symbol === undefined) return undefined;
  return symbol === "#" ? "bold" : symbol === "+" ? "green" : symbol === "~" ? "yellow" : "red";
}
