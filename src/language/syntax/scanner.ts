import type { BinaryOperator } from "./ast.js";
import type { Range, SourceFile } from "./source.js";

export type Token =
  | BinaryOperator
  | "("
  | ")"
  | "["
  | "]"
  | "{"
  | "}"
  | "~}"
  | ","
  | "."
  | "..."
  | ":"
  | "::"
  | "?"
  | "!"
  | "="
  | "=>"
  | '"'
  | "heredoc"
  | "name"
  | "number"
  | "newline"
  | "invalid"
  | "end";

export const Char = {
  tab: 9,
  lineFeed: 10,
  carriageReturn: 13,
  space: 32,
  quote: 34,
  hash: 35,
  dollar: 36,
  percent: 37,
  star: 42,
  plus: 43,
  minus: 45,
  dot: 46,
  slash: 47,
  backslash: 92,
  openBrace: 123,
  tilde: 126,
  byteOrderMark: 0xfeff,
  replacement: 0xfffd,
} as const;

const SINGLES = '()[]{},.:?!=<>+-*/%"'.split("") as Token[];
const COMPOUNDS: readonly Token[] = ["||", "&&", "==", "!=", "<=", ">=", "=>", "::", "...", "~}"];
const singleByCode = Array.from({ length: 128 }, (_, code) => SINGLES.find((token) => token.charCodeAt(0) === code));
const compoundsByCode = Array.from({ length: 128 }, (_, code) =>
  COMPOUNDS.filter((token) => token.charCodeAt(0) === code),
);
const UNICODE_NAME = /[\p{ID_Start}_][\p{ID_Continue}-]*/uy;

function isDigit(code: number): boolean {
  return code >= 48 && code <= 57;
}

function isAsciiNameStart(code: number): boolean {
  return (code >= 97 && code <= 122) || code === 95 || (code >= 65 && code <= 90);
}

/** Where the identifier at `start` ends; `start` itself if there is none. */
function nameEnd(text: string, start: number): number {
  let at = start;
  let code = text.charCodeAt(at);
  if (isAsciiNameStart(code)) {
    do code = ++at < text.length ? text.charCodeAt(at) : 0;
    while (isAsciiNameStart(code) || isDigit(code) || code === Char.minus);
  }
  if (!(code > 127)) return at;
  UNICODE_NAME.lastIndex = start;
  return UNICODE_NAME.test(text) ? UNICODE_NAME.lastIndex : start;
}

export function isIdentifier(text: string): boolean {
  return text !== "" && nameEnd(text, 0) === text.length;
}

/**
 * Holds one token and never looks past it, so that the template parser can take over at a quote or a closing brace.
 * Line breaks are always skipped and only noted; `peek` shows one where the grammar cares.
 */
export class Scanner {
  token: Token = "end";
  start = 0;
  end = 0;
  /** Where the token before this one ended. */
  previousEnd = 0;
  /** The first line break between the previous token and this one, or -1. */
  newlineAt = -1;
  newlinesMatter = false;

  /** `text` starts at `offset` in `file`. It is the file's whole text unless it is the content of a JSON string. */
  constructor(
    readonly file: SourceFile,
    readonly text: string,
    readonly offset: number,
  ) {}

  peek(): Token {
    return this.newlinesMatter && this.newlineAt >= 0 ? "newline" : this.token;
  }

  range(start: number, end: number): Range {
    return { file: this.file, start: start + this.offset, end: end + this.offset };
  }

  /** From `start` to the end of the last token consumed. */
  rangeFrom(start: number): Range {
    return this.range(start, this.previousEnd);
  }

  peekRange(): Range {
    return this.peek() === "newline" ? this.range(this.newlineAt, this.newlineAt) : this.range(this.start, this.end);
  }

  tokenText(): string {
    return this.text.slice(this.start, this.end);
  }

  isKeyword(word: string): boolean {
    return this.peek() === "name" && this.end - this.start === word.length && this.text.startsWith(word, this.start);
  }

  accept(token: Token): boolean {
    if (this.peek() !== token) return false;
    this.advance();
    return true;
  }

  advance(): void {
    this.resumeAt(this.end);
  }

  resumeAt(position: number): void {
    const { text } = this;
    this.previousEnd = position;
    const start = this.skipTrivia(position);
    this.start = start;
    if (start >= text.length) {
      this.set("end", start);
      return;
    }
    const code = text.charCodeAt(start);
    if (code > 127 || isAsciiNameStart(code)) {
      const end = nameEnd(text, start);
      if (end > start) this.set("name", end);
      else this.set("invalid", start + ((text.codePointAt(start) ?? 0) > 0xffff ? 2 : 1));
    } else if (isDigit(code)) this.set("number", this.numberEnd(start));
    else this.scanPunctuation(code, start);
  }

  private set(token: Token, end: number): void {
    this.token = token;
    this.end = end;
  }

  private skipTrivia(position: number): number {
    const { text } = this;
    let at = position;
    this.newlineAt = -1;
    while (at < text.length) {
      const code = text.charCodeAt(at);
      if (code === Char.space || code === Char.tab) at++;
      else if (code === Char.lineFeed || (code === Char.carriageReturn && text.charCodeAt(at + 1) === Char.lineFeed)) {
        if (this.newlineAt < 0) this.newlineAt = at;
        at++;
      } else if (code === Char.hash || (code === Char.slash && text.charCodeAt(at + 1) === Char.slash)) {
        const lineEnd = text.indexOf("\n", at);
        at = lineEnd < 0 ? text.length : lineEnd;
      } else if (code === Char.slash && text.charCodeAt(at + 1) === Char.star) {
        const close = text.indexOf("*/", at + 2);
        if (close < 0) break;
        at = close + 2;
      } else break;
    }
    return at;
  }

  /** Takes in every dot and exponent that a digit follows, so that `1.2.3` is one bad number. */
  private numberEnd(start: number): number {
    const { text } = this;
    let end = start + 1;
    for (let at = end; at < text.length; at++) {
      const code = text.charCodeAt(at);
      if (code === Char.dot) continue;
      if (text[at] === "e" || text[at] === "E") {
        const sign = text.charCodeAt(at + 1);
        at += sign === Char.plus || sign === Char.minus ? 2 : 1;
      }
      if (!isDigit(text.charCodeAt(at))) break;
      end = at + 1;
    }
    return end;
  }

  private scanPunctuation(code: number, start: number): void {
    const { text } = this;
    const single = singleByCode[code];
    if (single === "<" && this.scanHeredocOpening(start)) return;
    if (single === "/" && text.charCodeAt(start + 1) === Char.star) {
      this.set("invalid", text.length);
      return;
    }
    for (const compound of compoundsByCode[code] ?? []) {
      if (text.charCodeAt(start + 1) === compound.charCodeAt(1) && text.startsWith(compound, start)) {
        this.set(compound, start + compound.length);
        return;
      }
    }
    this.set(single ?? "invalid", start + 1);
  }

  /** `<<NAME` or `<<-NAME`, with the line break that must follow at once. */
  private scanHeredocOpening(start: number): boolean {
    const { text } = this;
    if (text[start + 1] !== "<") return false;
    const nameStart = text.charCodeAt(start + 2) === Char.minus ? start + 3 : start + 2;
    const end = nameEnd(text, nameStart);
    const lineFeed = text.charCodeAt(end) === Char.carriageReturn ? end + 1 : end;
    if (end === nameStart || text.charCodeAt(lineFeed) !== Char.lineFeed) return false;
    this.set("heredoc", lineFeed + 1);
    return true;
  }
}
