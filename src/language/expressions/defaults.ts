import { inferMap, inferSequence } from "../values/collection.js";
import { convert } from "../values/convert.js";
import { withMarks } from "../values/marks.js";
import { refine } from "../values/refinements.js";
import { types } from "../values/type.js";
import { unify } from "../values/unify.js";
import {
  isMapping,
  isSequence,
  type MappingValue,
  objectValue,
  type SequenceValue,
  tupleValue,
  type Value,
} from "../values/value.js";

/** The defaults of optional attributes, in the shape of the type that declares them. */
export type Defaults =
  | { readonly kind: "collection"; readonly element: Defaults }
  | {
      readonly kind: "structure";
      /** By attribute name or tuple index. */
      readonly members: ReadonlyMap<string | number, Defaults>;
      readonly values: ReadonlyMap<string, Value>;
    };

/** Fills in attributes that are missing or null. It never fails: what does not fit is for the conversion to report. */
export function applyDefaults(value: Value, defaults: Defaults | undefined): Value {
  if (defaults === undefined) return value;
  if (isSequence(value)) return withMarks(fillSequence(value, defaults), value.marks);
  return isMapping(value) ? withMarks(fillMapping(value, defaults), value.marks) : value;
}

function within(defaults: Defaults, selector: string | number): Defaults | undefined {
  return defaults.kind === "collection" ? defaults.element : defaults.members.get(selector);
}

function fillSequence(value: SequenceValue, defaults: Defaults): Value {
  if (value.elements.length === 0) return value;
  const elements = value.elements.map((element, index) => applyDefaults(element, within(defaults, index)));
  if (value.kind === "tuple") return tupleValue(elements);
  const unified = toCommonType(new Map(elements.entries()));
  return (unified && inferSequence(value.kind, [...unified.values()], types.dynamic)) ?? tupleValue(elements);
}

function fillMapping(value: MappingValue, defaults: Defaults): Value {
  const entries = new Map<string, Value>();
  for (const [key, element] of value.entries) entries.set(key, applyDefaults(element, within(defaults, key)));
  for (const [name, fallback] of defaults.kind === "structure" ? defaults.values : []) {
    const given = entries.get(name);
    if (given === undefined || given.kind === "null") {
      entries.set(name, applyDefaults(fallback, within(defaults, name)));
    } else if (fallback.kind !== "null") entries.set(name, refine(given, { notNull: true }));
  }
  if (value.kind === "object") return objectValue(entries);
  if (entries.size === 0) return value;
  const unified = toCommonType(entries);
  return (unified && inferMap(unified, types.dynamic)) ?? objectValue(entries);
}

function toCommonType<Key>(members: ReadonlyMap<Key, Value>): Map<Key, Value> | undefined {
  const type = unify(Array.from(members.values(), (member) => member.type));
  if (type === undefined) return undefined;
  const converted = new Map<Key, Value>();
  for (const [key, member] of members) {
    const result = convert(member, type);
    if (!result.ok) return undefined;
    converted.set(key, result.value);
  }
  return converted;
}
