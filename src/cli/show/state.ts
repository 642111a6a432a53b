// The snapshot and the diff of a state, as text.

import { formatLine } from "../../engine/render/lines.js";
import { formatValue } from "../../engine/render/output-text.js";
import { holdsLines, storedLines } from "../../engine/render/stored-lines.js";
import { elementsOf, type Json, type JsonObject, membersOf, stringifyJson } from "../../language/values/json.js";
import type { Style, StyledLine } from "../terminal.js";

const MARKS = new Map<Json | undefined, { readonly symbol: string; readonly style: Style }>([
  ["added", { symbol: "+", style: "green" }],
  ["removed", { symbol: "-", style: "red" }],
  ["changed", { symbol: "~", style: "yellow" }],
]);

export function objectsIn(snapshot: Json): JsonObject[] {
  const below = (module: JsonObject): JsonObject[] => [
    ...elementsOf(module.get("resources")).map(membersOf),
    ...elementsOf(module.get("child_modules")).map(membersOf).flatMap(below),
  ];
  return below(membersOf(membersOf(membersOf(snapshot).get("values")).get("root_module")));
}

export function objectLines(object: JsonObject, { masked }: { readonly masked: boolean }): StyledLine[] {
  const hidden = membersOf(masked ? object.get("sensitive_values") : undefined);
  const attributes = [...membersOf(object.get("values"))].filter(
    ([name, value]) => value !== null || hidden.get(name) === true,
  );
  const width = Math.max(0, ...attributes.map(([name]) => name.length));
  const notes = `${deposedNote(object.get("deposed_key"))}${object.get("tainted") ? " (tainted)" : ""}`;
  const keyword = object.get("mode") === "data" ? "data" : "resource";
  return [
    { text: `# ${object.get("address")}:${notes}`, style: "bold" },
    { text: `${keyword} "${object.get("type")}" "${object.get("name")}" {` },
    ...attributes.map(([name, value]) => ({
      text: `  ${name.padEnd(width)} = ${formatValue(value, { hidden: hidden.get(name) }, "  ")}`,
    })),
    { text: "}" },
  ];
}

export function diffLines(diff: Json, { masked }: { readonly masked: boolean }): StyledLine[] {
  const entries = (json: Json, name: string): JsonObject[] => elementsOf(membersOf(json).get(name)).map(membersOf);
  const marked = (entry: JsonObject, text: string): StyledLine => {
    const mark = MARKS.get(entry.get("action"));
    return { text: `${mark?.symbol} ${text}`, style: mark?.style };
  };
  const change = (entry: JsonObject): string => {
    if (masked && entry.get("sensitive")) return "(sensitive value)";
    const sides = [entry.get("before"), entry.get("after")];
    return sides.flatMap((side) => (side === undefined ? [] : stringifyJson(side))).join(" -> ");
  };
  /** Nothing for a value that fits on one line. */
  const asLines = (label: string, entry: JsonObject, depth: number): StyledLine[] | undefined => {
    const [before, after] = [entry.get("before"), entry.get("after")];
    if ((masked && entry.get("sensitive")) || !(holdsLines(before) || holdsLines(after))) return undefined;
    return storedLines(label, before, after, depth).map((line) => ({
      // A plan has its symbols in the third column, and this diff in the first.
      text: formatLine(line).slice(2),
      style: [...MARKS.values()].find(({ symbol }) => symbol === line.symbol)?.style,
    }));
  };
  return [
    ...entries(diff, "resources").flatMap((resource) => [
      marked(resource, `${resource.get("address")}${deposedNote(resource.get("deposed"))}`),
      ...entries(resource, "attributes").flatMap(
        (entry) => asLines(`${entry.get("path")}`, entry, 1) ?? { text: `    ${entry.get("path")} = ${change(entry)}` },
      ),
      ...elementsOf(resource.get("metadata")).map((name) => ({ text: `    (its ${name} changed)` })),
    ]),
    ...entries(diff, "outputs").flatMap((output) => {
      const label = `output.${output.get("name")}`;
      return asLines(label, output, 0) ?? marked(output, `${label} = ${change(output)}`);
    }),
  ];
}

function deposedNote(key: Json | undefined): string {
  return key ? ` (deposed object ${key})` : "";
}
