import { isPrimitiveType, type Type } from "../values/type.js";
import { integerValue, isMapping, isSequence, stringValue, type Value } from "../values/value.js";

export function mayBeIterable(type: Type): boolean {
  return !isPrimitiveType(type);
}

/** Calls `visit` with each key and element, in order. In a set an element is its own key. */
export function forEachElement(collection: Value, visit: (key: Value, element: Value) => void): void {
  if (collection.kind === "set") {
    for (const element of collection.elements) visit(element, element);
  } else if (isSequence(collection)) {
    for (const [index, element] of collection.elements.entries()) visit(integerValue(index), element);
  } else if (isMapping(collection)) {
    for (const [key, element] of collection.entries) visit(stringValue(key), element);
  }
}
