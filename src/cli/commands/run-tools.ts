import { randomUUID } from "node:crypto";
import type { Command } from "commander";
import { type ClientFlags, clientCommand } from "../client/command.js";
import { connect } from "../client/connection.js";
import { reportFor } from "../report.js";
import { RunFollower } from "../run-follower.js";
import { addInputFlags, freshInputs, type SubmissionFlags } from "../submission.js";
import { print, printNote } from "../terminal.js";

export function addRunTools(runs: Command): void {
  addInputFlags(clientCommand(runs, "rerun <id>", "plan a run's configuration again, to repair drift or to revert"))
    .option("--speculative", "as a plan that is never applied")
    .option("--message <text>", "why")
    .action(rerun);
  runs.command("provider-log <id>").description("print what the providers logged under TF_LOG").action(providerLog);
}

type RerunFlags = ClientFlags & SubmissionFlags & { readonly speculative?: boolean; readonly message?: string };

async function rerun(runId: string, flags: RerunFlags): Promise<void> {
  const client = connect();
  const body = { ...freshInputs(flags, process.env), speculative: flags.speculative, message: flags.message };
  const started = await client.call("rerun", { params: { runId }, headers: { "idempotency-key": randomUUID() }, body });
  const run = await new RunFollower(client, reportFor(flags, client.url)).join(started);
  process.exitCode = run.status === "planned" ? 0 : 1;
  if (run.status === "planned" && run.hasChanges && !run.speculative)
    printNote(`To apply it: plinth runs apply ${run.id}`);
}

async function providerLog(runId: string): Promise<void> {
  print((await connect().text("getProviderLog", { params: { runId } })).trimEnd());
}
