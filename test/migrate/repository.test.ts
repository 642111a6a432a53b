// What `plinth migrate` makes of a repository, whatever its backends. These roots have local states.
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { completedManifest } from "../../src/cli/migrate/manifest-writer.js";
import { stateWith } from "../providers/builtin/cloud-support.js";
import { type Plinth, startPlinth } from "../support/plinth.js";
import { temporaryDirectory, writeFiles } from "../support/temporary.js";
import { APPLY, FINDS_GROWN, ROOT, Team, withBlock } from "./team.js";

let plinth: Plinth;
beforeAll(async () => {
  plinth = await startPlinth({ mode: "embedded" });
});
afterAll(() => plinth?.stop());

/** A root with the output `name`, and its state, whose lineage is its name. */
function named(directory: string, path = "terraform.tfstate", block = ""): Record<string, string> {
  return {
    [`${directory}/main.tf`]: `terraform {\n${block}\n}\noutput "name" { value = "${directory}" }`,
    [`${directory}/${path}`]: stateWith(directory).replace('"lineage":"l"', `"lineage":"${directory}"`),
  };
}

test("gives each CLI workspace its own, and follows readers through modules and for_each", async () => {
  const team = new Team(plinth, {
    "live/net/main.tf": ROOT,
    "live/net/vars/prod.tfvars": "size = 2",
    "live/app/main.tf": `module "read" {
  source   = "../../modules/read"
  for_each = toset(["prod"])
  names    = [each.key]
}
output "sizes" { value = module.read }`,
    "modules/read/main.tf": `variable "names" {}
data "terraform_remote_state" "net" {
  for_each  = toset(var.names)
  backend   = "local"
  workspace = each.value
  config    = { workspace_dir = "../net/terraform.tfstate.d" }
}
output "sizes" { value = [for each in data.terraform_remote_state.net : each.outputs.size] }`,
    "modules/unused/main.tf": ROOT,
  });
  await team.tofu("live/net", "workspace new dev", APPLY, "workspace new prod", `${APPLY} -var-file=vars/prod.tfvars`);
  await team.tofu("live/app", "init", APPLY);

  const refusal = await team.answer("no\n", "migrate", "-no-color");
  expect(refusal.stdout.replaceAll("\r", "")).toContain(`net-prod (live/net)
  create the workspace
  set terraform.workspace to "prod"
  plan it with vars/prod.tfvars
  import serial 1 from local (workspace_dir = "live/net/terraform.tfstate.d", workspace = "prod")
  answer the readers of that state
  share its outputs with app
modules/unused is passed over`);
  expect([refusal.code, existsSync(join(team.directory, "plinth.yaml"))]).toEqual([1, false]);
  expect(await team.json("workspace", "list")).toEqual([]);

  const { code, stdout } = await team.answer("yes\n", "migrate");
  expect([code, stdout.match(/imported +no changes/g)?.length]).toEqual([0, 3]);
  // The closing plans are not sent the states.
  expect(stdout).not.toContain("Sent, although");
  expect(team.read("plinth.yaml").replace(/^#.*\s+/, "")).toBe(`workspaces:
  app:
    directory: live/app
  net-dev:
    directory: live/net
    terraformWorkspace: dev
  net-prod:
    directory: live/net
    terraformWorkspace: prod
    varFiles: [vars/prod.tfvars]
    shareOutputsWith: [app]
`);
  await team.grow("live/net", "net-prod", 3);
  // With nothing to change there is no question, and the reader gets the workspace's outputs.
  const again = await team.run("migrate", "live/app", "-detailed-exitcode");
  expect(again).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/nothing to change.*app +up to date +changes/s),
  });
}, 180_000);

test("overwrites neither a newer state, nor one that has changed too, nor another", async () => {
  const team = new Team(plinth, { "db/main.tf": ROOT });
  const path = "db/terraform.tfstate";
  await team.tofu("db", APPLY);
  expect(await team.migrate()).toEqual(["db: imported"]);
  await team.tofu("db", `${APPLY} -var size=0`);
  expect(await team.migrate("--out")).toEqual(["db: newer in the backend"]);
  expect(await team.migrate()).toEqual(["db: imported, changes"]);
  await team.grow("db", "db");
  expect(await team.migrate()).toEqual(["db: newer in Plinth, changes"]);

  const imported = team.bytes(path);
  const neitherWay = async (message: string): Promise<void> => {
    const before = [team.read(path), await plinth.client.get("/v1/workspaces/db/state")];
    for (const args of [[], ["--out"]]) expect(await team.migrate(...args)).toEqual([expect.stringContaining(message)]);
    expect([team.read(path), await plinth.client.get("/v1/workspaces/db/state")]).toEqual(before);
  };
  await team.tofu("db", APPLY, `${APPLY} -var size=3`);
  await neitherWay("have both changed");
  await team.grow("db", "db", 4);
  await team.grow("db", "db", 2);
  await neitherWay("have both changed");
  writeFiles(team.directory, { [path]: stateWith("other") });
  await neitherWay("They are different states");

  writeFiles(team.directory, { [path]: imported, "db/.terraform.tfstate.lock.info": "{}" });
  expect(await team.migrate("--out")).toEqual([expect.stringContaining("The state is locked")]);
  rmSync(join(team.directory, "db/.terraform.tfstate.lock.info"));
  expect(await team.migrate("--out")).toEqual(["db: pushed"]);
  expect(team.bytes(`${path}.backup`)).toEqual(imported);
  // What `tofu` builds on a pushed state can come in again.
  await team.tofu("db", FINDS_GROWN, `${APPLY} -var size=3`);
  expect(await team.migrate()).toEqual(["db: imported, changes"]);
}, 180_000);

test("does not empty a backend's state for a workspace that only forgot its objects", async () => {
  const team = new Team(plinth, { "old/main.tf": ROOT });
  const path = "old/terraform.tfstate";
  await team.tofu("old", APPLY);
  expect(await team.migrate()).toEqual(["old: imported"]);
  const before = team.read(path);
  const keepsObjects = async (version: number): Promise<void> => {
    const remedy = new RegExp(`forgot its objects in version ${version},.*state rollback ${version - 1} -w old`, "s");
    expect(await team.migrate("--out")).toEqual([expect.stringMatching(remedy)]);
    expect(team.read(path)).toBe(before);
  };
  await team.ok("apply", "old", "-auto-approve", "-var", "size=2");
  await plinth.client.expectOk("POST", "/v1/workspaces/old/runs?wait=60", {
    mode: "destroy",
    forget: true,
    autoApply: true,
  });
  await keepsObjects(3);
  // A pipeline that nobody has stopped makes other objects.
  await team.grow("old", "old");
  await keepsObjects(3);
  await team.ok("state", "rollback", "2", "-w", "old", "-auto-approve");
  await team.ok("state", "rm", "terraform_data.a", "-w", "old", "-auto-approve");
  await keepsObjects(6);
  await team.ok("state", "rollback", "5", "-w", "old", "-auto-approve");
  expect(await team.migrate("--out")).toEqual(["old: pushed"]);
  await team.tofu("old", FINDS_GROWN);

  await team.ok("destroy", "old", "-auto-approve");
  expect(await team.migrate("--out")).toEqual(["old: pushed"]);
  expect(JSON.parse(team.read(path)).resources).toEqual([]);
  await team.ok("workspace", "delete", "old", "-auto-approve");
  expect(await team.migrate("--out")).toEqual([expect.stringContaining("If it is retired, remove its entry")]);
}, 180_000);

test("names what is wrong with each root, and moves the others", async () => {
  const record = { backend: { type: "local", config: { path: "other.tfstate" } } };
  const team = new Team(plinth, {
    ...named("by-hand"),
    "consul/main.tf": withBlock('backend "consul" { path = "a" }'),
    "damaged/main.tf": ROOT,
    "damaged/terraform.tfstate": '{"version": 3}',
    ...named("good"),
    ...named("needs-value"),
    "needs-value/more.tf": 'variable "region" {}',
    "partial/main.tf": withBlock('backend "s3" { key = "a" }'),
    ...named("stale", "a.tfstate", 'backend "local" { path = "a.tfstate" }'),
    "stale/.terraform/terraform.tfstate": JSON.stringify(record),
    "syntax/main.tf": "resource {",
    "taken/main.tf": ROOT,
    ...named("twin-a", "../twin.tfstate", 'backend "local" { path = "../twin.tfstate" }'),
    ...named("twin-b", "../twin.tfstate", 'backend "local" { path = "../twin.tfstate" }'),
  });
  for (const [name, file] of [
    ["manual", "by-hand/terraform.tfstate"],
    ["taken", "stale/a.tfstate"],
  ] as const) {
    await team.ok("workspace", "create", name);
    await team.ok("state", "push", file, "-w", name);
  }
  expect(await team.migrate()).toEqual(
    [
      "by-hand: failed, The workspace manual has a state of the same lineage.",
      'consul: failed, Plinth cannot reach the "consul" backend',
      /^damaged: failed, .*version 3/,
      "good: imported",
      /^needs-value: imported, The plan ended as "failed".*region.*"varFiles" in plinth.yaml/s,
      'partial: failed, The "s3" backend needs a "bucket". Complete or override',
      'stale: failed, The backend\'s "path" is "a.tfstate" in its block, but was "other.tfstate"',
      "syntax: failed, syntax/main.tf:1: ",
      "taken: failed, The workspace taken is in use",
      "twin-a: failed, twin-b, in twin-b, names the same state",
      "twin-b: failed, twin-a, in twin-a, names the same state",
    ].map((want) => (typeof want === "string" ? expect.stringContaining(want) : expect.stringMatching(want))),
  );
  expect(team.read("plinth.yaml").match(/(?<=^ {2})\S+(?=:$)/gm)).toEqual(["good", "needs-value"]);
  expect(await team.json("workspace", "show", "taken")).toMatchObject({ replaces: null, workingDirectory: "" });
}, 180_000);

test("takes names, backends and readers from plinth.yaml, but only with an administrator's token", async () => {
  const team = new Team(plinth, {
    ...named("site", "eu.tfstate", 'backend "local" {}'),
    ...named("site", "us.tfstate", 'backend "local" {}'),
    "site/eu.hcl": '\uFEFFpath = "eu.tfstate"\r\n',
    ...named("flagged", "given.tfstate", 'backend "local" {}'),
    ...named("kept", "elsewhere.json", 'backend "consul" { path = "kept" }'),
    ...named("vague", "terraform.tfstate.d/prod/terraform.tfstate"),
    "plinth.yaml": `workspaces:
  site-eu: {directory: site, backendConfig: [eu.hcl], shareOutputsWith: [web-*, site-uss]}
  site-us: {directory: site, backendConfig: [path=us.tfstate]}
  kept: {directory: kept}
  vague-prod: {directory: vague}
`,
  });
  const { token } = await team.json<{ token: string }>(
    "token",
    "create",
    "ci",
    "-scope",
    "read,plan,apply,secrets",
    "-workspaces",
    "*",
  );
  team.env.PLINTH_TOKEN = token;
  expect(await team.refused("migrate", "-auto-approve")).toContain('This one lacks "admin"');
  team.env.PLINTH_TOKEN = plinth.token;
  expect(await team.refused("migrate", "-backend-config", "buckt=a")).toContain('no backend has an argument "buckt"');

  await team.ok("workspace", "create", "kept", "-share-outputs-with", "earlier");
  await team.ok("state", "push", "kept/elsewhere.json", "-w", "kept");
  expect(await team.refused("migrate")).toContain(
    'site-uss, which is no workspace and no entry. Did you mean "site-us"?',
  );
  expect(await team.migrate("-backend-config=path=given.tfstate")).toEqual([
    "flagged: imported",
    "kept: newer in Plinth",
    "site-eu: imported",
    "site-us: imported",
    expect.stringContaining("vague-prod: failed, The default CLI workspace has no state, but there are others: prod."),
  ]);
  expect(await team.json("workspace", "show", "site-eu")).toMatchObject({ shareOutputsWith: ["web-*", "site-uss"] });
  expect(await team.json("workspace", "show", "kept")).toMatchObject({
    shareOutputsWith: ["earlier"],
    replaces: { backend: "consul", config: { path: "kept" } },
  });
}, 180_000);

test("refuses Terragrunt by name", async () => {
  const team = new Team(plinth, { "live/web/terragrunt.hcl": "", "modules/web/main.tf": ROOT });
  expect(await team.refused("migrate", "-auto-approve")).toContain(
    "live/web/terragrunt.hcl: Plinth does not support Terragrunt",
  );
});

describe("completing plinth.yaml", () => {
  const entry = {
    name: "a",
    directory: ".",
    varFiles: [],
    watch: [],
    shareOutputsWith: ["b"],
    terraformWorkspace: undefined,
    backendConfig: [],
  };
  const added = "  a:\n    directory: .\n    shareOutputsWith: [b]\n";

  test.each([
    { name: "only a comment", before: "# Ours.\n", after: `# Ours.\n\nworkspaces:\n${added}` },
    { name: "no entries", before: "workspaces: {}\n", after: `workspaces:\n${added}` },
    {
      name: "a comment for entries",
      before: "workspaces:\n  # None yet.\n",
      after: `workspaces:\n  # None yet.\n${added}`,
    },
    {
      name: "comments, CRLF and its own indent",
      before:
        "# Ours.\r\nworkspaces:\r\n    # First.\r\n    a:\r\n        directory: . # Here.\r\n        shareOutputsWith:\r\n            - c # Why.\r\n",
      after:
        "# Ours.\r\nworkspaces:\r\n    # First.\r\n    a:\r\n        directory: . # Here.\r\n        shareOutputsWith:\r\n            - c # Why.\r\n            - b\r\n",
    },
    { name: "all of it", before: `workspaces:\n${added}`, after: undefined },
    {
      name: "a list that another entry repeats",
      before:
        "workspaces:\n  a: {directory: ., shareOutputsWith: &all [c]}\n  z: {directory: ., shareOutputsWith: *all}\n",
      after: undefined,
    },
  ])("that has $name", ({ before, after }) => {
    expect(completedManifest(join(temporaryDirectory({ "plinth.yaml": before }), "plinth.yaml"), [entry])).toBe(after);
  });
});
