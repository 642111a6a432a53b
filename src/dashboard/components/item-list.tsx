import type { ComponentChildren, VNode } from "preact";
import { useEffect, useRef } from "preact/hooks";
import { useFilters } from "../filters.js";
import { type Task, useTasks } from "../forms/task.js";
import { everyItem, pace, useLoad } from "../requests.js";
import { Loaded } from "./loaded.js";
import { Empty } from "./notice.js";
import { Slices } from "./paging.js";
import { Search } from "./search.js";
import { type Column, Table } from "./table.js";

interface Props<Item> {
  /** Such as "variable sets". */
  readonly plural: string;
  readonly items: (request: { query: { limit: number }; signal: AbortSignal }) => AsyncIterable<Item>;
  /** The list is loaded anew when these change. */
  readonly inputs?: readonly unknown[];
  readonly nameOf: (item: Item) => string;
  /** For items that may share a name. */
  readonly keyOf?: (item: Item) => string;
  /** What the search looks in, besides the name. */
  readonly wordsOf?: (item: Item) => readonly string[];
  readonly columns: readonly Column<Item>[];
  /** Here and in `tasks`, false stands for what the user may not do. */
  readonly create?: Task | false;
  readonly tasks?: (item: Item) => readonly (Task | false)[];
  /** More filters, beside the search. */
  readonly filters?: ComponentChildren;
  readonly keeps?: (item: Item) => boolean;
  /** What the items are for, shown while there is none. */
  readonly children: ComponentChildren;
}

/** Things that an administrator keeps, such as teams: a search, a table, and the tasks that change them. */
export function ItemList<Item>(props: Props<Item>): VNode {
  const { plural, items, inputs = [], nameOf, keyOf = nameOf, wordsOf, create, keeps = () => true } = props;
  const loading = useLoad((signal) => everyItem(items({ query: { limit: 1000 }, signal })), inputs, {
    refresh: 2 * pace.calm,
  });
  const [{ search = "" }, setFilters] = useFilters("search");
  const section = useRef<HTMLElement>(null);
  const tried = useRef(false);
  const tasks = useTasks(() => {
    tried.current = true;
    loading.reload();
  });
  // A task can take its own button away, and the keyboard's focus would then start again at the top of the page.
  useEffect(() => {
    if (tried.current && document.activeElement === document.body) section.current?.focus({ preventScroll: true });
    tried.current = false;
  }, [loading.value]);

  const tasksOf = (item: Item): Task[] => props.tasks?.(item).filter((task) => task !== false) ?? [];
  const buttons: Column<Item> = {
    title: "Actions",
    buttons: true,
    cell: (item) => tasksOf(item).map((task) => tasks.button(task, { subject: nameOf(item) })),
  };
  const matches = (item: Item): boolean =>
    keeps(item) && [nameOf(item), ...(wordsOf?.(item) ?? [])].join("\n").toLowerCase().includes(search.toLowerCase());

  function rowsOf(all: readonly Item[]): VNode {
    const matching = all.filter(matches);
    if (all.length === 0) {
      return (
        <Empty icon="box" title={`No ${plural} yet`}>
          <p>{props.children}</p>
        </Empty>
      );
    }
    if (matching.length === 0) return <Empty icon="search" title={`No ${plural} match`} />;
    const columns = [...props.columns, ...(all.some((item) => tasksOf(item).length > 0) ? [buttons] : [])];
    return (
      <Slices name="from" items={matching}>
        {(rows) => <Table label={plural} columns={columns} rows={rows} keyOf={keyOf} stacked />}
      </Slices>
    );
  }

  return (
    <>
      <section ref={section} class="card" aria-label={plural} tabIndex={-1}>
        <div class="bar row">
          <Search label={`Filter ${plural}`} value={search} onSearch={(text) => setFilters({ search: text })} />
          {props.filters}
          {create && <span class="push">{tasks.button(create, { primary: true })}</span>}
        </div>
        <Loaded loading={loading} what={`the ${plural}`}>
          {rowsOf}
        </Loaded>
      </section>
      {tasks.dialog}
    </>
  );
}

/** A row's name and what describes it. The `j` and `k` keys stop here. */
export function ItemName({
  name,
  href,
  children,
}: {
  name: string;
  href?: string | undefined;
  children?: ComponentChildren;
}): VNode {
  return (
    <>
      {href ? (
        <a href={href} data-row class="leads">
          {name}
        </a>
      ) : (
        <span tabIndex={-1} data-row>
          {name}
        </span>
      )}
      {children && <div class="muted small">{children}</div>}
    </>
  );
}
