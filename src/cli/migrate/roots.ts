// A root of the repository, loaded for one of its workspaces.

import { existsSync } from "node:fs";
import { join, parse, resolve } from "node:path";
import { earlyEvaluator } from "../../check/static-values.js";
import { loadRoot, type Tree } from "../../check/trees.js";
import { ApiError } from "../../client/errors.js";
import type { ModuleNode } from "../../engine/config/configuration.js";
import type { Dialect } from "../../engine/dialect.js";
import { formatRange } from "../../language/syntax/source.js";
import { DEFAULT_WORKSPACE } from "../../providers/backends/kinds.js";
import type { RemoteStateOptions } from "../../providers/builtin/remote-state/backend.js";
import { dialectOfLockFile, lockFileName } from "../../sources/providers/lock-file.js";
import { CommandError } from "../command-error.js";
import { readNamedFile } from "../files.js";
import type { Manifest, ManifestEntry } from "../repository/manifest.js";
import { RootBackend } from "./root-backend.js";

export type Entry = Omit<ManifestEntry, "line">;

export interface Repository {
  /** Without entries, if the file is yet to be written. */
  readonly manifest: Manifest;
  /** The command's `-backend-config`. */
  readonly backendConfig: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

export interface LoadedEntry {
  readonly tree: Tree;
  readonly node: ModuleNode;
  /** That of the CLI which wrote the root's lock file. */
  readonly dialect: Dialect | undefined;
  readonly options: RemoteStateOptions;
}

/** What went wrong for one root, or one of its workspaces. The others go on. */
export interface Failure {
  readonly workspace: string | null;
  readonly directory: string;
  readonly error: string;
}

/** Throws again what is not a failure of one root, such as a service that is away. */
export function failureOf(workspace: string | null, directory: string, error: unknown): Failure {
  if (error instanceof CommandError || error instanceof ApiError) return { workspace, directory, error: error.message };
  throw error;
}

/** Only an error that leaves no root module stops this. Any other is for the closing plan to report. */
export async function loadEntry({ manifest, env }: Repository, entry: Entry): Promise<LoadedEntry> {
  const directory = join(manifest.root, entry.directory);
  const inputs = {
    env: new Map(Object.entries(env)),
    varFiles: entry.varFiles.map((file) => resolve(directory, file)),
  };
  const lockFile = join(directory, lockFileName);
  const dialect = existsSync(lockFile)
    ? dialectOfLockFile(readNamedFile(lockFile, "The lock file").toString())
    : undefined;
  const { trees, diagnostics } = await loadRoot({ kind: "module", directory }, parse(directory).root, inputs, dialect);
  const [tree] = trees;
  const node = tree?.modules[0];
  if (tree && node) {
    return { tree, node, dialect, options: { env, workingDirectory: directory, readableDirectories: [manifest.root] } };
  }
  const { subject, summary, detail } = diagnostics.find(({ severity }) => severity === "error") ?? {};
  const place = subject ? `${`/${formatRange(subject)}`.replace(join(manifest.root, "/"), "")}: ` : "";
  throw new CommandError(`${place}${summary}. ${detail}`);
}

export function backendOf(
  repository: Repository,
  entry: Entry,
  { tree, node, options }: LoadedEntry,
): Promise<RootBackend> {
  const early = earlyEvaluator(tree.inputs, options, { workspace: entry.terraformWorkspace ?? DEFAULT_WORKSPACE });
  const block = node.module.backend;
  return RootBackend.open(
    block && {
      block,
      evaluate: (expression, diagnostics) => early.evaluate(expression, node, diagnostics),
      flags: repository.backendConfig,
      listed: entry.backendConfig,
    },
    options,
    entry.directory,
    entry.terraformWorkspace,
    tree.encryption,
  );
}
