import { expect, test } from "vitest";
import { useReceiver } from "../automation/receiver.js";
import { Repository } from "../changesets/support.js";
import { callback, useScanner } from "../checks/scanner.js";
import { useCiIssuer } from "../support/ci-issuer.js";
import { archive, Client, type Reply } from "../support/client.js";
import { signInAs, useIssuer } from "../support/issuer.js";
import { query } from "../support/postgres.js";
import { waitFor } from "../support/process.js";
import { applied, expectProblem, GatedChain, holding, items, stateFile, useService } from "./harness.js";
import { dumpDatabase } from "./inspection.js";

const receiver = await useReceiver();
const scanner = await useScanner();
const issuer = await useIssuer({ ada: ["staff"] });
const ci = await useCiIssuer();
const service = useService({
  mode: "external",
  env: { ...issuer.env, PLINTH_WEBHOOK_HOSTS: `${receiver.origin},${scanner.origin}` },
});
const database = (): string => service.plinth.env.DATABASE_URL ?? "";
const changed = new Set<string>();

async function rowsOfUsers(): Promise<string[]> {
  return (await dumpDatabase(database())).split("\n").filter((line) => !/^(workers|webhook_deliveries) /.test(line));
}

/** Sends the request while no entry can be stored, which must change nothing, and then once more, which must work. */
async function change<Body = { id: string }>(
  method: string,
  path: string,
  body?: unknown,
  client = service.client,
): Promise<Reply<Body>> {
  const before = await rowsOfUsers();
  await query(database(), "alter table audit_entries add constraint refused check (false) not valid");
  const refused = await client.request(method, path, body);
  await query(database(), "alter table audit_entries drop constraint refused");
  expect(refused.status, `${method} ${path}`).toBe(500);
  expect(await rowsOfUsers(), `${method} ${path}`).toEqual(before);

  const reply = await client.expectOk<Body>(method, path, body);
  const [entry] = await items<{ operation: string }>(service.client, "/v1/audit?limit=1");
  expect(entry).toMatchObject({ method, url: path, status: reply.status });
  changed.add(entry?.operation ?? "");
  return reply;
}

test("workspaces, variables, tokens, keys and webhooks change only with an entry", async () => {
  const path = "/v1/workspaces/settings";
  await change("PUT", path, {});
  await change("PUT", path, { description: "changed" });
  await change("POST", `${path}/bundles`, await archive(holding("a")));
  await change("PUT", "/v1/variable-sets/common", { workspaces: ["none"] });
  for (const owner of [path, "/v1/variable-sets/common"]) {
    await change("PUT", `${owner}/variables/size`, { value: 1 });
    await change("DELETE", `${owner}/variables/size`);
  }
  await change("DELETE", "/v1/variable-sets/common");
  await change("POST", `${path}/lock`, {});
  await change("DELETE", `${path}/lock?force=true`);
  await change("DELETE", path);

  const token = await change("POST", "/v1/tokens", { name: "ci", actions: ["read"], workspaces: ["*"] });
  await change("DELETE", `/v1/tokens/${token.body.id}`);
  await change("POST", "/v1/signing-keys", {});
  const hook = await change("POST", "/v1/webhooks", { url: `${receiver.origin}/hook`, enabled: false });
  await change("PATCH", `/v1/webhooks/${hook.body.id}`, { description: "changed" });
  await change("POST", `/v1/webhooks/${hook.body.id}/secret`, {});
  const sent = await change<{ delivery: string }>("POST", `/v1/webhooks/${hook.body.id}/test`, {});
  await change("POST", `/v1/webhooks/${hook.body.id}/deliveries/${sent.body.delivery}/redeliver`, {});
  expect(await items(service.client, `/v1/webhooks/${hook.body.id}/deliveries`)).toHaveLength(1);
  await change("DELETE", `/v1/webhooks/${hook.body.id}`);
});

test("pools change only with an entry", async () => {
  const path = "/v1/pools/audited";
  await change("PUT", path);
  await change("PUT", path, { workspaces: ["prod-*"] });
  await change("POST", `${path}/token`);
  await change("DELETE", path);
});

test("trusts change, and an identity token is exchanged, only with an entry", async () => {
  const trust = { issuer: ci.url, audience: "plinth", claims: { sub: "job" }, actions: ["read"], workspaces: ["*"] };
  await change("PUT", "/v1/trusts/ci", trust);
  await change("POST", "/v1/token-exchange", { token: await ci.sign({ sub: "job" }) });
  await change("PUT", "/v1/trusts/ci", { ...trust, workspaces: ["web"] });
  await change("DELETE", "/v1/trusts/ci");
});

test("the log is filtered by principal, action and time, and believes no forwarded address", async () => {
  const { client } = service;
  const asked = { name: "twin", actions: ["admin"], workspaces: ["*"] };
  const twins: string[] = [];
  for (const name of ["first", "second"]) {
    const { id, token } = (await client.expectOk<{ id: string; token: string }>("POST", "/v1/tokens", asked)).body;
    twins.push(id);
    for (const method of ["PUT", "DELETE"]) {
      const headers = { authorization: `Bearer ${token}`, "x-forwarded-for": "192.0.2.1" };
      await client.request(method, `/v1/workspaces/${name}`, undefined, headers);
    }
  }
  const found = (filter: string) => items<{ time: string }>(client, `/v1/audit?${filter}`);
  const all = await found("principal=twin");
  expect(all).toMatchObject(Array(4).fill({ address: "127.0.0.1" }));
  expect(await found(`principal=${twins[0]}`)).toEqual(all.slice(2));
  expectProblem(
    await service.client.request("GET", "/v1/audit?action=override"),
    400,
    "invalid_request",
    "overrideGate",
  );
  expect(await found("principal=twin&action=putWorkspace")).toEqual([all[1], all[3]]);
  const middle = all[1]?.time ?? "";
  expect(await found(`principal=twin&since=${middle}`)).toEqual(all.filter(({ time }) => time >= middle));
  expect(await found(`principal=twin&until=${middle}`)).toEqual(all.filter(({ time }) => time < middle));
  const { next } = await client.get("/v1/audit?principal=twin&limit=3");
  expect(await found(`principal=twin&after=${next}`)).toEqual(all.slice(3));
  for (const bad of ["since=yesterday", "until=2016-12-31T23:59:60Z", "action=%00"]) {
    expect((await client.request("GET", `/v1/audit?${bad}`)).status).toBe(400);
  }
});

test("teams, people and sessions change only with an entry", async () => {
  await change("PUT", "/v1/teams/staff", { groups: ["staff"], actions: ["read"], workspaces: ["*"] });
  const ada = await signInAs(service.plinth.url, "ada");
  const { principal } = await ada.get<{ principal: { id: string } }>("/v1/token");
  await change("POST", "/v1/logins", { client: "plinth-cli", codeChallenge: "a".repeat(43) }, ada);
  await change("POST", "/v1/sign-out", {}, ada);
  await change("POST", `/v1/people/${principal.id}/block`);
  await change("POST", `/v1/people/${principal.id}/unblock`);
  await change("DELETE", "/v1/teams/staff");
});

test("a state changes only with an entry", async () => {
  const workspace = await service.client.createWorkspace();
  const path = `/v1/workspaces/${workspace}/state`;
  await change("PUT", path, stateFile({ a: "a", b: "b" }));
  await change("POST", `${path}/move`, { from: "terraform_data.a", to: "terraform_data.c" });
  for (const edit of ["taint", "untaint", "remove"]) {
    await change("POST", `${path}/${edit}`, { address: "terraform_data.c" });
  }
  await change("POST", `${path}/rollback`, { version: 1 });
});

test("a run starts and is decided only with an entry", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const path = `/v1/workspaces/${workspace}`;
  const { bundle } = await applied(client, workspace, holding("a"));
  await client.settled((await change("POST", `${path}/drift`, {})).body.id);
  for (const decision of ["discard", "cancel", "apply"]) {
    const { id } = await client.settled((await change("POST", `${path}/runs`, { bundle })).body.id);
    await change("POST", `/v1/runs/${id}/${decision}`, {});
    await client.settled(id);
  }
});

test("a rule changes, and is overridden, only with an entry", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await applied(client, workspace, holding("a"));
  await change("PUT", "/v1/rules/audited", { workspaces: [workspace], maxDeletes: 0, enforcement: "overridable" });
  const { id } = await client.run(workspace, holding("a"), { mode: "destroy" });
  await change("POST", `/v1/runs/${id}/override`, { gate: "audited", reason: "It is retired." });
  await client.expectOk("POST", `/v1/runs/${id}/discard`, {});
  await change("DELETE", "/v1/rules/audited");
});

test("an outside check answers, and is asked again, only with an entry", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const endpoint = scanner.endpoint();
  await client.expectOk("PUT", "/v1/rules/checked", { workspaces: [workspace], check: endpoint.check });
  const { id } = await client.run(workspace, holding("a"));
  const task = await endpoint.task(id);
  const check = new Client(client.url, task.access_token);
  // The sender must be done with the row, or it would change meanwhile.
  await waitFor(
    "the request has arrived",
    async () => (await query(database(), "select from checks where next_attempt_at is null")).length,
  );
  await change("PATCH", new URL(task.task_result_callback_url).pathname, callback("failed"), check);
  await change("POST", `/v1/runs/${id}/recheck`, { gate: "checked" });
  await client.expectOk("POST", `/v1/runs/${id}/discard`, {});
  await waitFor("the check has ended", async () => (await items(client, `/v1/runs/${id}/checks`))[0]?.endedAt);
});

test("a doubt is resolved only with an entry", async () => {
  const { client } = service;
  const { workspace, id } = await new GatedChain().start(client);
  await client.expectOk("POST", `/v1/runs/${id}/cancel`, { force: true });
  await client.settled(id);
  const path = `/v1/workspaces/${workspace}/doubts`;
  const [doubt] = await items(client, path);
  await change("POST", `${path}/${doubt?.id}/adopt`, { id: "second" });
  await change("POST", `${path}/${doubt?.id}/dismiss`, {});
});

test("an expression is evaluated, and a run is planned again, only with an entry", async () => {
  const workspace = await service.client.createWorkspace();
  const { id } = await applied(service.client, workspace, holding("a"));
  for (const subject of [`workspaces/${workspace}`, `runs/${id}`])
    await change("POST", `/v1/${subject}/evaluate`, { expression: "1" });
  await change("POST", `/v1/runs/${id}/why`, { address: "terraform_data.a" });
  await change("POST", `/v1/runs/${id}/rerun?wait=60`, {});
});

test("changesets start, stop and are approved only with an entry", async () => {
  const repository = await Repository.create(service.client, ["app"]);
  await repository.write({}, { "app/main.tf": holding("a")["main.tf"] ?? "" }).applied();
  // The gate `nothing-survives` holds this plan.
  const form = await repository.write({ app: "" }).form({ operation: "apply" });
  const { body } = await change("POST", "/v1/changesets?wait=60", form);
  for (const decision of ["cancel", "resume", "approve"])
    await change("POST", `/v1/changesets/${body.id}/${decision}?wait=60`, {});
  expect(await service.client.get(`/v1/changesets/${body.id}`)).toMatchObject({ status: "applied" });
});

test("a stock CLI changes nothing without an entry", async () => {
  await change("POST", "/api/v2/organizations/plinth/workspaces", { data: { attributes: { name: "stock" } } });
  await change("POST", "/api/v2/workspaces/stock/configuration-versions", { data: {} });
  for (const action of ["lock", "unlock", "lock", "force-unlock"]) {
    await change("POST", `/api/v2/workspaces/stock/actions/${action}`, {});
  }
  const lock = { ID: crypto.randomUUID() };
  await change("LOCK", "/v1/workspaces/created-by-lock/backend", lock);
  await change("POST", `/v1/workspaces/created-by-lock/backend?ID=${lock.ID}`, stateFile({ a: "a" }));
  await change("UNLOCK", "/v1/workspaces/created-by-lock/backend", lock);
});

test("those were all the routes of the API that change something", async () => {
  type Paths = Record<string, Record<string, { operationId: string }>>;
  const { paths } = await service.client.get<{ paths: Paths }>("/openapi.json");
  const operations = Object.values(paths).flatMap((methods) =>
    Object.entries(methods).flatMap(([method, { operationId }]) => (method === "get" ? [] : operationId)),
  );
  expect(operations.filter((operation) => !changed.has(operation))).toEqual([]);
});
