import type { VNode } from "preact";
import type { Run } from "../../index.js";
import { Loaded } from "../components/loaded.js";
import { Empty } from "../components/notice.js";
import { Pager, usePages } from "../components/paging.js";
import { PlaceLink } from "../components/place-link.js";
import { StatusFilter, statusIn } from "../components/status-filter.js";
import { type Column, Table } from "../components/table.js";
import { Ago } from "../components/time.js";
import { useFilters } from "../filters.js";
import { shortId } from "../format.js";
import { pace } from "../requests.js";
import { type Place, runLink } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";
import { RunCounts } from "./result.js";
import { awaitingLook, RunStatus, runKind, runTitle, statusLooks } from "./status.js";

/** The service has no status of this name, but it is the one that a person looks for first. */
const choices = { needs_approval: awaitingLook, ...statusLooks };

/** The runs of one place, or of all workspaces. */
export function RunList({ place }: { place?: Place }): VNode {
  const { client } = useSignedIn();
  const [filters, setFilters] = useFilters("status", "driftChecks");
  const status = statusIn(choices, filters.status);
  const withChecks = filters.driftChecks !== undefined;
  const filter = {
    ...(status === "needs_approval" ? { awaitingApproval: true } : { status }),
    driftCheck: withChecks ? undefined : false,
  };
  const pages = usePages(
    (paging, signal) =>
      place
        ? client.call("listWorkspaceRuns", {
            params: { name: place.name },
            query: { ...paging, ...filter, deployment: place.deployment },
            signal,
          })
        : client.call("listRuns", { query: { ...paging, ...filter }, signal }),
    [status, withChecks],
    { refresh: pace.calm },
  );
  return (
    <section class="card">
      <div class="bar row">
        <StatusFilter looks={choices} chosen={status} onChoose={(chosen) => setFilters({ status: chosen })} />
        <label class="row">
          <input
            type="checkbox"
            checked={withChecks}
            onChange={(event) => setFilters({ driftChecks: event.currentTarget.checked ? "true" : undefined })}
          />
          Show drift checks
        </label>
      </div>
      <Loaded loading={pages} what="the runs">
        {({ items }) =>
          items.length > 0 ? (
            <RunTable runs={items} place={place} />
          ) : (
            <Empty icon="clock" title={status ? "No run has this status" : "No runs yet"}>
              {!status && (
                <p>
                  Start one with <code>plinth plan</code> in a configuration's directory.
                </p>
              )}
            </Empty>
          )
        }
      </Loaded>
      <Pager {...pages.paging} />
    </section>
  );
}

export function RunTable({ runs, place }: { runs: readonly Run[]; place?: Place | undefined }): VNode {
  const workspace: Column<Run> = {
    title: "Workspace",
    width: "20%",
    cell: (run) => <PlaceLink {...run} />,
  };
  const columns: Column<Run>[] = [
    { title: "Run", cell: (run) => <RunName run={run} showDeployment={place !== undefined && !place.deployment} /> },
    ...(place ? [] : [workspace]),
    { title: "Status", width: "14%", cell: (run) => <RunStatus run={run} /> },
    { title: "Changes", width: "13%", minor: true, cell: (run) => <RunCounts run={run} /> },
    { title: "Created", width: "11%", minor: true, cell: (run) => <Ago time={run.createdAt} /> },
  ];
  return <Table label="Runs" columns={columns} rows={runs} keyOf={({ id }) => id} flowing />;
}

function RunName({ run, showDeployment }: { run: Run; showDeployment: boolean }): VNode {
  const title = runTitle(run);
  const notes = [
    shortId(run.id),
    title !== runKind(run) && runKind(run) !== "Plan" && runKind(run),
    showDeployment && run.deployment,
    run.round > 1 && `round ${run.round}`,
    run.createdBy,
  ];
  return (
    <>
      <a class="clamp" href={runLink(run.id)} data-row>
        {title}
      </a>
      <span class="muted small">{notes.filter(Boolean).join(" · ")}</span>
    </>
  );
}
