import fc from "fast-check";
import { expect, test } from "vitest";
import { rawEquals } from "../../../src/language/values/equality.js";
import { JsonSyntaxError, parseJson, stringifyJson } from "../../../src/language/values/json.js";
import { typeFromJson, typeToJson, valueFromJson, valueToJson } from "../../../src/language/values/json-value.js";
import { typeEquals, types } from "../../../src/language/values/type.js";
import { numberValue, objectValue, tupleValue, unknownValue } from "../../../src/language/values/value.js";
import { concreteTypes, seeded, values } from "./arbitraries.js";

test("digits and the order of keys are kept", () => {
  const text = '{"b":12345678901234567890.50,"10":1E+2,"9":[-0],"__proto__":{}}';
  expect(stringifyJson(parseJson(text))).toBe(text);
});

test("reading and writing agree with the platform's JSON", () => {
  const agrees = fc.property(fc.json({ stringUnit: "binary" }), (text) => {
    const document = JSON.parse(text);
    expect(JSON.parse(stringifyJson(parseJson(JSON.stringify(document, null, "\t"))))).toEqual(document);
    expect(stringifyJson(document, { indent: "  " })).toBe(JSON.stringify(document, null, 2));
  });
  fc.assert(agrees, seeded);
});

test("markup is escaped on request", () => {
  expect(stringifyJson(["<&>"], { escapeHtml: true })).toBe('["\\u003c\\u0026\\u003e"]');
});

test.each([
  { name: "nothing", text: "" },
  { name: "a trailing comma", text: "[1,]" },
  { name: "a leading zero", text: "01" },
  { name: "an open string", text: '"secret\\' },
  { name: "a bad escape", text: '"secret\\x"' },
  { name: "a raw line break", text: '"secret\n"' },
  { name: "a bare key", text: "{secret:1}" },
  { name: "a second value", text: "1 2" },
  { name: "endless nesting", text: "[".repeat(100_000) },
])("$name is refused without being quoted", ({ text }) => {
  expect(() => parseJson(text)).toThrow(JsonSyntaxError);
  expect(() => parseJson(text)).not.toThrow("secret");
});

test("a value survives JSON, under its own type and in the dynamic wrapper", () => {
  const survives = fc.property(values, fc.boolean(), (value, wrapped) => {
    const type = wrapped ? types.dynamic : value.type;
    expect(rawEquals(valueFromJson(parseJson(stringifyJson(valueToJson(value, type))), type), value)).toBe(true);
  });
  fc.assert(survives, seeded);
});

test("a type survives JSON", () => {
  const survives = fc.property(concreteTypes, (inner) => {
    const type = types.object([["a", inner]], ["a"]);
    expect(typeEquals(typeFromJson(typeToJson(type)), type)).toBe(true);
  });
  fc.assert(survives, seeded);
});

test.each([
  { name: "an extra attribute", text: '{"a":[],"b":1}', want: 'unsupported attribute "b"' },
  { name: "a wrong element", text: '{"a":[1,"x"]}', want: "a[1]: a number is required" },
  { name: "a wrong kind", text: '{"a":{}}', want: "a: list of number required" },
])("$name is reported with its path", ({ text, want }) => {
  expect(() => valueFromJson(parseJson(text), types.object([["a", types.list(types.number)]]))).toThrow(want);
});

test.each([
  { name: "an unknown", value: unknownValue(types.string), want: "a[0]: an unknown value" },
  { name: "an infinity", value: numberValue(Number.POSITIVE_INFINITY), want: "a[0]: infinity" },
])("$name cannot be written", ({ value, want }) => {
  expect(() => valueToJson(objectValue([["a", tupleValue([value])]]))).toThrow(want);
});
