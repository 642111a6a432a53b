// No CLI that the tests can install has `store`, so the answers come from the manual of Terraform 1.16.
import { expect, test } from "vitest";
import { writePlanJson } from "../../../src/engine/render/plan-json.js";
import { writePlanText } from "../../../src/engine/render/plan-text.js";
import { stateSecrets } from "../../../src/engine/state/stored-values.js";
import { present } from "../../providers/support.js";
import { joined } from "../state/fixtures.js";
import { Project } from "./project.js";

const ADDRESS = "terraform_data.a";
const BARE = 'resource "terraform_data" "a" {}\n';
const stores = (...args: string[]): string => `resource "terraform_data" "a" {\nstore {\n${args.join("\n")}\n}\n}\n`;
const ephemeral = (text: string): string => `variable "secret" {\nephemeral = true\ndefault = "${text}"\n}\n`;
const typed = (value: string): object => ({ value, type: "string" });
const [ONE, TWO] = ['input = "one"', 'input = "two"'];
const REPLACE = "delete-then-create";

// biome-ignore format: one row a line
test.each<[string, string, string, string | undefined, object | null]>([
  ["the same input", stores(ONE), stores(ONE), undefined, { input: null, output: typed("one"), sensitive_output: null }],
  ["another input", stores(ONE), stores(TWO), "update", { output: typed("two") }],
  ["another input under replace", stores(ONE, "replace = true"), stores(TWO, "replace = true"), REPLACE, { output: typed("two") }],
  ["replace alone", stores(ONE), stores(ONE, "replace = true"), "update", { output: typed("one") }],
  ["another input of one version", stores(ONE, "version = 1"), stores(TWO, "version = 1"), undefined, { output: typed("one") }],
  ["another version", stores(ONE, "version = 1"), stores(TWO, "version = 2"), "update", { output: typed("two") }],
  ["another version under replace", stores(ONE, "version = 1"), stores(TWO, "version = 2", "replace = true"), REPLACE, { output: typed("two") }],
  ["sensitive, of one version", stores(ONE, "version = 1"), stores(TWO, "version = 1", "sensitive = true"), "update", { output: null, sensitive_output: typed("one") }],
  ["an unknown input", stores(ONE), stores('input = substr(timestamp(), 0, 0)'), "update", { output: typed("") }],
  ["an ephemeral input", BARE, ephemeral("one") + stores("input = var.secret"), "update", { input: null, output: typed("one") }],
  ["a dynamic block", BARE, 'resource "terraform_data" "a" {\ndynamic "store" {\nfor_each = ["one"]\ncontent { input = store.value }\n}\n}', "update", { output: typed("one") }],
  ["a block that is removed", stores(ONE), BARE, "update", null],
])("%s", async (_, first, second, action, store) => {
  const project = new Project();
  await project.apply(first);
  expect((await project.apply(second)).actions[ADDRESS]).toBe(action);
  expect(project.attributes(ADDRESS)).toMatchObject({ store });
  if (!second.includes("timestamp")) expect((await project.apply(second)).actions).toEqual({});
});

test("a refresh keeps what a removed block stored", async () => {
  const project = new Project();
  await project.apply(stores(ONE));
  await project.apply(BARE, { mode: "refresh-only" });
  expect(project.attributes(ADDRESS)).toMatchObject({ store: { output: typed("one") } });
  expect((await project.apply("")).actions).toEqual({ [ADDRESS]: "delete" });
});

test("a resource without the block has no such member, beside one that has it", async () => {
  const project = new Project();
  const others =
    'resource "terraform_data" "b" {}\nresource "terraform_data" "c" { triggers_replace = terraform_data.b }\n';
  await project.apply(others);
  expect((await project.apply(others + stores(ONE))).actions).toEqual({ [ADDRESS]: "create" });
  expect(project.attributes("terraform_data.b")).not.toHaveProperty("store");
});

test.each([
  ["null", BARE],
  ['{"output":{"value":"one","type":"string"},"version":1}', stores(TWO, "version = 1")],
  ['{"output":{"value":"one","type":"string"},"version":"1"}', stores(TWO, "version = 1")],
])("an object that another release stored with %s plans no change", async (store, source) => {
  const project = new Project();
  await project.apply(BARE);
  const json = `{"id":"x","input":null,"output":null,"store":${store},"triggers_replace":null}`;
  project.rewrite(ADDRESS, { attributes: { version: 0, json } });
  expect((await project.apply(source)).actions).toEqual({});
});

test("an import gets its first copy", async () => {
  const project = new Project();
  await project.apply(`${stores(ONE)}import {\nto = ${ADDRESS}\nid = "x"\n}`);
  expect(project.attributes(ADDRESS)).toMatchObject({ id: "x", store: { output: typed("one") } });
});

test.each([
  ["sensitive = true", (text: string) => stores(`input = "${text}"`, "sensitive = true")],
  ["a sensitive input", (text: string) => stores(`input = { key = sensitive("${text}") }`)],
  ["an ephemeral input", (text: string) => ephemeral(text) + stores("input = var.secret")],
])("with %s, no plan and no view of the state shows the copy", async (_, source) => {
  const project = new Project();
  await project.apply(source("hunter2"));
  expect([...stateSecrets(project.state)]).toContain("hunter2");
  for (const next of [source("hunter3"), stores(ONE), BARE, ""]) {
    const plan = present((await project.apply(next, { planOnly: true })).plan);
    const view = { reveal: false };
    const { resource_changes, prior_state } = JSON.parse(joined(writePlanJson(plan, view)));
    expect(joined(writePlanText(plan, view)) + JSON.stringify([resource_changes, prior_state])).not.toContain("hunter");
  }
});

test("a copy that its version keeps stays masked when the block loses its input and `sensitive`", async () => {
  const project = new Project();
  await project.apply(ephemeral("hunter2") + stores("input = var.secret", "version = 1", "sensitive = true"));
  const { plan } = await project.apply(stores("version = 1"));
  expect(joined(writePlanText(present(plan), { reveal: false }))).not.toContain("hunter2");
  expect(project.attributes(ADDRESS)).toMatchObject({ store: { output: typed("hunter2") } });
  expect([...stateSecrets(project.state)]).toContain("hunter2");
});
