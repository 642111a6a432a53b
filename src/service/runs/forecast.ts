import { durationsOf } from "../store/pace.js";
import type { RunOutcome } from "../store/run-record.js";
import type { Subject } from "./gates/verdict.js";

export type Forecast = Pick<RunOutcome, "operations" | "estimate" | "durations">;

/** How many operations the plan's apply has, and how long it should take. */
export async function forecastOf({ store, run, hasChanges, plan }: Subject): Promise<Forecast> {
  // The gates have reported a plan that cannot be decoded.
  const decoded = hasChanges ? await plan().catch(() => undefined) : undefined;
  if (!decoded) return {};
  const operations = await decoded.call("countOperations");
  const durations = await durationsOf(store, run.stateId, await decoded.call("operationKinds"));
  if (Object.keys(durations).length === 0) return { operations };
  return { operations, durations, estimate: await decoded.call("estimate", durations, run.options.parallelism) };
}
