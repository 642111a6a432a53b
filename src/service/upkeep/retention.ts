import { setImmediate as nextTurn } from "node:timers/promises";
import type { Services } from "../services.js";
import { pruneFindings } from "../store/findings.js";
import { pruneAttachments } from "../store/plans.js";
import { pruneBundles, pruneChangesets, pruneDeliveries, pruneDriftChecks, pruneRuns } from "../store/retention.js";
import { repeat } from "./repeat.js";

const everySeconds = 3600;

/** Every process prunes, and each skips what another has in hand. The result stops it. */
export function startRetention({ store, settings, log }: Services): () => Promise<void> {
  async function exhaust(prune: typeof pruneBundles, stopping: AbortSignal): Promise<number> {
    let total = 0;
    for (let removed = 1; removed > 0 && !stopping.aborted; await nextTurn()) {
      removed = await prune(store, settings.retentionDays);
      total += removed;
    }
    return total;
  }
  return repeat(everySeconds, log, "could not remove old plans and bundles", async (stopping) => {
    const runs = await exhaust(pruneRuns, stopping);
    await exhaust(pruneChangesets, stopping);
    const bundles = await exhaust(pruneBundles, stopping);
    const driftChecks = await exhaust(pruneDriftChecks, stopping);
    const deliveries = await exhaust(pruneDeliveries, stopping);
    await exhaust(pruneAttachments, stopping);
    await exhaust(pruneFindings, stopping);
    if (runs + bundles + driftChecks + deliveries > 0)
      log.info({ runs, bundles, driftChecks, deliveries }, "removed old plans, events and bundles");
  });
}
