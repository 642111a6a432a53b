import { expect, test } from "vitest";
import { bodyReferences } from "../../../src/language/expressions/body-references.js";
import { type DecodeOptions, decodeBody } from "../../../src/language/expressions/decode.js";
import { rangeOfPath } from "../../../src/language/expressions/range-of-path.js";
import type { AttributeSchema, BlockSchema, NestedBlockSchema } from "../../../src/language/expressions/schema.js";
import { emptyValue, impliedType } from "../../../src/language/expressions/schema-type.js";
import type { Body } from "../../../src/language/syntax/ast.js";
import type { Diagnostic } from "../../../src/language/syntax/diagnostic.js";
import { rangeText } from "../../../src/language/syntax/source.js";
import { attributeStep, indexStep } from "../../../src/language/values/path.js";
import { conformsTo, type Type, types } from "../../../src/language/values/type.js";
import { dynamicValue, numberValue, stringValue } from "../../../src/language/values/value.js";
import { bodyOf, scopeOf, show } from "./support.js";

function attribute(type: Type, more: Partial<AttributeSchema> = {}): AttributeSchema {
  const flags = { required: false, computed: false, sensitive: false, writeOnly: false, deprecated: false };
  return { type, nested: undefined, optional: !more.required, ...flags, ...more };
}

function block(
  attributes: Record<string, AttributeSchema>,
  blocks: Record<string, NestedBlockSchema> = {},
): BlockSchema {
  return {
    attributes: new Map(Object.entries(attributes)),
    blocks: new Map(Object.entries(blocks)),
    deprecated: false,
  };
}

const leaf = block({ v: attribute(types.string) });
const untypedLeaf = block({ v: attribute(types.dynamic) });

function holding(nesting: NestedBlockSchema["nesting"], inner = leaf, minItems = 0, maxItems = 0): BlockSchema {
  return block({}, { b: { nesting, block: inner, minItems, maxItems } });
}

function dynamic(forEach: string, content: string, more = ""): string {
  return `dynamic "b" {\n for_each = ${forEach}\n ${more}\n content {\n${content}\n}\n}\n`;
}

function decode(body: Body, schema: BlockSchema, options?: DecodeOptions): { value: string; problems: string[] } {
  const diagnostics: Diagnostic[] = [];
  const value = decodeBody(body, schema, scopeOf({ later: dynamicValue }), diagnostics, options);
  expect(conformsTo(value.type, impliedType(schema))).toBe(true);
  return { value: show(value), problems: diagnostics.map(({ summary }) => summary) };
}

const list = holding("list");
const twoLevels = holding("list", list);
const named = block({ name: attribute(types.string, { required: true }), size: attribute(types.number) });
const legacy = block({ b: attribute(types.set(impliedType(leaf))) });
const withNestedAttributes = block({
  a: attribute(types.list(impliedType(named)), { nested: { nesting: "list", attributes: named.attributes } }),
});
const two = "b { v = 2 }\nb { v = 1 }\n";

test.each([
  { name: "converts arguments", schema: named, text: "name = 1", want: '{name="1",size=null}' },
  { name: "list blocks keep their order", schema: list, text: two, want: '{b=list[{v="2"},{v="1"}]}' },
  { name: "set blocks merge", schema: holding("set"), text: two + two, want: '{b=set[{v="1"},{v="2"}]}' },
  { name: "map blocks", schema: holding("map"), text: 'b "k" { v = 1 }', want: '{b=map{k={v="1"}}}' },
  { name: "an absent single block", schema: holding("single"), text: "", want: "{b=null}" },
  { name: "an absent group", schema: holding("group"), text: "", want: "{b={v=null}}" },
  { name: "untyped list blocks", schema: holding("list", untypedLeaf), text: two, want: "{b=[{v=2},{v=1}]}" },
  {
    name: "untyped set blocks unify",
    schema: holding("set", untypedLeaf),
    text: 'b { v = 1 }\nb { v = "x" }',
    want: '{b=set[{v="1"},{v="x"}]}',
  },
  {
    name: "nested attributes may be left out",
    schema: withNestedAttributes,
    text: 'a = [{ name = "n" }]',
    want: '{a=list[{name="n",size=null}]}',
  },
  {
    name: "dynamic blocks keep their place",
    schema: list,
    text: `b { v = 0 }\n${dynamic('{ k = "x" }', 'v = "${b.key}${b.value}"')}b {}`,
    want: '{b=list[{v="0"},{v="kx"},{v=null}]}',
  },
  {
    name: "an inner iterator shadows the outer",
    schema: twoLevels,
    text: dynamic("[[7]]", dynamic("b.value", "v = b.value")),
    want: '{b=list[{b=list[{v="7"}]}]}',
  },
  {
    name: "a named iterator",
    schema: twoLevels,
    text: dynamic("[7]", dynamic("[1]", "v = o.value + b.value"), "iterator = o"),
    want: '{b=list[{b=list[{v="8"}]}]}',
  },
  {
    name: "generated labels",
    schema: holding("map"),
    text: dynamic('["k"]', "", "labels = [b.value]"),
    want: "{b=map{k={v=null}}}",
  },
  { name: "content is not read without elements", schema: list, text: dynamic("[]", "nope = 1"), want: "{b=list[]}" },
  {
    name: "an unknown for_each defers the limits",
    schema: holding("list", leaf, 2, 2),
    text: dynamic("later", "v = [][0]"),
    want: "{b=?list(object({v=string}))}",
  },
  {
    name: "an unknown single block",
    schema: holding("single"),
    text: dynamic("later", "v = 1"),
    want: "{b={v=?string}}",
  },
  {
    name: "a sensitive for_each marks arguments",
    schema: list,
    text: dynamic("sensitive([1])", "v = 2"),
    want: '{b=list[{v=sensitive("2")}]}',
  },
  {
    name: "a sensitive element stays so in nested blocks",
    schema: twoLevels,
    text: dynamic("sensitive([1])", "b { v = b.value }"),
    want: '{b=list[{b=list[{v=sensitive("1")}]}]}',
  },
  {
    name: "a mark moves to the set",
    schema: holding("set"),
    text: "b { v = sensitive(1) }",
    want: '{b=sensitive(set[{v="1"}])}',
  },
  { name: "an attribute as blocks", schema: legacy, text: two, want: '{b=set[{v="1"},{v="2"}]}' },
  { name: "an attribute as itself", schema: legacy, text: "b = []", want: "{b=set[]}" },
  { name: "an attribute as no generated blocks", schema: legacy, text: dynamic("[]", ""), want: "{b=null}" },
  {
    name: "an attribute as unknown blocks",
    schema: legacy,
    text: dynamic("later", "v = 1"),
    want: "{b=set[{v=?string}]}",
  },
])("decoding: $name", ({ schema, text, want }) => {
  expect(decode(bodyOf(text), schema)).toEqual({ value: want, problems: [] });
});

test.each([
  { name: "a missing argument", schema: named, text: "", want: "Missing required argument" },
  { name: "an unknown argument", schema: leaf, text: "w = 1", want: "Unsupported argument" },
  { name: "a wrong type", schema: leaf, text: "v = []", want: "Incorrect attribute value type" },
  {
    name: "a missing nested attribute",
    schema: withNestedAttributes,
    text: "a = [{}]",
    want: "Incorrect attribute value type",
  },
  { name: "too few blocks", schema: holding("list", leaf, 1), text: dynamic("[]", ""), want: "Too few b blocks" },
  { name: "too many blocks", schema: holding("set", leaf, 0, 1), text: "b {}\nb {}", want: "Too many b blocks" },
  { name: "a second single block", schema: holding("single"), text: two, want: "Too many b blocks" },
  { name: "a repeated label", schema: holding("map"), text: 'b "k" {}\nb "k" {}', want: "Duplicate b block" },
  {
    name: "a sensitive label",
    schema: holding("map"),
    text: dynamic('sensitive(["k"])', "", "labels = [b.value]"),
    want: "Invalid dynamic block label",
  },
  { name: "a null for_each", schema: list, text: dynamic("null", ""), want: "Invalid dynamic for_each value" },
  { name: "a for_each of a string", schema: list, text: dynamic('"a"', ""), want: "Invalid dynamic for_each value" },
  { name: "a quoted iterator", schema: list, text: dynamic("[]", "", 'iterator = "i"'), want: "Invalid dynamic block" },
  { name: "no content", schema: list, text: 'dynamic "b" { for_each = [] }', want: "Invalid dynamic block" },
  { name: "an unknown dynamic type", schema: leaf, text: dynamic("[]", ""), want: "Unsupported block type" },
  {
    name: "a mistake in many generated blocks",
    schema: list,
    text: dynamic("[1, 2]", "w = 1"),
    want: "Unsupported argument",
  },
  { name: "a mistake in unknown blocks", schema: list, text: dynamic("later", "w = 1"), want: "Unsupported argument" },
  { name: "both forms of an attribute", schema: legacy, text: "b = []\nb {}", want: "Unsupported block type" },
])("decoding reports $name once", ({ schema, text, want }) => {
  expect(decode(bodyOf(text), schema).problems).toEqual([want]);
});

test("JSON syntax has blocks and dynamic blocks", () => {
  const json =
    '{"b": [{"v": 1}], "dynamic": {"b": {"for_each": [2], "iterator": "i", "content": {"v": "${i.value}"}}}}';
  expect(decode(bodyOf(json, "test.tf.json"), list)).toEqual({ value: '{b=list[{v="1"},{v="2"}]}', problems: [] });
});

test("a fallback stands in only for an argument that the body lacks", () => {
  const fallbacks = new Map(Object.entries({ name: stringValue("given"), size: numberValue(1) }));
  expect(decode(bodyOf("size = 2"), named, { fallbacks })).toEqual({ value: '{name="given",size=2}', problems: [] });
});

test("the empty value is that of an empty body", () => {
  expect(show(emptyValue(holding("group", list)))).toBe("{b={b=list[]}}");
});

test("a body's references leave out iterators and name their top-level argument", () => {
  const body = bodyOf(dynamic("b.outside", dynamic("b.value", "v = provider::p::f(b.value, var.x)")));
  const { traversals, providerCalls } = bodyReferences(body, twoLevels);
  expect(traversals.map(({ argument, traversal }) => `${argument}: ${rangeText(traversal.range)}`)).toEqual([
    "b: b.outside",
    "b: var.x",
  ]);
  expect(providerCalls).toMatchObject([{ provider: "p", name: "f" }]);
});

test.each([
  { name: "an argument of the second block", text: two, want: "1" },
  { name: "the block, if it lacks the argument", text: "b {}\nb {}", want: "b" },
  { name: "an argument in a dynamic block", text: dynamic("[]", "v = b.key"), want: "b.key" },
  { name: "the whole of an attribute", text: "b = [1]", want: "[1]" },
  { name: "nothing that the body lacks", text: "", want: undefined },
])("a path leads to $name", ({ text, want }) => {
  const range = rangeOfPath(bodyOf(text), [attributeStep("b"), indexStep(1), attributeStep("v")]);
  expect(range && rangeText(range)).toBe(want);
});
