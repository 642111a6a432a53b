import fc from "fast-check";
import { expect, test } from "vitest";
import {
  compareInstances,
  configAddress,
  formatInstance,
  formatKey,
  formatModule,
  formatProvider,
  parseAddress,
  parseProvider,
} from "../../../src/engine/state/address.js";
import { instance } from "./fixtures.js";

test.each([
  { name: "a number", key: 10, want: "[10]" },
  { name: "quotes and line breaks", key: 'a"b\t\n<>&', want: '["a\\"b\\t\\n<>&"]' },
  { name: "template sequences", key: "$a ${x} %{y}", want: '["$a $${x} %%{y}"]' },
  {
    name: "unprintable characters",
    key: "é\u00a0\u200b\u0001\u007f😀\u{e0001} ",
    want: '["é\\u00a0\\u200b\\u0001\\u007f😀\\U000e0001 "]',
  },
])("a key with $name is written as the CLI writes it", ({ key, want }) => {
  expect(formatKey(key)).toBe(want);
});

test("any key survives being written and parsed", () => {
  const text = fc.oneof(fc.string({ unit: "binary" }), fc.string({ unit: fc.constantFrom(...'$%{}"\\a') }));
  fc.assert(
    fc.property(
      fc.oneof(
        fc.nat(),
        text.map((key) => key.normalize("NFC")),
      ),
      (key) => {
        const resource = { module: [{ name: "m", key }], mode: "data", type: "t", name: "n", key } as const;
        expect(parseAddress(formatInstance(resource))).toEqual({ kind: "resource", resource });
      },
    ),
    { seed: 1, numRuns: 1000 },
  );
});

test("a module address may have keys", () => {
  const parsed = parseAddress('module.a[0].module.b["x"].module.c');
  expect(parsed.kind === "module" && formatModule(parsed.module)).toBe('module.a[0].module.b["x"].module.c');
});

test("the address of a block has no keys", () => {
  expect(configAddress(instance('module.a[0].data.t.n["k"]'))).toBe("module.a.data.t.n");
});

test.each([
  { text: "", problem: "An address looks like" },
  { text: "a.b[*]", problem: "An address looks like" },
  { text: "module", problem: "name of a module call" },
  { text: "module.a.aws_vpc", problem: "needs a type and a name" },
  { text: "data.aws_vpc", problem: "needs a type and a name" },
  { text: "a[0].b", problem: "needs a type and a name" },
  { text: "a.b.id", problem: 'Remove ".id"' },
  { text: "a.b[0][1]", problem: "only one instance key" },
  { text: "a.b[1.5]", problem: "whole number" },
  { text: "a.b[true]", problem: "whole number" },
])("$text is no address", ({ text, problem }) => {
  expect(parseAddress(text)).toEqual({ kind: "invalid", problem: expect.stringContaining(problem) });
});

test("instances sort as in the CLI's plans", () => {
  const sorted = [
    "data.z.z",
    "a.b",
    "a.b[2]",
    "a.b[10]",
    'a.b["1"]',
    "module.a.a.a",
    "module.b[2].a.a",
    "module.b[10].a.a",
    "module.a.module.a.a.a",
  ];
  expect(sorted.toReversed().map(instance).sort(compareInstances).map(formatInstance)).toEqual(sorted);
});

test.each([
  { text: 'provider["terraform.io/builtin/terraform"]' },
  { text: 'module.a.module.b.provider["example.com:8443/acme/thing"].west["eu \\"1\\""]' },
  { text: 'provider["registry.terraform.io/Acme/aws"].x', want: 'provider["registry.opentofu.org/acme/aws"].x' },
  { text: 'provider["hashicorp/aws"]', want: 'provider["registry.opentofu.org/hashicorp/aws"]' },
])("reads $text", ({ text, want }) => {
  const provider = parseProvider(text);
  expect(provider && formatProvider(provider)).toBe(want ?? text);
});
