// Asks git what differs between the files on disk and the point where the branch left another.

import { spawnSync } from "node:child_process";
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { isLeftover } from "../../../sources/bundles/read.js";
import { CommandError } from "../../command-error.js";

export interface Change {
  /** From the directory that was asked about. */
  readonly path: string;
  readonly status: "added" | "changed" | "deleted";
  /** It is or was a submodule or a link, so anything below it may differ. */
  readonly isOpaque: boolean;
}

export interface GitChanges {
  /** The merge bases. Branches that were merged into each other have several. */
  readonly bases: readonly string[];
  readonly changes: readonly Change[];
}

const OPAQUE_MODES = ["120000", "160000"];
const DEEPEN = "`git fetch --unshallow`, or `fetch-depth: 0` on GitHub and Gitea, or `GIT_DEPTH: 0` on GitLab";

/** Committed, staged, unstaged and untracked files below `directory`. A rename is a deletion and an addition. */
export function changesSince(directory: string, ref: string): GitChanges {
  const bases = mergeBases(directory, ref);
  // The user's settings could hide a submodule's changes, or list files that were only touched.
  const diff = ["-c", "diff.autoRefreshIndex=true", "diff", "--raw", "-z", "--no-renames", "--ignore-submodules=none"];
  const tracked = bases.flatMap((base) => readRawDiff(git(directory, [...diff, "--relative", base, "--"])));
  // Git ends a repository inside this one with a slash, and does not look into it.
  const isOpaque = (path: string): boolean =>
    path.endsWith("/") || (lstatSync(join(directory, path), { throwIfNoEntry: false })?.isSymbolicLink() ?? false);
  const untracked = git(directory, ["ls-files", "--others", "--exclude-standard", "-z"])
    .split("\0")
    .filter((path) => path !== "")
    .map((path): Change => ({ path: path.replace(/\/$/, ""), status: "added", isOpaque: isOpaque(path) }));
  const isSent = ({ path }: Change): boolean => !path.split("/").some((name) => name === ".plinth" || isLeftover(name));
  const byPath = new Map([...untracked, ...tracked].filter(isSent).map((change) => [change.path, change]));
  return { bases, changes: [...byPath.values()].sort((a, b) => (a.path < b.path ? -1 : 1)) };
}

/** Undefined if the commit has no such file. */
export function fileAt(directory: string, commit: string, path: string): Buffer | undefined {
  const { status, stdout } = run(directory, ["cat-file", "blob", `${commit}:./${path}`]);
  return status === 0 ? stdout : undefined;
}

function mergeBases(directory: string, ref: string): string[] {
  const isShallow = git(directory, ["rev-parse", "--is-shallow-repository"]).trim() === "true";
  const commit = commitOf(directory, ref);
  if (commit === undefined) {
    const remedy = isShallow
      ? `This clone is shallow. Fetch the whole history: ${DEEPEN}.`
      : "Fetch it first. In CI, a branch is usually there only as origin/NAME.";
    throw new CommandError(`--changed-since: git knows no commit "${ref}". ${remedy}`);
  }
  const { status, stdout } = run(directory, ["merge-base", "--all", commit, "HEAD"]);
  if (status === 0) return stdout.toString().trim().split("\n");
  throw new CommandError(
    isShallow
      ? `--changed-since: this shallow clone does not reach back to where HEAD left "${ref}". Fetch the whole history: ${DEEPEN}.`
      : `--changed-since: HEAD and "${ref}" have no commit in common. Name another, or use --all.`,
  );
}

function commitOf(directory: string, ref: string): string | undefined {
  const resolve = (name: string): string | undefined =>
    /^([0-9a-f]+)\n$/.exec(
      `${run(directory, ["rev-parse", "--verify", "--quiet", "--end-of-options", name]).stdout}`,
    )?.[1];
  // In two steps, since the suffix would become a part of a name such as `:/some message`.
  const object = resolve(ref);
  return object && resolve(`${object}^{commit}`);
}

/** Each record is `:OLD_MODE NEW_MODE OLD_HASH NEW_HASH STATUS`, and then the path. */
function readRawDiff(text: string): Change[] {
  return Array.from(
    text.matchAll(/:(\d+) (\d+) \S+ \S+ (\w)\0([^\0]+)\0/g),
    ([, before, after, letter, path = ""]) => ({
      path,
      status: letter === "A" ? "added" : letter === "D" ? "deleted" : "changed",
      isOpaque: OPAQUE_MODES.some((mode) => mode === before || mode === after),
    }),
  );
}

function git(directory: string, args: readonly string[]): string {
  const { status, stdout, stderr } = run(directory, args);
  if (status === 0) return stdout.toString();
  throw new CommandError(`--changed-since needs a git checkout; --all does not. Git says: ${stderr.toString().trim()}`);
}

function run(directory: string, args: readonly string[]): { status: number | null; stdout: Buffer; stderr: Buffer } {
  const result = spawnSync("git", args, { cwd: directory, maxBuffer: Number.POSITIVE_INFINITY, input: "" });
  if (!result.error || result.status !== null) return result;
  const message = `--changed-since needs git, which cannot be started (${result.error.message}). Install it, or use --all.`;
  throw new CommandError(message, { cause: result.error });
}
