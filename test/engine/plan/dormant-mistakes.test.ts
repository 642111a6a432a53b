// The conformance cases say what passes. They cannot see warnings, which OpenTofu does not give for these.
import { expect, test } from "vitest";
import { Project } from "../providers/project.js";

const data = (name: string, body = ""): string => `resource "terraform_data" "${name}" {\n${body}\n}\n`;
const triggeredBy = (reference: string): string => `lifecycle { replace_triggered_by = [${reference}] }`;
const occurrences = (text: string, part: string): number => text.split(part).length - 1;

test.each([
  { name: "a connection", source: data("a", "connection { host = var.gone }"), says: 'no input variable "gone"' },
  { name: "a resource's own name", source: data("a", "count = 0\ninput = terraform_data.a"), says: "refer to itself" },
  {
    name: "a trigger's attribute",
    source: data("a") + data("b", triggeredBy("terraform_data.a.inptu")),
    says: 'Did you mean "input"?',
  },
  {
    name: "an overridden block",
    source: data("a", "inptu = 1"),
    files: { "override.tf": data("a") },
    says: "because the block has an override",
  },
])("the plan warns of a mistake in $name", async ({ source, files = {}, says }) => {
  const { failed, messages } = await new Project().run(source, { files, planOnly: true });
  expect(failed, messages).toBeUndefined();
  expect(occurrences(messages, says)).toBe(1);
});

test("a mistake that is evaluated is an error, and no longer a warning", async () => {
  const source = data("a", 'connection { host = var.gone }\nprovisioner "local-exec" { command = "true" }');
  const { failed, messages } = await new Project().run(source);
  expect(failed).toBe("plan");
  expect(occurrences(messages, '"gone"')).toBe(1);
});

test("a provisioner that names its resource fails the plan once there are two instances", async () => {
  const source = data("a", 'count = 2\nprovisioner "local-exec" { command = "echo ${terraform_data.a[0].id}" }');
  expect(await new Project().run(source)).toMatchObject({
    failed: "plan",
    messages: expect.stringContaining("refer to itself"),
  });
});

test("a move from a resource to a data source is refused once there is an object to move", async () => {
  const project = new Project();
  await project.apply(data("a"));
  const { failed, messages } = await project.run("moved {\nfrom = terraform_data.a\nto = data.terraform_data.a\n}");
  expect(failed).toBe("plan");
  expect(messages).toContain("moves between a data source and a resource");
});
