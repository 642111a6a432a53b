import { advanceDueChangesets } from "../changesets/advance.js";
import type { Services } from "../services.js";
import { sweepMilliseconds } from "../store/leases.js";
import { repeat } from "../upkeep/repeat.js";

/** Moves changesets on when their runs settle. Every process runs one. The result stops it. */
export function startChangesetFollower(services: Services): () => Promise<void> {
  const { settings, notices, log } = services;
  return repeat(
    sweepMilliseconds(settings.leaseSeconds) / 1000,
    log,
    "could not look for changesets to move on",
    (stopping) => advanceDueChangesets(services, stopping),
    (wake) => notices.subscribe("changesets", wake),
  );
}
