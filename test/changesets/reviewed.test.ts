import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import type { Changeset } from "../../src/service/api/schemas/changesets.js";
import { data, ruleFor, WORKING } from "../rules/support.js";
import { addresses, expectProblem, useService } from "../service/harness.js";
import { Lab } from "../support/provider/lab.js";
import type { Files } from "../support/temporary.js";
import { decide, gateOf, network, Repository } from "./support.js";

const service = useService({ mode: "embedded" });

function differences(repository: Repository, changeset: Changeset, root = "app"): string[] {
  const row = repository.row(changeset, root);
  expect([row.status, gateOf(row, "as-reviewed")?.status], JSON.stringify(row)).toEqual(["waiting", "held"]);
  return gateOf(row, "as-reviewed")?.message.split("\n").slice(1) ?? [];
}

test("a covered plan inherits the review's approvals, once", async () => {
  const repository = await Repository.create(service.client, ["network", "app"]);
  const command = `provisioner "local-exec" { command = "echo \${local.network.vpc}" }`;
  const app = (version: string): string =>
    repository.reads("network") + data("web", `triggers_replace = [local.network.vpc, ${version}]\n${command}`);
  await repository.write({ network: network("1"), app: app("1") }).applied();
  const original = repository.files;
  const rule = await ruleFor(service.client, repository.name("*"), { approvals: 1 });
  const [author, approver, merger] = [
    await repository.token(WORKING),
    await repository.token(WORKING),
    await repository.token(WORKING),
  ];

  const preview = await repository.write({ network: network("2") }).plan({ chosen: ["network"] }, author);
  const reviewed = { chosen: ["network"], reviewed: preview.id };
  expectProblem(await author.request("POST", `/v1/changesets/${preview.id}/approve`, {}), 403, "self_approval");
  const early = await repository.apply(reviewed, merger);
  expect([early.status, gateOf(repository.row(early, "network"), rule)?.status]).toEqual(["waiting", "pending"]);
  await decide(merger, early, "cancel");

  const approved = await decide(approver, preview, "approve");
  expect(approved.runs.map((row) => [row.approvals.length, row.approvable, gateOf(row, rule)?.status])).toEqual([
    [1, false, "passed"],
    [1, false, "passed"],
  ]);
  // Another merge, which touches nothing that these roots use.
  const merged = repository.write({ dns: data("zone") }, { "README.md": "New" }).files;
  const done = await repository.apply(reviewed, merger);
  expect([done.status, done.runs.map(({ approvals }) => approvals.length)], JSON.stringify(done.runs)).toEqual([
    "applied",
    [1, 1],
  ]);

  await service.client.expectOk("DELETE", `/v1/rules/${rule}`);
  repository.files = original;
  await repository.applied();
  repository.files = merged;
  expect(differences(repository, await repository.apply(reviewed, merger), "network")[0]).toContain(
    "has been applied already",
  );
});

test("drift since the review holds the plan, and is shown", async () => {
  const lab = new Lab();
  const thing = (value: string): string =>
    `${lab.header()}\nresource "lab_thing" "a" {\n name = "a"\n value = "${value}"\n}`;
  const repository = await Repository.create(service.client, ["app", "dns"]);
  await repository.write({ app: thing("one"), dns: data("zone") }).applied();
  const { id } = await repository.write({ app: thing("two"), dns: data("zone") + data("record") }).plan();
  const object = join(lab.directory, "a.object");
  writeFileSync(object, readFileSync(object, "utf8").replace('"one"', '"by hand"'));

  const waiting = await repository.apply({ reviewed: id });
  expect(differences(repository, waiting)).toEqual([
    'lab_thing.a, before the change: value is "by hand", and was "one" at the review.',
  ]);
  expect(repository.row(waiting, "dns").status).toBe("applied");
  const runs = [repository.row(waiting, "app").runId];
  expect((await decide(service.client, waiting, "approve", { runs })).status).toBe("applied");
});

test("another merge that was applied in between is not undone", async () => {
  const repository = await Repository.create(service.client, ["app"]);
  await repository.write({ app: data("a") }).applied();
  const { id } = await repository.write({ app: data("a") + data("mine") }).plan();
  const mine = repository.files;
  await repository.write({ app: data("a") + data("theirs") }).applied();
  repository.files = mine;
  expect(differences(repository, await repository.apply({ reviewed: id }))).toEqual([
    "terraform_data.theirs: the plan would delete it, which the review did not show.",
  ]);
  expect(await addresses(service.client, repository.name("app"))).toContain("terraform_data.theirs");
});

test("a difference quotes nothing that a masked plan hides", async () => {
  const repository = await Repository.create(service.client, ["app"]);
  const main = (value: string): string => data("a", `input = ${value}`) + data("b", `triggers_replace = ${value}`);
  // As in an imported state, the old values have no marks. The plan hides them, since the new ones are sensitive.
  await repository.write({ app: main('"first-secret"') }).applied();
  const reviewed = { app: main('sensitive("third-secret")') };
  const { id } = await repository.write(reviewed).plan();
  await repository.write({ app: main('"second-secret"') }).applied();
  expect(differences(repository, await repository.write(reviewed).apply({ reviewed: id }))).toEqual(
    expect.arrayContaining(
      ["a, before the change: input", "a, before the change: output", "b, before the change: triggers_replace"].map(
        (place) => `terraform_data.${place} is sensitive, and differs from the review.`,
      ),
    ),
  );
});

const provisioned = (command: string): string => data("a", `provisioner "local-exec" { command = "${command}" }`);
const secret = `variable "key" { sensitive = true }\n${data("a", "triggers_replace = var.key")}`;
const calling = { "app/main.tf": 'module "m" { source = "../modules/m" }', "modules/m/main.tf": data("a") };

test.each<{ name: string; files: Files; later?: Files; before?: object; after?: object; want: string[] }>([
  {
    name: "an edited provisioner",
    files: { "app/main.tf": provisioned("echo one") },
    later: { "app/main.tf": provisioned("echo two") },
    want: [
      "The file app/main.tf has been changed since the review.",
      'terraform_data.a: the local-exec command at app/main.tf:2 has another "command" than at the review.',
    ],
  },
  {
    name: "an edited script, wherever it lies",
    files: { "app/main.tf": provisioned("sh ../scripts/run.sh"), "scripts/run.sh": "echo one" },
    later: { "scripts/run.sh": "echo two" },
    want: ["The file scripts/run.sh has been changed since the review."],
  },
  {
    name: "a file of a module, and no other",
    files: { ...calling, "app/nested/main.tf": "", "src/index.js": "" },
    later: { "modules/m/files/page.html": "", "app/nested/main.tf": "# new", "src/index.js": "new" },
    before: { paths: [] },
    want: ["The file modules/m/files/page.html has been added since the review."],
  },
  {
    name: "an edited template, though the request does not name it",
    files: {
      "app/main.tf": data("a") + data("b", 'input = templatefile("../boot.sh", { id = terraform_data.a.id })'),
      "boot.sh": "echo ${id}",
    },
    later: { "boot.sh": "rm ${id}" },
    want: ["The file boot.sh has been changed since the review."],
  },
  {
    name: "another value of a variable that no plan prints, which is not shown",
    files: { "app/main.tf": `variable "token" {}\n${data("a")}` },
    before: { env: { TF_VAR_token: "first-token" } },
    after: { env: { TF_VAR_token: "second-token" } },
    want: ["var.token has another value than at the review."],
  },
  {
    name: "an ephemeral variable that had its default at the review",
    files: { "app/main.tf": `variable "role" {\n ephemeral = true\n default = "dev"\n}\n${data("a")}` },
    after: { variables: { role: "prod" } },
    want: ["var.role is set now, and was not at the review."],
  },
  {
    name: "another secret, which is not shown",
    files: { "app/main.tf": secret },
    before: { variables: { key: "first-secret" } },
    after: { variables: { key: "second-secret" } },
    want: [
      "terraform_data.a, after the change: triggers_replace is sensitive, and differs from the review.",
      "var.key has another value than at the review.",
    ],
  },
  {
    name: "a new name in the environment",
    files: calling,
    before: { env: { TOKEN: "old" } },
    after: { env: { TOKEN: "new", BASH_ENV: "x" } },
    want: ["BASH_ENV is set now, and was not at the review."],
  },
  {
    name: "a workspace that the review did not plan",
    files: calling,
    before: { chosen: [] },
    want: ["The reviewed changeset has no plan of this workspace."],
  },
])("$name holds the plan", async ({ files, later = {}, before = {}, after = {}, want }) => {
  const repository = await Repository.create(service.client, ["app"]);
  const { id } = await repository.write({}, files).plan({ ...before });
  expect(differences(repository, await repository.write({}, later).apply({ ...after, reviewed: id }))).toEqual(want);
  expect(await service.client.get(`/v1/workspaces/${repository.name("app")}`)).toMatchObject({ stateVersion: null });
});

test("what the preview deferred waits, and a covered plan still passes the other gates", async () => {
  const repository = await Repository.create(service.client, ["network", "app", "old"]);
  await repository.write({ network: "", app: "", old: data("a") + data("b") }).applied({ chosen: ["old"] });
  const app =
    repository.reads("network") + data("each", 'count = local.network.vpc == "" ? 0 : length(local.network.vpc) / 36');
  const preview = await repository.write({ network: network("1"), app, old: "" }).plan();
  await decide(await repository.token(WORKING), preview, "approve");
  const changeset = await repository.apply({ reviewed: preview.id });
  expect(differences(repository, changeset)).toEqual([
    "terraform_data.each[0]: the plan would create it, which the review did not show, or deferred.",
  ]);
  const old = repository.row(changeset, "old");
  expect([old.status, gateOf(old, "as-reviewed")?.status, gateOf(old, "nothing-survives")?.status]).toEqual([
    "waiting",
    "passed",
    "held",
  ]);
});
