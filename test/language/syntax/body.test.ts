import { expect, test } from "vitest";
import type { Body } from "../../../src/language/syntax/ast.js";
import { bodyShape, mergeBodies, readAttributes, readBody } from "../../../src/language/syntax/body.js";
import type { Diagnostic } from "../../../src/language/syntax/diagnostic.js";
import { parseFile } from "../../../src/language/syntax/parse.js";
import { rangeText } from "../../../src/language/syntax/source.js";

const SHAPE = bodyShape({ required: ["name"], optional: ["size"], blocks: { rule: 0, dynamic: 1 } });

function body(text: string): Body {
  return parseFile({ name: /^[{[]/.test(text) ? "a.tf.json" : "a.tf", text }).body;
}

function read(source: Body): string[] {
  const diagnostics: Diagnostic[] = [];
  const { attributes, blocks } = readBody(source, SHAPE, diagnostics);
  return [
    ...Array.from(attributes.values(), ({ name, expression }) => `${name}=${rangeText(expression.range)}`),
    ...blocks.map(({ type, labels }) => [type, ...labels].join(" ")),
    ...diagnostics.map(({ summary }) => summary),
  ];
}

test.each([
  { name: "native content", text: "name = 1\nrule {}\ndynamic x {}", want: ["name=1", "rule", "dynamic x"] },
  {
    name: "strays",
    text: "nmae = 1\nsize {}",
    want: ["Missing required argument", "Unsupported argument", "Unsupported block type"],
  },
  {
    name: "label counts",
    text: "name = 1\nrule a {}\ndynamic {}",
    want: ["name=1", "Too many labels", "Missing label"],
  },
  {
    name: "JSON content",
    text: '{"//": "note", "name": 1, "rule": [{}, {}], "rule": null, "dynamic": [{"x": {}}, {"y": {}}]}',
    want: ["name=1", "rule", "rule", "dynamic x", "dynamic y"],
  },
  { name: "a repeated JSON argument", text: '[{"name": 1}, {"name": 2}]', want: ["name=1", "Attribute redefined"] },
  {
    name: "a JSON block that is no object",
    text: '{"name": 1, "dynamic": 2}',
    want: ["name=1", "Incorrect JSON value type"],
  },
])("reads $name", ({ text, want }) => {
  expect(read(body(text))).toEqual(want);
});

test("an override replaces arguments, and blocks by the type that they generate", () => {
  const merged = mergeBodies(body("name = 1\nsize = 1\nrule {}\ndynamic other {}"), body("size = 2\ndynamic rule {}"));
  expect(read(merged)).toEqual(["name=1", "size=2", "dynamic other", "dynamic rule"]);
});

test.each(["name = 1\nextra = 2", '{"name": 1, "extra": 2}'])("a partial read of %j leaves the rest", (text) => {
  const diagnostics: Diagnostic[] = [];
  const { remainder } = readBody(body(text), SHAPE, diagnostics, { partial: true });
  expect([...readAttributes(remainder, diagnostics).keys()]).toEqual(["extra"]);
  expect(diagnostics).toEqual([]);
});
