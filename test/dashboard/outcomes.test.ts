// What the pages say of an apply that did not go through, against what the state and the provider hold.
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Locator, Page } from "playwright-core";
import { describe, expect, onTestFinished, test } from "vitest";
import type { Changeset } from "../../src/service/api/schemas/changesets.js";
import { Repository } from "../changesets/support.js";
import { applied } from "../service/harness.js";
import type { Run } from "../support/client.js";
import { spawnPlinth } from "../support/plinth.js";
import { waitFor } from "../support/process.js";
import { installLabProvider, Lab } from "../support/provider/lab.js";
import { temporaryDirectory } from "../support/temporary.js";
import { providerMirror } from "../support/toolchain.js";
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

const mirror = temporaryDirectory();
const nullProvider = "registry.opentofu.org/hashicorp/null";
cpSync(join(providerMirror(), nullProvider), join(mirror, nullProvider), { recursive: true, dereference: true });
installLabProvider(mirror);

const { service, open, newToken } = useDashboard(
  { PLINTH_PROVIDER_MIRROR: mirror, PLINTH_LEASE_SECONDS: "6" },
  { agent: true },
);

const status = (page: Page): ReturnType<typeof textOf> => textOf(page.locator(".heading").getByRole("status"));
const ending = (page: Page): ReturnType<typeof textOf> => textOf(page.locator(".notice:has(.result) p"));
const nodes = (page: Page): ReturnType<typeof labelsOf> => labelsOf(page.locator(".node"));
const log = (page: Page): Locator => page.getByRole("region", { name: "Log" });
const row = (page: Page, name: string): ReturnType<typeof textOf> =>
  textOf(page.getByRole("article", { name, exact: true }).getByRole("button").first());
const go = (lab: Lab): void => writeFileSync(join(lab.directory, "go"), "");

async function submit(source: string, options = {}, workspace?: string): Promise<Run> {
  const { client } = service;
  return client.submit(
    workspace ?? (await client.createWorkspace()),
    { "main.tf": source },
    { autoApply: true, ...options },
  );
}

/** Each object of the state by its address, and whether it is tainted. */
async function stored({ workspace }: Run): Promise<Map<string, boolean>> {
  const { resources } = await service.client.get<{
    resources: { type: string; name: string; instances: { index_key?: number; status?: string }[] }[];
  }>(`/v1/workspaces/${workspace}/state`);
  return new Map(
    resources.flatMap(({ type, name, instances }) =>
      instances.map(({ index_key: key, status }): [string, boolean] => [
        `${type}.${name}${key === undefined ? "" : `[${key}]`}`,
        status === "tainted",
      ]),
    ),
  );
}

/** Cancels while the provider holds a create, and lets that create finish once the engine has heard of the cancel. */
async function cancelAndRelease(run: Run, lab: Lab): Promise<Run> {
  await service.client.expectOk("POST", `/v1/runs/${run.id}/cancel`, {});
  return release(run, lab);
}

async function release(run: Run, lab: Lab): Promise<Run> {
  await waitFor("the provider is asked to stop", () => lab.calls("stop").length > 0);
  go(lab);
  return service.client.settled(run.id);
}

function many(lab: Lab, count: number, held: number, more = ""): string {
  return `${lab.header("hang_on_stop = true")}resource "lab_thing" "n" {
  count    = ${count}
  name     = "n-\${count.index}"
  wait_for = count.index == ${held} ? "go" : null
  ${more}
}`;
}

async function command(...args: string[]): Promise<string> {
  const { url, token } = service.plinth;
  const { stdout, stderr } = await spawnPlinth(args, { PLINTH_URL: url, PLINTH_TOKEN: token }).finished;
  return stdout + stderr;
}

describe("a canceled apply", () => {
  test("tells how far it got and who canceled it, on its page, in the list and in the command", async () => {
    const lab = new Lab();
    const run = await service.client.settled(
      (await submit(many(lab, 401, 12), { autoApply: false, parallelism: 1 })).id,
    );
    expect(run).not.toHaveProperty("result");
    const page = await open(`runs/${run.id}`, { token: (await newToken(["read", "plan", "apply"])).token });
    await press(page, "Approve and apply");
    await confirm(page, "Approve and apply");
    await row(page, "Create lab_thing.n[12]").toContain("In progress");
    expect((await service.client.get<Run>(`/v1/runs/${run.id}`)).result).toEqual({
      done: 12,
      running: 1,
      failed: 0,
      inDoubt: 0,
      notStarted: 388,
    });
    await textOf(page.locator(".progress")).toBe("12 of 401");
    await press(page, "Cancel run");
    await confirm(page, "Cancel run");
    const ended = await release(run, lab);

    const state = await stored(run);
    expect(state.size).toBe(13);
    expect(ended.result).toEqual({ done: 13, failed: 0, inDoubt: 0, notStarted: 388 });
    await ending(page).toBe("13 created, 388 not started. Canceled by only-read-plan-apply.");
    await row(page, "Create lab_thing.n[13]").toContain("Not started");
    await press(page, "Done 13");
    await labelsOf(page.getByRole("article")).toEqual([...state.keys()].map((address) => `Create ${address}`));
    await textOf(page.locator(".outcome")).toBe(Array(13).fill("Done").join(" "));
    await page.reload();
    await eventually(() => page.getByRole("article").count()).toBe(13);

    await follow(page, "Log");
    await textOf(log(page)).toMatch(
      /Approved by only-read-plan-apply\..*The apply starts\..*n\[12\]: Creating.*Canceled by only-read-plan-apply\..*n\[12\]: Creation complete.*Result: canceled; 13 created, 388 not started\.$/,
    );
    await follow(page, "Runs");
    await textOf(page.getByRole("row").filter({ hasText: run.id.slice(0, 8) })).toContain(
      "13 created, 388 not started",
    );
    expect(await command("runs", "show", run.id)).toMatch(/13 created, 388 not started.*Canceled by.*only-read/s);
    expect(await command("runs", "list", "-w", run.workspace)).toContain("13 created, 388 not started");
    expect(await command("runs", "watch", run.id)).toContain("Result: 13 created, 388 not started.");
  });

  test("puts a replacement that is between its halves first", async () => {
    const lab = new Lab();
    const database = (name: string, more = ""): string => `resource "lab_thing" "db" {\nname = "${name}"\n${more}\n}\n`;
    const header = lab.header("hang_on_stop = true");
    const { workspace } = await service.client.settled(
      (await submit(header + database("old") + thing("a") + thing("b"))).id,
    );
    const next = header + thing("b") + thing("gate", 'wait_for = "go"') + database("new", "value = lab_thing.gate.id");
    const run = await submit(next, {}, workspace);
    await waitFor("the first half is over", () => lab.calls("delete").length === 2 && lab.calls("create").length === 4);
    await cancelAndRelease(run, lab);

    expect([...(await stored(run)).keys()]).toEqual(["lab_thing.b", "lab_thing.gate"]);
    const page = await open(`runs/${run.id}`);
    await textOf(page.getByRole("article").first()).toMatch(
      /^Replace lab_thing.db ?deleted, not yet created.*Partly done/,
    );
    await ending(page).toContain("1 created, 2 deleted, 1 not started.");
  });

  test("calls none of 3,000 creates errored that it never attempted", async () => {
    const run = await submit('resource "null_resource" "n" { count = 3000 }');
    const done = async (): Promise<number> =>
      (await service.client.get<{ result?: { done: number } }>(`/v1/runs/${run.id}`)).result?.done ?? 0;
    await waitFor("some are created", async () => (await done()) > 0);
    await service.client.expectOk("POST", `/v1/runs/${run.id}/cancel`, {});
    const ended = await service.client.settled(run.id);

    const { size } = await stored(run);
    expect(ended).toMatchObject({ status: "canceled", inDoubt: [] });
    expect(ended.result).toEqual({ done: size, failed: 0, inDoubt: 0, notStarted: 3000 - size });
    const page = await open(`runs/${run.id}/log`);
    await ending(page).toContain(
      `${size.toLocaleString("en-US")} created, ${(3000 - size).toLocaleString("en-US")} not`,
    );
    await log(page).waitFor();
    await page.getByRole("searchbox").fill("Result:");
    await textOf(log(page)).toMatch(/^\S+Result: canceled/);
    await page.getByRole("searchbox").fill("errored");
    await page.getByText("No event matches").waitFor();
  });

  test("is partly done in the graph", async () => {
    const lab = new Lab();
    const run = await submit(many(lab, 30, 2), { parallelism: 1 });
    await waitFor("the third is being created", () => lab.calls("create").length === 3);
    await cancelAndRelease(run, lab);
    expect((await stored(run)).size).toBe(3);
    await nodes(await open(`runs/${run.id}/graph`)).toEqual(["create lab_thing.n: partly done, 3 of 30 done"]);
  });

  test("leaves tainted the object whose provisioner was running", async () => {
    const run = await submit(data("a", 'provisioner "local-exec" { command = "echo begun; sleep 300" }'));
    const page = await open(`runs/${run.id}/log`);
    await textOf(log(page)).toMatch(/\(local-exec\): begun/);
    await press(page, "Cancel run");
    await confirm(page, "Cancel run");
    await status(page).toBe("Canceled");

    expect([...(await stored(run))]).toEqual([["terraform_data.a", true]]);
    await textOf(log(page)).toContain("terraform_data.a: Object created, but tainted");
    await textOf(log(page)).not.toContain("Creation errored");
    await follow(page, "Plan");
    await row(page, "Create terraform_data.a").toMatch(/created, but tainted Tainted$/);
    await follow(page, "state version 1");
    await row(page, "Added terraform_data.a").toMatch(/created, but tainted Tainted$/);
  });
});

test("an operation that is stopped by force is in doubt, until someone resolves that", async () => {
  const lab = new Lab();
  const run = await submit(many(lab, 3, 1), { parallelism: 1 });
  await waitFor("the second is being created", () => lab.calls("create").length === 2);
  await service.client.expectOk("POST", `/v1/runs/${run.id}/cancel`, { force: true });
  const ended = await service.client.settled(run.id);

  expect([...(await stored(run)).keys()]).toEqual(["lab_thing.n[0]"]);
  expect(ended.inDoubt).toEqual([{ address: "lab_thing.n[1]", action: "create" }]);
  const page = await open(`runs/${run.id}`);
  await ending(page).toMatch(/^1 created, 1 in doubt, 1 not started\. Stopped by force by /);
  await textOf(page.locator(".outcome")).toBe("In doubt Done Not started");
  await follow(page, "Graph");
  await nodes(page).toEqual(["create lab_thing.n: in doubt, 1 of 3 done"]);
  expect(await command("runs", "show", run.id)).toContain("In doubt: the create of lab_thing.n[1]");

  await press(page, "Dismiss lab_thing.n[1]");
  await confirm(page, "Dismiss");
  await nodes(page).toEqual(["create lab_thing.n: failed, 1 of 3 done"]);
  await ending(page).toMatch(/^1 created, 1 failed, 1 not started\./);
  await follow(page, "Plan");
  await row(page, "Create lab_thing.n[1]").toMatch(/the create gave no result \(doubt dismissed\) Failed$/);
  expect(await command("runs", "show", run.id)).not.toMatch(/in doubt/i);
});

test("`plinth apply` ends with the result of an apply that failed", async () => {
  const directory = temporaryDirectory();
  const failing = data("b", 'input = terraform_data.a.id\nprovisioner "local-exec" { command = "exit 1" }');
  writeFileSync(join(directory, "main.tf"), data("a") + failing + data("c", "input = terraform_data.b.id"));
  const output = await command("apply", directory, "-w", await service.client.createWorkspace(), "-auto-approve");
  expect(output).toMatch(/b: Object created, but tainted.*Result: 1 created, 1 failed, 1 not started\./s);
  expect(output).not.toContain("Apply complete");
});

test("a failed condition is a failure, and what waits for it has not started", async () => {
  const condition = (kind: string, subject: string): string =>
    `lifecycle {\n${kind} {\ncondition = ${subject}.id == ""\nerror_message = "No."\n}\n}`;
  const source =
    data("base") +
    data("post", condition("postcondition", "self")) +
    data("pre", condition("precondition", "terraform_data.base")) +
    data("after", "input = terraform_data.pre.id");
  const run = await service.client.settled((await submit(source)).id);

  expect([...(await stored(run)).keys()]).toEqual(["terraform_data.base", "terraform_data.post"]);
  const page = await open(`runs/${run.id}`);
  await row(page, "Create terraform_data.post").toMatch(/created, but a postcondition failed Failed$/);
  await row(page, "Create terraform_data.pre").toMatch(/pre Failed$/);
  await follow(page, "Graph");
  await nodes(page).toEqual(
    expect.arrayContaining([
      "create terraform_data.post: failed, 0 of 1 done",
      "create terraform_data.pre: failed, 0 of 1 done",
      "create terraform_data.after: not started, 0 of 1 done",
    ]),
  );
});

test.each([
  { name: "is lost", arrives: true },
  { name: "never comes, since the request is lost", arrives: false },
])("when the reply to an approval $name, the page tells what became of the run", async ({ arrives }) => {
  const run = await service.client.settled((await submit(data("a"), { autoApply: false })).id);
  const page = await open(`runs/${run.id}`, { failing: true });
  await page.route("**/apply", async (route) => {
    if (arrives) await route.fetch();
    await route.abort("connectionreset");
  });
  await press(page, "Approve and apply");
  if (arrives) {
    await confirm(page, "Approve and apply");
    await status(page).toBe("Applied");
    expect(await page.getByRole("alert").count()).toBe(0);
    expect([...(await stored(run)).keys()]).toEqual(["terraform_data.a"]);
  } else {
    await press(dialogOf(page), "Approve and apply");
    await dialogOf(page).getByRole("alert").waitFor();
    expect(await service.client.get(`/v1/runs/${run.id}`)).toMatchObject({ status: "planned", approvals: [] });
  }
});

test("the log of a waiting plan follows its apply to the end", async () => {
  const run = await service.client.settled((await submit(data("a", "count = 150"), { autoApply: false })).id);
  const page = await open(`runs/${run.id}/log`);
  await service.client.apply(run.id);
  await textOf(log(page)).toMatch(/Result: applied; 150 created\.$/);
  const below = (): Promise<number> => log(page).evaluate((box) => box.scrollHeight - box.scrollTop - box.clientHeight);
  await eventually(below).toBeLessThan(2);
});

test("the graph marks a collapsed module that holds a delete, and finds a node in it", async () => {
  const { client } = service;
  const files = (last: string): Record<string, string> => ({
    "main.tf": 'module "a" { source = "./a" }\nmodule "b" { source = "./b" }',
    "a/main.tf": data("kept") + last,
    "b/main.tf": "",
  });
  const { workspace } = await applied(client, await client.createWorkspace(), files(data("doomed")));
  const blocks = Array.from({ length: 70 }, (_, index) => data(`r${index}`)).join("");
  const run = await client.run(workspace, { ...files(blocks), "b/main.tf": blocks });
  const page = await open(`runs/${run.id}/graph`);
  await nodes(page).toEqual(
    expect.arrayContaining([
      "Expand module.a: not started, 0 of 71 done, holds 1 delete",
      "Expand module.b: not started, 0 of 70 done",
    ]),
  );
  const current = page.locator('.node[data-found="current"]');
  await page.getByRole("searchbox").fill("DOOMED");
  await labelsOf(current).toEqual(["delete module.a.terraform_data.doomed: not started, 0 of 1 done"]);
  await page.getByRole("searchbox").fill("r69[0]");
  await textOf(page.getByRole("main")).toContain("1 of 2");
  const first = await current.getAttribute("aria-label");
  await press(page, "Next match");
  await labelsOf(current).toEqual([
    first?.replace(/module\.[ab]/, (name) => (name.endsWith("a") ? "module.b" : "module.a")),
  ]);
});

test("a changeset's row shows the result of its apply", async () => {
  const repository = await Repository.create(service.client, ["app"]);
  await service.client.expectOk("PUT", `/v1/workspaces/${repository.name("app")}`, service.client.workspaceDefaults);
  const failing = data("b", 'input = terraform_data.a.id\nprovisioner "local-exec" { command = "exit 1" }');
  const { id } = await repository
    .write({ app: data("a") + failing + data("c", "input = terraform_data.b.id") })
    .apply();
  const { runs } = await service.client.get<Changeset>(`/v1/changesets/${id}`);
  expect(runs[0]?.result).toEqual({ done: 1, failed: 1, inDoubt: 0, notStarted: 1 });
  const page = await open(`changesets/${id}`);
  await textOf(page.getByRole("region", { name: repository.name("app") })).toContain(
    "1 created, 1 failed, 1 not started",
  );
});

test("an apply whose agent is lost keeps what it had recorded, and takes in a late result once it is adopted", async () => {
  const { client, plinth } = service;
  const pool = await client.createPool();
  const agent = plinth.startAgent(pool.token);
  onTestFinished(async () => void (await agent.stop("SIGKILL")));
  const lab = new Lab();
  const source = many(lab, 3, 1, 'fault = count.index == 1 ? "partial_error" : null');
  const run = await submit(source, { parallelism: 1 }, await client.createWorkspace({ pool: pool.name }));
  await waitFor("the second is being created", () => lab.calls("create").length === 2);
  agent.child.kill("SIGSTOP");
  go(lab);
  expect(await client.settled(run.id)).toMatchObject({ status: "interrupted", canceledBy: null });

  agent.child.kill("SIGCONT");
  const page = await open(`runs/${run.id}`);
  await page.getByText("Result arrived").waitFor();
  expect([...(await stored(run))]).toEqual([["lab_thing.n[0]", false]]);
  await ending(page).toBe("1 created, 1 in doubt, 1 not started.");

  await press(page, "Adopt lab_thing.n[1]");
  await confirm(page, "Adopt");
  expect((await stored(run)).get("lab_thing.n[1]")).toBe(true);
  await ending(page).toBe("1 created, 1 failed, 1 not started.");
  await row(page, "Create lab_thing.n[1]").toMatch(/created, but tainted \(doubt adopted\) Tainted$/);
});
