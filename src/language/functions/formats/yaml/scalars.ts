// Reads the three ways of writing a scalar. `indent` is the column of the enclosing block collection, or -1.
import type { Cursor } from "./cursor.js";

export const DOCUMENT_MARKER = /(?:---|\.\.\.)(?=[ \t\n\u2028\u2029]|$)/y;
export const LINE_BREAK = /[\n\u2028\u2029]/y;
export const REST_OF_LINE = /.*/y;
const WHITE_SPACE = /[ \t\n\u2028\u2029]+/y;

function atDocumentMarker(cursor: Cursor): boolean {
  return cursor.column === 0 && cursor.sees(DOCUMENT_MARKER);
}

function breaksIn(space: string): string {
  return space.replace(/[ \t]/g, "");
}

/** One line break between words is a space; of several, the first is dropped. */
function fold(space: string): string {
  const breaks = breaksIn(space);
  if (breaks === "") return space;
  return breaks.startsWith("\n") ? breaks.slice(1) || " " : breaks;
}

const BLOCK_WORD = /(?:[^: \t\n\u2028\u2029]+|:(?=[^ \t\n\u2028\u2029]))+/y;
const FLOW_WORD = /(?:[^:,?[\]{} \t\n\u2028\u2029]+|:(?=[^ \t\n\u2028\u2029]))+/y;

/** Also moves past the white space after the scalar, and says whether that ended a line. */
export function readPlain(cursor: Cursor, indent: number, inFlow: boolean): { text: string; endedLine: boolean } {
  let text = "";
  let space = "";
  while (cursor.character !== "#" && !atDocumentMarker(cursor)) {
    const word = cursor.take(inFlow ? FLOW_WORD : BLOCK_WORD);
    if (word === "") break;
    text += fold(space) + word;
    space = cursor.take(WHITE_SPACE);
    for (const [, margin = ""] of space.matchAll(/[\n\u2028\u2029]( *)\t/g)) {
      if (margin.length <= indent) throw cursor.refuse("is indented with a tab");
    }
    if (!inFlow && cursor.column <= indent) break;
  }
  return { text, endedLine: breaksIn(space) !== "" };
}

/** What each letter stands for after a backslash. */
export const ESCAPES: ReadonlyMap<string, string> = new Map(
  Array.from('0abtnvfre"\\N_LP', (letter, i) => [letter, '\0\x07\b\t\n\v\f\r\x1b"\\\x85\xa0\u2028\u2029'.charAt(i)]),
);

function readEscape(cursor: Cursor): string {
  const sequence = cursor.take(/\\(?:x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.?)/y).slice(1);
  if (sequence === "") return breaksIn(cursor.take(WHITE_SPACE)).slice(1);
  if (" \t'".includes(sequence)) return sequence;
  const code = Number.parseInt(sequence.slice(1), 16);
  const isCharacter = code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
  const meaning = isCharacter ? String.fromCodePoint(code) : ESCAPES.get(sequence);
  if (meaning === undefined) throw cursor.refuse("has an escape sequence that does not exist");
  return meaning;
}

export function readQuoted(cursor: Cursor): string {
  const isSingle = cursor.take(/./y) === "'";
  const [word, close] = isSingle ? [/[^' \t\n\u2028\u2029]+/y, /'(?!')/y] : [/[^"\\ \t\n\u2028\u2029]+/y, /"/y];
  let text = "";
  while (cursor.take(close) === "") {
    if (cursor.character === "" || atDocumentMarker(cursor)) throw cursor.refuse("ends inside a quoted string");
    if (isSingle && cursor.take(/''/y) !== "") text += "'";
    else text += cursor.take(word) || fold(cursor.take(WHITE_SPACE)) || readEscape(cursor);
  }
  return text;
}

/** Moves to the next line with text, and past `margin` spaces of it. Returns the line breaks and the widest margin. */
function skipEmptyLines(cursor: Cursor, margin: number): { breaks: string; widest: number } {
  let breaks = "";
  let widest = 0;
  for (;;) {
    while (cursor.column < margin && cursor.character === " ") cursor.offset++;
    if (cursor.column < margin && cursor.character === "\t") throw cursor.refuse("is indented with a tab");
    widest = Math.max(widest, cursor.column);
    const lineBreak = cursor.take(LINE_BREAK);
    if (lineBreak === "") return { breaks, widest };
    breaks += lineBreak;
  }
}

export function readBlock(cursor: Cursor, indent: number): string {
  const header = cursor.take(/[|>](?:[+-][1-9]?|[1-9][+-]?)?/y);
  cursor.take(/[ \t]*(?:#.*)?/y);
  if (cursor.character !== "" && cursor.take(LINE_BREAK) === "") throw cursor.refuse('has text after "|" or ">"');
  const step = Number(header.replace(/\D/g, ""));
  const stated = step > 0 ? Math.max(indent, 0) + step : undefined;
  let { breaks, widest } = skipEmptyLines(cursor, stated ?? Number.POSITIVE_INFINITY);
  const margin = stated ?? Math.max(widest, indent + 1, 1);

  let text = "";
  let ending = "";
  let wasFoldable = false;
  while (cursor.column === margin && cursor.character !== "") {
    const line = cursor.take(REST_OF_LINE);
    const isFoldable = header.startsWith(">") && !/^[ \t]/.test(line);
    text += (wasFoldable && isFoldable ? fold(ending + breaks) : ending + breaks) + line;
    wasFoldable = isFoldable;
    ending = cursor.take(LINE_BREAK);
    ({ breaks } = skipEmptyLines(cursor, margin));
  }
  if (header.includes("-")) return text;
  return text + ending + (header.includes("+") ? breaks : "");
}
