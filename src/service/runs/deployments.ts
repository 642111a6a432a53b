import type { PhaseRequest } from "../../runner/messages.js";
import type { DeploymentCalls, DeploymentRequest, StoredValue } from "../../runner/stack-messages.js";
import type { Publication } from "../../stacks/deployments/publication.js";
import { signRunToken } from "../identity/tokens.js";
import { matchesAny } from "../patterns.js";
import type { Services } from "../services.js";
import { findDeploymentState } from "../store/deployments.js";
import { readersOf, readPublishedOutputs, setUpstreams, writePublication } from "../store/published-outputs.js";
import { readOutputs } from "../store/revision-reads.js";
import { inheritable, type RunInputs, type RunRecord } from "../store/run-record.js";
import { getRun, insertRun } from "../store/runs.js";
import type { StateRecord } from "../store/states.js";
import type { Store, Transaction } from "../store/store.js";
import { findVariableOfSet, type Variable } from "../store/variables.js";
import { findWorkspace } from "../store/workspaces.js";

// What the service does for a run of a stack's deployment, beyond what it does for any run.

export async function deploymentRequest(
  store: Store,
  run: RunRecord,
  state: StateRecord,
): Promise<DeploymentRequest | undefined> {
  const { deployment: name, round = 1 } = run.options;
  if (name === undefined) return undefined;
  const last = state.lastAppliedRunId === null ? undefined : await getRun(store, state.lastAppliedRunId);
  return { name, round: round - 1, stable: last?.outcome.deployment?.stable ?? {} };
}

/** The runner chooses what to ask. Who is asking, and in which phase, comes from the worker's claim. */
export function deploymentCalls(
  services: Services,
  { run, state: { workspaceId } }: { readonly run: RunRecord; readonly state: StateRecord },
  phase: PhaseRequest["phase"],
): DeploymentCalls | undefined {
  if (run.options.deployment === undefined || (phase !== "plan" && phase !== "apply")) return undefined;
  const { store } = services;
  const reader = run.workspace;
  return {
    identityToken: async ({ audience }) => ({
      token: await signRunToken(services, run, phase, { audience, deployment: run.options.deployment }),
    }),
    async storedValue({ set, category, key }) {
      const variable = await findVariableOfSet(store, set, key, reader);
      if (variable?.kind === (category === "env" ? "env" : "input")) return storedValue(variable, phase);
      throw new Error(
        `No variable set "${set}" that "${reader}" uses has a variable "${key}" of the category "${category}".`,
      );
    },
    async publishedOutputs({ workspace: name }) {
      const workspace = name === reader || name.includes("\0") ? undefined : await findWorkspace(store, name);
      // One answer for all cases, so that a run cannot find out which workspaces exist.
      if (workspace === undefined || !matchesAny(workspace.settings.shareOutputsWith, reader)) {
        throw new Error(
          `No other workspace "${name}" shares its outputs with "${reader}". Add "${reader}" to its "shareOutputsWith".`,
        );
      }
      return { outputs: await readPublishedOutputs(store, workspace.id) };
    },
    async deploymentOutputs({ deployment }) {
      const state = await findDeploymentState(store, workspaceId, deployment);
      return { outputs: state === undefined ? [] : await readOutputs(store, state.id, state.version) };
    },
  };
}

function storedValue({ valueJson, hcl, sensitive, applyOnly }: Variable, phase: "plan" | "apply"): StoredValue {
  if (applyOnly && phase !== "apply") return { format: "json", text: "null", sensitive };
  return hcl
    ? { format: "hcl", text: JSON.parse(valueJson), sensitive }
    : { format: "json", text: valueJson, sensitive };
}

/** Stores what an applied deployment reads and publishes. Gives the runs that this queues in other stacks. */
export async function settleDeployment(
  tx: Transaction,
  state: StateRecord,
  run: RunRecord,
  { inputs, publication }: { readonly inputs: RunInputs; readonly publication: Publication },
): Promise<string[]> {
  // A run that the service starts lacks this run's own inputs, so its plan may differ for that reason alone.
  const repeatable = inputs.variables.length + inputs.env.length === 0;
  await setUpstreams(
    tx,
    state.id,
    run.outcome.deployment?.upstreams ?? [],
    repeatable && (run.options.mayApprove ?? false),
  );
  if (!(await writePublication(tx, state.workspaceId, publication))) return [];

  const queued: string[] = [];
  for (const { lastAppliedRunId, mayApprove } of await readersOf(tx, run.workspace)) {
    const last = await getRun(tx, lastAppliedRunId);
    // A destroy that failed half-way must not be undone.
    if (last.options.mode === "destroy") continue;
    const { round, previousRun, ...options } = last.options;
    const created = await insertRun(tx, {
      ...last,
      autoApply: false,
      options: {
        ...options,
        mode: "normal",
        refresh: true,
        upgrade: false,
        forget: false,
        mayApprove: mayApprove && last.status === "applied",
        inheritance: { from: last.id, fields: inheritable, byUpstream: true },
        message: `The outputs of ${run.workspace} have changed.`,
      },
      inputs: { variables: [], env: [] },
      createdBy: `upstream ${run.workspace}`,
      idempotency: undefined,
    });
    if (created !== undefined) queued.push(created.id);
  }
  return queued;
}
