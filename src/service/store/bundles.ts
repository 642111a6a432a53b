import { randomUUID } from "node:crypto";
import { hashInTurns } from "../../base/hash.js";
import type { Audit } from "./audit.js";
import { readChunks, writeChunks } from "./chunks.js";
import { type Db, firstRow, idPattern, inTransaction, oneRow, type Store, type Transaction } from "./store.js";

export interface Bundle {
  readonly id: string;
  readonly sha256: string;
  readonly files: number;
  /** Unpacked. */
  readonly bytes: number;
}

/** The same archive, sent to the same workspace again, is the same bundle. */
export async function insertBundle(
  store: Store,
  workspaceId: string,
  archive: Buffer,
  { files, bytes }: Pick<Bundle, "files" | "bytes">,
  audit?: Audit<Bundle>,
): Promise<Bundle> {
  const sha256 = (await hashInTurns("sha256", archive)).toString("hex");
  const freshId = randomUUID();
  return inTransaction(
    store,
    async (tx) => {
      const { id } = await oneRow<{ id: string }>(
        tx,
        `insert into bundles (id, workspace_id, sha256, files, bytes) values ($1, $2, $3, $4, $5)
       on conflict (workspace_id, sha256) do update set created_at = now()
       returning id`,
        [freshId, workspaceId, sha256, files, bytes],
      );
      if (id === freshId) await writeChunks(tx, "bundle_chunks", id, archive);
      return { id, sha256, files, bytes };
    },
    audit,
  );
}

/** For a changeset, whose runs in many workspaces share one copy. Gives its id. */
export async function insertSharedBundle(
  tx: Transaction,
  archive: Buffer,
  { sha256, files, bytes }: Omit<Bundle, "id">,
): Promise<string> {
  const freshId = randomUUID();
  const { id } = await oneRow<{ id: string }>(
    tx,
    `insert into bundles (id, sha256, files, bytes) values ($1, $2, $3, $4)
     on conflict (sha256) where workspace_id is null do update set created_at = now()
     returning id`,
    [freshId, sha256, files, bytes],
  );
  if (id === freshId) await writeChunks(tx, "bundle_chunks", id, archive);
  return id;
}

/** A workspace has those that were sent to it, and those of the changesets that have had a run in it. */
export async function hasBundle(db: Db, workspaceId: string, id: string): Promise<boolean> {
  if (!idPattern.test(id)) return false;
  const text = `select 1 from bundles where id = $1 and (workspace_id = $2 or exists (
    select from runs r join states s on s.id = r.state_id where r.bundle_id = $1 and s.workspace_id = $2))`;
  return (await firstRow(db, text, [id, workspaceId])) !== undefined;
}

export function readBundle(db: Db, id: string): Promise<Buffer | undefined> {
  return readChunks(db, "bundle_chunks", id);
}

export function findBundle(db: Db, id: string): Promise<(Bundle & { readonly packedBytes: number }) | undefined> {
  return firstRow(
    db,
    `select id, sha256, files, bytes::float8 as bytes,
       (select sum(octet_length(content))::float8 from bundle_chunks where bundle_id = b.id) as "packedBytes"
     from bundles b where id = $1`,
    [id],
  );
}
