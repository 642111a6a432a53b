// Reads case files. docs/testing.md describes the format.
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Files } from "../support/temporary.js";
import type { Step, StepOptions } from "./workspace.js";

export const casesDirectory = fileURLToPath(new URL("cases", import.meta.url));
export const unrecordedDirectory = fileURLToPath(new URL("unrecorded", import.meta.url));

export type Reference = "tofu" | "terraform";

export interface Case {
  readonly path: string;
  readonly recordingPath: string;
  readonly reference: Reference;
  /** A case has either steps or expressions. */
  readonly steps: readonly Step[];
  readonly expressions: readonly string[];
  readonly files: Files;
}

export function findCases(path: string): string[] {
  if (!statSync(path).isDirectory()) return path.endsWith(".txtar") ? [path] : [];
  return readdirSync(path)
    .sort()
    .flatMap((entry) => findCases(join(path, entry)));
}

export function unrecordedSteps(name: string): readonly Step[] {
  return readCase(join(unrecordedDirectory, `${name}.txtar`)).steps;
}

export function readCase(path: string): Case {
  const [header = "", ...parts] = readFileSync(path, "utf8").split(/^-- (.+?) --\n/m);
  const steps: Step[] = [];
  const expressions: string[] = [];
  let files: Record<string, string> = {};
  for (let index = 0; index < parts.length; index += 2) {
    const [name = "", body = ""] = parts.slice(index, index + 2);
    if (name === "step") {
      const options: StepOptions = JSON.parse(body.trim() || "{}");
      files = { ...files };
      for (const removed of options.remove ?? []) delete files[removed];
      steps.push({ options, files });
    } else if (name === "expressions") {
      expressions.push(...body.split("\n").filter((line) => line.trim() && !line.startsWith("#")));
    } else if (name === "expression") {
      expressions.push(body.replace(/\n+$/, ""));
    } else {
      files[name] = body;
    }
  }
  const reference = /^reference: terraform$/m.test(header) ? "terraform" : "tofu";
  return { path, recordingPath: path.replace(/txtar$/, "json"), reference, steps, expressions, files };
}
