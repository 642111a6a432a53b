import type { Locator, Page } from "playwright-core";
import { beforeAll, describe, expect, test } from "vitest";
import { useReceiver } from "../automation/receiver.js";
import { Client } from "../support/client.js";
import { signInAs, useIssuer } from "../support/issuer.js";
import { confirm, dialogOf, eventually, fill, follow, press, textOf, useDashboard } from "./harness.js";

const issuer = await useIssuer({ ada: ["developers"], bo: ["developers"] });
const receiver = await useReceiver();
const { service, open, newToken } = useDashboard({ ...issuer.env, PLINTH_WEBHOOK_HOSTS: receiver.origin });

const put = (path: string, body: unknown): Promise<unknown> => service.client.expectOk("PUT", `/v1/${path}`, body);
const get = <Body = object>(path: string): Promise<Body> => service.client.get<Body>(`/v1/${path}`);
const statusOf = async (path: string, client = service.client): Promise<number> =>
  (await client.request("GET", `/v1/${path}`)).status;
const rowOf = (page: Page, text: string): Locator => page.locator("tbody tr", { hasText: text });
const alertOf = (page: Page): ReturnType<typeof textOf> => textOf(dialogOf(page).getByRole("alert"));
const tabsOf = (page: Page): ReturnType<typeof textOf> => textOf(page.getByRole("navigation", { name: "Settings" }));

/** Reads a new secret, and checks that the page has no trace of it once its dialog has closed. */
async function takeSecret(page: Page): Promise<string> {
  const secret = await page.getByLabel("Secret", { exact: true }).inputValue();
  await confirm(page, "Close");
  await eventually(() => page.getByLabel("Secret", { exact: true }).count()).toBe(0);
  expect(await page.content()).not.toContain(secret);
  return secret;
}

beforeAll(() => put("teams/developers", { groups: ["developers"], actions: ["read", "plan"], workspaces: ["dev-*"] }));

describe("variables", () => {
  test("are made, edited and deleted, and an edit keeps all that was not touched", async () => {
    const name = await service.client.createWorkspace();
    const path = `workspaces/${name}/variables`;
    const kept = {
      lines: { value: " a\r\nb\n" },
      digits: { value: "123" },
      expression: { value: '["a"]', hcl: true },
      environment: { value: "", kind: "env" },
    };
    for (const [key, body] of Object.entries(kept)) await put(`${path}/${key}`, body);
    const page = await open(path, { failing: true });

    await press(page, "New variable");
    await fill(page, { Key: "sizes", Value: "[12345678901234567890123", "Read the value as": { option: "JSON" } });
    await press(page, "Save");
    await alertOf(page).toContain("The value is not JSON");
    await fill(page, { Value: "[12345678901234567890123]" });
    await confirm(page);
    for (const key of ["sizes", ...Object.keys(kept)]) {
      await press(page, `Edit ${key}`);
      await fill(page, { Description: "Edited" });
      await confirm(page);
    }
    for (const [key, body] of Object.entries(kept)) {
      expect(await get(`${path}/${key}`)).toMatchObject({ ...body, description: "Edited" });
    }
    await textOf(rowOf(page, "sizes")).toContain("sizes Edited [ 12345678901234567890123 ]");

    await press(page, "Delete sizes");
    await confirm(page, "Go back");
    expect(await statusOf(`${path}/sizes`)).toBe(200);
    await press(page, "Delete sizes");
    await confirm(page, "Delete");
    await eventually(() => rowOf(page, "sizes").count()).toBe(0);
    await eventually(() => page.locator(":focus").getAttribute("aria-label")).toBe("variables");
  });

  test.each(["sensitive", "applyOnly"])("an edit cannot blank a value that is %s", async (flag) => {
    const name = await service.client.createWorkspace();
    const path = `workspaces/${name}/variables`;
    await put(`${path}/password`, { value: { word: "hunter2" }, [flag]: true });
    const page = await open(path);
    await press(page, "Edit password");
    await fill(page, { Description: "For the database" });
    await press(page, "Save");
    expect(await page.locator("textarea:invalid").getAttribute("name")).toBe("value");
    expect(await page.content()).not.toContain("hunter2");

    await press(page, "Fill in the stored value");
    await eventually(() => page.getByLabel("Value", { exact: true }).inputValue()).toContain("hunter2");
    await confirm(page);
    const want = { value: { word: "hunter2" }, [flag]: true, description: "For the database" };
    expect(await get(`${path}/password?reveal=true`)).toMatchObject(want);
    await textOf(rowOf(page, "For the database")).not.toContain("hunter2");
  });

  test("a set is made, filled and deleted, and a reader can only look", async () => {
    const page = await open("settings/variable-sets", { failing: true });
    await press(page, "New variable set");
    await fill(page, { Name: "cloud", Workspaces: " web-* \n\ndb" });
    await confirm(page);
    await follow(page, "cloud");
    await press(page, "New variable");
    await fill(page, { Key: "REGION", Kind: { option: "Environment variable" }, Value: "north" });
    await confirm(page);
    expect(await get("variable-sets/cloud")).toMatchObject({ workspaces: ["web-*", "db"] });
    expect(await get("variable-sets/cloud/variables/REGION")).toMatchObject({ kind: "env", value: "north" });

    const reader = await open("settings", { token: (await newToken(["read"])).token });
    await tabsOf(reader).toBe("Variable sets");
    await put("workspaces/web-shop", {});
    await reader.goto(`${service.plinth.url}/#/workspaces/web-shop/variables`);
    await textOf(reader.getByRole("main")).toContain("win over those of its sets: cloud");
    await follow(reader, "cloud");
    await textOf(rowOf(reader, "REGION")).toContain("north Environment");
    expect(await reader.getByRole("main").getByRole("button").count()).toBe(0);
    await reader.goto(`${service.plinth.url}/#/settings/rules`);
    await textOf(reader.getByRole("main")).toContain("It needs the admin scope for all workspaces");

    await follow(page, "Variable sets");
    await press(page, "Delete cloud");
    await confirm(page, "Delete");
    expect(await statusOf("variable-sets/cloud")).toBe(404);
  });
});

describe("tokens and people", () => {
  test("a new token is copied on a page without a clipboard, as over plain HTTP", async () => {
    const page = await open("settings/tokens", { permissions: ["clipboard-read", "clipboard-write"] });
    await page.evaluate(
      'window.realClipboard = navigator.clipboard; void Object.defineProperty(navigator, "clipboard", { value: undefined })',
    );
    await press(page, "New token");
    await dialogOf(page).getByLabel("Name").first().fill("plain");
    await dialogOf(page).getByLabel("Workspaces").fill("plain-*");
    await press(dialogOf(page), "Create");
    await press(page, "Copy");
    await textOf(dialogOf(page).getByRole("status")).toBe("Copied.");
    const secret = await takeSecret(page);
    expect(await page.evaluate("realClipboard.readText()")).toBe(secret);
  });

  test("a token is made by keyboard, copied, found and revoked", async () => {
    const page = await open("settings/tokens", { permissions: ["clipboard-read", "clipboard-write"] });
    await page.getByRole("button", { name: "New token" }).press("Enter");
    await page.getByLabel("Name").and(page.locator(":focus")).pressSequentially("deploy");
    for (const key of ["Tab", "Tab", "Space", "Tab", "Tab", "Tab", "Tab", "Tab"]) await page.keyboard.press(key);
    await page.keyboard.type("web-*");
    for (const key of ["Tab", "Tab", "Tab", "Enter"]) await page.keyboard.press(key);
    await press(page, "Copy");
    await textOf(dialogOf(page).getByRole("status")).toBe("Copied.");
    const secret = await takeSecret(page);
    expect(await page.evaluate("navigator.clipboard.readText()")).toBe(secret);
    await textOf(page.locator(":focus")).toBe("New token");
    const made = new Client(service.plinth.url, secret);
    const want = { actions: ["read", "plan"], workspaces: ["web-*"], expiresAt: expect.any(String) };
    expect(await made.get("/v1/token")).toMatchObject(want);

    await page.getByRole("searchbox").fill("DEPLOY");
    await page.waitForURL(/search=DEPLOY/);
    await page.reload();
    await textOf(page.locator("[data-row]")).toBe("deploy");
    await press(page, "Revoke deploy");
    await confirm(page, "Revoke");
    await textOf(page.getByRole("main")).toContain("No tokens match");
    await page.getByLabel("Show revoked").click();
    await textOf(rowOf(page, "deploy")).toMatch(/Revoked ?$/);
    await eventually(() => statusOf("token", made)).toBe(401);
  });

  test("a person has only their own tokens, within their own scopes, until they are blocked", async () => {
    const person = await signInAs(service.plinth.url, "ada");
    const page = await open("settings", { person });
    await tabsOf(page).toBe("Tokens");
    await press(page, "Signed in as ada@example.com");
    await textOf(dialogOf(page)).toContain("Teams developers Scopes read, plan in dev-*");
    await confirm(page, "Go back");
    await press(page, "New token");
    await textOf(dialogOf(page).locator(".choices label")).toBe("read plan");
    await fill(page, { Name: "laptop", Workspaces: "dev-*" });
    await confirm(page, "Create");
    const made = new Client(service.plinth.url, await takeSecret(page));
    await textOf(page.locator("[data-row]")).toBe("laptop");
    await page.close();

    const admin = await open("settings/people");
    await press(admin, "Block ada@example.com");
    await confirm(admin, "Block");
    await textOf(rowOf(admin, "ada@")).toContain("developers developers Blocked");
    await eventually(() => statusOf("token", made)).toBe(401);
    await press(admin, "Unblock ada@example.com");
    await confirm(admin, "Unblock");
    await follow(rowOf(admin, "ada@"), "Tokens");
    await admin.getByLabel("Show revoked").click();
    await textOf(admin.locator("[data-row]")).toBe("laptop");
  });
});

describe("a form", () => {
  test("names the field at fault, and never replaces what its user has not seen", async () => {
    await put("teams/ops", { groups: [" CN=Ops, O=Acme "], actions: ["read"], workspaces: ["*"] });
    const page = await open("settings/teams", { failing: true });
    await press(page, "New team");
    await fill(page, { Name: "ops" });
    await press(page, "Save");
    await alertOf(page).toContain("That name is taken");
    await fill(page, { Name: "no good" });
    await press(page, "Save");
    await alertOf(page).toContain("Name is not valid. Expected: Up to 90 letters");
    await fill(page, { Name: "audit", Workspaces: "web\nno good" });
    await press(page, "Save");
    await alertOf(page).toContain("Workspaces, item 2, is not valid");
    expect(await page.locator(":focus").getAttribute("name")).toBe("workspaces");
    await fill(page, { Workspaces: "web", read: false });
    await press(page, "Save");
    await alertOf(page).toContain("Scopes must not be empty.");
    await fill(page, { secrets: true });
    await confirm(page);
    expect(await get("teams/audit")).toMatchObject({ groups: [], actions: ["secrets"], workspaces: ["web"] });

    await press(page, "Edit ops");
    await put("teams/ops", { groups: [" CN=Ops, O=Acme "], actions: ["read", "plan"], workspaces: ["*"] });
    await press(page, "Save");
    await alertOf(page).toContain("Someone has changed this");
    await confirm(page, "Go back");
    await textOf(rowOf(page, "CN=Ops")).toContain("read plan");
    await press(page, "Edit ops");
    await fill(page, { Groups: " CN=Ops, O=Acme \n oncall " });
    await confirm(page);
    expect(await get("teams/ops")).toMatchObject({ groups: [" CN=Ops, O=Acme ", "oncall"], actions: ["read", "plan"] });
    await press(page, "Delete ops");
    await confirm(page, "Delete");
    expect(await statusOf("teams/ops")).toBe(404);
  });
});

test("a rule is made with every term, keeps them through an edit, and shows in its workspace", async () => {
  const name = await service.client.createWorkspace();
  const page = await open("settings/rules", { failing: true });
  await press(page, "New rule");
  await fill(page, {
    Name: "careful",
    Workspaces: name,
    "If a plan does not meet it": { option: "Overridable: it needs an override" },
    "From the teams": "developers\nplatfrom",
    "Protected addresses": "aws_db_instance.*",
    "Most deletes in one plan": "0",
    "Forbid commands": true,
    Repositories: "acme/infra",
    Refs: "refs/heads/main",
  });
  await textOf(dialogOf(page)).toContain("There is no team platfrom");
  await confirm(page);
  const terms = {
    workspaces: [name],
    enforcement: "overridable",
    approvers: ["developers", "platfrom"],
    protect: ["aws_db_instance.*"],
    maxDeletes: 0,
    forbidCommands: true,
    verifiedRepositories: ["acme/infra"],
    verifiedRefs: ["refs/heads/main"],
  };
  expect(await get("rules/careful")).toMatchObject({ ...terms, approvals: 1 });
  await press(page, "Edit careful");
  await fill(page, { "Number of approvals": "2" });
  await confirm(page);
  expect(await get("rules/careful")).toMatchObject({ ...terms, approvals: 2 });

  const reader = await open(`workspaces/${name}/rules`, { token: (await newToken(["read"], [name])).token });
  await textOf(rowOf(reader, "careful")).toMatch(/2 approvals from developers.*Protects aws_db_instance.* No deletes/);
  await textOf(reader.getByRole("navigation", { name: "Main" })).toBe("Workspaces Runs Resources");
  await press(page, "Delete careful");
  await confirm(page, "Delete");
  expect(await statusOf("rules/careful")).toBe(404);
});

test("a pool shows each of its tokens once, and is kept while a workspace names it", async () => {
  const page = await open("settings/pools", { failing: true });
  await press(page, "New pool");
  await fill(page, { Name: "office", Workspaces: "office-*" });
  await confirm(page);
  const first = await takeSecret(page);
  await press(page, "Replace token office");
  await fill(page, { "The present token ends": { option: "In an hour" } });
  await confirm(page, "Replace token");
  expect(await takeSecret(page)).not.toBe(first);
  await textOf(rowOf(page, "office")).toMatch(/No agent.*The one before ends/);
  await press(page, "Edit office");
  await fill(page, { Workspaces: "*" });
  await confirm(page);

  const name = await service.client.createWorkspace({ pool: "office" });
  await press(page, "Delete office");
  await press(dialogOf(page), "Delete");
  await alertOf(page).toContain(`${name}. Move them to another pool first.`);
  await put(`workspaces/${name}`, { pool: null });
  await confirm(page, "Delete");
  expect(await statusOf("pools/office")).toBe(404);
});

test("a webhook is made, edited and given a new secret, and the list never shows its path", async () => {
  const { host } = new URL(receiver.origin);
  const url = `${receiver.origin}/credential`;
  const page = await open("settings/webhooks");
  await press(page, "New webhook");
  await fill(page, { URL: url, Format: { option: "Slack message" }, Workspaces: "none", "run.planned": false });
  await confirm(page);
  const first = await takeSecret(page);
  const stored = async (): Promise<{ events: string[] }[]> => (await get<{ items: [] }>("webhooks")).items;
  const [made] = await stored();
  expect(made?.events).toContain("run.applied");
  expect(made?.events).not.toContain("run.planned");
  await press(page, `Edit ${host}`);
  await fill(page, { Enabled: false });
  await confirm(page);
  expect(await stored()).toMatchObject([{ url, format: "slack", events: made?.events, enabled: false }]);
  await press(page, `Replace secret ${host}`);
  await confirm(page, "Replace secret");
  expect(await takeSecret(page)).not.toBe(first);
  await textOf(rowOf(page, host)).toMatch(/Disabled The old secret signs too/);
  expect(await page.getByRole("main").innerHTML()).not.toContain("credential");

  await press(page, `Delete ${host}`);
  await confirm(page, "Delete");
  expect(await stored()).toEqual([]);
});

test("a webhook's test event is sent, and sent again", async () => {
  const { path, next } = await receiver.subscribe(service.client, { workspaces: ["none"] });
  const page = await open(path.replace("/v1", "settings"));
  await press(page, "Send a test event");
  const { id } = await next("webhook.test");
  await page.getByLabel("Status").selectOption("Delivered");
  await page.waitForURL(/status=delivered/);
  await press(page, /^Send again /);
  await confirm(page, "Send again");
  expect((await next("webhook.test", 2)).id).toBe(id);
});

test("a trust is made and edited, with each claim once", async () => {
  const page = await open("settings/trusts", { failing: true });
  await press(page, "New trust");
  await fill(page, { Name: "ci", Issuer: issuer.url, Workspaces: "web-*" });
  await fill(page, { "Claim 1": "repository", "Pattern 1": "acme/infra", "Claim 2": "repository", "Pattern 2": "*" });
  await press(page, "Save");
  await alertOf(page).toContain('The claim "repository" is there twice');
  await fill(page, { "Claim 2": "sub", "Pattern 2": "a=b, c", "Claim 3": "ref", "Pattern 3": "refs/heads/main" });
  await confirm(page);
  const claims = { repository: "acme/infra", sub: "a=b, c" };
  const rest = { issuer: issuer.url, audience: service.plinth.url, actions: ["read", "plan"], workspaces: ["web-*"] };
  expect(await get("trusts/ci")).toMatchObject({ ...rest, claims: { ...claims, ref: "refs/heads/main" } });

  await press(page, "Edit ci");
  const names = await page
    .getByLabel(/^Claim \d/)
    .evaluateAll((all) => all.map((each) => (each as { value?: string }).value));
  await press(page, `Remove row ${names.indexOf("ref") + 1}`);
  await confirm(page);
  expect(await get("trusts/ci")).toEqual(expect.objectContaining({ ...rest, claims }));
  await press(page, "Delete ci");
  await confirm(page, "Delete");
  expect(await statusOf("trusts/ci")).toBe(404);
});

test("the audit log is filtered through its address, in the reader's own time", async () => {
  const { id, token } = await newToken(["read", "admin"]);
  const name = await new Client(service.plinth.url, token).createWorkspace();
  const page = await open(`settings/audit?workspace=${name}`, { timezoneId: "Asia/Tokyo" });
  const rows = page.locator("tbody tr");
  await textOf(rows).toContain(`putWorkspace only-read-admin (token) ${name} 127.0.0.1`);
  await rows.locator("summary").press("Enter");
  await textOf(rows).toContain(`PUT /v1/workspaces/${name}`);
  await follow(rows, "only-read-admin (token)");
  await eventually(() => page.getByLabel("who acted").inputValue()).toBe(id);
  await eventually(() => page.getByLabel("Workspace", { exact: true }).inputValue()).toBe("");
  await textOf(rows.locator("summary")).toMatch(/^putWorkspace ?$/);

  await page.getByLabel("Before").fill("2020-01-01T09:00");
  await textOf(page.getByRole("main")).toContain("No entry matches");
  expect(decodeURIComponent(page.url())).toContain(`principal=${id}&until=2020-01-01T00:00:00.000Z`);
  await page.reload();
  expect(await page.getByLabel("Before").inputValue()).toBe("2020-01-01T09:00");
});
