import { InvalidField } from "../refusal.js";
import { type Db, rows } from "./store.js";

export interface PageRequest {
  readonly limit: number;
  /** The `next` of the page before. */
  readonly after?: string | undefined;
}

export interface Page<Item> {
  readonly items: Item[];
  readonly next: string | null;
}

export function invalidCursor(): InvalidField {
  return new InvalidField("after", 'The query parameter "after" must be the "next" of an earlier page.');
}

/** `found` comes from a query with `limit + 1`, whose last row only shows that there is more. */
export function toPage<Row, Item>(
  found: readonly Row[],
  { limit }: PageRequest,
  cursor: (row: Row) => string,
  item: (row: Row) => Item,
): Page<Item> {
  const last = found.length > limit ? found[limit - 1] : undefined;
  return { items: found.slice(0, limit).map(item), next: last === undefined ? null : cursor(last) };
}

/** A page ends with the row that takes it past this. */
const mostPageBytes = 8 * 1024 * 1024;

export interface SizedQuery {
  /** Selects `limit + 1` rows, as for `toPage`. */
  readonly text: string;
  readonly values: readonly unknown[];
  /** Its order again, by the names of its columns. */
  readonly order: string;
  /** The column whose size a user decides. */
  readonly content: string;
}

/** For rows that may be large: the page may have fewer than `limit` items and still a `next`. */
export async function readSizedPage<Row extends object, Item>(
  db: Db,
  { text, values, order, content }: SizedQuery,
  { limit }: PageRequest,
  cursor: (row: Row) => string,
  item: (row: Row) => Item,
): Promise<Page<Item>> {
  const found = await rows<Row & { rowsFound: number }>(
    db,
    `select * from (
       select found.*, count(*) over ()::int as "rowsFound",
         sum(octet_length(${content})) over (order by ${order}) - octet_length(${content}) as "bytesBefore"
       from (${text}) found
     ) sized where "bytesBefore" < ${mostPageBytes} order by ${order}`,
    [...values],
  );
  const shown = found.slice(0, limit);
  const last = shown.at(-1);
  return { items: shown.map(item), next: last !== undefined && last.rowsFound > shown.length ? cursor(last) : null };
}
