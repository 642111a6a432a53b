import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { useQuery } from "../filters.js";
import { formatNumber } from "../format.js";
import { type Loading, useLoad } from "../requests.js";
import { Icon } from "./icon.js";

// Every list shows one page at a time, so the size of the document never follows the size of the data.

const pageSize = 50;
/** The most items that the service gives at once. */
const largestPage = 1000;

export interface Paging {
  /** How many items come before this page. */
  readonly offset: number;
  readonly shown: number;
  readonly total?: number | undefined;
  readonly pending?: boolean;
  readonly previous: (() => void) | undefined;
  readonly next: (() => void) | undefined;
}

interface Page {
  readonly items: readonly unknown[];
  readonly next: string | null;
}

type LoadPage<Result> = (query: { limit: number; after: string | undefined }, signal: AbortSignal) => Promise<Result>;

interface PageStart {
  readonly offset: number;
  /** The service's cursor. Without one, the page is found by counting from the list's start. */
  readonly after: string | undefined;
}

/**
 * Walks a list that the service pages, and keeps the place in the address: `?from=51&after=CURSOR`.
 *
 * The cursor finds the page, and `from` numbers its rows. Cursors only lead forward, so "Previous" remembers where each
 * page was reached from. After a reload or a link it has no such memory, and counts its way from the start.
 */
export function usePages<Result extends Page>(
  load: LoadPage<Result>,
  inputs: readonly unknown[],
  { refresh = 0 } = {},
): Loading<Result> & { readonly paging: Paging } {
  const [{ from, after }, setQuery] = useQuery("from", "after");
  const offset = offsetOf(from);
  const reachedFrom = useRef(new Map<string, PageStart>()).current;
  const keyOf = (start: PageStart): string => JSON.stringify([inputs, start.offset, start.after]);
  const here = { offset, after: offset > 0 ? after : undefined };
  const loading = useLoad((signal) => loadAt(here, load, signal), [keyOf(here)], { refresh });
  const cursor = loading.pending ? undefined : loading.value?.next;
  const shown = loading.value?.items.length ?? 0;
  const go = (start: PageStart, replace = false): void =>
    setQuery({ from: fromOf(start.offset), after: start.after }, { replace });

  // An old link may lead past the end of a list that has shrunk, which must not then look empty.
  const isPastEnd = offset > 0 && !loading.pending && loading.value !== undefined && shown === 0;
  useEffect(() => {
    if (isPastEnd) go({ offset: 0, after: undefined }, true);
  }, [isPastEnd]);

  function previous(): void {
    go(reachedFrom.get(keyOf(here)) ?? { offset: Math.max(0, offset - pageSize), after: undefined });
  }
  function next(after: string): void {
    const start = { offset: offset + shown, after };
    reachedFrom.set(keyOf(start), here);
    go(start);
  }
  const paging = {
    offset,
    shown,
    pending: loading.pending,
    previous: offset > 0 ? previous : undefined,
    next: cursor ? () => next(cursor) : undefined,
  };
  return { ...loading, paging };
}

async function loadAt<Result extends Page>(
  start: PageStart,
  load: LoadPage<Result>,
  signal: AbortSignal,
): Promise<Result> {
  let { after } = start;
  for (let toSkip = after === undefined ? start.offset : 0; toSkip > 0; ) {
    const skipped = await load({ limit: Math.min(toSkip, largestPage), after }, signal);
    if (skipped.next === null) return { ...skipped, items: [] };
    after = skipped.next;
    toSkip -= skipped.items.length;
  }
  return load({ limit: pageSize, after }, signal);
}

/** The address counts rows from 1, as the pager does. */
function offsetOf(from: string | undefined): number {
  return /^[1-9]\d{0,8}$/.test(from ?? "") ? Number(from) - 1 : 0;
}

function fromOf(offset: number): string | undefined {
  return offset > 0 ? String(offset + 1) : undefined;
}

interface SlicesProps<Item> {
  readonly items: readonly Item[];
  readonly size?: number;
  /**
   * What the address calls the number of the first row shown. A page's main list takes `from`, which a change of filter
   * resets, and any other takes a name of its own. Without one, as within a row, the address is left alone.
   */
  readonly name?: string;
  readonly children: (slice: readonly Item[], offset: number) => ComponentChildren;
}

/** Pages a list that is all here. */
export function Slices<Item>({ items, size = pageSize, name, children }: SlicesProps<Item>): VNode {
  const [ownOffset, setOwnOffset] = useState(0);
  const [query, setQuery] = useQuery(...(name ? [name] : []));
  const last = Math.max(0, Math.ceil(items.length / size) - 1);
  const page = Math.min(Math.floor((name ? offsetOf(query[name]) : ownOffset) / size), last);
  const offset = page * size;
  const slice = items.slice(offset, offset + size);
  const go = (to: number): void => (name ? setQuery({ [name]: fromOf(to) }) : setOwnOffset(to));
  return (
    <>
      {children(slice, offset)}
      <Pager
        offset={offset}
        shown={slice.length}
        total={items.length}
        previous={page > 0 ? () => go(offset - size) : undefined}
        next={page < last ? () => go(offset + size) : undefined}
      />
    </>
  );
}

export function Pager({ offset, shown, total, previous, next, pending = false }: Paging): VNode | null {
  // A page may be on its way, and the focus must not be lost with the button that asked for it.
  const needed = useRef(false);
  needed.current = Boolean(previous || next) || (pending && needed.current);
  if (!needed.current) return null;
  const turn = (move: (() => void) | undefined) => (event: { currentTarget: HTMLElement }) => {
    if (!move) return;
    move();
    const list = event.currentTarget.closest("nav")?.parentElement;
    if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
  };
  return (
    <nav class="bar row" aria-label="Pages">
      <span class="muted small" role="status">
        {formatNumber(offset + 1)}–{formatNumber(offset + shown)}
        {total !== undefined && ` of ${formatNumber(total)}`}
      </span>
      <button type="button" class="button push" aria-disabled={!previous} onClick={turn(previous)}>
        <Icon name="left" />
        Previous
      </button>
      <button type="button" class="button" aria-disabled={!next} onClick={turn(next)}>
        Next
        <Icon name="right" />
      </button>
    </nav>
  );
}
