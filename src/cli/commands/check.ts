import { existsSync, statSync } from "node:fs";
import type { Command } from "commander";
import type { Dialect } from "../../engine/dialect.js";
import { CommandError } from "../command-error.js";
import { dialectFlag } from "../flags.js";

export function addCheckCommand(program: Command): void {
  program
    .command("check")
    .description("say which root modules use something that Plinth refuses, without running anything")
    .argument("[directory]", "a repository, or any directory in one", ".")
    .option("--json", "print one JSON document")
    .addOption(dialectFlag("opentofu"))
    .action(check);
}

async function check(directory: string, flags: { readonly json?: boolean; readonly dialect?: Dialect }): Promise<void> {
  if (!existsSync(directory) || !statSync(directory).isDirectory()) {
    throw new CommandError(`"${directory}" is not a directory.`);
  }
  const { checkDirectory } = await import("../../check/check.js");
  const { reportJson, reportText } = await import("../../check/report.js");
  const report = await checkDirectory(directory, flags.dialect);
  if (report.roots.length === 0) {
    throw new CommandError(`No readable directory in "${directory}" holds a module or a stack.`);
  }
  console.log(flags.json ? reportJson(report) : reportText(report));
  if (report.roots.some(({ status }) => status !== "ready")) process.exitCode = 2;
}
