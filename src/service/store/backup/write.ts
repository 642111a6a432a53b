import type { Writable } from "node:stream";
import type { Pool } from "pg";
import { MaintenanceError } from "../maintenance-error.js";
import { transact } from "../store.js";
import { appliedMigrations, hasRows, listTables, quote, scanTable, sequenceValues } from "./catalog.js";
import { backupFormat, type Entry, writeEntries } from "./format.js";

/** Writes one consistent moment of the database without holding up its users, and tells how many rows that was. */
export function writeBackup(pool: Pool, output: Writable): Promise<number> {
  return transact(pool, async (client) => {
    await client.query(
      `set transaction isolation level repeatable read, read only;
       set local idle_in_transaction_session_timeout = 0; set local datestyle = iso; set local bytea_output = hex`,
    );
    if (!(await hasRows(client, "encryption_keys"))) {
      throw new MaintenanceError("The database holds no Plinth installation. Check DATABASE_URL or PLINTH_DATA_DIR.");
    }
    let count = 0;
    async function* entries(): AsyncGenerator<Entry> {
      const migrations = await appliedMigrations(client);
      yield { kind: "plinth-backup", format: backupFormat, createdAt: new Date().toISOString(), migrations };
      for (const table of await listTables(client)) {
        const columns = table.columns.map(({ name }) => name);
        const asText = columns.map((name) => `${quote(name)}::text`);
        for await (const rows of scanTable<(string | null)[]>(client, table, asText)) {
          count += rows.length;
          yield { kind: "rows", table: table.name, columns, rows };
        }
      }
      yield { kind: "end", rows: count, sequences: await sequenceValues(client) };
    }
    await writeEntries(entries(), output);
    return count;
  });
}
