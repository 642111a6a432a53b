import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Input, Item, Reply } from "../../index.js";
import { useFilters } from "../filters.js";
import { pace } from "../requests.js";
import type { Look } from "./badge.js";
import { Change } from "./change.js";
import { Loaded } from "./loaded.js";
import { Empty } from "./notice.js";
import { type Outcome, outcomeLooks, runningLook } from "./outcome-looks.js";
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
  // Not "Drifted": that is said of a workspace, and only if the plan has something to undo.
  drift: { label: "Changed outside", tone: "swap" },
};
const actions = Object.keys(plannedLooks) as Listed["action"][];
const outcomes = Object.keys(outcomeLooks) as Outcome[];

/** Up to this many entries start with their diffs open. Of more, only those that alter or destroy an object do. */
const shortList = 5;

interface Props {
  readonly load: (query: Input<"listChanges">["query"], signal: AbortSignal) => Promise<Reply<"listChanges">>;
  readonly looks: ActionLooks;
  /** The page of the object that a change is about. */
  readonly objectLink?: (change: Listed) => string;
  /** The title for when there is no change at all. */
  readonly nothing: string;
  /** Set once an apply of these changes has started. */
  readonly apply?: "running" | "ended" | undefined;
  /** Gives the page that has the causes of a change, if the user may see them. */
  readonly whyLink?: ((address: string) => string) | undefined;
}

/** A plan's changes, or those between two versions of a state. The service orders, filters and pages them. */
export function ChangeList({ load, looks, objectLink, nothing, apply, whyLink }: Props): VNode {
  const [allOpen, setAllOpen] = useState<boolean | undefined>(undefined);
  const [filters, setFilters] = useFilters("search", "action", "outcome");
  const { search } = filters;
  const action = actions.find((each) => each === filters.action);
  const outcome = apply && outcomes.find((each) => each === filters.outcome);
  const pages = usePages(
    (paging, signal) => load({ ...paging, action, outcome, search }, signal),
    [action, search, outcome],
    // A change of pace loads the page again, so the apply's start and its end are seen.
    { refresh: apply === "running" ? pace.live : 0 },
  );
  useEffect(() => {
    if (apply === "ended" && pages.value !== undefined && !pages.value.outcomes) pages.reload();
  }, [apply, pages.value === undefined]);
  const outcomeOptions = outcomes.map((value) => ({
    ...outcomeLooks[value],
    value,
    count: pages.value?.outcomes?.[value] ?? 0,
  }));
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
        <Search label="Filter by address" value={search} onSearch={(text) => setFilters({ search: text })} />
        <Toggles
          label="Show only"
          options={options}
          chosen={action}
          onChoose={(chosen) => setFilters({ action: chosen })}
        />
        <button type="button" class="button quiet push" onClick={() => setAllOpen(!everyOpen)}>
          {everyOpen ? "Collapse all" : "Expand all"}
        </button>
      </div>
      {pages.value?.outcomes && (
        <div class="bar row">
          <span class="muted small">Outcome</span>
          <Toggles
            label="Outcome"
            options={outcomeOptions}
            chosen={outcome}
            onChoose={(chosen) => setFilters({ outcome: chosen })}
          />
        </div>
      )}
      <Loaded loading={pages} what="the changes">
        {({ items, notices, total }) => (
          <>
            {notices.length > 0 && <p class="bar muted">{notices.join(" ")}</p>}
            {items.length === 0 && <Empty icon="search" title="No change matches" />}
            {items.map((change) => (
              <Change
                key={`${allOpen} ${total} ${change.action} ${change.deposed} ${change.address}`}
                look={actionLook(looks, change)}
                outcome={outcomeLook(change)}
                address={change.address}
                reasons={reasonsOf(change)}
                objectLink={change.action === "output" ? undefined : objectLink?.(change)}
                lines={change.lines}
                startsOpen={startsOpen(change)}
                whyLink={change.action === "invoke" ? undefined : whyLink?.(change.address)}
              />
            ))}
          </>
        )}
      </Loaded>
      <Pager {...pages.paging} total={pages.value?.total} />
    </section>
  );
}

/** What has not happened is not shown in the colour of success. */
function actionLook(looks: ActionLooks, { action, outcome, running }: Listed): Look {
  const isUndone = running || (outcome !== undefined && outcome !== "done" && outcome !== "partly");
  return isUndone ? { ...looks[action], tone: "plain" } : looks[action];
}

function outcomeLook({ outcome, running, tainted }: Listed): Look | undefined {
  if (tainted) return outcomeLooks.tainted;
  return running ? runningLook : outcome && outcomeLooks[outcome];
}

function reasonsOf(change: Listed): string {
  const { action, plannedAction, reasons, deposed, headline, address, outcomeDetail, tainted } = change;
  return [
    outcomeDetail,
    tainted && action === "create" && "created, but tainted",
    action === "drift" && headline.replace(address, "").trim(),
    deposed && `the deposed object ${deposed}`,
    ...reasons,
    action === "replace" && plannedAction === "create-then-delete" && "the new object is created first",
  ]
    .filter(Boolean)
    .join(" · ");
}
