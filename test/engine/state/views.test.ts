import { expect, test } from "vitest";
import { writeStateDiff } from "../../../src/engine/state/diff.js";
import { resourceEntry } from "../../../src/engine/state/resource-entry.js";
import { writeOutputs, writeSnapshot } from "../../../src/engine/state/snapshot.js";
import { emptyState, type State } from "../../../src/engine/state/state.js";
import { joined, path, stateOf, stored } from "./fixtures.js";

const SECRET = "hunter2";
const wrapped = { value: { user: "app", password: SECRET }, type: ["object", { password: "string", user: "string" }] };
const withPassword = stored("t.a", { id: "i", password: SECRET }, { sensitivePaths: [path("password")] });
const secretOutput = {
  name: "o",
  valueJson: `{"${SECRET}":1}`,
  typeJson: `["object",{"${SECRET}":"number"}]`,
  sensitive: true,
};

test.each<{ name: string; state: State }>([
  { name: "an attribute", state: stateOf([withPassword]) },
  {
    name: "a list's element",
    state: stateOf([stored("t.a", { l: ["x", SECRET] }, { sensitivePaths: [path("l", 1)] })]),
  },
  {
    name: "a set's element",
    state: stateOf([stored("t.a", { s: [SECRET] }, { sensitivePaths: [path("s", SECRET)] })]),
  },
  {
    name: "the whole object",
    state: stateOf([stored("t.a", { id: SECRET, o: { a: SECRET } }, { sensitivePaths: [path()] })]),
  },
  {
    name: "terraform_data's copy",
    state: stateOf([
      stored("terraform_data.a", { input: wrapped, output: wrapped }, { sensitivePaths: [path("input", "password")] }),
    ]),
  },
  {
    name: "a dynamic value with sorted keys",
    state: stateOf([
      stored("t.a", { d: { type: wrapped.type, value: wrapped.value } }, { sensitivePaths: [path("d", "password")] }),
    ]),
  },
  {
    name: "an old CLI's object",
    state: stateOf([stored("t.a", { result: SECRET }, { providerSensitive: "unknown" })]),
  },
  { name: "a data source without paths", state: stateOf([stored("data.t.a", { content: SECRET })]) },
  {
    name: "a data source with paths",
    state: stateOf([stored("data.t.a", { content: SECRET }, { providerSensitive: [path("content")] })]),
  },
  {
    name: "a flat map",
    state: stateOf([stored("t.a", {}, { attributes: { version: 0, flat: [["a.0.b", SECRET]] } })]),
  },
  {
    name: "an identity",
    state: stateOf([{ ...withPassword, identity: { version: 0, json: `{"arn":"a/${SECRET}"}` } }]),
  },
  { name: "an output and its type", state: stateOf([], { outputs: [secretOutput] }) },
  {
    name: "a check's message",
    state: stateOf([withPassword], {
      checks: [
        {
          kind: "check",
          address: "check.c",
          status: "fail",
          instances: [{ address: "check.c", status: "fail", problems: [`got ${SECRET}`] }],
        },
      ],
    }),
  },
])("masked views hide a secret in $name", ({ state }) => {
  const views = (reveal: boolean): string[] =>
    [
      writeSnapshot(state, { reveal }),
      writeStateDiff(emptyState, state, { reveal }),
      writeStateDiff(state, emptyState, { reveal }),
    ].map(joined);
  const entries = JSON.stringify([...state.objects.values()].map((object) => resourceEntry(object)));
  for (const text of [...views(false), joined(writeOutputs(state.outputs, { reveal: false })), entries]) {
    expect(JSON.stringify(JSON.parse(text))).not.toContain(SECRET);
  }
  for (const text of views(true)) expect(text).toContain(SECRET);
});

test("a snapshot shows what is not sensitive, and nests modules", () => {
  const tag = { type: "string", value: "x" };
  const object = stored("module.a[0].module.b.t.a", { d: wrapped, tag }, { sensitivePaths: [path("d", "password")] });
  const [outer] = JSON.parse(joined(writeSnapshot(stateOf([object]), { reveal: false }))).values.root_module
    .child_modules;
  expect(outer.address).toBe("module.a[0]");
  expect(outer.child_modules[0].resources).toMatchObject([
    { values: { d: { user: "app", password: null }, tag }, sensitive_values: { d: { password: true } } },
  ]);
});

test("an entry has the id even where the provider's paths are unknown", () => {
  expect(resourceEntry(stored('module.m.t.a["k"]', { id: "i-1" }, { providerSensitive: "unknown" }))).toMatchObject({
    address: 'module.m.t.a["k"]',
    module: "module.m",
    id: "i-1",
  });
});

test.each([
  { name: "a string", attributes: { id: 'i-"1",}' }, want: 'i-"1",}' },
  { name: "a number", attributes: { id: 12 }, want: "12" },
  { name: "a dynamic value", attributes: { id: { value: "i-1", type: "string" } }, want: "i-1" },
  {
    name: "one after others of that name",
    attributes: { a: { id: "x" }, b: "id", c: '"id":', id: "i-1" },
    want: "i-1",
  },
  { name: "none", attributes: { a: [{ id: "x" }], idle: "y" }, want: null },
])("the id of a large object is that of a small one: $name", ({ attributes, want }) => {
  const bulk = Array(50_000).fill({});
  for (const all of [attributes, { bulk, ...attributes }, { ...attributes, bulk }]) {
    expect(resourceEntry(stored("t.a", all)).id).toBe(want);
  }
});

test("a diff names each changed attribute, and hides one that either state calls sensitive", () => {
  const before = stateOf([
    stored("t.a", { tags: { "a b": "1", same: "x" }, l: [1, 2], password: "old" }),
    stored("t.same", { id: "1" }),
  ]);
  const after = stateOf([
    stored(
      "t.a",
      { tags: { "a b": "2", same: "x" }, l: [1, 3], password: "new" },
      { sensitivePaths: [path("password")], tainted: true },
    ),
    stored("t.same", { id: "1" }),
  ]);
  expect(JSON.parse(joined(writeStateDiff(before, after, { reveal: false })))).toEqual({
    resources: [
      {
        address: "t.a",
        action: "changed",
        tainted: true,
        attributes: [
          { path: "l[1]", before: 2, after: 3, sensitive: false },
          { path: "password", before: null, after: null, sensitive: true },
          { path: 'tags["a b"]', before: "1", after: "2", sensitive: false },
        ],
        metadata: ["status", "sensitive_attributes"],
      },
    ],
    outputs: [],
  });
});
