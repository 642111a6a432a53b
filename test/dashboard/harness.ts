import type { Browser, BrowserContextOptions, Locator, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, expect } from "vitest";
import { type Service, useService } from "../service/harness.js";
import { launchBrowser } from "../support/browser.js";
import type { SessionClient } from "../support/issuer.js";

const PATIENCE = 60_000;

export interface Visit extends BrowserContextOptions {
  /** By default the administrator's. With null, the page stays at the sign-in. */
  readonly token?: string | null;
  /** Someone who has signed in, in place of a token. */
  readonly person?: SessionClient;
  /** By default the service's own. */
  readonly url?: string;
  /** The test makes requests fail, which the browser logs. */
  readonly failing?: boolean;
}

export interface Dashboard {
  readonly service: Service;
  /** Opens a route, such as `runs/ID`, in a new browser profile. */
  open(route: string, visit?: Visit): Promise<Page>;
  newToken(actions: readonly string[], workspaces?: readonly string[]): Promise<{ id: string; token: string }>;
}

export interface Setup {
  /**
   * Real Postgres and Redis, a service with no workers, and one `plinth agent` of the pool that new workspaces name.
   * `service.plinth.startWorker()` starts another agent. With `"none"`, the tests start every agent themselves.
   */
  readonly agent?: boolean | "none";
}

/** A service and a browser. A test fails if a page logs an error, breaks its policy, asks elsewhere or leaks its token. */
export function useDashboard(env: Readonly<Record<string, string>> = {}, { agent }: Setup = {}): Dashboard {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launchBrowser();
  });
  afterAll(() => browser?.close());
  const service = useService(
    agent ? { mode: "external", workers: 0, pooled: true, onAgent: agent === true, env } : { mode: "embedded", env },
  );

  const faults: string[] = [];
  afterEach(async () => {
    const found = faults.splice(0);
    await Promise.all(browser.contexts().map((context) => context.close()));
    faults.length = 0;
    expect(found).toEqual([]);
  });

  async function open(route: string, visit: Visit = {}): Promise<Page> {
    const { person, token = service.plinth.token, url = `${service.plinth.url}/`, failing, ...options } = visit;
    const page = await (await browser.newContext(options)).newPage();
    page.setDefaultTimeout(PATIENCE);
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => {
      if (!(failing && message.text().startsWith("Failed to load resource"))) faults.push(message.text());
    });
    page.on("request", (request) => {
      const asked = request.url();
      if (!asked.startsWith(url) || asked.includes(token ?? service.plinth.token)) faults.push(`Asked for ${asked}`);
    });
    const cookies = person?.cookie.split("; ").map((cookie) => cookie.split("=")) ?? [];
    await page.context().addCookies(cookies.map(([name = "", value = ""]) => ({ name, value, url })));
    await page.goto(`${url}#/${route}`);
    if (token !== null) {
      if (!person) await signIn(page, token);
      await page.getByRole("navigation", { name: "Main" }).waitFor();
    }
    return page;
  }

  async function newToken(actions: readonly string[], workspaces = ["*"]): Promise<{ id: string; token: string }> {
    const request = { name: `only-${actions.join("-")}`, actions, workspaces };
    return (await service.client.expectOk<{ id: string; token: string }>("POST", "/v1/tokens", request)).body;
  }

  return { service, open, newToken };
}

export async function signIn(page: Page, token: string): Promise<void> {
  await page.getByLabel("Token", { exact: true }).fill(token);
  await page.keyboard.press("Enter");
}

/** Asserts on a value that the page reaches in its own time. */
export function eventually<Value>(read: () => Promise<Value>): ReturnType<typeof expect.poll<Value>> {
  return expect.poll(read, { timeout: PATIENCE, interval: 100 });
}

/** The text of what matches, with each stretch of white space as one space. */
export function textOf(locator: Locator): ReturnType<typeof expect.poll<string>> {
  return eventually(async () => (await locator.allInnerTexts()).join(" ").replaceAll(/\s+/g, " "));
}

export function labelsOf(locator: Locator): ReturnType<typeof expect.poll<(string | null)[]>> {
  return eventually(() => locator.evaluateAll((all) => all.map((each) => each.getAttribute("aria-label"))));
}

export function press(within: Page | Locator, name: string | RegExp): Promise<void> {
  return within.getByRole("button", { name, exact: true }).click();
}

export function follow(within: Page | Locator, name: string | RegExp): Promise<void> {
  return within.getByRole("link", { name, exact: true }).click();
}

export function dialogOf(page: Page): Locator {
  return page.getByRole("dialog");
}

/** Fills in the open dialog's fields, by their labels. A boolean is for a checkbox, and `{ option }` for a list. */
export async function fill(page: Page, values: Record<string, string | boolean | { option: string }>): Promise<void> {
  for (const [label, value] of Object.entries(values)) {
    const field = dialogOf(page).getByLabel(label, { exact: true });
    if (typeof value === "string") await field.fill(value);
    else if (typeof value === "boolean") await field.setChecked(value);
    else await field.selectOption({ label: value.option });
  }
}

/** Presses a button of the open dialog, and waits until that dialog has closed. */
export async function confirm(page: Page, label = "Save"): Promise<void> {
  const dialog = await dialogOf(page).elementHandle();
  await press(dialogOf(page), label);
  await dialog?.waitForElementState("hidden");
}

export function thing(name: string, body = ""): string {
  return `resource "lab_thing" "${name}" {\n  name = "${name}"\n  ${body}\n}\n`;
}

export function data(name: string, body = ""): string {
  return `resource "terraform_data" "${name}" {\n  ${body}\n}\n`;
}
