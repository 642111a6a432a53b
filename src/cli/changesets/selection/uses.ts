// The parts of a repository that a root uses, and whether a change touches one. Paths are from the repository's top,
// which is itself the empty text.
import { posix } from "node:path";
import { appendTo } from "../../../engine/collections.js";
import { compileGlob, expandBraces, type Segment } from "../../../language/functions/formats/glob.js";
import { FunctionError } from "../../../language/functions/function-error.js";
import type { FileTree } from "../../../sources/bundles/archive.js";
import type { Change } from "./git-changes.js";

/** A file, or a directory with all that is below it. */
export interface Use {
  readonly path: string;
  /** Ends a sentence such as "main.tf has changed, and …". */
  readonly why: string;
  /** Only what matches this below `path` is used. */
  readonly glob?: Glob | undefined;
  /** What lies below `path`, and belongs to another workspace. */
  readonly except?: readonly string[] | undefined;
  /** It may be no path at all, so it is listed only if something is there. */
  readonly isGuess?: boolean;
}

interface Glob {
  readonly text: string;
  readonly segments: readonly Segment[];
}

/** As many as the service takes for one workspace. */
const MOST_PATHS = 1000;
const MOST_LINKS = 40;

export function isWithin(path: string, outer: string): boolean {
  return outer === "" || path === outer || (path.startsWith(outer) && path[outer.length] === "/");
}

/** Undefined for a path that leaves the repository. Accents are composed, as git on macOS gives them. */
export function normalPath(path: string): string | undefined {
  const normal = posix.join(".", path).normalize().replace(/\/$/, "");
  return isWithin(normal, "..") ? undefined : normal === "." ? "" : normal;
}

/** For a pattern of `fileset`: `a/{b,c}/*.json` is `*.json` below `a/b` and below `a/c`. */
export function globUses(directory: string, pattern: string, use: Omit<Use, "path">): Use[] {
  const at = (path: string, glob?: Glob): Use[] => {
    const normal = normalPath(posix.join(directory, path));
    return normal === undefined ? [] : [{ ...use, path: normal, glob }];
  };
  try {
    return expandBraces(posix.normalize(pattern.normalize()).replace(/\/$/, "")).flatMap((alternative) => {
      const segments = compileGlob(alternative);
      const wild = segments.findIndex((segment) => typeof segment !== "string" || segment === "**");
      if (wild < 0) return at(segments.join("/"));
      const text = alternative.split("/").slice(wild).join("/");
      return at(segments.slice(0, wild).join("/"), { text, segments: segments.slice(wild) });
    });
  } catch (error) {
    if (!(error instanceof FunctionError)) throw error;
    // It is no pattern, but may be a name.
    return at(pattern);
  }
}

export function touches({ path: changed, isOpaque }: Change, use: Use): boolean {
  const path = changed.normalize();
  return (isOpaque && isWithin(use.path, path)) || includes(use, path, isOpaque);
}

/** With `orBelow`, it is enough that something below the path could be used. */
function includes({ path: top, glob, except = [] }: Use, path: string, orBelow: boolean): boolean {
  if (!isWithin(path, top) || except.some((other) => isWithin(path, other))) return false;
  return !glob || (path !== top && matches(glob.segments, posix.relative(`/${top}`, `/${path}`).split("/"), orBelow));
}

/** What lies below a directory that matches counts too. */
function matches([segment, ...segments]: readonly Segment[], names: readonly string[], orBelow: boolean): boolean {
  const [name, ...rest] = names;
  if (segment === undefined) return true;
  if (name === undefined) return orBelow;
  if (segment === "**") return matches(segments, names, orBelow) || matches([segment, ...segments], rest, orBelow);
  return (typeof segment === "string" ? segment === name : segment(name)) && matches(segments, rest, orBelow);
}

/** The files that an upload would send. */
export class RepositoryFiles {
  private readonly links = new Map<string, string>();
  private readonly children = new Map<string, string[]>();
  /** By the path with its accents composed. */
  private readonly spellings = new Map([["", "."]]);

  constructor(entries: FileTree) {
    for (const [spelling, entry] of entries) {
      const path = spelling.normalize();
      this.spellings.set(path, spelling);
      appendTo(this.children, parentOf(path), path);
      if (entry.kind === "link") this.links.set(path, entry.target);
    }
  }

  childrenOf(directory: string): readonly string[] {
    return this.children.get(directory) ?? [];
  }

  /**
   * Adds where links lead. With `live/app/provider.tf -> ../../shared/provider.tf`, whoever uses `live/app` also uses
   * `shared/provider.tf`. A use of a path through a link is kept, so that a new target of the link touches it.
   */
  throughLinks(given: readonly Use[]): Use[] {
    const uses = given.map((use) => ({ use, hops: 0 }));
    const keyOf = ({ path, glob, except }: Use): string => JSON.stringify([path, glob?.text, except]);
    const seen = new Set(given.map(keyOf));
    for (const { use, hops } of uses) {
      for (const next of hops < MOST_LINKS ? this.oneLinkOn(use) : []) {
        if (!seen.has(keyOf(next))) uses.push({ use: next, hops: hops + 1 });
        seen.add(keyOf(next));
      }
    }
    return uses.map(({ use }) => use);
  }

  private oneLinkOn(use: Use): Use[] {
    return [...this.links].flatMap(([link, target]): Use[] => {
      const isOnTheWay = isWithin(use.path, link);
      if (!isOnTheWay && !includes(use, link, true)) return [];
      const rest = isOnTheWay ? use.path.slice(link.length) : "";
      const path = normalPath(posix.join(parentOf(link), target, rest));
      // A link to below itself is a loop, and leads nowhere.
      if (path === undefined || isWithin(path, link)) return [];
      const why = isOnTheWay ? use.why : `the link ${link} leads to it`;
      return [{ path, why, glob: isOnTheWay ? use.glob : undefined }];
    });
  }

  /** The uses in the form that the service takes: files and directories, with `*` for any characters. */
  pathsOf(uses: readonly Use[]): string[] {
    const real = uses.filter(({ path, isGuess }) => !isGuess || this.spellings.has(path));
    let paths = outermost(real.flatMap((use) => (use.glob ? patternsOf(use.path, use.glob) : this.without(use))));
    while (paths.length > MOST_PATHS) {
      const depth = (path: string): number => path.split("/").length;
      const deepest = paths.reduce((most, path) => Math.max(most, depth(path)), 0);
      paths = outermost(paths.map((path) => (depth(path) === deepest ? parentOf(path) : path)));
    }
    return paths.map((path) => this.spellings.get(path) ?? path);
  }

  private without({ path, except = [] }: Pick<Use, "path" | "except">): string[] {
    if (except.includes(path)) return [];
    if (!except.some((other) => isWithin(other, path))) return [path];
    return this.childrenOf(path).flatMap((child) => this.without({ path: child, except }));
  }
}

function patternsOf(directory: string, { text }: Glob): string[] {
  const wide = text.replace(/\\(.)|\*\*\/?|\[(?:\\.|[^\]\\])*\]|\?/gs, (_, escaped?: string) => escaped ?? "*");
  return [posix.join(directory, wide.replace(/\*+/g, "*"))];
}

/** Sorted, and without those that lie below another. */
function outermost(paths: readonly string[]): string[] {
  const all = new Set(paths);
  const isBelowAnother = (path: string): boolean =>
    path !== "" && (all.has(parentOf(path)) || isBelowAnother(parentOf(path)));
  return [...all].filter((path) => !isBelowAnother(path)).sort();
}

export function parentOf(path: string): string {
  return path.slice(0, Math.max(path.lastIndexOf("/"), 0));
}
