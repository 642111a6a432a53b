import { isUtf8 } from "node:buffer";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import { decodeFile } from "../../engine/config/files.js";
import { type ChangedFile, changedFiles } from "./changed-files.js";
import { changedNames } from "./changed-names.js";
import { diffLines } from "./line-diff.js";
import { maskerOf } from "./masking.js";
import { type FileKind, isConfiguration, type Layout, SourceTree, type TreeFile } from "./source-tree.js";
import { type Usage, usedFiles } from "./used-files.js";
import { visibleName, visibleText } from "./visible.js";

export const omissions = ["needs_secrets", "binary", "too_large", "not_asked"] as const;
type Omission = (typeof omissions)[number];

export interface FileReview {
  readonly path: string;
  readonly previousPath: string | null;
  readonly status: "added" | "changed" | "removed";
  readonly kind: FileKind;
  readonly diff: string | null;
  readonly omitted: Omission | null;
  readonly notes: readonly string[];
}

export interface ComparisonQuery {
  readonly layout: Layout;
  /** Absent if there is no bundle to compare with. */
  readonly baseLayout: Layout | undefined;
  /** The texts to mask. Absent for a reader who may see everything. */
  readonly secrets: readonly string[] | undefined;
  readonly path: string | undefined;
  readonly withDiffs: boolean;
  /** For all the diffs together. */
  readonly maxBytes: number;
  /** For the search for short diffs. */
  readonly milliseconds: number;
}

/** A small change in a large file makes a small diff, so more is read than is shown. */
const READ_PER_SHOWN = 8;

/** The bundle of a run, and the one that was applied before it. */
export class SourceComparison {
  constructor(
    private readonly bundle: Buffer,
    private readonly base: Buffer,
  ) {}

  /** Every file that differs is listed. A diff is whole, or is left out with its reason. */
  async files(query: ComparisonQuery): Promise<FileReview[]> {
    const tree = await SourceTree.open(this.bundle, query.layout);
    const base = query.baseLayout && (await SourceTree.open(this.base, query.baseLayout));
    const writer = new DiffWriter(query);
    return changedFiles(base, tree)
      .filter(({ path }) => query.path === undefined || visibleName(path) === query.path)
      .map((change) => writer.review(change));
  }

  /** Only the files that the root module uses in either bundle. */
  async usedChanges(layout: Layout, baseLayout: Layout, usage: Usage): Promise<Pick<FileReview, "path" | "status">[]> {
    const [tree, base] = [await SourceTree.open(this.bundle, layout), await SourceTree.open(this.base, baseLayout)];
    const used = new Set([...usedFiles(tree, usage), ...usedFiles(base, usage)]);
    return changedFiles(base, tree)
      .filter(({ path }) => used.has(path))
      .map((change) => ({ path: change.path, status: statusOf(change) }));
  }
}

function statusOf({ before, after }: ChangedFile): FileReview["status"] {
  return !before ? "added" : after ? "changed" : "removed";
}

class DiffWriter {
  private readonly mask: ((text: string) => string) | undefined;
  private readonly deadline: number;
  private bytesToShow: number;
  private bytesToRead: number;

  constructor(private readonly query: ComparisonQuery) {
    this.mask = query.secrets && maskerOf(query.secrets);
    this.deadline = performance.now() + query.milliseconds;
    this.bytesToShow = query.maxBytes;
    this.bytesToRead = query.maxBytes * READ_PER_SHOWN;
  }

  review(change: ChangedFile): FileReview {
    const { path, previousPath, before, after } = change;
    const notes = notesOnEntry(change);
    const lines = this.query.withDiffs ? this.linesOf(change, notes) : "not_asked";
    const shown = typeof lines === "string" ? lines : this.show(lines, notes);
    return {
      path: visibleName(path),
      previousPath: previousPath === undefined ? null : visibleName(previousPath),
      status: statusOf(change),
      kind: (after ?? before)?.kind ?? "other",
      ...(typeof shown === "string" ? { diff: null, omitted: shown } : { diff: shown.diff, omitted: null }),
      notes,
    };
  }

  private linesOf({ path, before, after }: ChangedFile, notes: string[]): string[] | Omission {
    const kind = (after ?? before)?.kind;
    if (this.mask && kind === "other") return "needs_secrets";
    const size = (before?.content?.length ?? 0) + (after?.content?.length ?? 0);
    if (size > this.bytesToRead) return "too_large";
    this.bytesToRead -= size;
    let old = before?.content;
    // Each version is judged by what it was to its own run, or a new bundle could turn an old secret into configuration.
    if (this.mask && before && before.kind !== kind) {
      notes.push("It was another kind of file before, so that version is left out of the comparison.");
      old = undefined;
    }
    if (this.mask && kind === "variables") {
      const names = changedNames(path, old, after?.content);
      if (names?.length === 0 && old && after?.content) notes.push("No value has changed.");
      return names ?? "needs_secrets";
    }
    // Configuration is always text, or one stray byte in a comment would hide all of a file.
    if (kind !== "configuration" && [old, after?.content].some(isBinary)) return "binary";
    const [was, is] = [old, after?.content].map((content) => (content ? decodeFile(path, content).text : ""));
    const [from, to] = [withLineFeeds(was), withLineFeeds(is)];
    if (old && after?.content && !old.equals(after.content)) {
      if (from === to) notes.push("Only its line endings or its encoding have changed.");
      else if ((from === was) !== (to === is)) notes.push("Its line endings have changed too.");
    }
    return diffLines(from, to, this.deadline - performance.now());
  }

  private show(lines: readonly string[], notes: string[]): { diff: string } | Omission {
    if (lines.reduce((sum, line) => sum + line.length + 1, 0) > this.bytesToShow) return "too_large";
    const { mask } = this;
    // Masked only now, so that a change within a secret still shows as a changed line.
    const masked = mask ? lines.map((line) => line.charAt(0) + mask(line.slice(1))) : lines;
    const visible = masked.map((line) => visibleText(line).replaceAll("\n", "<U+000A>"));
    const diff = visible.map((line) => `${line}\n`).join("");
    const bytes = Buffer.byteLength(diff);
    if (bytes > this.bytesToShow) return "too_large";
    this.bytesToShow -= bytes;
    if (masked.some((line, at) => line !== lines[at])) notes.push("Secrets in it are masked.");
    if (visible.some((line, at) => line !== masked[at])) {
      notes.push("It has invisible or control characters, which are written as in <U+202E>.");
    }
    return { diff };
  }
}

function withLineFeeds(text = ""): string {
  return text.replaceAll("\r\n", "\n");
}

function isBinary(content: Buffer | undefined): boolean {
  if (content === undefined || getBOMEncoding(content)?.startsWith("utf-16")) return false;
  return content.includes(0) || !isUtf8(content);
}

function notesOnEntry({ path, before, after }: ChangedFile): string[] {
  const link = (file: TreeFile | undefined): string => `a link to ${visibleName(file?.linkTarget ?? "")}.`;
  const notes: string[] = [];
  if (after?.linkTarget !== undefined) notes.push(`It is ${link(after)}`);
  if (before?.linkTarget !== undefined && before.linkTarget !== after?.linkTarget) notes.push(`It was ${link(before)}`);
  if (after?.executable && !before?.executable) notes.push(before ? "It has become executable." : "It is executable.");
  if (after && !after.executable && before?.executable) notes.push("It is no longer executable.");
  if (after?.kind === "variables" && isConfiguration(path)) {
    notes.push("It is named like configuration, and may be loaded as such, but it is also a variable file.");
  }
  return notes;
}
