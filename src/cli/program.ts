import { readFileSync } from "node:fs";
import { Command } from "commander";
import { SettingError } from "../base/setting-reader.js";
import { ApiError, ConnectionError } from "../client/errors.js";
import { MaintenanceError } from "../service/store/maintenance-error.js";
import { ArchiveError } from "../sources/bundles/archive.js";
import { CommandError } from "./command-error.js";
import { addAuditCommand } from "./commands/audit.js";
import { addChangesetCommands } from "./commands/changesets.js";
import { addCheckCommand } from "./commands/check.js";
import { addCompletionCommands } from "./commands/completion.js";
import { addConsoleCommand } from "./commands/console.js";
import { addDoubtCommands } from "./commands/doubts.js";
import { addLoginCommands } from "./commands/login.js";
import { addMaintenanceCommands } from "./commands/maintenance.js";
import { addMigrateCommand } from "./commands/migrate.js";
import { addOutputCommand } from "./commands/output.js";
import { addPeopleCommands } from "./commands/people.js";
import { addPoolCommands } from "./commands/pools.js";
import { addQueryCommand } from "./commands/query.js";
import { addRuleCommands } from "./commands/rules.js";
import { addRunCommands } from "./commands/run.js";
import { addRunsCommands } from "./commands/runs.js";
import { addServerCommands } from "./commands/server.js";
import { addStateChangeCommands } from "./commands/state-changes.js";
import { addStateReadCommands } from "./commands/state-reads.js";
import { addTeamCommands } from "./commands/teams.js";
import { addTestCommand } from "./commands/test.js";
import { addTokenCommands } from "./commands/tokens.js";
import { addTrustCommands } from "./commands/trusts.js";
import { addVariableSetCommands } from "./commands/variable-sets.js";
import { addVariableCommands } from "./commands/variables.js";
import { addWhyCommand } from "./commands/why.js";
import { addWorkspaceCommands } from "./commands/workspaces.js";
import { withExtraFlags } from "./extra-flags.js";
import { withDoubleDashes } from "./flags.js";
import { adviseOnHabits } from "./habits.js";
import { withRemedy } from "./remedies.js";
import { printNote } from "./terminal.js";

const EXPECTED_ERRORS = [CommandError, ApiError, ConnectionError, SettingError, ArchiveError, MaintenanceError];

/** Runs one `plinth` command, which leaves its verdict in `process.exitCode`. */
export async function runCommand(args: readonly string[]): Promise<void> {
  const program = createProgram();
  try {
    await program.parseAsync(withDoubleDashes(program, withExtraFlags(program, args, process.env)), { from: "user" });
  } catch (error) {
    if (!(error instanceof Error && EXPECTED_ERRORS.some((kind) => error instanceof kind))) throw error;
    // A refusal that is made of diagnostics starts with the word already.
    printNote(`Error: ${withRemedy(error, process.env).replace(/^Error: /, "")}`, "red");
    process.exitCode = 1;
  }
}

function createProgram(): Command {
  const { description, version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const program = new Command("plinth").description(description).version(version, "--version");
  program.commandsGroup("Runs:");
  addRunCommands(program);
  addTestCommand(program);
  addQueryCommand(program);
  addRunsCommands(program);
  addWhyCommand(program);
  addChangesetCommands(program);
  addCheckCommand(program);
  addMigrateCommand(program);
  program.commandsGroup("State:");
  addOutputCommand(program);
  addConsoleCommand(program);
  const state = program.command("state").description("read and change a state, and its history");
  addStateReadCommands(state);
  addStateChangeCommands(state);
  addDoubtCommands(program);
  program.commandsGroup("Settings:");
  addWorkspaceCommands(program);
  addVariableCommands(program);
  addVariableSetCommands(program);
  addRuleCommands(program);
  addTrustCommands(program);
  addPoolCommands(program);
  program.commandsGroup("Access:");
  addLoginCommands(program);
  addTokenCommands(program);
  addTeamCommands(program);
  addPeopleCommands(program);
  program.commandsGroup("The service:");
  addServerCommands(program);
  addAuditCommand(program);
  addMaintenanceCommands(program);
  program.commandsGroup("Help:").helpCommand(true);
  addCompletionCommands(program);
  adviseOnHabits(program);
  return program;
}
