import { NotFound } from "../not-found.js";
import { matchesAny } from "../patterns.js";
import { Refusal } from "../refusal.js";
import { type Page, type PageRequest, toPage } from "./page.js";
import { type Db, firstRow, oneRow, rows, type Transaction } from "./store.js";
import { hashSecret } from "./tokens.js";

/** A pool's name, or null for the service's own workers. */
export type PoolName = string | null;

/** Of `runs r` in `workspaces w`: where the phase that the run waits for, or is in, belongs. */
export const poolOfPhase = `case when r.status in ('apply_queued', 'applying') or r.real_changes
  then coalesce(w.apply_pool, w.pool) else w.pool end`;

/** The same choice, for a phase that is yet to be queued. `changesObjects` is true of an apply and of such a test. */
export function poolFor(workspace: { pool: PoolName; applyPool: string | null }, changesObjects: boolean): PoolName {
  return changesObjects ? (workspace.applyPool ?? workspace.pool) : workspace.pool;
}

/** Whether the patterns of the pool `p` match the workspace `w`. It is `likePatterns`, done by the database. */
export const poolAdmits = String.raw`exists (
  select from unnest(p.workspaces) pattern where w.name like replace(replace(pattern, '_', '\_'), '*', '%'))`;

/** The name of the pool whose token has this hash. */
export async function findPoolByToken(db: Db, hash: Buffer): Promise<string | undefined> {
  const text = `select name from pools
    where token_hash = $1 or (previous_token_hash = $1 and previous_token_expires_at > now())`;
  return (await firstRow<{ name: string }>(db, text, [hash]))?.name;
}

export interface PoolRecord {
  readonly name: string;
  /** Patterns of the names of the workspaces that it admits. */
  readonly workspaces: string[];
  readonly tokenCreatedAt: Date;
  /** Null unless the token before the last rotation is still good. */
  readonly previousTokenExpiresAt: Date | null;
  readonly createdAt: Date;
  readonly updatedAt: Date;
}

const columns = `name, workspaces, token_created_at as "tokenCreatedAt",
  case when previous_token_expires_at > now() then previous_token_expires_at end as "previousTokenExpiresAt",
  created_at as "createdAt", updated_at as "updatedAt"`;

function found<Row>(name: string, row: Row | undefined): Row {
  if (row !== undefined) return row;
  throw new NotFound("pool_not_found", `There is no pool "${name}".`, `PUT /v1/pools/${name} creates it.`);
}

export async function getPool(db: Db, name: string): Promise<PoolRecord> {
  return found(name, await firstRow<PoolRecord>(db, `select ${columns} from pools where name = $1`, [name]));
}

export async function listPools(db: Db, page: PageRequest): Promise<Page<PoolRecord>> {
  const text = `select ${columns} from pools where name > $1 order by name limit $2`;
  return toPage(
    await rows<PoolRecord>(db, text, [page.after ?? "", page.limit + 1]),
    page,
    (pool) => pool.name,
    (pool) => pool,
  );
}

/** `secret` becomes the token only of a pool that this creates. Without `workspaces`, a pool keeps its patterns. */
export function putPool(
  db: Db,
  name: string,
  workspaces: readonly string[] | undefined,
  secret: string,
): Promise<PoolRecord & { readonly created: boolean }> {
  return oneRow(
    db,
    `insert into pools as p (name, workspaces, token_hash) values ($1, coalesce($2::text[], '{*}'), $3)
     on conflict (name) do update set workspaces = coalesce($2, p.workspaces), updated_at = now()
     returning ${columns}, token_hash = $3 as created`,
    [name, workspaces, hashSecret(secret)],
  );
}

/** The token that `secret` replaces is good for `graceSeconds` more. Any older one ends now. */
export async function rotatePoolToken(db: Db, name: string, secret: string, graceSeconds: number): Promise<PoolRecord> {
  const pool = await firstRow<PoolRecord>(
    db,
    // The agents that are listed all have the old token, and can no longer say that they are leaving.
    `with shut_out as (delete from workers where pool = $1 and $3 = 0)
     update pools set token_hash = $2, token_created_at = now(), updated_at = now(),
       previous_token_hash = case when $3 > 0 then token_hash end,
       previous_token_expires_at = case when $3 > 0 then now() + make_interval(secs => $3) end
     where name = $1 returning ${columns}`,
    [name, hashSecret(secret), graceSeconds],
  );
  return found(name, pool);
}

const namedInRefusal = 20;

/** Refuses while a workspace names the pool, since its runs would otherwise move to the service's own workers. */
export async function deletePool(tx: Transaction, name: string): Promise<void> {
  // The row is held first, so no workspace can come to name the pool between the look and the deletion.
  found(name, await firstRow(tx, "select from pools where name = $1 for update", [name]));
  const text = "select name from workspaces where $1 in (pool, apply_pool) order by name";
  const users = (await rows<{ name: string }>(tx, text, [name])).map((row) => row.name);
  if (users.length > 0) {
    const more = users.length > namedInRefusal ? ` and ${users.length - namedInRefusal} more` : "";
    const cause = `These workspaces name the pool "${name}": ${users.slice(0, namedInRefusal).join(", ")}${more}.`;
    throw new Refusal(
      "pool_in_use",
      `${cause} Change their "pool" and "applyPool" first.`,
      `${cause} Move them to another pool first.`,
    );
  }
  await rows(tx, "delete from pools where name = $1", [name]);
}

export function exclusionMessage(pool: string, workspace: string): string {
  return `The pool "${pool}" does not admit the workspace "${workspace}". An administrator can add it to the pool's workspaces, or give the workspace another pool.`;
}

/** Throws unless the pool exists and admits the workspace. The service's own workers admit every one. */
export async function requireAdmission(db: Db, pool: PoolName, workspace: string): Promise<void> {
  if (pool === null) return;
  // The lock waits for a deletion that is under way, and keeps one out until the caller's transaction ends.
  const text = "select workspaces from pools where name = $1 for key share";
  const { workspaces } = found(pool, await firstRow<{ workspaces: string[] }>(db, text, [pool]));
  if (!matchesAny(workspaces, workspace))
    throw new Refusal("pool_excludes_workspace", exclusionMessage(pool, workspace));
}
