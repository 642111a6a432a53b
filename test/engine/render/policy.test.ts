import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { type Plinth, projectDirectory, startPlinth } from "../../support/plinth.js";
import { run } from "../../support/process.js";
import { temporaryDirectory } from "../../support/temporary.js";
import { providerMirror, tool } from "../../support/toolchain.js";

let plinth: Plinth;
beforeAll(async () => {
  plinth = await startPlinth({ mode: "embedded", env: { PLINTH_PROVIDER_MIRROR: providerMirror() } });
});
afterAll(() => plinth?.stop());

async function denials(id: string): Promise<string[]> {
  const cwd = temporaryDirectory({ "plan.json": (await plinth.client.expectOk("GET", `/v1/runs/${id}/plan`)).text });
  const policy = join(projectDirectory, "examples/policy");
  const { stdout } = await run(tool("conftest"), ["test", "--output=json", "--policy", policy, "plan.json"], { cwd });
  const [{ failures = [] }]: [{ failures?: { msg: string }[] }] = JSON.parse(stdout);
  return failures.map(({ msg }) => msg).sort();
}

const good = `
variable "environment" { default = "production" }
resource "terraform_data" "database" { input = { protected = true } }
`;

const bad = `
variable "environment" { default = "production" }
module "login" { source = "./login" }
resource "terraform_data" "broken" {}

check "region" {
  assert {
    condition     = var.environment == "test"
    error_message = "Not a test."
  }
}
`;

const login = `
resource "random_password" "admin" {
  length = 8
  provisioner "local-exec" { command = "true" }
}
`;

test("conftest judges a plan by its changes, planned values, configuration, variables, prior state and checks", async () => {
  const { client } = plinth;
  const workspace = await client.createWorkspace();
  const failing = 'resource "terraform_data" "broken" {\n  provisioner "local-exec" { command = "exit 1" }\n}';
  expect(await denials((await client.run(workspace, { "main.tf": good }, { autoApply: true })).id)).toEqual([]);
  await client.run(workspace, { "main.tf": good + failing }, { autoApply: true });

  expect(await denials((await client.run(workspace, { "main.tf": bad, "login/main.tf": login })).id)).toEqual([
    "check.region fails",
    "module.login.random_password.admin must have at least 16 characters",
    "random_password.admin runs a local-exec provisioner",
    "terraform_data.broken is tainted in production",
    "terraform_data.database is protected, and this plan destroys it",
  ]);
  const targeted = await client.run(workspace, { "main.tf": good }, { targets: ["terraform_data.database"] });
  expect(await denials(targeted.id)).toContain("the plan is partial: it has targets, excludes or deferred changes");
});
