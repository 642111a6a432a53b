import type { ProviderSelection } from "../../protocol/phase.js";
import type { RunRecord } from "../store/run-record.js";
import { getRun } from "../store/runs.js";
import type { StateRecord } from "../store/states.js";
import type { Db } from "../store/store.js";

/**
 * The versions that a run takes where no lock file decides. One that repeats the applied configuration takes that
 * apply's. They differ from the state's after a later apply has started with others and failed before any change.
 */
export async function keptProviders(db: Db, run: RunRecord, state: StateRecord): Promise<ProviderSelection[]> {
  const versions = new Map(Object.entries(state.providers));
  const repeats =
    !["request", "changeset"].includes(run.origin.kind) || run.options.inheritance?.fields.includes("bundle");
  if (repeats && state.lastAppliedRunId !== null) {
    const { outcome } = await getRun(db, state.lastAppliedRunId);
    for (const { source, version } of outcome.providers) versions.set(source, version);
  }
  return Array.from(versions, ([source, version]) => ({ source, version }));
}
