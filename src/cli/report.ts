// How a run is shown: as text for people, or as JSON lines for programs.
import { styleText } from "node:util";
import { formatDiagnostic } from "../language/syntax/diagnostic-document.js";
import { parseJson, stringifyJson } from "../language/values/json.js";
import type { FileResult, TestSummary } from "../testing/results.js";
import type { Run, RunEvent } from "./client/runs.js";

export interface Report {
  readonly planFormat: "text" | "json";
  started(run: Run): void;
  event(event: RunEvent): void;
  plan(document: string): void;
  /** The reply of the outputs route, as text, so that no digit is lost. */
  outputs(document: string): void;
  /** The reply of the route for a test's results. */
  tests(document: string): void;
  finished(run: Run): void;
}

type Colour = "green" | "yellow" | "red" | "bold";

const ENDINGS: Partial<Record<Run["status"], string>> = {
  failed: "The run failed.",
  canceled: "The run was canceled.",
  discarded: "The plan was discarded, and nothing was changed.",
  stale: "The state has changed since this plan was made, so it was not applied. Plan again.",
  interrupted: "The worker was lost during the apply. What it had finished is in the state.",
};

export function jsonReport(): Report {
  const print = (type: string, document: string): void =>
    console.log(`{"type":"${type}","${type}":${document.replaceAll("\n", "")}}`);
  return {
    planFormat: "json",
    started: (run) => print("run", JSON.stringify(run)),
    event: (event) => console.log(JSON.stringify(event)),
    plan: (document) => print("plan", document),
    outputs: (document) => print("outputs", document),
    tests: (document) => print("tests", document),
    finished: (run) => print("run", JSON.stringify(run)),
  };
}

export function textReport({ colour }: { readonly colour: boolean }): Report {
  // Configurations and provisioners choose much of this text, and must not be able to drive the terminal.
  const paint = (text: string, style?: Colour): string => {
    const plain = text.replace(/[^\P{Cc}\n\t]/gu, "");
    return colour && style ? styleText(style, plain) : plain;
  };
  return {
    planFormat: "text",
    started: (run) => console.log(paint(`Run ${run.id} in the workspace ${run.workspace}\n`, "bold")),
    event: (event) => console.log(paint(event.message)),
    plan(document) {
      const lines = document.trim().split("\n");
      console.log(`\n${lines.map((line) => paint(line, planColour(line))).join("\n")}\n`);
    },
    outputs(document) {
      const lines = outputLines(document);
      if (lines.length > 0) console.log(paint(`\nOutputs:\n\n${lines.join("\n")}`));
    },
    tests(document) {
      const { files, passed, failed, errored, skipped }: TestSummary & { files: FileResult[] } = JSON.parse(document);
      for (const { path, runs, diagnostics } of files) {
        for (const part of [...runs, { name: "clean-up", diagnostics }]) {
          if (part.diagnostics.length > 0) console.error(paint(`\n${path}, ${part.name}:`, "bold"));
          for (const diagnostic of part.diagnostics) {
            console.error(paint(formatDiagnostic(diagnostic), diagnostic.severity === "error" ? "red" : "yellow"));
          }
        }
      }
      console.log(`\n${passed} passed, ${failed} failed, ${errored} with errors, ${skipped} skipped.`);
    },
    finished({ operation, status, diagnostics, inDoubt, summary, nextRun }) {
      for (const diagnostic of diagnostics) {
        console.error(`${paint(formatDiagnostic(diagnostic), diagnostic.severity === "error" ? "red" : "yellow")}\n`);
      }
      for (const { action, address } of inDoubt) {
        console.error(paint(`In doubt: the ${action} of ${address} may have reached the provider.`, "red"));
      }
      if (ENDINGS[status] && !(operation === "test" && status === "interrupted")) console.error(ENDINGS[status]);
      if (status !== "applied") return;
      const counts = `${summary.add} added, ${summary.change} changed, ${summary.destroy} destroyed`;
      console.log(paint(`\nApply complete! Resources: ${counts}.`, "green"));
      if (nextRun) console.log(paint(`\nSome work was deferred. The next round is the run ${nextRun}\n`, "bold"));
    },
  };
}

function planColour(line: string): Colour | undefined {
  const symbol = /^\s*(\+\/-|-\/\+|[-+~#]) /.exec(line)?.[1];
  if (symbol === undefined) return undefined;
  return symbol === "#" ? "bold" : symbol === "+" ? "green" : symbol === "~" ? "yellow" : "red";
}

function outputLines(document: string): string[] {
  const outputs = parseJson(document);
  return [...(outputs instanceof Map ? outputs : [])].map(
    ([name, output]) => `${name} = ${output.get("sensitive") ? "<sensitive>" : stringifyJson(output.get("value"))}`,
  );
}
