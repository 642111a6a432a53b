// A saved plan is a stream of tokens, written as lines of JSON arrays: the runtime's own JSON code is the fastest
// there is, and no string has to hold the whole plan. Whatever comes a second time is written as its number.

/** Bytes that are not a plan which this version can apply. */
export class PlanFormatError extends Error {
  override readonly name = "PlanFormatError";
}

/** `T` itself if it survives `JSON.stringify`. A Map or a Value in it makes the call a compile error. */
type PlainData<T> = T extends string | number | boolean | null | undefined
  ? T
  : T extends (...args: never) => unknown
    ? never
    : { readonly [Key in keyof T]: PlainData<T[Key]> };

const LINE_LENGTH = 1 << 20;
const TOKEN_LENGTH = 8;
const ABSENT = -1;

export class TokenWriter {
  private readonly lines: Buffer[] = [];
  private tokens: (string | number)[] = [];
  private length = 0;
  private readonly strings = new Map<string, number>();
  private readonly texts = new Map<object, string>();

  /** Finite, and not a negative zero. */
  number(number: number): void {
    this.push(number, TOKEN_LENGTH);
  }

  string(text: string): void {
    const known = this.strings.get(text);
    if (known === undefined) {
      this.strings.set(text, this.strings.size);
      this.push(text, text.length);
    } else {
      this.number(known);
    }
  }

  optionalString(text: string | undefined): void {
    if (text === undefined) this.number(ABSENT);
    else this.string(text);
  }

  data<T extends object>(data: T & PlainData<T>): void {
    this.string(JSON.stringify(data));
  }

  /** Quicker for an object that is likely to come again. */
  sharedData<T extends object>(data: T & PlainData<T>): void {
    const text = this.texts.get(data) ?? JSON.stringify(data);
    this.texts.set(data, text);
    this.string(text);
  }

  list<T>(items: readonly T[], write: (item: T) => void): void {
    this.number(items.length);
    for (const item of items) write(item);
  }

  optional<T>(item: T | undefined, write: (item: T) => void): void {
    this.number(item === undefined ? 0 : 1);
    if (item !== undefined) write(item);
  }

  finish(): Buffer[] {
    this.flush();
    return this.lines;
  }

  private push(token: string | number, length: number): void {
    this.tokens.push(token);
    this.length += length;
    if (this.length >= LINE_LENGTH) this.flush();
  }

  private flush(): void {
    if (this.tokens.length > 0) this.lines.push(Buffer.from(`${JSON.stringify(this.tokens)}\n`));
    this.tokens = [];
    this.length = 0;
  }
}

export function damaged(): never {
  throw new PlanFormatError("The saved plan is damaged or incomplete. Plan again.");
}

/** Trusts the shape of what `TokenWriter` wrote: a saved plan is never a user's input. */
export class TokenReader {
  private tokens: readonly unknown[] = [];
  private position = 0;
  private readonly strings: string[] = [];
  private readonly parsed = new Map<string, object>();

  constructor(
    private readonly bytes: Buffer,
    private offset: number,
  ) {}

  number(): number {
    const token = this.next();
    return typeof token === "number" ? token : damaged();
  }

  string<T extends string = string>(): T {
    return this.optionalString<T>() ?? damaged();
  }

  optionalString<T extends string = string>(): T | undefined {
    const token = this.next();
    if (token === ABSENT) return undefined;
    if (typeof token === "string") this.strings.push(token);
    return ((typeof token === "number" ? this.strings[token] : token) ?? damaged()) as T;
  }

  /** Equal data is one object. */
  data<T extends object>(): T {
    const text = this.string();
    const data: object = this.parsed.get(text) ?? JSON.parse(text);
    this.parsed.set(text, data);
    return data as T;
  }

  list<T>(read: () => T): T[] {
    const items: T[] = [];
    for (let left = this.number(); left > 0; left--) items.push(read());
    return items;
  }

  optional<T>(read: () => T): T | undefined {
    return this.number() === 0 ? undefined : read();
  }

  isAtEnd(): boolean {
    return this.position === this.tokens.length && this.offset === this.bytes.length;
  }

  private next(): unknown {
    if (this.position === this.tokens.length) {
      const end = this.bytes.indexOf("\n", this.offset);
      if (end < 0) damaged();
      this.tokens = JSON.parse(this.bytes.toString("utf8", this.offset, end));
      this.position = 0;
      this.offset = end + 1;
    }
    return this.tokens[this.position++];
  }
}
