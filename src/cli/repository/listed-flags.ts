// Fills in the flags that `plinth.yaml` makes needless.
import { statSync } from "node:fs";
import { join, relative } from "node:path";
import type { Command } from "commander";
import type { ClientFlags } from "../client/command.js";
import { CommandError } from "../command-error.js";
import type { SubmissionFlags } from "../submission.js";
import { entriesAt, findManifest } from "./manifest.js";

/** With any of these, a command is not about the workspace of one directory. */
const OTHER_SUBJECTS = ["all", "changedSince", "reviewed", "awaitingMe", "set"];

/** These leave the workspace's state alone, so a shared module may borrow a listed workspace for them. */
const STATELESS = ["validate", "test"];

/**
 * With the entry `prod-app: {directory: live/app, varFiles: [prod.tfvars]}`, these two are the same in `live/app`:
 *
 *     plinth plan -var a=b
 *     plinth plan -w prod-app --root ../.. -var-file prod.tfvars -var a=b
 */
export async function applyManifest(command: Command): Promise<void> {
  const flags = command.opts<ClientFlags & SubmissionFlags>();
  if (OTHER_SUBJECTS.some((name) => command.getOptionValue(name) !== undefined)) return;
  // As in `plinth workspace show NAME`.
  if (command.parent?.name() === "workspace" && command.args.length > 0) return;
  const uploads = command.options.some(({ long }) => long === "--root");
  const directory: string = uploads ? command.processedArgs[0] : ".";
  // `plinth apply FILE` has all of this in its saved plan.
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) return;
  const manifest = await findManifest(directory);
  if (!manifest) return;

  const here = entriesAt(manifest, directory);
  const named = manifest.workspaces.find(({ name }) => name === flags.workspace);
  const refuse = (line: number, fact: string): never => {
    const origin = command.getOptionValueSource("workspace") === "env" ? "PLINTH_WORKSPACE" : "-w";
    throw new CommandError(`${origin} names ${flags.workspace}, but ${relative(".", manifest.path)}:${line} ${fact}.`);
  };
  const [first] = here;
  if (!first) {
    if (!named || !uploads || STATELESS.includes(command.name())) return;
    return refuse(named.line, `gives that workspace the directory "${named.directory}"`);
  }
  const names = here.map(({ name }) => name);
  if (flags.workspace && !names.includes(flags.workspace)) {
    refuse(first.line, `gives "${first.directory}" to ${names.join(" and ")}`);
  }

  const set = (name: string, value: unknown): Command => command.setOptionValueWithSource(name, value, "config");
  if (uploads && flags.root === undefined) set("root", manifest.root);
  const entry = here.length === 1 ? first : named;
  if (!entry) {
    set("listedWorkspaces", names);
    return;
  }
  set("workspace", entry.name);
  if (!uploads) return;
  // The root has its links resolved, and the directory must be seen to lie inside it.
  const listed = join(manifest.root, entry.directory);
  if (command.getOptionValueSource("root") === "config") command.processedArgs[0] = relative(".", listed) || ".";
  set("listedEntry", entry);
  set("var", [...entry.varFiles.map((file) => ({ file: relative(".", join(listed, file)) })), ...(flags.var ?? [])]);
}
