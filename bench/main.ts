// Times Plinth beside OpenTofu and Terraform on the same work, in one run. See docs/performance.md.

import { spawnSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Client, type Run } from "../test/support/client.js";
import { startMoto } from "../test/support/moto.js";
import { findOrStartPlinth } from "../test/support/plinth.js";
import { temporaryDirectory } from "../test/support/temporary.js";
import { providerMirror, referenceEnvironment, tool } from "../test/support/toolchain.js";
import { CHANGESET_PHASES, timeChangeset } from "./changeset.js";
import { readCheckout, timeFirstPlan } from "./checked-out-module.js";
import type { Steps } from "./cloud-engines.js";
import { timeSlowPath } from "./slow-path.js";
import { timeWorkingDay } from "./working-day.js";
import { type Workload, type WorkloadMaker, workloads } from "./workloads.js";

const ENGINES = ["tofu", "terraform", "plinth"] as const;
const RUN_LIMIT_SECONDS = 900;
const CLOUD_WORKLOADS = new Map([
  ["working-day", timeWorkingDay],
  ["slow-path", timeSlowPath],
]);
const CLI_PHASES = {
  init: ["init", "-input=false"],
  plan: ["plan", "-input=false", "-out=saved"],
  apply: ["apply", "-input=false", "saved"],
  replan: ["plan", "-input=false", "-out=saved"],
};

type Engine = (typeof ENGINES)[number];
type Environment = Record<string, string>;
/** Seconds by phase. */
type Times = Record<string, number>;

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    engines: { type: "string", default: ENGINES.join() },
    repeat: { type: "string" },
    delay: { type: "string", default: "100" },
    rate: { type: "string", default: "0" },
    cap: { type: "string", default: "120" },
    idle: { type: "string", default: "5" },
    directory: { type: "string", default: "." },
    embedded: { type: "boolean" },
    json: { type: "boolean" },
  },
});
const engines = flags.engines
  .split(",")
  .map((name) => ENGINES.find((engine) => engine === name) ?? refuse(name, ENGINES));
const specs = positionals.length > 0 ? positionals : ["small", "builtin:1000", "plugin:1000", "modules:1000"];
const mirror = providerMirror({ aws: specs.some((spec) => /^(aws|working-day|slow-path|checkout)/.test(spec)) });
const idle = (): Promise<void> => sleep(Number(flags.idle) * 1000);
let service: Client | undefined;

function refuse(name: string, choices: readonly string[]): never {
  console.error(`"${name}" is not one of ${choices.join(", ")}. A size is a multiple of 20, as in builtin:1000.`);
  process.exit(2);
}

/** A phase that passes the cap counts as the cap, and the later phases are not run. */
function timeCli(engine: Exclude<Engine, "plinth">, { files }: Workload, env: Environment): Times {
  const [program, cwd] = [tool(engine), temporaryDirectory(files)];
  const options = {
    cwd,
    env: { ...process.env, ...referenceEnvironment(), ...env },
    timeout: Number(flags.cap) * 1000,
  };
  const times: Times = {};
  for (const [phase, args] of Object.entries(CLI_PHASES)) {
    const start = performance.now();
    const result = spawnSync(program, args, { ...options, stdio: ["ignore", "ignore", "pipe"], killSignal: "SIGKILL" });
    times[phase] = (performance.now() - start) / 1000;
    if ((result.error as NodeJS.ErrnoException | undefined)?.code === "ETIMEDOUT") break;
    if (result.status !== 0) throw new Error(`${engine} ${phase}: ${result.error ?? result.stderr}`);
  }
  rmSync(cwd, { recursive: true });
  return times;
}

async function plinth(): Promise<Client> {
  service ??= await findOrStartPlinth(() => ({
    mode: flags.embedded ? "embedded" : "external",
    durable: true,
    env: { PLINTH_PROVIDER_MIRROR: mirror },
  }));
  return new Client(service.url, service.token, RUN_LIMIT_SECONDS);
}

/** From packing the files until the client knows the result. */
async function timePlinth({ files, instances }: Workload, env: Environment): Promise<Times> {
  const client = await plinth();
  // The CLIs have blocked this process, which must first notice the connections that the service has closed meanwhile.
  await sleep(100);
  const workspace = await client.createWorkspace();
  const times: Times = {};

  async function time(phase: string, status: string, add: number, action: () => Promise<Run>): Promise<Run> {
    await idle();
    const start = performance.now();
    const run = await action();
    times[phase] = (performance.now() - start) / 1000;
    if (run.status === status && run.summary.add === add) return run;
    throw new Error(`Expected ${status} with ${add} to add: ${JSON.stringify(run).slice(0, 600)}`);
  }

  const { id } = await time("plan", "planned", instances, () => client.run(workspace, files, { env }));
  await time("apply", "applied", instances, () => client.apply(id));
  await time("replan", "planned", 0, () => client.run(workspace, files, { env }));
  // Keeps background work out of the next engine's time.
  await idle();
  return times;
}

function median(numbers: readonly number[]): number | undefined {
  const middle = numbers.toSorted((a, b) => a - b)[numbers.length >> 1];
  return middle === undefined ? undefined : Number(middle.toFixed(3));
}

/** One row of the table: each engine's median, and the faster CLI's divided by Plinth's. */
function row(workload: string, phase: string, samplesOf: (engine: Engine) => readonly number[]): object {
  const medians = new Map(engines.map((engine) => [engine, median(samplesOf(engine))]));
  const fastestCli = Math.min(medians.get("tofu") ?? Infinity, medians.get("terraform") ?? Infinity);
  const speedup = fastestCli / (medians.get("plinth") ?? 0);
  return {
    workload,
    phase,
    ...Object.fromEntries([...medians].filter(([, seconds]) => seconds !== undefined)),
    ...(Number.isFinite(speedup) && { speedup: Number(speedup.toFixed(1)) }),
  };
}

/** The engines take turns, so that a busy moment of the machine does not fall on one of them alone. */
async function sample<T>(repeat: number, time: (engine: Engine) => Promise<T>): Promise<Record<Engine, T[]>> {
  const samples: Record<Engine, T[]> = { tofu: [], terraform: [], plinth: [] };
  for (let repetition = 0; repetition < Number(flags.repeat ?? repeat); repetition++) {
    for (const engine of engines) samples[engine].push(await time(engine));
  }
  return samples;
}

async function measureWorkload(spec: string, make: WorkloadMaker, size: number): Promise<object[]> {
  const moto = make === workloads.aws ? await startMoto() : undefined;
  const samples = await sample(3, async (engine) => {
    const [workload, env] = [make(`s${randomBytes(4).toString("hex")}`, size), moto?.env ?? {}];
    return engine === "plinth" ? timePlinth(workload, env) : timeCli(engine, workload, env);
  });
  await moto?.stop();
  return Object.keys(CLI_PHASES).map((phase) =>
    row(spec, phase, (engine) => samples[engine].flatMap((times) => times[phase] ?? [])),
  );
}

/** The last three columns are what the cloud counted for Plinth. */
async function measureOnCloud(spec: string, time: typeof timeWorkingDay, size: number): Promise<object[]> {
  const conditions = { delayMs: Number(flags.delay), perSecond: Number(flags.rate) };
  const samples = await sample(1, async (engine) =>
    time(engine === "plinth" ? await plinth() : engine, size, conditions),
  );
  const names = new Set(Object.values(samples).flatMap((all) => all.flatMap((steps) => Object.keys(steps))));
  return [...names].map((step) => {
    const figures = (engine: Engine, name: keyof Steps[string]): number[] =>
      samples[engine].flatMap((steps) => steps[step]?.[name] ?? []);
    const counts = (["requests", "refused", "mostInFlight"] as const).map((name) => [
      name,
      median(figures("plinth", name)),
    ]);
    return { ...row(spec, step, (engine) => figures(engine, "seconds")), ...Object.fromEntries(counts) };
  });
}

async function measureCheckout(spec: string, top: string): Promise<object[]> {
  const [checkout, moto] = [readCheckout(top, flags.directory), await startMoto()];
  const samples = await sample(3, async (engine) => {
    const program = engine === "plinth" ? await plinth() : engine;
    await idle();
    return timeFirstPlan(program, checkout, moto.env);
  });
  await moto.stop();
  const counts = new Set(Object.values(samples).flatMap((plans) => plans.map(({ toAdd }) => toAdd)));
  if (counts.size > 1) throw new Error(`The engines disagree on what to add: ${[...counts].join(", ")}.`);
  return [{ ...row(spec, "plan", (engine) => samples[engine].map(({ seconds }) => seconds)), toAdd: [...counts][0] }];
}

async function measureChangeset(spec: string, size: number): Promise<object[]> {
  const samples = await sample(3, async (engine) =>
    timeChangeset(engine === "plinth" ? await plinth() : engine, size, idle),
  );
  return CHANGESET_PHASES.map(({ phase }) =>
    row(spec, phase, (engine) => samples[engine].flatMap((times) => times[phase] ?? [])),
  );
}

function measure(spec: string): Promise<object[]> {
  if (spec.startsWith("checkout:")) return measureCheckout(spec, spec.slice("checkout:".length));
  if (/^changeset:[1-9]\d*$/.test(spec)) return measureChangeset(spec, Number(spec.slice("changeset:".length)));
  const [name = "", size = "1000"] = spec.split(":");
  const [make, time] = [workloads[name], CLOUD_WORKLOADS.get(name)];
  if (Number(size) % 20 === 0) {
    if (make) return measureWorkload(spec, make, Number(size));
    if (time) return measureOnCloud(spec, time, Number(size));
  }
  return refuse(spec, [...CLOUD_WORKLOADS.keys(), ...Object.keys(workloads), "changeset:N", "checkout:PATH"]);
}

const rows: object[] = [];
for (const spec of specs) rows.push(...(await measure(spec)));
if (flags.json) console.log(JSON.stringify(rows));
else console.table(rows);
process.exit(0);
