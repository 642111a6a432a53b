import { withMarks } from "../../language/values/marks.js";
import { attributeStep, indexStep, keyStep, type Path, type PathStep } from "../../language/values/path.js";
import { setValue } from "../../language/values/set.js";
import { type Type, typeEquals, types } from "../../language/values/type.js";
import {
  dynamicNull,
  isMapping,
  isSequence,
  listValue,
  nullValue,
  orderedMapValue,
  orderedObjectValue,
  tupleValue,
  unknownValue,
  type Value,
} from "../../language/values/value.js";
import { isSingle, type Member, type Nested, type Shape } from "./shape.js";

export type Selector = string | number;

export function childrenOf(value: Value): Iterable<readonly [Selector, Value]> {
  if (isSequence(value)) return value.elements.entries();
  return isMapping(value) ? value.entries : [];
}

export function childCount(value: Value): number {
  if (isSequence(value)) return value.elements.length;
  return isMapping(value) ? value.entries.size : 0;
}

export function elementStep(selector: Selector): PathStep {
  return typeof selector === "number" ? indexStep(selector) : keyStep(selector);
}

/** An attribute of a null object is null, and one of an unknown object is unknown. */
export function attributeOf(object: Value, name: string): Value {
  if (object.kind === "object") return object.entries.get(name) ?? dynamicNull;
  const type = (object.type.kind === "object" ? object.type.attributes.get(name) : undefined) ?? types.dynamic;
  return object.kind === "unknown" ? unknownValue(type) : nullValue(type);
}

/** As `mapChildren`, but the new children may differ in type, which makes a tuple of a list and an object of a map. */
export function replaceChildren(value: Value, change: (child: Value, selector: Selector) => Value): Value {
  if (isSequence(value)) {
    const elements = value.elements.map(change);
    if (elements.every((element, index) => element === value.elements[index])) return value;
    const type = value.kind === "tuple" ? undefined : sharedType(elements);
    if (type === undefined) return withMarks(tupleValue(elements), value.marks);
    return withMarks(value.kind === "set" ? setValue(type, elements) : listValue(type, elements), value.marks);
  }
  if (!isMapping(value)) return value;
  let entries: Map<string, Value> | undefined;
  for (const [key, child] of value.entries) {
    const changed = change(child, key);
    if (changed === child) continue;
    entries ??= new Map(value.entries);
    entries.set(key, changed);
  }
  if (entries === undefined) return value;
  if (value.kind === "object") return withMarks(orderedObjectValue(entries, value.type), value.marks);
  return withMarks(mapOrObject(entries), value.marks);
}

/** A map of the entries, which are in order; an object if attributes of dynamic type give them different types. */
export function mapOrObject(entries: ReadonlyMap<string, Value>): Value {
  const type = sharedType([...entries.values()]);
  return type === undefined ? orderedObjectValue(entries) : orderedMapValue(type, entries);
}

function sharedType(values: readonly Value[]): Type | undefined {
  const type = values[0]?.type;
  return type !== undefined && values.every((value) => typeEquals(value.type, type)) ? type : undefined;
}

export function mapMembers(
  shape: Shape,
  object: Value,
  change: (value: Value, member: Member, name: string) => Value,
): Value {
  return replaceChildren(object, (value, selector) => {
    const name = String(selector);
    const member = shape.members.get(name);
    return member === undefined ? value : change(value, member, name);
  });
}

/** Changes each object in the value of a block or of an attribute with nested attributes. */
export function mapObjects(nested: Nested, value: Value, change: (object: Value) => Value): Value {
  return isSingle(nested) ? change(value) : replaceChildren(value, change);
}

/** Visits the members that `matters` picks, at every depth. It goes into one only if `visit` returns true. */
export function walkMembers(
  root: Shape,
  value: Value,
  matters: (member: Member) => boolean,
  visit: (value: Value, member: Member, path: Path) => boolean,
): void {
  const walk = (shape: Shape, object: Value, objectPath: Path): void => {
    if (object.kind !== "object") return;
    for (const [name, member] of shape.members) {
      if (!matters(member)) continue;
      const child = attributeOf(object, name);
      const path = [...objectPath, attributeStep(name)];
      const { nested } = member;
      if (!visit(child, member, path) || nested === undefined) continue;
      if (isSingle(nested)) walk(nested.shape, child, path);
      else for (const [key, element] of childrenOf(child)) walk(nested.shape, element, [...path, elementStep(key)]);
    }
  };
  walk(root, value, []);
}
