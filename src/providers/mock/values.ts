import { createHash, randomInt } from "node:crypto";
import type { AttributeSchema, BlockSchema, NestedBlockSchema } from "../../language/expressions/schema.js";
import { argumentConstraint } from "../../language/expressions/schema-type.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { convert } from "../../language/values/convert.js";
import { rawEquals } from "../../language/values/equality.js";
import { setValue } from "../../language/values/set.js";
import type { Type } from "../../language/values/type.js";
import {
  falseValue,
  isMapping,
  isSequence,
  isWhollyKnown,
  listValue,
  mapValue,
  nullValue,
  numberValue,
  objectValue,
  stringValue,
  tupleValue,
  unknownValue,
  type Value,
} from "../../language/values/value.js";
import { mapChildren } from "../../language/values/walk.js";
import { Refusal } from "../arguments.js";

/** Values for computed attributes, by name. A nested block's entry is an object that serves each such block. */
export type MockValues = ReadonlyMap<string, Value>;

export const noMockValues: MockValues = new Map();

/** How the computed attributes that have no value yet get one. */
export interface Filling {
  /** False leaves unknown what the test gives. */
  readonly usesGiven: boolean;
  /** For all others. `place` is such as `aws_vpc.arn`. */
  readonly invent: (type: Type, place: string) => Value;
  /** Refuses a given value that has no effect, and an object that lacks attributes. */
  readonly strict: boolean;
  /** What has no value yet: null in a configuration, and unknown in a planned object. */
  readonly unset: "null" | "unknown";
}

/** The object with its computed attributes filled in, from `given` or else made up. `place` starts as the type's name. */
export function completeObject(
  schema: BlockSchema,
  object: Value,
  given: MockValues,
  filling: Filling,
  place: string,
): Value {
  if (object.kind !== "object") return object;
  for (const name of filling.strict ? given.keys() : []) {
    if (!object.entries.has(name))
      refuse(`${place} has no attribute "${name}".${didYouMean(name, object.entries.keys())}`);
  }
  return objectValue(
    Array.from(object.entries, ([name, value]) => {
      const attribute = schema.attributes.get(name);
      const nested = schema.blocks.get(name);
      const inner = `${place}.${name}`;
      if (attribute) return [name, completeAttribute(attribute, value, given.get(name), filling, inner)];
      return [name, nested ? completeBlocks(nested, value, given.get(name), filling, inner) : value];
    }),
  );
}

function completeAttribute(
  schema: AttributeSchema,
  current: Value,
  given: Value | undefined,
  filling: Filling,
  place: string,
): Value {
  if (given && filling.strict) {
    if (!schema.computed) refuse(`${place} is not computed, so only the configuration sets it.`);
    // Under ignore_changes, the value that was given before comes back as part of the configuration.
    if (current.kind !== "null" && !rawEquals(current, fitted(schema, given, filling, place))) {
      refuse(`${place} is set in the configuration.`);
    }
  }
  if (schema.writeOnly) return nullValue(schema.type);
  if (current.kind === filling.unset) {
    if (!schema.computed) return current;
    if (!given) return filling.invent(schema.type, place);
    const value = fitted(schema, given, filling, place);
    return filling.usesGiven ? value : unknownValue(schema.type);
  }
  if (!schema.nested) return current;
  const block = { attributes: schema.nested.attributes, blocks: new Map(), deprecated: false };
  const inner = !filling.strict && given && isMapping(given) ? given : undefined;
  return completeBlocks({ nesting: schema.nested.nesting, block }, current, inner, filling, place);
}

function fitted(schema: AttributeSchema, given: Value, filling: Filling, place: string): Value {
  const whole = filling.strict ? given : withAllAttributes(given, schema.type, filling, place);
  const conversion = convert(whole, argumentConstraint(schema));
  return conversion.ok
    ? conversion.value
    : refuse(`The value for ${place} does not fit its type: ${conversion.error.reason}.`);
}

/** `[{ issuer = "me" }]` can stand for a list of certificates, whose other attributes are made up. */
function withAllAttributes(given: Value, type: Type, filling: Filling, place: string): Value {
  if (type.kind === "object" && isMapping(given)) {
    return objectValue(
      Array.from(type.attributes, ([name, inner]) => {
        const [value, at] = [given.entries.get(name), `${place}.${name}`];
        return [name, value ? withAllAttributes(value, inner, filling, at) : filling.invent(inner, at)];
      }),
    );
  }
  if (!("element" in type)) return given;
  const element = (value: Value): Value => withAllAttributes(value, type.element, filling, place);
  if (isSequence(given)) return tupleValue(given.elements.map(element));
  return isMapping(given) ? objectValue(Array.from(given.entries, ([key, value]) => [key, element(value)])) : given;
}

function completeBlocks(
  { nesting, block }: Pick<NestedBlockSchema, "nesting" | "block">,
  current: Value,
  given: Value | undefined,
  filling: Filling,
  place: string,
): Value {
  if (given && !isMapping(given) && filling.strict) {
    refuse(`${place} is a block type, so it takes one object, which serves each of its blocks.`);
  }
  const values = given && isMapping(given) ? given.entries : noMockValues;
  const complete = (object: Value): Value => completeObject(block, object, values, filling, place);
  return nesting === "single" || nesting === "group" ? complete(current) : mapChildren(current, complete);
}

function refuse(detail: string): never {
  throw new Refusal("invalid_mock_value", "Invalid mock value", detail);
}

/** It depends on nothing but the place, so an object stays the same from plan to apply and from run to run. */
export function inventByPlace(type: Type, place: string): Value {
  return inventValue(type, place, (at) => `m${createHash("sha256").update(at).digest("hex").slice(0, 11)}`);
}

/** Each string is eight letters and digits. It starts with a letter, since some arguments must. */
export function inventAtRandom(type: Type, place: string): Value {
  return inventValue(type, place, () => randomInt(10 * 36 ** 7, 36 ** 8).toString(36));
}

/** Makes up whatever is still unknown. */
export function withoutUnknowns(value: Value, invent: Filling["invent"], place: string): Value {
  if (value.kind === "unknown") return invent(value.type, place);
  return isWhollyKnown(value) ? value : mapChildren(value, (child) => withoutUnknowns(child, invent, place));
}

function inventValue(type: Type, place: string, text: (place: string) => string): Value {
  switch (type.kind) {
    case "string":
      return stringValue(text(place));
    case "number":
      return numberValue(0);
    case "bool":
      return falseValue;
    case "dynamic":
      return nullValue(type);
    case "list":
      return listValue(type.element, []);
    case "set":
      return setValue(type.element, []);
    case "map":
      return mapValue(type.element, []);
    case "tuple":
      return tupleValue(type.elements.map((element, index) => inventValue(element, `${place}[${index}]`, text)));
    case "object":
      return objectValue(
        Array.from(type.attributes, ([name, inner]) => [name, inventValue(inner, `${place}.${name}`, text)]),
      );
  }
}
