// What OpenTofu 1.12 and 1.13 and Terraform 1.17 say of values in a plan and its apply, by their documentation.

import { expect, test } from "vitest";
import { factoryOf, mirroredExecutable } from "../../providers/support.js";
import { load } from "../config/helpers.js";
import { Project } from "../providers/project.js";

const LATER = 'resource "terraform_data" "a" { input = "actual" }\n';

test.each([
  'output "o" { value = assumeequal(terraform_data.a.output, "assumed") }',
  'output "o" { value = startswith(assumenotnull(assumestringprefix(terraform_data.a.output, "x-")), "x-") }',
  'locals { b = assumeequal(terraform_data.a.output, "assumed") }',
  'resource "terraform_data" "b" { input = assumeequal(terraform_data.a.output, "assumed") }',
])("the apply finds a broken assumption in %s", async (source) => {
  const outcome = await new Project().run(LATER + source);
  expect(outcome).toMatchObject({ failed: "apply", messages: expect.stringContaining("it is assumed") });
});

test("an assumption lets a count be planned", async () => {
  const counted = 'resource "terraform_data" "b" { count = assumenotnull(terraform_data.a.output) != null ? 1 : 0 }';
  expect((await new Project().apply(LATER + counted)).actions).toHaveProperty(["terraform_data.b[0]"], "create");
});

test("a reference to an attribute that its provider has deprecated gives one warning", async () => {
  const source = "registry.opentofu.org/hashicorp/random";
  const project = new Project(new Map([[source, await factoryOf(source, mirroredExecutable("random"))]]));
  const { messages } = await project.apply(
    `resource "random_string" "a" {
      count  = 2
      length = 4
    }
    output "o" { value = [random_string.a[*].number, random_string.a[0].numeric] }`,
    { planOnly: true },
  );
  expect(messages.trim()).toBe('Deprecated value used: The provider has deprecated "number" of random_string.');
});

test.each([
  ["opentofu", "5"],
  ["terraform", "0"],
] as const)("an infinite result of pow in the %s dialect", async (dialect, value) => {
  const { configuration } = await load(
    { "main.tf": 'output "o" { value = try(min(pow(10, 999), 5), 0) }' },
    { dialect },
  );
  const project = new Project();
  await project.apply("", { environment: configuration && { configuration } });
  expect(project.state.outputs).toMatchObject([{ valueJson: value }]);
});
