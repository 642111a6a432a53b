// The file of `-generate-config-out`.
import { lstatSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import type { Command } from "commander";
import { messageOf } from "../base/thrown.js";
import type { Run } from "../client/schema.js";
import { connect } from "./client/connection.js";
import { CommandError } from "./command-error.js";
import { printNote } from "./terminal.js";

export interface GenerationFlags {
  readonly generateConfigOut?: string;
}

export function withGenerationFlag(command: Command, what: string): Command {
  return command.option("--generate-config-out <file>", `write ${what} to this new file`);
}

/** Before the run, so that none is made in vain. */
export function checkFileIsNew(path: string): void {
  if (path === "" || !statSync(dirname(path), { throwIfNoEntry: false })?.isDirectory()) {
    throw new CommandError(`-generate-config-out needs a file in a directory that exists, and "${path}" is not one.`);
  }
  if (lstatSync(path, { throwIfNoEntry: false })) {
    throw new CommandError(`"${path}" exists, and -generate-config-out writes only a new file. Choose another name.`);
  }
}

export async function writeGeneratedConfig({ id, status }: Run, path: string): Promise<void> {
  if (status !== "planned") return;
  const text = await connect().text("getPlan", { params: { runId: id }, query: { format: "config" } });
  if (text === "") {
    printNote(`There was nothing to generate, so "${path}" was not written.`);
    return;
  }
  try {
    // The file may have appeared during the run.
    writeFileSync(path, text, { flag: "wx" });
  } catch (cause) {
    const remedy = `GET /v1/runs/${id}/plan?format=config has the text.`;
    throw new CommandError(`The blocks cannot be written to "${path}": ${messageOf(cause)}. ${remedy}`, { cause });
  }
  printNote(`The generated blocks are in "${path}". Review them, then plan and apply with that file in the module.`);
}
