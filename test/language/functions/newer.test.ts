// No CLI that the tests can install has these. The answers come from the manuals and changelogs of OpenTofu 1.12 and 1.13,
// Terraform 1.16, go-cty 1.18 and go-cty-yaml 1.2.
import { expect, test } from "vitest";
import { evaluate } from "../../../src/language/expressions/evaluate.js";
import type { Diagnostic } from "../../../src/language/syntax/diagnostic.js";
import { categoryOf } from "../../../src/language/syntax/diagnostic-codes.js";
import { maskedMark, withMarks } from "../../../src/language/values/marks.js";
import { stringValue } from "../../../src/language/values/value.js";
import { outcomeOf } from "../expressions/recorded.js";
import { expressionOf } from "../expressions/support.js";
import { scopeWith } from "./support.js";

// biome-ignore format: one row a line
test.each<[string, unknown]>([
  ["assumenotnull(local.later.string) != null", true],
  ['startswith(assumenotnull(assumestringprefix(local.later.string, "lat")), "la")', true],
  ['assumenotnull(assumestringprefix(local.later.string, "lat")) == ""', false],
  ['assumestringprefix(null, "a")', null],
  ['assumeequal(local.later.number, "7")', "7"],
  ['assumeequal(["a"], tolist(["a"]))', ["a"]],
  ['issensitive(assumeequal(sensitive("a"), "a"))', false],
  ['issensitive(assumeequal("a", sensitive("a")))', true],
  ["length(assumelistlengthmin(local.later.list, 1)) != 0", true],
  ["length(assumelistlengthmax(local.later.list, 2)) < 3", true],
  ["length(assumenotnull(assumelistlength(local.later.list, 2, 2)))", 2],
  ["length(assumesetlengthmin(local.later.set, 1)) > 0", true],
  ["length(assumesetlengthmax(local.later.set, 2)) > 3", false],
  ["length(assumemaplengthmin(local.later.map, 2)) > 1", true],
  ["length(assumemaplengthmax(local.later.map, 2)) < 3", true],
  ['assumesetlength(["a", "a"], 1, 1)', ["a"]],
  ["assumemaplength({ a = 1 }, 0, 1)", { a: 1 }],
  ["assumelistlengthmin(null, 1)", null],
  ['issensitive(assumelistlengthmin([sensitive("a"), "b"], 1)[1])', false],
  ['issensitive(assumelistlengthmin([sensitive("a"), "b"], 1)[0])', true],
  ['core::assumenotnull("a")', "a"],
  ['contains(toset(["a", null]), null)', true],
  ['contains(["a"], tostring(null))', false],
  ["contains(concat(range(100), [null]), null)", true],
  ["contains(concat(range(100), [tostring(null)]), tonumber(null))", true],
  ['merge(true ? null : { a = "x" }, true ? null : { a = "y" })', {}],
  ['cidrsubnets("fd00::/64", 63, 64)', ["fd00::/127", "fd00::2/128"]],
  ['issensitive(null != [sensitive("x")])', false],
  ['issensitive(sensitive({ a = "x" }) == null)', true],
  ['issensitive([sensitive("x")] == ["x"])', true],
  ['yamldecode("<<: [{a: 1, b: 1}, {a: 2}]\\nb: 3")', { a: 2, b: 3 }],
  ['yamldecode("a: 0\\n<<:\\n- {a: 1}\\n<<: {b: 2}")', { a: 1, b: 2 }],
  ['yamldecode("!!merge <<: {a: 1}\\nb: <<")', { a: 1, b: "<<" }],
])("%s is known in the plan", (text, value) => {
  expect(outcomeOf(text)).toEqual({ value, type: expect.anything() });
});

test.each([
  "assumenotnull(null)",
  'assumestringprefix("ab", "b")',
  `assumestringprefix("a-\${local.later.string}", "b-")`,
  'assumeequal("a", "b")',
  'assumeequal(local.later.string, ["a"])',
  "assumelistlengthmin([], 1)",
  "assumemaplengthmax({ a = 1 }, 0)",
  "assumesetlength(local.later.set, 2, 1)",
  "assumelistlengthmin([], -1)",
  "assumelistlengthmax(assumelistlengthmin(local.later.list, 2), 1)",
  'assumelistlengthmin("a", 1)',
  'cidrsubnets("fd00::/64", 65)',
  'cidrsubnets("10.0.0.0/8", 33)',
  'yamldecode("<<: [{a: 1}, 2]")',
  'yamldecode("a: !!merge <<")',
])("%s fails in the plan", (text) => {
  expect(outcomeOf(text)).toEqual({ error: "plan" });
});

test.each([
  'assumestringprefix(local.later.string, "x-")',
  "assumelistlengthmin(local.later.list, 3)",
  "assumelistlengthmin([1], local.later.number)",
])("%s fails in the apply", (text) => {
  expect(outcomeOf(text)).toEqual({ error: "apply" });
});

test("assumeequal keeps a mask", () => {
  const scope = scopeWith({}, { token: withMarks(stringValue("a"), maskedMark) });
  expect(evaluate(expressionOf('assumeequal(token, "a")'), scope, []).marks).toEqual(maskedMark);
});

const limits = [
  'textencodebase64("a", "IBM037")',
  'jsondecode(join("", [for i in range(600) : "["]))',
  'yamldecode(join("", [for i in range(600) : "["]))',
  'format("%9999999d", 1)',
  "setproduct(range(999), range(999), range(999))",
  'templatestring("$${textencodebase64(\\"a\\", \\"IBM037\\")}", {})',
];

test.each(limits.flatMap((text) => [`try(try(${text}, 1), 2)`, `can(${text})`]))("%s meets a limit", (text) => {
  const diagnostics: Diagnostic[] = [];
  evaluate(expressionOf(text), scopeWith({}), diagnostics);
  expect(diagnostics.map(({ code }) => categoryOf(code))).toEqual(["limit"]);
});

test("an encoding that nobody has is a mistake, which can catches", () => {
  expect(outcomeOf('can(textencodebase64("a", "no-such"))')).toMatchObject({ value: false });
});
