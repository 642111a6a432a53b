// No CLI that the tests can install has `import` in a called module, so the answers come from Terraform 1.16's changelog.
import { expect, test } from "vitest";
import { Project } from "../providers/project.js";

const imports = (to: string, id: string, more = ""): string => `import {\nto = ${to}\nid = ${id}\n${more}\n}\n`;
const call = (more: string): string => `module "m" {\nsource = "./m"\n${more}\n}\n`;
const THING = 'resource "terraform_data" "a" {}\n';
const ADOPTS = `variable "id" {}\n${THING}${imports("terraform_data.a", "var.id")}`;

async function idsAfter(source: string, files: Record<string, string>): Promise<Record<string, unknown>> {
  const project = new Project();
  await project.apply(source, { files });
  expect((await project.apply(source, { files })).actions).toEqual({});
  return Object.fromEntries(project.objects().map((key) => [key, project.attributes(key).id]));
}

test("a block imports once for each instance of its module", async () => {
  expect(await idsAfter(call('for_each = toset(["x", "y"])\nid = each.key'), { "m/main.tf": ADOPTS })).toEqual({
    'module.m["x"].terraform_data.a': "x",
    'module.m["y"].terraform_data.a': "y",
  });
  expect(await idsAfter(call('count = 0\nid = "x"'), { "m/main.tf": ADOPTS })).toEqual({});
});

test("its target is relative to its module, and it can repeat", async () => {
  const inner = 'module "n" {\nsource = "../n"\ncount = 2\n}\n';
  const block = imports("module.n[each.key].terraform_data.a", "each.value", 'for_each = ["p", "q"]');
  expect(await idsAfter(call("count = 1"), { "m/main.tf": inner + block, "n/main.tf": THING })).toEqual({
    "module.m[0].module.n[0].terraform_data.a": "p",
    "module.m[0].module.n[1].terraform_data.a": "q",
  });
});

test("the caller's block is used where both import into one instance", async () => {
  const source = call('count = 2\nid = [null, "own"][count.index]') + imports("module.m[0].terraform_data.a", '"root"');
  expect(await idsAfter(source, { "m/main.tf": ADOPTS })).toEqual({
    "module.m[0].terraform_data.a": "root",
    "module.m[1].terraform_data.a": "own",
  });
});

test.each([
  [
    "twice into one instance",
    `variable "id" {}\n${THING}${imports("terraform_data.a", "var.id", "for_each = [1, 2]")}`,
    "already imports",
  ],
  [
    "into a resource of its caller",
    `variable "id" {}\n${imports("terraform_data.a", "var.id")}`,
    "module.m.terraform_data.a",
  ],
])("a module cannot import %s", async (_, module, message) => {
  const outcome = await new Project().run(THING + call('id = "x"'), { files: { "m/main.tf": module } });
  expect(outcome).toMatchObject({ failed: "plan", messages: expect.stringContaining(message) });
});
