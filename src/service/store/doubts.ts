import { appendTo } from "../../engine/collections.js";
import type { Resolution } from "../../engine/render/outcomes.js";
import type { StateEdit } from "../../engine/state/state.js";
import type { LateResult } from "../../protocol/messages.js";
import { Refusal } from "../refusal.js";
import { type Page, type PageRequest, toPage } from "./page.js";
import { current } from "./revision-writes.js";
import type { BriefRun, OperationInDoubt, RunRecord } from "./run-record.js";
import { type Db, firstRow, rows, type Transaction } from "./store.js";

export interface Doubt {
  readonly id: string;
  readonly runId: string;
  readonly address: string;
  readonly deposed: string | null;
  readonly action: string;
  /** The worker reported the result after it had lost the run. */
  readonly hasLateResult: boolean;
  /** What the next plan imports at `address`. The doubt stays open until the state holds that object. */
  readonly objectId: string | null;
  readonly resolution: Resolution | null;
  readonly resolvedBy: string | null;
  readonly resolvedAt: Date | null;
  readonly createdAt: Date;
}

type DoubtRow = Omit<Doubt, "objectId"> & { readonly objectId: Buffer | null };

const columns = `id, run_id as "runId", address, deposed, action, late_result is not null as "hasLateResult", resolution,
  object_id as "objectId", resolved_by as "resolvedBy", resolved_at as "resolvedAt", created_at as "createdAt"`;

function toDoubt({ keyring }: Db, row: DoubtRow): Doubt {
  return { ...row, objectId: row.objectId && keyring.openJson<string>(row.objectId) };
}

/**
 * Of `runs r`: its doubts that have been resolved, as JSON. An adopted operation has the status of its late result, or
 * is done if its object was imported. A dismissed one left nothing in the state, and counts as failed.
 */
export const resolvedDoubtsOfRun = `case when r.published_version is null then '[]' else (
  select coalesce(jsonb_agg(jsonb_strip_nulls(jsonb_build_object(
    'operation', d.operation, 'address', d.address, 'deposed', d.deposed, 'action', d.action, 'resolution', d.resolution,
    'status', case d.resolution when 'dismissed' then 'failed' else coalesce(d.late_status, 'done') end))), '[]')
  from doubts d where d.run_id = r.id and d.resolution is not null
) end`;

/** The run's `inDoubt`, with the resolution of each that has one. */
export function doubtsOf({ outcome, resolvedDoubts }: BriefRun): (OperationInDoubt & { resolution?: Resolution })[] {
  const keyOf = ({ action, address, deposed }: OperationInDoubt): string => JSON.stringify([action, address, deposed]);
  // An action may be invoked several times, so several doubts may share a key.
  const resolutions = new Map<string, Resolution[]>();
  for (const doubt of resolvedDoubts) appendTo(resolutions, keyOf(doubt), doubt.resolution);
  return outcome.inDoubt.map((doubt) => {
    const resolution = resolutions.get(keyOf(doubt))?.pop();
    return resolution ? { ...doubt, resolution } : doubt;
  });
}

function noOpenDoubt(id: string): Refusal {
  return new Refusal("doubt_not_found", `This workspace has no open doubt ${id}. It may have been resolved already.`);
}

/** Turns the run's intents without a result into doubts. The caller holds the run. */
export async function raiseDoubts(tx: Transaction, run: RunRecord): Promise<OperationInDoubt[]> {
  const found = await rows<Pick<Doubt, "address" | "action" | "deposed">>(
    tx,
    `insert into doubts (state_id, run_id, operation, address, deposed, action)
     select $2, run_id, operation, address, deposed, action from run_operations
     where run_id = $1 and finished_at is null order by operation
     returning address, action, deposed`,
    [run.id, run.stateId],
  );
  return found.map(({ address, action, deposed }) => ({ address, action, ...(deposed === null ? {} : { deposed }) }));
}

const lacksLateResult = "late_result is null and resolution is distinct from 'adopted'";

/** Whether `keepLateResult` could keep anything for the run, now or once it has ended. */
export async function awaitsLateResults(db: Db, runId: string): Promise<boolean> {
  const text = `select from runs r where id = $1 and (status = 'applying'
    or exists (select from doubts where state_id = r.state_id and run_id = r.id and ${lacksLateResult}))`;
  return (await firstRow(db, text, [runId])) !== undefined;
}

/** A doubt that was dismissed opens again: whoever did that may have looked before the operation took effect. */
export async function keepLateResult(db: Db, runId: string, { operation, edits, status }: LateResult): Promise<void> {
  await rows(
    db,
    `update doubts set late_result = $3, late_status = $4, resolution = null, resolved_at = null,
       resolved_by = case when resolution is null then resolved_by end,
       object_id = case when resolution is null then object_id end
     where run_id = $1 and operation = $2 and ${lacksLateResult}`,
    [runId, operation, db.keyring.sealJson(edits), status],
  );
}

/** Oldest first. */
export async function listDoubts(
  db: Db,
  stateId: string,
  { resolved }: { readonly resolved: boolean },
  page: PageRequest,
): Promise<Page<Doubt>> {
  const found = await rows<DoubtRow>(
    db,
    `select ${columns} from doubts where state_id = $1 and (resolution is not null) = $2 and id > $3 order by id limit $4`,
    [stateId, resolved, page.after ?? 0, page.limit + 1],
  );
  return toPage(
    found,
    page,
    (row) => row.id,
    (row) => toDoubt(db, row),
  );
}

/** Settles an open doubt. `lateEdits` is its late result, if it has one; `sinceVersion` is what its run published. */
export async function settleDoubt(
  tx: Transaction,
  stateId: string,
  id: string,
  resolution: Resolution,
  resolvedBy: string,
): Promise<{ doubt: Doubt; lateEdits: StateEdit[] | undefined; sinceVersion: number }> {
  const row = await firstRow<DoubtRow & { late_result: Buffer | null; since: number }>(
    tx,
    `update doubts set resolution = $3, resolved_by = $4, resolved_at = now()
     where state_id = $1 and id = $2 and resolution is null
     returning ${columns}, late_result, (select published_version from runs where id = run_id) as since`,
    [stateId, id, resolution, resolvedBy],
  );
  if (row === undefined) throw noOpenDoubt(id);
  const { late_result, since, ...doubt } = row;
  const lateEdits = late_result ? tx.keyring.openJson<StateEdit[]>(late_result) : undefined;
  return { doubt: toDoubt(tx, doubt), lateEdits, sinceVersion: since };
}

/** Of `doubts d`: the state has an object at its address. */
const occupied = `exists (
  select from state_revisions where state_id = d.state_id and to_version = ${current} and key = d.address collate "C"
)`;

/** Names the object of an open doubt. The caller holds the state, and no apply is in progress. */
export async function setObjectId(
  tx: Transaction,
  stateId: string,
  id: string,
  objectId: string,
  namedBy: string,
): Promise<{ doubt: Doubt; isOccupied: boolean }> {
  const row = await firstRow<DoubtRow & { occupied: boolean }>(
    tx,
    `update doubts d set object_id = $3, resolved_by = $4 where state_id = $1 and id = $2 and resolution is null
     returning ${columns}, ${occupied} as occupied`,
    [stateId, id, tx.keyring.sealJson(objectId), namedBy],
  );
  if (row === undefined) throw noOpenDoubt(id);
  const { occupied: isOccupied, ...doubt } = row;
  return { doubt: toDoubt(tx, doubt), isOccupied };
}

/** The objects that have been adopted by id and are still to be imported. */
export async function listAdoptions(db: Db, stateId: string): Promise<[address: string, id: string][]> {
  const found = await rows<{ address: string; object_id: Buffer }>(
    db,
    "select address, object_id from doubts where state_id = $1 and resolution is null and object_id is not null order by id",
    [stateId],
  );
  return found.map(({ address, object_id }) => [address, db.keyring.openJson<string>(object_id)]);
}

/** When each address was last in doubt, in milliseconds since the epoch. For an open doubt that is now. */
export async function listDoubtTimes(db: Db, stateId: string): Promise<[address: string, time: number][]> {
  const found = await rows<{ address: string; time: Date }>(
    db,
    `select address, max(coalesce(resolved_at, now())) as time from doubts
     where state_id = $1 and deposed is null group by address`,
    [stateId],
  );
  return found.map(({ address, time }) => [address, time.getTime()]);
}

/** Closes the doubts whose objects were imported, in place of any late result. The caller is publishing a version. */
export async function completeAdoptions(tx: Transaction, stateId: string): Promise<void> {
  await rows(
    tx,
    `update doubts d set resolution = 'adopted', resolved_at = now(), late_status = null
     where state_id = $1 and resolution is null and object_id is not null and ${occupied}`,
    [stateId],
  );
}
