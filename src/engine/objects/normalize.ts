import type { BlockSchema } from "../../language/expressions/schema.js";
import type { Type } from "../../language/values/type.js";
import {
  listValue,
  nullValue,
  objectValue,
  orderedMapValue,
  orderedSetValue,
  unknownValue,
  type Value,
} from "../../language/values/value.js";
import { type Nested, type Shape, shapeOf } from "./shape.js";
import { mapMembers, mapObjects } from "./traverse.js";

/**
 * Gives blocks the form that a configuration would: no blocks are an empty collection, not null, and only attributes
 * are unknown. Providers on the legacy SDK are loose about both when they read or upgrade an object.
 */
export function normalizeLegacyObject(block: BlockSchema, value: Value): Value {
  return normalizeObject(shapeOf(block), value);
}

function normalizeObject(shape: Shape, object: Value): Value {
  return mapMembers(shape, object, (value, { attribute, nested }) => {
    // The legacy SDK has no dynamic types.
    if (attribute !== undefined || nested === undefined || value.type.hasDynamic) return value;
    return mapObjects(nested, fillIn(nested, value), (inner) => normalizeObject(nested.shape, inner));
  });
}

function fillIn({ nesting }: Nested, value: Value): Value {
  const { type } = value;
  if (value.kind !== "null" && value.kind !== "unknown") return value;
  const isNull = value.kind === "null";
  if (type.kind === "map") return orderedMapValue(type.element, new Map());
  if (type.kind === "list" || type.kind === "set") {
    const elements = isNull ? [] : [filledObject(type.element, unknownValue)];
    return type.kind === "list" ? listValue(type.element, elements) : orderedSetValue(type.element, elements);
  }
  if (isNull) return nesting === "group" ? filledObject(type, nullValue) : value;
  return filledObject(type, unknownValue);
}

function filledObject(type: Type, fill: (type: Type) => Value): Value {
  if (type.kind !== "object") return fill(type);
  return objectValue(Array.from(type.attributes, ([name, attribute]) => [name, fill(attribute)]));
}
