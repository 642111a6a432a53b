import { type Command, Option } from "commander";
import { withInputFlag } from "../client/command.js";
import { connect } from "../client/connection.js";
import { writeNamedFile } from "../files.js";
import { collect } from "../flags.js";
import { hideFlags, PLAN_FLAGS } from "../submission.js";
import { carryOut, type RunFlags, runCommand } from "./run.js";

interface TestFlags extends RunFlags {
  readonly filter?: string[];
  readonly junitXml?: string;
}

export function addTestCommand(program: Command): void {
  const command = withInputFlag(runCommand(program, "test", "run the module's .tftest.hcl files"))
    .addOption(new Option("--filter <file>", "run only this test file, relative to the root module").argParser(collect))
    .option("--test-directory <path>", "where test files lie, relative to the root module (default: tests)")
    .option("--junit-xml <file>", "also write the results there, as JUnit XML")
    .action(test);
  hideFlags(command, [...PLAN_FLAGS, "--deployment"]);
}

async function test(directory: string, flags: TestFlags): Promise<void> {
  const run = await carryOut(directory, flags, {
    operation: "test",
    filter: flags.filter,
    testDirectory: flags.testDirectory,
  });
  process.exitCode = run.status === "tests_passed" ? 0 : 1;
  if (flags.junitXml === undefined) return;
  const xml = await connect().text("getTestResults", { params: { runId: run.id }, query: { format: "junit" } });
  writeNamedFile(flags.junitXml, xml, "The results");
}
