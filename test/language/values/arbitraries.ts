import fc from "fast-check";
import { type Numeric, parseNumber } from "../../../src/language/values/number.js";
import { setValue } from "../../../src/language/values/set.js";
import { type Type, types } from "../../../src/language/values/type.js";
import {
  boolValue,
  listValue,
  mapValue,
  nullValue,
  numberValue,
  objectValue,
  stringValue,
  tupleValue,
  type Value,
} from "../../../src/language/values/value.js";

export const seeded = { seed: 20240611, numRuns: 300 };

export function numberOf(text: string): Numeric {
  const number = parseNumber(text);
  if (number === undefined) throw new Error(`${text} is not a number`);
  return number;
}

const keys = fc.constantFrom("a", "b", "10", "9", "__proto__", "", "é", "😀", "\uff5e");

export const numbers: fc.Arbitrary<Numeric> = fc.oneof(
  fc.integer({ min: -20, max: 20 }),
  fc
    .tuple(fc.bigInt(-(10n ** 30n), 10n ** 30n), fc.integer({ min: -40, max: 20 }))
    .map(([digits, power]) => numberOf(`${digits}e${power}`)),
);

function typesOfDepth(depth: number): fc.Arbitrary<Type> {
  const primitives = fc.constantFrom<Type>(types.string, types.number, types.bool);
  if (depth === 0) return primitives;
  const inner = typesOfDepth(depth - 1);
  return fc.oneof(
    primitives,
    inner.map(types.list),
    inner.map(types.set),
    inner.map(types.map),
    fc.array(inner, { maxLength: 3 }).map(types.tuple),
    fc.array(fc.tuple(keys, inner), { maxLength: 3 }).map((attributes) => types.object(attributes)),
  );
}

export const concreteTypes: fc.Arbitrary<Type> = typesOfDepth(3);

export function valuesOf(type: Type): fc.Arbitrary<Value> {
  return fc.oneof(
    { arbitrary: fc.constant(nullValue(type)), weight: 1 },
    { arbitrary: nonNullValuesOf(type), weight: 9 },
  );
}

function nonNullValuesOf(type: Type): fc.Arbitrary<Value> {
  switch (type.kind) {
    case "string":
    case "dynamic":
      return fc.string({ unit: "binary", maxLength: 4 }).map(stringValue);
    case "number":
      return numbers.map((number) => numberValue(number));
    case "bool":
      return fc.boolean().map(boolValue);
    case "list":
    case "set": {
      const build = type.kind === "list" ? listValue : setValue;
      return fc.array(valuesOf(type.element), { maxLength: 4 }).map((elements) => build(type.element, elements));
    }
    case "map":
      return fc
        .array(fc.tuple(keys, valuesOf(type.element)), { maxLength: 4 })
        .map((all) => mapValue(type.element, all));
    case "tuple":
      return fc.tuple(...type.elements.map(valuesOf)).map(tupleValue);
    case "object": {
      const entries = Array.from(type.attributes, ([name, inner]) => fc.tuple(fc.constant(name), valuesOf(inner)));
      return fc.tuple(...entries).map(objectValue);
    }
  }
}

export const values: fc.Arbitrary<Value> = concreteTypes.chain(valuesOf);
