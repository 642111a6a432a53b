// What the stock CLIs would obey in a directory: the selected workspace, and a local state.
import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { baseEnvironment, type Plinth, startPlinth } from "../support/plinth.js";
import { type Files, writeFiles } from "../support/temporary.js";
import { referenceEnvironment, tool } from "../support/toolchain.js";
import { Checkout } from "./checkout.js";

let plinth: Plinth;
beforeAll(async () => {
  plinth = await startPlinth({ mode: "embedded" });
});
afterAll(() => plinth?.stop());

function runTofu({ directory }: Checkout, ...args: string[]): void {
  execFileSync(tool("tofu"), args, { cwd: directory, env: { ...baseEnvironment(), ...referenceEnvironment() } });
}

/** Runs the `plinth` commands that a refusal gives on lines of their own. */
async function followRemedy(checkout: Checkout, refusal: string): Promise<void> {
  for (const [, command = ""] of refusal.matchAll(/^ {2}plinth (.*)$/gm)) await checkout.ok(...command.split(" "));
}

const BY_WORKSPACE = 'resource "terraform_data" "a" { count = terraform.workspace == "prod" ? 3 : 1 }';
const PLAIN = 'resource "terraform_data" "a" {}';
const CLOUD = 'terraform {\n cloud {\n organization = "o"\n workspaces { name = "prod" }\n }\n}';

describe("terraform.workspace", () => {
  test("stops a run that TF_WORKSPACE contradicts, until the setting agrees", async () => {
    const checkout = new Checkout(plinth, { "main.tf": `\n${BY_WORKSPACE}` });
    const { workspace } = checkout;
    checkout.env.TF_WORKSPACE = "prod";
    const refusal = await checkout.refused("apply", "-auto-approve");
    expect(refusal).toContain(`is "default" in the workspace ${workspace}, but TF_WORKSPACE says "prod"`);
    expect(refusal).toContain("reads it in main.tf line 2");
    expect(refusal).toContain(`plinth workspace create ${workspace} -terraform-workspace prod`);
    await checkout.ok("workspace", "create", workspace, "-terraform-workspace", "prod");
    expect(await checkout.ok("apply", "-auto-approve")).toContain("3 added");

    checkout.env.TF_WORKSPACE = "default";
    expect(await checkout.refused("destroy", "-auto-approve")).toContain('TF_WORKSPACE says "default"');
    checkout.env.TF_WORKSPACE = "";
    await checkout.ok("plan", "-detailed-exitcode");
  });

  test("suspects -w before the setting of a workspace that has objects, or whose name is a typo", async () => {
    const checkout = new Checkout(plinth, { "main.tf": BY_WORKSPACE });
    await checkout.ok("workspace", "create", "staging", "-terraform-workspace", "staging");
    await checkout.ok("apply", "-w", "staging", "-auto-approve");
    checkout.env.TF_WORKSPACE = "prod";
    expect(await checkout.refused("apply", "-w", "staging", "-auto-approve")).toMatch(
      /Check that -w .* unset TF_WORKSPACE.*made with "staging", so changing the setting may replace them.*update staging/s,
    );
    checkout.env.TF_WORKSPACE = "staging";
    expect(await checkout.refused("apply", "-w", "stagign", "-auto-approve")).toMatch(
      /no workspace stagign\. .* one typo from staging\. Check -w.*workspace create stagign/s,
    );
  });

  test("stops a run that `tofu workspace select` contradicts, unless TF_WORKSPACE overrides it", async () => {
    const checkout = new Checkout(plinth, { "main.tf": BY_WORKSPACE });
    runTofu(checkout, "workspace", "new", "prod");
    expect(await checkout.refused("plan")).toContain('`workspace select` (in .terraform/environment) says "prod"');
    checkout.env.TF_WORKSPACE = "default";
    expect(await checkout.ok("plan")).toContain("1 to add");
  });

  const installed = JSON.stringify({
    Modules: [{ Key: "m", Source: "git::https://example.invalid/m.git", Dir: ".terraform/modules/m" }],
  });
  const remoteCall = 'module "m" { source = "git::https://example.invalid/m.git" }';
  test.each<{ name: string; files: Files; env?: Record<string, string>; want: string }>([
    { name: "a cloud block", files: { "main.tf": BY_WORKSPACE, "c.tf": CLOUD }, env: {}, want: "the cloud block says" },
    {
      name: "a cloud block in JSON",
      files: { "main.tf": BY_WORKSPACE, "c.tf.json": '{"terraform": {"cloud": {"workspaces": {"name": "prod"}}}}' },
      env: {},
      want: 'the cloud block says "prod"',
    },
    {
      name: "a selection in TF_DATA_DIR",
      files: { "main.tf": BY_WORKSPACE, "data/environment": "prod\r\n" },
      env: { TF_DATA_DIR: "data" },
      want: '(in data/environment) says "prod"',
    },
    {
      name: "tofu.workspace in a child's child",
      files: {
        "main.tf": 'module "a" { source = "./a" }',
        "a/main.tf": 'module "b" { source = "../b" }',
        "b/main.tf": 'output "o" { value = "in-${tofu.workspace}" }',
      },
      want: "reads it in b/main.tf line 1",
    },
    {
      name: "a read in a nested block in JSON",
      files: { "main.tf.json": '{"provider": {"aws": {"default_tags": {"tags": {"env": "${terraform.workspace}"}}}}}' },
      want: "reads it in main.tf.json line 1",
    },
    {
      name: "a read in a module's source",
      files: { "main.tf": 'module "a" { source = "./${terraform.workspace}" }', "default/main.tf": "" },
      want: "reads it in main.tf line 1",
    },
    {
      name: "a read in an installed module",
      files: {
        "main.tf": remoteCall,
        ".terraform/modules/modules.json": installed,
        ".terraform/modules/m/main.tf": BY_WORKSPACE,
      },
      want: "reads it in .terraform/modules/m/main.tf line 1",
    },
    { name: "a module that is not here", files: { "main.tf": remoteCall }, want: '"m" in main.tf line 1 may read it' },
  ])("stops for $name", async ({ files, env = { TF_WORKSPACE: "prod" }, want }) => {
    const checkout = new Checkout(plinth, files);
    Object.assign(checkout.env, env);
    expect(await checkout.refused("plan")).toContain(want);
  });

  test("does not matter to a configuration that only mentions it", async () => {
    const text = `${PLAIN}\n# terraform.workspace\noutput "o" { value = "terraform.workspace" }`;
    const checkout = new Checkout(plinth, { "main.tf": text, "c.tf": CLOUD, "unused/main.tf": BY_WORKSPACE });
    checkout.env.TF_WORKSPACE = "prod";
    expect(await checkout.ok("plan")).toContain("1 to add");
  });
});

describe("a local state", () => {
  const backend = (settings: string): string => `terraform {\n backend "local" {\n${settings}\n}\n}`;

  test.each([
    { path: "terraform.tfstate", block: "", before: [] },
    { path: "terraform.tfstate.d/prod/terraform.tfstate", block: "", before: ["workspace new prod"] },
    { path: "states/net.json", block: backend('path = "states/net.json"'), before: ["init"] },
    { path: "given.json", block: backend(""), before: ["init -backend-config=path=given.json"] },
    {
      path: "all/prod/terraform.tfstate",
      block: backend('workspace_dir = "all"'),
      before: ["init", "workspace new prod"],
    },
  ])("in $path stops the first run, until it is imported as the refusal says", async ({ path, block, before }) => {
    const checkout = new Checkout(plinth, { "main.tf": `${BY_WORKSPACE}\n${block}` });
    for (const command of [...before, "apply -auto-approve"]) runTofu(checkout, ...command.split(" "));
    const refusal = await checkout.refused("apply", "-auto-approve");
    expect(refusal).toContain(`has no state, but "${path}" holds objects`);
    await followRemedy(checkout, refusal);
    await checkout.ok("plan", "-detailed-exitcode");
  });

  const state = (mode: string): string => JSON.stringify({ version: 4, resources: [{ mode, instances: [{}] }] });

  test("is found by a backend's path in a checkout that was never initialized", async () => {
    const files = { "net/main.tf": backend('path = "../net.json"'), "net.json": state("managed") };
    const checkout = new Checkout(plinth, files);
    await checkout.ok("workspace", "create");
    const refusal = await checkout.refused("plan", "net");
    expect(refusal).toContain(`Import it:\n  plinth state push net.json -w ${checkout.workspace}\n`);
    await checkout.ok("validate", "net");
  });

  test("is offered to a misspelt workspace only after the name that may be meant", async () => {
    const checkout = new Checkout(plinth, { "main.tf": PLAIN, "terraform.tfstate": state("managed") });
    await checkout.ok("workspace", "create", "stray");
    const want = /one typo from stray\. Check -w.*state push.*both would own the same objects/s;
    expect(await checkout.refused("plan", "-w", "strey")).toMatch(want);
    await checkout.ok("workspace", "create", "strey");
    expect(await checkout.refused("plan", "-w", "strey")).toMatch(want);
  });

  test("is offered along with every other that holds objects, whichever is selected", async () => {
    const checkout = new Checkout(plinth, {
      "main.tf": PLAIN,
      ".terraform/environment": "dev",
      "terraform.tfstate.d/dev/terraform.tfstate": state("managed"),
      "terraform.tfstate.d/prod/terraform.tfstate": state("managed"),
      "terraform.tfstate.d/bare/terraform.tfstate": state("data"),
    });
    const refusal = await checkout.refused("plan");
    for (const name of ["dev", "prod"]) {
      expect(refusal).toContain(`-terraform-workspace ${name}\n  plinth state push terraform.tfstate.d/${name}/`);
    }
    expect(refusal).not.toContain("bare");
  });

  test("that is cut off stops the run too", async () => {
    const checkout = new Checkout(plinth, { "main.tf": PLAIN, "terraform.tfstate": state("managed").slice(0, -9) });
    expect(await checkout.refused("plan")).toContain("cannot be read, and may hold objects");
  });

  test("that is encrypted is called so", async () => {
    const encrypted = JSON.stringify({ meta: {}, encrypted_data: "AAAA", encryption_version: "v0" });
    const checkout = new Checkout(plinth, { "main.tf": PLAIN, "terraform.tfstate": encrypted });
    expect(await checkout.refused("plan")).toContain("is encrypted, and may hold objects");
  });

  test("without objects, or of another CLI workspace, stops nothing", async () => {
    const checkout = new Checkout(plinth, {
      "main.tf": PLAIN,
      "terraform.tfstate": "",
      "terraform.tfstate.backup": state("managed"),
      "terraform.tfstate.d/stage/terraform.tfstate": state("data"),
    });
    await checkout.ok("plan");
    writeFiles(checkout.directory, { "terraform.tfstate.d/prod/terraform.tfstate": state("managed") });
    expect(await checkout.refused("plan")).toContain("-terraform-workspace prod");
    await checkout.ok("workspace", "update", "-terraform-workspace", "stage");
    await checkout.ok("plan");
  });
});
