import { randomUUID } from "node:crypto";
import { NotFound } from "../not-found.js";
import { likePatterns } from "../patterns.js";
import type { Refusal } from "../refusal.js";
import { resolvedDoubtsOfRun } from "./doubts.js";
import { type Page, type PageRequest, readSizedPage } from "./page.js";
import { type RunDocument, sealRunDocument } from "./run-document.js";
import {
  type BriefRun,
  emptyOutcome,
  inputNames,
  type RunInputs,
  type RunRecord,
  type RunStatus,
} from "./run-record.js";
import { type Db, firstRow, rows, type Transaction } from "./store.js";

export type RunRow = Omit<RunRecord, keyof RunDocument | "outcome"> & {
  readonly options: Buffer;
  readonly outcome: Buffer | null;
};

const sharedColumns = `r.id, r.number, r.state_id as "stateId", r.bundle_id as "bundleId", r.status, r.operation,
  r.speculative, r.auto_apply as "autoApply", r.options, r.base_version as "baseVersion",
  r.published_version as "publishedVersion", r.plan_attempts as "planAttempts", r.lease_id as "leaseId",
  r.last_lease_pool as pool, r.last_event as "lastEvent", r.stop_request as "stopRequest", r.created_by as "createdBy",
  r.approved_by as "approvedBy", r.created_at as "createdAt", r.updated_at as "updatedAt", r.finished_at as "finishedAt",
  r.cancels, r.tally, r.apply_started_at as "applyStartedAt", ${resolvedDoubtsOfRun} as "resolvedDoubts",
  (select name from workspaces where id = (select workspace_id from states where id = r.state_id)) as workspace`;

/** Of `runs r`. */
export const runColumns = `${sharedColumns}, r.outcome`;
export const briefRunColumns = `${sharedColumns}, r.brief_outcome as outcome`;

/** For a row of `briefRunColumns`. */
export const toBriefRun: (db: Db, row: RunRow) => BriefRun = toRun;

export function toRun({ keyring }: Db, row: RunRow): RunRecord {
  const outcome = row.outcome === null ? emptyOutcome : keyring.openJson<RunRecord["outcome"]>(row.outcome);
  return { ...row, ...keyring.openJson<RunDocument>(row.options), outcome };
}

export function runNotFound(id: string): Refusal {
  return new NotFound("run_not_found", `There is no run "${id}".`, "GET /v1/runs lists the runs.");
}

export interface Idempotency {
  readonly key: string;
  /** Of the request, to tell a repeat from another request with the same key. */
  readonly digest: Buffer;
}

export interface NewRun
  extends Pick<
    RunRecord,
    "stateId" | "bundleId" | "operation" | "speculative" | "autoApply" | keyof RunDocument | "createdBy"
  > {
  readonly inputs: RunInputs;
  readonly idempotency: Idempotency | undefined;
}

/** Undefined if the state already has a run with this idempotency key. */
export async function insertRun(db: Db, run: NewRun): Promise<RunRecord | undefined> {
  const row = await firstRow<RunRow>(
    db,
    `insert into runs as r (id, state_id, bundle_id, status, operation, speculative, auto_apply, turn, options, inputs,
       created_by, idempotency_key, request_digest, drift_check, real_changes, evaluation)
     values ($1, $2, $3, 'queued', $4, $5, $6, case when $4 = 'plan' and not $5 then nextval('run_turns') end, $7, $8,
       $9, $10, $11, $12, $13, $14)
     on conflict (state_id, idempotency_key) where idempotency_key is not null do nothing
     returning ${runColumns}`,
    [
      randomUUID(),
      run.stateId,
      run.bundleId,
      run.operation,
      run.speculative,
      run.autoApply,
      sealRunDocument(db, { ...run, options: { ...run.options, ownInputs: inputNames(run.inputs) } }),
      db.keyring.sealJson(run.inputs),
      run.createdBy,
      run.idempotency?.key,
      run.idempotency?.digest,
      run.origin.kind === "drift",
      run.author.realChanges,
      run.origin.kind === "evaluation",
    ],
  );
  return row && toRun(db, row);
}

/** For a run that the service starts by itself. */
export async function insertOwnRun(tx: Transaction, run: Omit<NewRun, "idempotency">): Promise<RunRecord> {
  const created = await insertRun(tx, { ...run, idempotency: undefined });
  if (created === undefined) throw new Error("Only an idempotency key can keep a run from being inserted.");
  return created;
}

/** The run that the same request made before. Undefined if the key belongs to another request. */
export async function findRepeat(db: Db, stateId: string, sent: Idempotency): Promise<RunRecord | undefined> {
  const row = await firstRow<RunRow>(
    db,
    `select ${runColumns} from runs r where state_id = $1 and idempotency_key = $2 and request_digest = $3`,
    [stateId, sent.key, sent.digest],
  );
  return row && toRun(db, row);
}

export async function getRun(db: Db, id: string): Promise<RunRecord> {
  const row = await firstRow<RunRow>(db, `select ${runColumns} from runs r where id = $1`, [id]);
  if (row === undefined) throw runNotFound(id);
  return toRun(db, row);
}

export async function getBriefRun(db: Db, id: string): Promise<BriefRun> {
  const row = await firstRow<RunRow>(db, `select ${briefRunColumns} from runs r where id = $1`, [id]);
  if (row === undefined) throw runNotFound(id);
  return toBriefRun(db, row);
}

/** Up to two runs, in workspaces that fit the patterns, whose ids start with `prefix`. That is eight digits or more. */
export async function runsStartingWith(db: Db, prefix: string, workspaces: readonly string[]): Promise<string[]> {
  const digits = prefix.replaceAll("-", "");
  const found = await rows<{ id: string }>(
    db,
    `select r.id from runs r join states s on s.id = r.state_id join workspaces w on w.id = s.workspace_id
     where r.id between $1::uuid and $2::uuid and w.name like any($3) limit 2`,
    [digits.padEnd(32, "0"), digits.padEnd(32, "f"), likePatterns(workspaces)],
  );
  return found.map(({ id }) => id);
}

/** By id. One that does not exist is left out. */
export async function findBriefRuns(db: Db, ids: readonly string[]): Promise<Map<string, BriefRun>> {
  const found = await rows<RunRow>(db, `select ${briefRunColumns} from runs r where id = any($1)`, [ids]);
  return new Map(found.map((row) => [row.id, toBriefRun(db, row)]));
}

/** The state's runs that were asked for after `time` and have been applied, wholly or in part. */
export async function appliesSince(db: Db, stateId: string, time: Date): Promise<BriefRun[]> {
  const found = await rows<RunRow>(
    db,
    `select ${briefRunColumns} from runs r
     where state_id = $1 and created_at > $2 and (status = 'applied' or published_version is not null) order by number desc`,
    [stateId, time],
  );
  return found.map((row) => toBriefRun(db, row));
}

/** Keeps the run's worker from writing until the transaction ends. The caller holds the state. */
export async function holdRun(tx: Transaction, id: string): Promise<RunRecord> {
  const row = await firstRow<RunRow>(tx, `select ${runColumns} from runs r where id = $1 for no key update`, [id]);
  if (row === undefined) throw runNotFound(id);
  return toRun(tx, row);
}

/** As `holdRun`, for the unfinished runs that have one of `statuses`: those of one state, or of all. */
export async function holdRunsIn(
  tx: Transaction,
  statuses: readonly RunStatus[],
  stateId?: string,
): Promise<BriefRun[]> {
  const found = await rows<RunRow>(
    tx,
    `select ${briefRunColumns} from runs r
     where finished_at is null and status = any($1) and ($2::bigint is null or state_id = $2)
     order by number for no key update`,
    [statuses, stateId],
  );
  return found.map((row) => toBriefRun(tx, row));
}

/** Undefined once the run has ended. */
export async function readInputs(db: Db, id: string): Promise<RunInputs | undefined> {
  const row = await firstRow<{ inputs: Buffer | null }>(db, "select inputs from runs where id = $1", [id]);
  return row?.inputs ? db.keyring.openJson<RunInputs>(row.inputs) : undefined;
}

export interface RunFilter {
  /** One state, one workspace, or patterns of workspace names. */
  readonly within:
    | { readonly stateId: string }
    | { readonly workspaceId: string }
    | { readonly workspaces: readonly string[] };
  readonly status?: RunStatus | undefined;
  readonly driftCheck?: boolean | undefined;
  /** Only plans with changes that wait at `planned`. */
  readonly waiting?: boolean | undefined;
}

/** Newest first. A page ends early once it has become large, as it can with long lists of targets. */
export async function listRuns(db: Db, filter: RunFilter, page: PageRequest): Promise<Page<BriefRun>> {
  const { within } = filter;
  const [scope, scopeValue] =
    "stateId" in within
      ? ["= $1", within.stateId]
      : "workspaceId" in within
        ? ["in (select id from states where workspace_id = $1)", within.workspaceId]
        : [
            "in (select s.id from states s join workspaces w on w.id = s.workspace_id where w.name like any($1))",
            likePatterns(within.workspaces),
          ];
  const text = `select ${briefRunColumns} from runs r
     where state_id ${scope} and ($2::text is null or status = $2) and ($3::bigint is null or number < $3)
       and ($5::boolean is null or drift_check = $5) and not evaluation
       ${filter.waiting ? "and finished_at is null and status = 'planned' and has_changes is not false" : ""}
     order by number desc limit $4`;
  const values = [scopeValue, filter.status, page.after, page.limit + 1, filter.driftCheck];
  return readSizedPage(
    db,
    { text, values, order: "number desc", content: "options" },
    page,
    (row: RunRow) => row.number,
    (row) => toBriefRun(db, row),
  );
}

export async function unfinishedRuns(db: Db, stateId: string): Promise<BriefRun[]> {
  const text = `select ${briefRunColumns} from runs r where state_id = $1 and finished_at is null`;
  return (await rows<RunRow>(db, text, [stateId])).map((row) => toBriefRun(db, row));
}

/** An unfinished run of the state that has one of `statuses`. */
export function findRunIn(
  db: Db,
  stateId: string,
  statuses: readonly RunStatus[],
): Promise<Pick<RunRecord, "id" | "status"> | undefined> {
  return firstRow(
    db,
    "select id, status from runs where state_id = $1 and finished_at is null and status = any($2) limit 1",
    [stateId, statuses],
  );
}
