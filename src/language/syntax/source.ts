export interface SourceFile {
  /** As diagnostics show it: relative to the bundle's root. */
  readonly name: string;
  readonly text: string;
  /** It holds variables' values, so no snippet may show it. */
  readonly confidential?: boolean;
  /** It was not valid in its encoding, so each U+FFFD stands for bad bytes. Those are tolerated only in comments. */
  readonly malformed?: boolean;
  /** The top-level blocks, which the parser notes so that a snippet can say which one it is in. */
  outline?: readonly Section[];
}

export interface Section {
  readonly start: number;
  readonly headerEnd: number;
  readonly end: number;
}

/** Offsets into `file.text`; `end` is exclusive. Lines and columns are worked out only when shown. */
export interface Range {
  readonly file: SourceFile;
  readonly start: number;
  readonly end: number;
}

/** From the start of one range to the end of another in the same file. */
export function rangeBetween(first: Range, last: Range): Range {
  return { file: first.file, start: first.start, end: last.end };
}

export function rangeText(range: Range): string {
  return range.file.text.slice(range.start, range.end);
}

const lineStartsByFile = new WeakMap<SourceFile, readonly number[]>();

function lineStarts(file: SourceFile): readonly number[] {
  const known = lineStartsByFile.get(file);
  if (known) return known;
  const starts = [0];
  for (let at = file.text.indexOf("\n"); at >= 0; at = file.text.indexOf("\n", at + 1)) starts.push(at + 1);
  lineStartsByFile.set(file, starts);
  return starts;
}

export interface Line {
  /** Counts from 1. */
  readonly number: number;
  readonly start: number;
  /** Before the line ending. */
  readonly end: number;
}

export function lineAt(file: SourceFile, offset: number): Line {
  const starts = lineStarts(file);
  let low = 0;
  let high = starts.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if ((starts[middle] ?? 0) <= offset) low = middle;
    else high = middle - 1;
  }
  const start = starts[low] ?? 0;
  const end = (starts[low + 1] ?? file.text.length + 1) - 1;
  return { number: low + 1, start, end: end > start && file.text[end - 1] === "\r" ? end - 1 : end };
}

/** Where a range starts, as plain data. */
export interface Place {
  readonly file: string;
  readonly line: number;
}

export function placeOf(range: Range | undefined): Place | undefined {
  return range && { file: range.file.name, line: lineAt(range.file, range.start).number };
}

/** As in `main.tf:12`, for a message that points at a second place. */
export function formatRange(range: Range): string {
  return `${range.file.name}:${lineAt(range.file, range.start).number}`;
}
