import { randomUUID } from "node:crypto";
import { NotFound } from "../not-found.js";
import { likePatterns } from "../patterns.js";
import type { Refusal } from "../refusal.js";
import {
  type ChangesetProgress,
  type ChangesetRecord,
  type ChangesetStatus,
  type ChangesetTerms,
  isSettledChangeset,
  type Member,
} from "./changeset-record.js";
import { noticeChannel } from "./notices.js";
import { type Page, type PageRequest, readSizedPage } from "./page.js";
import type { RunInputs } from "./run-record.js";
import { type Db, firstRow, idPattern, oneRow, rows, type Transaction } from "./store.js";

type Row = Omit<ChangesetRecord, keyof ChangesetTerms | keyof ChangesetProgress> & {
  readonly number: string;
  readonly terms: Buffer;
  readonly progress: Buffer;
};

const columns = `id, number, status, revision, terms, progress, bundle_id as "bundleId", created_at as "createdAt",
  finished_at as "finishedAt"`;

function toChangeset({ keyring }: Db, { terms, progress, number, ...row }: Row): ChangesetRecord {
  return { ...keyring.openJson<ChangesetTerms>(terms), ...keyring.openJson<ChangesetProgress>(progress), ...row };
}

export function changesetNotFound(id: string): Refusal {
  return new NotFound("changeset_not_found", `There is no changeset "${id}".`, "GET /v1/changesets lists them.");
}

export function activeStatus({ operation }: Pick<ChangesetTerms, "operation">): ChangesetStatus {
  return operation === "plan" ? "planning" : "applying";
}

function namesOf(members: readonly Member[]): string[] {
  return members.filter(({ status }) => status !== "left_out").map(({ workspace }) => workspace);
}

export interface NewChangeset {
  readonly terms: ChangesetTerms;
  readonly members: readonly Member[];
  readonly bundleId: string;
  readonly inputs: RunInputs;
  readonly idempotency: { readonly keyDigest: Buffer; readonly requestDigest: Buffer } | undefined;
}

/** Gives the earlier one for a repeat of its request, and undefined if the key belongs to another request. */
export async function insertChangeset(tx: Transaction, asked: NewChangeset): Promise<ChangesetRecord | undefined> {
  const { terms, members, idempotency } = asked;
  const row = await firstRow<Row>(
    tx,
    `insert into changesets as c (id, bundle_id, status, workspaces, terms, progress, inputs, repository, pull_request,
       commit_hash, key_digest, request_digest)
     values ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
     on conflict (key_digest) do update set revision = c.revision where c.request_digest = $12
     returning ${columns}`,
    [
      randomUUID(),
      asked.bundleId,
      activeStatus(terms),
      namesOf(members),
      tx.keyring.sealJson(terms),
      tx.keyring.sealJson({ members }),
      tx.keyring.sealJson(asked.inputs),
      terms.pullRequest?.repository,
      terms.pullRequest?.number,
      terms.pullRequest?.commit,
      idempotency?.keyDigest,
      idempotency?.requestDigest,
    ],
  );
  return row && toChangeset(tx, row);
}

export async function findChangeset(db: Db, id: string): Promise<ChangesetRecord | undefined> {
  if (!idPattern.test(id)) return undefined;
  const row = await firstRow<Row>(db, `select ${columns} from changesets where id = $1`, [id]);
  return row && toChangeset(db, row);
}

/** Keeps others from changing its progress until the transaction ends. */
export async function holdChangeset(tx: Transaction, id: string): Promise<ChangesetRecord> {
  const row = await firstRow<Row>(tx, `select ${columns} from changesets where id = $1 for no key update`, [id]);
  if (row === undefined) throw changesetNotFound(id);
  return toChangeset(tx, row);
}

/** Undefined once the changeset has ended. */
export async function readChangesetInputs(db: Db, id: string): Promise<RunInputs | undefined> {
  const row = await firstRow<{ inputs: Buffer | null }>(db, "select inputs from changesets where id = $1", [id]);
  return row?.inputs ? db.keyring.openJson<RunInputs>(row.inputs) : undefined;
}

/** After a step. Wakes those who wait for it to settle. The caller holds it. */
export async function writeProgress(
  tx: Transaction,
  id: string,
  status: ChangesetStatus,
  { members, stop }: ChangesetProgress,
): Promise<ChangesetRecord> {
  const settles = isSettledChangeset({ status });
  const runsThatAre = (wanted: Member["status"]): string[] =>
    members.flatMap(({ status, runId }) => (status === wanted && runId ? runId : []));
  const row = await oneRow<Row>(
    tx,
    `with c as (
       update changesets set status = $2, progress = $3, revision = revision + 1, workspaces = $4, running_runs = $5,
         waiting_runs = $6, finished_at = case when $7 then now() end, inputs = case when not $7 then inputs end
       where id = $1 returning *
     )
     select ${columns} from c ${settles ? `, pg_notify('${noticeChannel}', 'changeset:' || c.id)` : ""}`,
    [
      id,
      status,
      tx.keyring.sealJson({ members, stop }),
      namesOf(members),
      runsThatAre("running"),
      runsThatAre("waiting"),
      settles && status !== "waiting",
    ],
  );
  return toChangeset(tx, row);
}

/** For a cancel or a resume, which leave it to the next step to act. The caller holds the changeset. */
export async function reopenChangeset(
  tx: Transaction,
  changeset: ChangesetRecord,
  inputs?: RunInputs,
): Promise<ChangesetRecord> {
  const { id, members, stop } = changeset;
  const row = await oneRow<Row>(
    tx,
    `update changesets set status = $2, progress = $3, revision = revision + 1, running_runs = '{}', finished_at = null,
       inputs = coalesce($4, inputs)
     where id = $1 returning ${columns}`,
    [id, activeStatus(changeset), tx.keyring.sealJson({ members, stop }), inputs && tx.keyring.sealJson(inputs)],
  );
  await wakeChangesets(tx);
  return toChangeset(tx, row);
}

export async function wakeChangesets(db: Db): Promise<void> {
  await rows(db, `select pg_notify('${noticeChannel}', 'changesets')`);
}

/** Those that have a step to take: nothing is under way yet, or a run is no longer as the progress has it. */
export async function dueChangesets(db: Db, id?: string): Promise<string[]> {
  const found = await rows<{ id: string }>(
    db,
    `select id from changesets c
     where finished_at is null and ($1::uuid is null or id = $1) and (
       (status <> 'waiting' and cardinality(running_runs) = 0)
       or cardinality(running_runs) >
         (select count(*) from runs where id = any(c.running_runs) and finished_at is null and status <> 'planned')
       or cardinality(waiting_runs) > (select count(*) from runs where id = any(c.waiting_runs) and status = 'planned'))
     order by number`,
    [id],
  );
  return found.map((row) => row.id);
}

export interface ChangesetFilter {
  /** Patterns, one of which a member must fit. */
  readonly workspaces: readonly string[];
  /** Also those without members, as when a pull request touches no root. */
  readonly withEmpty?: boolean;
  readonly repository?: string | undefined;
  readonly pullRequest?: number | undefined;
  readonly commit?: string | undefined;
  readonly unfinished?: boolean | undefined;
}

/** Newest first. */
export function listChangesets(db: Db, filter: ChangesetFilter, page: PageRequest): Promise<Page<ChangesetRecord>> {
  const text = `select ${columns} from changesets
     where (cardinality(workspaces) = 0 and $7 or exists (select from unnest(workspaces) name where name like any($1)))
       and ($2::text is null or repository = $2) and ($3::integer is null or pull_request = $3)
       and ($4::text is null or commit_hash = $4) and ($5::bigint is null or number < $5)
       ${filter.unfinished ? "and finished_at is null" : ""}
     order by number desc limit $6`;
  const { workspaces, repository, pullRequest, commit } = filter;
  return readSizedPage(
    db,
    {
      text,
      values: [
        likePatterns(workspaces),
        repository,
        pullRequest,
        commit,
        page.after,
        page.limit + 1,
        filter.withEmpty === true,
      ],
      order: "number desc",
      content: "progress",
    },
    page,
    (row: Row) => row.number,
    (row) => toChangeset(db, row),
  );
}
