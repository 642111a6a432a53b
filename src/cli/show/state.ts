// The snapshot and the diff of a state, as text.

import { metadataRemarks } from "../../base/metadata-remarks.js";
import { formatLine } from "../../engine/render/lines.js";
import { formatValue } from "../../engine/render/output-text.js";
import { shownSides, UNCOMPARED_NOTE, valueChangeOf } from "../../engine/render/shown-sides.js";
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
  const notes = notesOn(object.get("deposed_key"), object.get("tainted"));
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
    const { before, after } = shownSides(valueChangeOf(entry), { reveal: !masked });
    const texts = [before, after].flatMap((side) => (side === undefined ? [] : stringifyJson(side)));
    // Two sides that are wholly hidden read the same.
    return [...new Set(texts)].join(" -> ");
  };
  /** Nothing for a value that fits on one line. */
  const asLines = (label: string, entry: JsonObject, depth: number): StyledLine[] | undefined => {
    const { before, after, uncompared } = shownSides(valueChangeOf(entry), { reveal: !masked });
    if (!(holdsLines(before) || holdsLines(after))) return undefined;
    const lines = storedLines(label, before, after, depth).map((line) => ({
      // A plan has its symbols in the third column, and this diff in the first.
      text: formatLine(line).slice(2),
      style: [...MARKS.values()].find(({ symbol }) => symbol === line.symbol)?.style,
    }));
    return uncompared ? [...lines, { text: `    ${UNCOMPARED_NOTE}` }] : lines;
  };
  return [
    ...entries(diff, "resources").flatMap((resource) => [
      marked(resource, `${resource.get("address")}${notesOn(resource.get("deposed"), resource.get("tainted"))}`),
      ...entries(resource, "attributes").flatMap(
        (entry) => asLines(`${entry.get("path")}`, entry, 1) ?? { text: `    ${entry.get("path")} = ${change(entry)}` },
      ),
      ...metadataRemarks(elementsOf(resource.get("metadata")).map(String), resource.has("tainted")).map((remark) => ({
        text: `    (${remark})`,
      })),
    ]),
    ...entries(diff, "outputs").flatMap((output) => {
      const label = `output.${output.get("name")}`;
      return asLines(label, output, 0) ?? marked(output, `${label} = ${change(output)}`);
    }),
  ];
}

function notesOn(deposedKey: Json | undefined, tainted: Json | undefined): string {
  return `${deposedKey ? ` (deposed object ${deposedKey})` : ""}${tainted ? " (tainted)" : ""}`;
}
