import fc from "fast-check";
import { expect, test } from "vitest";
import { convert, convertOrThrow } from "../../../src/language/values/convert.js";
import { knownEquality, rawEquals } from "../../../src/language/values/equality.js";
import { impliedValue, valueToJson } from "../../../src/language/values/json-value.js";
import { sensitiveMark, withMarks } from "../../../src/language/values/marks.js";
import { mayBecome } from "../../../src/language/values/refinements.js";
import { setValue } from "../../../src/language/values/set.js";
import { typeEquals, types } from "../../../src/language/values/type.js";
import { canConvert, unify } from "../../../src/language/values/unify.js";
import { objectValue, stringValue, tupleValue, unknownValue } from "../../../src/language/values/value.js";
import { concreteTypes, seeded, values, valuesOf } from "./arbitraries.js";

const often = { ...seeded, numRuns: 2000 };

test("a value written as literals converts back to its type", () => {
  const restores = fc.property(values, (value) => {
    expect(rawEquals(convertOrThrow(impliedValue(valueToJson(value)), value.type), value)).toBe(true);
  });
  fc.assert(restores, seeded);
});

test("a conversion gives the wanted type, and a safe one never fails", () => {
  const holds = fc.property(values, concreteTypes, (value, type) => {
    const result = convert(value, type);
    expect(result.ok ? typeEquals(result.value.type, type) : !canConvert(value.type, type, "safe")).toBe(true);
  });
  fc.assert(holds, often);
});

test("converting an unknown promises nothing that the known value breaks", () => {
  const holds = fc.property(values, concreteTypes, (value, type) => {
    const result = convert(value, type);
    if (!result.ok) return;
    const promised = convertOrThrow(unknownValue(value.type), type);
    expect(promised.kind === "unknown" && mayBecome(promised, result.value)).toBe(true);
  });
  fc.assert(holds, often);
});

test("both types convert to the one that they unify to", () => {
  const holds = fc.property(concreteTypes, concreteTypes, (a, b) => {
    const unified = unify([a, b]);
    expect(unified === undefined || (canConvert(a, unified) && canConvert(b, unified))).toBe(true);
  });
  fc.assert(holds, often);
});

test("a set depends neither on the order of its elements nor on repeats", () => {
  const elementsOfType = concreteTypes.chain((type) => fc.tuple(fc.constant(type), fc.array(valuesOf(type))));
  const holds = fc.property(elementsOfType, ([type, elements]) => {
    expect(knownEquality(setValue(type, elements), setValue(type, [...elements.toReversed(), ...elements]))).toBe(true);
  });
  fc.assert(holds, seeded);
});

const keyed = objectValue([["token", stringValue("x")]]);

test.each([
  { name: "names the way to the fault", element: keyed, want: 'at [0]["token"], a number is required' },
  { name: "stops at a sensitive map", element: withMarks(keyed, sensitiveMark), want: "at [0], a number is required" },
])("an error $name", ({ element, want }) => {
  const result = convert(tupleValue([element]), types.list(types.map(types.number)));
  expect(result).toMatchObject({ ok: false, error: { message: want } });
});

test("a large value is converted only once", () => {
  const large = tupleValue(Array.from({ length: 200_000 }, (_, index) => stringValue(String(index))));
  expect(convertOrThrow(large, types.set(types.dynamic))).toBe(convertOrThrow(large, types.set(types.dynamic)));
});
