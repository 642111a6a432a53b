import type { LogPart } from "../../protocol/provider-log.js";
import type { Lease } from "./leases.js";
import { type Db, rows } from "./store.js";

/** Stores a part while its sender has the lease, and drops the oldest that no longer fit in `mostBytes`. */
export async function appendProviderLog(
  db: Db,
  lease: Lease,
  { number, text }: LogPart,
  mostBytes: number,
): Promise<void> {
  const content = Buffer.from(text);
  await rows(
    db,
    `with added as (
       insert into provider_logs (run_id, lease_id, number, end_offset, content)
       select id, lease_id, $3, $4 + coalesce((select max(end_offset) from provider_logs where run_id = $1), 0), $5
       from runs where id = $1 and lease_id = $2
       on conflict do nothing returning end_offset
     )
     delete from provider_logs where run_id = $1 and end_offset <= (select end_offset - $6 from added)`,
    [lease.runId, lease.id, number, content.length, db.keyring.seal(content), mostBytes],
  );
}

const partsPerRead = 16;

/** Yields nothing if the run has no log. A note stands where parts have been dropped. */
export async function* readProviderLog(db: Db, runId: string): AsyncGenerator<string> {
  for (let offset = 0; ; ) {
    const parts = await rows<{ end: number; content: Buffer }>(
      db,
      `select end_offset::float8 as end, content from provider_logs where run_id = $1 and end_offset > $2
       order by end_offset limit ${partsPerRead}`,
      [runId, offset],
    );
    for (const { end, content } of parts) {
      const bytes = db.keyring.open(content);
      const missing = end - bytes.length - offset;
      if (missing > 0)
        yield `(${missing} bytes are left out here, since a run keeps only the last PLINTH_MAX_PROVIDER_LOG_MB.)\n`;
      yield bytes.toString();
      offset = end;
    }
    if (parts.length < partsPerRead) return;
  }
}

export async function hasProviderLog(db: Db, runId: string): Promise<boolean> {
  return (await rows(db, "select from provider_logs where run_id = $1 limit 1", [runId])).length > 0;
}
