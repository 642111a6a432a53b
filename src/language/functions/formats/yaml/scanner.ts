import { Cursor, refusalAt } from "./cursor.js";
import { DOCUMENT_MARKER, LINE_BREAK, REST_OF_LINE, readBlock, readPlain, readQuoted } from "./scalars.js";

export type ScalarStyle = "plain" | "quoted" | "block";

/** `sequence`, `mapping` and `dedent` stand for changes of indentation. A `?` precedes every key, written or not. */
export type TokenKind =
  | ScalarStyle
  | ("---" | "..." | "[" | "]" | "{" | "}" | "," | "-" | "?" | ":")
  | ("directive" | "alias" | "anchor" | "tag" | "sequence" | "mapping" | "dedent" | "end");

export interface Token {
  readonly kind: TokenKind;
  readonly text: string;
  readonly line: number;
}

/** Where a key would have begun, should a colon follow. */
interface KeyCandidate {
  readonly tokenIndex: number;
  readonly line: number;
  readonly column: number;
  /** It lines up with the entries of a block collection, and so can be nothing but a key. */
  readonly required: boolean;
}

const LONGEST_KEY = 1024;
const INDICATOR = /[-?:](?=[ \t\n\u2028\u2029]|$)/y;
const ANCHOR = /[&*][\w-]+(?=[ \t\n\u2028\u2029?:,\]}%@`]|$)/y;
const TAG = /!(?:<[^>\s]+>|[\w\-;/?:@&=+$,.!~*'()[\]%]*)(?=[ \t\n\u2028\u2029]|$)/y;

class Scanner {
  private readonly tokens: Token[] = [];
  private readonly indents: number[] = [];
  /** One for the block context, and one for each open bracket. */
  private readonly candidates: (KeyCandidate | undefined)[] = [undefined];
  private keyMayStart = true;

  constructor(private readonly cursor: Cursor) {}

  private get indent(): number {
    return this.indents.at(-1) ?? -1;
  }

  private get inFlow(): boolean {
    return this.candidates.length > 1;
  }

  all(): Token[] {
    for (this.skipSpace(); this.cursor.character !== ""; this.skipSpace()) {
      this.dedentTo(this.cursor.column);
      this.next();
    }
    this.boundary("end", "");
    return this.tokens;
  }

  private skipSpace(): void {
    for (;;) {
      this.cursor.take(this.inFlow || !this.keyMayStart ? /[ \t]*(?:#.*)?/y : / *(?:#.*)?/y);
      if (this.cursor.take(LINE_BREAK) === "") return;
      this.keyMayStart ||= !this.inFlow;
    }
  }

  private next(): void {
    const { cursor } = this;
    const { character, column } = cursor;
    const isIndicator = cursor.sees(INDICATOR) || (this.inFlow && character !== "-");
    if (column === 0 && character === "%") this.boundary("directive", cursor.take(REST_OF_LINE));
    else if (column === 0 && cursor.take(DOCUMENT_MARKER) !== "") this.boundary(character === "-" ? "---" : "...", "");
    else if (character === "]" || character === "}" || character === ",") this.separator(character);
    else if (isIndicator && (character === "-" || character === "?")) this.entry(character);
    else if (isIndicator && character === ":") this.colon();
    else if (!this.inFlow && (character === "|" || character === ">")) this.blockScalar();
    else this.nodeStart(character);
  }

  private nodeStart(character: string): void {
    const { cursor } = this;
    const { line, column } = cursor;
    if (this.keyMayStart) {
      this.setCandidate({
        tokenIndex: this.tokens.length,
        line,
        column,
        required: !this.inFlow && column === this.indent,
      });
    }
    this.keyMayStart = false;
    if (character === "[" || character === "{") {
      this.candidates.push(undefined);
      this.keyMayStart = true;
      this.punctuation(character);
    } else if (character === "'" || character === '"') {
      this.tokens.push({ kind: "quoted", text: readQuoted(cursor), line });
    } else if (cursor.sees(ANCHOR)) {
      this.tokens.push({ kind: character === "&" ? "anchor" : "alias", text: cursor.take(ANCHOR).slice(1), line });
    } else if (cursor.sees(TAG)) {
      this.tokens.push({ kind: "tag", text: cursor.take(TAG), line });
    } else if ("\t&*!|>%@`".includes(character)) {
      throw cursor.refuse(character === "\t" ? "is indented with a tab" : "has a character that cannot begin a value");
    } else {
      const { text, endedLine } = readPlain(cursor, this.indent, this.inFlow);
      this.keyMayStart = endedLine;
      this.tokens.push({ kind: "plain", text, line });
    }
  }

  private blockScalar(): void {
    const { line } = this.cursor;
    this.setCandidate(undefined);
    this.keyMayStart = true;
    this.tokens.push({ kind: "block", text: readBlock(this.cursor, this.indent), line });
  }

  private boundary(kind: TokenKind, text: string): void {
    this.dedentTo(-1);
    this.setCandidate(undefined);
    this.keyMayStart = false;
    this.tokens.push({ kind, text, line: this.cursor.line });
  }

  private separator(kind: "]" | "}" | ","): void {
    this.setCandidate(undefined);
    if (kind !== "," && this.inFlow) this.candidates.pop();
    this.keyMayStart = kind === ",";
    this.punctuation(kind);
  }

  private entry(kind: "-" | "?" | ":"): void {
    if (!this.inFlow && !this.keyMayStart) throw this.cursor.refuse(`has a "${kind}" where no entry can begin`);
    this.indentTo(this.cursor.column, kind === "-" ? "sequence" : "mapping", this.tokens.length);
    this.setCandidate(undefined);
    this.keyMayStart = kind === "-" || !this.inFlow;
    this.punctuation(kind);
  }

  private colon(): void {
    const { line, column } = this.cursor;
    const key = this.candidates.at(-1);
    if (key?.line !== line || column > key.column + LONGEST_KEY) {
      this.entry(":");
      return;
    }
    this.tokens.splice(key.tokenIndex, 0, { kind: "?", text: "", line });
    this.indentTo(key.column, "mapping", key.tokenIndex);
    this.candidates[this.candidates.length - 1] = undefined;
    this.keyMayStart = false;
    this.punctuation(":");
  }

  private punctuation(kind: TokenKind): void {
    this.tokens.push({ kind, text: "", line: this.cursor.line });
    this.cursor.offset++;
  }

  private setCandidate(candidate: KeyCandidate | undefined): void {
    const previous = this.candidates.pop();
    if (previous?.required) throw refusalAt(previous.line, 'has a key without a ":"');
    this.candidates.push(candidate);
  }

  private indentTo(column: number, kind: "sequence" | "mapping", tokenIndex: number): void {
    if (this.inFlow || column <= this.indent) return;
    this.indents.push(column);
    this.tokens.splice(tokenIndex, 0, { kind, text: "", line: this.cursor.line });
  }

  private dedentTo(column: number): void {
    while (!this.inFlow && this.indent > column) {
      this.indents.pop();
      this.tokens.push({ kind: "dedent", text: "", line: this.cursor.line });
    }
  }
}

const CONTROL_CHARACTER = /[^\t\n -~\xa0-\ufffd]/;

/** The last token is always `end`. */
export function scanYaml(source: string): Token[] {
  const text = source.replace(/^\ufeff/, "").replace(/\r\n?|\x85/g, "\n");
  const control = text.search(CONTROL_CHARACTER);
  if (control >= 0) throw refusalAt(text.slice(0, control).split("\n").length, "has a control character");
  return new Scanner(new Cursor(text)).all();
}
