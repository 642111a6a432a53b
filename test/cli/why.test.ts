import { expect, test } from "vitest";
import { useService } from "../service/harness.js";
import { Checkout } from "./checkout.js";

const service = useService({ mode: "embedded" });

test("why prints the chain, compared with the apply that came before the plan", async () => {
  const checkout = new Checkout(service.plinth, {
    "main.tf": `variable "env" { default = "test" }
variable "team" { default = "ops" }
locals { name = "\${var.team}-\${var.env}" }
resource "terraform_data" "web" { triggers_replace = local.name }`,
  });
  await checkout.ok("apply", "-auto-approve");
  await checkout.ok("apply", "-auto-approve", "-var", "env=prod");
  await checkout.ok("apply", "-auto-approve", "-var", "env=prod", "-var", "team=dev");
  const [, second, first] = (await checkout.runs()).map(({ id }) => id) as [string, string, string];
  expect(await checkout.ok("why", second.slice(0, 8), "terraform_data.web")).toBe(`terraform_data.web
It must be replaced.
main.tf:4
<- terraform_data.web.triggers_replace: "ops-test" -> "ops-prod"
   It cannot be changed in place.
   main.tf:4: local.name
   <- local.name: "ops-test" -> "ops-prod"
      main.tf:3: "\${var.team}-\${var.env}"
      <- var.env: "test" -> "prod"
         It is set in the run's variables.
         main.tf:1
`);
  expect(await checkout.json("why", first, "terraform_data.web.triggers_replace")).toMatchObject({
    comparedWith: null,
    truncated: false,
    steps: [{ depth: 0 }, { subject: "local.name" }, { subject: "var.team" }, { subject: "var.env", after: '"test"' }],
  });
  const mistaken = await checkout.run("why", first, "terraform_data.wbe");
  expect(mistaken).toMatchObject({ code: 1, stderr: expect.stringContaining('Did you mean "terraform_data.web"') });
  expect(mistaken.stderr).not.toContain("Error: Error");
});

test("why shows a secret only with -show-sensitive", async () => {
  const checkout = new Checkout(service.plinth, {
    "main.tf": 'variable "token" { sensitive = true }\nresource "terraform_data" "a" { input = upper(var.token) }',
  });
  await checkout.ok("plan", "-var", "token=hush-token");
  const [{ id } = { id: "" }] = await checkout.runs();
  const masked = await checkout.run("why", id, "terraform_data.a.input");
  expect(masked.stdout).toContain("<- var.token = (sensitive value)");
  expect(masked.stdout).not.toMatch(/hush/i);
  expect(masked.stderr).toContain("There is no applied plan to compare with");
  expect(await checkout.ok("why", "-show-sensitive", id, "terraform_data.a.input")).toContain('= "HUSH-TOKEN"');
});
