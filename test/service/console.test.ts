import { beforeAll, expect, test } from "vitest";
import { tokenFor } from "../rules/support.js";
import type { Client, Reply } from "../support/client.js";
import { applied, expectProblem, items, stateFile, useService } from "./harness.js";

const service = useService({ mode: "embedded" });

const main = `
variable "password" { sensitive = true }
variable "stored" {}
variable "size" { default = 2 }
variable "hosts" {
  sensitive = true
  default   = { hidden-key = 1 }
}
locals {
  url      = "postgres://app:\${var.password}@db"
  open     = nonsensitive(var.password)
  wrapped  = sensitive(upper("wrapped-secret"))
  notes    = file("notes.txt")
}
resource "terraform_data" "web" {
  count = var.size
  input = { name = "web-\${count.index}", password = var.password }
}
resource "terraform_data" "copy" { input = var.stored }
resource "terraform_data" "listed" { input = { list = tolist([var.hosts]), map = tomap({ a = [var.hosts] }) } }
resource "terraform_data" "relayed" { input = tolist([terraform_data.listed.output]) }
resource "terraform_data" "opened" { input = sensitive(lower("PIN")) }
module "zone" {
  source   = "./zone"
  for_each = toset(["a"])
  secret   = var.password
}`;
const files = {
  "main.tf": main,
  "notes.txt": "plain",
  "secret.auto.tfvars": 'password = "correct-horse-battery"',
  "zone/main.tf": `variable "secret" {}\nresource "terraform_data" "it" { input = "zone" }
    output "name" { value = terraform_data.it.output }\noutput "echo" { value = nonsensitive(var.secret) }`,
};

let workspace: string;
/** Has `read` and `plan` alone. */
let engineer: Client;

beforeAll(async () => {
  engineer = await tokenFor(service.client, "engineer", ["read", "plan"]);
  workspace = await service.client.createWorkspace();
  await service.client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/stored`, {
    value: "stored-secret-text",
    sensitive: true,
  });
  await applied(service.client, workspace, files);
});

function ask(
  expression: string,
  client = engineer,
  subject = `workspaces/${workspace}`,
  query = "",
): Promise<Reply<Record<string, unknown>>> {
  return client.request("POST", `/v1/${subject}/evaluate${query}`, { expression });
}

test("an expression sees variables, locals, objects and modules, and leaves no run behind", async () => {
  const { body, text } = await ask(
    '[var.size, local.notes, terraform_data.web[*].input.name, module.zone["a"].name, pow(2, 0) + 9007199254740992]',
  );
  expect(body).toMatchObject({ sensitive: false, known: true });
  expect(text).toContain('"value":[2,"plain",["web-0","web-1"],"zone",9007199254740993]');
  expect((await ask('toset(["a"])')).body).toMatchObject({ type: ["set", "string"], text: 'toset([\n  "a",\n])' });
  expect(await items(service.client, `/v1/workspaces/${workspace}/runs`)).toHaveLength(1);
  expect(await service.client.get(`/v1/workspaces/${workspace}`)).toMatchObject({ latestRun: { status: "applied" } });
});

test("without the scope secrets, nothing that comes from a secret is shown, whatever is done with it", async () => {
  const derived = [
    "var.password",
    "nonsensitive(var.password)",
    "nonsensitive(local.url)",
    "local.open",
    "nonsensitive(local.wrapped)",
    "nonsensitive(var.stored)",
    "nonsensitive(length(var.password))",
    "nonsensitive(keys(var.hosts))",
    "nonsensitive(var.hosts)",
    "nonsensitive(base64encode(terraform_data.web[0].input.password))",
    "nonsensitive(jsonencode(terraform_data.web[1].output))",
    "terraform_data.copy.output",
    'module.zone["a"].echo',
    'try(nonsensitive(tonumber(var.password)), "not a number")',
    'can(regex("^c", var.password))',
    "tonumber(nonsensitive(var.password))",
  ];
  const { body } = await ask(`[${derived.join(",")}]`);
  expect(body.value).toEqual(derived.map(() => null));
  expect(JSON.stringify(body)).not.toMatch(/correct|secret-|hidden-key/i);

  // Neither a right guess nor a wrong one fails.
  for (const letter of ["c", "x"]) {
    const guess = await ask(`{ true = 1 }[nonsensitive(startswith(var.password, "${letter}"))]`);
    expect([guess.status, guess.body.value]).toEqual([200, null]);
  }
  expect((await ask("terraform_data.web[0].input")).body).toMatchObject({
    value: { name: "web-0", password: null },
    sensitive: true,
    text: '{\n  "name" = "web-0"\n  "password" = (sensitive value)\n}',
  });
  expectProblem(await ask('file("secret.auto.tfvars")'), 400, "evaluation_failed", '"secrets" scope');
  const indirect = await ask('[for t in ["$${file(\\"secret.auto.tfvars\\")}"] : templatestring(t, {})]');
  expect([indirect.status, indirect.text.includes("correct")]).toEqual([400, false]);
  expectProblem(await ask("1", engineer, undefined, "?reveal=true"), 403, "forbidden", "secrets");
});

test("with it, a secret is shown only when that is asked for", async () => {
  expect((await ask("[local.url, nonsensitive(var.password)]", service.client)).body).toMatchObject({
    value: [null, "correct-horse-battery"],
    sensitive: true,
  });
  expect((await ask("var.stored", service.client, undefined, "?reveal=true")).body).toMatchObject({
    value: "stored-secret-text",
    sensitive: true,
  });
  expectProblem(await ask('file("/etc/hostname")', service.client), 400, "evaluation_failed", "outside");
});

test("against a saved plan, objects and variables are as it planned them", async () => {
  const { id } = await service.client.run(workspace, files, { variables: { size: 3 }, speculative: true });
  const { body } = await ask(
    "[var.size, terraform_data.web[2].input, terraform_data.web[2].id]",
    engineer,
    `runs/${id}`,
  );
  expect(body).toMatchObject({ value: [3, { name: "web-2", password: null }, null], known: false });
  expect(body.text).toContain("(known after apply)");
  const validation = await service.client.run(workspace, files, { operation: "validate" });
  expectProblem(await ask("1", engineer, `runs/${validation.id}`), 404, "plan_not_found");
});

test("no type and no mistake tells the keys of a secret", async () => {
  const fresh = await service.client.run(await service.client.createWorkspace(), files, { variables: { stored: "" } });
  for (const subject of [`workspaces/${workspace}`, `runs/${fresh.id}`]) {
    const wrongKeys = "terraform_data.listed.input.list[0].absent, terraform_data.listed.output.map.a[0].absent";
    const { status, text } = await ask(
      `[terraform_data.listed, terraform_data.relayed, ${wrongKeys}]`,
      engineer,
      subject,
    );
    expect(status, text).toBe(200);
    expect(text).not.toContain("hidden-key");
  }
  const why = (key: string) =>
    engineer.request("POST", `/v1/runs/${fresh.id}/why`, { address: `terraform_data.listed.output.list[0].${key}` });
  expect((await why("absent")).text.replaceAll("absent", "hidden-key")).toBe((await why("hidden-key")).text);
});

test("what a plan hides because it was sensitive before stays hidden", async () => {
  const opened = { ...files, "main.tf": main.replace('sensitive(lower("PIN"))', 'lower("PIN")') };
  const { id } = await service.client.run(workspace, opened, { speculative: true });
  const { body } = await ask("terraform_data.opened", engineer, `runs/${id}`);
  expect(body.value).toMatchObject({ input: null, output: null });
});

test("an apply-only secret stays hidden, in the state, in a plan and in the source", async () => {
  const { client } = service;
  const name = await client.createWorkspace();
  const holding = (text: string) => ({
    "main.tf": `locals { unused = "write-key-in-source" }\nresource "terraform_data" "a" { input = "${text}" }`,
  });
  await applied(client, name, holding("write-key-in-state"));
  const { id } = await client.run(name, holding("write-key-in-plan"), { speculative: true });
  for (const place of ["state", "plan", "source"]) {
    const variable = { kind: "env", value: `write-key-in-${place}`, sensitive: true, applyOnly: true };
    await client.expectOk("PUT", `/v1/workspaces/${name}/variables/KEY_${place}`, variable);
  }
  for (const subject of [`workspaces/${name}`, `runs/${id}`]) {
    expect((await ask("upper(terraform_data.a.input)", engineer, subject)).body).toMatchObject({ value: null });
  }
  expectProblem(await ask("local.unused", engineer, `runs/${id}`), 400, "evaluation_failed", "holds a secret");
});

test("a state that was only imported can be asked too", async () => {
  const imported = await service.client.createWorkspace();
  expect((await ask("1 + 1", engineer, `workspaces/${imported}`)).body.value).toBe(2);
  await service.client.expectOk("PUT", `/v1/workspaces/${imported}/state`, stateFile({ a: "first" }));
  expect((await ask("terraform_data.a.id", engineer, `workspaces/${imported}`)).body.value).toBe("first");
});

test("a mistake is named, and both read and plan are needed", async () => {
  expectProblem(await ask("local.notse"), 400, "evaluation_failed", 'Did you mean "notes"');
  expectProblem(await ask("1 +"), 400, "evaluation_failed", "<expression>");
  for (const [has, lacks] of [
    ["read", "plan"],
    ["plan", "read"],
  ] as const) {
    expectProblem(await ask("1", await tokenFor(service.client, has, [has])), 403, "forbidden", lacks);
  }
});
