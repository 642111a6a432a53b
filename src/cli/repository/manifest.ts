// `plinth.yaml`, which says which workspace each root of a repository belongs to.
//
// The file comes with the checkout, so anyone who can open a pull request can write it. It therefore only chooses what
// a command asks for, with the caller's own token. `plinth migrate` alone turns its entries into settings.
import { existsSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readNamedFile } from "../files.js";

export const MANIFEST_NAME = "plinth.yaml";

export interface Manifest {
  /** The directory that holds the file: absolute, with links resolved. */
  readonly root: string;
  /** The file itself, absolute. */
  readonly path: string;
  readonly workspaces: readonly ManifestEntry[];
}

/** All paths have forward slashes, are normalized, and stay inside the manifest's root. */
export interface ManifestEntry {
  readonly name: string;
  /** From the manifest's root, which is itself ".". */
  readonly directory: string;
  /** From `directory`, in the order in which they apply. */
  readonly varFiles: readonly string[];
  /** Paths or globs from the manifest's root. A directory stands for all that is below it. */
  readonly watch: readonly string[];
  readonly shareOutputsWith: readonly string[];
  /** The CLI workspace that the entry stands for, which is its `terraform.workspace`. Undefined if it is not stated. */
  readonly terraformWorkspace: string | undefined;
  /** For `plinth migrate`: what `init` was given as `-backend-config`. Files are from `directory`. */
  readonly backendConfig: readonly string[];
  /** Of the entry's name. */
  readonly line: number;
}

/** The nearest manifest in or above the directory, within its git checkout. Throws CommandError if it has mistakes. */
export async function findManifest(startDirectory: string): Promise<Manifest | undefined> {
  if (!existsSync(startDirectory)) return undefined;
  for (let root = realpathSync(resolve(startDirectory)); ; root = dirname(root)) {
    const path = join(root, MANIFEST_NAME);
    if (existsSync(path)) {
      // Most commands run without the file, and then need no YAML parser.
      const { parseManifest } = await import("./manifest-parser.js");
      return parseManifest(path, readNamedFile(path, "The file"));
    }
    if (existsSync(join(root, ".git")) || root === dirname(root)) return undefined;
  }
}

/** The entries for exactly this directory. One below it may be a root of its own, with another state. */
export function entriesAt({ root, workspaces }: Manifest, directory: string): ManifestEntry[] {
  const real = realpathSync(directory);
  return workspaces.filter((entry) => realpathSync(join(root, entry.directory)) === real);
}
