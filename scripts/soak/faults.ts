import { setTimeout as sleep } from "node:timers/promises";
import type { Random } from "../generate/random.js";
import { type Cluster, leaseSeconds, type Supervised } from "./cluster.js";
import type { Ledger } from "./ledger.js";
import type { Tally } from "./tally.js";

interface Fault {
  readonly name: string;
  /** What it may strike. It spares what has not recovered from another fault, and a worker that is not applying. */
  readonly targets: readonly object[];
  /** Resolves when the target is back. `milliseconds` is how long a server stays away. */
  strike(target: object, milliseconds: number): Promise<void>;
}

const longestWaitForWriteMs = 1500;

function faultsOf({ api, workers, postgres, redis }: Cluster): [weight: number, fault: Fault][] {
  const ofProcess = (name: string, targets: readonly Supervised[], strike: (target: Supervised) => Promise<void>) =>
    ({ name, targets, strike }) satisfies Fault;
  const ofServer = (name: string, server: Cluster["postgres" | "redis"]): Fault => ({
    name,
    targets: [server],
    async strike(_target, milliseconds) {
      await server.stop();
      await sleep(milliseconds);
      await server.start();
    },
  });
  return [
    [4, ofProcess("worker killed", workers, (worker) => worker.restart("SIGKILL"))],
    [2, ofProcess("worker paused", workers, (worker) => worker.pause(leaseSeconds * 2000))],
    [1, ofProcess("worker sent SIGTERM", workers, (worker) => worker.restart("SIGTERM"))],
    [3, ofProcess("API killed", [api], (target) => target.restart("SIGKILL"))],
    [8, ofServer("Postgres crashed", postgres)],
    [12, ofServer("Redis killed and emptied", redis)],
  ];
}

/** Strikes `count` times, during an unanswered write if one comes. Faults overlap. Resolves when all is up again. */
export async function injectFaults(
  cluster: Cluster,
  ledger: Ledger,
  random: Random,
  count: number,
  tally: Tally,
): Promise<void> {
  const faults = faultsOf(cluster);
  const recovering = new Map<object, Promise<unknown>>();
  const schedule = Array.from({ length: count }, () => ({
    ...random.weighted(faults),
    delay: random.integer(0, 1500),
    // One outage in ten outlasts the lease.
    absence: random.chance(0.1) ? leaseSeconds * 1500 : random.integer(0, 1000),
  })).values();

  async function awaitTarget({ targets }: Fault): Promise<object> {
    for (;;) {
      while (targets.every((target) => recovering.has(target))) await Promise.race(recovering.values());
      await ledger.nextWrite(longestWaitForWriteMs);
      // A worker that is struck as soon as it starts would never get as far as an operation.
      if (targets === cluster.workers && ledger.unanswered === 0) continue;
      const healthy = targets.filter((target) => !recovering.has(target));
      const target = healthy.find((one) => !cluster.workers.some((worker) => worker === one && !worker.isApplying));
      if (target === undefined) continue;
      // Reserved at once: the other striker may have been woken by the same write.
      recovering.set(target, Promise.resolve());
      return target;
    }
  }

  async function striker(): Promise<void> {
    for (const fault of schedule) {
      await sleep(fault.delay);
      const target = await awaitTarget(fault);
      tally.add("faults");
      tally.add(`faults: ${fault.name}`);
      if (ledger.unanswered > 0) tally.add("faults with a write unanswered");
      const recovery = fault
        .strike(target, fault.absence)
        .catch((error: Error) => tally.violation(error.message))
        .then(() => recovering.delete(target));
      recovering.set(target, recovery);
    }
  }

  await Promise.all([striker(), striker()]);
  await Promise.all(recovering.values());
}
