import type { Locator, Page } from "playwright-core";
import { beforeAll, expect, test } from "vitest";
import { applied } from "../service/harness.js";
import { Lab } from "../support/provider/lab.js";
import { data, eventually, follow, labelsOf, press, textOf, thing, useDashboard } from "./harness.js";

const { service, open, newToken } = useDashboard({}, { agent: true });

const permissions = ["clipboard-read", "clipboard-write"];
const [OLD, NEW] = ["#!/bin/sh\r\necho <b>one</b>\r\n", "#!/bin/sh\r\necho <b>one</b>\r\necho two\r\n"];
const ADDRESS = 'lab_thing.web["10.0.0.0/16?a#b"]';

const lab = new Lab();
let workspace: string;
let runs: string[];

function source(script: string, secret: string, more: string): Record<string, string> {
  const body = `for_each = toset(["10.0.0.0/16?a#b"])
    value      = ${JSON.stringify(script)}
    secret     = "${secret}"
    anything   = { big = 12345678901234567890, motd = "a\\nb", pin = sensitive("${secret}") }
    depends_on = [terraform_data.net]`;
  const output = `output "script" { value = { text = ${JSON.stringify(script)} } }\n`;
  const others = data("net") + data("dns", "depends_on = [lab_thing.web]");
  return { "main.tf": lab.header() + thing("web", body) + others + output + more };
}

beforeAll(async () => {
  const { client } = service;
  workspace = await client.createWorkspace();
  const moved = "moved {\n  from = terraform_data.old\n  to = terraform_data.new\n}\n";
  runs = [
    (await applied(client, workspace, source(OLD, "hunter-old", data("old") + data("gone", 'input = "last"')))).id,
    (await applied(client, workspace, source(NEW, "hunter-new", data("new") + moved))).id,
  ];
});

function routeTo(address: string, tab = "attributes", name = workspace): string {
  return `workspaces/${name}/object/${tab}?${new URLSearchParams({ address })}`;
}

function toTab(page: Page, name: string): Promise<void> {
  return follow(page.getByRole("navigation", { name: "Sections" }), name);
}

async function expectCopies(page: Page, within: Locator, button: string, text: string): Promise<void> {
  await press(within, button);
  await eventually(() => page.evaluate("navigator.clipboard.readText()")).toBe(text);
}

test("an object that is found by its id opens, with its attributes, relations and history", async () => {
  const path = `/v1/workspaces/${workspace}/resources?type=lab_thing`;
  const { items } = await service.client.get<{ items: { id: string }[] }>(path);
  const page = await open("resources", { permissions, token: (await newToken(["read"])).token });
  await page.getByRole("searchbox").fill(items[0]?.id ?? "");
  await textOf(page.locator("tbody [data-row]")).toBe(ADDRESS);
  await follow(page, ADDRESS);
  await textOf(page.getByRole("heading", { level: 1 })).toBe(ADDRESS);
  const table = page.getByRole("table", { name: "Attributes" });
  await textOf(table).toMatch(/"big": 12345678901234567890, .*"pin": \(sensitive value\) .*secret Sensitive/);
  const script = table.getByRole("figure").last();
  expect(await script.locator("pre").textContent()).toBe("#!/bin/sh\necho <b>one</b>\necho two");
  await expectCopies(page, script, "Copy", NEW);
  expect(await page.getByRole("button", { name: /Reveal/ }).count()).toBe(0);

  await toTab(page, "History");
  const entries = page.getByRole("article");
  await labelsOf(entries).toEqual(["Changed in version 2", "Added in version 1"]);
  await textOf(entries.first()).toContain(`apply of run ${runs[1]?.slice(0, 8)}`);
  await textOf(entries.first()).toContain("+ secret = (sensitive value)");
  await textOf(entries.first()).toContain("#!/bin/sh echo <b>one</b> + echo two EOT");
  expect(await page.content()).not.toContain("hunter");
  await expectCopies(page, entries.first(), "Copy old", OLD);

  await toTab(page, "Dependents");
  await textOf(page.locator("tbody tr")).toMatch(/^terraform_data\.dns \S+ Direct$/);
  await follow(page, "terraform_data.dns");
  await textOf(page.getByRole("heading", { level: 1 })).toBe("terraform_data.dns");
  await toTab(page, "Dependencies");
  await textOf(page.locator("tbody tr")).toMatch(/^lab_thing\.web.* Direct terraform_data\.net \S+ Indirect$/);
});

test("revealed values leave the page at once, though the service does not answer", async () => {
  const page = await open(routeTo(ADDRESS));
  await press(page, "Reveal sensitive values");
  await textOf(page.getByRole("table")).toContain('secret "hunter-new"');
  await toTab(page, "History");
  await textOf(page.getByRole("article")).toContain('- secret = "hunter-old"');
  await page.route("**/v1/**", () => {});
  await press(page, "Hide sensitive values");
  await eventually(() => page.content()).not.toContain("hunter");
  await toTab(page, "Attributes");
  await textOf(page.getByRole("table")).toContain("secret Sensitive");
});

test("the state's history leads to objects that were removed or moved", async () => {
  const page = await open(`workspaces/${workspace}/history/2`);
  const objectOf = (label: string) => follow(page.getByRole("article", { name: label, exact: true }), "Object");
  await objectOf("Removed terraform_data.gone");
  await textOf(page.getByRole("main")).toMatch(/It was removed in version 2\. .*as of version 1.*input "last"/);
  await page.goBack();
  await objectOf("Removed terraform_data.old");
  await follow(page, "terraform_data.new");
  await textOf(page.getByRole("heading", { level: 1 })).toBe("terraform_data.new");
  await toTab(page, "History");
  await labelsOf(page.getByRole("article")).toEqual(["Moved in version 2", "Added in version 1"]);
  await textOf(page.getByRole("article")).toContain("from terraform_data.old to terraform_data.new");
});

test("an open page follows its object as it is tainted, and then deposed", async () => {
  const { client } = service;
  const name = await client.createWorkspace();
  const header = new Lab().header();
  const files = (label: string) => ({
    "main.tf": `${header}resource "lab_thing" "a" {
      name  = "${label}"
      fault = "delete_error"
      lifecycle { create_before_destroy = true }
    }`,
  });
  await applied(client, name, files("first"));
  const page = await open(`workspaces/${name}/resources`);
  await follow(page, "lab_thing.a");
  await textOf(page.getByRole("table")).toContain('name "first"');
  await client.run(name, files("second"), { autoApply: true });
  await client.expectOk("POST", `/v1/workspaces/${name}/state/taint`, { address: "lab_thing.a" });
  await textOf(page.getByRole("main")).toMatch(/It is tainted.*1 deposed object.*name "second"/);
  await follow(page, /^[0-9a-f]{8}$/);
  await textOf(page.getByRole("main")).toMatch(/replaced, and not yet deleted.*name "first"/);
});

test("a plan's change and an output show their lines, and copy them without a clipboard API", async () => {
  const page = await open(`runs/${runs[1]}`, { permissions });
  const change = page.getByRole("article", { name: `Update ${ADDRESS}` });
  await textOf(change).toContain("#!/bin/sh echo <b>one</b> + echo two EOT");
  await expectCopies(page, change, "Copy old", OLD);

  await page.evaluate(`location.hash = "#/workspaces/${workspace}/outputs"`);
  await textOf(page.getByRole("figure")).toBe("3 lines · CRLF Copy #!/bin/sh echo <b>one</b> echo two");
  await page.evaluate("navigator.clipboard.writeText = undefined");
  await expectCopies(page, page.getByRole("figure"), "Copy", NEW);
});

test.each(["attributes", "history", "dependents"])("the %s fit a phone's width", async (tab) => {
  const page = await open(routeTo(ADDRESS, tab), { viewport: { width: 360, height: 740 } });
  await page.locator("tbody tr, article").first().waitFor();
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(360);
  const spills = "[...document.querySelectorAll('tr, td')].some((each) => each.scrollHeight > each.clientHeight + 1)";
  expect(await page.evaluate(spills)).toBe(false);
});
