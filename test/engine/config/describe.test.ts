import { expect, test } from "vitest";
import { describeConfiguration, type SchemaLookup } from "../../../src/engine/config/describe.js";
import type { AttributeSchema, BlockSchema } from "../../../src/language/expressions/schema.js";
import { types } from "../../../src/language/values/type.js";
import { loaded } from "./helpers.js";

const plain: AttributeSchema = {
  type: types.dynamic,
  nested: undefined,
  required: false,
  optional: true,
  computed: false,
  sensitive: false,
  writeOnly: false,
  deprecated: false,
};
const attributes = new Map([
  ["input", plain],
  ["password", { ...plain, sensitive: true }],
]);
const rule: BlockSchema = { attributes, blocks: new Map(), deprecated: false };
const schema: BlockSchema = {
  ...rule,
  blocks: new Map([["rule", { nesting: "list", block: rule, minItems: 0, maxItems: 0 }]]),
};
const schemas: SchemaLookup = { provider: () => schema, resource: () => schema, provisioner: () => schema };

test("describes a module tree as OpenTofu does", async () => {
  const configuration = await loaded({
    "main.tf": `
      provider "a" {
        alias = "x"
        input = 1
      }
      variable "v" {
        type = object({ k = optional(string, "d") })
        default = {}
      }
      resource "a_b" "c" {
        count = 2
        input = [var.v["k"], module.m[0].o, data.a_b.d[0].id]
        rule { input = upper("x") }
        depends_on = [module.m]
      }
      module "m" {
        source = "./m"
        w = "x"
        providers = { a = a.x }
      }`,
    "m/main.tf": 'variable "w" {}\nresource "a_b" "e" {}\nresource "z_b" "f" {}\noutput "o" { value = var.w }',
  });
  const { revealed, masked } = describeConfiguration(configuration, schemas);
  const resource = (type: string, name: string, key: string): object => ({
    address: `${type}.${name}`,
    mode: "managed",
    type,
    name,
    provider_config_key: key,
    schema_version: 0,
  });
  const a = { name: "a", full_name: "registry.opentofu.org/hashicorp/a" };
  const references = 'var.v["k"] var.v module.m[0].o module.m[0] data.a_b.d[0].id data.a_b.d[0] data.a_b.d'.split(" ");
  expect(masked).toBe(revealed);
  expect(JSON.parse(revealed)).toEqual({
    provider_config: {
      a,
      "a.x": { ...a, alias: "x", expressions: { input: { constant_value: 1 } } },
      "module.m:z": { name: "z", full_name: "registry.opentofu.org/hashicorp/z", module_address: "module.m" },
    },
    root_module: {
      resources: [
        {
          ...resource("a_b", "c", "a"),
          expressions: { input: { references }, rule: [{ input: {} }] },
          count_expression: { constant_value: 2 },
          depends_on: ["module.m"],
        },
      ],
      module_calls: {
        m: {
          source: "./m",
          expressions: { w: { constant_value: "x" } },
          module: {
            outputs: { o: { expression: { references: ["var.w"] } } },
            resources: [resource("a_b", "e", "a.x"), resource("z_b", "f", "module.m:z")],
            variables: { w: { required: true } },
          },
        },
      },
      variables: { v: { type: ["object", { k: "string" }, ["k"]], default: { k: "d" } } },
    },
  });
});

const passesSecret = 'module "m" {\nsource = "./m"\nv = "hunter2"\n}';

test.each([
  { name: "a sensitive variable's default", main: 'variable "v" {\nsensitive = true\ndefault = "hunter2"\n}' },
  { name: "a sensitive output", main: 'output "o" {\nsensitive = true\nvalue = "hunter2"\n}' },
  { name: "a provider's sensitive argument", main: 'provider "a" { password = "hunter2" }' },
  { name: "a nested sensitive argument", main: 'resource "a_b" "c" {\nrule { password = "hunter2" }\n}' },
  { name: "an argument for a sensitive variable", main: passesSecret, child: 'variable "v" { sensitive = true }' },
  {
    name: "an argument that reaches a sensitive one through a local",
    main: passesSecret,
    child: 'variable "v" {}\nlocals { l = var.v }\nresource "a_b" "c" { password = local.l }',
  },
  {
    name: "an output that reaches a sensitive argument",
    main: 'module "m" { source = "./m" }\nresource "a_b" "c" { password = module.m.o }',
    child: 'output "o" { value = "hunter2" }',
  },
])("masks $name", async ({ main, child = "" }) => {
  const { revealed, masked } = describeConfiguration(await loaded({ "main.tf": main, "m/main.tf": child }), schemas);
  expect(revealed).toContain("hunter2");
  expect(masked).not.toContain("hunter2");
});
