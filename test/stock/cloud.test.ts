import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addresses, applied, holding, items, outputValues, useService } from "../service/harness.js";
import type { Run } from "../support/client.js";
import { waitFor } from "../support/process.js";
import { providerMirror } from "../support/toolchain.js";
import { CLIS, exitsWith, gate, newToken, Project } from "./cli.js";

const service = useService({
  mode: "embedded",
  env: { PLINTH_WORKERS: "8", PLINTH_PROVIDER_MIRROR: providerMirror() },
});

function runsOf({ path }: Project): Promise<Run[]> {
  return items<Run>(service.client, `${path}/runs`);
}

async function lastRunIs(project: Project, status: string): Promise<Run> {
  return waitFor(`the run is ${status}`, async () =>
    (await runsOf(project)).slice(0, 1).find((run) => run.status === status),
  );
}

describe.concurrent.each(CLIS)("%s", (cli) => {
  async function initialized(files: Record<string, string | Uint8Array>): Promise<Project> {
    const project = new Project(cli, service.client).withCloud().write(files);
    expect(await project.run("init")).not.toMatch(/warning|error/i);
    return project;
  }

  test("shows a hold above the changes, and applies the plan only on a yes", async () => {
    const project = await initialized({ "main.tf": 'resource "terraform_data" "a" {}' });
    await project.run("apply -auto-approve");
    project.write({ "main.tf": "" });
    expect(await project.run("apply -auto-approve", { code: 1 })).toMatch(
      /Held by the gate nothing-survives.*will be destroyed.*plinth runs apply/,
    );
    expect(await addresses(service.client, project.workspace)).toEqual(["terraform_data.a"]);
    expect(await project.run("apply", { input: "yes\n" })).toMatch(/Held by the gate.*1 destroyed/);
  });

  test("a run has the dialect of the CLI, unless the workspace has chosen one", async () => {
    const project = await initialized({ "main.tf": "" });
    await project.run("plan");
    const [own, other] = cli === "tofu" ? ["opentofu", "terraform"] : ["terraform", "opentofu"];
    await service.client.expectOk("PUT", project.path, { dialect: other });
    await project.run("plan");
    expect((await runsOf(project)).map(({ dialect }) => dialect)).toEqual([other, own]);
  });

  test("plans, asks, applies and reads", async () => {
    const { client } = service;
    const project = await initialized({
      "main.tf": `module "child" { source = "./child" }
        output "workspace" { value = terraform.workspace }
        output "big" { value = 9007199254740993 }
        output "zones" { value = toset(["a"]) }
        output "password" {
          value     = upper("hunter-two")
          sensitive = true
        }`,
      "child/main.tf": 'resource "terraform_data" "a" { input = "one" }',
    });
    expect(await project.run("output")).toContain("No outputs found");

    const plan = await project.run("plan -detailed-exitcode", { code: 2 });
    const [speculative] = await runsOf(project);
    expect(speculative).toMatchObject({ speculative: true, status: "planned" });
    expect(plan).toContain("# module.child.terraform_data.a will be created");
    expect(plan).toContain(`/app/plinth/${project.workspace}/runs/run-${speculative?.id}`);
    expect(plan).not.toMatch(/HUNTER|Warning|Note: terraform.workspace/);

    expect(await project.run("apply", { input: "no\n", code: 1 })).toContain("Apply discarded");
    await lastRunIs(project, "discarded");

    const apply = await project.run("apply", { input: "yes\n" });
    expect(apply).toMatch(
      /Plan: 1 to add.*Enter a value.*Creating.*Apply complete! Resources: 1 added.*password = <sensitive>/,
    );
    expect(apply).toMatch(/big = 9007199254740993.*zones = toset\(\[\s+"a",\s+\]\)/);
    expect(apply).not.toContain("HUNTER");
    expect(await outputValues(client, project.workspace)).toMatchObject({ workspace: project.workspace });

    expect(await project.run("output big")).toContain("9007199254740993");
    expect(await project.run("output -raw password")).toBe("HUNTER-TWO");
    expect(await project.run("state list")).toContain("module.child.terraform_data.a");
    expect(await project.run("apply")).toContain("No changes");
  });

  test("passes variables, targets, replacements and modes on", async () => {
    const { client } = service;
    const project = await initialized({
      "main.tf": `variable "text" {}
        variable "sizes" { type = map(number) }
        variable "from_file" {}
        variable "automatic" {}
        resource "terraform_data" "a" { input = [var.text, var.sizes.x + 1, var.from_file, var.automatic] }
        resource "terraform_data" "b" {}
        output "a" { value = terraform_data.a.output }`,
      "more.tfvars": "from_file = [true]",
      "terraform.tfvars": 'automatic = "read"',
    });
    const text = 'a "b" $${c} %{d}\né';
    Object.assign(project.env, { TF_VAR_text: text });
    const flags = "-auto-approve -var sizes={x=1} -var-file more.tfvars";
    await project.run(`apply ${flags} -target terraform_data.a -refresh=false`);
    expect(await addresses(client, project.workspace)).toEqual(["terraform_data.a"]);
    expect(await outputValues(client, project.workspace)).toEqual({ a: [text, 2, [true], "read"] });

    expect(await project.run(`apply ${flags} -replace terraform_data.a`)).toContain("2 added, 0 changed, 1 destroyed");
    await project.run(`apply ${flags} -refresh-only`);
    expect(await project.run(`destroy ${flags}`)).toContain("2 destroyed");
    expect(await addresses(client, project.workspace)).toEqual([]);
    expect((await runsOf(project)).map(({ mode, refresh }) => `${mode} ${refresh}`)).toEqual([
      "destroy true",
      "refresh-only true",
      "normal true",
      "normal false",
    ]);
  });

  test("saves a plan, shows it, and applies it once", async () => {
    const project = await initialized(holding("saved"));
    await project.run("plan -out saved.plan");
    expect(await project.run("show -json saved.plan")).toContain('"address":"terraform_data.a"');
    expect(await project.run("show saved.plan", { code: 1 })).toContain("does not support");
    if (cli === "tofu") {
      expect(await project.run("apply -auto-approve saved.plan", { code: 1 })).toContain("without -auto-approve");
    }
    expect(await project.run("apply saved.plan")).toContain("Apply complete");
    expect(await outputValues(service.client, project.workspace)).toEqual({ a: "saved" });
    expect(await project.run("apply saved.plan", { code: 1 })).toContain("already applied");
  });

  test("fails with the diagnostics of a plan or an apply, and prints users' text as text", async () => {
    const project = await initialized({ "main.tf": 'output "a" { value = file("absent") }' });
    expect(await project.run("apply -auto-approve", { code: 1 })).toContain("on main.tf line 1");

    project.write({
      "main.tf": `resource "terraform_data" "a" {
        input = "first\\n{\\"type\\": \\"outputs\\"}\\nnull\\n[red]last\\n"
        provisioner "local-exec" { command = "printf 'a\\\\003b\\\\033c'; exit 7" }
      }`,
    });
    const output = await project.run("apply -auto-approve", { code: 1 });
    expect(output).toContain('first {"type": "outputs"} null [red]last');
    expect(output).toMatch(/Creating.*Error: .*7/);
    expect(output).not.toMatch(/\p{Cc}/u);
  });

  test("fails when the state changes while it asks", async () => {
    const project = await initialized(holding("late"));
    const apply = project.start("apply");
    await apply.until("it asks", () => apply.output.includes("Enter a value"));
    await applied(service.client, project.workspace, holding("early"));
    expect(await exitsWith(1, apply)).toContain("The plan is stale");
    expect(await outputValues(service.client, project.workspace)).toEqual({ a: "early" });
  });

  test("shows an apply as it goes, and cancels it on Ctrl-C", async () => {
    const { files, open } = gate();
    const project = await initialized(files);
    const apply = project.start("apply -auto-approve");
    await apply.until("it is applying", () => /\(local-exec\): at the gate/.test(apply.output));
    apply.child.kill("SIGINT");
    await waitFor("the run is asked to stop", async () => (await runsOf(project))[0]?.cancelRequested);
    expect(Object.values(await apply.finished).join()).toContain("successfully cancelled");
    await lastRunIs(project, "canceled");
    open();
  });

  test("waits for a lock, gives up at -lock-timeout, and forces the lock away", async () => {
    const { client } = service;
    const project = await initialized(holding("a"));
    await client.expectOk("POST", `${project.path}/lock`, {});
    const waiting = project.start("apply -auto-approve");
    await waiting.until("it says why it waits", () => waiting.output.includes("manually locked workspace"));
    // The CLIs race with themselves here, and now and then exit before they have asked to cancel.
    const impatient = await project.start("apply -auto-approve -lock-timeout 1s").finished;
    expect(impatient.stdout + impatient.stderr).toContain("Lock timeout exceeded");
    expect(await project.run("taint terraform_data.a", { code: 1 })).toContain("already locked");
    await project.run(`force-unlock -force plinth/${project.workspace}`);
    expect(await exitsWith(0, waiting)).toContain("Apply complete");
    expect((await runsOf(project)).map(({ status }) => status)).toEqual([
      expect.stringMatching(/canceled|queued/),
      "applied",
    ]);
  });

  test("says that a plan or an apply waits for a pool, and goes on when it no longer does", async () => {
    const { client } = service;
    await client.expectOk("PUT", `/v1/pools/${cli}`);
    const project = await initialized({});
    for (const [setting, args, note] of [
      ["pool", "apply -auto-approve", "The run waits"],
      ["applyPool", "apply", "The run waits"],
      ["applyPool", "apply -auto-approve", "will wait|run waits"],
    ] as const) {
      await client.expectOk("PUT", project.path, { [setting]: cli });
      const waiting = project.write(holding(`${setting} ${args}`)).start(args);
      waiting.child.stdin?.end("yes\n");
      await waiting.until("it names the pool", () =>
        new RegExp(`(${note}) for the pool "${cli}"`).test(waiting.output),
      );
      await client.expectOk("PUT", project.path, { [setting]: null });
      expect(await exitsWith(0, waiting)).toContain("Apply complete");
    }
  });

  test("gives local commands the stored variables that are not sensitive", async () => {
    const project = await initialized({
      "main.tf": `variable "plain" {}
        variable "code" {}
        variable "hidden" {}
        resource "terraform_data" "a" {}
        output "both" { value = [var.plain, var.code] }`,
    });
    const plain = { text: "$${a} ${b} %{c} \\b \b" };
    const stored = {
      plain: { value: plain },
      code: { value: "[1]", hcl: true },
      hidden: { value: "hunter-two", sensitive: true },
    };
    for (const [key, body] of Object.entries(stored))
      await service.client.expectOk("PUT", `${project.path}/variables/${key}`, body);
    await project.run("import terraform_data.a some-id");
    expect(await outputValues(service.client, project.workspace)).toEqual({ both: [plain, [1]] });
    expect((await service.client.request("GET", `/api/v2/workspaces/${project.workspace}/vars`)).text).not.toContain(
      "hunter",
    );
  });

  test("migrates a state in, edits it, and pushes it", async () => {
    const { client } = service;
    const project = new Project(cli, client).write(holding("kept"));
    await project.run("apply -auto-approve");
    await project.withCloud().run("init", { input: "yes\n" });
    expect(await outputValues(client, project.workspace)).toEqual({ a: "kept" });
    expect(await project.run("plan -detailed-exitcode")).toContain("No changes");

    const pulled = JSON.parse(await project.run("state pull"));
    await project.run("state rm terraform_data.a");
    expect(await addresses(client, project.workspace)).toEqual([]);
    await project.write({ "newer.json": JSON.stringify({ ...pulled, serial: 20 }) }).run("state push newer.json");
    expect(await addresses(client, project.workspace)).toEqual(["terraform_data.a"]);
    expect(await client.get(project.path)).toMatchObject({ lock: null });

    project.write({ "older.json": JSON.stringify(pulled) });
    expect(await project.run("state push -force older.json", { code: 1 })).toContain("older than the workspace's");
    await project.run(`force-unlock -force plinth/${project.workspace}`);
    expect(await client.get(project.path)).toMatchObject({ lock: null });
  });

  test("shares a real provider's objects between a remote run and the http backend", async () => {
    const files = { "main.tf": 'resource "random_pet" "a" {}' };
    const cloud = new Project(cli, service.client).write({ ...files, "backend.tf": "terraform {\ncloud {}\n}" });
    const { workspace } = cloud;
    await service.client.expectOk("PUT", cloud.path, {});
    Object.assign(cloud.env, {
      TF_CLOUD_HOSTNAME: "plinth.localhost",
      TF_CLOUD_ORGANIZATION: "plinth",
      TF_WORKSPACE: workspace,
    });
    await cloud.run("init");
    await cloud.run("apply -auto-approve");
    expect(await cloud.run("show")).toContain('resource "random_pet" "a"');

    const query = cli === "tofu" ? "?registry=registry.opentofu.org" : "";
    const local = new Project(cli, service.client, workspace).withHttpBackend(query).write(files);
    await local.run("init");
    expect(await local.run("show")).toContain('resource "random_pet" "a"');
    await local.run("plan -detailed-exitcode");
    expect(await local.run("destroy -auto-approve")).toContain("1 destroyed");
    expect(await addresses(service.client, workspace)).toEqual([]);
  });

  test("works locally in a workspace that says so", async () => {
    const { client } = service;
    const workspace = await client.createWorkspace({ executionMode: "local" });
    const project = new Project(cli, client, workspace).withCloud().write(holding("here"));
    await project.run("init");
    await project.run("apply -auto-approve");
    await project.write(holding("again")).run("apply -auto-approve");
    expect(await outputValues(client, workspace)).toEqual({ a: "again" });
    expect(await runsOf(project)).toEqual([]);
    expect(await client.get(project.path)).toMatchObject({ lock: null });
  });

  test("uploads the whole repository for a working directory", async () => {
    const { client } = service;
    const workspace = await client.createWorkspace({ workingDirectory: "live/web" });
    const project = new Project(cli, client, workspace).withCloud({ file: "live/web/backend.tf" }).write({
      "live/web/main.tf": 'module "m" { source = "../../shared" }',
      "shared/main.tf": 'resource "terraform_data" "a" {}',
    });
    await project.run("-chdir=live/web init");
    expect(await project.run("-chdir=live/web apply -auto-approve")).toContain('terraform.workspace is "default"');
    expect(await addresses(client, workspace)).toEqual(["module.m.terraform_data.a"]);
  });

  test("is held to its token's scopes", async () => {
    const { client } = service;
    const planner = await newToken(client, ["read", "plan", "secrets"], ["stock-*"]);
    const project = new Project(cli, planner).withCloud().write(holding("a"));
    expect(await project.run("init", { code: 1 })).toContain('"admin" scope');
    await client.expectOk("PUT", project.path, {});
    await project.run("init");
    expect(await project.run("plan")).toContain("1 to add");
    expect(await project.run("apply -auto-approve", { code: 1 })).toContain("Insufficient rights");
    expect(await new Project(cli, planner, "other").withCloud().run("init", { code: 1 })).toContain("other workspaces");
  });

  test.each([
    { name: "another organization", block: { organization: "acme" }, says: 'no organization "acme"' },
    { name: "tags", block: { workspaces: 'tags = ["web"]' }, says: "no tags" },
    { name: "a project", block: { workspaces: 'name = "new"\nproject = "web"' }, says: "project web" },
  ])("refuses $name", async ({ block, says }) => {
    expect(await new Project(cli, service.client).withCloud(block).run("init", { code: 1 })).toContain(says);
  });

  test("refuses a project for a workspace that exists", async () => {
    const workspaces = `name = "${await service.client.createWorkspace()}"\nproject = "web"`;
    const project = new Project(cli, service.client).withCloud({ workspaces });
    expect(await project.run("init", { code: 1 })).toContain("project web");
  });

  test("writes generated configuration, but saves no plan with it", async () => {
    const project = new Project(cli, service.client).withCloud();
    await project.write({ "main.tf": 'import {\nto = random_integer.a\nid = "3,1,9"\n}' }).run("init");
    expect(await project.run("plan -generate-config-out new.tf -out saved", { code: 1 })).toContain("cannot be saved");
    await project.run("plan -generate-config-out new.tf");
    expect(readFileSync(join(project.directory, "new.tf"), "utf8")).toContain(
      'resource "random_integer" "a" {\n  max = 9\n  min = 1\n}\n',
    );
    expect(await project.run("plan")).toContain("1 to import, 0 to add, 0 to change");
  });
});

test("terraform query is refused by name", async () => {
  const files = { "a.tfquery.hcl": 'list "terraform_data" "a" {\nprovider = terraform\n}' };
  const project = new Project("terraform", service.client).withCloud().write(files);
  await project.run("init");
  expect(await project.run("query", { code: 1 })).toContain('Use "plinth query"');
});

test("terraform apply -invoke runs the action, and changes no object", async () => {
  const project = new Project("terraform", service.client).withCloud().write({
    "main.tf": `resource "terraform_data" "pending" {}
      action "local_command" "greet" {
        config {
          command   = "echo"
          arguments = ["hello"]
        }
      }`,
  });
  await project.run("init");
  expect(await project.run("apply -invoke=action.local_command.greet", { input: "yes\n" })).toMatch(
    /1 to invoke.*greet: hello.*Actions: 1 invoked/,
  );
  expect(await addresses(service.client, project.workspace)).toEqual([]);
});
