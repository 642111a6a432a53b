import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { conflicts, dialects } from "../../src/engine/dialect.js";
import { dialectOfLockFile, readLockFile } from "../../src/sources/providers/lock-file.js";
import type { Run } from "../support/client.js";
import { projectDirectory, spawnPlinth } from "../support/plinth.js";
import type { Finished } from "../support/process.js";
import { type Files, temporaryDirectory } from "../support/temporary.js";
import { addresses, applied, useService } from "./harness.js";

const service = useService({ mode: "embedded" });

const data = (name: string): string => `resource "terraform_data" "${name}" {}\n`;
const lock = (host: string): string => `provider "${host}/hashicorp/null" { version = "3.3.0" }\n`;
const BOTH = { "main.tf": data("kept"), "x.tf": data("of_tf"), "x.tofu": data("of_tofu"), "y.tofu": data("alone") };
const verdict = ({ gates }: Run): unknown => gates.find(({ name }) => name === "other-dialect")?.status;

function plinth(args: string[], cwd?: string): Promise<Finished> {
  return spawnPlinth(args, { PLINTH_URL: service.plinth.url, PLINTH_TOKEN: service.plinth.token }, cwd).finished;
}

test("the docs have a row for each conflict, and no other", () => {
  const page = readFileSync(join(projectDirectory, "docs/compatibility.md"), "utf8");
  const section = page.split(/^#+ /m).find((each) => each.startsWith("Dialects")) ?? "";
  const named = Array.from(section.matchAll(/\| `(\w+)` \|$/gm), ([, name]) => name);
  expect(named.sort()).toEqual(Object.keys(conflicts).sort());
});

test.each([
  { dialect: undefined, objects: ["alone", "kept", "of_tofu"], warnings: [] },
  { dialect: "terraform", objects: ["kept", "of_tf"], warnings: ["tofu_file_ignored"] },
])("the workspace's dialect $dialect decides which files are read", async ({ dialect, objects, warnings }) => {
  const { client } = service;
  const workspace = await client.createWorkspace({ dialect });
  const run = await applied(client, workspace, BOTH);
  expect([run.dialect, run.diagnostics.map(({ code }) => code)]).toEqual([dialect ?? "opentofu", warnings]);
  expect(await addresses(client, workspace)).toEqual(objects.map((name) => `terraform_data.${name}`));
});

test.each([
  { dialect: "opentofu", lifecycle: "", summary: { forget: 1, destroy: 0 } },
  { dialect: "terraform", lifecycle: "", summary: { forget: 0, destroy: 1 } },
  { dialect: "terraform", lifecycle: "lifecycle { destroy = false }", summary: { forget: 1, destroy: 0 } },
])("a removed block in $dialect with '$lifecycle'", async ({ dialect, lifecycle, summary }) => {
  const { client } = service;
  const workspace = await client.createWorkspace({ dialect });
  await applied(client, workspace, { "main.tf": data("kept") + data("a") });
  const files = { "main.tf": `${data("kept")}removed {\n from = terraform_data.a\n ${lifecycle}\n}` };
  expect(await applied(client, workspace, files)).toMatchObject({ summary });
});

test("a change of dialect that deletes waits for a person, and what repeats a run keeps its dialect", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const path = `/v1/workspaces/${workspace}`;
  await applied(client, workspace, BOTH);
  expect(await plinth(["workspace", "update", workspace, "-dialect=terraform"])).toMatchObject({ code: 0 });
  const drift = await client.settled((await client.expectOk<Run>("POST", `${path}/drift`)).body.id);
  expect(drift).toMatchObject({ dialect: "opentofu", hasChanges: false });

  const held = await client.run(workspace, BOTH, { autoApply: true });
  expect([held.status, held.dialect, verdict(held)]).toEqual(["planned", "terraform", "held"]);
  expect(await client.get(`/v1/runs/${held.id}/review`)).toMatchObject({
    options: { dialect: "terraform" },
    notices: [expect.stringContaining('was "opentofu"')],
  });
  await client.expectOk("PUT", path, { dialect: "opentofu" });
  await client.expectOk("POST", `/v1/runs/${held.id}/apply`);
  expect(await client.settled(held.id)).toMatchObject({ status: "applied" });
  expect(await addresses(client, workspace)).toEqual(["terraform_data.kept", "terraform_data.of_tf"]);
});

test("a plan of a part cannot make another dialect the last applied one unseen", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await applied(client, workspace, BOTH);
  for (const options of [
    { targets: ["terraform_data.of_tf"] },
    { targets: ["terraform_data.kept"] },
    { mode: "refresh-only" },
    {},
  ]) {
    const run = await client.run(workspace, BOTH, { ...options, dialect: "terraform", autoApply: true });
    expect([options, run.status, verdict(run)]).toEqual([options, "planned", "held"]);
  }
});

test("a run can override the workspace's dialect, and says so", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace({ dialect: "opentofu" });
  const { code, stdout } = await plinth([
    "apply",
    temporaryDirectory(BOTH),
    "-w",
    workspace,
    "-dialect=terraform",
    "-auto-approve",
  ]);
  expect(code).toBe(0);
  expect(stdout).toContain(`The run's dialect is "terraform", but the workspace's is "opentofu".`);
  expect(verdict(await client.run(workspace, BOTH, { autoApply: true }))).toBe("held");
});

test("functions follow the dialect", async () => {
  const { client } = service;
  const files = {
    "main.tf": `${data("a")}resource "terraform_data" "b" { count = issensitive(sensitive(terraform_data.a.id)) ? 1 : 0 }`,
    "files.tf": 'resource "terraform_data" "c" { for_each = fileset(".", "main\\\\.tf") }',
  };
  const plan = async (dialect: string, given: Files): Promise<Run> =>
    client.run(await client.createWorkspace({ dialect }), given);
  expect(await plan("terraform", files)).toMatchObject({ summary: { add: 3 } });
  expect(await plan("opentofu", files)).toMatchObject({ diagnostics: [{ code: "unknown_instances" }] });
  expect(await plan("opentofu", { "main.tf": files["files.tf"] })).toMatchObject({
    status: "planned",
    summary: { add: 0 },
  });
});

test("the dialect's entry of a lock file gives the version", () => {
  const text = lock("registry.terraform.io") + lock("registry.opentofu.org").replace("3.3.0", "3.2.0");
  const versions = dialects.map(
    (dialect) => [...readLockFile({ name: "lock.hcl", text }, [], dialect).values()][0]?.version,
  );
  expect(versions).toEqual(["3.2.0", "3.3.0"]);
});

test("check reads the files of the dialect that it is given", async () => {
  const directory = temporaryDirectory({ "main.tf": "", "main.tofu": "broken {" });
  const results = await Promise.all(
    [[], ["-dialect=terraform"]].map((flags) => plinth(["check", directory, ...flags])),
  );
  expect(results.map(({ code }) => code)).toEqual([2, 0]);
});

test.each([
  { text: lock("registry.terraform.io"), want: "terraform" },
  { text: lock("registry.opentofu.org"), want: "opentofu" },
  { text: lock("registry.terraform.io") + lock("registry.opentofu.org"), want: "opentofu" },
  { text: `# registry.terraform.io\n${lock("registry.example.com")}`, want: undefined },
  { text: "provider {", want: undefined },
])("a lock file shows the dialect $want", ({ text, want }) => {
  expect(dialectOfLockFile(text)).toBe(want);
});

test("migrate sets the dialect from the lock file, on the first move only", async () => {
  const { client } = service;
  const state = await client.createWorkspace({ dialect: "terraform" });
  await applied(client, state, BOTH);
  const directory = temporaryDirectory({
    ...BOTH,
    "plinth.yaml": "workspaces:\n  moved: { directory: . }\n",
    ".terraform.lock.hcl": lock("registry.terraform.io"),
    "terraform.tfstate": (await plinth(["state", "pull", "-w", state])).stdout,
  });
  const { code, stdout, stderr } = await plinth(["migrate", "-auto-approve", "-detailed-exitcode"], directory);
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toContain('set its dialect to "terraform"');
  expect(await client.get("/v1/workspaces/moved")).toMatchObject({ dialect: "terraform" });
  await client.expectOk("PUT", "/v1/workspaces/moved", { dialect: "opentofu" });
  await plinth(["migrate", "-auto-approve"], directory);
  expect(await client.get("/v1/workspaces/moved")).toMatchObject({ dialect: "opentofu" });
});
