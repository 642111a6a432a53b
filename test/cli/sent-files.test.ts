import { execFileSync } from "node:child_process";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Plinth, spawnPlinth, startPlinth } from "../support/plinth.js";
import type { Finished } from "../support/process.js";
import { type Files, temporaryDirectory, writeFiles } from "../support/temporary.js";
import { Checkout } from "./checkout.js";

/** With no service, token or workspace. */
function listFiles(files: Files, ...args: string[]): Promise<Finished> {
  return spawnPlinth([...args, "-list-files"], {}, temporaryDirectory(files)).finished;
}

const REPOSITORY = {
  "live/main.tf": 'module "app" { source = "../modules/app" }',
  "modules/app/main.tf": 'module "inner" { source = "../inner" }',
  "modules/inner/main.tf": "",
  "modules/unused/main.tf": "",
};
const LIVE = ["plan", "live", "--root", "."];

let plinth: Plinth;
beforeAll(async () => {
  plinth = await startPlinth({ mode: "embedded" });
});
afterAll(() => plinth?.stop());

describe("a pattern of .terraformignore", () => {
  test("that drops a configuration file stops the apply, and nothing is deleted", async () => {
    const checkout = new Checkout(plinth, {
      "main.tf": 'resource "terraform_data" "app" {}',
      "logs.tf": 'resource "terraform_data" "logs" {}',
    });
    await checkout.ok("apply", "-auto-approve");
    writeFiles(checkout.directory, { ".terraformignore": "logs*\n" });
    expect(await checkout.refused("apply", "-auto-approve")).toContain('logs.tf, by the pattern "logs*"');
    expect(await checkout.statuses()).toEqual(["applied"]);
    writeFiles(checkout.directory, { ".terraformignore": "logs*\n!logs.tf\n" });
    await checkout.ok("plan", "-detailed-exitcode");
  });

  test.each([
    { path: "live/logs.tf.json", pattern: "*.json" },
    { path: "live/local_override.tofu", pattern: "*_override.*" },
    { path: "modules/inner/logs.tf", pattern: "logs*" },
    { path: "modules/app/main.tf", pattern: "app/" },
    { path: "live/terraform.tfvars", pattern: "*.tfvars" },
    { path: "live/prod.auto.tfvars.json", pattern: "prod*" },
    { path: "live/.terraform.lock.hcl", pattern: ".terraform*" },
  ])("may not drop $path", async ({ path, pattern }) => {
    const { code, stderr } = await listFiles({ [path]: "", ...REPOSITORY, ".terraformignore": pattern }, ...LIVE);
    expect(stderr).toContain(`${path}, by the pattern "${pattern}"`);
    expect(code).toBe(1);
  });

  test("may drop what the run would not read, and a lock file by its name", async () => {
    const dropped = ["modules/unused/logs.tf", "modules/app/terraform.tfvars", "live/dev.tfvars", "live/.logs.tf"];
    const files = [...dropped, "live/hidden.tf", "live/tests/a.tftest.hcl", "live/.terraform.lock.hcl"];
    const rules = "*logs.tf\n*.tfvars\nhidden.tf\ntests/\n.terraform.lock.hcl\n";
    const { code, stdout } = await listFiles(
      {
        ...REPOSITORY,
        ...Object.fromEntries(files.map((path) => [path, ""])),
        "live/hidden.tofu": "",
        ".terraformignore": rules,
      },
      ...LIVE,
    );
    expect(files.filter((path) => stdout.includes(path))).toEqual([]);
    expect(code).toBe(0);
  });

  test("may match a variable file that -var-file sends anyway", async () => {
    const files = { "main.tf": "", "terraform.tfvars": "", ".terraformignore": "*.tfvars" };
    expect(await listFiles(files, "plan", "-var-file=terraform.tfvars")).toMatchObject({
      code: 0,
      stdout: ".terraformignore\nmain.tf\nterraform.tfvars\n",
    });
  });

  test.each<{ name: string; files: Files; args: string[] }>([
    { name: "a test file of `plinth test`", files: { "main.tf": "", "tests/logs.tftest.hcl": "" }, args: ["test"] },
    { name: "a file in a lone folder", files: { "a/b/main.tf": "", "a/b/logs.tf": "" }, args: ["plan", "a"] },
    { name: "a stack's file", files: { "a.tfcomponent.hcl": "", "logs.tfdeploy.hcl": "" }, args: ["plan"] },
    {
      name: "a file of a stack's component",
      files: { "a.tfcomponent.hcl": 'component "c" { source = "./c" }', "c/main.tf": "", "c/logs.tf": "" },
      args: ["plan"],
    },
    {
      name: "a file of a module that a variable chooses",
      files: { "main.tf": 'variable "m" {}\nmodule "m" { source = "./${var.m}" }', "b/main.tf": "", "b/logs.tf": "" },
      args: ["plan", "-var", "m=b"],
    },
  ])("may not drop $name", async ({ files, args }) => {
    const { code, stderr } = await listFiles({ ...files, ".terraformignore": "logs*" }, ...args, "--root", ".");
    expect([code, stderr]).toEqual([1, expect.stringContaining('by the pattern "logs*"')]);
  });
});

describe("a pattern that also matches other files", () => {
  const files = {
    "main.tf": 'module "m" { source = "./m" }',
    "m/logs.tf": `
      locals { folder = "\${path.module}/logs-policies" }
      resource "terraform_data" "a" { for_each = fileset(local.folder, "**/*.json") }`,
    "m/logs-policies/a.json": "",
    "m/logs-policies/old/b.json": "",
    "logs.txt": "",
  };

  test("has them named beside the configuration file", async () => {
    const { stderr } = await listFiles({ ...files, ".terraformignore": "logs*" }, "plan");
    expect(stderr).toContain('"logs*" also leaves out logs.txt, m/logs-policies/.\nNarrow the pattern');
  });

  test.each([
    { rules: "logs*\n!logs.tf", want: 'm/logs-policies/a.json, m/logs-policies/old/b.json, by the pattern "logs*"' },
    { rules: "old/", want: '  m/logs-policies/old/b.json, by the pattern "old/"' },
    { rules: "m/logs-policies/", want: 'by the pattern "m/logs-policies/"' },
  ])("may not take them from a fileset, as $rules does", async ({ rules, want }) => {
    const { code, stderr } = await listFiles({ ...files, ".terraformignore": rules }, "plan");
    expect([code, stderr]).toEqual([1, expect.stringContaining(`${want}, for the fileset in m/logs.tf line 3`)]);
  });

  test("may take some from a fileset by their whole path", async () => {
    const rules = "*.txt\nold/\n/m/logs-policies/old/";
    expect(await listFiles({ ...files, ".terraformignore": rules }, "plan")).toMatchObject({ code: 0 });
  });
});

test("state files are named when they are sent", async () => {
  const { stderr } = await listFiles(
    { "main.tf": "", "terraform.tfstate": "", "terraform.tfstate.backup": "" },
    "plan",
  );
  expect(stderr).toContain("states may hold secrets: terraform.tfstate, terraform.tfstate.backup. To leave");
});

describe("local states", () => {
  const own = "app/terraform.tfstate";
  const [db, net, named] = [
    "db/terraform.tfstate",
    "net/terraform.tfstate",
    "net/terraform.tfstate.d/a/terraform.tfstate",
  ];
  const states = [own, db, "db/terraform.tfstate.1700000000.backup", net, `${net}.backup`, named];
  const reading = (settings: string, backend = "local"): string =>
    `variable "name" {}\ndata "terraform_remote_state" "a" {\n backend = "${backend}"\n${settings}\n}`;
  const readsNet = reading(`config = { path = "../${net}" }`);

  test.each<{ name: string; main: string; others?: Files; want: string[] }>([
    { name: "of other roots stay here", main: reading("config = { key = var.name }", "s3"), want: [own] },
    { name: "are sent to a reader, without backups", main: readsNet, want: [own, net] },
    {
      name: "of a CLI workspace are sent to a reader",
      main: reading('workspace = "a"\nconfig = { workspace_dir = "../net/terraform.tfstate.d" }'),
      want: [own, named],
    },
    {
      name: "are sent from where a computed path starts",
      main: reading('config = { path = "../net/${var.name}" }'),
      want: [own, net, named],
    },
    { name: "are sent to a file function", main: `locals { a = file("../${db}") }`, want: [own, db] },
    { name: "are sent if a line asks", main: "", others: { ".terraformignore": `!net/\n!${db}` }, want: [own, db] },
    {
      name: "of listed roots stay here, even if they are read or have another name",
      main: readsNet,
      others: {
        "plinth.yaml": "workspaces:\n  app: {directory: app}\n  net: {directory: net}\n  db: {directory: db}",
        "db/main.tf": 'terraform {\n backend "local" { path = "state.json" }\n}',
        "db/state.json": "{}",
        "db/state.json.backup": "{}",
      },
      want: [],
    },
  ])("$name", async ({ main, others, want }) => {
    const roots = { "app/main.tf": main, "db/main.tf": "", "net/main.tf": "" };
    const files = { ...roots, ...Object.fromEntries(states.map((path) => [path, "{}"])), ...others };
    const { stdout, stderr } = await listFiles(files, "plan", "app", "--root", ".");
    expect(
      stdout.split("\n").filter((path) => path.includes("state")),
      stderr,
    ).toEqual(want);
    expect(stderr).toMatch(/Not sent, as states .*net\/terraform.tfstate.backup/);
  });

  test("of a root below the planned one stay here", async () => {
    const files = { "main.tf": "", "files/a.tfstate": "", "db/main.tf": "", [db]: "" };
    expect((await listFiles(files, "plan")).stdout).toBe("db/main.tf\nfiles/a.tfstate\nmain.tf\n");
  });
});

test("a module outside the upload is refused with the flag that sends it", async () => {
  expect(await new Checkout(plinth, REPOSITORY).refused("plan", "live")).toMatch(/outside the bundle.*--root DIR/s);
});

describe(".env files", () => {
  const stray = [".env", ".envrc", "live-old/.env", "modules/unused/.env", "web/.env.local"];
  const kept = ["live/.env", "live/lambda/.env.production", "modules/inner/.env", "web/.env.example"];
  const files = { ...REPOSITORY, ...Object.fromEntries([...stray, ...kept].map((path) => [path, "KEY=1"])) };

  test("reach a run only from the directories of the root and its modules", async () => {
    const paths = JSON.stringify([...stray, ...kept]);
    const checkout = new Checkout(plinth, {
      ...files,
      "live/out.tf": `output "found" { value = [for path in ${paths} : path if fileexists("../\${path}")] }`,
    });
    const { stderr } = await checkout.run("apply", "live", "--root", ".", "-auto-approve");
    expect(stderr).toContain(`Not sent, as .env files outside the modules' directories: ${stray.join(", ")}.`);
    expect(await checkout.json("output", "found")).toEqual(kept);
  });

  test("are sent when .terraformignore asks for them by name", async () => {
    const { stdout } = await listFiles({ ...files, ".terraformignore": "!live-old/\n!web/.env.local\n" }, ...LIVE);
    expect(stray.filter((path) => stdout.split("\n").includes(path))).toEqual(["web/.env.local"]);
  });
});

describe("what git ignores", () => {
  test("is sent, and named by its outermost path", async () => {
    const checkout = new Checkout(plinth, {
      "main.tf": 'output "build" { value = file("build/app/main.js") }',
      "build/app/main.js": "built",
      "build/other.js": "",
      "key.pem": "",
      "dev.tfvars": "",
      ".gitignore": "build/\n*.pem\n*.tfvars\n",
    });
    const { stdout, stderr } = await checkout.run("plan", "-var-file=dev.tfvars");
    expect(stdout).toContain('"built"');
    expect(stderr).toContain("Sent, although git ignores them: build/, key.pem. To leave one out of the upload");
  });

  test("is told as git tells it", async () => {
    const paths = ["a.log", "keep.log", "own", "out/a", "sub/b.log", "sub/own", "sub/out/a", "sub/x y", "excluded"];
    const directory = temporaryDirectory({
      ...Object.fromEntries(["main.tf", ...paths].map((path) => [`infra/${path}`, ""])),
      ".gitignore": "\uFEFF*.log\r\n!keep.log\r\n/infra/out/\r\n",
      "infra/sub/.gitignore": "!b.log\n/own\nx y\n",
    });
    const git = (...args: string[]): string => execFileSync("git", args, { cwd: directory }).toString();
    git("init", "-q");
    writeFiles(directory, { ".git/info/exclude": "excluded\n" });
    const want = git("-C", "infra", "ls-files", "--others", "--ignored", "--exclude-standard").trim().split("\n");

    const { stdout } = await spawnPlinth(["plan", "infra", "-list-files", "-json"], {}, directory).finished;
    const listed: { path: string; gitIgnored: boolean }[] = JSON.parse(stdout);
    expect(listed.flatMap(({ path, gitIgnored }) => (gitIgnored ? path : []))).toEqual(want);
    expect(want).toHaveLength(5);
  });
});

test("-list-files takes the place of the command", async () => {
  const checkout = new Checkout(plinth, { "main.tf": "", "sub/a": "", ".terraform/b": "", saved: "an id" });
  expect(await checkout.ok("apply", "-list-files")).toBe("main.tf\nsaved\nsub/a\n");
  await checkout.ok("plan", "-list-files", "-out=saved");
  expect(checkout.read("saved")).toBe("an id");
  expect(await checkout.refused("runs", "list")).toContain("There is no workspace");
});

test("a UTF-16 variable file wins over a -var before it", async () => {
  const checkout = new Checkout(plinth);
  writeFiles(checkout.directory, { "in.tfvars": Buffer.from('\uFEFFname = "filed"\r\n', "utf16le") });
  expect(await checkout.ok("plan", "-var", "name=typed", "-var-file=in.tfvars")).toContain('"filed"');
});
