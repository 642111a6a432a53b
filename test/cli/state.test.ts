import { beforeAll, describe, expect, test } from "vitest";
import { stateFile, useService } from "../service/harness.js";
import { writeFiles } from "../support/temporary.js";
import { Checkout } from "./checkout.js";

const service = useService({ mode: "embedded" });

const FILES = {
  "main.tf": `
    variable "word" { default = "one" }
    resource "terraform_data" "a" { input = { word = var.word, big = 12345678901234567890 } }
    resource "terraform_data" "ab" { triggers_replace = sensitive("hidden-\${var.word}") }
    module "m" { source = "./m" }
    output "big" { value = 12345678901234567890.5 }
    output "escape" { value = "a\\u001b[2J\\u009b" }
    output "lines" { value = "l1\\n  l2\\n" }
    output "shapes" {
      value = {
        "b c" = toset(["x"]), d = tomap({ k = tolist([1]) }), e = [], f = {}, g = null, h = [1, { z = "l1\\nl2" }],
        i = tostring(null), k = true ? null : tolist(["a"]), m = true ? null : { a = 1 }
      }
    }
    output "secret" {
      value     = "hidden-\${var.word}"
      sensitive = true
    }`,
  "m/main.tf": 'resource "terraform_data" "c" { count = 2 }',
};

/** As OpenTofu 1.11 prints it. */
const OUTPUTS = `big = 12345678901234567890.5
escape = "a\\x1b[2J\\u009b"
lines = <<EOT
l1
  l2

EOT
secret = <sensitive>
shapes = {
  "b c" = toset([
    "x",
  ])
  "d" = tomap({
    "k" = tolist([
      1,
    ])
  })
  "e" = []
  "f" = {}
  "g" = null
  "h" = [
    1,
    {
      "z" = <<-EOT
      l1
      l2
      EOT
    },
  ]
  "i" = tostring(null)
  "k" = tolist(null) /* of string */
  "m" = null /* object */
}
`;

describe("reading", () => {
  let checkout: Checkout;
  beforeAll(async () => {
    checkout = new Checkout(service.plinth, FILES);
    await checkout.ok("apply", "-auto-approve");
    await checkout.ok("apply", "-auto-approve", "-var", "word=two");
  });

  test.each([
    { name: "all outputs", args: ["output"], want: OUTPUTS },
    { name: "a sensitive output by name", args: ["output", "secret"], want: '"hidden-two"\n' },
    { name: "an earlier output", args: ["output", "-at=1", "-raw", "secret"], want: "hidden-one" },
    { name: "a raw number", args: ["output", "-raw", "big"], want: "12345678901234567890.5" },
    { name: "raw text into a pipe", args: ["output", "-raw", "escape"], want: "a\u001b[2J\u009b" },
    { name: "one output as JSON", args: ["output", "-json", "escape"], want: '"a\\u001b[2J\\u009b"\n' },
    {
      name: "one resource, not its namesakes",
      args: ["state", "list", "terraform_data.a"],
      want: "terraform_data.a\n",
    },
    {
      name: "a module's instances",
      args: ["state", "list", "module.m"],
      want: "module.m.terraform_data.c[0]\nmodule.m.terraform_data.c[1]\n",
    },
  ])("prints $name", async ({ args, want }) => {
    expect(await checkout.ok(...args)).toBe(want);
  });

  test.each([
    { name: "state show", args: ["state", "show"], masked: "triggers_replace = (sensitive value)" },
    {
      name: "state show -json",
      args: ["state", "show", "terraform_data.ab", "-json"],
      masked: '"triggers_replace": null',
    },
    {
      name: "state object",
      args: ["state", "object", "terraform_data.ab"],
      masked: "+ triggers_replace = (sensitive value)",
    },
    { name: "state diff", args: ["state", "diff"], masked: "~ output.secret = (sensitive value)" },
  ])("$name masks until it is asked not to", async ({ args, masked }) => {
    const shown = await checkout.ok(...args);
    expect(shown).toContain(masked);
    expect(shown).not.toContain("hidden-");
    expect(await checkout.ok(...args, "-show-sensitive")).toContain("hidden-two");
  });

  test("the history, a diff and an earlier object keep every digit", async () => {
    expect(await checkout.ok("state", "history")).toMatch(/^VERSION .*\n2 .* apply +4 .*\n1 .* apply +4 /);
    expect(await checkout.ok("state", "diff", "2")).toMatch(/~ terraform_data\.a\n.*word = "one" -> "two"/);
    expect(await checkout.ok("state", "show", "terraform_data.a", "-at", "1")).toMatch(/12345678901234567890\n.*"one"/);
  });

  test("an object is found by its id, and shown with the runs that changed it", async () => {
    const { id } = await checkout.json<{ id: string }>("state", "object", "terraform_data.a");
    const [run] = await checkout.runs();
    const shown = await checkout.ok("state", "object", "-id", id, "-limit", "1");
    expect(shown).toMatch(
      /^# terraform_data\.a:\n[\s\S]*"big" = 12345678901234567890\n[\s\S]*Depends on:\n {2}nothing/,
    );
    expect(shown).toMatch(
      new RegExp(`Version 2: changed \\(run ${run?.id}, .*\n +- input.word = "one"\n +\\+ input.word = "two"\n`),
    );
    expect(shown).toContain("There are more. Raise -limit");
    expect(await checkout.refused("state", "object", "-id", "none")).toContain("has no object with the id none");
  });

  test("a diff shows a value of several lines as its lines", async () => {
    expect(await checkout.ok("state", "diff", "1")).toContain("+ output.lines = <<-EOT\n      l1\n        l2\n  EOT\n");
  });

  test("raw text cannot drive a terminal", async () => {
    expect((await checkout.onTerminal("output", "-raw", "escape").finished).stdout).toBe("a[2J");
  });

  test("a token without `secrets` gets the other outputs, and never a null for a secret that it names", async () => {
    expect(await checkout.json("output")).toMatchObject({ secret: { sensitive: true, value: "hidden-two" } });
    const reader = new Checkout(service.plinth);
    reader.env.PLINTH_WORKSPACE = checkout.workspace;
    reader.env.PLINTH_TOKEN = (await checkout.ok("token", "create", "r", "-scope=read", "-workspaces=*")).trim();
    const { stdout, stderr } = await reader.run("output", "-json");
    expect(JSON.parse(stdout)).toMatchObject({ secret: { value: null }, lines: { value: "l1\n  l2\n" } });
    expect(stderr).toContain("lacks `secrets`");
    expect(await reader.refused("output", "-raw", "secret")).toContain("secrets");
  });

  test.each([
    { name: "an unknown output", args: ["output", "nope"], want: 'no output "nope"' },
    { name: "a raw object", args: ["output", "-raw", "shapes"], want: "Use -json" },
    { name: "-raw without a name", args: ["output", "-raw"], want: "Name it" },
    { name: "an unknown address", args: ["state", "show", "terraform_data.z"], want: "has nothing at" },
    { name: "a removal that is not approved", args: ["state", "rm", "module.m"], want: "Pass -auto-approve" },
    { name: "a rollback that is not approved", args: ["state", "rollback", "1"], want: "Pass -auto-approve" },
    {
      name: "all removals if one address is wrong",
      args: ["state", "rm", "module.m", "module.z", "-auto-approve"],
      want: "has nothing at module.z",
    },
  ])("refuses $name", async ({ args, want }) => {
    expect(await checkout.refused(...args)).toContain(want);
    expect(await service.client.get(`/v1/workspaces/${checkout.workspace}`)).toMatchObject({ stateVersion: 2 });
  });
});

test("a state is pushed, edited, rolled back and pulled", async () => {
  const checkout = new Checkout(service.plinth, { "old.tfstate": stateFile({ a: "1", b: "2" }) });
  await checkout.ok("workspace", "create");
  expect(await checkout.ok("state", "push", "old.tfstate")).toContain("holds 2 objects");
  await checkout.ok("state", "mv", "terraform_data.a", "terraform_data.c");
  await checkout.ok("state", "taint", "terraform_data.c");
  expect(await checkout.json("state", "list", "-id=1")).toMatchObject([{ address: "terraform_data.c", tainted: true }]);
  expect(await checkout.json("state", "untaint", "terraform_data.c")).toMatchObject({ version: 4 });

  expect(await checkout.ok("state", "rm", "-dry-run", "terraform_data.b")).toBe("- terraform_data.b\n");
  expect((await checkout.answer("no\n", "state", "rm", "terraform_data.b")).code).toBe(1);
  expect((await checkout.answer("yes\n", "state", "rm", "terraform_data.b")).stdout).toContain("at version 5");
  expect(await checkout.ok("state", "rollback", "1", "-auto-approve")).toMatch(
    /\+ terraform_data\.b.*- terraform_data\.c/s,
  );
  const { resources } = await checkout.json<{ resources: { name: string }[] }>("state", "pull");
  expect(resources.map(({ name }) => name)).toEqual(["a", "b"]);
});

test("a push needs -force for another lineage, and the lock's id under a lock", async () => {
  const checkout = new Checkout(service.plinth);
  await checkout.ok("workspace", "create");
  expect((await checkout.pipe(stateFile({ a: "1" }), "state", "push", "-")).code).toBe(0);
  writeFiles(checkout.directory, { other: stateFile({ b: "2" }, { lineage: "two" }) });
  expect(await checkout.refused("state", "push", "other")).toContain("lineage");
  const { id } = await checkout.json<{ id: string }>("workspace", "lock");
  expect(await checkout.refused("state", "push", "other", "-force")).toContain("-lock-id");
  await checkout.ok("state", "push", "other", "-force", "-lock-id", id);
  expect(await checkout.ok("state", "list")).toBe("terraform_data.b\n");
});

test("a removal takes addresses that overlap, and makes one version", async () => {
  const checkout = new Checkout(service.plinth, FILES);
  await checkout.ok("apply", "-auto-approve");
  const addresses = ["module.m", "module.m.terraform_data.c[0]", "terraform_data.a"];
  expect(await checkout.json("state", "rm", ...addresses, "-auto-approve")).toMatchObject({ version: 2, objects: 1 });
});
