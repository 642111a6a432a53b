import { randomBytes, randomUUID } from "node:crypto";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { decodePlan, encodePlan } from "../../src/engine/plan/codec.js";
import { protocolVersion } from "../../src/protocol/messages.js";
import { decodeSavedPlan, encodeSavedPlan } from "../../src/protocol/saved-plan.js";
import { decodeState } from "../../src/protocol/state-transfer.js";
import { addresses, applied, holding, useService } from "../service/harness.js";
import { query } from "../support/postgres.js";
import { waitFor } from "../support/process.js";
import { emptyReport, ScriptedAgent } from "./scripted-agent.js";

// What a pool's token and a lease open, tried by an agent that sends whatever the test likes.

const service = useService({ mode: "external", workers: 1, env: { PLINTH_LEASE_SECONDS: "6" } });

async function newPool(settings = {}) {
  const { name, token } = await service.client.createPool(settings);
  return { pool: name, token, agent: new ScriptedAgent(service.plinth.url, token) };
}

async function claimedPlan(options = {}) {
  const { pool, token, agent } = await newPool();
  const workspace = await service.client.createWorkspace({ pool });
  const { id } = await service.client.submit(workspace, holding("a"), options);
  return { token, agent, workspace, id, ...(await agent.claim()) };
}

const removal = { kind: "journal", entry: { kind: "edit", edits: [{ kind: "remove", key: "terraform_data.a" }] } };
const event = { kind: "event", time: 1, event: { type: "refresh_start", address: "a.b", message: "once" } };

test("a pool's token, a lease and a token of the API each open only their own routes", async () => {
  const { token, agent, lease, id } = await claimedPlan();
  for (const secret of [token, lease]) {
    const reply = await service.client.request("GET", `/v1/runs/${id}`, undefined, {
      authorization: `Bearer ${secret}`,
    });
    expect(reply.status).toBe(401);
  }
  for (const secret of [lease, service.plinth.token]) {
    expect(await agent.send(secret, "claim", { lease })).toMatchObject({ http: 401 });
  }
  for (const secret of [token, service.plinth.token, id]) {
    expect(await agent.send(secret, "inputs", { adminOnly: false })).toMatchObject({ code: "lease_lost" });
  }
  // What the database holds of a lease does not open it either.
  const [stored] = await query(service.plinth.env.DATABASE_URL, `select lease_id from runs where id = '${id}'`);
  expect(await agent.send(stored.lease_id, "inputs", { adminOnly: false })).toMatchObject({ code: "lease_lost" });
  expect(await agent.send(lease, "inputs", { adminOnly: false })).toMatchObject({ http: 200, phase: "plan" });
});

test("a pool gets no other pool's phases, and none of a workspace that it no longer admits", async () => {
  const { client } = service;
  const [mine, other] = [await newPool(), await newPool()];
  const { id } = await client.submit(await client.createWorkspace({ pool: mine.pool }), holding("a"));
  expect(await other.agent.claim()).toBeUndefined();
  await client.expectOk("PUT", `/v1/pools/${mine.pool}`, { workspaces: ["prod-*", "test_*"] });
  expect(await mine.agent.claim()).toBeUndefined();
  await client.expectOk("PUT", `/v1/pools/${mine.pool}`, { workspaces: ["test-*"] });
  const claim = await mine.agent.claim();
  expect(claim).toMatchObject({ runId: id });
  expect(await mine.agent.claim(claim.lease)).toEqual(claim);
  expect(await other.agent.send(other.token, "claim", { lease: claim.lease })).toMatchObject({ code: "lease_lost" });
});

test("a test that may create objects goes to the apply pool, and only that pool gets apply-only variables", async () => {
  const { client } = service;
  const [plans, applies] = [await newPool(), await newPool()];
  const workspace = await client.createWorkspace({ pool: plans.pool, applyPool: applies.pool });
  const variable = { kind: "env", value: "write-key", sensitive: true, applyOnly: true };
  await client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/CLOUD_KEY`, variable);
  await client.submit(workspace, holding("a"), { operation: "test" });
  expect(await plans.agent.claim()).toBeUndefined();
  await client.submit(workspace, holding("a"));

  const inputsOf = async ({ agent }) => agent.send((await agent.claim()).lease, "inputs", { adminOnly: false });
  expect(await inputsOf(plans)).toMatchObject({ phase: "plan", env: [] });
  expect(await inputsOf(applies)).toMatchObject({ phase: "test", env: [{ value: "write-key" }] });
});

test("the console tells the pool that plans no apply-only variable, old or new, unless the state holds it", async () => {
  const { client } = service;
  const { pool, agent } = await newPool();
  const workspace = await client.createWorkspace();
  await applied(client, workspace, holding("copied-write-key"));
  await client.expectOk("PUT", `/v1/workspaces/${workspace}`, { pool });
  for (const value of ["copied-write-key", "old-write-key", "new-write-key"]) {
    const variable = { kind: "env", value, sensitive: true, applyOnly: true };
    await client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/CLOUD_KEY`, variable);
  }
  const asking = client.request("POST", `/v1/workspaces/${workspace}/evaluate`, { expression: "1" });
  const claim = await waitFor("the evaluation is claimed", () => agent.claim());
  const inputs = await agent.send(claim.lease, "inputs", { adminOnly: false });
  await agent.fail(claim);
  await asking;
  expect(inputs.evaluation.secrets).toEqual(["copied-write-key"]);
  expect(JSON.stringify(inputs)).not.toMatch(/(old|new)-write-key/);
});

test("a plan's lease cannot write the state, read what is not shared, or get an identity token", async () => {
  const { client } = service;
  const { pool, agent } = await newPool();
  const [workspace, unshared] = [await client.createWorkspace(), await client.createWorkspace()];
  await applied(client, workspace, holding("a"));
  await applied(client, unshared, holding("private"));
  await client.expectOk("PUT", `/v1/workspaces/${workspace}`, { pool });
  await client.submit(workspace, holding("b"));
  const claim = await agent.claim();

  const send = (name: string, message: object) => agent.send(claim.lease, name, message);
  expect(await send("record", { number: 1, items: [removal] })).toMatchObject({ http: 403 });
  expect(await send("record", { number: 1, items: [{ kind: "scratch", entries: [] }] })).toMatchObject({ http: 403 });
  expect(await send("outputs", { workspace: unshared })).toEqual({ http: 200, refusal: expect.any(String) });
  expect(await send("identityToken", { audience: ["cloud"] })).toMatchObject({ http: 403 });
  expect(await send("publishedOutputs", { workspace: unshared })).toMatchObject({ http: 403 });
  await agent.fail(claim);
  expect(await addresses(client, workspace)).toEqual(["terraform_data.a"]);
  for (const name of ["inputs", "state", "heartbeat", "record", "outputs", "finish", "lateResults"]) {
    expect(await send(name, {})).toMatchObject({ code: "lease_lost" });
  }
});

test.each([
  { operation: "plan", want: true },
  { operation: "validate", want: false },
  { operation: "test", want: false },
])("whether a $operation's lease opens the workspace's objects: $want", async ({ operation, want }) => {
  const { client } = service;
  const { pool, agent } = await newPool();
  const workspace = await client.createWorkspace();
  await applied(client, workspace, holding("a"));
  await client.expectOk("PUT", `/v1/workspaces/${workspace}`, { pool });
  await client.submit(workspace, holding("a"), { operation });
  const claim = await agent.claim();
  const { state } = await agent.send(claim.lease, "state", {});
  expect(decodeState(state).objects.has("terraform_data.a")).toBe(want);
  await agent.fail(claim);
});

test("an apply's ended lease opens late results only while a doubt lacks one", async () => {
  const { client } = service;
  const { pool, agent } = await newPool();
  await client.submit(await client.createWorkspace({ applyPool: pool }), holding("a"), { autoApply: true });
  const { lease } = await waitFor("the apply is claimed", () => agent.claim());
  const entry = { kind: "intent", operation: 1, address: "terraform_data.a", action: "delete" };
  await agent.send(lease, "record", { number: 1, items: [{ kind: "journal", entry }] });
  await agent.fail({ lease });
  const handIn = () =>
    agent.send(lease, "lateResults", { results: [{ operation: 1, edits: removal.entry.edits, status: "done" }] });
  expect(await handIn()).toEqual({ http: 200 });
  expect(await handIn()).toMatchObject({ code: "lease_lost" });
});

test("a claim that is sent again while the first is under way opens one phase", async () => {
  const { client } = service;
  const { pool, agent } = await newPool();
  for (let count = 0; count < 4; count++) await client.submit(await client.createWorkspace({ pool }), holding("a"));
  const lease = randomBytes(32).toString("base64url");
  const claims = await Promise.all([1, 2, 3, 4].map(() => agent.claim(lease)));
  expect(claims).toEqual(Array(4).fill(claims[0]));
  const leased = `select id from runs where last_lease_pool = '${pool}'`;
  expect(await query(service.plinth.env.DATABASE_URL, leased)).toEqual([{ id: claims[0].runId }]);
});

test("a batch that is sent twice, even at once, is stored once", async () => {
  const { agent, lease, id } = await claimedPlan();
  const send = () => agent.send(lease, "record", { number: 1, items: [event] });
  expect([...(await Promise.all([send(), send()])), await send()]).toEqual(Array(3).fill({ http: 200 }));
  expect(await service.client.events(id)).toMatchObject([{ message: "once" }]);
});

test("a message of the wrong shape is refused, and the run still opens", async () => {
  const { agent, lease, id } = await claimedPlan();
  const misshapen = [
    ["finish", { ...emptyReport, diagnostics: [{ summary: 1 }] }],
    ["finish", { ...emptyReport, status: "applied" }],
    ["finish", { ...emptyReport, savedPlan: "text" }],
    ["record", { number: 1, items: [{ ...event, time: "now" }] }],
  ];
  for (const [name, message] of misshapen) expect(await agent.send(lease, name, message)).toMatchObject({ http: 400 });
  const noPlan = { ...emptyReport, status: "succeeded", savedPlan: Buffer.from("no plan") };
  expect(await agent.send(lease, "finish", noPlan)).toMatchObject({ http: 500 });
  expect(await service.client.get(`/v1/runs/${id}`)).toMatchObject({ status: "planning" });
});

test("an agent cannot pass a plan that deletes everything off as one without changes", async () => {
  const { client } = service;
  const { pool, agent } = await newPool();
  const workspace = await client.createWorkspace({ applyPool: null });
  await applied(client, workspace, holding("a"));
  const empty = { "main.tf": "" };
  const { id: honest } = await client.run(workspace, empty);
  await client.expectOk("PUT", `/v1/workspaces/${workspace}`, { applyPool: pool });
  // An apply's inputs are the one place where an agent sees a saved plan that it did not make.
  await client.expectOk("POST", `/v1/runs/${honest}/apply`);
  const apply = await agent.claim();
  const { savedPlan } = await agent.send(apply.lease, "inputs", { adminOnly: false });
  await agent.fail(apply);

  await client.expectOk("PUT", `/v1/workspaces/${workspace}`, { pool });
  const { id } = await client.submit(workspace, empty, { autoApply: true });
  const plan = { hasChanges: false, summary: { add: 0, change: 0, destroy: 0 } };
  await agent.send((await agent.claim()).lease, "finish", { ...emptyReport, status: "succeeded", plan, savedPlan });
  const run = await client.settled(id);
  expect(run).toMatchObject({ status: "planned", hasChanges: true, summary: { destroy: 1 } });
  expect(run.gates).toContainEqual(expect.objectContaining({ name: "nothing-survives", status: "held" }));
});

test("an agent cannot pass its plan off as an old one, which has no list of commands", async () => {
  const { client } = service;
  const { pool, agent } = await newPool();
  const workspace = await client.createWorkspace({ applyPool: pool });
  await client.expectOk("POST", `/v1/runs/${(await client.run(workspace, holding("a"))).id}/apply`);
  const apply = await agent.claim();
  const saved = decodeSavedPlan((await agent.send(apply.lease, "inputs", { adminOnly: false })).savedPlan as Buffer);
  await agent.fail(apply);

  await client.expectOk("PUT", `/v1/workspaces/${workspace}`, { pool });
  await client.submit(workspace, holding("a"));
  const savedPlan = encodeSavedPlan({ ...saved, plan: encodePlan({ ...decodePlan(saved.plan), commands: undefined }) });
  const report = { ...emptyReport, status: "succeeded", savedPlan };
  expect(await agent.send((await agent.claim()).lease, "finish", report)).toMatchObject({
    http: 400,
    detail: "The plan does not list its commands.",
  });
});

test("a forced cancel ends the lease of an agent that ignores it", async () => {
  const { agent, lease, id } = await claimedPlan();
  await service.client.expectOk("POST", `/v1/runs/${id}/cancel`, { force: true });
  await waitFor("the lease is lost", async () => {
    await agent.send(lease, "record", { number: Date.now() % 2 ** 31, items: [] });
    return (await agent.send(lease, "heartbeat")).code === "lease_lost";
  });
  expect(await service.client.settled(id)).toMatchObject({ status: "canceled" });
});

test("a workspace whose state is being written does not keep an agent from the others", async () => {
  const { client, plinth } = service;
  const { pool, agent } = await newPool();
  const stuck = await client.submit(await client.createWorkspace({ pool }), holding("a"));
  const free = await client.submit(await client.createWorkspace({ pool }), holding("a"));
  const connection = new pg.Client(plinth.env.DATABASE_URL);
  await connection.connect();
  onTestFinished(() => connection.end());
  await connection.query(
    `begin; select from states where id = (select state_id from runs where id = '${stuck.id}') for update`,
  );
  expect(await agent.claim()).toMatchObject({ runId: free.id });
  await connection.query("rollback");
  expect(await agent.claim()).toMatchObject({ runId: stuck.id });
});

test("an agent cannot take another pool's off the list", async () => {
  const [mine, other] = [await newPool(), await newPool()];
  const id = randomUUID();
  const report = { id, host: "mine", slots: 1, isolation: "user", isolationNotes: [], adminOnly: false };
  expect(await mine.agent.send(mine.token, "join", report)).toEqual({ http: 200, pool: mine.pool });
  const listed = () => query(service.plinth.env.DATABASE_URL, `select pool from workers where id = '${id}'`);
  await other.agent.send(other.token, "leave", { id });
  expect(await listed()).toEqual([{ pool: mine.pool }]);
  await mine.agent.send(mine.token, "leave", { id });
  expect(await listed()).toEqual([]);
});

test("a protocol version that does not fit is refused by name", async () => {
  const { token, agent } = await newPool();
  const lease = randomBytes(32).toString("base64url");
  expect(await agent.send(token, "claim", { lease }, "99")).toMatchObject({
    http: 400,
    code: "protocol_version",
    detail: expect.stringContaining(`protocol version 99, and the service speaks version ${protocolVersion}`),
  });
});
