import { currentDrift, type Drift, driftStatuses } from "./drift.js";
import type { BriefRun } from "./run-record.js";
import { briefRunColumns, type RunRow, toBriefRun } from "./runs.js";
import { type Db, rows } from "./store.js";

/** How a workspace is doing, over its own state and those of all its deployments. */
export interface Overview {
  /** Drift checks do not count. */
  readonly latestRun: BriefRun | undefined;
  /** The newest plan with changes that can be approved. */
  readonly awaitingApproval: BriefRun | undefined;
  readonly resources: number;
  readonly openDoubts: number;
  readonly drift: Drift | null;
}

/** One for each of the workspace's two runs, or one with nulls for a run if it has neither. */
interface OverviewRow extends Pick<Overview, "resources" | "openDoubts" | "drift">, Omit<RunRow, "id"> {
  readonly workspaceId: string;
  readonly id: string | null;
  readonly latest: string | null;
  readonly awaiting: string | null;
}

export const emptyOverview: Overview = {
  latestRun: undefined,
  awaitingApproval: undefined,
  resources: 0,
  openDoubts: 0,
  drift: null,
};

/** By workspace id. One statement, whose cost does not grow with the size of a state or of its history. */
export async function readOverviews(db: Db, workspaceIds: readonly string[]): Promise<Map<string, Overview>> {
  // `+ 0` keeps Postgres from looking for the maximum backwards through all runs, where few are unfinished.
  const found = await rows<OverviewRow>(
    db,
    `with of_states as materialized (
       select s.workspace_id, ${currentDrift} as drift,
         (select number from runs where state_id = s.id and not drift_check and not evaluation order by number desc limit 1) as latest,
         (select max(number + 0) from runs
          where state_id = s.id and finished_at is null and status = 'planned' and has_changes is not false) as awaiting,
         (select objects from state_versions where state_id = s.id and version = s.version) as resources,
         (select count(*) from doubts where state_id = s.id and resolution is null) as doubts
       from states s where s.workspace_id = any($1)
     ), totals as (
       select workspace_id as "workspaceId", max(latest) as latest, max(awaiting) as awaiting,
         coalesce(sum(resources), 0)::integer as resources, sum(doubts)::integer as "openDoubts",
         (array_agg(drift order by array_position($2::text[], drift->>'status'), drift->>'checkedAt' desc))[1] as drift
       from of_states group by workspace_id
     )
     select totals.*, ${briefRunColumns} from totals left join runs r on r.number = any(array[latest, awaiting])`,
    [workspaceIds, driftStatuses],
  );
  const overviews = new Map<string, Overview>();
  for (const { workspaceId, latest, awaiting, resources, openDoubts, drift, id, ...row } of found) {
    const run = id === null ? undefined : toBriefRun(db, { ...row, id });
    overviews.set(workspaceId, {
      ...(overviews.get(workspaceId) ?? emptyOverview),
      ...(row.number === latest && { latestRun: run }),
      ...(row.number === awaiting && { awaitingApproval: run }),
      resources,
      openDoubts,
      drift,
    });
  }
  return overviews;
}
