/**
 * Tells which files of a repository a root module uses, so that a change to any other does not hold its reviewed apply.
 *
 *     live/app/main.tf, live/app/boot.sh     used: in the root's directory
 *     live/app/db/main.tf                    not used: another module, which the root does not call
 *     modules/web/templates/page.html        used: below a module that it calls
 *     scripts/deploy.sh                      used if the request names it, or if the plan runs any command
 *     live/network/main.tf, README.md        not used
 *
 * A command can open any file, so for a plan that has one, only other modules' configuration and prose are left out.
 * The same goes if the request does not say which files the root reads: a template can change without a trace in the
 * plans, when its result was unknown at the review.
 */
import { posix } from "node:path";
import { matches } from "../../base/wildcards.js";
import { isConfiguration, type SourceTree } from "./source-tree.js";

export interface Usage {
  /** The directories of the local modules that the root calls, from its own. */
  readonly modules: readonly string[];
  readonly varFiles: readonly string[];
  /** Further files, directories and patterns, from the top of the bundle. Undefined if nobody has said. */
  readonly paths: readonly string[] | undefined;
  readonly runsCommands: boolean;
}

const NO_COMMAND_INPUT = /(\.md|^plinth\.yaml)$/;

export function usedFiles(tree: SourceTree, usage: Usage): Set<string> {
  const { modules, varFiles, paths = [] } = usage;
  const mayOpenAny = usage.runsCommands || usage.paths === undefined;
  const fromRoot = (path: string): string => tree.realPath(posix.join(tree.root, path));
  const loaded = new Set([tree.root, ...modules.map(fromRoot)]);
  const moduleDirectories = new Set([...tree.files.keys()].filter(isConfiguration).map(posix.dirname));
  const patterns = paths.filter((path) => path.includes("*")).map((path) => path.replaceAll("**/", "*"));
  const named = new Set([...varFiles.map(fromRoot), ...paths.map((path) => tree.realPath(posix.join(path, ".")))]);

  function isUsed(path: string): boolean {
    const places = [path, ...directoriesAbove(path)];
    if (places.some((place) => named.has(place) || patterns.some((pattern) => matches(pattern, place)))) return true;
    const owner = places.find((place) => loaded.has(place) || moduleDirectories.has(place));
    if (owner !== undefined && loaded.has(owner)) return true;
    return mayOpenAny && tree.files.get(path)?.kind === "other" && !NO_COMMAND_INPUT.test(path);
  }

  // A link to a directory brings that directory's files with it, which may hold further links.
  for (;;) {
    const used = [...tree.files.keys()].filter(isUsed);
    const linked = used.filter((path) => tree.files.get(path)?.linkTarget !== undefined).map(tree.realPath);
    if (linked.every((target) => named.has(target))) return new Set(used);
    for (const target of linked) named.add(target);
  }
}

/** The nearest first, and "." last. */
function directoriesAbove(path: string): string[] {
  const parent = posix.dirname(path);
  return parent === "." ? [parent] : [parent, ...directoriesAbove(parent)];
}
