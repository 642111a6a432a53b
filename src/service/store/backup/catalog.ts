import pg from "pg";
import type { Queryable } from "../store.js";

// Backups and re-encryption ask the database what it holds, so that no table can be forgotten.

export const quote = pg.escapeIdentifier;

export interface Column {
  readonly name: string;
  /** As SQL writes it. */
  readonly type: string;
}

export interface Table {
  readonly name: string;
  readonly columns: readonly Column[];
}

const ownSchema = "(select oid from pg_namespace where nspname = current_schema())";
const batchRows = 1000;
const batchBytes = 8 * 1024 * 1024;

/** The queue's tables are in another schema, and hold nothing that cannot be lost. */
export async function listTables(client: Queryable): Promise<Table[]> {
  const { rows } = await client.query<Table>(
    `select c.relname as name,
       json_agg(json_build_object('name', a.attname, 'type', format_type(a.atttypid, a.atttypmod)) order by a.attnum)
         as columns
     from pg_class c join pg_attribute a on a.attrelid = c.oid
     where c.relnamespace = ${ownSchema} and c.relkind = 'r' and c.relname <> 'plinth_migrations'
       and a.attnum > 0 and not a.attisdropped and a.attgenerated = ''
       and not exists (select from pg_depend where objid = c.oid and deptype = 'e')
     group by c.relname order by c.relname`,
  );
  return rows;
}

export async function listForeignKeys(client: Queryable): Promise<{ owner: string; name: string; clause: string }[]> {
  const { rows } = await client.query<{ owner: string; name: string; clause: string }>(
    `select conrelid::regclass::text as owner, conname as name, pg_get_constraintdef(oid) as clause
     from pg_constraint where contype = 'f' and connamespace = ${ownSchema}`,
  );
  return rows;
}

/** By name, for those that have been used. */
export async function sequenceValues(client: Queryable): Promise<[name: string, value: string][]> {
  const { rows } = await client.query<{ name: string; value: string }>(
    `select sequencename as name, last_value::text as value from pg_sequences
     where schemaname = current_schema() and last_value is not null and sequencename not like 'plinth_migrations%'
     order by 1`,
  );
  return rows.map(({ name, value }) => [name, value]);
}

/** In order. Empty for a database that Plinth has never opened. */
export async function appliedMigrations(client: Queryable): Promise<string[]> {
  if (!(await hasRows(client, "plinth_migrations"))) return [];
  const { rows } = await client.query<{ name: string }>("select name from plinth_migrations order by id");
  return rows.map(({ name }) => name);
}

export async function hasRows(client: Queryable, table: string): Promise<boolean> {
  const found = await client.query("select from to_regclass($1) known where known is not null", [quote(table)]);
  return found.rows.length > 0 && (await client.query(`select from ${quote(table)} limit 1`)).rows.length > 0;
}

/** The values of `expressions` for every row, in batches of bounded size. It needs a transaction. */
export async function* scanTable<Values extends unknown[]>(
  client: Queryable,
  { name, columns }: Table,
  expressions: readonly string[],
): AsyncGenerator<Values[]> {
  const sizes = columns.flatMap((column) =>
    column.type === "bytea" ? [`coalesce(octet_length(${quote(column.name)}), 0)`] : [],
  );
  const selected = expressions.map((expression, index) => `${expression} as v${index}`).join(", ");
  async function read(places: string[]): Promise<Values[]> {
    const { rows } = await client.query(`select ${selected} from ${quote(name)} where ctid = any($1::tid[])`, [places]);
    return rows.map((row) => Object.values(row) as Values);
  }

  await client.query(
    `declare scan cursor for select ctid::text as place, ${sizes.join(" + ") || 0} as size from ${quote(name)}`,
  );
  for (;;) {
    const { rows } = await client.query<{ place: string; size: number }>(`fetch ${batchRows} from scan`);
    if (rows.length === 0) break;
    let places: string[] = [];
    let bytes = 0;
    for (const { place, size } of rows) {
      if (bytes > 0 && bytes + size > batchBytes) {
        yield await read(places);
        [places, bytes] = [[], 0];
      }
      places.push(place);
      bytes += size;
    }
    yield await read(places);
  }
  await client.query("close scan");
}
