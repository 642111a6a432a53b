import type { StoredOutput } from "../../engine/state/state.js";
import { Refusal } from "../refusal.js";
import { type Page, type PageRequest, toPage } from "./page.js";
import { readOutputs } from "./revision-reads.js";
import { type StateRecord, type StateRow, stateColumns, toState } from "./states.js";
import { type Db, firstRow, rows } from "./store.js";
import { getWorkspace, type Workspace } from "./workspaces.js";

/** The state of a deployment exists from the first request that could change it. */
async function findDeploymentState(db: Db, workspaceId: string, deployment: string): Promise<StateRecord | undefined> {
  const text = `select ${stateColumns} from states s where workspace_id = $1 and deployment = $2`;
  const row = await firstRow<StateRow>(db, text, [workspaceId, deployment]);
  return row && toState(db, row);
}

export async function readDeploymentOutputs(db: Db, workspaceId: string, deployment: string): Promise<StoredOutput[]> {
  const state = await findDeploymentState(db, workspaceId, deployment);
  return state === undefined ? [] : readOutputs(db, state.id, state.version);
}

/** The workspace with the state of one deployment in place of its own, or as it is if none is named. */
export async function withDeployment(
  db: Db,
  workspace: Workspace,
  deployment: string | undefined,
  { create }: { readonly create: boolean },
): Promise<Workspace> {
  if (deployment === undefined) return workspace;
  let state = await findDeploymentState(db, workspace.id, deployment);
  if (state === undefined && create) {
    // After a restore, a deployment that seems new may have been applied since the backup.
    const text = `insert into states (workspace_id, deployment, restored_from)
      select workspace_id, $2, restored_from from states where workspace_id = $1 and deployment = ''
      on conflict do nothing`;
    await rows(db, text, [workspace.id, deployment]);
    state = await findDeploymentState(db, workspace.id, deployment);
  }
  if (state !== undefined) return { ...workspace, state };
  throw new Refusal(
    "deployment_not_found",
    `The workspace "${workspace.name}" has had no run of a deployment "${deployment}". GET /v1/workspaces/${workspace.name}/deployments lists those with a state.`,
  );
}

/** The workspace of a request, with the state that its `deployment` parameter chooses. */
export async function addressedWorkspace(
  db: Db,
  { params, query }: { readonly params: { readonly name: string }; readonly query: { readonly deployment?: string } },
  options = { create: false },
): Promise<Workspace> {
  return withDeployment(db, await getWorkspace(db, params.name), query.deployment, options);
}

/** Those that have a state, by name. With `all`, every name that a run has given. */
export async function listDeployments(
  db: Db,
  workspaceId: string,
  page: PageRequest & { readonly all?: boolean },
): Promise<Page<StateRecord & { name: string }>> {
  const found = await rows<StateRow & { deployment: string }>(
    db,
    `select ${stateColumns}, deployment from states s
     where workspace_id = $1 and deployment > $2 and (version > 0 or $4) order by deployment limit $3`,
    [workspaceId, page.after ?? "", page.limit + 1, page.all ?? false],
  );
  return toPage(
    found,
    page,
    (row) => row.deployment,
    (row) => ({ ...toState(db, row), name: row.deployment }),
  );
}

/** The workspace's own state and those of all its deployments. Their order is the one in which to hold them. */
export function statesOfWorkspace(db: Db, workspaceId: string): Promise<{ id: string; deployment: string }[]> {
  return rows(db, "select id, deployment from states where workspace_id = $1 order by id", [workspaceId]);
}
