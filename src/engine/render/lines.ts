import { quoteText } from "../../language/values/text.js";
import type { Texts } from "./difference.js";

/** One line of a plan's text. The symbol is kept apart because Markdown moves it to the first column. */
export interface Line {
  readonly depth: number;
  readonly symbol: string;
  text: string;
  /** A comment of ours that is printed in the place of values. */
  readonly isRemark?: boolean;
  /** Set where a string of several lines begins. */
  texts?: Texts | undefined;
}

export function textLine(text: string): Line {
  return { depth: -1, symbol: "", text };
}

// Controls, line separators, and the invisible characters that reorder or hide text.
const UNPRINTABLE = /(?!\t)[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;

/** Keeps a user's text from driving a terminal or starting a line of its own. */
export function escapeControls(text: string): string {
  return text.replace(UNPRINTABLE, (character) => quoteText(character).slice(1, -1));
}

export function formatLine({ depth, symbol, text }: Line): string {
  return depth < 0 ? escapeControls(text) : `${"    ".repeat(depth)}${symbol.padStart(3)} ${escapeControls(text)}`;
}

/** Such as "1 block" or "2 blocks". */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** More backticks than any run of them in the text, so that the text cannot close the span or the fence. */
export function delimiterFor(text: string, least: number): string {
  let length = least;
  for (const [run] of text.matchAll(/`+/g)) length = Math.max(length, run.length + 1);
  return "`".repeat(length);
}
