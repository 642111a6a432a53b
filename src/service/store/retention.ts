import { type Db, inTransaction, rows, type Store } from "./store.js";

// Each call removes one small batch, since a statement holds up the whole embedded database.
const batchSize = 20;

const cutoff = "now() - make_interval(days => $1)";

/**
 * Removes the plans, events, logs, journals and checks of runs that ended `days` ago, and tells of how many. The runs stay, and so
 * does a plan from which drift checks or run triggers take their variables. What the run last applied has read stays
 * too, since run triggers may be turned on later, and before the first apply so does what any plan has read.
 */
export async function pruneRuns(db: Db, days: number): Promise<number> {
  const pruned = await rows(
    db,
    `with due as (
       select id from runs r
       where finished_at < ${cutoff} and not pruned
         and not exists (select from doubts where run_id = r.id and resolution is null)
         and not exists (
           select from states s join workspaces w on w.id = s.workspace_id
           where s.id = r.state_id and s.last_applied_run_id = r.id and (w.drift_check_seconds > 0 or w.run_triggers)
         )
       limit ${batchSize} for no key update skip locked
     ),
     plans as (delete from plan_chunks where run_id in (select id from due)),
     attached as (delete from plan_attachments where run_id in (select id from due)),
     events as (delete from run_events where run_id in (select id from due)),
     logs as (delete from provider_logs where run_id in (select id from due)),
     operations as (delete from run_operations where run_id in (select id from due)),
     progress as (delete from run_progress where run_id in (select id from due)),
     checks as (delete from checks where run_id in (select id from due)),
    reads as (
       delete from output_reads o where run_id in (select id from due) and not exists (
         select from runs r join states s on s.id = r.state_id
         where r.id = o.run_id and coalesce(s.last_applied_run_id, r.id) = r.id
       )
     )
     update runs set pruned = true where id in (select id from due) returning id`,
    [days],
  );
  return pruned.length;
}

/** Removes whole the drift checks that have been pruned, but for the one that a workspace shows, and tells how many. */
export async function pruneDriftChecks(db: Db): Promise<number> {
  const removed = await rows(
    db,
    `delete from runs where id in (
       select id from runs r
       where drift_check and pruned and not exists (select from states where id = r.state_id and drift->>'run' = r.id::text)
       limit ${batchSize} for update skip locked
     ) returning id`,
  );
  return removed.length;
}

/** Removes the deliveries of webhooks that were queued `days` ago, and tells how many. */
export async function pruneDeliveries(db: Db, days: number): Promise<number> {
  const removed = await rows(
    db,
    `delete from webhook_deliveries where id in (
       select id from webhook_deliveries where created_at < ${cutoff} limit 500 for update skip locked
     ) returning id`,
    [days],
  );
  return removed.length;
}

/** Removes the changesets that ended `days` ago, and tells how many. Their runs stay. */
export async function pruneChangesets(db: Db, days: number): Promise<number> {
  const removed = await rows(
    db,
    `delete from changesets where id in (
       select id from changesets where finished_at < ${cutoff} limit ${batchSize} for update skip locked
     ) returning id`,
    [days],
  );
  return removed.length;
}

const isUnused = `b.created_at < ${cutoff} and not exists (
  select from runs r join states s on s.id = r.state_id
  where r.bundle_id = b.id and (r.finished_at is null or r.finished_at >= ${cutoff} or s.last_applied_run_id = r.id))
  and not exists (select from changesets where bundle_id = b.id)`;

/** Removes bundles that nothing has used for `days`, but never one that was applied last, and tells how many. */
export function pruneBundles(store: Store, days: number): Promise<number> {
  return inTransaction(store, async (tx) => {
    const held = await rows<{ id: string }>(
      tx,
      `select id from bundles b where ${isUnused} limit ${batchSize} for update skip locked`,
      [days],
    );
    // A run may have been submitted as the rows were being locked, and only a new statement sees it.
    const text = `delete from bundles b where id = any($2) and ${isUnused} returning id`;
    return (await rows(tx, text, [days, held.map(({ id }) => id)])).length;
  });
}
