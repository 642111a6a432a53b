/**
 * Compares two strings line by line, for a heredoc.
 *
 * A line's ending is not part of its text. From "a\r\nb\r\n" to "a\r\nb\r\nc\r\n" one line is added, and no `\r` is
 * printed. One is printed where a removed and an added line would look the same without it:
 *
 *     - a\r
 *     + a
 *
 * It is also printed where it is likely a stray: with no "\n" after it, or on the only such line among others.
 */
import { hasStrayReturn } from "../../base/line-endings.js";
import { alignSequences } from "./align.js";
import { type Difference, editOf } from "./difference.js";

interface TextLine {
  readonly text: string;
  /** Only the last line can end in nothing. */
  readonly ending: "\r\n" | "\n" | "";
  /** Its ending is CRLF, and that of every other line of its string is not. */
  readonly hasStrayReturn: boolean;
}

const ENDINGS = ["\r\n", "\n"] as const;

export function isMultiLine(value: unknown): value is string {
  return typeof value === "string" && value.includes("\n");
}

/** A side is undefined where there is no string. */
export function compareLines(before: string | undefined, after: string | undefined): Difference {
  const edit = editOf(before, after, [{ edit: before === after ? "same" : "update" }]);
  const texts = { before, after };
  if (edit !== "update") {
    return {
      kind: "lines",
      edit,
      texts,
      lines: splitLines(after ?? before).map((line) => ({ edit: "same", text: spell(line, false) })),
    };
  }
  const [old, now] = [splitLines(before), splitLines(after)];
  const aligned = alignSequences(keysOf(old, now), keysOf(now, old)).flatMap(([left, right]) => {
    const line = right === undefined ? old[left ?? 0] : now[right];
    return line ? { ...line, edit: editOf(left, right, []) } : [];
  });
  const changed = aligned.filter((line) => line.edit !== "same");
  const withoutReturn = new Set(changed.filter((line) => !hasReturn(line)).map(({ text }) => text));
  const needsReturn = (line: TextLine): boolean => hasReturn(line) && withoutReturn.has(line.text);
  const lines = aligned.map((line) => ({
    edit: line.edit,
    text: spell(line, line.edit !== "same" && needsReturn(line)),
  }));
  if (changed.length === 0) return { kind: "lines", edit, texts, lines, remark: describeLastEnding(old) };
  const [from, to] = [styleOf(old), styleOf(now)];
  const isSeen = changed.some((line) => line.hasStrayReturn || needsReturn(line));
  const isUnseen = from !== undefined && to !== undefined && from !== to && !isSeen;
  return {
    kind: "lines",
    edit,
    texts,
    lines,
    remark: isUnseen ? `line endings change from ${from} to ${to}` : undefined,
  };
}

function spell({ text, hasStrayReturn }: TextLine, needsReturn: boolean): string {
  return hasStrayReturn || needsReturn ? `${text}\r` : text;
}

function splitLines(text: string | undefined): TextLine[] {
  const isStray = hasStrayReturn(text ?? "");
  return (text?.split(/(?<=\n)/) ?? []).map((line) => {
    const ending = ENDINGS.find((each) => line.endsWith(each)) ?? "";
    return {
      text: line.slice(0, line.length - ending.length),
      ending,
      hasStrayReturn: isStray && ending === "\r\n",
    };
  });
}

function hasReturn({ ending }: TextLine): boolean {
  return ending === "\r\n";
}

/** What lines are paired by. One without an ending equals the same text on the other side, unless that has a stray CR. */
function keysOf(lines: readonly TextLine[], others: readonly TextLine[]): string[] {
  return lines.map((line) => {
    const withReturn = `${line.text}\r`;
    if (line.ending !== "") return hasReturn(line) ? withReturn : line.text;
    const other = others.findLast(({ text }) => text === line.text || text === withReturn);
    return other && hasReturn(other) && !other.hasStrayReturn ? withReturn : line.text;
  });
}

/** Undefined for a string in which no line ends. */
function styleOf(lines: readonly TextLine[]): string | undefined {
  const ended = lines.filter(({ ending }) => ending !== "");
  if (ended.length === 0) return undefined;
  if (ended.every(hasReturn)) return "CRLF";
  return ended.some(hasReturn) ? "mixed" : "LF";
}

/** A heredoc looks the same whether or not its last line has an ending. */
function describeLastEnding(old: readonly TextLine[]): string {
  return old.at(-1)?.ending === "" ? "gains a line break at its end" : "loses the line break at its end";
}
