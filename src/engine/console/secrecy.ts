/**
 * Keeps secrets from someone who may evaluate expressions and may not see them.
 *
 * Hiding the result is not enough. `nonsensitive(var.password)` has no mark, and whether
 * `startswith(var.password, "a") ? 1 : [][0]` fails tells one letter. So a secret is never read at all: wherever an
 * expression refers to one, in the configuration too, it gets an unknown value with a mask.
 */
import { impliedType } from "../../language/expressions/schema-type.js";
import { isJsonArray, isJsonObject, type Json } from "../../language/values/json.js";
import { isConfidential, isSecret, maskedMark, unionMarks, withMarks } from "../../language/values/marks.js";
import { isCollectionType, type Type, types } from "../../language/values/type.js";
import {
  dynamicValue,
  isMapping,
  isSequence,
  isWhollyKnown,
  objectValue,
  tupleValue,
  unknownValue,
  type Value,
} from "../../language/values/value.js";
import { mapChildren } from "../../language/values/walk.js";
import type { ResourceSchema } from "../../providers/provider.js";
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

/**
 * An object's type would tell its keys, and a tuple's its length, so such a type goes too. A list or a map has the
 * type of its elements in its own, so around such a secret it becomes a tuple or an object.
 */
export function withoutSecrets(value: Value): Value {
  if (!isConfidential(value)) return value;
  if (isSecret(value.marks)) {
    const type = tellsShape(value.type) ? types.dynamic : value.type;
    return withMarks(unknownValue(type), unionMarks(value.marks, maskedMark));
  }
  if (value.kind === "list" && value.elements.some(losesType))
    return withMarks(tupleValue(value.elements.map(withoutSecrets)), value.marks);
  if (value.kind === "map" && [...value.entries.values()].some(losesType))
    return withMarks(
      objectValue(Array.from(value.entries, ([key, entry]) => [key, withoutSecrets(entry)])),
      value.marks,
    );
  return mapChildren(value, withoutSecrets);
}

function tellsShape(type: Type): boolean {
  return isCollectionType(type) ? tellsShape(type.element) : type.kind === "object" || type.kind === "tuple";
}

function losesType(value: Value): boolean {
  if (!isConfidential(value)) return false;
  if (isSecret(value.marks)) return tellsShape(value.type);
  return isSequence(value)
    ? value.elements.some(losesType)
    : isMapping(value) && [...value.entries.values()].some(losesType);
}

/**
 * An unknown value has no parts that could keep a mark, but its type names them. After `input = { a = var.secret }`,
 * the type of a new `terraform_data`'s `output` has the keys of the secret, and so has that of whatever reads it. So an
 * unknown value loses such a type, unless `schema` prescribes it.
 */
export function withoutUnknownKeys(value: Value, schema?: ResourceSchema): Value {
  return loosen(value, schema ? impliedType(schema.block) : types.dynamic);
}

function loosen(value: Value, declared: Type): Value {
  if (!declared.hasDynamic || isWhollyKnown(value) || !tellsShape(value.type)) return value;
  if (value.kind === "unknown" || value.kind === "set") return withMarks(dynamicValue, value.marks);
  const inner = (key: string): Type =>
    (declared.kind === "object" ? declared.attributes.get(key) : undefined) ?? types.dynamic;
  if (isSequence(value))
    return withMarks(tupleValue(value.elements.map((each) => loosen(each, types.dynamic))), value.marks);
  if (!isMapping(value)) return value;
  return withMarks(
    objectValue(Array.from(value.entries, ([key, each]) => [key, loosen(each, inner(key))])),
    value.marks,
  );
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
