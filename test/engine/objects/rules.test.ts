import { describe, expect, test } from "vitest";
import { compatibilityProblems } from "../../../src/engine/objects/compatibility.js";
import { nullWriteOnly, schemaSensitivePaths, writeOnlyPaths } from "../../../src/engine/objects/flagged-paths.js";
import { normalizeLegacyObject } from "../../../src/engine/objects/normalize.js";
import { configProblems, planProblems } from "../../../src/engine/objects/plan-validity.js";
import type { Problem } from "../../../src/engine/objects/problem.js";
import { plannedDataValue, proposedNewState } from "../../../src/engine/objects/proposed.js";
import { filterRequiresReplace } from "../../../src/engine/objects/requires-replace.js";
import { dropUndeclaredAttributes } from "../../../src/engine/objects/undeclared.js";
import { impliedType } from "../../../src/language/expressions/schema-type.js";
import { markPaths, pathsWithMark, sensitiveMark } from "../../../src/language/values/marks.js";
import { attributeStep, formatPath, indexStep, keyStep } from "../../../src/language/values/path.js";
import { refine } from "../../../src/language/values/refinements.js";
import { types } from "../../../src/language/values/type.js";
import { nullValue, objectValue, unknownValue, type Value } from "../../../src/language/values/value.js";
import { show } from "../../language/expressions/support.js";
import { blockValue } from "../../providers/support.js";
import { dataSchema, resourceSchemas } from "../../support/provider/schemas.js";

const thingBlock = resourceSchemas.lab_thing.block;
const nestedBlock = resourceSchemas.lab_nested.block;
const thing = (body: string): Value => blockValue(thingBlock, `name = "n"\n${body}`);
const nested = (body: string): Value => blockValue(nestedBlock, `name = "n"\n${body}`);
const places = (problems: readonly Problem[]): string[] => problems.map(({ path }) => formatPath(path));
const blocks = (type: string, ...bodies: string[]): string => bodies.map((body) => `${type} {\n${body}\n}\n`).join("");

function replacing(object: Value, name: string, value: Value): Value {
  return objectValue([...(object.kind === "object" ? object.entries : []), [name, value]]);
}

describe("the proposed new state", () => {
  test.each([
    { name: "keeps computed attributes", prior: 'id = "1"', config: "", want: 'id = "1"' },
    { name: "drops an attribute that is not computed", prior: 'port_list = [{ name = "a" }]', config: "", want: "" },
    {
      name: "pairs list blocks by index",
      prior: blocks("rule", 'name = "a"\nid = "1"'),
      config: blocks("rule", 'name = "b"', 'name = "a"'),
      want: blocks("rule", 'name = "b"\nid = "1"', 'name = "a"'),
    },
    {
      name: "pairs map blocks by key",
      prior: 'zone "a" { id = "1" }\nzone "b" { id = "2" }',
      config: 'zone "b" {}\nzone "c" {}',
      want: 'zone "b" { id = "2" }\nzone "c" {}',
    },
    {
      name: "pairs set elements that differ only in what is computed",
      prior: 'port_set = [{ name = "a", number = 1 }, { name = "b", number = 2 }]',
      config: 'port_set = [{ name = "b" }, { name = "c" }, { name = "a", number = 3 }]',
      want: 'port_set = [{ name = "b", number = 2 }, { name = "c" }, { name = "a", number = 3 }]',
    },
    {
      name: "pairs a set inside a list",
      prior: blocks("rule", `name = "r"\n${blocks("match", 'field = "x"\nweight = 7')}`),
      config: blocks("rule", `name = "r"\n${blocks("match", 'field = "x"', 'field = "y"')}`),
      want: blocks("rule", `name = "r"\n${blocks("match", 'field = "x"\nweight = 7', 'field = "y"')}`),
    },
    {
      name: "does not pair set elements whose own computed sets differ",
      prior: blocks("member", 'name = "a"\nid = "1"\nroles = ["default"]'),
      config: blocks("member", 'name = "a"'),
      want: blocks("member", 'name = "a"'),
    },
    {
      name: "drops a computed nested attribute that was configured",
      prior: 'endpoint = { name = "e", number = 7 }',
      config: "",
      want: "",
    },
    {
      name: "leaves an unknown alone",
      prior: 'port_list = [{ name = "a", number = 1 }]',
      config: "port_list = unknown",
      want: "port_list = unknown",
    },
  ])("$name", ({ prior, config, want }) => {
    expect(show(proposedNewState(nestedBlock, nested(prior), nested(config)))).toBe(show(nested(want)));
  });

  test("is the configuration for a new object", () => {
    const config = thing('value = "v"');
    expect(proposedNewState(thingBlock, nullValue(impliedType(thingBlock)), config)).toBe(config);
  });

  test("pairs a large set", () => {
    const ports = (more: string): string =>
      `port_set = [for i in setproduct(range(100), range(50)) : { name = join("-", i)${more} }]`;
    const prior = nested(ports(", number = 1"));
    const proposed = proposedNewState(nestedBlock, prior, nested(ports("")));
    expect(compatibilityProblems(nestedBlock, prior, proposed)).toEqual([]);
  });

  test("of an unread data source has unknowns, except in sets", () => {
    const config = blockValue(dataSchema, 'name = "n"\nitem { name = "i" }\nmember { name = "m" }');
    expect(show(plannedDataValue(dataSchema, config))).toBe(
      '{id=?string,item=list[{id=?string,name="i"}],member=set[{id=null,name="m"}],name="n",secret=?string,value=?string}',
    );
  });
});

describe("a plan's validity", () => {
  test.each([
    { name: "computed attributes are free", config: "", planned: 'id = "1"\nsize = unknown', want: [] },
    { name: "the prior value may stay", prior: 'value = "A"', config: 'value = "a"', planned: 'value = "A"', want: [] },
    { name: "another value", config: 'value = "a"', planned: 'value = "b"', want: ["value"] },
    { name: "a default for what is not computed", config: "", planned: 'value = "b"', want: ["value"] },
    { name: "a removed value that stays", prior: 'value = "a"', config: "", planned: 'value = "a"', want: ["value"] },
    { name: "a configured computed attribute", config: "size = 1", planned: "size = unknown", want: ["size"] },
    { name: "a guess at an unknown", config: "value = unknown", planned: 'value = "a"', want: ["value"] },
    { name: "lost refinements", config: 'value = "a-${unknown}"', planned: "value = unknown", want: [] },
    { name: "a write-only value left out", config: 'password = "p"', planned: "", want: [] },
    { name: "a write-only value kept", config: 'password = "p"', planned: 'password = "p"', want: ["password"] },
  ])("$name", ({ prior = "", config, planned, want }) => {
    expect(places(planProblems(thingBlock, thing(prior), thing(config), thing(planned)))).toEqual(want);
  });

  test.each([
    { name: "a missing block", config: 'rule { name = "a" }', planned: "", want: ["rule"] },
    { name: "an added block", config: "", planned: 'settings { name = "a" }', want: ["settings"] },
    { name: "a changed block", config: 'rule { name = "a" }', planned: 'rule { name = "b" }', want: ["rule[0].name"] },
    { name: "another key", config: 'zone "a" {}', planned: 'zone "b" {}', want: ['zone["b"]'] },
    {
      name: "computed parts of a nested attribute",
      config: 'port_map = { a = { name = "a" } }',
      planned: 'port_map = { a = { name = "a", number = unknown } }',
      want: [],
    },
    { name: "a set that shrinks", config: 'port_set = [{ name = "a" }]', planned: "port_set = []", want: ["port_set"] },
  ])("$name", ({ config, planned, want }) => {
    const prior = nullValue(impliedType(nestedBlock));
    expect(places(planProblems(nestedBlock, prior, nested(config), nested(planned)))).toEqual(want);
  });

  test("a configuration cannot set what is only computed", () => {
    const config = nested(
      `id = unknown\n${blocks("rule", 'name = "a"\nid = "1"')}settings {\nname = "s"\nnumber = 1\n}`,
    );
    expect(places(configProblems(nestedBlock, config))).toEqual(["id", "rule[0].id"]);
  });
});

describe("a result's agreement with its plan", () => {
  test.each([
    {
      name: "unknowns become known",
      planned: "id = unknown\ntags = { a = unknown }",
      actual: 'id = "1"\ntags = { a = "b" }',
    },
    { name: "unknowns stay", planned: "anything = unknown", actual: "anything = [unknown]" },
    { name: "a changed value", planned: 'value = "a"', actual: 'value = "b"', want: ["value"] },
    { name: "null gets a value", planned: "", actual: 'value = ""', want: ["value"] },
    { name: "a value becomes unknown", planned: "size = 1", actual: "size = unknown", want: ["size"] },
    { name: "another key", planned: "tags = { a = 1 }", actual: "tags = { b = 1 }", want: ['tags["a"]'] },
    { name: "another type", planned: "anything = unknown_string", actual: "anything = 1", want: ["anything"] },
    { name: "a broken prefix", planned: 'value = "a-${unknown}"', actual: 'value = "b-1"', want: ["value"] },
    {
      name: "set elements merge",
      planned: 'anything = toset(["a", unknown_string])',
      actual: 'anything = toset(["a"])',
    },
    {
      name: "a set grows",
      planned: "anything = toset([unknown_string])",
      actual: 'anything = toset(["a", "b"])',
      want: ["anything"],
    },
    {
      name: "a set loses an element",
      planned: 'anything = toset(["a", unknown_string])',
      actual: 'anything = toset(["b", "c"])',
      want: ["anything"],
    },
    {
      name: "a sensitive map's keys are not named",
      planned: "tags = sensitive({ a = 1 })",
      actual: "tags = { a = 2 }",
      want: ["tags"],
    },
  ])("$name", ({ planned, actual, want = [] }) => {
    expect(places(compatibilityProblems(thingBlock, thing(planned), thing(actual)))).toEqual(want);
  });

  test("a value that was promised cannot be null", () => {
    const planned = replacing(thing(""), "id", refine(unknownValue(types.string), { notNull: true }));
    expect(places(compatibilityProblems(thingBlock, planned, thing("")))).toEqual(["id"]);
  });

  test("an object cannot vanish", () => {
    expect(places(compatibilityProblems(thingBlock, thing(""), nullValue(impliedType(thingBlock))))).toEqual([""]);
  });

  test("unknown dynamic blocks promise nothing", () => {
    const planned = nested('dynamic "rule" {\nfor_each = unknown\ncontent { name = "a" }\n}');
    expect(compatibilityProblems(nestedBlock, planned, nested(blocks("rule", 'name = "x"', 'name = "y"')))).toEqual([]);
  });
});

describe("paths that force a replacement", () => {
  const value = [attributeStep("value")];
  const key = [attributeStep("tags"), keyStep("a")];
  test.each([
    { name: "an unchanged one is dropped", prior: 'value = "a"', planned: 'value = "a"', path: value, kept: false },
    { name: "a changed one stays", prior: 'value = "a"', planned: 'value = "b"', path: value, kept: true },
    { name: "an unknown one stays", prior: 'value = "a"', planned: "value = unknown", path: value, kept: true },
    { name: "a new key stays", prior: "", planned: "tags = { a = 1 }", path: key, kept: true },
    { name: "one inside an unknown stays", prior: "", planned: "tags = unknown", path: key, kept: true },
    { name: "a write-only one stays", prior: "", planned: "", path: [attributeStep("password")], kept: true },
  ])("$name", ({ prior, planned, path, kept }) => {
    const result = filterRequiresReplace(thingBlock, thing(prior), thing(planned), [path, path]);
    expect(result).toEqual({ paths: kept ? [path] : [], problems: [] });
  });

  test("one that leads nowhere is a problem", () => {
    expect(places(filterRequiresReplace(thingBlock, thing(""), thing(""), [key]).problems)).toEqual(['tags["a"]']);
  });
});

describe("flagged attributes", () => {
  test("sensitive ones are found at any depth, and mark a whole set", () => {
    const value = nested('endpoint = { name = "e" }\nport_set = [{ name = "a" }]\nport_list = unknown\nzone "z" {}');
    const marked = markPaths(value, schemaSensitivePaths(nestedBlock, value), sensitiveMark);
    expect(pathsWithMark(marked, "sensitive").map((path) => formatPath(path))).toEqual([
      "endpoint.key",
      "port_set",
      'zone["z"].key',
    ]);
  });

  test("write-only ones are found and cleared, and other marks stay", () => {
    const value = nested(blocks("rule", 'name = sensitive("a")', 'name = "b"\npassword = sensitive("p")'));
    expect(writeOnlyPaths(nestedBlock, value)).toEqual([
      [attributeStep("rule"), indexStep(1), attributeStep("password")],
    ]);
    expect(show(nullWriteOnly(nestedBlock, value))).toBe(
      show(nested(blocks("rule", 'name = sensitive("a")', 'name = "b"'))),
    );
  });
});

test("null collections of blocks become empty", () => {
  const type = impliedType(nestedBlock);
  const loose = objectValue(Array.from(type.attributes, ([name, inner]) => [name, nullValue(inner)]));
  expect(show(normalizeLegacyObject(nestedBlock, loose))).toBe(show(nested("")).replace('"n"', "null"));
});

test.each([
  { name: "changes nothing needlessly", json: '{ "name": "a" }', want: '{ "name": "a" }' },
  {
    name: "reaches into blocks and keeps numbers",
    json: '{"old":1,"rule":[{"old":1,"match":[{"weight":9007199254740993,"old":1}]}],"zone":{"old":{"old":1}}}',
    want: '{"rule":[{"match":[{"weight":9007199254740993}]}],"zone":{"old":{}}}',
  },
  {
    name: "reaches into attributes",
    json: '{"port_map":{"a":{"old":1,"key":null}}}',
    want: '{"port_map":{"a":{"key":null}}}',
  },
])("dropping undeclared attributes $name", ({ json, want }) => {
  expect(dropUndeclaredAttributes(nestedBlock, json)).toBe(want);
});
