import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import type { Page } from "playwright-core";
import { describe, expect, onTestFinished, test } from "vitest";
import { data, eventually, follow, press, signIn, textOf, useDashboard } from "./harness.js";

const { service, open, newToken } = useDashboard();

const heading = (page: Page): ReturnType<typeof textOf> => textOf(page.getByRole("heading", { level: 1 }));
const stored = (page: Page): Promise<unknown> => page.evaluate("[sessionStorage.length, localStorage.length]");

/** Serves the service below /tools/plinth and nothing elsewhere, until the test ends. The result is its origin. */
async function startProxy(): Promise<string> {
  const prefix = "/tools/plinth";
  const proxy = createServer((incoming, outgoing) => {
    const { method, headers, url = "" } = incoming;
    if (!url.startsWith(prefix)) return void outgoing.writeHead(404).end();
    incoming.pipe(
      request(service.plinth.url + url.slice(prefix.length), { method, headers }, (reply) =>
        reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, reply.headers)),
      ),
    );
  }).listen(0, "127.0.0.1");
  onTestFinished(() => proxy.close().closeAllConnections());
  await once(proxy, "listening");
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
}

describe("serving", () => {
  test("the page needs no token, allows only its own code, and is revalidated", async () => {
    const { status, headers } = await fetch(service.plinth.url);
    expect(status).toBe(200);
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; script-src 'sha256-[^' ]+';/);
    expect(headers.get("content-security-policy")).toContain("frame-ancestors 'none'");
    const again = await fetch(service.plinth.url, { headers: { "if-none-match": headers.get("etag") ?? "" } });
    expect(again.status).toBe(304);
  });

  test("a new installation says how to begin", async () => {
    const page = await open("");
    await textOf(page.getByRole("main")).toContain("No workspaces yet");
    await follow(page, "Runs");
    await textOf(page.getByRole("main")).toContain("No runs yet");
    await follow(page, "Resources");
    await textOf(page.getByRole("main")).toContain("No resources yet");
  });

  test.each(["/tools/plinth/", "/tools/plinth"])("works behind a proxy at %s", async (prefix) => {
    const name = await service.client.createWorkspace();
    const page = await open("", { url: (await startProxy()) + prefix });
    await follow(page, name);
    await textOf(page.getByRole("main")).toContain("No runs yet");
  });

  test.each([
    { where: "behind a proxy", path: "docs" },
    { where: "behind a proxy", path: "docs/" },
    { where: "directly", path: "docs" },
  ])("the API reference at $path works $where, and tries requests out there", async ({ where, path }) => {
    const url = where === "directly" ? `${service.plinth.url}/` : `${await startProxy()}/tools/plinth/`;
    const page = await open("", { url, token: null, failing: true });
    await page.goto(url + path);
    await page.locator("[id$='-getOwnToken'] .opblock-summary-control").click();
    await press(page, "Try it out");
    await press(page, "Execute");
    await textOf(page.locator(".request-url pre")).toBe(`${url}v1/token`);
    await textOf(page.locator(".live-responses-table")).toContain("unauthenticated");
  });

  test.each([
    { route: "nowhere", want: /There is no such page/ },
    { route: "workspaces/../runs", want: /There is no such page/ },
    { route: "workspaces/absent", want: /There is no workspace "absent"\. Try again$/ },
    { route: "runs/absent", want: /Could not load the run There is no run "absent"\. Try again$/ },
    { route: "settings/webhooks/0b2f7a1e-0000-4000-8000-000000000000", want: /There is no webhook \S+ Try again/ },
    { route: "runs?from=51&after=x", want: /this page's address or filters is not valid/ },
    { route: "resources?from=51&after=x", want: /this page's address or filters is not valid/ },
    { route: "settings/audit?since=yesterday", want: /this page's address or filters is not valid/ },
  ])("$route says what is wrong", async ({ route, want }) => {
    await textOf((await open(route, { failing: true })).getByRole("main")).toMatch(want);
  });

  test("a proxy's error page is told as the service being away", async () => {
    const page = await open("nowhere", { failing: true });
    await page.route("**/v1/changesets*", (route) => route.fulfill({ status: 502, body: "<h1>Bad Gateway</h1>" }));
    await page.goto(`${service.plinth.url}/#/changesets`);
    await textOf(page.getByRole("alert")).toContain("Plinth is not answering. It may be restarting.");
  });

  test("keeps what it shows through an outage, says so, and recovers", async () => {
    const name = await service.client.createWorkspace();
    const page = await open("workspaces", { failing: true });
    await textOf(page.getByRole("table")).toContain(name);
    await page.context().setOffline(true);
    await textOf(page.getByRole("main")).toMatch(new RegExp(`may be out of date\\. Cannot reach Plinth.*${name}`));
    await follow(page, name);
    await textOf(page.getByRole("alert")).toContain("Could not load the workspace");
    await page.context().setOffline(false);
    await textOf(page.getByRole("main")).toContain("No runs yet");
  });
});

describe("signing in", () => {
  test.each([
    { name: "an unknown token", token: async () => "wrong", want: "not known to this service" },
    { name: "text that is no token", token: async () => "tōken here", want: "only ASCII" },
    { name: "a token that cannot read", token: async () => (await newToken(["plan"])).token, want: '"read" scope' },
  ])("refuses $name", async ({ token, want }) => {
    const page = await open("", { token: null, failing: true });
    await signIn(page, await token());
    await textOf(page.getByRole("alert")).toContain(want);
    expect(await stored(page)).toEqual([0, 0]);
  });

  test("keeps the token for the tab, through a reload, until the sign-out", async () => {
    const page = await open("runs");
    await page.reload();
    await heading(page).toBe("Runs");
    expect(await stored(page)).toEqual([1, 0]);
    await press(page, /^Signed in as/);
    await press(page, "Sign out");
    await heading(page).toBe("Sign in");
    expect(await stored(page)).toEqual([0, 0]);
  });

  test("remembers the token for other tabs when asked", async () => {
    const page = await open("", { token: null });
    await page.getByLabel("Remember").check();
    await signIn(page, service.plinth.token);
    await heading(page).toBe("Workspaces");
    const other = await page.context().newPage();
    await other.goto(service.plinth.url);
    await heading(other).toBe("Workspaces");
  });

  test("works in a browser that blocks storage", async () => {
    const page = await open("", { token: null });
    await page.addInitScript(`for (const name of ["localStorage", "sessionStorage"]) {
      Object.defineProperty(window, name, { get() { throw new Error("Denied"); } });
    }`);
    await page.reload();
    await signIn(page, service.plinth.token);
    await heading(page).toBe("Workspaces");
  });

  test("shows only the token's workspaces, and signs out when it is revoked", async () => {
    const [mine] = [await service.client.createWorkspace(), await service.client.createWorkspace()];
    const { id, token } = await newToken(["read"], [mine]);
    const page = await open("", { token, failing: true });
    await textOf(page.getByRole("table").getByRole("link")).toBe(mine);
    await service.client.expectOk("DELETE", `/v1/tokens/${id}`);
    await textOf(page.getByRole("alert")).toContain("You were signed out");
    expect(await stored(page)).toEqual([0, 0]);
  });
});

test("the theme follows the system until it is switched, and the choice is kept", async () => {
  const page = await open("", { colorScheme: "dark" });
  const background = (): ReturnType<typeof eventually> =>
    eventually(() => page.evaluate("getComputedStyle(document.documentElement).backgroundColor"));
  await background().toBe("rgb(14, 17, 22)");
  await press(page, /Switch to light/);
  await page.reload();
  await background().toBe("rgb(246, 247, 249)");
});

test("a plan is found, read and approved by keyboard alone", async () => {
  const { client } = service;
  await client.expectOk("PUT", "/v1/workspaces/keys", {});
  await client.run("keys", { "main.tf": data("old") }, { autoApply: true });
  const { id } = await client.run("keys", { "main.tf": data("new") }, { message: "Swap them" });
  const page = await open("resources");
  await page.reload();
  await heading(page).toBe("Resources");
  const focused = page.locator(":focus");
  const keys = async (...names: string[]): Promise<void> => {
    for (const name of names) await page.keyboard.press(name);
  };

  await keys("Tab");
  await textOf(focused).toBe("Skip to content");
  expect(await page.evaluate("getComputedStyle(document.activeElement).outlineStyle")).toBe("solid");
  await keys("Enter", "Tab");
  expect(await focused.getAttribute("aria-label")).toBe("Search by");

  await keys("Tab", "g", "r");
  expect(await focused.inputValue()).toBe("gr");
  await keys("Escape", "Escape", "?");
  await textOf(page.getByRole("dialog")).toContain("Go to the runs");
  await keys("Escape", "g", "r");
  await textOf(page.getByRole("table")).toContain("Swap them");
  await keys("j", "j", "k", "Enter");
  await textOf(page.getByRole("main")).toContain('resource "terraform_data" "old"');
  await keys("j", "Enter");
  await textOf(page.getByRole("main")).not.toContain('resource "terraform_data" "old"');

  // From the filter back over each tab, and then over "Discard".
  const stops = (await page.locator(".tabs a").count()) + 2;
  await keys("/", ...Array.from({ length: stops }, () => "Shift+Tab"));
  await textOf(focused).toBe("Approve and apply");
  await keys("Enter");
  await textOf(focused).toBe("Read the review");
  await keys("Escape");
  await textOf(focused).toBe("Approve and apply");
  await eventually(() => page.locator("dialog").count()).toBe(0);
  await keys("Enter");
  await textOf(focused).toBe("Read the review");
  await keys("Tab", "Tab", "Enter");
  await eventually(async () => (await client.settled(id)).status).toBe("applied");
});

test("users' text stays text on every page, and none overflows a narrow screen", async () => {
  const { client } = service;
  const markup = `<img src=x onerror=alert(1)></script><i id=injected>${"w".repeat(120)}`;
  const name = await client.createWorkspace({ description: markup });
  const source = `${data("each", `for_each = toset(["${markup}"])\n  input = each.key`)}
output "text" { value = { "${markup}" = "${markup}" } }
check "warned" {
  assert {
    condition     = terraform_data.each["${markup}"].input == ""
    error_message = "${markup}"
  }
}`;
  const { id } = await client.run(
    name,
    { "main.tf": source },
    { autoApply: true, message: markup, labels: { [markup]: markup } },
  );
  await client.expectOk("POST", `/v1/workspaces/${name}/lock`, { reason: markup });
  const put = (path: string, body: object): Promise<unknown> => client.expectOk("PUT", `/v1/${path}`, body);
  await put(`workspaces/${name}/variables/text`, { value: markup, description: markup });
  const grant = { actions: ["read"], workspaces: [name] };
  await put("teams/marked", { groups: [markup], ...grant });
  await put("trusts/marked", { issuer: "http://127.0.0.1:1", audience: "plinth", claims: { sub: markup }, ...grant });
  await put("rules/marked", { workspaces: [name], protect: [`terraform_data.each["${markup}"]`] });
  const pages = [
    { route: `workspaces/${name}/variables`, within: ".value" },
    { route: `workspaces/${name}/rules`, within: "table" },
    { route: "settings/teams", within: "table" },
    { route: "settings/trusts", within: "table" },
    { route: "settings/rules", within: "table" },
    { route: "settings/audit", within: "table" },
    { route: "workspaces", within: "table" },
    { route: "runs", within: "table" },
    { route: "resources", within: "table" },
    { route: `workspaces/${name}`, within: ".notice" },
    { route: `workspaces/${name}/outputs`, within: ".value" },
    { route: `workspaces/${name}/history/1`, within: ".diff" },
    { route: `runs/${id}`, within: ".change" },
    { route: `runs/${id}/graph`, within: "main:has(.node) .snippet" },
    { route: `runs/${id}/log`, within: ".log" },
    { route: `runs/${id}/details`, within: ".facts" },
  ];
  const page = await open("nowhere", { viewport: { width: 375, height: 700 } });
  for (const { route, within } of pages) {
    await page.goto(`${service.plinth.url}/#/${route}`);
    await eventually(async () => (await page.locator(within).allTextContents()).join()).toContain(markup);
    expect(await page.locator("img, #injected").count(), route).toBe(0);
    expect(await page.evaluate("document.documentElement.scrollWidth <= innerWidth"), route).toBe(true);
  }
});
