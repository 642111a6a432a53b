import type { VNode } from "preact";
import type { Item } from "../../index.js";
import { Loaded } from "../components/loaded.js";
import { Empty } from "../components/notice.js";
import { Pager, usePages } from "../components/paging.js";
import { PlaceLink } from "../components/place-link.js";
import { Search } from "../components/search.js";
import { type Column, Table } from "../components/table.js";
import { useFilters } from "../filters.js";
import { ObjectLink } from "../object/object-link.js";
import { pace } from "../requests.js";
import type { Place } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";

type Resource = Item<"searchResources">;

const fields = [
  { name: "search", label: "Address or ID" },
  { name: "type", label: "Type" },
  { name: "provider", label: "Provider" },
  { name: "module", label: "Module" },
] as const;

/** The instances of one place, or of all workspaces. */
export function ResourceList({ place }: { place?: Place }): VNode {
  const { client } = useSignedIn();
  const [{ search: text = "", by }, setFilters] = useFilters("search", "by");
  const field = fields.find(({ name }) => name === by)?.name ?? "search";
  const filter = text === "" ? {} : { [field]: text };
  const pages = usePages(
    (paging, signal) =>
      place
        ? client.call("listResources", {
            params: { name: place.name },
            query: { ...paging, ...filter, deployment: place.deployment },
            signal,
          })
        : client.call("searchResources", { query: { ...paging, ...filter }, signal }),
    [filter],
    // A search of all states costs too much to repeat.
    { refresh: place ? pace.calm : 0 },
  );
  const columns = (items: readonly Resource[]): Column<Resource>[] => [
    { title: "Address", cell: (resource) => <Address {...resource} /> },
    ...(!place || items.some(({ deployment }) => deployment !== place.deployment)
      ? [{ title: "Workspace", width: "20%", cell: (resource: Resource) => <PlaceLink {...resource} /> }]
      : []),
    { title: "ID", width: "27%", minor: true, cell: ({ id }) => <code class="muted">{id ?? "–"}</code> },
    { title: "Provider", width: "15%", minor: true, cell: ({ provider }) => <Provider source={provider} /> },
  ];
  return (
    <section class="card">
      <div class="bar row">
        <select
          aria-label="Search by"
          value={field}
          onChange={(event) => setFilters({ by: event.currentTarget.value })}
        >
          {fields.map(({ name, label }) => (
            <option key={name} value={name}>
              {label}
            </option>
          ))}
        </select>
        <Search label="Search resources" value={text} onSearch={(search) => setFilters({ search })} />
      </div>
      <Loaded loading={pages} what="the resources">
        {({ items }) =>
          items.length > 0 ? (
            <Table label="Resources" columns={columns(items)} rows={items} keyOf={keyOf} flowing />
          ) : text === "" ? (
            <Empty icon="box" title="No resources yet">
              <p>They appear here once a plan is applied or a state is imported.</p>
            </Empty>
          ) : (
            <Empty icon="search" title="No resource matches">
              <p>Any part of an address matches. An ID, a type, a provider or a module must be given whole.</p>
            </Empty>
          )
        }
      </Loaded>
      <Pager {...pages.paging} />
    </section>
  );
}

function keyOf({ workspace, deployment, address, deposed }: Resource): string {
  return [workspace, deployment, deposed, address].join(" ");
}

function Address({ workspace, deployment, ...resource }: Resource): VNode {
  return <ObjectLink place={{ name: workspace, deployment }} {...resource} />;
}

function Provider({ source }: { source: string }): VNode {
  return (
    <span class="muted" title={source}>
      {source.slice(source.indexOf("/") + 1)}
    </span>
  );
}
