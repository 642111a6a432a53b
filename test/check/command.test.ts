import { mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { CheckReport } from "../../src/check/check.js";
import { tarGz } from "../sources/support/archives.js";
import { serveGit } from "../sources/support/repositories.js";
import { reply, startSourceServer, tofu } from "../sources/support/server.js";
import { projectDirectory, spawnPlinth } from "../support/plinth.js";
import type { Finished } from "../support/process.js";
import { temporaryDirectory } from "../support/temporary.js";

const call = (source: string, name = "m"): string => `module "${name}" { source = "${source}" }\n`;
const action = 'action "a_b" "c" {}';

function check(directory: string, ...args: string[]): Promise<Finished> {
  return spawnPlinth(["check", ...args], {}, directory).finished;
}

async function roots(directory: string, ...args: string[]): Promise<CheckReport["roots"]> {
  return JSON.parse((await check(directory, "-json", ...args)).stdout).roots;
}

async function outline(directory: string, ...args: string[]): Promise<string[]> {
  const found = await roots(directory, ...args);
  return found.map(({ kind, directory, status, root }) => `${kind} ${directory} ${status} ${root}`);
}

test("prints the report that the docs show, and writes nothing", async () => {
  const directory = temporaryDirectory({
    "envs/prod/main.tf": call("../../modules/web"),
    "legacy/main.tf": 'terraform {\n  state_store "s" {}\n}\nmodule "vpc" { source = "acme/vpc/aws" }',
    "modules/web/main.tf": 'variable "size" { default = 1 }',
  });
  const before = readdirSync(directory, { recursive: true });
  const { code, stdout, stderr } = await check(directory);
  expect({ code, stderr }).toEqual({ code: 2, stderr: "" });
  expect(readFileSync(join(projectDirectory, "docs/migrating.md"), "utf8")).toContain(
    `$ plinth check\n${stdout}\`\`\``,
  );
  expect(readdirSync(directory, { recursive: true })).toEqual(before);
});

test("refuses Terragrunt by name, and does not take its shared modules for roots", async () => {
  const directory = temporaryDirectory({
    "live/prod/terragrunt.hcl": 'terraform { source = "../../modules//web" }',
    "live/prod/extra.tf": 'terraform {\n  backend "s3" { key = "a" }\n}',
    "modules/web/main.tf": 'terraform {\n  backend "s3" {}\n}',
    "plain/main.tf": 'terraform {\n  backend "s3" { key = "plain" }\n}',
  });
  expect(await outline(directory)).toEqual(["module live/prod refused null", "module plain ready null"]);
  expect(await check(directory)).toMatchObject({
    code: 2,
    stdout: expect.stringContaining("refused: live/prod/terragrunt.hcl:1: Unsupported feature: Terragrunt"),
  });
});

test.each([
  { name: "ready", args: ["ready"], code: 0, stderr: "" },
  { name: "checked in part", args: ["partial"], code: 0, stderr: "" },
  { name: "invalid", args: ["invalid"], code: 2, stderr: "" },
  {
    name: "without configuration",
    args: ["empty"],
    code: 1,
    stderr: 'Error: No readable directory in "empty" holds a module or a stack.\n',
  },
  { name: "missing", args: ["gone"], code: 1, stderr: 'Error: "gone" is not a directory.\n' },
  { name: "a file", args: ["ready/main.tf"], code: 1, stderr: 'Error: "ready/main.tf" is not a directory.\n' },
])("exits with $code for a directory that is $name", async ({ args, code, stderr }) => {
  const files = { "ready/main.tf": "", "partial/main.tf": call("a/b/c"), "invalid/main.tf": "{", "empty/a.md": "" };
  expect(await check(temporaryDirectory(files), ...args)).toMatchObject({ code, stderr });
});

test("finds the roots among modules, stacks, caches, circles and links", async () => {
  const directory = temporaryDirectory({
    "app/main.tf": `${call(`../\${local.shared}/a`)}locals { shared = "modules" }`,
    "modules/a/main.tf": call("../b"),
    "modules/b/main.tofu": "",
    "modules/unused/main.tf": "",
    "circle/x/main.tf": call("../y"),
    "circle/y/main.tf": call("../x"),
    "site/a.tfcomponent.hcl": 'stack "s" { source = "./inner" }',
    "site/inner/a.tfcomponent.hcl": 'component "c" { source = "../../part" }',
    "part/main.tf": 'output "o" { value = file("/srv/a") }',
    "app/.terraform/modules/m/main.tf": action,
    "node_modules/p/main.tf": action,
    ".git/x/main.tf": action,
  });
  symlinkSync("..", join(directory, "modules/loop"));
  symlinkSync("self", join(directory, "self"));
  expect(await outline(directory)).toEqual([
    "module app ready .",
    "module circle/x invalid circle",
    "module modules/unused ready null",
    "stack site refused .",
  ]);
});

test("names the least --root that holds the modules, files, states and links of a root", async () => {
  const directory = temporaryDirectory({
    ".git/HEAD": "",
    "infra/by-file/main.tf": 'locals { a = try(file("../../shared.txt"), "") }',
    "infra/by-link/main.tf": "",
    "infra/by-module/main.tf": call("../modules/a"),
    "infra/by-state/main.tf":
      'data "terraform_remote_state" "r" {\nbackend = "local"\nconfig = { path = "../a.tfstate" }\n}',
    "infra/modules/a/main.tf": "",
    "infra/versions.txt": "",
  });
  symlinkSync("../versions.txt", join(directory, "infra/by-link/versions.tf"));
  expect(await outline(directory)).toEqual([
    "module infra/by-file ready .",
    "module infra/by-link ready infra",
    "module infra/by-module ready infra",
    "module infra/by-state ready infra",
  ]);
  expect(await outline(directory, "infra/by-file")).toEqual(["module . ready ../.."]);
});

test("refuses a directory that cannot be packed and an empty module, but not a link that nothing reads", async () => {
  const directory = temporaryDirectory({
    "a/main.tf": "",
    "a/.terraformignore": Buffer.from("clé.pem", "latin1"),
    ".terraformignore": Buffer.from("clé.pem", "latin1"),
    "b/main.tf": call("./sub"),
    "c/main.tf": "",
  });
  symlinkSync(process.execPath, join(directory, "c/python"));
  mkdirSync(join(directory, "b/sub"));
  expect(await roots(directory)).toMatchObject([
    { status: "refused", findings: [{ summary: "It cannot be packed", detail: expect.stringContaining("UTF-8") }] },
    { status: "refused", findings: [{ summary: "Empty module", file: "b/main.tf", line: 1 }] },
    { status: "ready", findings: [] },
  ]);
});

test("checks the remote modules that OpenTofu has installed while they match, and fetches none", async () => {
  const server = await startSourceServer();
  const content = { "sub/main.tf": 'resource "terraform_data" "a" {\nprovisioner "ansible" {}\n}' };
  const repository = serveGit(server)("net");
  repository.commit(content);
  server.routes.set("/a.tgz", tarGz(content));
  server.routes.set("/modules/acme/net/aws/versions", { modules: [{ versions: [{ version: "1.0.0" }] }] });
  server.routes.set("/modules/acme/net/aws/1.0.0/download", reply(204, { "x-terraform-get": "/a.tgz" }));
  const main = (ref: string, version: string): string =>
    `${call(`git::${repository.url}//sub?ref=${ref}`, "g")}module "r" {\nsource = "${server.host}/acme/net/aws//sub"\nversion = "${version}"\n}`;
  const directory = temporaryDirectory({ "main.tf": main("main", "~> 1.0") });
  const findings = async (): Promise<string[] | undefined> =>
    (await roots(directory))[0]?.findings.map(({ kind, file }) => `${kind} ${file}`);

  expect(await findings()).toEqual(["unchecked main.tf", "unchecked main.tf"]);
  expect(server.requests).toEqual([]);
  expect(await tofu(directory, ["get"])).toMatchObject({ code: 0 });
  expect(await findings()).toEqual([
    "refused .terraform/modules/g/sub/main.tf",
    "refused .terraform/modules/r/sub/main.tf",
  ]);
  writeFileSync(join(directory, "main.tf"), main("v2", "~> 2.0"));
  expect(await findings()).toEqual(["unchecked main.tf", "unchecked main.tf"]);
});

test("keeps control characters from the terminal, and secrets from the report", async () => {
  const name = "a\u001b[2J\u009b\u202e\nb";
  const directory = temporaryDirectory({
    [`${name}/main.tf`]: `${call("git::https://me:hunter2@example.test/a")}variable "p" { sensitive = true }\nlocals { a = file(var.p) }`,
    [`${name}/terraform.tfvars`]: 'p = "/srv/hunter2"',
  });
  const [text, json] = [await check(directory), await check(directory, "--json")];
  expect(text.stdout).toContain("File outside the bundle");
  expect(text.stdout + json.stdout).not.toMatch(/[^\n -~]|hunter2/);
  expect(JSON.parse(json.stdout).roots[0].directory).toBe(name);
});

test("finds the project's own examples ready", async () => {
  expect((await check(projectDirectory, "examples")).stdout).toMatch(
    /^stack \(stack\): ready$.* 0 refused, 0 invalid\.$/ms,
  );
});
