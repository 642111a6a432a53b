import { formatNumber } from "../../language/values/number.js";
import type { Type } from "../../language/values/type.js";
import { isMapping, isSequence, isWhollyKnown, type MappingValue, type Value } from "../../language/values/value.js";
import type { View } from "../state/masking.js";

// Plan JSON splits a value in three: what is known, where it is unknown, and where it is sensitive.

/** Leaves out the entries for which `write` gives `omitted`. */
function mappingJson(value: MappingValue, write: (entry: Value) => string | undefined, omitted?: string): string {
  let text = "";
  for (const [key, entry] of value.entries) {
    const json = write(entry);
    if (json !== omitted) text += `${text === "" ? "" : ","}${JSON.stringify(key)}:${json}`;
  }
  return `{${text}}`;
}

/** Undefined for an unknown value. One inside a sequence is null, so that the positions hold. */
export function knownJson(value: Value, view: View): string | undefined {
  if (value.kind === "unknown") return undefined;
  if (value.marks.sensitive && !view.reveal) return "null";
  switch (value.kind) {
    case "null":
      return "null";
    case "string":
    case "bool":
      return JSON.stringify(value.value);
    case "number": {
      const text = formatNumber(value.value);
      return text.endsWith("Inf") ? `"${text}"` : text;
    }
    case "list":
    case "set":
    case "tuple":
      return `[${value.elements.map((element) => knownJson(element, view) ?? "null").join(",")}]`;
    case "map":
    case "object":
      return mappingJson(value, (entry) => knownJson(entry, view));
  }
}

export function unknownJson(value: Value, view: View): string {
  if (value.kind === "unknown") return "true";
  if (value.marks.sensitive && !view.reveal) return String(!isWhollyKnown(value));
  if (isSequence(value)) return `[${value.elements.map((element) => unknownJson(element, view)).join(",")}]`;
  return isMapping(value) ? mappingJson(value, (entry) => unknownJson(entry, view), "false") : "false";
}

const EMPTY_SHAPES: Partial<Record<Type["kind"], string>> = {
  list: "[]",
  set: "[]",
  tuple: "[]",
  map: "{}",
  object: "{}",
};

export function sensitiveJson(value: Value): string {
  if (value.marks.sensitive) return "true";
  if (value.kind === "unknown") return EMPTY_SHAPES[value.type.kind] ?? "false";
  if (isSequence(value)) return `[${value.elements.map(sensitiveJson).join(",")}]`;
  return isMapping(value) ? mappingJson(value, sensitiveJson, "false") : "false";
}
