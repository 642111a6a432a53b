/**
 * Keeps secrets from someone who may evaluate expressions and may not see them.
 *
 * Hiding the result is not enough. `nonsensitive(var.password)` has no mark, and whether
 * `startswith(var.password, "a") ? 1 : [][0]` fails tells one letter. So a secret is never read at all: wherever an
 * expression refers to one, in the configuration too, it gets an unknown value with a mask.
 */
import { isJsonArray, isJsonObject, type Json } from "../../language/values/json.js";
import { isConfidential, isSecret, maskedMark, unionMarks, withMarks } from "../../language/values/marks.js";
import { types } from "../../language/values/type.js";
import { isMapping, isSequence, unknownValue, type Value } from "../../language/values/value.js";
import { mapChildren } from "../../language/values/walk.js";
import { maskStrings } from "../objects/masks.js";
import { distinctiveTexts, secretFinder } from "../state/secret-texts.js";

/** Gives the function that a value passes through when it is read. `secrets` are texts to mask wherever they stand. */
export function readerFor(
  secrets: readonly string[],
  { mayRead }: { readonly mayRead: boolean },
): (value: Value) => Value {
  const quotes = secretFinder(distinctiveTexts(secrets));
  // A loop reads the same large value again and again.
  const known = new WeakMap<Value, Value>();
  return (value) => {
    const read =
      known.get(value) ?? (mayRead ? maskStrings(value, quotes) : withoutSecrets(maskStrings(value, quotes)));
    known.set(value, read);
    return read;
  };
}

/** An object's type would tell its keys, so the type goes too, unless it is that of all the elements around it. */
export function withoutSecrets(value: Value, isElement = false): Value {
  if (!isConfidential(value)) return value;
  if (!isSecret(value.marks)) {
    const hasElements = isElement || (value.kind !== "object" && value.kind !== "tuple");
    return mapChildren(value, (child) => withoutSecrets(child, hasElements));
  }
  const keepsType = isElement || ["string", "number", "bool"].includes(value.type.kind);
  return withMarks(unknownValue(keepsType ? value.type : types.dynamic), unionMarks(value.marks, maskedMark));
}

/** Masks where `shape` is true, as a masked view of the state does. Where the two do not line up, it masks more. */
export function maskByShape(value: Value, shape: Json | undefined): Value {
  if (!hasTrue(shape)) return value;
  if (
    isMapping(value) &&
    isJsonObject(shape) &&
    [...shape].every(([key, inner]) => value.entries.has(key) || !hasTrue(inner))
  ) {
    const keys = value.entries.keys();
    return mapChildren(value, (child) => maskByShape(child, shape.get(keys.next().value ?? "")));
  }
  if (isSequence(value) && value.kind !== "set" && isJsonArray(shape) && shape.length === value.elements.length) {
    const shapes = shape.values();
    return mapChildren(value, (child) => maskByShape(child, shapes.next().value));
  }
  return withMarks(value, maskedMark);
}

function hasTrue(shape: Json | undefined): boolean {
  if (isJsonObject(shape)) return [...shape.values()].some(hasTrue);
  return isJsonArray(shape) ? shape.some(hasTrue) : shape === true;
}
