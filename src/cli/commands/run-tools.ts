import { randomUUID } from "node:crypto";
import type { Command } from "commander";
import { failuresOf } from "../../client/gates.js";
import { type ClientFlags, clientCommand } from "../client/command.js";
import { connect } from "../client/connection.js";
import { reportFor } from "../report.js";
import { RunFollower } from "../run-follower.js";
import { addInputFlags, freshInputs, type SubmissionFlags } from "../submission.js";
import { printJson, printRaw } from "../terminal.js";

export function addRunTools(runs: Command): void {
  addInputFlags(clientCommand(runs, "rerun <id>", "plan a run's configuration again, to repair drift or to revert"))
    .option("--speculative", "as a plan that is never applied")
    .option("--message <text>", "a note to keep with the run")
    .action(rerun);
  clientCommand(runs, "provider-log <id>", "print what the providers logged under TF_LOG").action(providerLog);
}

type RerunFlags = ClientFlags & SubmissionFlags & { readonly speculative?: boolean; readonly message?: string };

async function rerun(runId: string, flags: RerunFlags): Promise<void> {
  const client = connect();
  const body = { ...freshInputs(flags, process.env), speculative: flags.speculative, message: flags.message };
  const run = await new RunFollower(client, reportFor(flags, client.url)).start(() =>
    client.call("rerun", { params: { runId }, headers: { "idempotency-key": randomUUID() }, body }),
  );
  process.exitCode = run.status === "planned" && failuresOf(run).length === 0 ? 0 : 1;
}

async function providerLog(runId: string, { json }: ClientFlags): Promise<void> {
  const log = await connect().text("getProviderLog", { params: { runId } });
  if (json) printJson({ log });
  else printRaw(log);
}
