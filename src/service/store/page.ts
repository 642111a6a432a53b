export interface PageRequest {
  readonly limit: number;
  /** The `next` of the page before. */
  readonly after?: string | undefined;
}

export interface Page<Item> {
  readonly items: Item[];
  readonly next: string | null;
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
