// How a run that is being followed is shown: as text for people, or as JSON lines for programs.

import { describeResult, fallsShort } from "../base/apply-result.js";
import { failuresOf, holdsOf, missingApprovals } from "../client/gates.js";
import type { RunEvent } from "../client/operations.js";
import type { Run } from "../client/schema.js";
import { counted } from "../engine/render/lines.js";
import { stringifyJson } from "../language/values/json.js";
import type { FileResult, TestSummary } from "../module-tests/results.js";
import { InFlight } from "./show/in-flight.js";
import { LiveProgress } from "./show/progress.js";
import { diagnosticLine, estimateLines, eventLine, gateLines, planLines, runLink, verifiedSource } from "./show/run.js";
import { isTerminal, print, printJsonText, printLines, printNote } from "./terminal.js";

export interface Report {
  readonly planFormat: "text" | "json" | "query";
  started(run: Run): void;
  /** The run is under way. `waiting` says what holds it back. */
  working(run: Run, waiting?: string): void;
  /** The run is settled, or is no longer followed. */
  resting(): void;
  events(events: readonly RunEvent[]): void;
  plan(document: string, run: Run): void;
  /** The reply of the outputs route, as text, so that no digit is lost. */
  outputs(document: string): Promise<void>;
  /** The reply of the route for a test's results. */
  tests(document: string): void;
  finished(run: Run): void;
}

const ENDINGS: Partial<Record<Run["status"], string>> = {
  failed: "The run failed.",
  canceled: "The run was canceled.",
  discarded: "The plan was discarded, and nothing was changed.",
  stale: "The state has changed since this plan was made, so it was not applied. Plan again.",
  interrupted: "The worker was lost during the apply. What it had finished is in the state.",
};

export function reportFor({ json }: { readonly json?: boolean }, url: string): Report {
  return json ? jsonReport() : textReport(url);
}

/** With another `printLine`, for a command that prints one document instead. */
export function jsonReport(printLine = printJsonText): Report {
  const printAs = (type: string, document: string): void =>
    printLine(`{"type":"${type}","${type}":${document.replaceAll("\n", "")}}`);
  let lastWaiting: string | undefined;
  return {
    planFormat: "json",
    started: (run) => printAs("run", stringifyJson(run)),
    working(_run, waiting) {
      if (waiting && waiting !== lastWaiting) printAs("waiting", stringifyJson(waiting));
      lastWaiting = waiting;
    },
    resting: () => undefined,
    events(events) {
      for (const event of events) printLine(stringifyJson(event));
    },
    plan: (document) => printAs("plan", document),
    outputs: async (document) => printAs("outputs", document),
    tests: (document) => printAs("tests", document),
    finished: (run) => printAs("run", stringifyJson(run)),
  };
}

function textReport(url: string): Report {
  let live: LiveProgress | undefined;
  /** Takes the place of `live` where there is no terminal. */
  let inFlight: InFlight | undefined;
  let lastWaiting: string | undefined;
  return {
    planFormat: "text",
    started(run) {
      print(`Run ${run.id} in the workspace ${run.workspace}`, "bold");
      if (run.source) print(`Verified source: ${verifiedSource(run)}`);
      print(`${runLink(url, run)}\n`, "dim");
    },
    working(run, waiting) {
      if (isTerminal(process.stdout)) {
        live ??= new LiveProgress(run);
        live.update(run, waiting);
      } else {
        if (waiting && waiting !== lastWaiting) print(`Waiting: ${waiting}`);
        inFlight ??= new InFlight();
        for (const reminder of inFlight.reminders()) print(reminder);
      }
      lastWaiting = waiting;
    },
    resting() {
      live?.stop();
      live = undefined;
      inFlight = undefined;
    },
    events(events) {
      for (const event of events) inFlight?.note(event);
      printLines(events.filter((event) => !live?.absorb(event)).map(eventLine));
    },
    plan: (document, run) =>
      printLines([{ text: "" }, ...gateLines(run), ...planLines(document), ...estimateLines(run), { text: "" }]),
    outputs: printOutputs,
    tests: printTests,
    finished: printEnding,
  };
}

async function printOutputs(document: string): Promise<void> {
  const { outputLines, parseOutputs } = await import("./show/outputs.js");
  const lines = outputLines(parseOutputs(document), { masked: true });
  if (lines.length > 0) printLines([{ text: "\nOutputs:\n" }, ...lines]);
}

function printDiagnostics(diagnostics: Run["diagnostics"]): void {
  for (const { text, style } of diagnostics.map(diagnosticLine)) printNote(text, style);
}

function printTests(document: string): void {
  const { files, passed, failed, errored, skipped }: TestSummary & { files: FileResult[] } = JSON.parse(document);
  for (const { path, runs, diagnostics } of files) {
    for (const part of [...runs, { name: "clean-up", diagnostics }]) {
      if (part.diagnostics.length > 0) printNote(`\n${path}, ${part.name}:`, "bold");
      printDiagnostics(part.diagnostics as Run["diagnostics"]);
    }
  }
  print(`\n${passed} passed, ${failed} failed, ${errored} with errors, ${skipped} skipped.`);
}

/** What went wrong in a run, and what is left to do about it. */
export function printTrouble({ operation, diagnostics, inDoubt, workspace, deployment }: Run): void {
  printDiagnostics(diagnostics);
  const open = inDoubt.filter(({ resolution }) => resolution === undefined);
  for (const { action, address } of open) {
    printNote(`In doubt: the ${action} of ${address} may have reached the provider.`, "red");
  }
  if (open.length === 0 || operation === "test") return;
  printNote(
    `See what is unresolved with: plinth doubts list -w ${workspace}${deployment ? ` -deployment ${deployment}` : ""}`,
  );
}

function printEnding(run: Run): void {
  const { operation, status, summary, nextRun } = run;
  printTrouble(run);
  const ending = operation === "test" && status === "interrupted" ? undefined : ENDINGS[status];
  if (ending) printNote(ending);
  if (status === "canceled" && run.canceledBy !== null) printNote(`Canceled by ${run.canceledBy}.`);
  if (fallsShort(run)) printNote(`Result: ${describeResult(run)}.`, "bold");
  if (status === "validated") print("Success! The configuration is valid.", "green");
  if (status === "planned" && failuresOf(run).length > 0) printFailures(run);
  else if (status === "planned" && !run.speculative) printHowToApprove(run);
  if (status !== "applied") return;
  const imported = summary.import > 0 ? `${summary.import} imported, ` : "";
  const counts = `${imported}${summary.add} added, ${summary.change} changed, ${summary.destroy} destroyed`;
  const forgotten = summary.forget > 0 ? `, ${summary.forget} forgotten` : "";
  const invoked = summary.invoke ? ` Actions: ${summary.invoke} invoked.` : "";
  print(`\nApply complete! Resources: ${counts}${forgotten}.${invoked}`, "green");
  if (nextRun) print(`\nSome work was deferred. The next round is the run ${nextRun}\n`, "bold");
}

function printFailures(run: Run): void {
  const failures = failuresOf(run);
  printNote(`The plan cannot be applied, since it has failed: ${failures.map(({ name }) => name).join(", ")}.`, "red");
  if (run.speculative || !failures.every(({ overridable }) => overridable)) return;
  for (const { name } of failures) {
    printNote(`With the scope "override", excuse it: plinth runs override ${run.id} ${name} -reason TEXT`);
  }
}

function printHowToApprove(run: Run): void {
  const command = `plinth runs apply ${run.id}`;
  const missing = missingApprovals(run);
  if (missing > 0) {
    const names = run.approvals.map(({ principal }) => principal.name);
    if (names.length > 0) printNote(`Approved by ${names.join(", ")}.`);
    const count = counted(missing, names.length > 0 ? "more approval" : "approval");
    printNote(`Nothing was applied. The plan waits for ${count} from others: ${command}`);
    return;
  }
  const gates = holdsOf(run).map(({ name }) => name);
  if (gates.length === 0) {
    print(`The plan waits for approval: ${command}`);
    return;
  }
  printNote(`The plan is held (${gates.join(", ")}), and nothing was applied. If it is right, approve it: ${command}`);
  printNote(`If not, drop it: plinth runs discard ${run.id}`);
}
