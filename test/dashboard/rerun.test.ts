// The buttons that plan a configuration again, and a run's address with a short id.
import type { Page } from "playwright-core";
import { expect, test } from "vitest";
import { ruleFor, tokenFor } from "../rules/support.js";
import { applied, holding, items, outputValues } from "../service/harness.js";
import type { Run } from "../support/client.js";
import { confirm, dialogOf, eventually, follow, press, textOf, useDashboard } from "./harness.js";

const { service, open, newToken } = useDashboard({}, { agent: true });

const status = (page: Page): ReturnType<typeof textOf> => textOf(page.locator(".heading").getByRole("status"));

/** Presses the button, and gives the new run once its page is open. */
async function planAgain(page: Page, workspace: string, button: string): Promise<Run> {
  const runs = (): Promise<Run[]> => items<Run>(service.client, `/v1/workspaces/${workspace}/runs`);
  const before = (await runs()).length;
  await press(page, button);
  await eventually(async () => (await runs()).length).toBe(before + 1);
  const [run] = (await runs()) as [Run];
  await eventually(async () => page.url()).toContain(`#/runs/${run.id}`);
  return service.client.settled(run.id);
}

test("plans the last applied configuration, a run's, and that of a version, which reverts", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const first = await applied(client, workspace, holding("one"));
  const second = await applied(client, workspace, holding("two"));

  const ofWorkspace = await open(`workspaces/${workspace}`);
  const last = await planAgain(ofWorkspace, workspace, "Plan the last applied again");
  expect(last).toMatchObject({ bundle: second.bundle, hasChanges: false });
  const ofRun = await planAgain(await open(`runs/${first.id}`), workspace, "Plan again");
  expect(ofRun).toMatchObject({ bundle: first.bundle, status: "planned" });

  const page = await open(`workspaces/${workspace}/history/${first.stateVersion}`);
  await planAgain(page, workspace, "Plan its run again");
  await status(page).toBe("Needs approval");
  expect(await outputValues(client, workspace)).toEqual({ a: "two" });
  await press(page, "Approve and apply");
  await confirm(page, /^Approve|^Apply/);
  await status(page).toBe("Applied");
  expect(await outputValues(client, workspace)).toEqual({ a: "one" });
});

test("says why a run cannot be planned again, and offers a reader nothing", async () => {
  const workspace = await service.client.createWorkspace();
  const { id } = await applied(service.client, workspace, holding("a"), { env: { REGION: "eu" } });
  const page = await open(`runs/${id}`, { failing: true });
  await press(page, "Plan again");
  await textOf(dialogOf(page)).toMatch(/"REGION".*plinth runs rerun/);

  const reading = await open(`runs/${id}`, await newToken(["read"]).then(({ token }) => ({ token })));
  await status(reading).toBe("Applied");
  expect(await reading.getByRole("button", { name: "Plan again" }).count()).toBe(0);
});

test("does not offer to plan again what only generates configuration", async () => {
  const { id } = await service.client.run(await service.client.createWorkspace(), holding("a"), {
    generateConfig: true,
  });
  const page = await open(`runs/${id}`);
  await status(page).toBe("Planned");
  expect(await page.getByRole("button", { name: "Plan again" }).count()).toBe(0);
});

test("offers no approval to somebody whose plan another has made again", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await ruleFor(client, workspace, { approvals: 1 });
  const author = await tokenFor(client, "author");
  const { id } = await author.run(workspace, holding("a"));
  const { body } = await client.expectOk<Run>("POST", `/v1/runs/${id}/rerun?wait=60`, {});
  const page = await open(`runs/${body.id}`, { token: author.token });
  await textOf(page.locator(".heading")).toContain("You sent its configuration, so others must approve it.");
});

test("opens a run by the short id that the pages show", async () => {
  const { id } = await applied(service.client, await service.client.createWorkspace(), holding("a"));
  const page = await open(`runs/${id.slice(0, 8)}/log`);
  await textOf(page.locator("main")).toContain("terraform_data.a: Creation complete");
  await follow(page, "Details");
  await textOf(page.locator("main")).toContain(id);
});
