// What the pages say of a workspace, against what its state, its runs and the provider hold.
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator, Page } from "playwright-core";
import { describe, expect, test } from "vitest";
import { applied, items } from "../service/harness.js";
import type { Run } from "../support/client.js";
import { spawnPlinth } from "../support/plinth.js";
import { waitFor } from "../support/process.js";
import { LAB_REQUIREMENT, Lab } from "../support/provider/lab.js";
import type { Files } from "../support/temporary.js";
import {
  confirm,
  data,
  dialogOf,
  eventually,
  follow,
  labelsOf,
  press,
  textOf,
  thing,
  useDashboard,
} from "./harness.js";

const { service, open } = useDashboard({}, { agent: true });

const main = (source: string): Files => ({ "main.tf": source });
const heading = (page: Page): ReturnType<typeof textOf> => textOf(page.locator(".heading .badge"));
const notices = (page: Page): ReturnType<typeof textOf> => textOf(page.locator(".notice strong"));
const rowOf = (page: Page, name: string): Locator =>
  page.locator("tbody tr").filter({ has: page.getByRole("link", { name, exact: true }) });
const overview = (name: string): Promise<Record<string, unknown>> => service.client.get(`/v1/workspaces/${name}`);

async function addresses(name: string, query = ""): Promise<string[]> {
  const found = await items<{ address: string }>(service.client, `/v1/workspaces/${name}/resources${query}`);
  return found.map(({ address }) => address);
}

async function check(name: string, more = ""): Promise<Run> {
  return (await service.client.expectOk<Run>("POST", `/v1/workspaces/${name}/drift?wait=120${more}`, {})).body;
}

async function command(...args: string[]): Promise<string> {
  const { url, token } = service.plinth;
  const { stdout, stderr } = await spawnPlinth(args, { PLINTH_URL: url, PLINTH_TOKEN: token }).finished;
  return stdout + stderr;
}

/** Each deployment has one object of its own name, with these arguments. */
function stack(lab: Lab, body = ""): Files {
  return {
    "main.tfcomponent.hcl": `required_providers {\n  lab = { source = "plinth/lab", version = "1.0.0" }\n}
provider "lab" "main" {\n  config { directory = "${lab.directory}" }\n}
variable "name" { type = string }
component "site" {
  source    = "./site"
  inputs    = { name = var.name }
  providers = { lab = provider.lab.main }
}
output "value" {\n  type = string\n  value = component.site.value\n}`,
    "main.tfdeploy.hcl": `deployment "production" {\n  inputs = { name = "production" }\n}
deployment "staging" {\n  inputs = { name = "staging" }\n}
publish_output "live" { value = deployment.production.value }`,
    "site/main.tf": `${LAB_REQUIREMENT}variable "name" {}
resource "lab_thing" "a" {\n  name = var.name\n  ${body}\n}
output "value" { value = lab_thing.a.value }`,
  };
}

describe("a workspace's status", () => {
  test("ignores speculative plans, on its page, in the list, under the filter and in the command", async () => {
    const { client } = service;
    const lab = new Lab();
    const [broken, healthy] = [await client.createWorkspace(), await client.createWorkspace()];
    const failing = main(lab.header() + thing("good") + thing("bad", 'fault = "error"'));
    const planned = await client.run(broken, failing);
    await client.run(broken, failing, { speculative: true });
    expect((await client.apply(planned.id)).status).toBe("failed");
    const preview = await client.run(broken, main(lab.header() + thing("good")), { speculative: true });
    expect(preview).toMatchObject({ status: "planned", hasChanges: false });
    await applied(client, healthy, main(data("a")));
    expect((await client.run(healthy, main("not hcl"), { speculative: true })).status).toBe("failed");
    expect([await addresses(broken), await addresses(healthy)]).toEqual([["lab_thing.good"], ["terraform_data.a"]]);

    const page = await open("workspaces");
    await textOf(rowOf(page, broken)).toContain("Failed 1 created, 1 failed");
    await textOf(rowOf(page, healthy)).toContain("Applied");
    await press(page, /^Failed \d+$/);
    await eventually(() => rowOf(page, healthy).count()).toBe(0);
    await follow(page, broken);
    await heading(page).toBe("Failed");
    await page.locator(".heading .badge").click();
    await eventually(async () => page.url()).toContain(planned.id);
    await heading(await open(`workspaces/${healthy}`)).toBe("Applied");

    expect(await overview(broken)).toMatchObject({ statusRun: { id: planned.id }, latestRun: { id: preview.id } });
    const listed = await command("workspace", "list");
    expect(listed).toMatch(new RegExp(`^${broken} +1 +failed `, "m"));
    expect(listed).toMatch(new RegExp(`^${healthy} +1 +applied `, "m"));
  });

  test("follows the order of approvals, and is not cleared by a plan that is discarded", async () => {
    const { client } = service;
    const lab = new Lab();
    const name = await client.createWorkspace();
    const expectStatus = async (status: string, { id }: Run): Promise<void> =>
      expect(await overview(name)).toMatchObject({ status, statusRun: { id } });
    await client.run(name, main(data("a")), { speculative: true });
    expect(await overview(name)).toMatchObject({ status: null, statusRun: null });

    const first = await client.run(name, main(data("a")));
    const mistake = await client.run(name, main("not hcl"));
    await expectStatus("failed", mistake);
    const remedy = await client.run(name, main(data("b")));
    await expectStatus("needs_approval", remedy);
    await client.expectOk("POST", `/v1/runs/${remedy.id}/discard`, {});
    await expectStatus("failed", mistake);
    await client.apply(first.id);
    await client.run(name, main("not hcl"), { operation: "validate" });
    await expectStatus("applied", first);
    // A deployment that is named by mistake does not make it a stack, or leave it failed for good.
    expect((await client.run(name, main(data("a")), { deployment: "production" })).status).toBe("failed");
    await expectStatus("applied", first);
    expect(await items(client, `/v1/workspaces/${name}/deployments?all=true`)).toEqual([]);

    const slow = await client.submit(name, main(lab.header() + data("a") + thing("slow", 'wait_for = "go"')), {
      autoApply: true,
    });
    await waitFor("the create has begun", () => lab.calls("create").length > 0);
    const behind = await client.submit(name, main(""));
    await expectStatus("applying", slow);
    for (const { id } of [behind, slow]) await client.expectOk("POST", `/v1/runs/${id}/cancel`, {});
    await client.settled(slow.id);
    await expectStatus("canceled", slow);
    await heading(await open(`workspaces/${name}`)).toBe("Apply canceled");
  });
});

describe("a stack", () => {
  test("has a status for each deployment, and the worst of them itself", async () => {
    const { client } = service;
    const lab = new Lab();
    const name = await client.createWorkspace();
    const files = stack(lab, 'fault = var.name == "production" ? "error" : null');
    const failed = await client.run(name, files, { deployment: "production", autoApply: true });
    await applied(client, name, files, { deployment: "staging" });
    expect(failed).toMatchObject({ status: "failed", result: { failed: 1 } });
    expect(lab.objects()).toEqual(["staging"]);

    const page = await open("workspaces");
    await textOf(rowOf(page, name)).toContain("Failed");
    await follow(page, name);
    await heading(page).toBe("Failed");
    await textOf(rowOf(page, "production").first()).toMatch(/^production Failed/);
    await textOf(rowOf(page, "staging").first()).toMatch(/^staging Applied/);
    await heading(await open(`workspaces/${name}?deployment=staging`)).toBe("Applied");
    expect(await command("workspace", "show", name)).toMatch(
      /^Status: +failed in production .*^production +0 +failed .*^staging +1 +applied /ms,
    );

    // Nothing could ever mend these two.
    for (const options of [{ deployment: "prodution" }, {}]) {
      expect((await client.run(name, files, options)).status).toBe("failed");
    }
    await applied(client, name, stack(lab), { deployment: "production" });
    await heading(page).toBe("Applied");
    await textOf(page.getByRole("table", { name: "Deployments" }).locator("[data-row]")).toBe("production staging");
  });

  test("has a notice for each deployment that waits for approval or has drifted", async () => {
    const { client } = service;
    const lab = new Lab();
    const name = await client.createWorkspace();
    const deployments = ["production", "staging"];
    const plans = await Promise.all(deployments.map((deployment) => client.run(name, stack(lab), { deployment })));
    const page = await open(`workspaces/${name}`);
    await notices(page).toBe("A plan needs approval in production A plan needs approval in staging");
    const production = await open(`workspaces/${name}?deployment=production`);
    const staging = await open(`workspaces/${name}?deployment=staging`);
    for (const [index, each] of [production, staging].entries()) {
      await notices(each).toBe("A plan needs approval");
      expect(await each.getByRole("link", { name: "Review the plan" }).getAttribute("href")).toContain(
        plans[index]?.id,
      );
    }
    expect(await items(client, `/v1/workspaces/${name}/deployments`)).toEqual([]);

    for (const { id } of plans) await client.apply(id);
    for (const deployment of deployments) {
      rmSync(join(lab.directory, `${deployment}.object`));
      expect(await check(name, `&deployment=${deployment}`)).toMatchObject({ summary: { add: 1 } });
    }
    await notices(page).toBe("The real objects have drifted in production The real objects have drifted in staging");
    for (const each of [production, staging]) await notices(each).toBe("The real objects have drifted");
  });

  test("shows what an apply brings in Resources and Outputs that stay open", async () => {
    const { client } = service;
    const lab = new Lab();
    const name = await client.createWorkspace();
    const options = { deployment: "production", autoApply: true };
    const run = await client.submit(name, stack(lab, 'value = "one"\n  wait_for = "go"'), options);
    await waitFor("the create has begun", () => lab.calls("create").length > 0);
    const [resources, outputs] = [await open(`workspaces/${name}/resources`), await open(`workspaces/${name}/outputs`)];
    await textOf(resources.getByRole("main")).toContain("No resources yet");
    await textOf(outputs.getByRole("main")).toContain("No published outputs");

    writeFileSync(join(lab.directory, "go"), "");
    await client.settled(run.id);
    expect(await addresses(name)).toEqual(["component.site.lab_thing.a"]);
    await textOf(resources.getByRole("table", { name: "Resources" })).toContain("component.site.lab_thing.a");
    await textOf(outputs.getByRole("table", { name: "Outputs" })).toMatch(/live "?one/);
    await client.run(name, stack(lab, 'value = "two"'), options);
    expect(await client.get(`/v1/workspaces/${name}/published-outputs`)).toMatchObject({ live: { value: "two" } });
    await textOf(outputs.getByRole("table", { name: "Outputs" })).toMatch(/live "?two/);
  });
});

test("a change outside that plans no change is called drift nowhere, and one that does is everywhere", async () => {
  const { client } = service;
  const lab = new Lab();
  const name = await client.createWorkspace();
  const files = main(lab.header() + thing("a", 'value = "ours"\n  lifecycle { ignore_changes = [value] }'));
  await applied(client, name, files);
  const object = join(lab.directory, "a.object");
  writeFileSync(object, readFileSync(object, "utf8").replace("ours", "theirs"));

  const page = await open(`workspaces/${name}`);
  await press(page, "Check for drift");
  await labelsOf(page.getByRole("article")).toEqual(["Changed outside lab_thing.a"]);
  await heading(page).toBe("No changes");
  const answer = "still matches the configuration, though 1 object changed outside of Plinth";
  await textOf(page.getByRole("main")).toMatch(new RegExp(`${answer}.*theirs`));
  expect(await page.getByRole("main").innerText()).not.toContain("Drifted");
  await follow(page.getByRole("navigation", { name: "Main" }), "Workspaces");
  await textOf(rowOf(page, name)).toContain("In sync");
  expect(await command("workspace", "drift", name)).toContain(answer);

  await client.run(name, files);
  expect(await overview(name)).toMatchObject({ status: "no_changes", drift: { status: "clean" } });
  rmSync(object);
  const { id } = await check(name);
  expect(await overview(name)).toMatchObject({ status: "drifted", statusRun: { id }, drift: { status: "drifted" } });
  await follow(page, name);
  await notices(page).toBe("The real objects have drifted");
  await heading(page).toBe("Drifted");
});

describe("a doubt that is adopted by id", () => {
  /** The create makes its object, and its reply is a timeout. */
  async function adoptedInPage(): Promise<{ name: string; lab: Lab; page: Page; files: Files }> {
    const lab = new Lab();
    const name = await service.client.createWorkspace();
    await service.client.run(name, main(lab.header() + thing("a", 'fault = "timeout"')), { autoApply: true });
    expect([lab.objects(), await addresses(name)]).toEqual([["a"], []]);
    const page = await open(`workspaces/${name}`);
    await press(page, "Adopt lab_thing.a");
    await page.getByLabel("Object ID").fill("a");
    await confirm(page, "Adopt");
    await textOf(page.locator(".doubts h2")).toBe("1 object adopted, waiting for the next apply");
    expect(await page.locator(".doubts").getAttribute("data-tone")).not.toBe("bad");
    return { name, lab, page, files: main(lab.header() + thing("a")) };
  }

  test("waits for the next apply, which puts the object into the state", async () => {
    const { name, lab, page, files } = await adoptedInPage();
    expect(await overview(name)).toMatchObject({ openDoubts: 1, adoptedDoubts: 1 });
    await textOf(rowOf(await open("workspaces"), name)).toMatch(new RegExp(`^${name} 1 adopted Failed`));
    expect(await command("doubts", "list", "-w", name)).toContain("adopted as a, waiting for the next apply");
    await applied(service.client, name, files);
    await eventually(() => page.locator(".doubts").count()).toBe(0);
    expect([await addresses(name), lab.calls("create").length]).toEqual([["lab_thing.a"], 1]);
  });

  test("is dropped by Dismiss, which says so, also from a plan that waits", async () => {
    const { name, page, files } = await adoptedInPage();
    const waiting = await service.client.run(name, files);
    expect(waiting.summary).toMatchObject({ import: 1, add: 0 });
    await press(page, "Dismiss lab_thing.a");
    await textOf(dialogOf(page)).toContain("This drops the adoption of a. The next plan creates lab_thing.a");
    await confirm(page, "Dismiss");
    await eventually(() => page.locator(".doubts").count()).toBe(0);
    expect(await service.client.get(`/v1/runs/${waiting.id}`)).toMatchObject({ status: "stale" });
    expect((await service.client.run(name, files)).summary).toMatchObject({ import: 0, add: 1 });
  });
});

test("Hide masks at once, while the service gives no answer", async () => {
  const name = await service.client.createWorkspace();
  // A revealed answer does not call `token` sensitive, since the configuration does not.
  await service.client.expectOk("PUT", `/v1/workspaces/${name}/variables/token`, { value: "hunter2", sensitive: true });
  const token = 'variable "token" {}\noutput "token" { value = var.token }';
  await applied(
    service.client,
    name,
    main(`output "password" {\n  value = "hunter2"\n  sensitive = true\n}\n${token}`),
  );
  expect(await service.client.get(`/v1/workspaces/${name}/outputs?reveal=true`)).toMatchObject({
    password: { value: "hunter2" },
  });
  const page = await open(`workspaces/${name}/outputs`);
  await press(page, "Reveal");
  await textOf(page.getByRole("table")).toContain("hunter2");

  await page.route("**/v1/**", () => {});
  await press(page, "Hide");
  await page.getByText("Sensitive values are hidden").waitFor();
  expect(await page.content()).not.toContain("hunter2");
  await textOf(page.getByRole("table")).toContain("password Sensitive token Sensitive");
});
