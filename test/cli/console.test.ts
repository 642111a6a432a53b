import { expect, test } from "vitest";
import { useService } from "../service/harness.js";
import { Checkout, CTRL_D } from "./checkout.js";

const service = useService({ mode: "embedded" });

test("the console answers a script until its first mistake, and a person after one too", async () => {
  const checkout = new Checkout(service.plinth, {
    "main.tf": 'variable "word" { default = "one" }\nresource "terraform_data" "a" { input = sensitive(var.word) }',
  });
  await checkout.ok("apply", "-auto-approve");
  const script = await checkout.pipe(
    'upper(var.word)\r\n\n{\n  a = terraform_data.a.input\n}\nvar.wrod\n"never"\n',
    "console",
  );
  expect(script).toMatchObject({ code: 1, stdout: '"ONE"\n{\n  "a" = (sensitive value)\n}\n' });
  expect(script.stderr).toContain('Did you mean "word"');
  expect(await checkout.refused("console", " ")).toContain("The expression is empty");
  expect(await checkout.ok("console", "-show-sensitive", "terraform_data.a.input")).toBe('"one"\n');

  await checkout.ok("plan", "-var", "word=two");
  const [planned] = await checkout.runs();
  expect(await checkout.json("console", "-run", planned?.id ?? "", "var.word")).toMatchObject({
    value: "two",
    type: "string",
  });

  const terminal = checkout.onTerminal("console");
  await terminal.shows("> ");
  terminal.type("local.missing\n");
  await terminal.shows("undeclared");
  terminal.type("20 + 22\n");
  await terminal.shows("42");
  terminal.type(CTRL_D);
  expect((await terminal.finished).code).toBe(0);
});
