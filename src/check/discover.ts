import { readdirSync } from "node:fs";
import { dirname, join, parse } from "node:path";
import type { Dialect } from "../engine/dialect.js";
import { compareText } from "../language/values/text.js";
import { isLeftover } from "../sources/bundles/read.js";
import { standsAlone, TERRAGRUNT_FILE } from "./terragrunt.js";
import { loadRoot, type Root, rootsIn } from "./trees.js";

/** Packages and caches, which hold copies of other people's modules. */
const SKIPPED = new Set(["node_modules", ".terragrunt-cache", ".plinth"]);

export interface Discovery {
  /** Each with the directories of the local modules that it needs. */
  readonly roots: readonly (Root & { readonly needs: readonly string[] })[];
  /** The files of Terragrunt. Its units and their modules are not among the roots. */
  readonly terragrunt: readonly string[];
  readonly unreadable: readonly string[];
}

/** Finds the configurations below a directory that no other one there calls. Of a circle of calls, the first is kept. */
export async function discoverRoots(directory: string, dialect?: Dialect): Promise<Discovery> {
  const { candidates, terragrunt, unreadable } = listCandidates(directory, dialect);
  const keyOf = (root: Root): string => `${root.kind} ${root.directory}`;
  const called = new Set<string>();
  const roots: Discovery["roots"][number][] = [];
  for (const candidate of candidates) {
    if (called.has(keyOf(candidate))) continue;
    const loaded = await loadRoot(candidate, parse(directory).root, undefined, dialect);
    for (const other of loaded.called) called.add(keyOf(other));
    const isUnit = terragrunt.some((file) => dirname(file) === candidate.directory);
    if (isUnit || (terragrunt.length > 0 && !standsAlone(candidate, loaded))) continue;
    roots.push({ ...candidate, needs: loaded.called.map((other) => other.directory) });
  }
  return {
    roots: roots.filter((root) => !called.has(keyOf(root))).sort((a, b) => compareText(a.directory, b.directory)),
    terragrunt,
    unreadable,
  };
}

/** Links are not followed: what they lead to is found under its own name, or lies outside. */
function listCandidates(
  top: string,
  dialect: Dialect | undefined,
): { candidates: Root[]; terragrunt: string[]; unreadable: string[] } {
  const candidates: Root[] = [];
  const terragrunt: string[] = [];
  const unreadable: string[] = [];
  const directories = [top];
  for (const directory of directories) {
    try {
      candidates.push(...rootsIn(directory, dialect));
      const entries = readdirSync(directory, { withFileTypes: true });
      const own = entries.find((entry) => !entry.isDirectory() && TERRAGRUNT_FILE.test(entry.name));
      if (own) terragrunt.push(join(directory, own.name));
      const inner = entries.filter((entry) => entry.isDirectory());
      for (const name of inner.map((entry) => entry.name).sort(compareText)) {
        if (!isLeftover(name) && !SKIPPED.has(name)) directories.push(join(directory, name));
      }
    } catch {
      unreadable.push(directory);
    }
  }
  return { candidates, terragrunt, unreadable };
}
