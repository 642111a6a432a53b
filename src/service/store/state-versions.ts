import { type Page, type PageRequest, toPage } from "./page.js";
import { type Db, firstRow, oneRow, rows, type Transaction } from "./store.js";

export const versionCauses = ["apply", "import", "rollback", "move", "remove", "taint", "untaint", "adopt"] as const;

export interface StateHeader {
  readonly lineage: string;
  readonly serial: number;
}

export interface Authorship {
  readonly cause: (typeof versionCauses)[number];
  readonly runId: string | null;
  readonly createdBy: string;
  /** The principal who made it without a run. Null for a run's version, and in those of earlier releases. */
  readonly editorId?: string | null;
  /** Whether that principal had `admin` for `*` then. */
  readonly byAdmin?: boolean | null;
  /** The patterns of the workspaces in which that principal could apply then. Only `reachOfImporter` reads them. */
  readonly editorReach?: readonly string[];
}

export interface StateVersion extends StateHeader, Authorship {
  readonly version: number;
  readonly createdAt: Date;
  readonly objects: number;
}

type VersionRow = Omit<StateVersion, keyof StateHeader> & { readonly header: Buffer };

const columns = `version, cause, run_id as "runId", created_by as "createdBy", created_at as "createdAt", objects, header,
  editor_id as "editorId", by_admin as "byAdmin"`;

function toVersion(db: Db, { header, ...row }: VersionRow): StateVersion {
  return { ...row, ...db.keyring.openJson<StateHeader>(header) };
}

export async function findVersion(db: Db, stateId: string, version: number): Promise<StateVersion | undefined> {
  const row = await firstRow<VersionRow>(
    db,
    `select ${columns} from state_versions where state_id = $1 and version = $2`,
    [stateId, version],
  );
  return row && toVersion(db, row);
}

export async function findVersions(
  db: Db,
  stateId: string,
  versions: readonly number[],
): Promise<Map<number, StateVersion>> {
  const text = `select ${columns} from state_versions where state_id = $1 and version = any($2)`;
  const found = await rows<VersionRow>(db, text, [stateId, versions]);
  return new Map(found.map((row) => [row.version, toVersion(db, row)]));
}

/** The newest version that could bring in objects: an apply, an import or a rollback. The others only edit those. */
export async function findLastReplacement(db: Db, stateId: string): Promise<StateVersion | undefined> {
  const row = await firstRow<VersionRow>(
    db,
    `select ${columns} from state_versions where state_id = $1 and cause in ('apply', 'import', 'rollback')
     order by version desc limit 1`,
    [stateId],
  );
  return row && toVersion(db, row);
}

/** Newest first. */
export async function listVersions(db: Db, stateId: string, page: PageRequest): Promise<Page<StateVersion>> {
  const found = await rows<VersionRow>(
    db,
    `select ${columns} from state_versions where state_id = $1 and ($2::bigint is null or version < $2)
     order by version desc limit $3`,
    [stateId, page.after, page.limit + 1],
  );
  return toPage(
    found,
    page,
    (row) => String(row.version),
    (row) => toVersion(db, row),
  );
}

/** Shows readers the revisions that were written for `version`. The caller holds the state. */
export async function insertVersion(
  tx: Transaction,
  stateId: string,
  version: number,
  { lineage, serial }: StateHeader,
  { cause, runId, createdBy, editorId, byAdmin, editorReach }: Authorship,
): Promise<StateVersion> {
  const row = await oneRow<VersionRow>(
    tx,
    `with advanced as (update states set version = $2, lineage_digest = $7 where id = $1)
     insert into state_versions
       (state_id, version, cause, run_id, created_by, header, editor_id, by_admin, editor_reach, objects)
     select $1, $2, $3, $4, $5, $6, $8, $9, $10, count(*) from state_revisions
     where state_id = $1 and to_version > $2 and type is not null
     returning ${columns}`,
    [
      stateId,
      version,
      cause,
      runId,
      createdBy,
      tx.keyring.sealJson({ lineage, serial }),
      tx.keyring.digest(lineage),
      editorId,
      byAdmin,
      editorReach,
    ],
  );
  return toVersion(tx, row);
}
