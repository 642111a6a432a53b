import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { baseEnvironment, type Plinth, startPlinth } from "../support/plinth.js";
import { freePort, runChecked } from "../support/process.js";
import { type Files, temporaryDirectory } from "../support/temporary.js";
import { referenceEnvironment, tool } from "../support/toolchain.js";
import { Checkout, CONFIGURATION, CTRL_C, CTRL_D, jsonLines } from "./checkout.js";

interface Line {
  readonly type: string;
  readonly run: { readonly status: string };
  readonly plan: { readonly resource_changes?: { address: string; change: { actions: string[] } }[] };
}

const sleeping = (seconds: number): Files => ({
  "main.tf": `resource "terraform_data" "slow" {
    provisioner "local-exec" { command = "echo now''asleep; sleep ${seconds}" }
  }`,
});

let plinth: Plinth;
beforeAll(async () => {
  plinth = await startPlinth({ mode: "embedded" });
});
afterAll(() => plinth?.stop());

test("plans, applies and destroys a directory", async () => {
  const checkout = new Checkout(plinth);
  const planned = await checkout.run("plan", "-detailed-exitcode");
  expect(planned).toMatchObject({ code: 2, stdout: expect.stringContaining("2 to add") });

  const applied = await checkout.run("apply", "-auto-approve", "-var", "ports=[12345678901234567890]");
  expect(applied.code).toBe(0);
  expect(applied.stdout).toMatch(/2 to add.*terraform_data\.a: Creat.*Apply complete! Resources: 2 added/s);
  expect(applied.stdout).toContain(
    'name = "first"\nports = tolist([\n  12345678901234567890,\n])\nsecret = <sensitive>',
  );
  expect(applied.stdout).not.toContain("hidden-");

  expect((await checkout.run("plan", "--detailed-exitcode", "--var=ports=[12345678901234567890]")).code).toBe(0);
  expect((await checkout.run("apply", "-destroy", "-auto-approve")).stdout).toContain("2 destroyed");
});

test("an apply prints its outputs as OpenTofu does", async () => {
  const values = {
    shapes: '{ list = tolist([1]), "a set" = toset(["x"]), map = tomap({ k = [] }), absent = tostring(null) }',
    lines: '"one\\n  two\\n"',
    Upper: "1.50",
    absent: "null",
    empty: "[]",
  };
  const outputs = Object.entries(values).map(([name, value]) => `output "${name}" { value = ${value} }\n`);
  const files = { ...CONFIGURATION, "outputs.tf": outputs.join("") };
  const reference = await runChecked(tool("tofu"), ["apply", "-auto-approve", "-no-color"], {
    cwd: temporaryDirectory(files),
    env: { ...baseEnvironment(), ...referenceEnvironment() },
  });
  const ending = (text: string): string => text.slice(text.indexOf("Apply complete!"));
  expect(reference).toContain("Outputs:");
  expect(ending(await new Checkout(plinth, files).ok("apply", "-auto-approve"))).toBe(ending(reference));
});

describe("a plan against an applied state", () => {
  let checkout: Checkout;
  beforeAll(async () => {
    checkout = new Checkout(plinth);
    await checkout.run("apply", "-auto-approve");
  });

  const both = ["-var", "name=x", "-var", "ports=[1]"];
  test.each([
    { name: "-target", args: [...both, "-target=terraform_data.a"], want: { "terraform_data.a": "update" } },
    { name: "-exclude", args: [...both, "-exclude", "terraform_data.a"], want: { "terraform_data.b": "update" } },
    { name: "-replace", args: ["-replace=terraform_data.b"], want: { "terraform_data.b": "delete,create" } },
    { name: "-refresh-only", args: [...both, "-refresh-only"], want: {} },
    { name: "-refresh=false", args: ["-refresh=false", "-input=false", "-no-color"], want: {} },
  ])("honours $name", async ({ args, want }) => {
    const { code, stdout } = await checkout.run("plan", "-json", ...args);
    const lines = jsonLines<Line>(stdout);
    const changes = lines.find(({ type }) => type === "plan")?.plan.resource_changes ?? [];
    const actions = changes.map(({ address, change }) => [address, change.actions.join()]);
    expect(Object.fromEntries(actions.filter(([, action]) => action !== "no-op"))).toEqual(want);
    expect([code, lines.at(-1)?.run.status]).toEqual([0, "planned"]);
  });
});

const outside = join(temporaryDirectory({ "out.tfvars.json": '{"name": "outside"}' }), "out.tfvars.json");
test.each([
  { name: "TF_VAR_", args: [], want: "environment" },
  { name: "a file", args: ["-var-file=in.tfvars"], want: "inside" },
  { name: "a file outside the directory", args: ["-var-file=in.tfvars", "-var-file", outside], want: "outside" },
  { name: "a value after a file", args: ["-var-file=in.tfvars", "-var", "name=a=b"], want: "a=b" },
  { name: "a file after a value", args: ["-var", "name=flag", "-var-file=in.tfvars"], want: "inside" },
])("takes a variable from $name", async ({ args, want }) => {
  const checkout = new Checkout(plinth, { ...CONFIGURATION, "in.tfvars": 'name = "inside"\n' });
  checkout.env.TF_VAR_name = "environment";
  expect((await checkout.run("plan", ...args)).stdout).toContain(`"${want}"`);
});

test("uploads the --root, and passes on only the environment that is named", async () => {
  const checkout = new Checkout(plinth, {
    "live/main.tf": 'module "m" { source = "../shared" }',
    "shared/main.tf": `resource "terraform_data" "a" {
      provisioner "local-exec" { command = "printf '\\\\033[2J<%s|%s>' \\"$NAMED\\" \\"$OTHER\\"" }
    }`,
  });
  Object.assign(checkout.env, { NAMED: "passed", OTHER: "kept" });
  const { stdout } = await checkout.run("apply", "live", "--root", ".", "--env", "NAMED", "-auto-approve");
  expect(stdout).toContain("<passed|>");
  expect(stdout).not.toContain("\u001b");
});

test("prints a failed run's diagnostics", async () => {
  const { code, stderr } = await new Checkout(plinth, { "main.tf": 'output "a" {\n  value = var.nope\n}\n' }).run(
    "plan",
  );
  expect(code).toBe(1);
  expect(stderr).toContain("main.tf line 2");
});

test("finds the token of the local service", async () => {
  const checkout = new Checkout(plinth, { ...CONFIGURATION, ".plinth/admin-token": plinth.token });
  checkout.env.PLINTH_TOKEN = undefined;
  expect((await checkout.run("plan")).code).toBe(0);
});

test.each([
  { name: "an apply without a terminal", args: ["apply"], want: "Pass -auto-approve" },
  { name: "a destroy without a terminal", args: ["destroy"], want: "Pass -auto-approve" },
  {
    name: "an approval that is taken back",
    args: ["apply", "-auto-approve", "-auto-approve=false"],
    want: "Pass -auto-approve",
  },
  { name: "a destroy that only refreshes", args: ["destroy", "-refresh-only", "-auto-approve"], want: "cannot be" },
  { name: "a validation with a target", args: ["validate", "-target=a.b"], want: "checks the whole configuration" },
  { name: "a file that is no plan", args: ["apply", "main.tf"], want: "neither a directory nor a plan" },
  { name: "a plan that cannot be written", args: ["plan", "-out", "no/where"], want: "cannot be written" },
  { name: "a missing directory", args: ["plan", "nowhere"], want: '"nowhere" is not a directory' },
  { name: "a directory outside the root", args: ["plan", "..", "--root", "."], want: "is not inside" },
  { name: "a missing variable file", args: ["plan", "-var-file=nope"], want: '"nope" cannot be read' },
  { name: "a -var without a value", args: ["plan", "-var", "name"], want: "NAME=VALUE" },
  { name: "an unset --env", args: ["plan", "--env", "NOPE"], want: "is not set" },
  { name: "two modes", args: ["plan", "-destroy", "-refresh-only"], want: "cannot be used with" },
  { name: "an unknown flag", args: ["plan", "-lock=false"], want: "unknown option '--lock=false'\nRuns take turns" },
  { name: "a mistyped command", args: ["plna"], want: "Did you mean plan?" },
  { name: "init", args: ["init"], want: "go straight to `plinth plan`" },
  { name: "workspace select", args: ["workspace", "select", "a"], want: "'select'\nSet PLINTH_WORKSPACE" },
  { name: "-chdir", args: ["-chdir=a", "plan"], want: "Name the directory after the command" },
  { name: "an unknown workspace", args: ["output", "-w", "a.b"], want: '"a.b". `plinth workspace list` lists them.' },
  { name: "an unknown run", args: ["runs", "show", "1"], want: '"1". `plinth runs list -all` lists them.' },
  { name: "no workspace", args: ["plan"], env: { PLINTH_WORKSPACE: undefined }, want: "Name the workspace" },
  { name: "a wrong token", args: ["plan"], env: { PLINTH_TOKEN: "wrong" }, want: "Check PLINTH_TOKEN" },
  { name: "a wrong setting", args: ["serve"], env: { PORT: "http" }, want: "PORT must be" },
  { name: "a worker without a database", args: ["worker"], want: "needs DATABASE_URL" },
])("refuses $name", async ({ args, env, want }) => {
  const checkout = new Checkout(plinth);
  Object.assign(checkout.env, env);
  const { code, stderr } = await checkout.run(...args);
  expect(code).toBe(1);
  expect(stderr).toContain(want);
  expect(stderr).not.toContain("    at ");
});

test("uploads nothing from a directory without configuration", async () => {
  const checkout = new Checkout(plinth, { "notes.txt": "", "infra/main.tf": "" });
  expect(await checkout.refused("plan")).toContain('"." has no configuration files');
  expect(await checkout.refused("runs", "list")).toContain("There is no workspace");
});

test("says when there is no service", async () => {
  const checkout = new Checkout(plinth);
  checkout.env.PLINTH_URL = `http://127.0.0.1:${await freePort()}`;
  expect(await checkout.run("plan")).toMatchObject({ code: 1, stderr: expect.stringContaining("Cannot reach Plinth") });
});

test.each([
  { name: "yes", keys: "yes\n", code: 0, status: /applied/ },
  { name: "y", keys: "y\n", code: 1, status: /discarded/ },
  { name: "the end of the input", keys: CTRL_D, code: 1, status: /discarded/ },
  { name: "Ctrl-C", keys: CTRL_C, code: 1, status: /discarded|canceled/ },
])("an approval answered with $name", async ({ keys, code, status }) => {
  const checkout = new Checkout(plinth);
  expect((await checkout.answer(keys, "apply")).code).toBe(code);
  expect(await checkout.statuses()).toEqual([expect.stringMatching(status)]);
});

test("an approved plan is refused once the state has changed", async () => {
  const checkout = new Checkout(plinth);
  const asked = checkout.onTerminal("apply");
  await asked.shows('Only "yes"');
  await checkout.ok("apply", "-auto-approve");
  asked.type("yes\n");
  expect(await asked.finished).toMatchObject({ code: 1, stdout: expect.stringContaining("The state has changed") });
  expect(await checkout.statuses()).toEqual(["applied", "stale"]);
});

test("destroy says what is lost before it asks", async () => {
  const checkout = new Checkout(plinth);
  await checkout.ok("apply", "-auto-approve=true");
  const { code, stdout } = await checkout.answer("yes\n", "destroy", "-target", "terraform_data.b");
  expect(stdout).toContain(`in the workspace ${checkout.workspace}, and destroy 1 object?`);
  expect(code).toBe(0);
  expect(await checkout.ok("destroy", "--auto-approve")).toContain("1 destroyed");
  expect(await checkout.ok("state", "list")).toBe("");
});

test("validate gives the verdict as text, or as the CLIs' JSON", async () => {
  expect(await new Checkout(plinth).ok("validate")).toContain("The configuration is valid.");
  const { code, stdout } = await new Checkout(plinth, { "main.tf": 'output "a" { value = var.nope }' }).run(
    "validate",
    "-json",
  );
  expect(code).toBe(1);
  expect(JSON.parse(stdout)).toMatchObject({
    format_version: "1.0",
    valid: false,
    error_count: 1,
    warning_count: 0,
    diagnostics: [{ severity: "error", range: { filename: "main.tf" } }],
  });
});

test("a client command loads no package but the parser of its flags, and nothing that serves or plans", async () => {
  const hooks = "export function load(url, context, next) { process._rawDebug(url); return next(url, context); }";
  const checkout = new Checkout(plinth, {
    "hooks.mjs": hooks,
    "register.mjs": 'import { register } from "node:module"; register("./hooks.mjs", import.meta.url);',
  });
  checkout.env.NODE_OPTIONS = "--import ./register.mjs";
  const loaded = (await checkout.run("workspace", "list")).stderr.split("\n");
  expect(loaded).toContainEqual(expect.stringContaining("/client/client.js"));
  const heavy =
    /node_modules\/(?!commander)|dist\/(agent|runner|check|service\/(api|runs|settings)|engine\/(?!render\/lines))/;
  expect(loaded.filter((url) => heavy.test(url))).toEqual([]);
});

test("a long operation is recalled in a pipe, and Ctrl-C cancels its apply", async () => {
  const checkout = new Checkout(plinth, sleeping(600));
  const applying = checkout.start("apply", "-auto-approve");
  const reminder = /nowasleep.*^terraform_data\.slow: Still creating\.\.\. \[\w+ elapsed\]$/ms;
  await applying.until("the provisioner has run for long", () => reminder.test(applying.stdout));
  expect(await applying.stop("SIGINT")).toMatchObject({ code: 1, stderr: expect.stringContaining("was canceled") });
  expect(await checkout.statuses()).toEqual(["canceled"]);
});

test("follows a run across a restart of the service", async () => {
  const applying = new Checkout(plinth, sleeping(1)).start("apply", "-auto-approve");
  await applying.until("the provisioner runs", () => applying.stdout.includes("nowasleep"));
  await plinth.restart("SIGTERM");
  const { code, stdout } = await applying.finished;
  expect([code, stdout.split("nowasleep").length - 1]).toEqual([0, 1]);
});
