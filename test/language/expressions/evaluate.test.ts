import { expect, test } from "vitest";
import { evaluate } from "../../../src/language/expressions/evaluate.js";
import { references } from "../../../src/language/expressions/references.js";
import { constantScope, type Scope, variablesScope } from "../../../src/language/expressions/scope.js";
import type { Diagnostic } from "../../../src/language/syntax/diagnostic.js";
import { rangeText } from "../../../src/language/syntax/source.js";
import { sensitiveMark, withMarks } from "../../../src/language/values/marks.js";
import { dynamicValue, stringValue } from "../../../src/language/values/value.js";
import { evaluateText, expressionOf, functions, scopeOf, show } from "./support.js";

function problemsOf(text: string, scope: Scope = scopeOf()): Diagnostic[] {
  const diagnostics: Diagnostic[] = [];
  expect(evaluate(expressionOf(text), scope, diagnostics)).toBe(dynamicValue);
  return diagnostics;
}

test.each([
  { text: "{ name = 1 }.nmae", subject: ".nmae", detail: 'Did you mean "name"?' },
  { text: "tolist([{ id = 1 }]).id", subject: ".id", detail: "[*].id" },
  { text: "[1][1 + 1]", subject: "[1 + 1]", detail: "whose length is 1" },
  { text: '1 + "a" + 2', subject: '"a"', detail: "a number is required" },
  { text: "true ? { a = [1] } : { a = 1 }", subject: "{ a = [1] } : { a = 1 }", detail: 'attribute "a"' },
  { text: 'uper("a")', subject: "uper", detail: 'Did you mean "upper"?' },
  { text: "upper([])", subject: "[]", detail: "string required" },
  { text: '{ for n in [1, 2, 3] : "k" => n }', subject: '"k"', detail: 'the key "k"' },
  { text: "[for n in [1, 2, 3] : n.a]", subject: ".a", detail: "no attributes" },
  { text: "try({}.a, [][0])", subject: "try({}.a, [][0])", detail: 'no attribute "a"' },
  { text: "1e999999", subject: "1e999999", detail: "too large" },
])("$text has one error, at $subject", ({ text, subject, detail }) => {
  const problems = problemsOf(text).map((problem) => [problem.subject && rangeText(problem.subject), problem.detail]);
  expect(problems).toEqual([[subject, expect.stringContaining(detail)]]);
});

test.each([
  "{}[secret]",
  "{ (secret) = 1 }.hunter3",
  "{ for n in [1, 2] : secret => n }",
  "{ for s in sensitive([plain, plain]) : s => 1 }",
  "[for s in sensitive([plain]) : {}[s]]",
  "[for s in sensitive([plain]) : tonumber(s)]",
  "[for s in sensitive([plain]) : try({}[s])]",
  "sensitive([{ (plain) = 1 }])[*].hunter3",
  "true ? { (secret) = [1], b = 1 } : {}",
  'convert({ (secret) = "x" }, map(number))',
  "templatestring(template, { s = secret })",
])("the error of %s quotes no secret", (text) => {
  const plain = stringValue("hunter2");
  const scope = scopeOf({ plain, secret: withMarks(plain, sensitiveMark), template: stringValue("${{}[s]}") });
  const details = problemsOf(text, scope).map(({ summary, detail }) => summary + detail);
  expect(details.join()).not.toContain("hunter2");
});

test.each([
  { text: "upper(1)", want: "Function calls not allowed" },
  { text: "var.x", want: "Variables not allowed" },
])("a constant cannot be $text", ({ text, want }) => {
  expect(problemsOf(text, constantScope)).toMatchObject([{ summary: want }]);
});

test("an exception from the scope passes through try and can", () => {
  const suspension = new Error("waiting for a provider");
  const providerFunction = (): never => {
    throw suspension;
  };
  const scope = variablesScope(new Map(), { ...functions, providerFunction });
  expect(() => evaluateText("try(can(provider::p::f()), 1)", scope)).toThrow(suspension);
});

test("a loop's names shadow the scope's", () => {
  expect(show(evaluateText("[[for x in [1] : x], x]", scopeOf({ x: stringValue("outer") })))).toBe('[[1],"outer"]');
});

test("a splat over the same value is worked out once, unless it reads something else", () => {
  const scope = scopeOf({ items: evaluateText("[for n in range(50) : { id = [n, -n] }]") });
  const [first, second] = [expressionOf("items[*].id")].flatMap((splat) =>
    [1, 2].map(() => evaluate(splat, scope, [])),
  );
  expect(first).toBe(second);
  expect(show(evaluateText("[for i in [0, 1] : (items[*].id[i])[3]]", scope))).toBe("[3,-3]");
});

test.each([
  { text: "a.b[0].c + d[e.f]", want: ["a.b[0].c", "d", "e.f"] },
  { text: "[for k, v in v.all : k + v.n + w if v.ok]", want: ["v.all", "w"] },
  { text: '{ a = b, (c) = "${d}" }', want: ["b", "c", "d"] },
  { text: "module.m[k].out.x", want: ["module.m -> out", "k"] },
  { text: "module.m[*].out[i]", want: ["module.m -> out", "i"] },
  { text: "module.m.*.out", want: ["module.m -> out"] },
  { text: "module.m[k][j].out", want: ["module.m", "k", "j"] },
  { text: "module.m[*][j].out", want: ["module.m", "j"] },
  { text: "convert(a, list(string))", want: ["a"] },
])("the references of $text", ({ text, want }) => {
  const found = references(expressionOf(text)).traversals.map(({ traversal, attributeAfterIndex }) =>
    [rangeText(traversal.range), attributeAfterIndex].filter(Boolean).join(" -> "),
  );
  expect(found).toEqual(want);
});

test.each(["keys(secret.items)", "values(secret.items)[*].id", "true ? secret.items : {}"])(
  "%s is worked out once for a large value",
  (text) => {
    const scope = scopeOf({ secret: evaluateText("sensitive({ items = { for n in range(50) : n => { id = n } } })") });
    const expression = expressionOf(text);
    expect(evaluate(expression, scope, [])).toBe(evaluate(expression, scope, []));
  },
);
