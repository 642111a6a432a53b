import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { runStatuses } from "../base/run-statuses.js";
import { isolationLevels } from "../protocol/messages.js";
import { takeCensus } from "./store/census.js";
import { idlePool, type PoolActivity, readPoolActivity } from "./store/pool-activity.js";
import type { Store } from "./store/store.js";

export const metricsType = Registry.PROMETHEUS_CONTENT_TYPE;

/**
 * The page needs no token. The only names in its labels are those of pools, which only an administrator of the whole
 * service can add, so it gives away no workspace and no user can make it grow.
 */
export class Metrics {
  readonly registry = new Registry();
  private readonly requests = new Counter({
    name: "plinth_http_requests_total",
    help: "Requests that this process answered.",
    labelNames: ["operation", "status"],
    registers: [this.registry],
  });
  private readonly requestSeconds = new Histogram({
    name: "plinth_http_request_duration_seconds",
    help: "Time to answer a request that did not ask to wait.",
    labelNames: ["operation"],
    registers: [this.registry],
  });
  private measuring: Promise<string> | undefined;

  constructor(private readonly store: Store) {
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
  }

  countRequest(operation: string, status: number, milliseconds: number | undefined): void {
    this.requests.inc({ operation, status });
    if (milliseconds !== undefined) this.requestSeconds.observe({ operation }, milliseconds / 1000);
  }

  /** Scrapes that overlap share their queries. */
  async page(): Promise<string> {
    this.measuring ??= measureInstallation(this.store).finally(() => {
      this.measuring = undefined;
    });
    return (await Promise.all([this.measuring, this.registry.metrics()])).join("\n");
  }
}

/** The service's own workers are the pool with the empty name. */
const poolGauges: readonly [name: string, help: string, read: (pool: PoolActivity) => number][] = [
  ["plinth_pool_agents", "Live agents.", ({ agents }) => agents.length],
  [
    "plinth_pool_agents_without_sandbox",
    "Live agents whose isolation is none.",
    ({ agents }) => agents.filter(({ isolation }) => isolation === "none").length,
  ],
  ["plinth_pool_slots", "Phases that the live agents can run at once.", ({ slots }) => slots],
  ["plinth_pool_phases_running", "Phases in progress.", ({ running }) => running],
  ["plinth_pool_phases_waiting", "Phases that wait for a slot, and for nothing else.", ({ waiting }) => waiting],
  [
    "plinth_pool_longest_wait_seconds",
    "The longest that one of those has been queued.",
    (pool) => pool.longestWaitSeconds,
  ],
];

/** What the database knows, which is the same from every process. During an outage it is left out. */
async function measureInstallation(store: Store): Promise<string> {
  const registry = new Registry();
  const gauge = (name: string, help: string, labelNames: string[] = []): Gauge =>
    new Gauge({ name, help, labelNames, registers: [registry] });
  const found = await Promise.all([takeCensus(store), readPoolActivity(store)]).catch(() => undefined);
  gauge("plinth_database_up", "Whether the database answered.").set(found ? 1 : 0);
  if (found) {
    const [census, pools] = found;
    const { agents: workers, slots } = pools.get(null) ?? idlePool;
    const runs = gauge("plinth_runs", "Stored runs.", ["status"]);
    for (const status of runStatuses) runs.set({ status }, census.runs[status] ?? 0);
    const live = gauge("plinth_workers", "Live worker processes.", ["isolation"]);
    for (const level of isolationLevels) {
      live.set({ isolation: level }, workers.filter(({ isolation }) => isolation === level).length);
    }
    gauge("plinth_worker_slots", "Runs that the live workers can take at once.").set(slots);
    gauge("plinth_longest_wait_seconds", "The longest wait for a worker or a turn.").set(census.longestWaitSeconds);
    gauge("plinth_open_doubts", "Operations whose outcome is unknown and unresolved.").set(census.openDoubts);
    gauge("plinth_workspaces", "Workspaces.").set(census.workspaces);
    for (const [name, help, read] of poolGauges) {
      const byPool = gauge(name, help, ["pool"]);
      for (const [pool, activity] of pools) byPool.set({ pool: pool ?? "" }, read(activity));
    }
  }
  return registry.metrics();
}
