import type { Expression, JsonStringExpression, ObjectItem } from "./ast.js";
import { maxDepth, SyntaxFault, tooDeep } from "./fault.js";
import { parseEmbeddedTemplate } from "./fragment.js";
import { Char } from "./scanner.js";
import type { Range, SourceFile } from "./source.js";

const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?(?![\d.eE+-])/y;
const LONE_SURROGATE = /\p{Surrogate}/gu;

/** Parses JSON straight into expressions, keeping ranges, every digit, and repeated properties in their order. */
export class JsonParser {
  /** The opening bracket of the innermost object or array that is still open. */
  enclosing: Range | undefined;
  private readonly text: string;

  constructor(
    private readonly file: SourceFile,
    private position: number,
  ) {
    this.text = file.text;
  }

  document(): Expression {
    const value = this.value(0);
    if (this.next() !== "") throw this.fault("Nothing may follow the top-level value.");
    return value;
  }

  private value(depth: number): Expression {
    const character = this.next();
    const start = this.position;
    if (depth > maxDepth) throw tooDeep(this.range(start, start + 1));
    if (character === '"') return this.string(depth);
    if (character === "{") {
      const items = this.list("}", () => this.property(depth + 1));
      return { kind: "object", items, uniqueKeys: true, range: this.range(start) };
    }
    if (character === "[") {
      const items = this.list("]", () => this.value(depth + 1));
      return { kind: "tuple", items, range: this.range(start) };
    }
    if (this.accept("null")) return { kind: "null", range: this.range(start) };
    if (this.accept("true") || this.accept("false")) {
      return { kind: "bool", value: character === "t", range: this.range(start) };
    }
    NUMBER.lastIndex = start;
    if (!NUMBER.test(this.text)) throw this.fault("Expected a string, number, object, array, true, false or null.");
    this.position = NUMBER.lastIndex;
    return { kind: "number", text: this.text.slice(start, this.position), range: this.range(start) };
  }

  private list<Item>(closer: string, item: () => Item): Item[] {
    const items: Item[] = [];
    const opening = this.position++;
    const outer = this.enclosing;
    this.enclosing = this.range(opening);
    while (this.next() !== closer) {
      if (items.length > 0) {
        const comma = this.position;
        if (comma >= this.text.length) throw this.fault(`The text ends before the closing "${closer}".`, opening);
        if (!this.accept(",")) throw this.fault(`Expected a comma or "${closer}".`);
        if (this.next() === closer) throw this.fault("JSON allows no comma after the last item.", comma);
      }
      items.push(item());
    }
    this.position++;
    this.enclosing = outer;
    return items;
  }

  private property(depth: number): ObjectItem {
    if (this.next() !== '"') throw this.fault("Expected a property name in double quotes.");
    const key = this.string(depth);
    if (this.next() !== ":") throw this.fault("Expected a colon after the property name.");
    this.position++;
    return { key, value: this.value(depth) };
  }

  private string(depth: number): JsonStringExpression {
    const start = this.position;
    let escaped = false;
    let at = start + 1;
    for (let code = this.text.charCodeAt(at); code !== Char.quote; code = this.text.charCodeAt(++at)) {
      if (!(code >= Char.space)) throw this.fault("This string is not closed, or holds a control character.");
      if (code === Char.backslash) {
        escaped = true;
        at++;
      }
    }
    const text = escaped ? this.unescape(this.text.slice(start, at + 1)) : this.text.slice(start + 1, at);
    this.position = at + 1;
    const range = this.range(start);
    const inner: Expression =
      text.includes("${") || text.includes("%{")
        ? parseEmbeddedTemplate(text, range, depth)
        : { kind: "string", value: text, range };
    return { kind: "json-string", text, inner, range };
  }

  private unescape(quoted: string): string {
    try {
      return String(JSON.parse(quoted)).replace(LONE_SURROGATE, "\uFFFD");
    } catch {
      throw this.fault("This string holds an invalid escape sequence.");
    }
  }

  /** Skips whitespace and returns the next character, or nothing at the end. */
  private next(): string {
    for (; ; this.position++) {
      const character = this.text.charAt(this.position);
      if (character !== " " && character !== "\n" && character !== "\t" && character !== "\r") return character;
    }
  }

  private accept(word: string): boolean {
    if (!this.text.startsWith(word, this.position)) return false;
    this.position += word.length;
    return true;
  }

  private range(start: number, end: number = this.position): Range {
    return { file: this.file, start, end };
  }

  private fault(detail: string, start: number = this.position): SyntaxFault {
    return new SyntaxFault(this.range(start, Math.min(this.position + 1, this.text.length)), "Invalid JSON", detail);
  }
}
