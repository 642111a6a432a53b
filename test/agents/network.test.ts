import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { addresses, applied, GatedChain, holding, items, useService } from "../service/harness.js";
import { MODES, serve, spawnPlinth, type Variables } from "../support/plinth.js";
import { type TestProcess, waitFor } from "../support/process.js";
import { startProxy } from "../support/proxy.js";
import { temporaryDirectory } from "../support/temporary.js";

// Real agents, and what lies between them and the service.

const leaseSeconds = 6;
const env = { PLINTH_LEASE_SECONDS: `${leaseSeconds}`, PLINTH_SPARE_RUNNERS: "0" };
const whole = ["lab_thing.first", "lab_thing.second", "lab_thing.third"];

function untilTestEnds(started: TestProcess): TestProcess {
  onTestFinished(() => started.stop("SIGKILL"));
  return started;
}

describe.each(MODES)("a restart of the API, %s", (mode) => {
  const service = useService({ mode, workers: 0, pooled: true, env });

  test("an apply goes on though the API is killed and stays away for longer than the lease", async () => {
    const { client, plinth } = service;
    // This process sweeps all the while, and must leave the agent's lease alone.
    if (mode === "external") untilTestEnds(spawnPlinth(["worker"], plinth.env));
    const agent = untilTestEnds(plinth.startWorker());
    const chain = new GatedChain();
    const { workspace, id } = await chain.start(client);
    await plinth.server.stop("SIGKILL");
    const longEnough = Date.now() + (leaseSeconds + 2) * 1000;
    chain.open();
    await agent.until("it waits", () => agent.output.includes("waiting for the service") && Date.now() > longEnough);
    expect(chain.created()).toEqual(["first", "second"]);

    await plinth.restart();
    expect(await client.settled(id)).toMatchObject({ status: "applied", inDoubt: [] });
    expect([await addresses(client, workspace), chain.created()]).toEqual([whole, ["first", "second", "third"]]);
  });
});

describe("a restore", () => {
  const service = useService({ mode: "external", workers: 0, pooled: true, env });

  test("takes the lease from an agent that outlives it, since the backup lacks the agent's later batches", async () => {
    const { client, plinth } = service;
    untilTestEnds(plinth.startWorker());
    const chain = new GatedChain();
    const { workspace, id } = await chain.start(client);
    const backup = join(temporaryDirectory(), "backup");
    expect(await spawnPlinth(["backup", backup], plinth.env).finished).toMatchObject({ code: 0 });
    await plinth.server.stop("SIGKILL");
    chain.open();

    const restored = { ...plinth.env, DATABASE_URL: await plinth.postgres.createDatabase() };
    expect(await spawnPlinth(["restore", backup], restored).finished).toMatchObject({ code: 0 });
    untilTestEnds(await serve(["--workers", "0"], restored));
    expect(await client.settled(id)).toMatchObject({
      status: "interrupted",
      inDoubt: [{ address: whole[1] }],
      result: { done: 1, failed: 0, inDoubt: 1, notStarted: 1 },
    });
    expect(await items(client, `/v1/runs/${id}/changes`)).toMatchObject([
      { address: whole[1], outcome: "in_doubt" },
      { address: whole[0], outcome: "done" },
      { address: whole[2], outcome: "not_started" },
    ]);
    const doubts = `/v1/workspaces/${workspace}/doubts`;
    await waitFor("the late result is in", async () => (await items(client, doubts))[0].hasLateResult);
    expect(chain.created()).toEqual(["first", "second"]);
  });
});

describe("an agent", () => {
  const service = useService({ mode: "external", workers: 0, pooled: true, env });
  const startAgent = (extra: Variables = {}): TestProcess => untilTestEnds(service.plinth.startWorker(extra));

  test("makes each object once, though the first reply to every message is lost", async () => {
    const { client, plinth } = service;
    const proxy = await startProxy(plinth.url, (_request, attempt) => attempt % 2 === 1 && "lose");
    const chain = new GatedChain();
    chain.open();
    const workspace = await client.createWorkspace();
    const { id } = await client.submit(workspace, chain.files, { autoApply: true });
    startAgent({ PLINTH_URL: proxy.url });
    expect(await client.settled(id)).toMatchObject({ status: "applied", inDoubt: [] });
    expect([await addresses(client, workspace), chain.created()]).toEqual([whole, ["first", "second", "third"]]);
    expect(await client.events(id)).toHaveLength(6);
    expect(proxy.requests.filter((line) => line === "POST /agent/record").length).toBeGreaterThanOrEqual(8);
  });

  test("that is cut off past its lease starts nothing, and hands in its result when it is back", async () => {
    const { client, plinth } = service;
    let isCut = false;
    const proxy = await startProxy(
      plinth.url,
      (_request, attempt) => isCut && { status: [502, 404, 403][attempt % 3] },
    );
    const agent = startAgent({ PLINTH_URL: proxy.url });
    const chain = new GatedChain();
    const { workspace, id } = await chain.start(client);
    isCut = true;
    chain.open();
    expect(await client.settled(id)).toMatchObject({ status: "interrupted", inDoubt: [{ address: whole[1] }] });
    isCut = false;
    await agent.until("it gives up", () => agent.output.includes("phase ended after its lease"));
    expect(chain.created()).toEqual(["first", "second"]);

    const doubts = `/v1/workspaces/${workspace}/doubts`;
    await client.expectOk("POST", `${doubts}/${(await items(client, doubts))[0]?.id}/adopt`);
    expect(await applied(client, workspace, chain.files)).toMatchObject({ summary: { add: 1 } });
    expect(chain.created()).toEqual(["first", "second", "third"]);
  });

  test("fails the run with the cause if a proxy refuses its plan's size", async () => {
    const { client, plinth } = service;
    const proxy = await startProxy(
      plinth.url,
      ({ url }, attempt) => url === "/agent/finish" && attempt === 1 && { status: 413 },
    );
    startAgent({ PLINTH_URL: proxy.url });
    expect(await client.run(await client.createWorkspace(), holding("a"))).toMatchObject({
      status: "failed",
      diagnostics: [{ detail: expect.stringContaining("refuses a body of this size") }],
    });
  });

  test("frees its slot once the lease is gone, though a proxy never lets its report through", async () => {
    const { client, plinth } = service;
    const proxy = await startProxy(plinth.url, ({ url }) => url === "/agent/finish" && { status: 403 });
    const agent = startAgent({ PLINTH_URL: proxy.url });
    const { id } = await client.submit(await client.createWorkspace(), holding("a"));
    await waitFor("it reports", () => proxy.requests.includes("POST /agent/finish"));
    await client.expectOk("POST", `/v1/runs/${id}/cancel`, { force: true });
    expect(await client.settled(id)).toMatchObject({ status: "canceled" });
    await agent.until("it gives up", () => agent.output.includes("phase ended after its lease"));
  });

  test("connects through the proxy of HTTP_PROXY, with its password", async () => {
    const { client, plinth } = service;
    const password = `Basic ${Buffer.from("agent:secret").toString("base64")}`;
    const proxy = await startProxy(
      plinth.url,
      ({ headers }) => headers["proxy-authorization"] !== password && { status: 407 },
    );
    // A loopback address would be reached without the proxy.
    const url = plinth.url.replace("127.0.0.1", "plinth.localhost");
    startAgent({ PLINTH_URL: url, HTTP_PROXY: proxy.url.replace("//", "//agent:secret@") });
    await applied(client, await client.createWorkspace(), holding("a"));
    expect(proxy.requests).toContain(`POST ${url}/agent/finish`);
  });

  test("finishes its apply after its token is rotated, and then exits with the reason", async () => {
    const { client, plinth } = service;
    const { name, token } = await client.createPool();
    const agent = untilTestEnds(plinth.startAgent(token));
    const chain = new GatedChain();
    const { id } = await chain.start(client, { pool: name });
    await client.expectOk("POST", `/v1/pools/${name}/token`);
    await agent.until("it drains", () => agent.output.includes("waiting for the runs in progress"));
    expect(await client.get(`/v1/pools/${name}`)).toMatchObject({ agents: [], slots: 0, running: 1 });
    chain.open();
    expect(await client.settled(id)).toMatchObject({ status: "applied" });
    expect(await agent.finished).toMatchObject({ code: 1, stderr: expect.stringContaining("PLINTH_AGENT_TOKEN") });
  });

  test("that is stopping offers no slots, so a run is not said to be about to start", async () => {
    const { client, plinth } = service;
    const { name, token } = await client.createPool();
    const agent = untilTestEnds(plinth.startAgent(token));
    const chain = new GatedChain();
    await chain.start(client, { pool: name });
    void agent.stop();
    await waitFor("it has no slots", async () => (await client.get(`/v1/pools/${name}`)).slots === 0);
    const { id } = await client.submit(await client.createWorkspace({ pool: name }), holding("a"));
    expect(await client.get(`/v1/runs/${id}/waiting`)).toMatchObject({ reason: "no_agent" });
    chain.open();
    expect(await agent.finished).toMatchObject({ code: 0 });
  });

  test("keeps its token from the runs", async () => {
    const { client, plinth } = service;
    const { name, token } = await client.createPool();
    const agent = untilTestEnds(plinth.startAgent(token));
    const files = { "main.tf": 'resource "terraform_data" "a" {\n provisioner "local-exec" { command = "env" }\n}' };
    const { id } = await applied(client, await client.createWorkspace({ pool: name }), files);
    const printed = JSON.stringify(await client.events(id));
    expect(printed).toContain("PATH=");
    expect(printed + agent.output + plinth.server.output).not.toContain(token);
  });

  test.each([
    { mistake: "no URL", env: () => ({ PLINTH_URL: "" }), says: "Set PLINTH_URL" },
    { mistake: "no token", env: () => ({ PLINTH_AGENT_TOKEN: "" }), says: "Set PLINTH_AGENT_TOKEN" },
    {
      mistake: "a token of the API",
      env: ({ token }) => ({ PLINTH_AGENT_TOKEN: token }),
      says: "not the token of a pool",
    },
    { mistake: "a URL with a wrong path", env: ({ url }) => ({ PLINTH_URL: `${url}/v2` }), says: "Check PLINTH_URL" },
    {
      mistake: "its token passed to runs",
      env: () => ({ PLINTH_PASS_ENV: "PLINTH_AGENT_TOKEN" }),
      says: "PLINTH_PASS_ENV",
    },
    { mistake: "a proxy that is no URL", env: () => ({ HTTP_PROXY: "a b" }), says: "HTTP_PROXY must be" },
  ])("with $mistake exits with the cause", async ({ env: mistaken, says }) => {
    const { code, stderr } = await startAgent(mistaken(service.plinth)).finished;
    expect([code, stderr]).toEqual([1, expect.stringContaining(says)]);
    expect(stderr).not.toContain("    at ");
  });

  test("that the service's version does not fit exits, and names both versions", async () => {
    const proxy = await startProxy(service.plinth.url, ({ headers }) => {
      headers["plinth-protocol"] = "0";
    });
    const { code, stderr } = await startAgent({ PLINTH_URL: proxy.url }).finished;
    expect([code, stderr]).toEqual([1, expect.stringMatching(/protocol version 0, and the service speaks version \d/)]);
  });
});
