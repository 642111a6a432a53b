// Decides which roots a set of changes selects, and says why.

import { posix } from "node:path";
import { isConfigurationName } from "../../../base/configuration-files.js";
import { appendTo } from "../../../engine/collections.js";
import { counted } from "../../../engine/render/lines.js";
import { MANIFEST_NAME, type Manifest } from "../../repository/manifest.js";
import type { Change, GitChanges } from "./git-changes.js";
import { manifestChanges } from "./manifest-changes.js";
import type { RootUses } from "./root-uses.js";
import { parentOf, type RepositoryFiles, touches } from "./uses.js";

export interface ChangedRoots {
  /** By workspace. One that is not selected has none. */
  readonly reasons: ReadonlyMap<string, readonly string[]>;
  /** What has changed and will not be planned. */
  readonly notes: readonly string[];
}

/** The service takes 20 reasons of 1,000 characters. */
const MOST_REASONS = 8;
const LONGEST_REASON = 900;
const VERBS = { added: "is new", changed: "has changed", deleted: "was deleted" } as const;

/** `roots` has every entry of the manifest. */
export function changedRoots(
  manifest: Manifest,
  roots: ReadonlyMap<string, RootUses>,
  files: RepositoryFiles,
  { bases, changes }: GitChanges,
): ChangedRoots {
  const hasChanged = (path: string): boolean =>
    files.throughLinks([{ path, why: "" }]).some((use) => changes.some((change) => touches(change, use)));
  const entries = hasChanged(MANIFEST_NAME) ? manifestChanges(manifest, bases) : undefined;
  const ignoreFile = hasChanged(".terraformignore")
    ? [".terraformignore has changed, which decides what is sent."]
    : [];
  const reasons = new Map<string, string[]>();
  for (const [name, root] of changes.length > 0 ? roots : []) {
    const entry = entries?.added.has(name) ? "is new" : entries?.edited.has(name) ? "has changed" : undefined;
    const all = [
      ...(entry ? [`Its entry in ${MANIFEST_NAME} ${entry}.`] : []),
      ...root.unsure.slice(0, 2),
      ...ignoreFile,
      ...fileReasons(root, changes),
    ];
    if (all.length > 0) reasons.set(name, firstReasons(all));
  }
  const removed = (entries?.removed ?? []).map(
    (name) =>
      `The workspace ${name} is no longer in ${MANIFEST_NAME}. It is not planned, and its objects stay. ` +
      `To delete them, run \`plinth destroy -w ${name}\` from a commit that still has it.`,
  );
  return { reasons, notes: [...removed, ...unusedModules(roots, files, changes)] };
}

/** One for each way in which changed files are used. */
function fileReasons({ uses }: RootUses, changes: readonly Change[]): string[] {
  const byUse = new Map<string, Change[]>();
  for (const change of changes) {
    const use = uses.find((each) => touches(change, each));
    if (use) appendTo(byUse, use.why, change);
  }
  return [...byUse].flatMap(([why, [first, ...others]]) => {
    const more = others.length > 0 ? ` The same goes for ${counted(others.length, "more file")}.` : "";
    return first ? `${first.path} ${VERBS[first.status]}, and ${why}.${more}` : [];
  });
}

function firstReasons(all: readonly string[]): string[] {
  const rest = all.length > MOST_REASONS ? [`There are ${all.length - MOST_REASONS + 1} more reasons.`] : [];
  const shortened = (text: string): string =>
    text.length > LONGEST_REASON ? `${[...text].slice(0, LONGEST_REASON).join("")}…` : text;
  return [...all.slice(0, MOST_REASONS - rest.length).map(shortened), ...rest];
}

/** Configuration that has changed where no run would read it: a new root, most likely. */
function unusedModules(
  roots: ReadonlyMap<string, RootUses>,
  files: RepositoryFiles,
  changes: readonly Change[],
): string[] {
  const modules = new Set([...roots.values()].flatMap((root) => root.modules));
  const uses = [...roots.values()].flatMap((root) => root.uses);
  // Such as the target of a link.
  const isUsedAlone = (path: string): boolean => uses.some((use) => use.path === path);
  const directories = changes
    .map(({ path }) => path.normalize())
    .filter((path) => isConfiguration(path) && !modules.has(parentOf(path)) && !isUsedAlone(path))
    .map(parentOf)
    .filter((directory) => files.childrenOf(directory).some(isConfiguration));
  return Array.from(
    new Set(directories),
    (directory) =>
      `${directory || "The top directory"} has changed, but no workspace of ${MANIFEST_NAME} has it as its root or calls it, ` +
      "so it is not planned. If it is a root, add it with `plinth migrate`.",
  );
}

function isConfiguration(path: string): boolean {
  return isConfigurationName(posix.basename(path));
}
