/** A JSON number, kept as the text it was written with. */
export class JsonNumber {
  constructor(readonly text: string) {}
}

/** JSON without loss: numbers keep their digits, and objects the order of their keys. */
export type Json = null | boolean | string | JsonNumber | JsonArray | JsonObject;
export type JsonArray = readonly Json[];
export type JsonObject = ReadonlyMap<string, Json>;

/** What can be written: also plain numbers and plain objects, whose undefined properties are left out. */
export type JsonInput =
  | Json
  | number
  | readonly JsonInput[]
  | ReadonlyMap<string, JsonInput>
  | { readonly [key: string]: JsonInput | undefined };

export function isJsonObject(json: Json | undefined): json is JsonObject {
  return json instanceof Map;
}

export function membersOf(json: Json | undefined): JsonObject {
  return isJsonObject(json) ? json : new Map();
}

export function elementsOf(json: Json | undefined): readonly Json[] {
  return isJsonArray(json) ? json : [];
}

export function isJsonArray(json: Json | undefined): json is JsonArray {
  return Array.isArray(json);
}

/** The message says where the text is wrong, and quotes none of it. */
export class JsonSyntaxError extends Error {
  override readonly name = "JsonSyntaxError";

  constructor(
    readonly reason: string,
    readonly offset: number,
  ) {
    super(`${reason} at offset ${offset}`);
  }
}

/** The text may well be JSON. */
export class JsonTooDeepError extends JsonSyntaxError {}

/** Keeps everything that recurses over a value well within the stack. */
const maxJsonDepth = 512;

/** Sees each member of an object, and what its key held before, and may throw to refuse it. */
export type MemberCheck = (key: string, member: Json, earlier: Json | undefined) => void;

/** Throws `JsonSyntaxError`. Of two equal keys the later wins. */
export function parseJson(text: string, checkMember?: MemberCheck): Json {
  return new JsonReader(text, checkMember).readDocument();
}

const numberPattern = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;
const loneSurrogate = /\p{Cs}/gu;

class JsonReader {
  private offset = 0;

  constructor(
    private readonly text: string,
    private readonly checkMember: MemberCheck | undefined,
  ) {}

  readDocument(): Json {
    const json = this.readValue(0);
    if (this.peek() !== undefined) this.fail("unexpected text after the JSON value");
    return json;
  }

  private fail(reason: string): never {
    throw new JsonSyntaxError(this.offset < this.text.length ? reason : "unexpected end of JSON", this.offset);
  }

  /** Skips white space and returns the next character. */
  private peek(): string | undefined {
    for (;;) {
      const code = this.text.charCodeAt(this.offset);
      if (code !== 0x20 && code !== 0x0a && code !== 0x0d && code !== 0x09) return this.text[this.offset];
      this.offset++;
    }
  }

  private accept(character: string): boolean {
    if (this.peek() !== character) return false;
    this.offset++;
    return true;
  }

  private readValue(depth: number): Json {
    const next = this.peek();
    if (next === '"') return this.readString();
    if (next === "{" || next === "[") {
      if (depth >= maxJsonDepth) {
        throw new JsonTooDeepError(`JSON nested more than ${maxJsonDepth} levels deep`, this.offset);
      }
      this.offset++;
      return next === "{" ? this.readObject(depth + 1) : this.readArray(depth + 1);
    }
    if (next === "t") return this.readKeyword("true", true);
    if (next === "f") return this.readKeyword("false", false);
    if (next === "n") return this.readKeyword("null", null);
    const start = this.offset;
    numberPattern.lastIndex = start;
    if (!numberPattern.test(this.text)) this.fail("expected a JSON value");
    this.offset = numberPattern.lastIndex;
    return new JsonNumber(this.text.slice(start, this.offset));
  }

  private readKeyword(word: string, json: Json): Json {
    if (!this.text.startsWith(word, this.offset)) this.fail("expected a JSON value");
    this.offset += word.length;
    return json;
  }

  private readArray(depth: number): Json {
    const elements: Json[] = [];
    if (this.accept("]")) return elements;
    do elements.push(this.readValue(depth));
    while (this.accept(","));
    if (!this.accept("]")) this.fail('expected "," or "]"');
    return elements;
  }

  private readObject(depth: number): Json {
    const members = new Map<string, Json>();
    if (this.accept("}")) return members;
    do {
      if (this.peek() !== '"') this.fail("expected a quoted key");
      const key = this.readString();
      if (!this.accept(":")) this.fail('expected ":"');
      const member = this.readValue(depth);
      this.checkMember?.(key, member, members.get(key));
      members.set(key, member);
    } while (this.accept(","));
    if (!this.accept("}")) this.fail('expected "," or "}"');
    return members;
  }

  private readString(): string {
    const { text } = this;
    const start = this.offset;
    let escaped = false;
    let end = start + 1;
    for (let code = text.charCodeAt(end); code !== 0x22; code = text.charCodeAt(end)) {
      if (!(code >= 0x20)) {
        this.offset = end;
        this.fail("a control character in a string must be escaped");
      }
      if (code === 0x5c) escaped = true;
      end += code === 0x5c ? 2 : 1;
    }
    const content = escaped ? this.decodeEscapes(text.slice(start, end + 1)) : text.slice(start + 1, end);
    this.offset = end + 1;
    return content;
  }

  private decodeEscapes(quoted: string): string {
    try {
      return String(JSON.parse(quoted)).replace(loneSurrogate, "\ufffd");
    } catch {
      return this.fail("invalid escape sequence in a string");
    }
  }
}

export interface JsonFormat {
  /** Puts each member on its own line, indented with this text. */
  readonly indent?: string;
  /** Writes `<`, `>`, `&`, U+2028 and U+2029 as escapes, as `jsonencode` does. */
  readonly escapeHtml?: boolean;
}

export function stringifyJson(json: JsonInput, format: JsonFormat = {}): string {
  const indent = format.indent ?? "";
  const text = write(json, indent === "" ? "" : "\n", indent);
  return format.escapeHtml ? text.replace(/[<>&\u2028\u2029]/g, unicodeEscape) : text;
}

function unicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

const plainText = /^[ !#-[\]-~]*$/;

/** Most strings need no escape, and finding that out costs less than the runtime's general code. */
function quote(text: string): string {
  return plainText.test(text) ? `"${text}"` : JSON.stringify(text);
}

function write(json: JsonInput, lineStart: string, indent: string): string {
  if (typeof json === "string") return quote(json);
  if (json === null || typeof json !== "object") return JSON.stringify(json);
  if (json instanceof JsonNumber) return json.text;
  const innerStart = lineStart + indent;
  let text = "";
  if (Array.isArray(json)) {
    for (const element of json) text += (text === "" ? "[" : ",") + innerStart + write(element, innerStart, indent);
    return text === "" ? "[]" : `${text}${lineStart}]`;
  }
  const colon = indent === "" ? ":" : ": ";
  for (const [key, member] of json instanceof Map ? json : Object.entries(json)) {
    if (member === undefined) continue;
    text += (text === "" ? "{" : ",") + innerStart + quote(key) + colon + write(member, innerStart, indent);
  }
  return text === "" ? "{}" : `${text}${lineStart}}`;
}
