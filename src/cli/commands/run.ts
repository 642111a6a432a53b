// The commands that upload a directory and plan it.

import { statSync } from "node:fs";
import type { Command } from "commander";
import { failuresOf } from "../../client/gates.js";
import type { RunRequest } from "../../client/operations.js";
import type { Run } from "../../client/schema.js";
import { type ClientFlags, withApplyFlags, withInputFlag, workspaceCommand, workspaceOf } from "../client/command.js";
import { connect } from "../client/connection.js";
import { CommandError } from "../command-error.js";
import { readNamedFile, writeNamedFile } from "../files.js";
import { checkFileIsNew, type GenerationFlags, withGenerationFlag, writeGeneratedConfig } from "../generated-config.js";
import { checkFlagsFitPlan, checkPlanFlagsAreGiven } from "../plan-flags.js";
import { checkApprovable } from "../questions.js";
import { jsonReport, type Report, reportFor } from "../report.js";
import { RunFollower } from "../run-follower.js";
import { planComment } from "../show/comment.js";
import { addSubmissionFlags, hideFlags, PLAN_FLAGS, prepareSubmission, type SubmissionFlags } from "../submission.js";
import { printJson, printLines } from "../terminal.js";
import { applyExitCode, applySavedPlan } from "./runs.js";

export interface RunFlags extends SubmissionFlags, ClientFlags {
  readonly testDirectory?: string;
}

interface PlanFlags extends RunFlags, GenerationFlags {
  readonly detailedExitcode?: boolean;
  readonly save?: boolean;
  readonly out?: string;
  readonly markdown?: string;
}

export function addRunCommands(program: Command): void {
  withGenerationFlag(
    withInputFlag(runCommand(program, "plan", "show what an apply would change")),
    "resource blocks for the imports that have none",
  )
    .option("--detailed-exitcode", "exit with 2 when there are changes")
    .option("--save", "keep the plan, for `plinth runs apply ID`")
    .option("--out <file>", "keep the plan, and write its run's id there, for `plinth apply FILE`")
    .option("--markdown <file>", "also write the plan there, as a comment for a pull request")
    .action(plan);
  withApplyFlags(
    runCommand(program, "apply", "plan, ask for approval, and apply; or apply the file of `plan -out`"),
  ).action((path: string, flags: RunFlags, command: Command) =>
    statSync(path, { throwIfNoEntry: false })?.isFile() ? applyFile(path, flags, command) : apply(path, flags, command),
  );
  const destroy = withApplyFlags(
    runCommand(program, "destroy", "plan to delete every object, ask for approval, and apply"),
  );
  hideFlags(destroy, ["--destroy", "--refresh-only", "--replace", "--invoke"]).action(
    (directory: string, flags: RunFlags) => apply(directory, { ...flags, destroy: true }, destroy),
  );
  hideFlags(runCommand(program, "validate", "check the configuration, without a state or remote objects"), PLAN_FLAGS)
    .option("--test-directory <path>", "where test files lie, relative to the root module (default: tests)")
    .option("--no-tests", "do not read the test files")
    .action(validate);
}

export function runCommand(program: Command, name: string, description: string): Command {
  const command = addSubmissionFlags(workspaceCommand(program, name, description));
  return command
    .option("--list-files", "only print the files that would be sent")
    .on("option:list-files", () => command.action(listFiles));
}

/** Takes the place of the command's own action, and needs neither a service nor a workspace. */
async function listFiles(directory: string, flags: RunFlags, command: Command): Promise<void> {
  const { configuration, upload } = await prepareSubmission(directory, flags, process.env);
  const files = upload.files();
  if (flags.json) printJson(files.map(({ path, ignoredPart }) => ({ path, gitIgnored: ignoredPart !== undefined })));
  else printLines(files.map(({ path }) => ({ text: path })));
  upload.printNotes({ inFull: true });
  await upload.check(configuration, { withTests: command.name() === "test", testDirectory: flags.testDirectory });
}

async function plan(directory: string, flags: PlanFlags): Promise<void> {
  const { out, markdown, generateConfigOut } = flags;
  if (generateConfigOut !== undefined) checkFileIsNew(generateConfigOut);
  const generateConfig = generateConfigOut === undefined ? undefined : true;
  // Emptied first, so that no failure leaves an earlier plan there to be taken for this one.
  for (const path of [out, markdown]) if (path !== undefined) writeNamedFile(path, "", "The plan");
  const speculative = !flags.save && out === undefined;
  // A deployment's rules would apply a plan that they approve.
  const hold = !speculative && flags.deployment !== undefined ? true : undefined;
  const run = await carryOut(directory, flags, { speculative, hold, generateConfig });
  const planned = run.status === "planned";
  if (generateConfigOut !== undefined) await writeGeneratedConfig(run, generateConfigOut);
  if (out !== undefined && planned) writeNamedFile(out, `${run.id}\n`, "The plan");
  if (markdown !== undefined) writeNamedFile(markdown, await planComment(connect(), run, { planned }), "The plan");
  process.exitCode = !planned || failuresOf(run).length > 0 ? 1 : flags.detailedExitcode && run.hasChanges ? 2 : 0;
}

async function apply(directory: string, flags: RunFlags, command: Command): Promise<void> {
  checkPlanFlagsAreGiven(command, flags, process.env);
  checkApprovable(flags, "An apply");
  const run = await carryOut(directory, flags, { autoApply: flags.autoApprove ?? false });
  process.exitCode = applyExitCode(run);
}

async function applyFile(path: string, flags: RunFlags, command: Command): Promise<void> {
  const id = readNamedFile(path, "The plan").toString().trim();
  if (!/^[0-9a-f-]{36}$/.test(id)) {
    throw new CommandError(`"${path}" is neither a directory nor a plan that \`plinth plan -out\` has saved.`);
  }
  await checkFlagsFitPlan(id, flags, command);
  await applySavedPlan(id, flags, { fromFile: true });
}

async function validate(directory: string, flags: RunFlags & { readonly tests: boolean }): Promise<void> {
  const silence = flags.json ? jsonReport(() => undefined) : undefined;
  const kind = {
    operation: "validate",
    testDirectory: flags.testDirectory,
    noTests: !flags.tests || undefined,
  } as const;
  const { status, diagnostics } = await carryOut(directory, flags, kind, silence);
  const valid = status === "validated";
  process.exitCode = valid ? 0 : 1;
  if (!flags.json) return;
  const errors = diagnostics.filter(({ severity }) => severity === "error").length;
  const warnings = diagnostics.length - errors;
  printJson({ format_version: "1.0", valid, error_count: errors, warning_count: warnings, diagnostics });
}

/** Submits the directory and follows the run to its end. Only a `kind` with `autoApply`, true or false, is applied. */
export async function carryOut(directory: string, flags: RunFlags, kind: RunRequest, report?: Report): Promise<Run> {
  const name = workspaceOf(flags);
  const client = connect();
  const { configuration, upload, request } = await prepareSubmission(directory, flags, process.env);
  const { optionConflicts } = await import("../../engine/run-options.js");
  const [conflict] = optionConflicts({ ...request, ...kind, destroy: flags.destroy, refreshOnly: flags.refreshOnly });
  if (conflict !== undefined) throw new CommandError(conflict);
  await upload.check(configuration, { withTests: kind.operation === "test", testDirectory: kind.testDirectory });
  // A validation reads no state, and a test has one of its own.
  if (kind.operation === undefined) {
    const { checkWorkspaceFits } = await import("../checkout/workspace-fit.js");
    await checkWorkspaceFits(client, name, configuration, process.env, flags.listedEntry);
  }
  const bundle = await upload.pack();
  upload.printNotes({ inFull: false });
  const approval = kind.autoApply === undefined ? undefined : flags;
  return new RunFollower(client, report ?? reportFor(flags, client.url), { approval }).start(() =>
    client.call("createRun", {
      params: { name },
      headers: { "idempotency-key": crypto.randomUUID() },
      form: { options: { ...request, ...kind }, bundle: new Blob([bundle]) },
    }),
  );
}
