import { rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { applied } from "../service/harness.js";
import { Lab } from "../support/provider/lab.js";
import { data, eventually, follow, labelsOf, press, textOf, thing, useDashboard } from "./harness.js";

const { service, open, newToken } = useDashboard();

async function workspaceWith(source: string): Promise<string> {
  const name = await service.client.createWorkspace();
  await applied(service.client, name, { "main.tf": source });
  return name;
}

test("the list shows status and drift, and filters by them", async () => {
  const lab = new Lab();
  const drifting = await workspaceWith(lab.header() + thing("gone"));
  rmSync(join(lab.directory, "gone.object"));
  const waiting = await service.client.createWorkspace({ description: "Payments" });
  await service.client.run(waiting, { "main.tf": data("a") });

  const page = await open(`workspaces/${drifting}`);
  await press(page, "Check for drift");
  await labelsOf(page.getByRole("article")).toContain("Create lab_thing.gone");
  await follow(page.getByRole("navigation", { name: "Main" }), "Workspaces");
  const rows = page.locator("tbody tr");
  await textOf(rows.filter({ hasText: drifting })).toMatch(/Applied \+1 Drifted 1/);
  await textOf(rows.filter({ hasText: waiting })).toContain("Needs approval +1");

  await page.getByRole("searchbox").fill("payments");
  await textOf(rows.locator("[data-row]")).toBe(waiting);
  await page.getByRole("searchbox").fill("");
  await press(page, "Drifted 1");
  await textOf(rows.locator("[data-row]")).toBe(drifting);
  await follow(page, drifting);
  await textOf(page.getByRole("main")).toContain("The real objects have drifted");

  await textOf(rows).not.toContain("Drift check");
  await page.getByRole("checkbox", { name: "Show drift checks" }).check();
  await textOf(rows.first()).toContain("Drift check");
});

test("outputs keep their digits, and are masked until someone who may reveals them", async () => {
  const name = await workspaceWith(
    'output "big" { value = 12345678901234567890123 }\noutput "password" {\n  value = "hunter2"\n  sensitive = true\n}',
  );
  const reader = await open(`workspaces/${name}/outputs`, { token: (await newToken(["read"])).token });
  await textOf(reader.getByRole("main")).toMatch(/need a token with the secrets scope.*12345678901234567890123/);

  const page = await open(`workspaces/${name}/outputs`);
  await textOf(page.getByRole("table")).toContain("password Sensitive");
  expect(await page.content()).not.toContain("hunter2");
  await press(page, "Reveal");
  await textOf(page.getByRole("table")).toContain('password "hunter2"');
  await press(page, "Hide");
  await textOf(page.getByRole("table")).toContain("password Sensitive");
});

test("the history shows what each version changed", async () => {
  const name = await workspaceWith(data("kept", 'input = "a"') + data("dropped"));
  await service.client.run(name, { "main.tf": data("kept", 'input = "b"') }, { autoApply: true });
  const page = await open(`workspaces/${name}/history`);
  await textOf(page.getByRole("table")).toMatch(/Version 2 Current.*Version 1/);
  await follow(page, "Version 2");
  await labelsOf(page.getByRole("article")).toEqual(["Removed terraform_data.dropped", "Changed terraform_data.kept"]);
  await follow(page, "Older");
  await labelsOf(page.getByRole("article")).toEqual(["Added terraform_data.dropped", "Added terraform_data.kept"]);
});

test("resources are found across workspaces, a page at a time", async () => {
  const names = [
    await workspaceWith(data("needle") + data("straw", "count = 60")),
    await workspaceWith(data("other_needle")),
  ];
  const page = await open("resources");
  const rows = page.locator("tbody tr");
  await page.getByRole("searchbox").fill("NEEDLE");
  await eventually(async () => (await rows.locator(".place").allInnerTexts()).sort()).toEqual(names.sort());
  await page.getByRole("searchbox").fill("straw");
  await eventually(() => rows.count()).toBe(50);
  await press(page, "Next");
  await eventually(() => rows.count()).toBe(10);
  await page.getByLabel("Search by").selectOption("Type");
  await textOf(page.getByRole("main")).toContain("No resource matches");
});

test("a stack shows its deployments, each with its own state", async () => {
  const files = {
    "main.tfcomponent.hcl": `required_providers {\n  terraform = { source = "terraform.io/builtin/terraform" }\n}
provider "terraform" "main" {}
variable "zone" { type = string }
component "site" {\n  source = "./site"\n  providers = { terraform = provider.terraform.main }\n}
output "zone" {\n  type = string\n  value = var.zone\n}`,
    "main.tfdeploy.hcl": `deployment "east" {\n  inputs = { zone = "east-1" }\n}
deployment "west" {\n  inputs = { zone = "west-1" }\n}
publish_output "primary" { value = deployment.east.zone }`,
    "site/main.tf": data("page"),
  };
  const name = await service.client.createWorkspace();
  for (const deployment of ["east", "west"]) await service.client.run(name, files, { deployment, autoApply: true });

  const page = await open(`workspaces/${name}/outputs`);
  await textOf(page.getByRole("table", { name: "Outputs" })).toContain('primary "east-1"');
  await follow(page.getByRole("table", { name: "Deployments" }), "west");
  await eventually(() => page.getByRole("table", { name: "Runs" }).getByRole("link").count()).toBe(1);
  await follow(page, "Outputs");
  await textOf(page.getByRole("table", { name: "Outputs" })).toContain('zone "west-1"');
  await follow(page, "History");
  await follow(page, "Version 1");
  await labelsOf(page.getByRole("article")).toContain("Added component.site.terraform_data.page");
  await follow(page, /^[0-9a-f]{8}$/);
  await follow(page, "Graph");
  await labelsOf(page.locator(".node")).toEqual(["create component.site.terraform_data.page: done, 1 of 1 done"]);
});

test("a workspace shows its pools, and its run the pool that it waits for", async () => {
  const { client } = service;
  for (const pool of ["office", "vault"]) await client.expectOk("PUT", `/v1/pools/${pool}`);
  const name = await client.createWorkspace({ pool: "office", applyPool: "vault" });
  const { id } = await client.submit(name, { "main.tf": data("a") });
  const page = await open(`workspaces/${name}`);
  await textOf(page.getByRole("main")).toContain("runs in the pool office · applies in the pool vault");
  await textOf((await open(`runs/${id}`)).getByRole("main")).toMatch(/Waiting for an agent.*the pool "office"/);
});
