/**
 * Compares two strings line by line, for a heredoc.
 *
 * A line's ending is not part of its text. From "a\r\nb\r\n" to "a\r\nb\r\nc\r\n" one line is added, and no `\r` is
 * printed. One is printed only where a removed and an added line would look the same without it:
 *
 *     - a\r
 *     + a
 */
import { alignSequences } from "./align.js";
import { type Difference, editOf } from "./difference.js";

interface TextLine {
  readonly text: string;
  /** Only the last line can end in nothing, or in a carriage return alone. */
  readonly ending: "\r\n" | "\n" | "\r" | "";
}

const ENDINGS = ["\r\n", "\n", "\r"] as const;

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
      lines: splitLines(after ?? before).map(({ text }) => ({ edit: "same", text })),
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
    text: line.edit !== "same" && needsReturn(line) ? `${line.text}\r` : line.text,
  }));
  if (changed.length === 0) return { kind: "lines", edit, texts, lines, remark: describeLastEnding(old, now) };
  const [from, to] = [styleOf(old), styleOf(now)];
  const isUnseen = from !== undefined && to !== undefined && from !== to && !changed.some(needsReturn);
  return {
    kind: "lines",
    edit,
    texts,
    lines,
    remark: isUnseen ? `line endings change from ${from} to ${to}` : undefined,
  };
}

function splitLines(text: string | undefined): TextLine[] {
  return (text?.split(/(?<=\n)/) ?? []).map((line) => {
    const ending = ENDINGS.find((each) => line.endsWith(each)) ?? "";
    return { text: line.slice(0, line.length - ending.length), ending };
  });
}

function hasReturn({ ending }: TextLine): boolean {
  return ending.startsWith("\r");
}

/** What lines are paired by. One without an ending equals the same text on the other side, whichever ending that has. */
function keysOf(lines: readonly TextLine[], others: readonly TextLine[]): string[] {
  return lines.map((line) => {
    const ended = line.ending === "" ? (others.findLast(({ text }) => text === line.text) ?? line) : line;
    return hasReturn(ended) ? `${line.text}\r` : line.text;
  });
}

/** Undefined for a string in which no line ends. */
function styleOf(lines: readonly TextLine[]): string | undefined {
  const ended = lines.filter(({ ending }) => ending !== "");
  if (ended.length === 0) return undefined;
  if (ended.every(hasReturn)) return "CRLF";
  return ended.some(hasReturn) ? "mixed" : "LF";
}

/** A heredoc looks the same whatever its last line ends in. */
function describeLastEnding(old: readonly TextLine[], now: readonly TextLine[]): string {
  if (old.at(-1)?.ending === "") return "gains a line break at its end";
  return now.at(-1)?.ending === "" ? "loses the line break at its end" : "the line break at its end changes";
}
