// The patterns of `fileset`. Its result often feeds `for_each`, so a file that stopped matching would be a deletion.
// JavaScript's libraries read patterns as a shell does, which the CLIs do not:
//
//     pattern    the CLIs match    minimatch and picomatch match
//     {a}        a                 {a}
//     {1..2}     1..2              1 and 2

import { badArgument, beyondLimit, type FunctionError } from "../function-error.js";

const MOST_ALTERNATIVES = 10_000;

function malformed(pattern: string): FunctionError {
  return badArgument(1, "it is not a well-formed pattern", pattern);
}

/** The patterns that `{a,b}` stands for. */
export function expandBraces(pattern: string): string[] {
  const finished: string[] = [];
  const pending = [pattern];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const alternatives = splitFirstBraces(next);
    if (alternatives === undefined) finished.push(next);
    else for (const alternative of alternatives) pending.push(alternative);
    if (finished.length + pending.length > MOST_ALTERNATIVES) throw beyondLimit(1, "it has too many alternatives");
  }
  return finished;
}

function splitFirstBraces(pattern: string): string[] | undefined {
  const cuts: number[] = [];
  let depth = 0;
  for (const { 0: token, index } of pattern.matchAll(/\\.|\[(?:\\.|[^\]\\])+\]|[{,}]/gs)) {
    if (token === "{") depth++;
    if (depth === 1 && "{,}".includes(token)) cuts.push(index);
    if (token !== "}") continue;
    if (--depth < 0) throw malformed(pattern);
    if (depth > 0) continue;
    const [before, after] = [pattern.slice(0, cuts[0]), pattern.slice(index + 1)];
    return cuts.slice(0, -1).map((cut, i) => before + pattern.slice(cut + 1, cuts[i + 1]) + after);
  }
  if (depth > 0) throw malformed(pattern);
  return undefined;
}

type CharacterTest = (character: string) => boolean;

function classTest(body: string, negated: boolean): CharacterTest {
  const codeOf = (token: string): number => token.codePointAt(token.startsWith("\\") ? 1 : 0) ?? 0;
  const ranges = Array.from(body.matchAll(/(\\?.)(?:-(\\?.))?/gsu), ([, low = "", high = low]) => ({
    low: codeOf(low),
    high: codeOf(high),
  }));
  return (character) => {
    const code = character.codePointAt(0) ?? 0;
    return ranges.some(({ low, high }) => code === low || (low <= code && code <= high)) !== negated;
  };
}

/** A name to take as it is, `**`, or a test of names. */
export type Segment = string | ((name: string) => boolean);

/** Splits a pattern without braces. Before the first wildcard, a backslash escapes only the special characters, unless told otherwise. */
export function compileGlob(pattern: string, escapesAnyCharacter = false): Segment[] {
  const escaped = escapesAnyCharacter ? /\\(.)/gsu : /\\([*?[\]{}])/g;
  const segments = pattern.split("/");
  const firstWild = segments.findIndex((segment) => /[*?[]/.test(segment.replace(/\\./gs, "")));
  return segments.map((segment, position) => {
    if (firstWild < 0 || position < firstWild) return segment.replace(escaped, "$1");
    return segment === "**" || !/[*?[\\]/.test(segment) ? segment : compileSegment(segment);
  });
}

/** Knows `*`, `?`, `[a-z]`, `[^a]` and `\` escapes. */
function compileSegment(segment: string): Segment {
  const tokens = segment.matchAll(/\\(.)|\[([\^!]?)((?:\\.|[^\]\\])*)\]|./gsu);
  const steps = Array.from(tokens, ([token, literal = token, negation, body]): CharacterTest | "*" => {
    if (token === "[" || token === "\\" || body === "") throw malformed(segment);
    if (body !== undefined) return classTest(body, negation !== "");
    return token === "*" ? token : (character) => token === "?" || character === literal;
  });
  return (name) => matchesSteps(steps, Array.from(name));
}

/** Tracks every prefix of the name that the steps so far can match, so that many stars cost no backtracking. */
function matchesSteps(steps: readonly (CharacterTest | "*")[], characters: readonly string[]): boolean {
  let matched = [true, ...characters.map(() => false)];
  for (const step of steps) {
    const before = matched;
    const shortest = before.indexOf(true);
    if (shortest < 0) return false;
    if (step === "*") matched = before.map((_, length) => length >= shortest);
    else matched = [false, ...characters.map((character, i) => before[i] === true && step(character))];
  }
  return matched.at(-1) === true;
}
