// Applies real objects while it kills the service's parts, and checks the promise of docs/durability.md.
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Random } from "../generate/random.js";
import { startCluster } from "./cluster.js";
import { injectFaults } from "./faults.js";
import { Ledger } from "./ledger.js";
import { Operator } from "./operator.js";
import { Tally } from "./tally.js";

const { values: options } = parseArgs({
  options: {
    seed: { type: "string", default: "1" },
    faults: { type: "string", default: "200" },
    minutes: { type: "string", default: "30" },
    log: { type: "string" },
  },
});
const [faultCount, minutes] = [Number(options.faults), Number(options.minutes)];
if (!(faultCount >= 0 && minutes > 0)) throw new Error("--faults and --minutes take numbers.");

const began = Date.now();
const tally = new Tally();
const ledger = new Ledger(new Random(`${options.seed}:replies`));
const ledgerUrl = await ledger.listen();
const cluster = await startCluster(options.log);
const calm = new AbortController();
const seconds = (): number => Math.round((Date.now() - began) / 1000);

async function strike(): Promise<void> {
  await ledger.nextWrite(60_000);
  await injectFaults(cluster, ledger, new Random(options.seed), faultCount, tally);
  calm.abort();
}

async function outOfTime(): Promise<never> {
  await sleep(minutes * 60_000);
  throw new Error(`The soak did not end within ${minutes} minutes.`);
}

const progress = setInterval(() => {
  console.log(`${seconds()} s: ${tally.count("faults")} faults, ${ledger.counts.created} objects created`);
}, 30_000);
const operators = ["north", "south", "west"].map((name) => new Operator(cluster.client, name, ledger, tally));
const work = Promise.all([strike(), ...operators.map((operator) => operator.work(ledgerUrl, calm.signal))]);
await Promise.race([work, outOfTime()]).catch((error: Error) => tally.violation(error.message));
clearInterval(progress);
await cluster.stop();

for (const text of ledger.repeats) tally.violation(text);
for (const { crashes } of [cluster.api, ...cluster.workers]) for (const text of crashes) tally.violation(text);
for (const [verb, count] of Object.entries(ledger.counts)) tally.add(`objects ${verb}`, count);
console.log(`${tally.table()}\nSeed ${options.seed}, ${seconds()} s, ${tally.violations.length} violations`);
process.exit(tally.violations.length === 0 ? 0 : 1);
