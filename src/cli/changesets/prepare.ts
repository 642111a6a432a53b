// Turns a repository and the flags of `plan` or `apply` into one upload and a changeset's request.

import { realpathSync, statSync } from "node:fs";
import { join, posix, relative } from "node:path";
import { matches } from "../../base/wildcards.js";
import type { Client } from "../../client/client.js";
import type { Input } from "../../client/operations.js";
import { optionConflicts } from "../../engine/run-options.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { listDirectory } from "../../sources/bundles/pack.js";
import { firstFew } from "../checkout/first-few.js";
import { repositoryOf } from "../checkout/git-ignored.js";
import { Upload } from "../checkout/upload.js";
import { checkWorkspaceFits } from "../checkout/workspace-fit.js";
import { CommandError } from "../command-error.js";
import { readNamedFile } from "../files.js";
import { findManifest, MANIFEST_NAME, type Manifest } from "../repository/manifest.js";
import { freshInputs, pathInside } from "../submission.js";
import { printNote } from "../terminal.js";
import type { ChangesetFlags } from "./flags.js";
import { type ListedRoot, selectRoots } from "./selection/select.js";

export type ChangesetRequest = NonNullable<NonNullable<Input<"createChangeset">["form"]>["options"]>;

export interface PreparedChangeset {
  readonly request: ChangesetRequest;
  readonly bundle: Buffer;
  /** Sentences on what will not be planned, such as a root that no entry lists. They have been printed. */
  readonly notes: readonly string[];
}

/** Selects the roots, makes the checks of a single plan for each, and packs the repository. */
export async function prepareChangeset(
  client: Client,
  directory: string,
  flags: ChangesetFlags,
): Promise<PreparedChangeset> {
  const [conflict] = optionConflicts({ minimalRefresh: flags.minimalRefresh, refresh: flags.refresh });
  if (conflict !== undefined) throw new CommandError(conflict);
  const manifest = await manifestFor(directory);
  const isWanted = narrowing(manifest, flags.workspacePatterns);
  const { textVariables, env } = freshInputs(flags, process.env);
  const reviewed = flags.reviewed === undefined ? [] : await plannedIn(client, flags.reviewed);
  const listing = listDirectory(manifest.root);
  const selected = await selectRoots(manifest, listing, {
    all: flags.all,
    changedSince: flags.changedSince,
    withPaths: flags.reviewed !== undefined || !flags.autoApprove,
    inputs: {
      env: new Map(Object.entries(env)),
      variables: new Map(Object.entries(textVariables).map(([name, text]) => [name, { kind: "text", text }])),
    },
  });
  const configurations = selected.roots.flatMap(({ configuration: each }) =>
    each instanceof CommandError ? [] : each,
  );
  const upload = await Upload.of(listing, configurations, variableFilesOf(manifest));

  const wanted = selected.roots.filter(({ entry }) => isWanted(entry.name));
  const isChosen = ({ entry, reasons }: ListedRoot): boolean => reasons.length > 0 || reviewed.includes(entry.name);
  for (const name of Object.keys(textVariables)) await checkDeclared(name, wanted.filter(isChosen));
  const problems = await Promise.all(wanted.map((root) => problemOf(client, upload, root)));
  const notes = [...selected.notes];
  for (const [index, root] of wanted.entries()) {
    const { entry } = root;
    const problem = problems[index];
    if (problem === undefined) continue;
    if (isChosen(root)) throw new CommandError(`${entry.name}: ${problem}`);
    // One that nobody has asked for must not stop the others.
    notes.push(`${entry.name} is not planned from these files, even as a reader. ${problem}`);
  }
  for (const name of reviewed.filter((each) => !manifest.workspaces.some((entry) => entry.name === each))) {
    notes.push(`The workspace ${name} was reviewed, but is not in ${MANIFEST_NAME}, so it is not applied.`);
  }
  const bundle = await upload.pack();
  upload.printNotes({ inFull: false });
  for (const note of notes) printNote(note, "yellow");
  const request: ChangesetRequest = {
    workspaces: wanted.filter((_, index) => problems[index] === undefined).map(entryOf),
    bundlePath: pathInside(repositoryOf(manifest.root) ?? manifest.root, manifest.root),
    textVariables,
    env,
    refresh: flags.minimalRefresh ? "minimal" : flags.refresh,
    parallelism: flags.parallelism,
    message: flags.message,
    labels: flags.label && Object.fromEntries(flags.label),
  };
  return { request, bundle, notes };
}

async function manifestFor(directory: string): Promise<Manifest> {
  if (!statSync(directory, { throwIfNoEntry: false })?.isDirectory()) {
    throw new CommandError(`"${directory}" is not a directory.`);
  }
  const manifest = await findManifest(directory);
  if (!manifest) {
    throw new CommandError(`There is no ${MANIFEST_NAME} in or above "${directory}". \`plinth migrate\` writes one.`);
  }
  // `plinth apply --all live/dev` reads as if it would leave the other directories alone.
  if (directory !== "." && realpathSync(directory) !== manifest.root) {
    const whole = `A changeset takes all of ${relative(".", manifest.path)}, and "${directory}" does not narrow it.`;
    throw new CommandError(`${whole} Leave the directory out, and use -w PATTERN.`);
  }
  return manifest;
}

function narrowing({ workspaces }: Manifest, patterns: readonly string[] | undefined): (name: string) => boolean {
  if (patterns === undefined) return () => true;
  const names = workspaces.map(({ name }) => name);
  const idle = patterns.length === 0 ? "" : patterns.find((pattern) => !names.some((name) => matches(pattern, name)));
  if (idle !== undefined) {
    throw new CommandError(`-w "${idle}" matches no workspace of ${MANIFEST_NAME}.${didYouMean(idle, names)}`);
  }
  return (name) => patterns.some((pattern) => matches(pattern, name));
}

/** The service chooses these again by itself. */
async function plannedIn(client: Client, changesetId: string): Promise<string[]> {
  const { runs } = await client.call("getChangeset", { params: { changesetId } });
  return runs.filter(({ role, runId }) => role !== "outside" && runId !== null).map(({ workspace }) => workspace);
}

/** They are sent whatever `.terraformignore` says, as that of a `-var-file` is. */
function variableFilesOf({ root, workspaces }: Manifest): Map<string, Buffer> {
  const paths = workspaces.flatMap(({ directory, varFiles }) => varFiles.map((file) => posix.join(directory, file)));
  return new Map(Array.from(new Set(paths), (path) => [path, readNamedFile(join(root, path), "The variable file")]));
}

/** Each run would fail by itself, but by then an apply has changed the other workspaces. */
async function checkDeclared(variable: string, roots: readonly ListedRoot[]): Promise<void> {
  const lacking: string[] = [];
  for (const { entry, configuration } of roots) {
    const root = configuration instanceof CommandError ? undefined : (await configuration.load()).trees[0]?.modules[0];
    if (root && !root.module.variables.has(variable)) lacking.push(entry.name);
  }
  if (lacking.length === 0) return;
  throw new CommandError(
    `-var ${variable} goes to every workspace, but is not declared in ${firstFew(lacking)}. ` +
      `Narrow the changeset with -w, or set TF_VAR_${variable}, which a root need not declare.`,
  );
}

async function problemOf(client: Client, upload: Upload, root: ListedRoot): Promise<string | undefined> {
  const { entry, configuration } = root;
  if (configuration instanceof CommandError) return `"${entry.directory}" has no configuration files.`;
  try {
    await upload.check(configuration, { withTests: false });
    await checkWorkspaceFits(client, entry.name, configuration, process.env, entry);
    return undefined;
  } catch (error) {
    if (error instanceof CommandError) return error.message;
    throw error;
  }
}

function entryOf({ entry, reasons, paths }: ListedRoot): ChangesetRequest["workspaces"][number] {
  const { name, directory, varFiles } = entry;
  return { name, directory, varFiles, reasons, paths, onlyAsReader: reasons.length === 0 };
}
