import { defaultDialect } from "../../engine/dialect.js";
import { replacesView } from "../backends/replaces.js";
import type { Overview as OverviewRecord } from "../store/overviews.js";
import type { Workspace as WorkspaceRecord } from "../store/workspaces.js";
import type { Overview, Workspace } from "./schemas/workspaces.js";
import { runView } from "./views.js";

export function overviewView(overview: OverviewRecord): Overview {
  const { status, latestRun, awaitingApproval, resources, openDoubts, adoptedDoubts, drift } = overview;
  return {
    status: status?.status ?? null,
    statusRun: status ? runView(status.run) : null,
    latestRun: latestRun ? runView(latestRun) : null,
    awaitingApproval: awaitingApproval ? runView(awaitingApproval) : null,
    resources,
    openDoubts,
    adoptedDoubts,
    drift,
  };
}

export function workspaceView(
  { name, settings, state, createdAt, updatedAt }: WorkspaceRecord,
  overview: OverviewRecord,
): Workspace {
  return {
    name,
    ...settings,
    dialect: settings.dialect ?? defaultDialect,
    replaces: replacesView(settings),
    stateVersion: state.version === 0 ? null : state.version,
    lastAppliedRun: state.lastAppliedRunId,
    providers: state.providers,
    lock: state.lock,
    ...overviewView(overview),
    createdAt,
    updatedAt,
  };
}
