import { expect, test } from "vitest";
import type { Changeset } from "../../src/service/api/schemas/changesets.js";
import { data, WORKING } from "../rules/support.js";
import { applied, expectProblem, items, useService } from "../service/harness.js";
import type { Run } from "../support/client.js";
import { network, Repository } from "./support.js";

const service = useService({ mode: "embedded" });

interface PlanJson {
  resource_changes?: { address: string; change: Record<string, unknown> }[];
  deferred_changes?: { resource_change: { address: string } }[];
}

async function planOf(repository: Repository, changeset: Changeset, root: string): Promise<PlanJson> {
  return service.client.get<PlanJson>(`/v1/runs/${repository.row(changeset, root).runId}/plan`);
}

/** `app` reads `data`, which reads `network`. `dns` stands alone. */
async function chain(): Promise<Repository> {
  const repository = await Repository.create(service.client, ["app", "data", "network", "dns"]);
  return repository.write({
    network: network("1"),
    data: `${repository.reads("network")}${data("db", "input = local.network.vpc")}output "port" { value = 5432 }`,
    app: repository.reads("data") + data("web", "input = local.data.port"),
    dns: data("zone"),
  });
}

test("a first preview finds the order by itself, and later ones plan only the readers whose inputs change", async () => {
  const repository = await chain();
  const first = await repository.plan();
  expect(first).toMatchObject({ status: "planned", settled: true, hidden: 0 });
  expect(first.runs.map(({ workspace, after }) => [workspace, after])).toEqual([
    [repository.name("network"), []],
    [repository.name("data"), [repository.name("network")]],
    [repository.name("app"), [repository.name("data")]],
    [repository.name("dns"), []],
  ]);
  // No upstream has a state yet, so these values can only be the planned ones.
  expect((await planOf(repository, first, "app")).resource_changes?.[0]?.change.after).toMatchObject({ input: 5432 });
  const runs = await items<Run>(service.client, `/v1/workspaces/${repository.name("app")}/runs`);
  expect(runs.map(({ status }) => status)).toEqual(["planned", "discarded"]);
  expect(
    new Set(
      await Promise.all(first.runs.map(async ({ runId }) => (await service.client.get(`/v1/runs/${runId}`)).bundle)),
    ).size,
  ).toBe(1);
  expectProblem(await service.client.request("POST", `/v1/runs/${runs[0]?.id}/apply`, {}), 409, "speculative_plan");

  await repository.applied();
  const replacing = await repository.write({ network: network("2") }).plan({ chosen: ["network"] });
  expect(repository.statuses(replacing)).toEqual({ network: "planned", data: "planned" });
  expect(replacing.leftOut).toEqual([repository.name("app")]);
  expect(repository.row(replacing, "data").reasons).toEqual([
    `It reads ${repository.name("network")}, whose outputs change.`,
  ]);
  expect((await planOf(repository, replacing, "data")).resource_changes?.[0]?.change).toMatchObject({
    actions: ["update"],
    after_unknown: { input: true },
  });

  const quiet = await repository.write({ network: network("1", data("extra")) }).plan({ chosen: ["network"] });
  expect([repository.statuses(quiet), quiet.leftOut.length]).toEqual([{ network: "planned" }, 2]);
});

test("before its first apply, a reader stays one after a plan that does not read", async () => {
  const repository = await chain();
  await repository.plan({ chosen: ["network", "data"] });
  const { files } = repository;
  await repository.write({ data: data("db") }).plan({ chosen: ["data"] });
  repository.files = files;
  expect(repository.statuses(await repository.plan({ chosen: ["network"] }))).toEqual({
    network: "planned",
    data: "planned",
  });
});

test("planned outputs keep their secrecy, and an unknown count is deferred", async () => {
  const repository = await Repository.create(service.client, ["network", "app"]);
  const outputs = `output "password" {\n value = join("-", ["correct", "horse", "battery"])\n sensitive = true\n}
    output "parts" { value = { known = "yes", id = terraform_data.vpc.id } }`;
  const changeset = await repository
    .write({
      network: network("1", outputs),
      app:
        repository.reads("network") +
        data("secret", "triggers_replace = local.network.password") +
        data("known", 'count = local.network.parts.known == "yes" ? 1 : 0') +
        data("each", "count = length(local.network.vpc)"),
    })
    .plan();
  const app = repository.row(changeset, "app");
  expect(app, JSON.stringify(app.diagnostics)).toMatchObject({ status: "planned", summary: { add: 2, defer: 1 } });
  expect(app.detail).toContain("deferred");
  for (const view of ["plan", "plan?format=text", "changes", "review", "events"]) {
    expect((await service.client.expectOk("GET", `/v1/runs/${app.runId}/${view}`)).text).not.toContain("correct-horse");
  }
  expect((await service.client.expectOk("GET", `/v1/runs/${app.runId}/plan?reveal=true`)).text).toContain(
    "correct-horse",
  );
});

test("a reader that names the backend which its upstream replaces gets the planned outputs too", async () => {
  const repository = await Repository.create(service.client, ["network", "app"]);
  const config = { bucket: "states", key: repository.prefix, region: "eu-west-1" };
  await service.client.expectOk("PUT", `/v1/workspaces/${repository.name("network")}`, {
    replaces: { backend: "s3", config },
  });
  const changeset = await repository
    .write({
      network: 'output "size" { value = 3 }',
      app: `data "terraform_remote_state" "n" {\n backend = "s3"\n config = ${JSON.stringify(config)}\n}\n${data("a", "count = data.terraform_remote_state.n.outputs.size")}`,
    })
    .plan();
  expect(repository.row(changeset, "app")).toMatchObject({ summary: { add: 3 }, after: [repository.name("network")] });
});

test("a failure blocks its readers and nothing else, and a missing workspace is named", async () => {
  const repository = await chain();
  await service.client.expectOk("DELETE", `/v1/workspaces/${repository.name("app")}`);
  const changeset = await repository.write({ network: 'output "vpc" { value = var.missing }' }).plan();
  expect(changeset.status).toBe("failed");
  expect(repository.statuses(changeset)).toEqual({ network: "failed", data: "blocked", app: "failed", dns: "planned" });
  expect(repository.row(changeset, "data").detail).toContain(repository.name("network"));
  expect(repository.row(changeset, "app").detail).toContain("plinth migrate");
  expect((await service.client.request("GET", `/v1/workspaces/${repository.name("app")}`)).status).toBe(404);
});

test("a cycle is named, and a change that removes it is planned", async () => {
  const repository = await Repository.create(service.client, ["a", "b"]);
  const [a, b] = [repository.name("a"), repository.name("b")];
  const output = 'output "n" { value = 1 }';
  await applied(service.client, a, { "main.tf": output });
  await applied(service.client, b, { "main.tf": repository.reads("a") + output });
  await applied(service.client, a, { "main.tf": repository.reads("b") + output });

  const cyclic = await repository
    .write({ a: repository.reads("b") + output, b: repository.reads("a") + output })
    .plan();
  expect(cyclic.status).toBe("failed");
  expect(repository.row(cyclic, "a").detail).toContain(`cycle: ${a} → ${b} → ${a}`);

  const mended = await repository.write({ a: 'output "n" { value = 2 }' }).plan({ chosen: ["a"] });
  expect([mended.status, repository.row(mended, "b").after]).toEqual(["planned", [a]]);
});

test("a reader outside is previewed from its last apply, and shown only to those who may read it", async () => {
  const repository = await Repository.create(service.client, ["network"]);
  await repository.write({ network: 'output "host" { value = "one" }' }).applied();
  await repository.createWorkspace("other");
  const other = repository.name("other");
  const main = `variable "name" {}\n${repository.reads("network")}${data("a", "input = [var.name, local.network.host]")}`;
  await applied(service.client, other, { "main.tf": main }, { variables: { name: "mine" } });
  repository.write({ network: 'output "host" { value = "two" }' });

  const full = await repository.plan();
  expect(repository.row(full, "other")).toMatchObject({ role: "outside", summary: { change: 1 }, approvable: false });
  expect((await planOf(repository, full, "other")).resource_changes?.[0]?.change.after).toMatchObject({
    input: ["mine", "two"],
  });

  const author = await repository.token(WORKING, ["network"]);
  const { body: limited, text } = await repository.post({}, author);
  expect([repository.statuses(limited), limited.hidden]).toEqual([{ network: "planned" }, 1]);
  for (const shown of [text, (await author.expectOk("GET", "/v1/changesets")).text]) expect(shown).not.toContain(other);
  // A value that this author chose never reaches the other workspace's providers.
  const whole = await service.client.get<Changeset>(`/v1/changesets/${limited.id}`);
  expect((await planOf(repository, whole, "other")).resource_changes?.[0]?.change).toMatchObject({
    after_unknown: { input: [false, true] },
  });

  const stranger = await repository.token(WORKING, ["none"]);
  expectProblem(await stranger.request("GET", `/v1/changesets/${limited.id}`), 404, "changeset_not_found");
  expect(await items(stranger, "/v1/changesets")).toEqual([]);
  expectProblem(await repository.post({}, stranger), 403, "forbidden", repository.name("network"));
  expect(repository.statuses(await repository.applied())).toEqual({ network: "applied" });

  const path = `/v1/workspaces/${repository.name("network")}`;
  expect(await service.client.get(path)).toMatchObject({ reads: [], readers: [other], hiddenReaders: 0 });
  expect(await author.get(path)).toMatchObject({ readers: [], hiddenReaders: 1 });
  expect(await service.client.get(`/v1/workspaces/${other}`)).toMatchObject({ reads: [repository.name("network")] });
  expectProblem(await service.client.request("DELETE", path), 409, "workspace_has_readers", other);
  await service.client.expectOk("DELETE", `${path}?force=true`);
});

test("a newer commit cancels the older one's previews, and a repeated request starts nothing", async () => {
  const repository = await Repository.create(service.client, ["slow", "quick"]);
  // No agent serves this pool, so its plan never starts.
  const { name: pool } = await service.client.createPool();
  await service.client.expectOk("PUT", `/v1/workspaces/${repository.name("slow")}`, { pool });
  repository.write({ slow: data("a"), quick: data("a") });
  const pullRequest = { repository: `host/${repository.prefix}`, number: 7, commit: "a".repeat(40) };
  const older = (await repository.post({ pullRequest, chosen: ["slow"] }, service.client, 0)).body;
  expect(older).toMatchObject({ status: "planning", settled: false });

  const form = await repository.form({ pullRequest: { ...pullRequest, commit: "b".repeat(40) }, chosen: ["quick"] });
  const send = () =>
    service.client.request<Changeset>("POST", "/v1/changesets?wait=120", form, { "idempotency-key": "k" });
  const newer = (await send()).body;
  expect([newer.status, (await send()).body.id]).toEqual(["planned", newer.id]);
  expect(await service.client.get(`/v1/changesets/${older.id}?wait=120`)).toMatchObject({
    status: "canceled",
    supersededBy: newer.id,
    runs: [{ runStatus: "canceled" }],
  });
  const query = `/v1/changesets?repository=${pullRequest.repository}&pullRequest=7`;
  expect((await items(service.client, query)).map(({ id }) => id)).toEqual([newer.id, older.id]);
  expect((await items(service.client, `${query}&commit=${pullRequest.commit}`)).map(({ id }) => id)).toEqual([
    older.id,
  ]);
});

test.each([
  { name: "a destroy", options: { mode: "destroy" }, code: "unknown_field", naming: "mode" },
  {
    name: "a review of a preview",
    options: { reviewed: "00000000-0000-4000-8000-000000000000" },
    code: "invalid_request",
    naming: "reviewed",
  },
  {
    name: "a workspace that is listed twice",
    options: { workspaces: ["a", "b"].map((directory) => ({ name: "twice", directory })) },
    code: "invalid_request",
    naming: "twice",
  },
])("$name is refused by name", async ({ options, code, naming }) => {
  const repository = new Repository(service.client, ["a"]).write({ a: data("a") });
  expectProblem(await repository.post(options), 400, code, naming);
});
