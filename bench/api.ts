// Measures the API under load, with one API process and two workers of its own. See docs/performance.md.
import { Agent, get } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import type { Run } from "../test/support/client.js";
import { startPlinth } from "../test/support/plinth.js";
import { freePort, TestProcess } from "../test/support/process.js";
import { providerMirror } from "../test/support/toolchain.js";
import { peakMemory } from "./memory.js";
import { type Workload, workloads } from "./workloads.js";

const CONNECTIONS = 20;
const LOAD_SECONDS = 3;
const WAITERS = 1000;
const POLL_PAUSE_MS = 20;
const WORKSPACES = 40;

const plinth = await startPlinth({
  mode: "external",
  workers: 0,
  durable: true,
  env: { PLINTH_PROVIDER_MIRROR: providerMirror() },
});
const workers = [plinth.startWorker(), plinth.startWorker()];
const workerIds = workers.map(({ pid }) => pid);
const { client } = plinth;
const agent = new Agent({ keepAlive: true });

function workload(name: string, salt: string, size: number): Workload {
  const make = workloads[name];
  if (!make) throw new Error(`There is no workload "${name}".`);
  return make(salt, size);
}

/** `fetch` would spend more time on each request than the servers do. */
function poll(url: string): Promise<void> {
  return new Promise((resolve, reject) => {
    get(url, { agent, headers: { authorization: `Bearer ${plinth.token}` } }, (reply) => {
      if (reply.statusCode !== 200) reject(new Error(`${url} answered ${reply.statusCode}`));
      reply.resume().on("end", resolve);
    }).on("error", reject);
  });
}

function expectStatus(run: Run, status: string): Run {
  if (run.status !== status) throw new Error(`Expected ${status}: ${JSON.stringify(run).slice(0, 600)}`);
  return run;
}

async function requestsPerSecond(url: string): Promise<number> {
  const end = performance.now() + LOAD_SECONDS * 1000;
  let count = 0;
  const connection = async (): Promise<void> => {
    for (; performance.now() < end; count++) await poll(url);
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, connection));
  return Math.round(count / LOAD_SECONDS);
}

async function polling(path: string): Promise<object> {
  const port = await freePort();
  const script = fileURLToPath(new URL("bare-route.ts", import.meta.url));
  const env = { ...process.env, DATABASE_URL: plinth.env.DATABASE_URL, PORT: String(port) };
  const server = new TestProcess(process.execPath, ["--import", "tsx", script], { env });
  await server.until("the bare route listens", () => server.output.includes("listening"));
  let [bare, ours] = [0, 0];
  // The first round only warms both up.
  for (let round = 0; round < 2; round++) {
    bare = await requestsPerSecond(`http://127.0.0.1:${port}${path}`);
    ours = await requestsPerSecond(plinth.url + path);
  }
  await server.stop();
  return { bare, plinth: ours, share: Number((ours / bare).toFixed(2)) };
}

async function pollsDuringLargePlan(path: string): Promise<object> {
  const { id } = await client.submit(await client.createWorkspace(), workload("builtin", "large", 100_000).files);
  const latencies: number[] = [];
  const waiting = Promise.all(Array.from({ length: WAITERS }, () => poll(`${plinth.url}/v1/runs/${id}?wait=300`)));
  const planMemory = await peakMemory(workerIds, async () => {
    let planning = true;
    const ended = waiting.finally(() => {
      planning = false;
    });
    while (planning) {
      const start = performance.now();
      await poll(plinth.url + path);
      latencies.push(performance.now() - start);
      await sleep(POLL_PAUSE_MS);
    }
    await ended;
  });
  expectStatus(await client.settled(id), "planned");
  const applyMemory = await peakMemory(workerIds, async () => void expectStatus(await client.apply(id), "applied"));
  latencies.sort((a, b) => a - b);
  const percentile = (share: number): number => Math.round(latencies[Math.ceil(latencies.length * share) - 1] ?? 0);
  return {
    polls: latencies.length,
    medianMs: percentile(0.5),
    p99Ms: percentile(0.99),
    maxMs: percentile(1),
    planMemory,
    applyMemory,
  };
}

async function manyWorkspaces(): Promise<object> {
  const phases = (): number[] => workers.map(({ output }) => output.split("phase ended").length);
  const before = phases();
  const start = performance.now();
  const memory = await peakMemory([plinth.server.pid, ...workerIds], async () => {
    const planOne = async (_: unknown, index: number): Promise<Run> =>
      expectStatus(
        await client.run(await client.createWorkspace(), workload("small", `w${index}`, 0).files),
        "planned",
      );
    await Promise.all(Array.from({ length: WORKSPACES }, planOne));
  });
  const seconds = Number(((performance.now() - start) / 1000).toFixed(1));
  return { seconds, byWorker: phases().map((count, index) => count - (before[index] ?? 0)), memory };
}

const sample = expectStatus(
  await client.run(await client.createWorkspace(), workload("small", "sample", 0).files),
  "planned",
);
const path = `/v1/runs/${sample.id}`;
console.log("requests a second", await polling(path));
console.log(`${WORKSPACES} workspaces at once`, await manyWorkspaces());
console.log(`polls beside ${WAITERS} waiting clients and a plan of 100,000`, await pollsDuringLargePlan(path));
await plinth.stop();
process.exit(0);
