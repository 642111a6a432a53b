import { expect, test } from "vitest";
import { applied } from "../service/harness.js";
import { data, textOf, useDashboard } from "./harness.js";

const { service, open, newToken } = useDashboard();

test("a change links to its causes, for whoever may plan", async () => {
  const workspace = await service.client.createWorkspace();
  const holding = (name: string) => ({
    "main.tf": `locals {\n  name = "${name}"\n  key = sensitive("key-of-${name.length}")\n}
${data("a", 'for_each = toset(["x&y"])\ntriggers_replace = local.name')}
${data("b", 'input = { id = terraform_data.a["x&y"].id, key = local.key }')}
output "name" { value = local.name }`,
  });
  await applied(service.client, workspace, holding("old"));
  const { id } = await service.client.run(workspace, holding("<b>new</b>"));

  const page = await open(`runs/${id}`, { failing: true });
  const causes = page.getByRole("list", { name: "Causes" });
  await page.getByRole("link", { name: 'Why terraform_data.a["x&y"] changes' }).click();
  await textOf(causes).toContain('local.name Configuration It is new or edited here. "old" → "<b>new</b>" main.tf:2');

  await page.goBack();
  await page.getByRole("link", { name: "Why output.name changes" }).click();
  await textOf(causes).toMatch(/^output\.name .* local\.name Configuration/);

  const explain = async (address: string) => {
    await page.getByLabel("Address").fill(address);
    await page.keyboard.press("Enter");
  };
  await explain("terraform_data.c");
  await textOf(page.getByRole("alert")).toContain("The plan has no terraform_data.c");
  await explain("terraform_data.b");
  await textOf(causes).toContain("The provider computes it when the object is replaced.");
  expect(await causes.innerText()).not.toContain("key-of");
  await page.getByLabel("Show sensitive values").check();
  await textOf(causes).toContain('"key-of-3" → "key-of-10"');
  await page.getByLabel("Show sensitive values").uncheck();
  expect(await page.locator("main").innerText()).not.toContain("key-of");

  const reader = await open(`runs/${id}`, { token: (await newToken(["read"])).token });
  await reader.getByRole("article", { name: "Update terraform_data.b" }).waitFor();
  expect(await reader.getByRole("link", { name: /^Why/ }).count()).toBe(0);
});
