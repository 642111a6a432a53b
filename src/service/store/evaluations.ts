import type { RunRecord } from "./run-record.js";
import { getRun } from "./runs.js";
import type { StateRecord } from "./states.js";
import { type Db, firstRow, rows } from "./store.js";

/** The run whose configuration belongs to the state: the one last applied, or for an imported state its newest plan. */
export async function findConfiguringRun(
  db: Db,
  { id, lastAppliedRunId }: StateRecord,
): Promise<RunRecord | undefined> {
  if (lastAppliedRunId !== null) return getRun(db, lastAppliedRunId);
  const newest = await firstRow<{ id: string }>(
    db,
    `select id from runs where state_id = $1 and operation = 'plan' and status in ('planned', 'stale') and bundle_id is not null
     order by number desc limit 1`,
    [id],
  );
  return newest && getRun(db, newest.id);
}

/** The run whose configuration the objects had when `run` was planned. A refresh or a destroy applies none. */
export async function findRunAppliedBefore(db: Db, run: RunRecord): Promise<RunRecord | undefined> {
  const applied = await rows<{ id: string }>(
    db,
    `select id from runs
     where state_id = $1 and status = 'applied' and id <> $2 and coalesce(published_version, base_version) <= $3
       and (published_version is not null or number < (select number from runs where id = $2))
     order by coalesce(published_version, base_version) desc, number desc limit 10`,
    [run.stateId, run.id, run.baseVersion],
  );
  for (const { id } of applied) {
    const earlier = await getRun(db, id);
    if (earlier.options.mode === "normal") return earlier;
  }
  return undefined;
}

/** Deletes this one if it has ended, and those whose askers went away before they did. */
export async function deleteEvaluations(db: Db, id?: string): Promise<void> {
  await rows(
    db,
    "delete from runs where evaluation and finished_at is not null and (id = $1 or finished_at < now() - interval '5 minutes')",
    [id],
  );
}
