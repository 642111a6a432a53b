import type { Page } from "playwright-core";
import { beforeAll, expect, test } from "vitest";
import { ruleFor } from "../rules/support.js";
import { Client, type Run } from "../support/client.js";
import { data, eventually, textOf, useDashboard } from "./harness.js";

// The harness fails a test whose page gets a refusal, so these also show that no page asks for what its user may not read.
const { service, open, newToken } = useDashboard();

let name: string;
let waiting: Run;
let partlyApproved: Run;
beforeAll(async () => {
  const { client } = service;
  name = await client.createWorkspace();
  const secret = 'output "key" {\n  value = "k"\n  sensitive = true\n}\n';
  await client.run(name, { "main.tf": data("a") + secret }, { autoApply: true });
  await client.expectOk("PUT", `/v1/workspaces/${name}/variables/region`, { value: "north" });
  waiting = await client.run(name, { "main.tf": data("a") + data("b") + secret });

  const ruled = await client.createWorkspace();
  await ruleFor(client, ruled, { approvals: 3 });
  partlyApproved = await client.run(ruled, { "main.tf": data("a") });
  const { token } = await newToken(["apply", "read"]);
  await new Client(service.plinth.url, token).expectOk("POST", `/v1/runs/${partlyApproved.id}/apply`, {});
});

const controls = {
  waiting: ["Approve and apply", "Discard", "Console"],
  partlyApproved: ["Approve", "Discard"],
  variables: ["Check for drift", "Plan the last applied again", "Console", "New variable", "Edit", "Delete"],
  outputs: ["Reveal"],
  settings: ["For me", "Variable sets", "New variable set", "Tokens", "Audit log"],
};
type Offers = Record<keyof typeof controls, string[]>;

const reader: Offers = { waiting: [], partlyApproved: [], variables: [], outputs: [], settings: ["Variable sets"] };
const planning = ["Check for drift", "Plan the last applied again", "Console"];
const planner: Offers = { ...reader, waiting: ["Discard", "Console"], variables: planning };
const approver: Offers = {
  ...reader,
  waiting: ["Approve and apply"],
  partlyApproved: ["Approve"],
  settings: ["For me", "Variable sets"],
};

async function offered(page: Page, among: readonly string[]): Promise<string[]> {
  const texts = await page.locator("a, button").allInnerTexts();
  // "For me" is followed by a count.
  return among.filter((label) => texts.some((text) => text.replace(/\s*\d*\s*$/, "").trim() === label));
}

test.each([
  { role: "a reader", scopes: ["read"], want: reader },
  { role: "a planner", scopes: ["read", "plan"], want: planner },
  { role: "an approver", scopes: ["read", "apply"], want: approver },
  { role: "an administrator", scopes: ["read", "plan", "apply", "secrets", "admin"], want: controls },
])("$role is offered only what the service allows", async ({ scopes, want }) => {
  const page = await open("nowhere", { token: (await newToken(scopes)).token });
  const pages = [
    ["waiting", `runs/${waiting.id}`, "terraform_data.b"],
    ["partlyApproved", `runs/${partlyApproved.id}`, "1 of 3 approvals"],
    ["variables", `workspaces/${name}/variables`, "north"],
    ["outputs", `workspaces/${name}/outputs`, "key"],
    ["settings", "settings/variable-sets", "No variable sets yet"],
  ] as const;
  for (const [key, route, loaded] of pages) {
    await page.goto(`${service.plinth.url}/#/${route}`);
    await textOf(page.getByRole("main")).toContain(loaded);
    await eventually(() => offered(page, controls[key])).toEqual(want[key]);
  }
});

test("the administrator of one workspace changes its variables, and is shown no settings", async () => {
  const page = await open(`workspaces/${name}/variables`, { token: (await newToken(["read", "admin"], [name])).token });
  await eventually(() => offered(page, ["New variable", "Edit", "Settings"])).toEqual(["New variable", "Edit"]);
  await page.goto(`${service.plinth.url}/#/settings/tokens`);
  await textOf(page.getByRole("main")).toContain("You may not see this page");
});

test("the token from the settings cannot be revoked, and is not offered for it", async () => {
  const row = (await open("settings/tokens")).locator("tbody tr", { hasText: "From the service's settings" });
  await row.waitFor();
  expect(await row.getByRole("button").count()).toBe(0);
});
