import { writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { describe, expect, test } from "vitest";
import type { Run } from "../support/client.js";
import { waitFor } from "../support/process.js";
import { LAB_REQUIREMENT, Lab } from "../support/provider/lab.js";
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

const { service, open, newToken } = useDashboard();

const status = (page: Page): ReturnType<typeof textOf> => textOf(page.locator(".heading").getByRole("status"));
const stages = (page: Page): ReturnType<typeof textOf> => textOf(page.getByRole("list", { name: "Progress" }));
const storedStatus = async ({ id }: Run): Promise<string> => (await service.client.get<Run>(`/v1/runs/${id}`)).status;

async function planned(source: string, options = {}): Promise<Run> {
  return service.client.run(await service.client.createWorkspace(), { "main.tf": source }, options);
}

/** An apply that stays inside the creation of `lab_thing.slow`. */
async function stuckApply(lab: Lab, providerArguments = ""): Promise<Run> {
  const files = { "main.tf": lab.header(providerArguments) + thing("slow", 'wait_for = "go"') };
  const run = await service.client.submit(await service.client.createWorkspace(), files, { autoApply: true });
  await waitFor("the create has begun", () => lab.calls("create").length > 0);
  return run;
}

describe("a plan", () => {
  test("lists destructive changes first with their reasons, and asks before applying them", async () => {
    const lab = new Lab();
    const renamed = (name: string): string => `resource "lab_thing" "renamed" { name = "${name}" }\n`;
    const before = lab.header() + thing("edited", 'value = "a"') + renamed("one") + thing("unwanted");
    const { workspace } = await planned(before, { autoApply: true });
    const after = lab.header() + thing("added", 'secret = "hunter2"') + thing("edited", 'value = "b"') + renamed("two");
    const run = await service.client.run(workspace, { "main.tf": after });

    const page = await open(`runs/${run.id}`);
    const changes = page.getByRole("article");
    await labelsOf(changes).toEqual([
      "Destroy lab_thing.unwanted",
      "Replace lab_thing.renamed",
      "Update lab_thing.edited",
      "Create lab_thing.added",
    ]);
    await textOf(changes.nth(0)).toContain("is not in configuration");
    await textOf(changes.nth(1)).toMatch(/name cannot be changed in place.*"one" -> "two" # forces replacement/);
    await textOf(changes.nth(3)).toContain("secret = (sensitive value)");
    expect(await page.content()).not.toContain("hunter2");
    await press(page, "Update 1");
    await labelsOf(changes).toEqual(["Update lab_thing.edited"]);

    await press(page, "Approve and apply");
    await textOf(page.getByRole("dialog")).toMatch(/Destroy 2 objects\?.*lab_thing.unwanted.*lab_thing.renamed/);
    await press(page, "Go back");
    expect(await storedStatus(run)).toBe("planned");
    await press(page, "Approve and apply");
    await press(page, "Apply anyway");
    await status(page).toBe("Applied");
    expect(lab.objects().sort()).toEqual(["added", "edited", "two"]);
    await follow(page, "state version 2");
    await textOf(page.getByRole("article", { name: "Changed lab_thing.edited" })).toMatch(
      /- ?value = "a" \+ ?value = "b"/,
    );
  });

  test("says above its changes why it is held, and asks before applying even what destroys nothing", async () => {
    const { workspace } = await planned(data("a"), { autoApply: true });
    const options = { autoApply: true, targets: ["terraform_data.b"] };
    const run = await service.client.run(workspace, { "main.tf": data("b") }, options);
    await textOf((await open(`workspaces/${workspace}`)).locator(".heading")).toContain("Needs approval");
    const page = await open(`runs/${run.id}`);
    await status(page).toBe("Held");
    await textOf(page.getByRole("main")).toMatch(/Gates.*Held nothing-survives.*holds 1 object.*terraform_data\.b/);
    await press(page, "Approve and apply");
    await textOf(page.getByRole("dialog")).toMatch(/Apply a plan that is held\?.*nothing-survives/);
    await press(page, "Apply anyway");
    await status(page).toBe("Applied");
  });

  test("tells of its commands before it is approved, and leads to its review", async () => {
    const run = await planned(data("note", 'provisioner "local-exec" { command = "echo surprise" }'));
    const page = await open(`runs/${run.id}`);
    await press(page, "Approve and apply");
    await textOf(dialogOf(page)).toContain("It runs 1 command");
    await follow(page, "Read the review");
    await textOf(page.getByRole("region", { name: "Commands" })).toContain("echo surprise");
    expect(await page.locator("dialog").count()).toBe(0);
    expect(await storedStatus(run)).toBe("planned");
  });

  test("is discarded", async () => {
    const run = await planned(data("a"));
    const page = await open(`runs/${run.id}`);
    await press(page, "Discard");
    await press(page.getByRole("dialog"), "Discard");
    await status(page).toBe("Discarded");
    expect(await storedStatus(run)).toBe("discarded");
  });

  test("offers only what the token may do in its workspace", async () => {
    const run = await planned(data("a"));
    const buttons = async (actions: string[]): Promise<string[]> => {
      const { token } = await newToken(actions, [`${run.workspace.slice(0, -1)}*`]);
      const page = await open(`runs/${run.id}`, { token });
      await status(page).toBe("Needs approval");
      if (!actions.includes("apply")) await textOf(page.locator(".heading")).toContain("needs the apply scope");
      return page.locator(".heading").getByRole("button").allInnerTexts();
    };
    expect(await buttons(["read"])).toEqual([]);
    expect(await buttons(["read", "plan"])).toEqual(["Discard"]);
    expect(await buttons(["read", "apply"])).toEqual(["Approve and apply"]);
  });

  test("loses its buttons when it goes stale", async () => {
    const run = await planned(data("a"));
    const page = await open(`runs/${run.id}`);
    await status(page).toBe("Needs approval");
    await service.client.run(run.workspace, { "main.tf": data("b") }, { autoApply: true });
    await textOf(page.getByRole("main")).toContain("can no longer be applied");
    expect(await page.getByRole("button", { name: "Approve" }).count()).toBe(0);
  });

  test.each([
    { name: "without changes", source: "", options: {}, want: "Nothing to approve" },
    { name: "that is speculative", source: data("a"), options: { speculative: true }, want: "never applied" },
  ])("$name offers no approval", async ({ source, options, want }) => {
    const page = await open(`runs/${(await planned(source, options)).id}`);
    await stages(page).toContain(want);
    expect(await page.getByRole("button", { name: "Approve" }).count()).toBe(0);
  });

  test("that failed points at the mistake in its source", async () => {
    const page = await open(`runs/${(await planned(data("a", 'input = "ünï ${var.absent}"'))).id}`);
    await textOf(page.getByRole("region", { name: "Diagnostics" })).toMatch(/undeclared input variable.*main\.tf:2/);
    await textOf(page.locator("mark")).toBe("var.absent");
  });

  test("leads to its next round", async () => {
    const source = data("a", 'input = ["x"]') + data("b", "for_each = toset(terraform_data.a.output)");
    const page = await open(`runs/${(await planned(source, { defer: true })).id}`);
    await labelsOf(page.getByRole("article")).toContainEqual(expect.stringContaining("Deferred terraform_data.b"));
    await press(page, "Approve and apply");
    await confirm(page, "Approve and apply");
    await follow(page, "Go to round 2");
    await labelsOf(page.getByRole("article")).toEqual(['Create terraform_data.b["x"]']);
  });
});

describe("a run in progress", () => {
  test("fills in its graph, its progress and its log", async () => {
    const lab = new Lab();
    const servers = `resource "lab_thing" "server" {
  count    = 2
  name     = "server-\${count.index}"
  value    = var.network
  wait_for = count.index == 1 ? "go" : null
}`;
    const run = await service.client.run(await service.client.createWorkspace(), {
      "main.tf": `${lab.header()}${thing("network")}${thing("dns", 'value = module.app.id\n  fault = "error"')}
module "app" {\n  source = "./app"\n  network = lab_thing.network.id\n}`,
      "app/main.tf": `${LAB_REQUIREMENT}variable "network" {}\n${servers}\noutput "id" { value = lab_thing.server[1].id }`,
    });
    const page = await open(`runs/${run.id}/graph`);
    const nodes = (): ReturnType<typeof labelsOf> => labelsOf(page.locator(".node"));
    await nodes().toContain("create lab_thing.network: not started, 0 of 1 done");
    await press(page, "Approve and apply");
    await confirm(page, "Approve and apply");
    await nodes().toEqual([
      "create lab_thing.network: done, 1 of 1 done",
      "create lab_thing.dns: not started, 0 of 1 done",
      "create module.app.lab_thing.server: in progress, 1 of 2 done",
    ]);
    await stages(page).toContain("Apply 2 of 4");

    await page.getByRole("button", { name: "Collapse module.app" }).press("Enter");
    await labelsOf(page.locator(":focus")).toEqual(["Expand module.app: in progress, 1 of 2 done"]);
    writeFileSync(join(lab.directory, "go"), "");
    await status(page).toBe("Failed");
    await nodes().toContain("create lab_thing.dns: failed, 0 of 1 done");
    await nodes().toContain("Expand module.app: done, 2 of 2 done");
    await follow(page, "Log");
    await textOf(page.getByRole("region", { name: "Log" })).toMatch(/network: Creating.*dns: Creation errored/);
  });

  test("says that it waits for a lock, and goes on without it", async () => {
    const { client } = service;
    const name = await client.createWorkspace();
    const lock = await client.expectOk<{ id: string }>("POST", `/v1/workspaces/${name}/lock`, {
      reason: "Moving house",
    });
    const page = await open(`runs/${(await client.submit(name, { "main.tf": data("a") })).id}`);
    await textOf(page.getByRole("main")).toMatch(/Waiting for a lock.*Moving house/);
    await client.expectOk("DELETE", `/v1/workspaces/${name}/lock?lockId=${lock.body.id}`);
    await labelsOf(page.getByRole("article")).toEqual(["Create terraform_data.a"]);
  });

  test("names the run ahead of it, which is canceled", async () => {
    const first = await stuckApply(new Lab());
    const page = await open(`runs/${(await service.client.submit(first.workspace, { "main.tf": "" })).id}`);
    await follow(page, "See that run");
    await status(page).toBe("Applying");
    await press(page, "Cancel run");
    await press(page.getByRole("dialog"), "Cancel run");
    await stages(page).toContain("Approval Automatic Apply Canceled");
    expect(await storedStatus(first)).toBe("canceled");
  });

  test("is stopped by force, and its doubt is adopted and then dismissed", async () => {
    const run = await stuckApply(new Lab(), "hang_on_stop = true");
    const page = await open(`runs/${run.id}`);
    const dialog = page.getByRole("dialog");
    for (const step of ["Cancel run", "Force stop"]) {
      await press(page, step);
      await press(dialog, step);
    }
    const doubts = page.getByRole("region", { name: "Operations in doubt" });
    await textOf(doubts).toMatch(/1 operation in doubt.*lab_thing\.slow/);
    await service.client.expectOk("PUT", "/v1/rules/guard", { workspaces: [run.workspace], maxDeletes: 0 });
    const operator = await open(`runs/${run.id}`, { token: (await newToken(["read", "apply"])).token });
    await textOf(operator.getByRole("region", { name: "Operations in doubt" })).toContain("needs the override scope");
    expect(await operator.getByRole("button", { name: /^(Adopt|Dismiss) / }).allInnerTexts()).toEqual(["Dismiss…"]);
    await press(page, "Adopt lab_thing.slow");
    await page.getByLabel("Object ID").fill("slow-1");
    await press(dialog, "Adopt");
    const adopted = page.getByRole("region", { name: "Adopted objects" });
    await textOf(adopted).toContain("the next plan imports slow-1");
    expect(await doubts.count()).toBe(0);

    await follow(page, run.workspace);
    await textOf(page.getByRole("heading", { level: 1 })).toBe(run.workspace);
    await press(page, "Dismiss lab_thing.slow");
    await press(dialog, "Dismiss");
    await eventually(() => adopted.count()).toBe(0);
    expect(await service.client.get(`/v1/workspaces/${run.workspace}`)).toMatchObject({ openDoubts: 0 });
  });
});

test("a test run shows each result", async () => {
  const files = {
    "main.tf": 'output "size" { value = 1 }',
    "size.tftest.hcl": `run "plans" { command = plan }
run "large" {\n  command = plan\n  assert {\n    condition = output.size > 5\n    error_message = "Too small."\n  }\n}`,
  };
  const run = await service.client.run(await service.client.createWorkspace(), files, { operation: "test" });
  const page = await open(`runs/${run.id}`);
  await textOf(page.getByRole("region", { name: "size.tftest.hcl" })).toMatch(
    /Passed plans.*Failed large.*Too small\./,
  );
});

test("the document stays small on a plan of 10,000 changes", async () => {
  const calls = Array.from({ length: 100 }, (_, index) => `module "m${index}" { source = "./m" }\n`);
  const blocks = Array.from({ length: 100 }, (_, index) => data(`r${index}`));
  const files = { "main.tf": calls.join(""), "m/main.tf": blocks.join("") };
  const run = await service.client.run(await service.client.createWorkspace(), files);
  const page = await open(`runs/${run.id}`);
  const expectSmall = async (): Promise<void> => expect(await page.locator("body *").count()).toBeLessThan(3000);
  const pager = page.getByRole("navigation", { name: "Pages" });

  await textOf(pager).toContain("1–50 of 10,000");
  await press(page, "Expand all");
  await press(page, "Next");
  await textOf(pager).toContain("51–100 of 10,000");
  await expectSmall();
  await page.getByRole("searchbox").fill("m73.terraform_data.r99");
  await labelsOf(page.getByRole("article")).toEqual(["Create module.m73.terraform_data.r99"]);

  await follow(page, "Graph");
  await labelsOf(page.locator(".node")).toContain("Expand module.m0: not started, 0 of 100 done");
  await press(page, "Expand modules");
  await labelsOf(page.locator(".node")).toContain("create module.m0.terraform_data.r0: not started, 0 of 1 done");
  await expectSmall();
  await page.getByRole("region", { name: "Execution graph" }).press("End");
  await labelsOf(page.locator(".node")).toContain("create module.m99.terraform_data.r99: not started, 0 of 1 done");

  await follow(page, "Log");
  await press(page, "Approve and apply");
  await confirm(page, "Approve and apply");
  await status(page).not.toBe("Needs approval");
  await service.client.settled(run.id);
  await textOf(page.getByRole("main")).toContain("20,000 events");
  await expectSmall();
  await follow(page, "state version 1");
  await textOf(pager).toContain("1–50 of 10,000");
  await expectSmall();
}, 600_000);
