import type { RE2JS } from "re2js";
import { FunctionError } from "../function-error.js";
import { lazyModule } from "./lazy-module.js";

const re2 = lazyModule<typeof import("re2js")>("re2js");

export interface Pattern {
  readonly program: RE2JS;
  /** One for each capture group; empty for a group without a name. */
  readonly groupNames: readonly string[];
}

export interface Match {
  readonly start: number;
  readonly end: number;
  /** The whole match, then each group; null for one that took no part. */
  readonly groups: readonly (string | null)[];
}

const CACHE_SIZE = 512;
const cache = new Map<string, Pattern>();

// Quoted text, escapes and classes are matched only to step over the brackets in them.
const GROUP_OPENING = /\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*(?:\]|\\?$)|\((?:\?P?<(\w+)>|(?!\?))/gs;

/** RE2 syntax. A refusal blames the given argument. */
export function compilePattern(source: string, argument: number): Pattern {
  const cached = cache.get(source);
  if (cached !== undefined) return cached;
  // Names are kept here because the library refuses one that is used twice.
  const groupNames: string[] = [];
  const anonymous = source.replace(GROUP_OPENING, (token, name: string | undefined) => {
    if (!token.startsWith("(")) return token;
    groupNames.push(name ?? "");
    // The empty flag group keeps a `?` that follows the name from joining the bracket.
    return name === undefined ? "(" : "((?)";
  });
  const pattern = { program: compile(anonymous, argument), groupNames };
  if (cache.size >= CACHE_SIZE) cache.clear();
  cache.set(source, pattern);
  return pattern;
}

function compile(source: string, argument: number): RE2JS {
  try {
    return re2().RE2JS.compile(source);
  } catch (error) {
    if (!(error instanceof re2().RE2JSException)) throw error;
    const particulars = `${error.message.replace(/^error parsing regexp/, "The cause")}.`;
    throw new FunctionError("it is not a regular expression in RE2 syntax", { argument, particulars });
  }
}

/** Successive matches. An empty one that touches the match before it does not count. */
export function* matchesOf({ program, groupNames }: Pattern, text: string): Generator<Match> {
  const matcher = program.matcher(text);
  let previousEnd = -1;
  for (let from = 0; from <= text.length && matcher.find(from); ) {
    const start = matcher.start();
    const end = matcher.end();
    if (end !== previousEnd) {
      yield { start, end, groups: Array.from({ length: groupNames.length + 1 }, (_, group) => matcher.group(group)) };
    }
    previousEnd = end;
    from = end > start ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
  }
}

const REFERENCE = /\$(?:\$|([\p{L}\p{Nd}_]+)|\{([\p{L}\p{Nd}_]+)\})/gu;

/** In `replacement`, `$1`, `$name` and `${name}` stand for groups, and `$$` for a dollar sign. */
export function replaceMatches(pattern: Pattern, text: string, replacement: string): string {
  let result = "";
  let copied = 0;
  for (const { start, end, groups } of matchesOf(pattern, text)) {
    const expanded = replacement.replace(REFERENCE, (_, bare: string | undefined, braced: string | undefined) => {
      const name = bare ?? braced;
      if (name === undefined) return "$";
      if (/^(?:0|[1-9]\d{0,8})$/.test(name)) return groups[Number(name)] ?? "";
      return groups.find((group, position) => group !== null && pattern.groupNames[position - 1] === name) ?? "";
    });
    result += text.slice(copied, start) + expanded;
    copied = end;
  }
  return result + text.slice(copied);
}
