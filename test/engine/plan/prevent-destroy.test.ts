// No CLI that the tests can install evaluates `prevent_destroy`, so the answers come from the manual of OpenTofu 1.12.
import { expect, test } from "vitest";
import { Project, type RunOptions } from "../providers/project.js";

const guarded = (guard: string, more = ""): string =>
  `resource "terraform_data" "db" {\n${more}\nlifecycle { prevent_destroy = ${guard} }\n}\n`;
const flag = (value: string): string => `locals { flag = ${value} }\n`;
const files = { "m/main.tf": `variable "keep" {}\nlocals { keep = var.keep }\n${guarded("local.keep")}` };
const call = (keys: string, keep: string): string =>
  `module "m" {\nsource = "./m"\nfor_each = ${keys}\nkeep = ${keep}\n}\n`;
const base = 'resource "terraform_data" "base" {}\n';

type Row = [name: string, steps: (value: string) => [string, string], options?: RunOptions];

// biome-ignore format: one row a line
const deletes: Row[] = [
  ["a replacement", (v) => [guarded("false"), flag(v) + guarded("local.flag", "triggers_replace = 1")]],
  ["a smaller count", (v) => [guarded("false", "count = 2"), flag(v) + guarded("local.flag", "count = 0")]],
  ["a function's result", (v) => [guarded("false"), guarded(`lower("${v}")`)], { mode: "destroy" }],
  ["another resource's value", (v) => [`resource "terraform_data" "f" { input = ${v} }\n${guarded("false")}`, `resource "terraform_data" "f" { input = ${v} }\n${guarded("terraform_data.f.output")}`], { mode: "destroy" }],
  ["a destroy of what it depends on", (v) => [base + guarded("false", "depends_on = [terraform_data.base]"), flag(v) + base + guarded("local.flag", "depends_on = [terraform_data.base]")], { mode: "destroy", targets: ["terraform_data.base"] }],
  ["one instance of a module", (v) => [call("{ a = true, b = true }", "false"), call(`{ a = true, b = ${v} }`, "each.value")], { mode: "destroy", targets: ['module.m["b"]'] }],
  ["an instance of a module that is gone", (v) => [call("{ a = 1, b = 2 }", "false"), flag(v) + call("{}", "local.flag")]],
];

test.each(deletes)("the value decides on %s", async (_, steps, options) => {
  const project = new Project();
  await project.apply(steps("true")[0], { files });
  const refused = await project.run(steps("true")[1], { files, ...options });
  expect(refused).toMatchObject({ failed: "plan", messages: expect.stringContaining("which sets prevent_destroy") });
  await project.apply(steps("false")[0], { files });
  const { actions } = await project.apply(steps("false")[1], { files, ...options });
  expect(Object.entries(actions).some(([address, action]) => address.includes(".db") && /delete/.test(action))).toBe(
    true,
  );
});

test.each([
  ["tobool(null)", "is null"],
  ["sensitive(false)", "is sensitive or ephemeral"],
  ["terraform.applying", "is sensitive or ephemeral"],
  ['timestamp() == ""', "is not known until the apply"],
])("%s stops a delete, and nothing else", async (guard, message) => {
  const project = new Project();
  await project.apply(guarded(guard));
  const refused = await project.run(guarded(guard, "triggers_replace = 1"));
  expect(refused).toMatchObject({ failed: "plan", messages: expect.stringContaining(message) });
});

test("a value that went with its module's instance protects the object", async () => {
  const project = new Project();
  await project.apply(call("{ a = false }", "each.value"), { files });
  const refused = await project.run(call("{}", "try(each.value, false)"), { files });
  expect(refused).toMatchObject({ failed: "plan", messages: expect.stringContaining("its module that is gone") });
});

test.each([
  [guarded("count.index == 0", "count = 1"), "count.index exists only"],
  [flag("[]") + guarded("local.flag"), "must be true or false"],
  [guarded("var.absent"), 'no input variable "absent"'],
])("a mistake is found before anything is to be deleted: %#", async (source, message) => {
  expect(await new Project().run(source)).toMatchObject({ failed: "plan", messages: expect.stringContaining(message) });
});
