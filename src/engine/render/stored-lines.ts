// A change to a stored value that holds text of several lines, printed as a plan prints it. A state has no schemas, so
// this compares plain JSON.

import {
  elementsOf,
  isJsonArray,
  isJsonObject,
  type Json,
  membersOf,
  stringifyJson,
} from "../../language/values/json.js";
import { compareText } from "../../language/values/text.js";
import { alignSequences } from "./align.js";
import { compareLines, isMultiLine } from "./compare-lines.js";
import { type Difference, editOf } from "./difference.js";
import type { Line } from "./lines.js";
import { DifferencePrinter } from "./print-difference.js";

type Side = Json | undefined;

export function holdsLines(json: Side): boolean {
  if (!isJsonArray(json) && !isJsonObject(json)) return isMultiLine(json);
  for (const member of json.values()) if (holdsLines(member)) return true;
  return false;
}

/** `label = value`, with a heredoc for each string of several lines. */
export function storedLines(label: string, before: Side, after: Side, depth = 0): Line[] {
  const lines: Line[] = [];
  const difference = compareJson(before ?? undefined, after ?? undefined);
  new DifferencePrinter(lines).assignment(label, difference, { depth, showUnchanged: false }, false);
  return lines;
}

function compareJson(before: Side, after: Side): Difference {
  const sides = [before, after].filter((side) => side !== undefined);
  if (!sides.some(holdsLines)) {
    const texts = [...new Set(sides.map((side) => stringifyJson(side)))];
    return { kind: "text", edit: texts.length > 1 ? "update" : editOf(before, after, []), text: texts.join(" -> ") };
  }
  if (isText(before) && isText(after)) return compareLines(before, after);
  if (sides.every(isJsonObject)) {
    const [old, now] = [membersOf(before), membersOf(after)];
    const keys = [...new Set([...old.keys(), ...now.keys()])].sort(compareText);
    const entries = new Map(keys.map((key) => [key, compareJson(old.get(key), now.get(key))]));
    return { kind: "mapping", edit: editOf(before, after, entries.values()), style: "object", entries };
  }
  if (sides.every(isJsonArray)) {
    const [old, now] = [elementsOf(before), elementsOf(after)];
    const spell = (elements: readonly Json[]): string[] => elements.map((element) => stringifyJson(element));
    const elements = alignSequences(spell(old), spell(now)).map(([left, right]) =>
      compareJson(old[left ?? -1], now[right ?? -1]),
    );
    return { kind: "sequence", edit: editOf(before, after, elements), ordered: true, elements };
  }
  return {
    kind: "transition",
    edit: "update",
    from: compareJson(before, undefined),
    to: compareJson(undefined, after),
  };
}

function isText(side: Side): side is string | undefined {
  return side === undefined || typeof side === "string";
}
