import { expect, test } from "vitest";
import { applied } from "../service/harness.js";
import { data, follow, textOf, useDashboard } from "./harness.js";

const { service, open, newToken } = useDashboard();

test("the console evaluates against the state and a plan, for whoever may plan", async () => {
  const workspace = await service.client.createWorkspace();
  const holding = (name: string) => ({
    "main.tf": data("a", `input = { name = "${name}", key = sensitive("a-secret-key") }`),
  });
  await applied(service.client, workspace, holding("<b>old</b>"));
  const { id } = await service.client.run(workspace, holding("new"));

  const page = await open(`workspaces/${workspace}`, { failing: true });
  const answers = page.getByRole("log", { name: "Answers" });
  const ask = async (expression: string): Promise<void> => {
    await page.getByLabel("Expression").fill(expression);
    await page.keyboard.press("Enter");
    await textOf(answers).toContain(expression);
  };
  await follow(page, "Console");
  await ask("terraform_data.a.input");
  await textOf(answers).toContain('"key" = (sensitive value) "name" = "<b>old</b>"');
  await ask("terraform_data.b");
  await textOf(answers).toContain("undeclared resource");
  await page.getByLabel("Show sensitive values").check();
  await ask("terraform_data.a.input.key");
  await textOf(answers).toContain("a-secret-key");
  await page.getByLabel("Show sensitive values").uncheck();
  expect(await answers.innerText()).not.toContain("a-secret-key");

  await page.goto(`${service.plinth.url}/#/runs/${id}/console`);
  await page.getByText("against this plan").waitFor();
  await ask("terraform_data.a.input.name");
  await textOf(answers).toContain('"new"');

  const reader = await open(`workspaces/${workspace}`, { token: (await newToken(["read"])).token });
  await textOf(reader.getByRole("navigation", { name: "Sections" })).toMatch(/Rules$/);
});
