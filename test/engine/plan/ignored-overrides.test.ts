// OpenTofu 1.11.5 deletes the object in each of these cases, without a word of the override.
import { expect, test } from "vitest";
import { Project } from "../providers/project.js";

const enabled = (value: string): string => `lifecycle { enabled = ${value} }`;
const resource = (body: string): string => `resource "terraform_data" "a" {\n${body}\n}\n`;
const call = (body: string): string => `module "m" {\nsource = "./m"\n${body}\n}\n`;
const modules = { "m/main.tf": 'module "inner" { source = "./inner" }', "m/inner/main.tf": resource("") };

test.each([
  { name: "a resource", block: resource },
  { name: "a module call", block: call },
])("an override of $name that may enable it stops its delete, and nothing else", async ({ block }) => {
  const project = new Project();
  const overridden = (value: string) => ({ files: { ...modules, "override.tf": block(enabled(value)) } });
  await project.apply(block(enabled("false")), overridden("true"));
  await project.apply(block(enabled("true")), overridden("true"));
  for (const value of ["true", 'path.module == "."']) {
    expect(await project.run(block(enabled("false")), overridden(value))).toMatchObject({
      failed: "plan",
      messages: expect.stringContaining("To keep the object, move this argument"),
    });
  }
  const { actions } = await project.apply(block(enabled("false")), overridden("false"));
  expect(Object.values(actions)).toEqual(["delete"]);

  await project.apply(block(enabled("true")), overridden("true"));
  const destroyed = await project.apply(block(enabled("false")), { ...overridden("true"), mode: "destroy" });
  expect(Object.values(destroyed.actions)).toEqual(["delete"]);
});

test("an object that goes for another cause is deleted", async () => {
  const project = new Project();
  const files = (count: number) => ({
    "m/main.tf": `module "inner" {\nsource = "./inner"\ncount = ${count}\n}`,
    "m/inner/main.tf": resource(""),
    "override.tf": call(enabled("true")),
  });
  await project.apply(call(enabled("true")), { files: files(1) });
  const { actions } = await project.apply(call(enabled("true")), { files: files(0) });
  expect(Object.values(actions)).toEqual(["delete"]);
});
