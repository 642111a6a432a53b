import { writeFileSync } from "node:fs";
import { type Command, Option } from "commander";
import { messageOf } from "../../sources/source-error.js";
import { Api } from "../client/api.js";
import { readConnection } from "../client/connection.js";
import { CommandError } from "../command-error.js";
import { collect } from "../flags.js";
import { carryOut, type RunFlags, reportFor, runCommand } from "./run.js";

interface TestFlags extends RunFlags {
  readonly filter?: string[];
  readonly junitXml?: string;
}

/** A test's run blocks decide these. The service refuses each by name. */
const PLAN_FLAGS = [
  "--target",
  "--exclude",
  "--replace",
  "--destroy",
  "--refresh-only",
  "--refresh",
  "--defer",
  "--deployment",
];

export function addTestCommand(program: Command): void {
  const command = runCommand(program, "test")
    .description("run the module's .tftest.hcl files")
    .addOption(new Option("--filter <file>", "run only this test file, relative to the root module").argParser(collect))
    .option("--junit-xml <file>", "also write the results there, as JUnit XML")
    .action(test);
  for (const option of command.options) if (PLAN_FLAGS.includes(option.long ?? "")) option.hideHelp();
}

async function test(directory: string, flags: TestFlags): Promise<void> {
  const run = await carryOut(directory, flags, { operation: "test", filter: flags.filter });
  process.exitCode = run.status === "tests_passed" ? 0 : 1;
  const api = new Api(readConnection(process.env));
  reportFor(flags).tests(await api.text(`/v1/runs/${run.id}/tests`));
  if (flags.junitXml === undefined) return;
  const xml = await api.text(`/v1/runs/${run.id}/tests?format=junit`);
  try {
    writeFileSync(flags.junitXml, xml);
  } catch (cause) {
    throw new CommandError(`The results cannot be written to "${flags.junitXml}": ${messageOf(cause)}`, { cause });
  }
}
