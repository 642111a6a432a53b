import type { Pool } from "pg";
import { type Column, listTables, quote, scanTable, type Table } from "./backup/catalog.js";
import type { Keyring } from "./keyring.js";
import { addDataKey, loadKeyring } from "./keys.js";
import { MaintenanceError } from "./maintenance-error.js";
import { type Queryable, transact } from "./store.js";

/** Moves all that is encrypted under a new data key, in one transaction, and tells how many values that was. */
export function reencrypt(pool: Pool, master: Buffer, previous: Buffer | undefined): Promise<number> {
  return transact(pool, async (client) => {
    // A process that starts meanwhile waits here for the new key.
    await client.query("set local idle_in_transaction_session_timeout = 0; lock table encryption_keys");
    await refuseWhileInUse(client);
    await loadKeyring(client, master, previous);
    // The old keys stay: should a process that was cut off come back and write with one, nothing is lost.
    await addDataKey(client, master);
    const keyring = await loadKeyring(client, master, undefined);
    let count = 0;
    for (const table of await listTables(client)) {
      if (table.name === "encryption_keys") continue;
      for (const column of table.columns.filter(holdsCiphertext)) count += await reseal(client, keyring, table, column);
    }
    return count;
  });
}

/** The rule that the first migration states. */
export function holdsCiphertext({ name, type }: Column): boolean {
  return type === "bytea" && !/digest|hash/.test(name);
}

async function refuseWhileInUse(client: Queryable): Promise<void> {
  const { rows } = await client.query(
    `select from pg_stat_activity
     where datname = current_database() and application_name = 'plinth' and pid <> pg_backend_pid()`,
  );
  if (rows.length > 0) {
    throw new MaintenanceError(
      "Plinth processes are using the database, and would not know the new key. Stop them first.",
    );
  }
}

async function reseal(client: Queryable, keyring: Keyring, table: Table, column: Column): Promise<number> {
  const name = quote(column.name);
  let count = 0;
  for await (const batch of scanTable<[string, Buffer | null]>(client, table, ["ctid::text", name])) {
    const fresh = batch.flatMap(([place, sealed]) =>
      sealed ? [{ place, sealed: keyring.seal(keyring.open(sealed)) }] : [],
    );
    await client.query(
      `update ${quote(table.name)} t set ${name} = fresh.sealed from unnest($1::tid[], $2::bytea[]) fresh (place, sealed)
       where t.ctid = any($1::tid[]) and t.ctid = fresh.place`,
      [fresh.map(({ place }) => place), fresh.map(({ sealed }) => sealed)],
    );
    count += fresh.length;
  }
  return count;
}
