import { type Command, Option } from "commander";
import { clientCommand, withApproval } from "../client/command.js";
import { connect } from "../client/connection.js";
import { collect } from "../flags.js";
import type { ApprovalFlags } from "../questions.js";

export interface MigrateFlags extends ApprovalFlags {
  readonly out?: boolean;
  readonly backendConfig?: string[];
  readonly env?: string[];
  readonly detailedExitcode?: boolean;
}

export function addMigrateCommand(program: Command): void {
  withApproval(clientCommand(program, "migrate", "move a repository's states into workspaces, and write plinth.yaml"))
    .argument("[directory]", "a repository, or any directory in one", ".")
    .option("--backend-config <name=value|file>", "complete the backends' blocks, as for `init`", collect)
    .option("--env <name[=value]>", "pass an environment variable to the closing plans", collect)
    .option("--detailed-exitcode", "exit with 2 when a closing plan has changes")
    .addOption(new Option("--out", "push the states back to their backends").conflicts(["env", "detailedExitcode"]))
    .action(migrate);
}

async function migrate(directory: string, flags: MigrateFlags): Promise<void> {
  // On Node 20, the AWS SDK would advise an upgrade in the middle of the report.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = "true";
  const { findScope } = await import("../migrate/repository.js");
  const scope = await findScope(directory, flags.backendConfig ?? []);
  const move = flags.out
    ? (await import("../migrate/move-out.js")).moveOut
    : (await import("../migrate/move-in.js")).moveIn;
  await move(connect(), scope, flags);
}
