import { type Command, Option } from "commander";
import { Api } from "../client/api.js";
import { readConnection } from "../client/connection.js";
import { type Run, type RunRequest, submitRun } from "../client/runs.js";
import { CommandError } from "../command-error.js";
import { trueOrFalse } from "../flags.js";
import { jsonReport, type Report, textReport } from "../report.js";
import { RunSession } from "../run-session.js";
import { onStopSignal } from "../signals.js";
import { addSubmissionFlags, prepareSubmission, type SubmissionFlags } from "../submission.js";

export interface RunFlags extends SubmissionFlags {
  readonly workspace?: string;
  readonly json?: boolean;
  readonly color: boolean;
  readonly input?: boolean;
  readonly detailedExitcode?: boolean;
  readonly autoApprove?: boolean;
}

export function addRunCommands(program: Command): void {
  runCommand(program, "plan")
    .description("show what an apply would change")
    .option("--detailed-exitcode", "exit with 2 when there are changes")
    .action(plan);
  runCommand(program, "apply")
    .description("plan, ask for approval, and apply")
    .option("--auto-approve", "do not ask")
    .action(apply);
}

export function runCommand(program: Command, name: string): Command {
  const command = program
    .command(name)
    .addOption(new Option("-w, --workspace <name>", "the workspace, created if it is new").env("PLINTH_WORKSPACE"));
  return addSubmissionFlags(command)
    .option("--json", "print JSON lines")
    .option("--no-color", "print no colour")
    .option("--input <bool>", "whether a question may be asked (default: on a terminal)", trueOrFalse);
}

async function plan(directory: string, flags: RunFlags): Promise<void> {
  const run = await carryOut(directory, flags, { speculative: true });
  process.exitCode = run.status !== "planned" ? 1 : flags.detailedExitcode && run.hasChanges ? 2 : 0;
}

async function apply(directory: string, flags: RunFlags): Promise<void> {
  if (!flags.autoApprove && (flags.json || flags.input === false || !process.stdin.isTTY)) {
    throw new CommandError("An apply needs approval, and there is no terminal to ask on. Pass -auto-approve.");
  }
  const run = await carryOut(directory, flags, { autoApply: flags.autoApprove ?? false });
  process.exitCode = run.status === "applied" ? 0 : 1;
}

export function reportFor({ json, color }: RunFlags): Report {
  return json ? jsonReport() : textReport({ colour: color && process.stdout.isTTY && !process.env.NO_COLOR });
}

export async function carryOut(directory: string, flags: RunFlags, kind: RunRequest): Promise<Run> {
  const { workspace } = flags;
  // There is no default: in the wrong workspace, a plan would delete everything that is there.
  if (!workspace) throw new CommandError("Name the workspace with --workspace or PLINTH_WORKSPACE.");
  const api = new Api(readConnection(process.env));
  const { bundle, request } = await prepareSubmission(directory, flags, process.env);
  const report = reportFor(flags);

  // The run may exist before its id is known, so a signal during the upload is kept for later.
  let signaled = false;
  const restoreSignals = onStopSignal((count) => {
    if (count > 1) process.exit(1);
    signaled = true;
  });
  const submitted = await submitRun(api, workspace, bundle, { ...request, ...kind }).finally(restoreSignals);
  const session = new RunSession(api, submitted.id, report, submitted.operation === "plan");
  if (signaled) session.interrupt(1);
  const following = session.follow({ confirm: !kind.speculative });
  report.started(submitted);

  let run = await following;
  report.finished(run);
  while (run.nextRun !== null) {
    run = await new RunSession(api, run.nextRun, report, true).follow({ confirm: true });
    report.finished(run);
  }
  if (run.status === "applied") {
    const query = run.deployment === null ? "" : `?deployment=${run.deployment}`;
    report.outputs(await api.text(`/v1/workspaces/${encodeURIComponent(workspace)}/outputs${query}`));
  }
  return run;
}
