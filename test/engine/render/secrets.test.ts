import { basename, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { casesDirectory, findCases, readCase } from "../../conformance/case-file.js";
import { type Plinth, startPlinth } from "../../support/plinth.js";
import { providerMirror } from "../../support/toolchain.js";

let plinth: Plinth;
beforeAll(async () => {
  plinth = await startPlinth({ mode: "embedded", env: { PLINTH_PROVIDER_MIRROR: providerMirror() } });
});
afterAll(() => plinth?.stop());

async function read(paths: readonly string[]): Promise<string> {
  const replies = await Promise.all(paths.map((path) => plinth.client.expectOk("GET", path)));
  return replies.map(({ text }) => text).join("\n");
}

function planViews(id: string): string[] {
  return ["json", "text", "markdown"].map((format) => `/v1/runs/${id}/plan?format=${format}`);
}

async function stateViews(workspace: string): Promise<string[]> {
  const base = `/v1/workspaces/${workspace}`;
  const { items } = await plinth.client.get<{ items: { version: number }[] }>(`${base}/states`);
  if (items.length === 0) return [];
  return [
    `${base}/snapshot`,
    `${base}/outputs`,
    `${base}/resources`,
    ...items.map(({ version }) => `${base}/states/${version}/diff`),
  ];
}

const main = `
variable "token" {
  type      = string
  sensitive = true
}

resource "random_password" "generated" {
  length  = 24
  special = false
  keepers = { token = var.token }
}

resource "terraform_data" "whole" {
  input = var.token
}

resource "terraform_data" "part" {
  input = { user = "visible-user", password = random_password.generated.result, keys = { (var.token) = 1 } }
}

resource "archive_file" "set_of_blocks" {
  type        = "zip"
  output_path = "secret.zip"

  source {
    filename = "token"
    content  = var.token
  }
}

data "local_sensitive_file" "key" {
  filename = "key.txt"
}

output "connection" {
  value     = { (var.token) = random_password.generated.result }
  sensitive = true
}
`;

test("no masked view shows a secret while objects are created, replaced and destroyed", async () => {
  const { client } = plinth;
  const workspace = await client.createWorkspace();
  const secrets = ["token-one", "token-two", "file-secret"];
  const steps = [
    { token: "token-one" },
    { token: "token-one" },
    { token: "token-two" },
    { token: "token-two", mode: "destroy" },
  ];
  let shown = "";
  for (const { token, mode } of steps) {
    const run = await client.run(
      workspace,
      { "main.tf": main, "key.txt": "file-secret" },
      { variables: { token }, mode, autoApply: true },
    );
    expect(run.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
    secrets.push(...((await read([`/v1/workspaces/${workspace}/state`])).match(/(?<="result":")\w+/g) ?? []));
    shown += await read([...planViews(run.id), ...(await stateViews(workspace))]);
  }
  expect(secrets).toHaveLength(6);
  expect(secrets.filter((secret) => shown.includes(secret))).toEqual([]);
  expect(await read([`/v1/workspaces/${workspace}/snapshot?version=1`])).toMatch(/key\.txt.*visible-user/);
});

/** The strings that a mask such as `after_sensitive` covers. */
function covered(value: unknown, mask: unknown): string[] {
  if (typeof value === "string") return mask === true ? [value] : [];
  if (typeof value !== "object" || value === null || !mask) return [];
  return Object.entries(value).flatMap(([key, child]) => covered(child, mask === true || Reflect.get(mask, key)));
}

const scenarios = findCases(join(casesDirectory, "scenarios/secrets")).map((path) => ({
  name: basename(path),
  steps: readCase(path).steps,
}));

test.each(scenarios)("no masked plan of $name shows what its revealed plan calls sensitive", async ({ steps }) => {
  const { client } = plinth;
  const workspace = await client.createWorkspace();
  const leaks: string[] = [];
  for (const { files, options } of steps.filter((step) => step.options.fails === undefined)) {
    const run = await client.run(workspace, files, {
      variables: options.variables,
      mode: options.mode,
      autoApply: true,
    });
    const plan = JSON.parse(await read([`/v1/runs/${run.id}/plan?reveal=true`]));
    const changes = [
      ...(plan.resource_changes ?? []).map(({ change }: { change: unknown }) => change),
      ...Object.values(plan.output_changes ?? {}),
    ];
    const secrets = changes.flatMap((change) => [
      ...covered(change.before, change.before_sensitive),
      ...covered(change.after, change.after_sensitive),
    ]);
    const shown = await read(planViews(run.id));
    leaks.push(...secrets.filter((secret) => secret.length > 5 && shown.includes(secret)));
  }
  expect(leaks).toEqual([]);
});
