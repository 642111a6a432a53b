// A value as `tofu output` writes it.

import {
  elementsOf,
  isJsonArray,
  isJsonObject,
  type Json,
  membersOf,
  stringifyJson,
} from "../../language/values/json.js";
import { quoteText } from "../../language/values/text.js";
import { escapeControls } from "./lines.js";

/** What is known of a value besides its content. Each has the value's shape. */
export interface Shape {
  /** In the JSON form of types, such as `["list", "string"]`. */
  readonly type?: Json;
  /** True where the value is masked. */
  readonly hidden?: Json;
  /** True where it is not known yet. */
  readonly unknown?: Json;
}

const COLLECTIONS = ["list", "set", "map"];

export function formatValue(value: Json, shape: Shape, indent = ""): string {
  if (shape.hidden === true) return "(sensitive value)";
  if (shape.unknown === true) return "(known after apply)";
  if (value === null) return formatNull(shape.type);
  if (typeof value === "string") return formatString(value, indent);
  if (!isJsonArray(value) && !isJsonObject(value)) return stringifyJson(value);
  const inner = `${indent}  `;
  const format = (member: Json, step: string | number): string => formatValue(member, shapeAt(shape, step), inner);
  const lines = isJsonArray(value)
    ? value.map((element, index) => `${inner}${format(element, index)},\n`)
    : [...value].map(([key, member]) => `${inner}${quoteText(key)} = ${format(member, key)}\n`);
  const body = lines.length === 0 ? "" : `\n${lines.join("")}${indent}`;
  const literal = isJsonArray(value) ? `[${body}]` : `{${body}}`;
  const kind = kindOf(shape.type);
  return COLLECTIONS.includes(kind) ? `to${kind}(${literal})` : literal;
}

function kindOf(type: Json | undefined): string {
  return String(isJsonArray(type) ? type[0] : (type ?? "dynamic"));
}

function shapeAt({ type, hidden, unknown }: Shape, step: string | number): Shape {
  const at = (json: Json | undefined): Json | undefined =>
    typeof step === "number" ? elementsOf(json)[step] : membersOf(json).get(step);
  const inside = elementsOf(type)[1];
  return { type: COLLECTIONS.includes(kindOf(type)) ? inside : at(inside), hidden: at(hidden), unknown: at(unknown) };
}

function formatNull(type: Json | undefined): string {
  const kind = kindOf(type);
  if (kind === "dynamic") return "null";
  if (kind === "object" || kind === "tuple") return `null /* ${kind} */`;
  return `to${kind}(null)${COLLECTIONS.includes(kind) ? ` /* of ${typeName(elementsOf(type)[1])} */` : ""}`;
}

function typeName(type: Json | undefined): string {
  const kind = kindOf(type);
  return COLLECTIONS.includes(kind) ? `${kind} of ${typeName(elementsOf(type)[1])}` : kind;
}

function formatString(text: string, indent: string): string {
  if (!text.includes("\n")) return quoteText(text);
  // The CLI sends the carriage return of a line's ending to the terminal, where it shows as nothing.
  const lines = text.split("\n").map((line) => line.replace(/\r$/, ""));
  const taken = new Set(lines.map((line) => line.trim()));
  let marker = "EOT";
  while (taken.has(marker)) marker += "_";
  return [`<<${indent === "" ? "" : "-"}${marker}`, ...lines.map(escapeControls), marker].join(`\n${indent}`);
}
