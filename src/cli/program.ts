import { readFileSync } from "node:fs";
import { Command } from "commander";
import { MaintenanceError } from "../service/store/maintenance-error.js";
import { ArchiveError } from "../sources/bundles/archive.js";
import { SettingError } from "../sources/setting-reader.js";
import { CommandError } from "./command-error.js";
import { addMaintenanceCommands } from "./commands/maintenance.js";
import { addRunCommands } from "./commands/run.js";
import { addServerCommands } from "./commands/server.js";
import { addTestCommand } from "./commands/test.js";
import { withDoubleDashes } from "./flags.js";

/** Runs one `plinth` command, which leaves its verdict in `process.exitCode`. */
export async function runCommand(args: readonly string[]): Promise<void> {
  const { description, version } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8"));
  const program = new Command("plinth").description(description).version(version, "--version");
  addServerCommands(program);
  addMaintenanceCommands(program);
  addRunCommands(program);
  addTestCommand(program);
  try {
    await program.parseAsync(withDoubleDashes(program, args), { from: "user" });
  } catch (error) {
    if (![CommandError, SettingError, ArchiveError, MaintenanceError].some((kind) => error instanceof kind)) {
      throw error;
    }
    console.error(`Error: ${(error as Error).message}`);
    process.exitCode = 1;
  }
}
