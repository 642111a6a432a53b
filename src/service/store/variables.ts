import { randomUUID } from "node:crypto";
import { NotFound } from "../not-found.js";
import { likePatterns, matchesAny } from "../patterns.js";
import type { Refusal } from "../refusal.js";
import { type Page, type PageRequest, toPage } from "./page.js";
import { releaseSecrets, retireSecrets } from "./retired-secrets.js";
import { type Db, firstRow, oneRow, rows, type Transaction } from "./store.js";
import { refusePastLimits, type VariableLimits } from "./variable-limits.js";

export interface VariableContent {
  /** JSON text. It is a string if `hcl` is set or the kind is `env`. */
  readonly valueJson: string;
  readonly kind: "input" | "env";
  readonly hcl: boolean;
  readonly sensitive: boolean;
  /** Withheld from plans. */
  readonly applyOnly: boolean;
  readonly description: string;
  /** The token that set it had `admin` for `*`. Earlier releases did not record that. */
  readonly byAdmin?: boolean;
  /** What `readExpression` found, so that it is evaluated only once. Earlier releases did not record that. */
  readonly expressionStrings?: readonly string[] | undefined;
}

export interface Variable extends VariableContent {
  readonly key: string;
  readonly updatedAt: Date;
  /** When its owner first had this key with this kind, in milliseconds. Earlier releases did not record that. */
  readonly addedAt?: number | undefined;
  /** Among the variables of a workspace, the name of the set that this one comes from. */
  readonly set?: string;
}

export interface VariableOwner {
  readonly column: "workspace_id" | "set_id";
  readonly id: string;
}

export interface VariableSet {
  readonly id: string;
  readonly name: string;
  /** Patterns of the names of the workspaces that use the set. */
  readonly workspaces: string[];
  readonly createdAt: Date;
  readonly updatedAt: Date;
}

interface VariableRow {
  readonly key: string;
  readonly content: Buffer;
  readonly updated_at: Date;
}

const setColumns = `id, name, workspaces, created_at as "createdAt", updated_at as "updatedAt"`;

function toVariable(db: Db, row: VariableRow): Variable {
  return { key: row.key, updatedAt: row.updated_at, ...db.keyring.openJson<VariableContent>(row.content) };
}

function variableNotFound(key: string): Refusal {
  return new NotFound(
    "variable_not_found",
    `There is no variable "${key}" here.`,
    "List the variables to see their keys.",
  );
}

/**
 * The ids of the workspaces that get the owner's variables. It holds the owner's row, so that of two changes at once
 * the second sees the value that the first stored, and retires it.
 */
async function holdOwner(tx: Transaction, { column, id }: VariableOwner): Promise<string[]> {
  if (column === "workspace_id") {
    await rows(tx, "select from workspaces where id = $1 for no key update", [id]);
    return [id];
  }
  const set = await firstRow<VariableSet>(tx, "select workspaces from variable_sets where id = $1 for update", [id]);
  const users = await rows<{ id: string }>(tx, "select id from workspaces where name like any($1) for key share", [
    likePatterns(set?.workspaces ?? []),
  ]);
  return users.map((user) => user.id);
}

/** Comes before any change that may take variables from a workspace: one `key`, or all. Gives `holdOwner`'s ids. */
async function retireVariables(tx: Transaction, owner: VariableOwner, key?: string): Promise<string[]> {
  const workspaceIds = await holdOwner(tx, owner);
  const found = await rows<VariableRow>(
    tx,
    `select key, content, updated_at from variables where ${owner.column} = $1 and key = coalesce($2, key)`,
    [owner.id, key],
  );
  const variables = found.map((row) => toVariable(tx, row));
  await retireSecrets(tx, workspaceIds, variables);
  return workspaceIds;
}

export async function putVariable(
  tx: Transaction,
  owner: VariableOwner,
  key: string,
  content: VariableContent,
  limits: VariableLimits,
): Promise<Variable> {
  const workspaceIds = await retireVariables(tx, owner, key);
  const addedAt = await timeOfAdding(tx, owner, key, content.kind);
  const sealed = tx.keyring.sealJson({ ...content, addedAt });
  await refusePastLimits(tx, owner, { key, ...content }, sealed.length, limits);
  const { updated_at } = await oneRow<VariableRow>(
    tx,
    `insert into variables (${owner.column}, key, content) values ($1, $2, $3)
     on conflict (${owner.column}, key) do update set content = excluded.content, updated_at = now()
     returning updated_at`,
    [owner.id, key, sealed],
  );
  const variable = { key, updatedAt: updated_at, ...content };
  await releaseSecrets(tx, workspaceIds, variable);
  return variable;
}

/** By the database's clock, which also dates the runs. */
async function timeOfAdding(
  tx: Transaction,
  owner: VariableOwner,
  key: string,
  kind: Variable["kind"],
): Promise<number | undefined> {
  const { now, content } = await oneRow<{ now: Date; content: Buffer | null }>(
    tx,
    `select clock_timestamp() as now, (select content from variables where ${owner.column} = $1 and key = $2)`,
    [owner.id, key],
  );
  const before = content && tx.keyring.openJson<Pick<Variable, "kind" | "addedAt">>(content);
  return before?.kind === kind ? before.addedAt : now.getTime();
}

export async function getVariable(db: Db, owner: VariableOwner, key: string): Promise<Variable> {
  const row = await firstRow<VariableRow>(
    db,
    `select key, content, updated_at from variables where ${owner.column} = $1 and key = $2`,
    [owner.id, key],
  );
  if (row === undefined) throw variableNotFound(key);
  return toVariable(db, row);
}

export async function deleteVariable(tx: Transaction, owner: VariableOwner, key: string): Promise<void> {
  await retireVariables(tx, owner, key);
  const text = `delete from variables where ${owner.column} = $1 and key = $2 returning 1`;
  if ((await firstRow(tx, text, [owner.id, key])) === undefined) throw variableNotFound(key);
}

export async function listVariables(db: Db, owner: VariableOwner, page: PageRequest): Promise<Page<Variable>> {
  const found = await rows<VariableRow>(
    db,
    `select key, content, updated_at from variables where ${owner.column} = $1 and key > $2 order by key limit $3`,
    [owner.id, page.after ?? "", page.limit + 1],
  );
  return toPage(
    found,
    page,
    (row) => row.key,
    (row) => toVariable(db, row),
  );
}

/** Weakest first: those of the sets that name the workspace, in the order of the sets' names, and then its own. */
export async function variablesOfWorkspace(db: Db, id: string, name: string): Promise<Variable[]> {
  const found = await rows<VariableRow & { name: string; workspaces: string[] | null }>(
    db,
    `select v.key, v.content, v.updated_at, s.name, s.workspaces
     from variables v left join variable_sets s on s.id = v.set_id
     where v.workspace_id = $1 or v.set_id is not null
     order by s.name nulls last, v.key`,
    [id],
  );
  // In every release, only `admin` for `*` could change a set.
  return found
    .filter((row) => row.workspaces === null || matchesAny(row.workspaces, name))
    .map((row) => ({ ...toVariable(db, row), ...(row.workspaces !== null && { byAdmin: true, set: row.name }) }));
}

/** Without `workspaces`, an existing set keeps its own and a new one has none. */
export async function putVariableSet(
  tx: Transaction,
  name: string,
  workspaces: string[] | undefined,
): Promise<VariableSet> {
  const old = await firstRow<{ id: string }>(tx, "select id from variable_sets where name = $1", [name]);
  if (old && workspaces) await retireVariables(tx, { column: "set_id", id: old.id });
  return oneRow<VariableSet>(
    tx,
    `insert into variable_sets as stored (id, name, workspaces) values ($1, $2, coalesce($3::text[], '{}'))
     on conflict (name) do update set workspaces = coalesce($3, stored.workspaces), updated_at = now()
     returning ${setColumns}`,
    [randomUUID(), name, workspaces],
  );
}

export async function getVariableSet(db: Db, name: string): Promise<VariableSet> {
  const set = await firstRow<VariableSet>(db, `select ${setColumns} from variable_sets where name = $1`, [name]);
  if (set !== undefined) return set;
  throw new NotFound(
    "variable_set_not_found",
    `There is no variable set "${name}".`,
    `PUT /v1/variable-sets/${name} creates it.`,
  );
}

export async function deleteVariableSet(tx: Transaction, id: string): Promise<void> {
  await retireVariables(tx, { column: "set_id", id });
  await rows(tx, "delete from variable_sets where id = $1", [id]);
}

export async function listVariableSets(db: Db, page: PageRequest): Promise<Page<VariableSet>> {
  const found = await rows<VariableSet>(
    db,
    `select ${setColumns} from variable_sets where name > $1 order by name limit $2`,
    [page.after ?? "", page.limit + 1],
  );
  return toPage(
    found,
    page,
    (set) => set.name,
    (set) => set,
  );
}

/** Undefined also if the set does not name the workspace. */
export async function findVariableOfSet(
  db: Db,
  set: string,
  key: string,
  workspace: string,
): Promise<Variable | undefined> {
  const row = await firstRow<VariableRow & { workspaces: string[] }>(
    db,
    `select v.key, v.content, v.updated_at, s.workspaces from variables v join variable_sets s on s.id = v.set_id
     where s.name = $1 and v.key = $2`,
    [set, key],
  );
  return row && matchesAny(row.workspaces, workspace) ? toVariable(db, row) : undefined;
}
