import pg from "pg";
import { listTables, quote } from "../../src/service/store/backup/catalog.js";
import type { Keyring } from "../../src/service/store/keyring.js";
import { holdsCiphertext } from "../../src/service/store/reencrypt.js";

export async function withPool<Result>(url: string, work: (pool: pg.Pool) => Promise<Result>): Promise<Result> {
  const pool = new pg.Pool({ connectionString: url, max: 1 });
  try {
    return await work(pool);
  } finally {
    await pool.end();
  }
}

/** Every row as a line, sorted. With a keyring, the lines are instead the decrypted values. */
export function dumpDatabase(url: string, keyring?: Keyring): Promise<string> {
  return withPool(url, async (pool) => {
    const lines: string[] = [];
    for (const { name } of keyring ? [] : await listTables(pool)) {
      const { rows } = await pool.query<{ line: string }>(`select t::text as line from ${quote(name)} t`);
      lines.push(...rows.map(({ line }) => `${name} ${line}`));
    }
    if (keyring) lines.push(...(await ciphertexts(pool)).map((sealed) => keyring.open(sealed).toString("latin1")));
    return lines.sort().join("\n");
  });
}

/** All that the data keys encrypt. */
export async function ciphertexts(pool: pg.Pool): Promise<Buffer[]> {
  const found: Buffer[] = [];
  for (const { name, columns } of await listTables(pool)) {
    for (const column of name === "encryption_keys" ? [] : columns.filter(holdsCiphertext)) {
      const { rows } = await pool.query<{ sealed: Buffer | null }>(
        `select ${quote(column.name)} as sealed from ${quote(name)}`,
      );
      found.push(...rows.flatMap(({ sealed }) => sealed ?? []));
    }
  }
  return found;
}
