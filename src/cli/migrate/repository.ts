// Finds what a move is about: the repository, and its roots in or below one directory.
import { existsSync, realpathSync, statSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { discoverRoots } from "../../check/discover.js";
import { TERRAGRUNT_REFUSAL } from "../../check/terragrunt.js";
import { rootsIn } from "../../check/trees.js";
import { relativePath } from "../../engine/config/files.js";
import { compareText } from "../../language/values/text.js";
import { repositoryOf } from "../checkout/git-ignored.js";
import { CommandError } from "../command-error.js";
import { findManifest, MANIFEST_NAME } from "../repository/manifest.js";
import { overrides } from "./backend-settings.js";
import { isBackendArgument } from "./root-backend.js";
import type { Repository } from "./roots.js";

export interface Scope {
  readonly repository: Repository;
  /** The root modules, from the top of the repository. Those that plinth.yaml lists are among them. */
  readonly directories: readonly string[];
  /** A sentence for each directory that is passed over. */
  readonly notes: readonly string[];
}

export async function findScope(given: string, backendConfig: readonly string[]): Promise<Scope> {
  if (!statSync(given, { throwIfNoEntry: false })?.isDirectory())
    throw new CommandError(`"${given}" is not a directory.`);
  // A misspelt name would otherwise be passed over by every root.
  const unknown = backendConfig
    .flatMap((item) => [...overrides(item, ".", {})])
    .find(([name, value]) => !isBackendArgument(name) && !(value.kind === "string" && value.value === ""));
  if (unknown) throw new CommandError(`-backend-config: no backend has an argument "${unknown[0]}".`);

  const start = realpathSync(given);
  const { roots, terragrunt, unreadable } = await discoverRoots(start);
  const [unit] = terragrunt;
  if (unit !== undefined) throw new CommandError(`${relativePath(start, unit)}: ${TERRAGRUNT_REFUSAL}`);
  const found = await findManifest(start);
  const root =
    found?.root ??
    repositoryOf(start) ??
    holderOf(
      start,
      roots.flatMap(({ needs }) => needs),
    );
  const manifest = found ?? { root, path: join(root, MANIFEST_NAME), workspaces: [] };

  const listed = manifest.workspaces.map(({ directory }) => join(root, directory)).filter((path) => holds(start, path));
  const linked = new Set(listed.map((path) => realpathSync(path)));
  const unlisted = roots.map(({ directory }) => directory).filter((path) => !linked.has(path));
  const notes = unreadable.map((path) => `${relativePath(root, path)} cannot be read, and is passed over.`);
  const directories = [...new Set([...listed, ...unlisted])].sort(compareText).flatMap((path) => {
    const reason = reasonToPassOver(root, path);
    if (reason === undefined) return relativePath(root, path);
    notes.push(`${relativePath(root, path)} is passed over, since ${reason}.`);
    return [];
  });
  if (directories.length + notes.length === 0)
    throw new CommandError(`No directory in "${given}" holds a root module.`);
  const env = Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) => (value ? [[name, value]] : [])),
  );
  return { repository: { manifest, backendConfig, env }, directories, notes };
}

function reasonToPassOver(root: string, directory: string): string | undefined {
  const kinds = rootsIn(realpathSync(directory)).map(({ kind }) => kind);
  if (!kinds.includes("module")) {
    return kinds.includes("stack") ? "it is a stack, which has no backend" : "it has no configuration files";
  }
  for (let path = directory; path !== root; path = dirname(path)) {
    const own = [MANIFEST_NAME, ".git"].find((name) => existsSync(join(path, name)));
    if (own) return `${relativePath(root, path)} has a ${own} of its own`;
  }
  return undefined;
}

function holds(outer: string, inner: string): boolean {
  return join(inner, sep).startsWith(join(outer, sep));
}

/** The nearest directory, from `start` upwards, that holds the local modules. */
function holderOf(start: string, modules: readonly string[]): string {
  const isEnough = modules.every((path) => holds(start, path)) || dirname(start) === dirname(dirname(start));
  return isEnough ? start : holderOf(dirname(start), modules);
}
