import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import pg from "pg";
import { afterEach, expect, onTestFinished, test } from "vitest";
import type { Run } from "../support/client.js";
import { query } from "../support/postgres.js";
import { isRunning, type TestProcess, waitFor } from "../support/process.js";
import { temporaryDirectory } from "../support/temporary.js";
import { addresses, applied, expectProblem, GatedChain, holding, items, type Service } from "./harness.js";

/** Faults of the processes and stores. `service` has no workers of its own, and a lease of six seconds. */
export function runWorkerFaultSuite(service: Service): void {
  const workers: TestProcess[] = [];

  async function startWorker(): Promise<TestProcess> {
    const worker = service.plinth.startWorker();
    workers.push(worker);
    await worker.until("it has started", () => /(worker|agent) started/.test(worker.output));
    return worker;
  }

  /** Runs a statement in a transaction, which keeps its locks until the result is called. */
  async function holdLock(statement: string): Promise<() => Promise<void>> {
    const connection = new pg.Client(service.plinth.env.DATABASE_URL);
    await connection.connect();
    await connection.query(`begin; ${statement}`);
    return () => connection.end();
  }

  /** Makes Postgres refuse new rows in a table, as no outage would, until the result is called or the test ends. */
  async function refuseRows(table: string): Promise<() => Promise<void>> {
    const alter = async (action: string): Promise<void> => {
      await query(service.plinth.env.DATABASE_URL ?? "", `alter table ${table} ${action}`);
    };
    const allow = (): Promise<void> => alter("drop constraint if exists out_of_order");
    await alter("add constraint out_of_order check (false) not valid");
    onTestFinished(allow);
    return allow;
  }

  afterEach(() => Promise.all(workers.splice(0).map((worker) => worker.stop("SIGKILL"))));

  test("a worker killed during an apply leaves an interrupted run and no provider", async () => {
    const { client } = service;
    const worker = await startWorker();
    const chain = new GatedChain();
    const { workspace, id } = await chain.start(client);
    const next = await client.submit(workspace, chain.files, { autoApply: true });
    await worker.stop("SIGKILL");

    const run = await client.settled(id);
    expect([run.status, run.inDoubt]).toEqual(["interrupted", [{ address: "lab_thing.second", action: "create" }]]);
    expect(await addresses(client, workspace)).toEqual(["lab_thing.first"]);
    await waitFor("the provider has ended", () => chain.lab.calls("create").every(({ pid }) => !isRunning(pid)));

    await startWorker();
    expect(await client.settled(next.id)).toMatchObject({ status: "planned", summary: { add: 2 } });
    expect(chain.created()).toEqual(["first", "second"]);
  });

  test("a plan whose worker is killed is made by another", async () => {
    const { client } = service;
    const worker = await startWorker();
    const release = await holdLock("lock table plan_chunks in share mode");
    const { id } = await client.submit(await client.createWorkspace(), holding("a"));
    await worker.until("it plans", () => worker.output.includes("phase started"));
    await worker.stop("SIGKILL");
    await release();
    expect(await client.get(`/v1/runs/${id}`)).toMatchObject({ settled: false });
    await startWorker();
    expect(await client.settled(id)).toMatchObject({ status: "planned", summary: { add: 1 } });
  });

  test("a lost run whose row is held does not hold up the others", async () => {
    const { client } = service;
    const worker = await startWorker();
    const [held, free] = [await new GatedChain().start(client), await new GatedChain().start(client)];
    const release = await holdLock(`select from runs where id = '${held.id}' for update`);
    await worker.stop("SIGKILL");
    expect(await client.settled(free.id)).toMatchObject({ status: "interrupted" });
    await release();
    expect(await client.settled(held.id)).toMatchObject({ status: "interrupted" });
  });

  test("a worker paused past its lease starts nothing more, and its late result can be adopted", async () => {
    const { client } = service;
    const worker = await startWorker();
    const chain = new GatedChain();
    const { workspace, id } = await chain.start(client);
    worker.child.kill("SIGSTOP");
    chain.open();
    expect(await client.settled(id)).toMatchObject({
      status: "interrupted",
      diagnostics: [{ code: "worker_lost", category: "environment" }],
      inDoubt: [{ address: "lab_thing.second" }],
    });
    const doubts = `/v1/workspaces/${workspace}/doubts`;
    // Too early: the late result opens it again.
    await client.expectOk("POST", `${doubts}/${(await items(client, doubts))[0]?.id}/dismiss`);
    const result = async () => (await client.get<Run>(`/v1/runs/${id}`)).result;
    expect(await result()).toEqual({ done: 1, failed: 1, inDoubt: 0, notStarted: 1 });
    worker.child.kill("SIGCONT");
    await worker.until("it gives up", () => worker.output.includes("phase ended after its lease"));
    expect(chain.created()).toEqual(["first", "second"]);
    expect(await addresses(client, workspace)).toEqual(["lab_thing.first"]);
    expect(await result()).toEqual({ done: 1, failed: 0, inDoubt: 1, notStarted: 1 });

    const [doubt] = await items(client, doubts);
    expect(doubt).toMatchObject({ hasLateResult: true });
    await client.expectOk("POST", `${doubts}/${doubt?.id}/adopt`);
    expect(await result()).toEqual({ done: 2, failed: 0, inDoubt: 0, notStarted: 1 });
    expect(await applied(client, workspace, chain.files)).toMatchObject({ summary: { add: 1 } });
    expect(chain.created()).toEqual(["first", "second", "third"]);
  });

  test("a worker paused past its lease starts no provisioner", async () => {
    const { client } = service;
    const worker = await startWorker();
    const marks = temporaryDirectory();
    const { id } = await client.submit(
      await client.createWorkspace(),
      {
        "main.tf": `resource "terraform_data" "a" {
        provisioner "local-exec" { command = "cd ${marks}; touch first; until [ -e go ]; do sleep 0.1; done" }
        provisioner "local-exec" { command = "touch ${marks}/second" }
      }`,
      },
      { autoApply: true },
    );
    await waitFor("the first command runs", () => existsSync(join(marks, "first")));
    worker.child.kill("SIGSTOP");
    expect(await client.settled(id)).toMatchObject({ status: "interrupted" });
    writeFileSync(join(marks, "go"), "");
    worker.child.kill("SIGCONT");
    await worker.until("it gives up", () => worker.output.includes("phase ended after its lease"));
    expect(existsSync(join(marks, "second"))).toBe(false);
  });

  test("a result that Postgres refuses is kept with its doubt", async () => {
    const { client } = service;
    const worker = await startWorker();
    const chain = new GatedChain();
    const { workspace, id } = await chain.start(client);
    const allow = await refuseRows("state_revisions");
    chain.open();
    expect(await client.settled(id)).toMatchObject({ status: "failed", inDoubt: [{ address: "lab_thing.second" }] });
    await worker.until("it is done", () => worker.output.includes('"status":"failed"'));
    await allow();
    const doubts = `/v1/workspaces/${workspace}/doubts`;
    await client.expectOk("POST", `${doubts}/${(await items(client, doubts))[0]?.id}/adopt`);
    expect(await addresses(client, workspace)).toEqual(["lab_thing.first", "lab_thing.second"]);
  });

  test("a plan that Postgres refuses fails with the cause", async () => {
    const { client } = service;
    await startWorker();
    await refuseRows("plan_chunks");
    expect(await client.run(await client.createWorkspace(), holding("a"))).toMatchObject({
      status: "failed",
      diagnostics: [{ detail: expect.stringContaining("out_of_order") }],
    });
  });

  test("an apply waits out a database outage that is longer than its lease", async () => {
    const { client, plinth } = service;
    const worker = await startWorker();
    const chain = new GatedChain();
    const { workspace, id } = await chain.start(client);
    await plinth.postgres?.stop();
    const leaseEnd = Date.now() + 6000;
    chain.open();
    await worker.until(
      "it waits",
      () => /waiting for the (database|service)/.test(worker.output) && Date.now() > leaseEnd,
    );
    expectProblem(await client.request("GET", "/readyz"), 503, "unavailable");
    expect(chain.created()).toEqual(["first", "second"]);

    await plinth.postgres?.start();
    expect(await client.settled(id)).toMatchObject({ status: "applied", inDoubt: [] });
    expect(await addresses(client, workspace)).toHaveLength(3);
    expect(await client.events(id)).toHaveLength(6);
  });

  test("runs that Redis lost, or never got, are made even while it is down", async () => {
    const { client, plinth } = service;
    const runs: Run[] = [await client.submit(await client.createWorkspace(), holding("lost"), { autoApply: true })];
    await plinth.redis?.stop();
    runs.push(await client.submit(await client.createWorkspace(), holding("never sent"), { autoApply: true }));
    await startWorker();
    for (const { id } of runs) expect(await client.settled(id)).toMatchObject({ status: "applied" });
    await plinth.redis?.start();
    await applied(client, await client.createWorkspace(), holding("back"));
  });

  test("an API that is told to stop ends its waits and streams, and the apply goes on", async () => {
    const { client, plinth } = service;
    await startWorker();
    const chain = new GatedChain();
    const { id } = await chain.start(client);
    const { server } = plinth;
    const wait = client.get(`/v1/runs/${id}?wait=600`);
    const stream = await fetch(`${plinth.url}/v1/runs/${id}/events`, {
      headers: { authorization: `Bearer ${plinth.token}`, accept: "text/event-stream" },
    });
    await plinth.restart("SIGTERM");
    expect(await wait).toMatchObject({ status: "applying" });
    expect(await stream.text()).toContain("lab_thing.first");
    expect((await server.finished).code).toBe(0);
    chain.open();
    expect(await client.settled(id)).toMatchObject({ status: "applied" });
  });

  test("a worker that is told to stop finishes its apply and takes nothing new", async () => {
    const { client } = service;
    const worker = await startWorker();
    const chain = new GatedChain();
    const { id } = await chain.start(client);
    const stopped = worker.stop();
    await worker.until("it drains", () => worker.output.includes("waiting for the runs in progress"));
    const other = await client.submit(await client.createWorkspace(), holding("a"));
    chain.open();
    expect((await stopped).code).toBe(0);
    expect(await client.get(`/v1/runs/${id}`)).toMatchObject({ status: "applied" });
    expect(await client.get(`/v1/runs/${other.id}`)).toMatchObject({ status: "queued" });
  });
}
