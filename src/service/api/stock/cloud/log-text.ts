import { describeResult, fallsShort } from "../../../../base/apply-result.js";
import { escapeControls } from "../../../../engine/render/lines.js";
import { formatValue } from "../../../../engine/render/output-text.js";
import { isSensitiveOutput } from "../../../../engine/state/stored-values.js";
import { type DiagnosticDocument, formatDiagnostic } from "../../../../language/syntax/diagnostic-document.js";
import { parseJson } from "../../../../language/values/json.js";
import { workspaceMismatch } from "../../../backends/local-workspace.js";
import { planDocument } from "../../../runs/saved-plans.js";
import { stateView } from "../../../state/views.js";
import { resultOf } from "../../../store/apply-progress.js";
import type { RunEvent } from "../../../store/events.js";
import { readOutputs } from "../../../store/revision-reads.js";
import type { RunRecord, RunStatus } from "../../../store/run-record.js";
import { getRun } from "../../../store/runs.js";
import type { Store } from "../../../store/store.js";
import { getWorkspace } from "../../../store/workspaces.js";
import { verdictText } from "../../../verdict-text.js";
import type { Asker } from "../../../views/line.js";
import { hasFailedForGood, isHeldBack, type Phase, usesRemoteBackend } from "./run-document.js";

const startOfText = "\x02";
export const endOfText = "\x03";

const errors: Partial<Record<RunStatus, string>> = {
  canceled: "The run was canceled.",
  discarded: "The run was discarded.",
  stale: "The plan is stale: the state has changed since it was made, so nothing was applied. Plan again.",
  interrupted: "The apply was interrupted, because its worker was lost. The state holds what had finished.",
};

export async function openingText(store: Store, runId: string, phase: Phase): Promise<string> {
  // The CLI drops the first three lines of an apply's log.
  if (phase === "apply") return `${startOfText}\n\n\n`;
  const run = await getRun(store, runId);
  const { name, settings } = await getWorkspace(store, run.workspace);
  // Under the `remote` backend the CLI's own value follows from the block, which only the plan reads.
  if (settings.terraformWorkspace === name || usesRemoteBackend(run)) return startOfText;
  const value = JSON.stringify(settings.terraformWorkspace);
  return (
    startOfText + verbatim(`Note: terraform.workspace is ${value} here, by the workspace's "terraformWorkspace".\n`)
  );
}

export const outputPausedText = verbatim(
  "(The provisioners have printed half of the limit that PLINTH_MAX_OUTPUT_MB sets. Later output is left out here, and its end follows when the apply ends.)",
);
export const endOfOutputText = verbatim("\nThe end of the provisioners' output:");

export function eventLines(events: readonly RunEvent[]): string {
  return events.map(({ message }) => verbatim(message)).join("");
}

/** All that follows the phase's events. */
export async function closingText(store: Store, asker: Asker, run: RunRecord, phase: Phase): Promise<string> {
  if (phase === "apply") return paragraphs(await applyEnding(store, run));
  const { planEnd, diagnostics } = run.outcome;
  if (planEnd === undefined) return paragraphs([...diagnosticTexts(run, diagnostics), ...failure(run)]);
  const holds = (run.outcome.gates ?? []).flatMap((verdict) => verdictText(verdict) ?? []);
  const mismatch =
    usesRemoteBackend(run) &&
    workspaceMismatch(run.outcome.backend ?? undefined, await getWorkspace(store, run.workspace));
  let text = `${paragraphs([...(mismatch ? [`Note: ${mismatch}`] : []), ...holds])}\n`;
  for await (const lines of planDocument(store, asker, run.id, "text", { reveal: false }))
    text += verbatim(lines.replace(/\n$/, ""));
  text += paragraphs(diagnosticTexts(run, diagnostics.slice(0, planEnd.diagnostics)));
  // The CLI neither asks about a run that has just gone stale nor reads its apply's log, so this one has to say it.
  return text + (run.autoApply ? "\n" : paragraphs(failure(run)));
}

function paragraphs(texts: readonly string[]): string {
  return texts.map((text) => `\n${verbatim(text)}`).join("");
}

async function applyEnding(store: Store, run: RunRecord): Promise<string[]> {
  const { planEnd, diagnostics, summary } = run.outcome;
  if (planEnd === undefined) return [];
  const problems = diagnosticTexts(run, diagnostics.slice(planEnd.diagnostics));
  const applied = resultOf(run);
  if (fallsShort(applied)) problems.push(`Result: ${describeResult(applied)}.`);
  if (run.status !== "applied") return [...problems, ...failure(run)];

  const imported = summary.import > 0 ? `${summary.import} imported, ` : "";
  const counts = `${imported}${summary.add} added, ${summary.change} changed, ${summary.destroy} destroyed`;
  const outputs = await readOutputs(store, run.stateId, run.publishedVersion ?? run.baseVersion ?? 0);
  const view = await stateView(store, await getWorkspace(store, run.workspace), false);
  const lines = outputs.map((output) => {
    if (isSensitiveOutput(output, view)) return `${output.name} = <sensitive>`;
    return `${output.name} = ${formatValue(parseJson(output.valueJson), { type: parseJson(output.typeJson) })}`;
  });
  return [
    ...problems,
    `Apply complete! Resources: ${counts}.${summary.invoke ? ` Actions: ${summary.invoke} invoked.` : ""}`,
    ...(lines.length > 0 ? ["Outputs:", lines.sort().join("\n")] : []),
  ];
}

function failure(run: RunRecord): string[] {
  const error =
    run.status === "planned" && hasFailedForGood(run)
      ? "A gate has failed, so the plan cannot be applied."
      : isHeldBack(run)
        ? `The plan was not applied automatically. It is waiting for approval: plinth runs apply ${run.id}`
        : errors[run.status];
  const doubts = run.outcome.inDoubt.map(({ action, address }) => `Error: The ${action} of ${address} is in doubt.`);
  return error === undefined ? doubts : [...doubts, `Error: ${error}`];
}

/** The engine's warning that it ignores the block is untrue of the block that names this very workspace. */
function diagnosticTexts(run: RunRecord, diagnostics: readonly DiagnosticDocument[]): string[] {
  const untrue = usesRemoteBackend(run) ? "backend_block_ignored" : "cloud_block_ignored";
  return diagnostics.filter(({ code }) => code !== untrue).map(formatDiagnostic);
}

/**
 * Lines that the CLI prints as they are. Control characters could end the log or drive the terminal, and a line that
 * reads as a JSON object would be taken for a record, and vanish.
 */
function verbatim(text: string): string {
  const lines = text.split(/\r?\n/).map(escapeControls);
  const asRecord = (line: string): string => JSON.stringify({ type: "text", "@message": line });
  return lines.map((line) => `${/^\s*(\{\s*["}]|null\s*$)/.test(line) ? asRecord(line) : line}\n`).join("");
}
