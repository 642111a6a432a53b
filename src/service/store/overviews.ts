import { currentDrift, type Drift, driftStatuses } from "./drift.js";
import type { BriefRun } from "./run-record.js";
import { briefRunColumns, type RunRow, toBriefRun } from "./runs.js";
import { type Db, rows } from "./store.js";
import { type Status, statusOf, worstOf } from "./workspace-status.js";

/** How one state is doing, or a workspace over its own state and those of all its deployments. */
export interface Overview {
  readonly status: Status | undefined;
  /** Drift checks do not count. */
  readonly latestRun: BriefRun | undefined;
  /** The newest plan with changes that can be approved. */
  readonly awaitingApproval: BriefRun | undefined;
  readonly resources: number;
  readonly openDoubts: number;
  /** Those of `openDoubts` that wait for an apply to import their objects. */
  readonly adoptedDoubts: number;
  readonly drift: Drift | null;
}

export interface StateOverview extends Overview {
  readonly workspaceId: string;
  /** Empty for the workspace's own state. */
  readonly deployment: string;
  readonly version: number;
}

/** One for each of the runs that a state's overview names, or one with nulls for a run if it names none. */
interface OverviewRow extends Omit<StateOverview, "status" | "latestRun" | "awaitingApproval">, Omit<RunRow, "id"> {
  readonly state: string;
  readonly id: string | null;
  readonly latest: string | null;
  readonly awaiting: string | null;
  readonly current: string | null;
  readonly drifted: string | null;
}

export const emptyOverview: Overview = {
  status: undefined,
  latestRun: undefined,
  awaitingApproval: undefined,
  resources: 0,
  openDoubts: 0,
  adoptedDoubts: 0,
  drift: null,
};

/** By workspace id. One statement, whose cost does not grow with the size of a state or of its history. */
export async function readOverviews(db: Db, workspaceIds: readonly string[]): Promise<Map<string, Overview>> {
  const states = await readStates(db, "workspace_id", workspaceIds);
  const byWorkspace = new Map(workspaceIds.map((id): [string, StateOverview[]] => [id, []]));
  for (const state of states.values()) byWorkspace.get(state.workspaceId)?.push(state);
  return new Map([...byWorkspace].map(([id, ofWorkspace]) => [id, combine(ofWorkspace)]));
}

/** By state id. */
export function readStateOverviews(db: Db, stateIds: readonly string[]): Promise<Map<string, StateOverview>> {
  return readStates(db, "id", stateIds);
}

/** The bundle declares no such deployment, or holds no stack at all. With a range, it is a component that has no files. */
function saysUndeclared({ code, range }: BriefRun["outcome"]["diagnostics"][number]): boolean {
  return code === "unknown_deployment" || (code === "no_configuration_files" && !range);
}

/** Any run that names a deployment makes a row for its state, even one that is speculative or misspells the name. */
export function isDeployment({ deployment, version, status }: StateOverview): boolean {
  const isDeclared = status !== undefined && !status.run.outcome.diagnostics.some(saysUndeclared);
  return deployment !== "" && (version > 0 || isDeclared);
}

/** No later run would ever clear the failure of one that named a wrong deployment, or none of a stack. */
function countedStates(states: readonly StateOverview[]): readonly StateOverview[] {
  if (states.some(isDeployment)) return states.filter((each) => isDeployment(each) || each.version > 0);
  const own = states.filter(({ deployment, status }) => deployment === "" && status !== undefined);
  return own.length > 0 ? own : states;
}

function combine(states: readonly StateOverview[]): Overview {
  const sum = (count: "resources" | "openDoubts" | "adoptedDoubts"): number =>
    states.reduce((total, state) => total + state[count], 0);
  const newest = (which: "latestRun" | "awaitingApproval"): BriefRun | undefined =>
    states.flatMap((state) => state[which] ?? []).sort((a, b) => Number(b.number) - Number(a.number))[0];
  const rank = ({ status }: Drift): number => driftStatuses.indexOf(status);
  const drifts = states.flatMap(({ drift }) => drift ?? []);
  return {
    status: worstOf(countedStates(states).flatMap(({ status }) => status ?? [])),
    latestRun: newest("latestRun"),
    awaitingApproval: newest("awaitingApproval"),
    resources: sum("resources"),
    openDoubts: sum("openDoubts"),
    adoptedDoubts: sum("adoptedDoubts"),
    drift: drifts.sort((a, b) => rank(a) - rank(b) || b.checkedAt.localeCompare(a.checkedAt))[0] ?? null,
  };
}

async function readStates(
  db: Db,
  by: "id" | "workspace_id",
  ids: readonly string[],
): Promise<Map<string, StateOverview>> {
  // `+ 0` keeps Postgres from looking for the maximum backwards through all runs, where few are unfinished.
  // Only a plan that could be applied has a turn. The applies of earlier releases have no `apply_started_at`.
  const found = await rows<OverviewRow>(
    db,
    `with of_states as materialized (
       select s.id as state, s.workspace_id as "workspaceId", s.deployment, s.version, ${currentDrift} as drift,
         (select number from runs where state_id = s.id and not drift_check and not evaluation order by number desc limit 1) as latest,
         (select max(number + 0) from runs
          where state_id = s.id and finished_at is null and status = 'planned' and has_changes is not false) as awaiting,
         coalesce(
           (select number from runs where state_id = s.id and finished_at is null and turn is not null and status <> 'planned'
            order by lease_id is null, turn limit 1),
           (select number from runs where state_id = s.id and turn is not null and status not in ('discarded', 'stale')
              and (status <> 'canceled' or apply_started_at is not null or published_version is not null)
            order by turn desc, number desc limit 1)
         ) as current,
         case when (${currentDrift})->>'status' = 'drifted'
           then (select number from runs where id = (s.drift->>'run')::uuid) end as drifted,
         coalesce((select objects from state_versions where state_id = s.id and version = s.version), 0) as resources,
         d.*
       from states s, lateral (
         select count(*)::integer as "openDoubts", count(object_id)::integer as "adoptedDoubts"
         from doubts where state_id = s.id and resolution is null
       ) d
       where s.${by} = any($1)
     )
     select o.*, ${briefRunColumns}
     from of_states o left join runs r on r.number = any(array[o.latest, o.awaiting, o.current, o.drifted])`,
    [ids],
  );
  const runs = new Map<string | null, BriefRun>();
  const states = new Map<string, OverviewRow>();
  for (const row of found) {
    if (row.id !== null) runs.set(row.number, toBriefRun(db, { ...row, id: row.id }));
    states.set(row.state, row);
  }
  return new Map([...states].map(([id, row]) => [id, toOverview(row, runs)]));
}

function toOverview(row: OverviewRow, runs: ReadonlyMap<string | null, BriefRun>): StateOverview {
  const { workspaceId, deployment, version, resources, openDoubts, adoptedDoubts, drift } = row;
  const awaiting = runs.get(row.awaiting);
  return {
    ...{ workspaceId, deployment, version, resources, openDoubts, adoptedDoubts, drift },
    status: statusOf({ current: runs.get(row.current), awaiting, drifted: runs.get(row.drifted) }),
    latestRun: runs.get(row.latest),
    awaitingApproval: awaiting,
  };
}
