// YAML 1.1, as leniently as the CLIs read it. The libraries `yaml` and `js-yaml` refuse files that are common in
// practice, such as this one, whose bracketed list goes on at the left margin. A quoted string may do the same.
//
//     ports: [80,
//     443]

import type { DiagnosticCode } from "../../../syntax/diagnostic-codes.js";
import { convert } from "../../../values/convert.js";
import { types } from "../../../values/type.js";
import { dynamicNull, objectValue, tupleValue, type Value } from "../../../values/value.js";
import type { FunctionError } from "../../function-error.js";
import { refusalAt } from "./cursor.js";
import { resolveScalar, STANDARD_TAG } from "./resolve.js";
import { scanYaml, type Token, type TokenKind } from "./scanner.js";

type Entry = readonly [string, Value];

const DEEPEST_NESTING = 512;

class Reader {
  private position = 0;
  private readonly anchors = new Map<string, Value>();
  /** The anchor, if any, of each node that is being read. */
  private readonly enclosing: (string | undefined)[] = [];
  private readonly tagPrefixes = new Map([["!!", STANDARD_TAG]]);

  constructor(private readonly tokens: readonly Token[]) {}

  document(): Value {
    const hasDirectives = this.sees("directive");
    while (this.sees("directive")) this.directive();
    const isExplicit = this.accept("---") !== undefined;
    if (!isExplicit && (hasDirectives || this.sees("end", "..."))) throw this.refuse("begins no document");
    const value = this.nodeUnless("end", "...", "---", "directive");
    while (this.accept("..."));
    if (this.sees("---")) throw this.refuse("begins a second document");
    this.expect("end", "the end of the document");
    return value;
  }

  private directive(): void {
    const text = this.accept("directive")?.text ?? "";
    const [, handle, prefix] = /^%TAG\s+(!(?:[\w-]*!)?)\s+(\S+)/.exec(text) ?? [];
    if (handle !== undefined && prefix !== undefined) this.tagPrefixes.set(handle, prefix);
    else if (!/^%YAML\s+1\.1(?:\s|$)/.test(text)) throw this.refuse("follows a directive that is not supported");
  }

  /** Null if one of the given tokens comes first. */
  private nodeUnless(...followers: readonly TokenKind[]): Value {
    return this.sees(...followers) ? dynamicNull : this.node();
  }

  /** The entries of a sequence that is a `member` of a block mapping may line up with its key. */
  private node(role?: "key" | "member"): Value {
    const alias = this.accept("alias");
    if (alias !== undefined) {
      const value = this.enclosing.includes(alias.text) ? undefined : this.anchors.get(alias.text);
      if (value === undefined) throw refusalAt(alias.line, "refers to an anchor that is not complete before it");
      return value;
    }
    if (this.enclosing.length > DEEPEST_NESTING) throw this.refuse("is nested too deeply", "function_limit");
    const line = this.tokens[this.position]?.line ?? 0;
    const earlyTag = this.accept("tag");
    const anchor = this.accept("anchor")?.text;
    const tag = this.expandTag(earlyTag ?? this.accept("tag"));
    this.enclosing.push(anchor);
    const value = this.content(tag, role === "member", anchor !== undefined || tag !== undefined);
    if (value === undefined) throw refusalAt(line, "has a tag or a value that the language cannot hold");
    if (anchor !== undefined && role !== "key") this.anchors.set(anchor, value);
    this.enclosing.pop();
    return value;
  }

  private expandTag(token: Token | undefined): string | undefined {
    if (token?.text.startsWith("!<")) return token.text.slice(2, -1);
    return token?.text.replace(/^!(?:[\w-]*!)?/, (handle) => this.tagPrefixes.get(handle) ?? handle);
  }

  private content(tag: string | undefined, isKeyed: boolean, mayBeEmpty: boolean): Value | undefined {
    const collection = this.collection(isKeyed);
    if (collection !== undefined) {
      const name = collection.kind === "tuple" ? "seq" : "map";
      return tag === undefined || tag === STANDARD_TAG + name ? collection : undefined;
    }
    for (const style of ["plain", "quoted", "block"] as const) {
      const scalar = this.accept(style);
      if (scalar !== undefined) return resolveScalar(scalar.text, style, tag);
    }
    if (!mayBeEmpty) throw this.refuse("lacks a value");
    return resolveScalar("", "plain", tag);
  }

  private collection(isKeyed: boolean): Value | undefined {
    if (isKeyed && this.sees("-")) return this.blockItems();
    if (this.accept("[")) return tupleValue(this.flowItems("]", () => this.flowElement()));
    if (this.accept("{")) return objectValue(this.flowItems("}", () => this.flowEntries()).flat());
    const opening = this.accept("sequence") ?? this.accept("mapping");
    if (opening === undefined) return undefined;
    const value = opening.kind === "sequence" ? this.blockItems() : this.blockEntries();
    this.expect("dedent", "an entry that lines up with the others");
    return value;
  }

  private blockItems(): Value {
    const items: Value[] = [];
    while (this.accept("-")) items.push(this.nodeUnless("-", "?", ":", "dedent"));
    return tupleValue(items);
  }

  private blockEntries(): Value {
    const entries: Entry[][] = [];
    while (this.accept("?")) entries.push(this.entries(true, "?", ":", "dedent"));
    return objectValue(entries.flat());
  }

  private flowItems<Item>(close: "]" | "}", readItem: () => Item): Item[] {
    const items: Item[] = [];
    while (!this.accept(close)) {
      items.push(readItem());
      if (!this.sees(close)) this.expect(",", `"," or "${close}"`);
    }
    return items;
  }

  private flowElement(): Value {
    return this.accept("?") ? objectValue(this.entries(true, ",", "]")) : this.node();
  }

  private flowEntries(): Entry[] {
    return this.entries(this.accept("?") !== undefined, ",", "}");
  }

  /** One key and its value, which give several entries if the key is `<<`. */
  private entries(mayHaveValue: boolean, ...followers: readonly TokenKind[]): Entry[] {
    const { kind, line } = this.tokens[this.position] ?? { kind: "end", line: 0 };
    const isTaggedMerge = kind === "tag" && this.expandTag(this.tokens[this.position]) === `${STANDARD_TAG}merge`;
    if (isTaggedMerge) this.accept("tag");
    const key = convert(kind === "alias" ? dynamicNull : this.node("key"), types.string);
    if (!key.ok || key.value.kind !== "string") throw refusalAt(line, "has a key that is not a string");
    const hasValue = mayHaveValue && this.accept(":") !== undefined && !this.sees(...followers);
    const value = hasValue ? this.node(followers.includes("dedent") ? "member" : undefined) : dynamicNull;
    if (!isTaggedMerge && (key.value.value !== "<<" || kind === "tag")) return [[key.value.value, value]];
    // In `<<: [*a, *b]` the later mapping wins, as in the CLIs, although the YAML specification prefers the earlier.
    return (value.kind === "tuple" ? value.elements : [value]).flatMap((merged) => {
      if (merged.kind !== "object") throw refusalAt(line, "merges something other than mappings");
      return [...merged.entries];
    });
  }

  private sees(...kinds: readonly TokenKind[]): boolean {
    return kinds.includes(this.tokens[this.position]?.kind ?? "end");
  }

  private accept(kind: TokenKind): Token | undefined {
    return this.tokens[this.position]?.kind === kind ? this.tokens[this.position++] : undefined;
  }

  private expect(kind: TokenKind, what: string): void {
    if (!this.accept(kind)) throw this.refuse(`has something else where ${what} is expected`);
  }

  private refuse(reason: string, code?: DiagnosticCode): FunctionError {
    return refusalAt(this.tokens[this.position]?.line ?? 0, reason, code);
  }
}

export function decodeYaml(text: string): Value {
  return new Reader(scanYaml(text)).document();
}
