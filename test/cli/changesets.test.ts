import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Changeset } from "../../src/client/schema.js";
import { tokenFor } from "../rules/support.js";
import { useService } from "../service/harness.js";
import { type Files, temporaryDirectory } from "../support/temporary.js";
import { Checkout, jsonLines } from "./checkout.js";
import { GitRepository } from "./git-repository.js";

const service = useService({ mode: "embedded" });

const holding = (value: string): string =>
  `resource "terraform_data" "a" { input = ${value} }\noutput "a" { value = terraform_data.a.input }\n`;
const reading = (workspace: string): string => `data "terraform_remote_state" "up" {
  backend = "remote"
  config  = { workspaces = { name = "${workspace}" } }
}\n`;
const running = (command: string): string => `resource "terraform_data" "command" {
  provisioner "local-exec" { command = "${command}" }
}\n`;
const UP = "data.terraform_remote_state.up.outputs";

/** A repository in which the root `live/NAME` has the workspace `PREFIX-NAME`, which shares its outputs with the others. */
class Monorepo extends Checkout {
  readonly repository = new GitRepository(this.directory);

  /** `@` in a file stands for the prefix and its hyphen. */
  static async of(roots: Readonly<Record<string, string>>, files: Files = {}): Promise<Monorepo> {
    const checkout = new Monorepo(service.plinth, files);
    const entries = Object.keys(roots).map((name) => `  ${checkout.name(name)}: {directory: live/${name}}\n`);
    checkout.repository.git("init", "-q", "-b", "main");
    for (const [name, text] of Object.entries(roots)) {
      checkout.edit(name, text);
      await service.client.expectOk("PUT", `/v1/workspaces/${checkout.name(name)}`, {
        shareOutputsWith: [checkout.name("*")],
      });
    }
    checkout.repository.commit({ "plinth.yaml": `workspaces:\n${entries.join("")}` });
    return checkout;
  }

  name(root: string): string {
    return `${this.workspace}-${root}`;
  }

  edit(root: string, text: string): void {
    this.repository.write({ [`live/${root}/main.tf`]: text.replaceAll("@", this.name("")) });
  }

  /** Its two streams together, without the prefix, and the id of the last changeset that it names. */
  async says(code: number, ...args: string[]): Promise<{ text: string; id: string }> {
    const finished = await this.run(...args);
    const text = (finished.stdout + finished.stderr).replaceAll(this.name(""), "");
    expect(finished.code, text).toBe(code);
    return { text, id: [...text.matchAll(/^Changeset (\S+)/gm)].at(-1)?.[1] ?? "" };
  }

  async statusesIn(id: string): Promise<Record<string, string>> {
    const { runs } = await service.client.get<Changeset>(`/v1/changesets/${id}`);
    return Object.fromEntries(runs.map(({ workspace, status }) => [workspace.replace(this.name(""), ""), status]));
  }

  async changesets(): Promise<Changeset[]> {
    return (await service.client.get<{ items: Changeset[] }>(`/v1/changesets?workspace=${this.name("net")}`)).items;
  }
}

test("a change to a shared module is previewed with its readers, approved, and applied as reviewed", async () => {
  const module = (version: number): Files => ({
    "modules/net/main.tf": `resource "terraform_data" "vpc" { triggers_replace = ${version} }\noutput "id" { value = terraform_data.vpc.id }`,
  });
  const checkout = await Monorepo.of(
    {
      net: 'module "net" { source = "../../modules/net" }\noutput "a" { value = module.net.id }',
      app: `${reading("@net")}resource "terraform_data" "b" { input = ${UP}.a }\noutput "a" { value = "same" }`,
      web: reading("@app") + holding(`${UP}.a`),
      apart: holding('"x"'),
    },
    module(1),
  );
  const first = await checkout.says(0, "apply", "--all", "-auto-approve");
  expect(first.text).toMatch(
    /── net ──.*1 to add.*net: module.net.terraform_data.vpc: Creating.*── app ──.*is applied\./s,
  );
  expect((await checkout.says(0, "plan", "--changed-since=main", "-detailed-exitcode")).text).toContain(
    "No workspace is affected.",
  );

  checkout.repository.git("checkout", "-q", "-b", "feature");
  checkout.repository.commit({ ...module(2), "live/new/main.tf": "" });
  const { text, id } = await checkout.says(2, "plan", "-changed-since", "main", "-detailed-exitcode");
  expect(text).toContain("net\n  modules/net/main.tf has changed, and it calls the module modules/net.");
  expect(text).toContain("app\n  It reads net, whose outputs change.");
  expect(text).toMatch(/── net ──.*must be replaced.*── app ──.*known after apply/s);
  expect(text).toMatch(/^net +planned +\+1 ~0 -1 +- +-\napp +planned +\+0 ~1 -0 +net +reader$/m);
  expect(text).toContain("Left out, since what they read would not change: web.");
  expect(text).toContain("live/new has changed, but no workspace");
  expect(text).not.toContain("apart");

  expect(await checkout.refused("changesets", "approve", id, "-auto-approve")).toMatch(/Its author, .*cannot approve/);
  const colleague = new Checkout(service.plinth);
  colleague.env.PLINTH_TOKEN = (await tokenFor(service.client, "colleague")).token;
  const approval = await colleague.answer("yes\n", "changesets", "approve", id);
  expect([approval.code, approval.stdout]).toEqual([
    0,
    expect.stringMatching(/must be replaced.*which destroy 1 object\?.*Approved: /s),
  ]);
  expect(await colleague.refused("changesets", "approve", id, "-auto-approve")).toContain(
    "no such plan that you can approve",
  );
  expect((await checkout.says(0, "changesets", "show", id)).text).toMatch(
    /^net\n.*has changed.*\n.*approved by colleague/m,
  );

  const applied = await checkout.says(0, "apply", "--reviewed", id);
  expect(await checkout.statusesIn(applied.id)).toEqual({ net: "applied", app: "applied" });
  const listed = await checkout.says(0, "changesets", "list", "-w", checkout.name("net"), "-limit=2");
  expect(listed.text).toMatch(new RegExp(`${applied.id} +apply +applied +net, app.*\\n${id} +plan +planned`));
});

test("a plan that differs from the review waits, says how, and goes on once it is approved", async () => {
  const checkout = await Monorepo.of({ net: running("sh ../../seed.sh"), app: holding('"x"') }, { "seed.sh": "true" });
  const preview = await checkout.says(0, "plan", "--all");
  checkout.repository.commit({ "seed.sh": "echo edited", "README.md": "This changes nothing." });
  const { text, id } = await checkout.says(1, "apply", "--all", "--reviewed", preview.id);
  expect(text).toMatch(/Held by the gate as-reviewed:.*The file seed.sh has been changed since the review/s);
  expect(text).toMatch(/net waits. If its plan is right, approve it: plinth runs apply \S+/);
  expect(await checkout.statusesIn(id)).toEqual({ net: "waiting", app: "applied" });
  expect((await checkout.says(0, "changesets", "approve", id, "-auto-approve")).text).toMatch(
    /^net: .*edited$.*is applied\./ms,
  );
});

test("an apply asks once, and a no changes nothing", async () => {
  const checkout = await Monorepo.of({ net: holding('"x"'), app: running("true") });
  expect((await checkout.says(1, "apply", "--all")).text).toContain("Pass -auto-approve");
  expect((await checkout.answer("no\n", "apply", "--all")).code).toBe(1);
  const { code, stdout } = await checkout.answer("yes\n", "apply", "--all");
  expect([code, stdout.match(/Only "yes"/g)?.length, stdout.match(/Plan: 1 to add/g)?.length]).toEqual([0, 1, 2]);
  const [applied, preview, declined] = await checkout.changesets();
  expect([applied, declined]).toMatchObject([{ status: "applied", reviewed: preview?.id }, { operation: "plan" }]);
});

test("a failure stops its readers alone, and the changeset is resumed with the same inputs", async () => {
  const mended = join(temporaryDirectory(), "mended");
  const checkout = await Monorepo.of({
    net: `variable "v" {}\n${holding("var.v")}${running("test -e $MENDED")}`,
    app: reading("@net") + holding(`${UP}.a`),
    apart: holding('"x"'),
  });
  const inputs = ["--env", "TF_VAR_v=given", "--env", `MENDED=${mended}`];
  const { text, id } = await checkout.says(1, "apply", "--all", "-auto-approve", ...inputs);
  expect(text).toMatch(/In net:\n\nError: .*test -e/s);
  expect(text).toContain(`plinth changesets resume ${id}`);
  expect(await checkout.statusesIn(id)).toEqual({ net: "failed", app: "blocked", apart: "applied" });

  writeFileSync(mended, "");
  expect((await checkout.says(0, "changesets", "resume", id, ...inputs)).text).not.toContain("── apart");
  expect(await checkout.ok("output", "a", "-raw", "-w", checkout.name("app"))).toBe("given");
});

test("says what is deferred, how many hidden workspaces are affected, and a cycle", async () => {
  const checkout = await Monorepo.of({
    net: 'resource "terraform_data" "a" {}\noutput "a" { value = terraform_data.a.id }',
    app: `${reading("@net")}resource "terraform_data" "b" { count = length(${UP}.a) > 0 ? 1 : 0 }`,
  });
  expect((await checkout.says(0, "plan", "--all")).text).toMatch(
    /^app +planned .*1 deferred.*^app: Part of it is deferred/ms,
  );

  const narrow = { name: "narrow", actions: ["read", "plan"], workspaces: [checkout.name("net")] };
  const { token } = (await service.client.expectOk<{ token: string }>("POST", "/v1/tokens", narrow)).body;
  await checkout.says(0, "apply", "--all", "-auto-approve");
  checkout.edit("net", holding('"other"'));
  checkout.env.PLINTH_TOKEN = token;
  const { text } = await checkout.says(0, "plan", "--changed-since", "main");
  expect(text).toContain("Also affected: 1 workspace that you may not read.");
  expect(text).not.toMatch(/\bapp\b/);

  checkout.env.PLINTH_TOKEN = service.plinth.token;
  checkout.edit("net", reading("@app") + holding('"other"'));
  expect((await checkout.says(1, "plan", "--all")).text).toMatch(/in a cycle: net → app → net.*has failed\./s);
});

test("-json prints lines, -w narrows, and the flags of a plan reach each run", async () => {
  const checkout = await Monorepo.of(
    { net: `variable "v" {}\nvariable "w" {}\n${holding("[var.v, var.w]")}`, app: "resource {" },
    { "v.tfvars": 'v = "filed"', ".terraformignore": "v.tfvars" },
  );
  checkout.repository.write({
    "plinth.yaml": checkout.read("plinth.yaml").replace("live/net", "live/net, varFiles: [../../v.tfvars]"),
  });
  const flags = [
    "-w",
    checkout.name("n*"),
    "-var",
    "w=given",
    "-minimal-refresh",
    "-parallelism=3",
    "-message=why",
    "-label",
    "a=b",
  ];
  const lines = jsonLines<{ type: string; runId: string }>(await checkout.ok("plan", "--all", "-json", ...flags));
  const workspace = checkout.name("net");
  expect(lines).toMatchObject([
    { type: "changeset", changeset: { settled: false } },
    { type: "plan", workspace, plan: { output_changes: { a: { after: ["filed", "given"] } } } },
    { type: "result", workspace, result: { status: "planned" } },
    { type: "changeset", changeset: { status: "planned", runs: [{ workspace }] } },
  ]);
  const run = await service.client.get(`/v1/runs/${lines[1]?.runId}`);
  expect(run).toMatchObject({ refresh: "minimal", parallelism: 3, message: "why", labels: { a: "b" } });
});

test("refuses by name what makes no sense for a changeset", async () => {
  const checkout = await Monorepo.of({ net: "" });
  const refusals: [string[], string][] = [
    [["plan", "--all", "-target=a.b"], "A changeset does not take -target."],
    [["apply", "--all", "-auto-approve", "-destroy"], "A changeset does not take -destroy."],
    [["plan", "--changed-since=main", "-out=plan"], "does not take -out. A changeset's plans are previews."],
    [["plan", "--all", "-var-file=a.tfvars"], "does not take -var-file. List it under `varFiles`"],
    [["plan", "--all", "--changed-since=main"], "cannot be used with"],
    [["plan", "--changed-since", "--all"], 'git knows no commit "--all"'],
    [["apply", "--all", "-auto-approve", "-var", "v=1"], "-var v goes to every workspace, but is not declared in"],
    [["apply", "--reviewed="], "must be the id of a changeset"],
    [["apply", "--all", "-auto-approve", "live/net"], '"live/net" does not narrow it'],
    [["plan", "--all", "-w", "nothing-*"], '-w "nothing-*" matches no workspace of plinth.yaml'],
    [["plan", "--all", temporaryDirectory()], "There is no plinth.yaml"],
  ];
  for (const [args, message] of refusals) expect(await checkout.refused(...args)).toContain(message);
  expect([await checkout.changesets(), existsSync(join(checkout.directory, "plan"))]).toEqual([[], false]);
});

test("makes a single plan's checks for each root, and one that is not chosen stops no other", async () => {
  const checkout = await Monorepo.of(
    { net: "", app: "" },
    { ".terraformignore": "logs*", ".env": "SECRET=1", "live/app/logs.tf": "" },
  );
  expect((await checkout.says(1, "plan", "--all")).text).toMatch(
    /app: .terraformignore leaves out.*live\/app\/logs.tf/s,
  );
  checkout.edit("net", "# edited");
  const { text } = await checkout.says(0, "plan", "--changed-since=main");
  expect(text).toContain("app is not planned from these files, even as a reader. .terraformignore leaves out");
  expect(text).toContain("Not sent, as .env files outside the modules' directories: .env.");
  checkout.repository.write({
    "live/net/terraform.tfstate": JSON.stringify({ version: 4, resources: [{ instances: [{}] }] }),
  });
  expect((await checkout.says(1, "plan", "--changed-since=main")).text).toMatch(
    /The workspace net has no state, but.*\n.*`plinth migrate` imports it/,
  );
});

test("a long operation is recalled in a pipe, and Ctrl-C cancels the changeset", async () => {
  const checkout = await Monorepo.of({
    net: holding('"x"') + running("echo now''asleep; sleep 600"),
    app: reading("@net"),
  });
  const applying = checkout.start("apply", "--all", "-auto-approve");
  const reminder = /nowasleep.*-net: \S+: Still creating\.\.\. \[\w+ elapsed\]$/ms;
  await applying.until("the provisioner has run for long", () => reminder.test(applying.stdout));
  expect(await applying.stop("SIGINT")).toMatchObject({ code: 1, stdout: expect.stringContaining("was canceled.") });
  expect(await checkout.changesets()).toMatchObject([{ status: "canceled" }]);
});

test("says why nothing starts, and ends when somebody else cancels", async () => {
  const checkout = await Monorepo.of({ net: holding('"x"') });
  await checkout.ok("workspace", "lock", checkout.name("net"), "-reason=repairs");
  const applying = checkout.start("apply", "--all", "-auto-approve");
  await applying.until("it waits", () => /net: Waiting: .*lock/.test(applying.stdout));
  await checkout.says(0, "changesets", "cancel", (await checkout.changesets())[0]?.id ?? "");
  expect((await applying.finished).code).toBe(1);
});

test("follows a changeset across a restart of the service", async () => {
  const checkout = await Monorepo.of({
    net: holding('"x"') + running("echo now''asleep; sleep 2"),
    app: reading("@net") + holding(`${UP}.a`),
  });
  const applying = checkout.start("apply", "--all", "-auto-approve");
  await applying.until("the provisioner runs", () => applying.stdout.includes("nowasleep"));
  await service.plinth.restart("SIGTERM");
  const { code, stdout } = await applying.finished;
  expect([code, stdout.match(/nowasleep/g)?.length]).toEqual([0, 1]);
  expect(stdout).toMatch(/-app +applied/);
});
