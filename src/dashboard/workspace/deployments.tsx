import type { VNode } from "preact";
import { Slices } from "../components/paging.js";
import { type Column, Table } from "../components/table.js";
import { shortId } from "../format.js";
import { runLink, versionLink, workspaceLink } from "../router.js";
import { DriftStatus } from "./drift.js";
import { type Deployment, Marks, Status } from "./status.js";

export function Deployments({ name, deployments }: { name: string; deployments: readonly Deployment[] }): VNode {
  const columns: Column<Deployment>[] = [
    {
      title: "Deployment",
      cell: (each) => (
        <span class="row">
          <a href={workspaceLink(name, each.name)} data-row>
            {each.name}
          </a>
          <Marks of={each} />
        </span>
      ),
    },
    { title: "Status", width: "16%", cell: (each) => <Status of={each} /> },
    { title: "Drift", width: "14%", cell: ({ drift }) => <DriftStatus drift={drift} /> },
    {
      title: "State",
      width: "14%",
      cell: ({ name: each, stateVersion: version }) =>
        version ? <a href={versionLink(name, each, version)}>Version {version}</a> : <span class="muted">–</span>,
    },
    {
      title: "Last applied run",
      width: "18%",
      cell: ({ lastAppliedRun: id }) => (id ? <a href={runLink(id)}>{shortId(id)}</a> : <span class="muted">–</span>),
    },
  ];
  return (
    <section class="card">
      <Slices name="deploymentsFrom" items={deployments} size={10}>
        {(rows) => <Table label="Deployments" columns={columns} rows={rows} keyOf={(each) => each.name} stacked />}
      </Slices>
    </section>
  );
}
