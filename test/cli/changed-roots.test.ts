import { chmodSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { selectRoots } from "../../src/cli/changesets/selection/select.js";
import { findManifest } from "../../src/cli/repository/manifest.js";
import { listDirectory } from "../../src/sources/bundles/pack.js";
import { type Files, temporaryDirectory } from "../support/temporary.js";
import { GitRepository } from "./git-repository.js";

const MANIFEST = "workspaces:\n  app: {directory: live/app}\n  db: {directory: live/db}\n";
const BASE: Files = {
  "plinth.yaml": MANIFEST,
  "live/app/main.tf": "",
  "live/db/main.tf": "",
  "README.md": "",
};

interface Outcome {
  /** By selected workspace. */
  readonly reasons: Record<string, readonly string[]>;
  readonly names: string[];
  readonly paths: Record<string, readonly string[] | undefined>;
  readonly notes: readonly string[];
}

async function select(directory: string, changedSince = "main"): Promise<Outcome> {
  const manifest = await findManifest(directory);
  if (!manifest) throw new Error("There is no manifest.");
  const criteria = { changedSince, withPaths: true, inputs: {} };
  const { roots, notes } = await selectRoots(manifest, listDirectory(manifest.root), criteria);
  const selected = roots.filter(({ reasons }) => reasons.length > 0);
  return {
    reasons: Object.fromEntries(selected.map(({ entry, reasons }) => [entry.name, reasons])),
    names: selected.map(({ entry }) => entry.name),
    paths: Object.fromEntries(roots.map(({ entry, paths }) => [entry.name, paths])),
    notes,
  };
}

/** The workspaces that an edit of each of these files selects, one file at a time. */
async function selectedBy(repository: GitRepository, paths: readonly string[]): Promise<Record<string, string>> {
  const selected: Record<string, string> = {};
  for (const path of paths) {
    repository.write({ [path]: "# edited\n" });
    selected[path] = (await select(repository.directory)).names.join();
    repository.git("add", "-A");
    repository.git("reset", "-q", "--hard");
  }
  return selected;
}

async function expectSelections(repository: GitRepository, wanted: Readonly<Record<string, string>>): Promise<void> {
  expect(await selectedBy(repository, Object.keys(wanted))).toEqual(wanted);
}

describe("what git knows", () => {
  test("counts the branch's commits and what is staged, unstaged or untracked, but not the other branch's", async () => {
    const names = ["committed", "staged", "unstaged", "untracked", "mode", "touched", "ignored", "upstream"];
    const repository = GitRepository.of({
      "plinth.yaml": `workspaces:\n${names.map((name) => `  ${name}: {directory: ${name}}\n`).join("")}`,
      ".gitignore": "*.log\n",
      ...Object.fromEntries(names.map((name) => [`${name}/main.tf`, ""])),
    });
    repository.git("branch", "feature");
    repository.commit({ "upstream/main.tf": "# new" });
    repository.git("checkout", "-q", "feature");
    repository.git("config", "diff.autoRefreshIndex", "false");
    repository.commit({ "committed/main.tf": "# new" });
    repository.write({ "staged/main.tf": "# new" });
    repository.git("add", "-A");
    repository.write({ "unstaged/main.tf": "# new", "untracked/.terraform.lock.hcl": "", "ignored/a.log": "" });
    repository.write({ "ignored/.terraform/environment": "", "ignored/.plinth/token": "" });
    chmodSync(join(repository.directory, "mode/main.tf"), 0o755);
    utimesSync(join(repository.directory, "touched/main.tf"), 1, 1);
    expect((await select(repository.directory)).reasons).toEqual({
      committed: ["committed/main.tf has changed, and lies in its directory."],
      staged: ["staged/main.tf has changed, and lies in its directory."],
      unstaged: ["unstaged/main.tf has changed, and lies in its directory."],
      untracked: ["untracked/.terraform.lock.hcl is new, and lies in its directory."],
      mode: ["mode/main.tf has changed, and lies in its directory."],
    });
  });

  test("a rename selects both ends, whatever the file is called", async () => {
    const name = 'é "x"\n\t:*.tf';
    const repository = GitRepository.of({ ...BASE, [`live/app/${name}`]: "locals { a = 1 }" });
    repository.git("mv", `live/app/${name}`, `live/db/${name}`);
    expect((await select(repository.directory)).reasons).toEqual({
      app: [`live/app/${name} was deleted, and lies in its directory.`],
      db: [`live/db/${name} is new, and lies in its directory.`],
    });
  });

  test("plinth.yaml may lie below the top of the checkout", async () => {
    const inner = Object.fromEntries(Object.entries(BASE).map(([path, text]) => [`infra/${path}`, text]));
    const repository = GitRepository.of({ ...inner, "live/db/main.tf": "" });
    repository.write({
      "infra/live/app/main.tf": "# new",
      "live/db/main.tf": "# new",
      "infra/plinth.yaml": `#\n${MANIFEST}`,
    });
    expect((await select(join(repository.directory, "infra/live/db"))).names).toEqual(["app"]);
  });

  test("a submodule that has moved or is edited selects those who use something in it", async () => {
    const library = GitRepository.of({ "net/main.tf": "" });
    const repository = GitRepository.of({ ...BASE, "live/app/main.tf": 'module "m" { source = "../../lib/net" }' });
    repository.git("submodule", "add", "-q", library.directory, "lib");
    repository.commit();
    repository.git("config", "diff.ignoreSubmodules", "all");
    expect((await select(repository.directory)).names).toEqual([]);
    repository.write({ "lib/net/main.tf": "# new" });
    const reasons = { app: ["lib has changed, and it calls the module lib/net."] };
    expect((await select(repository.directory)).reasons).toEqual(reasons);
    new GitRepository(join(repository.directory, "lib")).commit();
    expect((await select(repository.directory)).reasons).toEqual(reasons);
  });

  test("names the remedy for a ref that is unknown, unrelated or beyond a shallow clone", async () => {
    const repository = GitRepository.of(BASE);
    for (const ref of [
      "nothing",
      "",
      "--all",
      "--output=x",
      "main..main",
      "^main",
      "$(true)",
      "0".repeat(40),
      "main:README.md",
    ]) {
      await expect(select(repository.directory, ref)).rejects.toThrow(`git knows no commit "${ref}". Fetch it first`);
    }
    repository.git("checkout", "-q", "-b", "007");
    repository.commit({ "live/db/main.tf": "# new" });
    expect((await select(repository.directory, "007")).names).toEqual([]);

    const clone = new GitRepository();
    clone.git("clone", "-q", "--depth=1", "--no-single-branch", `file://${repository.directory}`, ".");
    await expect(select(clone.directory, "HEAD~1")).rejects.toThrow(/shallow.*git fetch --unshallow/);
    await expect(select(clone.directory, "origin/main")).rejects.toThrow(/does not reach back.*fetch-depth: 0/);

    repository.git("checkout", "-q", "--orphan", "apart");
    repository.commit();
    await expect(select(repository.directory)).rejects.toThrow("have no commit in common");
    await expect(select(temporaryDirectory(BASE))).rejects.toThrow("needs a git checkout; --all does not");
  });
});

describe("what a root uses", () => {
  test("its local modules, at any depth, and no remote one", async () => {
    const repository = GitRepository.of({
      ...BASE,
      "live/app/main.tf": 'module "a" { source = "../../modules/a" }\nmodule "r" { source = "acme/vpc/aws" }',
      "live/db/main.tf": 'module "b" { source = "../../modules/b" }',
      "modules/a/main.tf": 'module "b" { source = "../b" }',
      "modules/b/main.tf": "",
    });
    await expectSelections(repository, {
      "modules/a/more.tf": "app",
      "modules/b/main.tf": "app,db",
      "modules/bb/main.tf": "",
      "README.md": "",
    });
    repository.write({ "modules/b/main.tf": "# new", "modules/b/more.tf": "" });
    const { reasons, paths, notes } = await select(repository.directory);
    expect(reasons.app).toEqual([
      "modules/b/main.tf has changed, and it calls the module modules/b. The same goes for 1 more file.",
    ]);
    expect([paths.app, notes]).toEqual([["live/app", "modules/a", "modules/b"], []]);
  });

  test("what either dialect would read", async () => {
    const repository = GitRepository.of({
      ...BASE,
      "live/app/main.tf": 'module "m" { source = "../../a" }',
      "live/app/main.tofu": 'module "m" { source = "../../b" }',
      "a/main.tf": "",
      "b/main.tf": "",
    });
    await expectSelections(repository, { "a/main.tf": "app", "b/main.tf": "app" });
  });

  test("its own variable files and directory, but not those of another workspace inside it", async () => {
    const repository = GitRepository.of({
      "plinth.yaml": `workspaces:
  dev: {directory: ., varFiles: [dev.tfvars, terraform.tfvars]}
  prod: {directory: ., varFiles: [env/prod.tfvars]}
  inner: {directory: env/inner, varFiles: [../prod.tfvars]}
`,
      ...{ "main.tf": "", "dev.tfvars": "", "terraform.tfvars": "", "env/prod.tfvars": "", "env/inner/main.tf": "" },
    });
    await expectSelections(repository, {
      "dev.tfvars": "dev",
      "env/prod.tfvars": "prod,inner",
      "terraform.tfvars": "dev,prod",
      "env/inner/main.tf": "inner",
      "env/notes.txt": "dev,prod",
    });
    expect((await select(repository.directory)).paths.prod).toEqual(["env/prod.tfvars", "main.tf", "terraform.tfvars"]);
  });

  test("what it watches", async () => {
    const repository = GitRepository.of({
      ...BASE,
      "plinth.yaml": MANIFEST.replace("live/app", 'live/app, watch: [src, "charts/**/*.{yaml,tpl}", "odd[1", "v[1]"]'),
    });
    await expectSelections(repository, {
      "src/a/b.js": "app",
      "src2/b.js": "",
      "charts/a/b/c.yaml": "app",
      "charts/c.tpl": "app",
      "charts/a/notes.txt": "",
      "odd[1": "app",
      "v[1]": "app",
      "other/c.yaml": "",
    });
    expect((await select(repository.directory)).paths.app).toEqual(
      expect.arrayContaining(["charts/*.tpl", "charts/*.yaml", "src"]),
    );
  });

  test("links, and where they lead", async () => {
    const files = {
      "shared/provider.tf": "",
      "shared/other.txt": "",
      "modules/v1/main.tf": "",
      "modules/v2/main.tf": "",
    };
    const repository = GitRepository.of(
      { ...BASE, ...files, "live/db/main.tf": 'module "m" { source = "../../modules/current" }' },
      {
        "live/app/provider.tf": "../../hop.tf",
        "hop.tf": "shared/provider.tf",
        "modules/current": "v1",
        "live/app/loop": "loop/x",
      },
    );
    await expectSelections(repository, {
      "shared/provider.tf": "app",
      "shared/other.txt": "",
      "modules/v1/main.tf": "db",
      "modules/v2/main.tf": "",
    });
    repository.link("modules/current", "v2");
    repository.write({ "shared/provider.tf": "# new" });
    expect(await select(repository.directory)).toMatchObject({
      reasons: {
        app: ["shared/provider.tf has changed, and the link live/app/provider.tf leads to it."],
        db: ["modules/current has changed, and it calls the module modules/current."],
      },
      notes: [],
    });
  });

  const resource = (body: string): string => `resource "terraform_data" "a" {\n${body}\n}\n`;
  const command = (text: string): string => resource(`provisioner "local-exec" {\ncommand = "${text}"\n}`);

  test.each([
    { name: "file", source: resource('input = file("../../files/a.txt")') },
    {
      name: "a hash of a local's path",
      source: `locals { top = "\${path.module}/../.." }\n${resource('input = filesha256("${local.top}/files/a.txt")')}`,
    },
    {
      name: "a local beside a resource",
      source: `locals { all = { path = "../../files/a.txt", id = terraform_data.a.id } }\noutput "o" { value = file(local.all.path) }`,
    },
    {
      name: "templatefile",
      source: resource('input = templatefile("../../files/a.txt", { id = terraform_data.b.id })'),
    },
    { name: "a template's own read", source: resource('input = templatefile("outer.tftpl", {})') },
    { name: "fileset", source: resource('input = fileset("../..", "files/a*")') },
    {
      name: "for_each",
      source: resource('for_each = fileset("../../files", "a*")\ninput = file("../../files/${each.value}")'),
    },
    { name: "count", source: resource('count = 1\ninput = file("../../files/${["a"][count.index]}.txt")') },
    {
      name: "for",
      source: resource('input = [for path in ["a", "b"] : file("../../files/${path}.txt") if path != "b"]'),
    },
    { name: "a module's argument", source: 'module "m" {\nsource = "./m"\ntop = "../.."\n}' },
    {
      name: "a remote module's argument",
      source: 'module "m" {\nsource = "acme/lambda/aws"\nsource_path = ["../../files/a.txt"]\n}',
    },
    { name: "a provisioner's script", source: command("sh -e '${path.module}/../../files/a.txt' ${self.id}") },
    { name: "a flag with an unknown part", source: command("tool --config=../../files/a.${self.id}") },
    { name: "an absolute path", source: resource('input = abspath("${path.root}/../../files/a.txt")') },
    {
      name: "a variable's default",
      source: `variable "v" { default = "../../files/a.txt" }\n${resource("input = var.v")}`,
    },
  ])("a file named by $name", async ({ source }) => {
    const repository = GitRepository.of({
      ...BASE,
      "live/app/main.tf": source,
      "live/app/outer.tftpl": '${file("../../files/a.txt")}',
      "live/app/m/main.tf": `variable "top" {}\n${resource('input = file("${var.top}/files/a.txt")')}`,
      "files/a.txt": "",
      "files/b.txt": "",
    });
    await expectSelections(repository, { "files/a.txt": "app", "files/b.txt": "" });
    repository.remove("files/a.txt");
    const { reasons } = await select(repository.directory);
    expect(reasons).toEqual({
      app: [expect.stringMatching(/^files\/a.txt was deleted, and live\/app\/.* line \d+ (reads|names) it/)],
    });
  });

  test("a directory that an argument names, in JSON too, and a file that is not there yet", async () => {
    const repository = GitRepository.of({
      ...BASE,
      "live/app/more.tf.json":
        '{"data": {"archive_file": {"a": {"source_dir": "${path.module}/../../src", "x": "10.0.0.0/8"}}}}',
      "live/db/main.tf": resource('input = fileexists("../../flag")'),
      "src/index.js": "",
    });
    await expectSelections(repository, { "src/lib/a.js": "app", flag: "db" });
    expect((await select(repository.directory)).paths).toEqual({ app: ["live/app", "src"], db: ["flag", "live/db"] });
  });

  test.each([
    {
      name: "a resource",
      source: resource('input = file("../../files/${terraform_data.b.id}")'),
      paths: ["files", "live/app"],
    },
    { name: "a fallback of try", source: resource('input = file(try(terraform_data.b.id, "a.txt"))'), paths: ["."] },
    {
      name: "a variable, which the workspace may set",
      source: `variable "v" { default = "a" }\n${resource("input = file(var.v)")}`,
      paths: ["."],
    },
    {
      name: "terraform.workspace",
      source: resource('input = file("./${terraform.workspace}.txt")'),
      paths: ["live/app"],
    },
    {
      name: "a pattern",
      source: resource('input = fileset("../../files", timestamp())'),
      paths: ["files", "live/app"],
    },
    {
      name: "a template's variable",
      source: resource('input = templatefile("t.tftpl", { name = "a" })'),
      paths: ["."],
    },
    { name: "a module's source", source: 'variable "v" { default = "m" }\nmodule "m" { source = "./${var.v}" }' },
    { name: "a syntax error", source: "resource {" },
    { name: "a missing module", source: 'module "m" { source = "../../gone" }' },
  ])("any change, if it is unsure because of $name", async ({ source, paths }) => {
    const others = { "live/app/t.tftpl": "${file(name)}", "live/app/m/main.tf": "" };
    const repository = GitRepository.of({ ...BASE, ...others, "live/app/main.tf": source });
    expect((await select(repository.directory)).names).toEqual([]);
    repository.write({ "README.md": "new" });
    const outcome = await select(repository.directory);
    expect(outcome.reasons).toEqual({ app: [expect.stringMatching(/live\/app\/main.tf line \d.* may use any file/)] });
    if (paths) expect(outcome.paths.app).toEqual(paths);
  });

  test("stays within what the service takes", async () => {
    const reads = Array.from(
      { length: 30 },
      (_, index) => `output "o${index}" { value = file("../../files/${index}") }`,
    );
    const repository = GitRepository.of({
      ...BASE,
      "live/app/main.tf": reads.join("\n"),
      "live/db/main.tf": resource('input = [for i in range(1020) : file("../../many/${i}")]'),
    });
    repository.write(Object.fromEntries(reads.map((_, index) => [`files/${index}`, ""])));
    const { reasons, paths } = await select(repository.directory);
    expect([reasons.app?.length, reasons.app?.at(-1)]).toEqual([8, "There are 23 more reasons."]);
    expect(paths.db).toEqual(["live", "many"]);
  });
});

describe("plinth.yaml", () => {
  test("selects new and edited entries, and points out removed ones and roots that it lacks", async () => {
    const repository = GitRepository.of({
      ...BASE,
      "plinth.yaml": `${MANIFEST}  old: {directory: live/old}\n`,
      "live/old/main.tf": "",
      "live/new/main.tf": "",
      "live/db/a.tfvars": "",
    });
    repository.remove("live/old");
    repository.write({
      "live/unlisted/main.tf": "",
      "plinth.yaml": `workspaces:
  new: {directory: live/new}
  db: {directory: live/db, varFiles: [a.tfvars]}
  app: # Only written in another way.
    directory: "live/app"
`,
    });
    const { reasons, notes } = await select(repository.directory);
    expect(reasons).toEqual({
      new: ["Its entry in plinth.yaml is new."],
      db: ["Its entry in plinth.yaml has changed."],
    });
    expect(notes).toEqual([
      expect.stringContaining(
        "The workspace old is no longer in plinth.yaml. It is not planned, and its objects stay.",
      ),
      expect.stringMatching(/^live\/unlisted has changed, but no workspace/),
    ]);
  });

  test("selects all if it could not be read before, as does a change of .terraformignore", async () => {
    const repository = GitRepository.of({ ...BASE, "plinth.yaml": "workspaces: *nothing" });
    repository.write({ "plinth.yaml": MANIFEST });
    expect((await select(repository.directory)).names).toEqual(["app", "db"]);
    repository.commit();
    await expectSelections(repository, { ".terraformignore": "app,db" });
  });
});
