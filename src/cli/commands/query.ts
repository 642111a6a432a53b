import type { Command } from "commander";
import { isJsonArray, type Json, membersOf, parseJson, stringifyJson } from "../../language/values/json.js";
import { withInputFlag } from "../client/command.js";
import { checkFileIsNew, type GenerationFlags, withGenerationFlag, writeGeneratedConfig } from "../generated-config.js";
import { jsonReport, type Report } from "../report.js";
import { hideFlags, PLAN_FLAGS } from "../submission.js";
import { printJsonText } from "../terminal.js";
import { carryOut, type RunFlags, runCommand } from "./run.js";

export function addQueryCommand(program: Command): void {
  const command = withInputFlag(runCommand(program, "query", "find remote objects with the .tfquery.hcl files"));
  withGenerationFlag(command, "import and resource blocks for the unmanaged objects").action(query);
  hideFlags(command, [...PLAN_FLAGS, "--deployment"]);
}

async function query(directory: string, flags: RunFlags & GenerationFlags): Promise<void> {
  const path = flags.generateConfigOut;
  if (path !== undefined) checkFileIsNew(path);
  const report: Report | undefined = flags.json
    ? { ...jsonReport(), planFormat: "query", plan: printResults }
    : undefined;
  const run = await carryOut(directory, flags, { query: true, generateConfig: path !== undefined }, report);
  if (path !== undefined) await writeGeneratedConfig(run, path);
  process.exitCode = run.status === "planned" ? 0 : 1;
}

/** A line for each result, as `terraform query -json` has. */
function printResults(document: string): void {
  const itemsOf = (json: Json, name: string): readonly Json[] => {
    const items = membersOf(json).get(name);
    return isJsonArray(items) ? items : [];
  };
  for (const list of itemsOf(parseJson(document), "lists")) {
    const shared = [...membersOf(list)].filter(([name]) => name !== "results");
    for (const result of itemsOf(list, "results")) {
      const found = new Map([...shared, ...membersOf(result)]);
      printJsonText(stringifyJson({ type: "list_resource_found", list_resource_found: found }));
    }
  }
}
