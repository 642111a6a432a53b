import { expect, test } from "vitest";
import { applyIgnoreChanges, restoreIgnored } from "../../../src/engine/objects/ignore-changes.js";
import { attributeStep, indexStep, keyStep } from "../../../src/language/values/path.js";
import { nullValue, type Value } from "../../../src/language/values/value.js";
import { show } from "../../language/expressions/support.js";
import { blockValue } from "../../providers/support.js";
import { resourceSchemas } from "../../support/provider/schemas.js";

const { block } = resourceSchemas.lab_thing;
const thing = (body: string): Value => blockValue(block, `name = "n"\n${body}`);
const dotA = attributeStep("a");
const keyA = keyStep("a");

// The answers are OpenTofu's.
test.each([
  { name: "a whole attribute", steps: [], prior: "1", config: '"two"', want: "1" },
  { name: "an object's attribute", steps: [dotA], prior: "{a=1,b=1}", config: "{a=2,b=2}", want: "{a=1,b=2}" },
  { name: "no attribute that is gone", steps: [dotA], prior: "{a=1}", config: "{b=1}", want: "{b=1}" },
  { name: "no attribute that is new", steps: [dotA], prior: "{b=1}", config: "{a=1}", want: "{a=1}" },
  { name: "all of an object for a key", steps: [keyA], prior: "{a=1,b=1}", config: "{a=2,b=2}", want: "{a=1,b=1}" },
  { name: "an element", steps: [indexStep(0)], prior: "[1,1]", config: "[2,2]", want: "[1,2]" },
  { name: "nothing in a set", steps: [indexStep(0)], prior: "toset([1])", config: "toset([2])", want: "toset([2])" },
  {
    name: "nothing of a map for a dot",
    steps: [dotA],
    prior: "tomap({a=1})",
    config: "tomap({a=2})",
    want: "tomap({a=2})",
  },
  {
    name: "an attribute below a key",
    steps: [keyA, attributeStep("x")],
    prior: "tomap({a={x=1,y=1}})",
    config: "tomap({a={x=2,y=2}})",
    want: "tomap({a={x=1,y=2}})",
  },
])("ignores $name", ({ steps, prior, config, want }) => {
  const of = (text: string): Value => thing(`anything = ${text}`);
  const path = [attributeStep("anything"), ...steps];
  expect(show(applyIgnoreChanges(block, of(prior), of(config), [path]))).toBe(show(of(want)));
});

test.each([
  { name: "changes", prior: "{a=1,b=1}", config: "{a=2,b=2}", want: "{a=1,b=2}" },
  { name: "is removed", prior: "{a=1}", config: "{b=2}", want: "{a=1,b=2}" },
  { name: "is added", prior: "null", config: "{a=1}", want: "{}" },
  { name: "goes with its map", prior: "{a=1}", config: "null", want: "{a=1}" },
  { name: "is on neither side", prior: "{b=1}", config: "null", want: "null" },
  { name: "is in an unknown map", prior: "{a=1}", config: "unknown", want: "unknown" },
])("a map's ignored key $name", ({ prior, config, want }) => {
  const of = (text: string): Value => thing(`tags = ${text}`);
  expect(show(applyIgnoreChanges(block, of(prior), of(config), [[attributeStep("tags"), keyA]]))).toBe(show(of(want)));
});

test("ignoring all gives the prior object, without what cannot be configured", () => {
  const prior = thing('id = "1"\nsize = 7\nvalue = "a"');
  expect(show(applyIgnoreChanges(block, prior, thing('value = "b"'), "all"))).toBe(
    show(thing('size = 7\nvalue = "a"')),
  );
  expect(restoreIgnored(prior, thing('value = "b"'), "all")).toBe(prior);
});

test("nothing is ignored for a new object", () => {
  const config = thing('value = "b"');
  expect(applyIgnoreChanges(block, nullValue(config.type), config, "all")).toBe(config);
});
