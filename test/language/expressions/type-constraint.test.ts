import { expect, test } from "vitest";
import {
  convertToConstraint,
  parseTypeConstraint,
  type TypeConstraint,
} from "../../../src/language/expressions/type-constraint.js";
import type { Diagnostic } from "../../../src/language/syntax/diagnostic.js";
import { formatType } from "../../../src/language/values/type.js";
import { evaluateText, expressionOf, refuseDiagnostics, show } from "./support.js";

function constraintOf(text: string): TypeConstraint {
  const diagnostics: Diagnostic[] = [];
  const constraint = parseTypeConstraint(expressionOf(text), diagnostics);
  refuseDiagnostics(diagnostics);
  return constraint;
}

test.each([
  { text: "list", want: "list(any)" },
  { text: "map(tuple([bool, set(number)]))", want: "map(tuple([bool,set(number)]))" },
  { text: "object({ b = optional(string, 1), a = any })", want: "object({a=any,b=optional(string)})" },
])("$text is a type", ({ text, want }) => {
  expect(formatType(constraintOf(text).type)).toBe(want);
});

test.each([
  { text: "set", want: "as in set(string)" },
  { text: "list(list)", want: "as in list(string)" },
  { text: '"string"', want: "without quotes" },
  { text: "strng", want: 'Did you mean "string"?' },
  { text: "string()", want: "takes no arguments" },
  { text: "object([])", want: "as in object(" },
  { text: "list(optional(string))", want: "Only the type of an object's attribute" },
  { text: "object({ a = optional() })", want: "optional takes a type" },
  { text: "object({ a = optional(number, []) })", want: "number required" },
])("$text is refused", ({ text, want }) => {
  expect(() => constraintOf(text)).toThrow(want);
});

const withDefault = 'object({ a = any, b = optional(string, "x") })';

test.each([
  {
    name: "fill every element",
    type: `map(${withDefault})`,
    value: "{ k = { a = 1, b = null } }",
    want: 'map{k={a=1,b="x"}}',
  },
  { name: "leave a null object alone", type: withDefault, value: "null", want: "null" },
  { name: "join a map, and so change its type", type: withDefault, value: "tomap({ a = 1 })", want: '{a="1",b="x"}' },
  {
    name: "keep marks",
    type: withDefault,
    value: "sensitive({ a = sensitive(1) })",
    want: 'sensitive({a=sensitive(1),b="x"})',
  },
])("defaults $name", ({ type, value, want }) => {
  const result = convertToConstraint(evaluateText(value), constraintOf(type));
  expect(result.ok && show(result.value)).toBe(want);
});
