import { afterEach, expect, test } from "vitest";
import type { Run } from "../support/client.js";
import { isRunning, type TestProcess, waitFor } from "../support/process.js";
import { addresses, applied, expectProblem, GatedChain, holding, items, useService } from "./harness.js";

// An API process without workers, and worker processes that come to harm.

const service = useService({ mode: "external", workers: 0, env: { PLINTH_LEASE_SECONDS: "6" } });
const workers: TestProcess[] = [];

async function startWorker(): Promise<TestProcess> {
  const worker = service.plinth.startWorker();
  workers.push(worker);
  await worker.until("it has started", () => worker.output.includes("worker started"));
  return worker;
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
  const files = { "main.tf": 'resource "terraform_data" "a" { count = 5000 }' };
  const { id } = await client.submit(await client.createWorkspace(), files);
  await worker.until("it plans", () => worker.output.includes("phase started"));
  await worker.stop("SIGKILL");
  await startWorker();
  expect(await client.settled(id)).toMatchObject({ status: "planned", summary: { add: 5000 } });
});

test("a worker paused past its lease starts nothing more, and its late result can be adopted", async () => {
  const { client } = service;
  const worker = await startWorker();
  const chain = new GatedChain();
  const { workspace, id } = await chain.start(client);
  worker.child.kill("SIGSTOP");
  chain.open();
  expect(await client.settled(id)).toMatchObject({ status: "interrupted", inDoubt: [{ address: "lab_thing.second" }] });
  worker.child.kill("SIGCONT");
  await worker.until("it gives up", () => worker.output.includes("phase ended after its lease"));
  expect(chain.created()).toEqual(["first", "second"]);
  expect(await addresses(client, workspace)).toEqual(["lab_thing.first"]);

  const doubts = `/v1/workspaces/${workspace}/doubts`;
  const [doubt] = await items(client, doubts);
  expect(doubt).toMatchObject({ hasLateResult: true });
  await client.expectOk("POST", `${doubts}/${doubt?.id}/adopt`);
  expect(await applied(client, workspace, chain.files)).toMatchObject({ summary: { add: 1 } });
  expect(chain.created()).toEqual(["first", "second", "third"]);
});

test("an apply waits out a database outage that is longer than its lease", async () => {
  const { client, plinth } = service;
  const worker = await startWorker();
  const chain = new GatedChain();
  const { workspace, id } = await chain.start(client);
  await plinth.postgres?.stop();
  const leaseEnd = Date.now() + 6000;
  chain.open();
  await worker.until("it waits", () => worker.output.includes("waiting for the database") && Date.now() > leaseEnd);
  expectProblem(await client.request("GET", "/readyz"), 503, "unavailable");
  expect(chain.created()).toEqual(["first", "second"]);

  await plinth.postgres?.start();
  expect(await client.settled(id)).toMatchObject({ status: "applied", inDoubt: [] });
  expect(await addresses(client, workspace)).toHaveLength(3);
  expect(await client.events(id)).toHaveLength(6);
});

test("runs that Redis lost, or never got, are still made", async () => {
  const { client, plinth } = service;
  const runs: Run[] = [await client.submit(await client.createWorkspace(), holding("lost"), { autoApply: true })];
  await plinth.redis?.stop();
  runs.push(await client.submit(await client.createWorkspace(), holding("never sent"), { autoApply: true }));
  await plinth.redis?.start();
  await startWorker();
  for (const { id } of runs) expect(await client.settled(id)).toMatchObject({ status: "applied" });
});

test("a worker that is told to stop finishes its apply and takes nothing new, even without Redis", async () => {
  const { client, plinth } = service;
  const worker = await startWorker();
  const chain = new GatedChain();
  const { workspace, id } = await chain.start(client);
  const next = await client.submit(workspace, chain.files);
  await plinth.redis?.stop();
  const stopped = worker.stop();
  await worker.until("it drains", () => worker.output.includes("waiting for the runs in progress"));
  chain.open();
  expect((await stopped).code).toBe(0);
  expect(await client.get(`/v1/runs/${id}`)).toMatchObject({ status: "applied" });
  expect(await client.get(`/v1/runs/${next.id}`)).toMatchObject({ status: "queued" });
});
