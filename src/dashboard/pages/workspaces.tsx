import type { VNode } from "preact";
import type { Client, Workspace } from "../../index.js";
import type { Tone } from "../components/badge.js";
import { Heading } from "../components/heading.js";
import { Loaded } from "../components/loaded.js";
import { Empty } from "../components/notice.js";
import { Slices } from "../components/paging.js";
import { Search } from "../components/search.js";
import { type Column, Table } from "../components/table.js";
import { Ago } from "../components/time.js";
import { Toggles } from "../components/toggles.js";
import { useFilters } from "../filters.js";
import { formatNumber, quantity } from "../format.js";
import { everyItem, pace, useLoad } from "../requests.js";
import { workspaceLink } from "../router.js";
import { RunCounts } from "../run/result.js";
import { useSignedIn } from "../sign-in-context.js";
import { DriftStatus } from "../workspace/drift.js";
import { Marks, Status } from "../workspace/status.js";

const concerns: readonly { label: string; tone: Tone; holds: (workspace: Workspace) => boolean }[] = [
  { label: "Needs approval", tone: "warn", holds: ({ awaitingApproval }) => awaitingApproval !== null },
  { label: "Failed", tone: "bad", holds: ({ status }) => status === "failed" || status === "interrupted" },
  { label: "In doubt", tone: "bad", holds: ({ openDoubts, adoptedDoubts }) => openDoubts > adoptedDoubts },
  { label: "Drifted", tone: "swap", holds: ({ drift }) => drift?.status === "drifted" },
  { label: "Locked", tone: "plain", holds: ({ lock }) => lock !== null },
];

const columns: readonly Column<Workspace>[] = [
  { title: "Workspace", cell: (workspace) => <Name {...workspace} /> },
  { title: "Status", width: "14%", cell: (workspace) => <Status of={workspace} /> },
  {
    title: "Changes",
    width: "13%",
    minor: true,
    cell: ({ statusRun: run }) => (run ? <RunCounts run={run} /> : <span class="muted">–</span>),
  },
  { title: "Drift", width: "12%", cell: ({ drift }) => <DriftStatus drift={drift} /> },
  { title: "Resources", width: "9%", minor: true, cell: ({ resources }) => formatNumber(resources) },
  {
    title: "Activity",
    width: "11%",
    minor: true,
    cell: ({ latestRun, updatedAt }) => <Ago time={latestRun?.updatedAt ?? updatedAt} />,
  },
];

function loadWorkspaces(client: Client, signal: AbortSignal): Promise<Workspace[]> {
  return everyItem(client.items("listWorkspaces", { query: { limit: 1000 }, signal }));
}

export function WorkspacesPage(): VNode {
  const { client } = useSignedIn();
  const loading = useLoad((signal) => loadWorkspaces(client, signal), [], { refresh: pace.calm });
  const [{ search: text = "", only: chosen }, setFilters] = useFilters("search", "only");
  const all = loading.value ?? [];
  const concern = concerns.find(({ label }) => label === chosen);
  const matching = all
    .filter(({ name, description }) => `${name}\n${description}`.toLowerCase().includes(text.toLowerCase()))
    .filter((workspace) => concern?.holds(workspace) ?? true);
  const options = concerns.map(({ label, tone, holds }) => ({
    value: label,
    label,
    tone,
    count: all.filter(holds).length,
  }));
  const resources = all.reduce((sum, workspace) => sum + workspace.resources, 0);
  return (
    <>
      <Heading title="Workspaces">
        {loading.value ? `${quantity(all.length, "workspace")} with ${quantity(resources, "resource")}` : "\u00a0"}
      </Heading>
      <section class="card">
        <div class="bar row">
          <Search label="Filter workspaces" value={text} onSearch={(search) => setFilters({ search })} />
          <Toggles label="Show only" options={options} chosen={chosen} onChoose={(only) => setFilters({ only })} />
        </div>
        <Loaded loading={loading} what="the workspaces">
          {() =>
            matching.length > 0 ? (
              <Slices name="from" items={matching}>
                {(rows) => <Table label="Workspaces" columns={columns} rows={rows} keyOf={({ name }) => name} />}
              </Slices>
            ) : all.length > 0 ? (
              <Empty icon="search" title="No workspace matches" />
            ) : (
              <Empty icon="box" title="No workspaces yet">
                <p>
                  The first run makes one. In a configuration's directory, run <code>plinth plan --workspace NAME</code>
                  .
                </p>
              </Empty>
            )
          }
        </Loaded>
      </section>
    </>
  );
}

function Name(workspace: Workspace): VNode {
  const { name, description } = workspace;
  return (
    <span class="row">
      <a href={workspaceLink(name)} data-row>
        {name}
      </a>
      <Marks of={workspace} />
      <span class="muted small clamp aside wide-only">{description}</span>
    </span>
  );
}
