import type { Page } from "playwright-core";
import { beforeAll, expect, test } from "vitest";
import { data, eventually, follow, labelsOf, press, textOf, useDashboard } from "./harness.js";

const { service, open } = useDashboard();

const pager = (page: Page): ReturnType<typeof textOf> =>
  textOf(page.getByRole("navigation", { name: "Pages" }).getByRole("status"));
const firstChange = (page: Page): ReturnType<typeof labelsOf> => labelsOf(page.getByRole("article").first());
const query = (page: Page): ReturnType<typeof eventually> => eventually(async () => page.url().split("?")[1] ?? "");

let workspace: string;
let runId: string;
beforeAll(async () => {
  workspace = await service.client.createWorkspace();
  const outputs = Array.from({ length: 60 }, (_, index) => `output "o${index + 100}" { value = ${index} }\n`);
  const files = { "main.tf": data("many", "count = 160") + data("single") + outputs.join("") };
  runId = (await service.client.run(workspace, files, { autoApply: true })).id;
});

test("a page of a list survives a reload, and Previous and Back both lead on from it", async () => {
  const page = await open(`runs/${runId}`);
  await pager(page).toBe("1–50 of 221");
  for (const first of [50, 100]) {
    await press(page, "Next");
    await firstChange(page).toEqual([`Create terraform_data.many[${first}]`]);
  }
  await page.reload();
  await firstChange(page).toEqual(["Create terraform_data.many[100]"]);
  await pager(page).toBe("101–150 of 221");
  await press(page, "Previous");
  await firstChange(page).toEqual(["Create terraform_data.many[50]"]);
  await pager(page).toBe("51–100 of 221");
  await page.goBack();
  await firstChange(page).toEqual(["Create terraform_data.many[100]"]);
});

test("a filter starts at the first row, and Back undoes it, but not letter by letter", async () => {
  const page = await open(`runs/${runId}?from=51`);
  await firstChange(page).toEqual(["Create terraform_data.many[50]"]);
  for (const text of ["sin", "single"]) {
    await page.getByRole("searchbox").fill(text);
    await query(page).toBe(`search=${text}`);
  }
  await follow(page, "Details");
  await page.goBack();
  await labelsOf(page.getByRole("article")).toEqual(["Create terraform_data.single"]);
  expect(await page.getByRole("searchbox").inputValue()).toBe("single");
  await page.goBack();
  await firstChange(page).toEqual(["Create terraform_data.many[50]"]);
  expect(await page.getByRole("searchbox").inputValue()).toBe("");
  await press(page, "Output 60");
  await query(page).toBe("action=output");
  await page.reload();
  await pager(page).toBe("1–50 of 60");
});

test.each([
  { name: "past the end", place: "from=9001", want: "1–50" },
  { name: "that is no number", place: "from=x&after=y", want: "1–50" },
  { name: "within the list", place: "from=151", want: "151–161" },
])("a link to a row $name shows rows", async ({ place, want }) => {
  await pager(await open(`workspaces/${workspace}/resources?${place}`)).toBe(want);
});

test("a list that is loaded whole keeps its page too", async () => {
  const page = await open(`workspaces/${workspace}/outputs`);
  await press(page, "Next");
  await query(page).toBe("from=51");
  await page.reload();
  await pager(page).toBe("51–60 of 60");
  await page.goBack();
  await pager(page).toBe("1–50 of 60");
});

test("a second list on a page keeps its place under a name of its own", async () => {
  const outputs = Array.from({ length: 7 }, (_, index) => `output "o${index}" { value = var.missing${index} }\n`);
  const failed = await service.client.run(await service.client.createWorkspace(), { "main.tf": outputs.join("") });
  const page = await open(`runs/${failed.id}`);
  await press(page, "Next");
  await query(page).toBe("diagnosticsFrom=6");
  await page.reload();
  await pager(page).toBe("6–7 of 7");
  await page.goBack();
  await pager(page).toBe("1–5 of 7");
});

test("the runs that need approval are a filter of their own", async () => {
  const { client } = service;
  const name = await client.createWorkspace();
  await client.run(name, { "main.tf": data("a") }, { autoApply: true, message: "Applied" });
  await client.run(name, { "main.tf": data("a") }, { message: "Unchanged" });
  await client.run(name, { "main.tf": data("b") }, { speculative: true, message: "Speculative" });
  await client.run(name, { "main.tf": data("b") }, { message: "Waiting" });
  for (const route of ["runs", `workspaces/${name}`]) {
    const page = await open(route);
    await page.getByLabel("Status").selectOption("Needs approval");
    await query(page).toBe("status=needs_approval");
    await page.reload();
    await textOf(page.locator("[data-row]")).toBe("Waiting");
  }
});
