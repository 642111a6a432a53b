import { beforeAll, expect, test } from "vitest";
import type { Chain } from "../../src/client/schema.js";
import { tokenFor } from "../rules/support.js";
import type { Client, Reply } from "../support/client.js";
import { applied, expectProblem, items, useService } from "./harness.js";

const service = useService({ mode: "embedded" });

/** Every secret holds "hush". `n` changes each of them, and the public `local.size` too. */
const files = (n: number) => ({
  "main.tf": `variable "stored" {}
variable "password" { sensitive = true }
variable "hosts" {
  sensitive = true
  default   = { hush-key-${n} = "hush-host" }
}
locals {
  size   = ${n}
  header = upper(var.stored)
  word   = "hush-word-${n}"
  opened = nonsensitive(base64encode(var.password))
}
module "app" {
  source = "./app"
  size   = local.size
  word   = local.word
  opened = local.opened
}
resource "terraform_data" "web" {
  input = {
    size   = module.app.size
    header = local.header
    word   = module.app.word
    hosts  = keys(var.hosts)
    sealed = sensitive(module.app.echo)
    gated  = local.opened == "" ? "hush-untaken" : local.size # hush-comment
  }
}`,
  "secret.auto.tfvars": `password = "hush-password-${n}"`,
  "app/main.tf": `variable "size" {}
variable "word" { sensitive = true }
variable "opened" {}
output "size" { value = var.size * 2 }
output "echo" { value = var.opened }
output "word" {
  value     = var.word
  sensitive = true
}`,
});

let workspace: string;
let first: string;
let second: string;
/** Has `read` and `plan` alone. */
let engineer: Client;

beforeAll(async () => {
  const { client } = service;
  engineer = await tokenFor(client, "engineer", ["read", "plan"]);
  workspace = await client.createWorkspace();
  const store = (value: string) =>
    client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/stored`, { value, sensitive: true });
  await store("hush-old-token");
  first = (await applied(client, workspace, files(1))).id;
  await store("hush-new-token");
  second = (await client.run(workspace, files(2), { speculative: true })).id;
});

function ask(address: string, client = engineer, query = "", run = second): Promise<Reply<Chain>> {
  return client.request("POST", `/v1/runs/${run}/why${query}`, { address });
}

test("a value is followed through a module to the edit, and no run is left behind", async () => {
  expect((await ask("terraform_data.web.input.size")).body).toMatchObject({
    comparedWith: first,
    truncated: false,
    steps: [
      { depth: 0, kind: "attribute", before: "2", after: "4", file: "main.tf", line: 21 },
      { depth: 1, subject: "module.app.size", file: "app/main.tf", line: 4, source: "var.size * 2" },
      { depth: 2, subject: "module.app.var.size", file: "main.tf", line: 15 },
      { depth: 3, kind: "configuration", subject: "local.size", before: "1", after: "2", line: 8 },
    ],
  });
  expect(await items(service.client, `/v1/workspaces/${workspace}/runs`)).toHaveLength(2);
});

test("nothing that comes from a secret is shown, even to someone who may see it and does not ask", async () => {
  const masked = await ask("terraform_data.web");
  expect(masked.body.steps.filter(({ kind }) => kind === "variable")).toEqual(
    expect.arrayContaining([
      expect.objectContaining({ subject: "var.stored", text: expect.stringContaining("the workspace's variables") }),
      expect.objectContaining({ subject: "var.password", file: "secret.auto.tfvars", line: 1 }),
    ]),
  );
  const uncompared = await ask("terraform_data.web.input", engineer, "", first);
  expect(uncompared.body.comparedWith).toBeNull();
  // The second is how "hush" starts in Base64.
  for (const { text } of [masked, uncompared]) expect(text).not.toMatch(/hush|aHVza/i);
  expect((await ask("terraform_data.web", service.client)).body).toEqual(masked.body);
});

test("with the scope secrets, they are followed and shown on request", async () => {
  expect((await ask("terraform_data.web.input.header", service.client, "?reveal=true")).body.steps).toMatchObject([
    { before: '"HUSH-OLD-TOKEN"', after: '"HUSH-NEW-TOKEN"' },
    { subject: "local.header", source: "upper(var.stored)" },
    { subject: "var.stored", before: '"hush-old-token"', after: '"hush-new-token"' },
  ]);
  expectProblem(await ask("terraform_data.web", engineer, "?reveal=true"), 403, "forbidden", "secrets");
});

test("a mistake is named, a plan is needed, and so are both read and plan", async () => {
  const { client } = service;
  expectProblem(await ask("terraform_data.wbe"), 400, "evaluation_failed", 'Did you mean "terraform_data.web"');
  const validation = await client.run(workspace, files(2), { operation: "validate" });
  expectProblem(await ask("terraform_data.web", engineer, "", validation.id), 404, "plan_not_found");
  for (const [has, lacks] of [
    ["read", "plan"],
    ["plan", "read"],
  ] as const) {
    expectProblem(await ask("terraform_data.web", await tokenFor(client, has, [has])), 403, "forbidden", lacks);
  }
});
