import { withMarks } from "./marks.js";
import { setValue } from "./set.js";
import { type Type, typeEquals, types } from "./type.js";
import { listValue, mapValue, nullValue, unknownValue, type Value } from "./value.js";

/**
 * A list or set whose element type is that of its elements, or `whenEmpty`. Undefined if their types differ; a null
 * or unknown of no type takes that of the others.
 */
export function inferSequence(kind: "list" | "set", elements: readonly Value[], whenEmpty: Type): Value | undefined {
  const type = sharedType(elements, whenEmpty);
  if (type === undefined) return undefined;
  const typed = elements.map((element) => adoptType(element, type));
  return kind === "list" ? listValue(type, typed) : setValue(type, typed);
}

/** As `inferSequence`, for a map. */
export function inferMap(entries: ReadonlyMap<string, Value>, whenEmpty: Type): Value | undefined {
  const type = sharedType([...entries.values()], whenEmpty);
  if (type === undefined) return undefined;
  return mapValue(
    type,
    Array.from(entries, ([key, element]) => [key, adoptType(element, type)]),
  );
}

function sharedType(elements: readonly Value[], whenEmpty: Type): Type | undefined {
  if (elements.length === 0) return whenEmpty;
  let shared: Type = types.dynamic;
  for (const { type } of elements) {
    if (shared.kind === "dynamic") shared = type;
    else if (type.kind !== "dynamic" && !typeEquals(shared, type)) return undefined;
  }
  return typeEquals(shared, whenEmpty) ? whenEmpty : shared;
}

function adoptType(element: Value, type: Type): Value {
  if (element.type.kind !== "dynamic" || type.kind === "dynamic") return element;
  return withMarks(element.kind === "null" ? nullValue(type) : unknownValue(type), element.marks);
}
