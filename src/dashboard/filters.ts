import { useHash } from "./router.js";

export type Filters<Name extends string> = Readonly<Partial<Record<Name, string>>>;
type Changes<Name extends string> = Partial<Record<Name, string | undefined>>;

/**
 * A page's filters, kept in its address, so that Back, a reload and a link show the same rows.
 *
 * At `#/runs?status=failed`, `useFilters("status")` gives `{ status: "failed" }`. An empty or undefined value removes a
 * filter. A change takes the page's list back to its first row, which `usePages` and `Slices` keep in `from`.
 */
export function useFilters<Name extends string>(
  ...names: readonly Name[]
): [Filters<Name>, (changes: Changes<Name>) => void] {
  const [filters, change] = useQuery<Name | "from" | "after">(...names);
  function filter(changes: Changes<Name>): void {
    const { query } = splitHash(location.hash);
    const replace = Object.entries<string | undefined>(changes).every(([name, text]) =>
      isRetyped(query.get(name), text),
    );
    change({ ...changes, from: undefined, after: undefined }, { replace });
  }
  return [filters, filter];
}

/** Text that only grew or shrank at its end is being typed, and Back should not stop at each letter. */
function isRetyped(before: string | null, after: string | undefined): boolean {
  return Boolean(before && after && (before.startsWith(after) || after.startsWith(before)));
}

/** Values in the address's query. Each change is a step that Back undoes, unless it replaces the one before. */
export function useQuery<Name extends string>(
  ...names: readonly Name[]
): [Filters<Name>, (changes: Changes<Name>, options?: { replace?: boolean }) => void] {
  const { path, query } = splitHash(useHash());
  function change(changes: Changes<Name>, { replace = false } = {}): void {
    const now = splitHash(location.hash);
    // A search field reports after a pause, in which the user may have left.
    if (now.path !== path) return;
    for (const [name, value] of Object.entries<string | undefined>(changes)) {
      if (value) now.query.set(name, value);
      else now.query.delete(name);
    }
    location[replace ? "replace" : "assign"](`${path || "#/"}${now.query.size > 0 ? `?${now.query}` : ""}`);
  }
  const values = Object.fromEntries(names.flatMap((name) => (query.get(name) ? [[name, query.get(name)]] : [])));
  return [values as Filters<Name>, change];
}

function splitHash(hash: string): { path: string; query: URLSearchParams } {
  const [path = "", ...query] = hash.split("?");
  return { path, query: new URLSearchParams(query.join("?")) };
}
