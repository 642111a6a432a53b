import { randomUUID } from "node:crypto";
import type { Dialect } from "../../engine/dialect.js";
import type { BackendAddress } from "../../providers/backends/address.js";
import type { WorkspaceIdentity } from "../identity/credentials.js";
import { NotFound } from "../not-found.js";
import { likePatterns } from "../patterns.js";
import type { Refusal } from "../refusal.js";
import type { Audit } from "./audit.js";
import { setReplacedState } from "./backends.js";
import { type Page, type PageRequest, toPage } from "./page.js";
import { type PoolName, requireAdmission } from "./pools.js";
import { type StateRecord, type StateRow, stateColumns, toState } from "./states.js";
import { type Db, firstRow, inTransaction, oneRow, rows, type Store, type Transaction } from "./store.js";

export interface WorkspaceSettings {
  readonly description: string;
  /** The value of `terraform.workspace`. */
  readonly terraformWorkspace: string;
  /** Missing until someone chooses. Until then a stock CLI with a `cloud` block gets its own. */
  readonly dialect?: Dialect | undefined;
  /** Patterns of the workspaces whose runs may read this one's outputs. */
  readonly shareOutputsWith: string[];
  readonly identity: WorkspaceIdentity;
  /** Both are for a stock CLI with a `cloud` block. */
  readonly executionMode: "remote" | "local";
  readonly workingDirectory: string;
  /** The time between drift checks; 0 for none. */
  readonly driftCheckSeconds: number;
  /** Whether a change of the outputs that it reads queues a plan. */
  readonly runTriggers: boolean;
  /** The state that it took over from a backend. Whoever reads that one gets this workspace's outputs. */
  readonly replaces: BackendAddress | null;
  readonly pool: PoolName;
  /** For applies, and tests that may create objects. Null leaves them in `pool`. */
  readonly applyPool: string | null;
}

export interface Workspace {
  readonly id: string;
  readonly name: string;
  readonly settings: WorkspaceSettings;
  readonly createdAt: Date;
  readonly updatedAt: Date;
  readonly state: StateRecord;
}

interface WorkspaceRow extends StateRow {
  readonly name: string;
  readonly settings: Buffer;
  readonly drift_check_seconds: number;
  readonly run_triggers: boolean;
  readonly pool: string | null;
  readonly apply_pool: string | null;
  readonly created_at: Date;
  readonly updated_at: Date;
}

type SealedSettings = Omit<WorkspaceSettings, "driftCheckSeconds" | "runTriggers" | "pool" | "applyPool">;

const defaultSettings: SealedSettings = {
  description: "",
  terraformWorkspace: "default",
  shareOutputsWith: [],
  identity: {},
  executionMode: "remote",
  workingDirectory: "",
  replaces: null,
};

const selectWorkspaces = `select w.name, w.settings, w.drift_check_seconds, w.run_triggers, w.pool, w.apply_pool,
    w.created_at, w.updated_at, ${stateColumns}
  from workspaces w join states s on s.workspace_id = w.id and s.deployment = ''`;

function toWorkspace(db: Db, row: WorkspaceRow): Workspace {
  return {
    id: row.workspace_id,
    name: row.name,
    settings: {
      ...defaultSettings,
      ...db.keyring.openJson<SealedSettings>(row.settings),
      driftCheckSeconds: row.drift_check_seconds,
      runTriggers: row.run_triggers,
      pool: row.pool,
      applyPool: row.apply_pool,
    },
    createdAt: row.created_at,
    updatedAt: row.updated_at,
    state: toState(db, row),
  };
}

export function workspaceNotFound(name: string): Refusal {
  return new NotFound(
    "workspace_not_found",
    `There is no workspace "${name}".`,
    `PUT /v1/workspaces/${name} creates it.`,
  );
}

export async function findWorkspace(db: Db, name: string): Promise<Workspace | undefined> {
  const row = await firstRow<WorkspaceRow>(db, `${selectWorkspaces} where w.name = $1`, [name]);
  return row && toWorkspace(db, row);
}

/** Those that exist, in the order of `names`, and each once. */
export async function findWorkspaces(db: Db, names: readonly string[]): Promise<Workspace[]> {
  const text = `${selectWorkspaces} where w.name = any($1::text[]) order by array_position($1::text[], w.name::text)`;
  return (await rows<WorkspaceRow>(db, text, [names])).map((row) => toWorkspace(db, row));
}

export async function getWorkspace(db: Db, name: string): Promise<Workspace> {
  const workspace = await findWorkspace(db, name);
  if (workspace === undefined) throw workspaceNotFound(name);
  return workspace;
}

interface Put {
  readonly workspace: Workspace;
  readonly created: boolean;
}

/** Creates the workspace if need be. Settings that are left out keep their values. */
export function putWorkspace(
  store: Store,
  name: string,
  { driftCheckSeconds, runTriggers, pool, applyPool, ...changes }: Partial<WorkspaceSettings>,
  { forRun = false, audit }: { readonly forRun?: boolean; readonly audit?: Audit<Put> } = {},
): Promise<Put> {
  const freshId = randomUUID();
  return inTransaction(
    store,
    async (tx) => {
      // The update holds the row, so two requests that change different settings both take effect.
      const row = await oneRow<{ id: string; settings: Buffer }>(
        tx,
        `insert into workspaces as w (id, name, settings, drift_check_seconds, run_triggers, created_by_run)
       values ($1, $2, $3, coalesce($4, 0), coalesce($5, false), $6)
       on conflict (name) do update set updated_at = now(), drift_check_seconds = coalesce($4, w.drift_check_seconds),
         run_triggers = coalesce($5, w.run_triggers)
       returning id, settings`,
        [freshId, name, tx.keyring.sealJson(changes), driftCheckSeconds, runTriggers, forRun],
      );
      const created = row.id === freshId;
      if (created) {
        await rows(tx, "insert into states (workspace_id, deployment) values ($1, '')", [row.id]);
      } else {
        const settings = { ...tx.keyring.openJson<SealedSettings>(row.settings), ...changes };
        await rows(tx, "update workspaces set settings = $2 where id = $1", [row.id, tx.keyring.sealJson(settings)]);
      }
      if (pool !== undefined) await setPool(tx, name, "pool", pool);
      if (applyPool !== undefined) await setPool(tx, name, "apply_pool", applyPool);
      if (changes.replaces !== undefined) await setReplacedState(tx, row.id, changes.replaces);
      return { workspace: await getWorkspace(tx, name), created };
    },
    audit,
  );
}

async function setPool(tx: Transaction, name: string, column: "pool" | "apply_pool", pool: PoolName): Promise<void> {
  await requireAdmission(tx, pool, name);
  await rows(tx, `update workspaces set ${column} = $2 where name = $1`, [name, pool]);
}

export async function listWorkspaces(db: Db, patterns: readonly string[], page: PageRequest): Promise<Page<Workspace>> {
  const found = await rows<WorkspaceRow>(
    db,
    `${selectWorkspaces} where w.name like any($1) and w.name > $2 order by w.name limit $3`,
    [likePatterns(patterns), page.after ?? "", page.limit + 1],
  );
  return toPage(
    found,
    page,
    (row) => row.name,
    (row) => toWorkspace(db, row),
  );
}

/** If a run created the workspace and it has no state: the other names that match `patterns` and are about as long. */
export async function namesNearNewWorkspace(db: Db, name: string, patterns: readonly string[]): Promise<string[]> {
  const found = await rows<{ name: string }>(
    db,
    `select other.name from workspaces w join workspaces other on other.id <> w.id
     where w.name = $1 and w.created_by_run and not exists (select from states where workspace_id = w.id and version > 0)
       and other.name like any($2) and abs(length(other.name) - length(w.name)) <= 1
     order by other.name`,
    [name, likePatterns(patterns)],
  );
  return found.map((row) => row.name);
}

/** Takes its states, runs, bundles and variables with it. */
export async function deleteWorkspaceRows(tx: Transaction, id: string): Promise<void> {
  await rows(
    tx,
    `with owned as (select id from states where workspace_id = $1),
     revisions as (delete from state_revisions where state_id in (select id from owned)),
     operations as (
       delete from run_operations where run_id in (select id from runs where state_id in (select id from owned))
     )
     delete from states where workspace_id = $1`,
    [id],
  );
  await rows(tx, "delete from workspaces where id = $1", [id]);
}
