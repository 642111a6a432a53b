import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Input, Item, Reply } from "../../index.js";
import type { Look } from "./badge.js";
import { Change } from "./change.js";
import { Loaded } from "./loaded.js";
import { Empty } from "./notice.js";
import { Pager, usePages } from "./paging.js";
import { Search } from "./search.js";
import { Toggles } from "./toggles.js";

type Listed = Item<"listChanges">;
export type ActionLooks = Readonly<Record<Listed["action"], Look>>;

export const plannedLooks: ActionLooks = {
  delete: { label: "Destroy", tone: "bad" },
  replace: { label: "Replace", tone: "bad" },
  forget: { label: "Forget", tone: "swap" },
  update: { label: "Update", tone: "warn" },
  create: { label: "Create", tone: "good" },
  invoke: { label: "Invoke", tone: "warn" },
  import: { label: "Import", tone: "busy" },
  move: { label: "Move", tone: "busy" },
  read: { label: "Read", tone: "plain" },
  output: { label: "Output", tone: "plain" },
  defer: { label: "Deferred", tone: "plain" },
  drift: { label: "Drifted", tone: "swap" },
};
const actions = Object.keys(plannedLooks) as Listed["action"][];

/** Up to this many entries start with their diffs open. Of more, only those that alter or destroy an object do. */
const shortList = 5;

interface Props {
  readonly load: (query: Input<"listChanges">["query"], signal: AbortSignal) => Promise<Reply<"listChanges">>;
  readonly looks: ActionLooks;
  /** The title for when there is no change at all. */
  readonly nothing: string;
}

/** A plan's changes, or those between two versions of a state. The service orders, filters and pages them. */
export function ChangeList({ load, looks, nothing }: Props): VNode {
  const [search, setSearch] = useState("");
  const [action, setAction] = useState<Listed["action"] | undefined>(undefined);
  const [allOpen, setAllOpen] = useState<boolean | undefined>(undefined);
  const pages = usePages(
    (paging, signal) => load({ ...paging, action, search: search || undefined }, signal),
    [action, search],
  );
  const options = actions.map((value) => ({ ...looks[value], value, count: pages.value?.counts[value] ?? 0 }));
  const entries = options.reduce((sum, { count }) => sum + count, 0);
  const startsOpen = ({ destructive, action }: Listed): boolean =>
    allOpen ?? ((pages.value?.total ?? 0) <= shortList || destructive || action === "update");
  const everyOpen = pages.value?.items.every(startsOpen) ?? false;
  if (pages.value !== undefined && entries === 0) {
    return (
      <section class="card">
        <Empty tone="good" icon="check" title={nothing}>
          <p>{pages.value.notices.join(" ")}</p>
        </Empty>
      </section>
    );
  }
  return (
    <section class="card" aria-label="Changes">
      <div class="bar row">
        <Search label="Filter by address" onSearch={setSearch} />
        <Toggles label="Show only" options={options} chosen={action} onChoose={setAction} />
        <button type="button" class="button quiet push" onClick={() => setAllOpen(!everyOpen)}>
          {everyOpen ? "Collapse all" : "Expand all"}
        </button>
      </div>
      <Loaded loading={pages} what="the changes">
        {({ items, notices, total }) => (
          <>
            {notices.length > 0 && <p class="bar muted">{notices.join(" ")}</p>}
            {items.length === 0 && <Empty icon="search" title="No change matches" />}
            {items.map((change) => (
              <Change
                key={`${allOpen} ${total} ${change.action} ${change.deposed} ${change.address}`}
                look={looks[change.action]}
                address={change.address}
                reasons={reasonsOf(change)}
                lines={change.lines}
                startsOpen={startsOpen(change)}
              />
            ))}
          </>
        )}
      </Loaded>
      <Pager {...pages.paging} total={pages.value?.total} />
    </section>
  );
}

function reasonsOf({ action, plannedAction, reasons, deposed, headline, address }: Listed): string {
  return [
    action === "drift" && headline.replace(address, "").trim(),
    deposed && `the deposed object ${deposed}`,
    ...reasons,
    action === "replace" && plannedAction === "create-then-delete" && "the new object is created first",
  ]
    .filter(Boolean)
    .join(" · ");
}
