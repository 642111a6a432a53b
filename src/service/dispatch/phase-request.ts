import { inputSetBy } from "../../protocol/input-names.js";
import type { EnvironmentVariable, PhaseRequest, RunVariable } from "../../protocol/phase.js";
import { credentialsFor } from "../identity/credentials.js";
import { requireUsableIdentity } from "../identity/requirements.js";
import { refuseLesserCode } from "../runs/admin-only.js";
import { findingsInputs } from "../runs/findings.js";
import { evaluationInputs, versionToEvaluate } from "../runs/origins/evaluations.js";
import { phaseOf } from "../runs/phases.js";
import { refuseLaterVariables } from "../runs/rules/unreviewed-inputs.js";
import type { Services } from "../services.js";
import { readBundle } from "../store/bundles.js";
import { listAdoptions } from "../store/doubts.js";
import { type GrantedLease, readLeasedInputs } from "../store/leases.js";
import { readWidthsOf } from "../store/pace.js";
import { readWholePlan } from "../store/plans.js";
import { readStateForRunner } from "../store/revision-reads.js";
import { dialectOf, type RunInputs, type RunRecord } from "../store/run-record.js";
import { getState } from "../store/states.js";
import { type Variable, variablesOfWorkspace } from "../store/variables.js";
import { getWorkspace } from "../store/workspaces.js";
import { expectDecoding } from "../views/decoded.js";
import { leaseLost } from "./claim.js";
import { deploymentRequest } from "./deployments.js";
import { keptProviders } from "./provider-versions.js";

/** A validation and a test see none of the workspace's objects. */
export async function stateOfPhase({ store }: Services, run: RunRecord, lease: GrantedLease): Promise<Buffer> {
  const phase = phaseOf(run);
  const { origin, stateId } = run;
  const planned = phase === "plan" || phase === "apply" ? lease.baseVersion : 0;
  const version = origin.kind === "evaluation" ? await versionToEvaluate(store, stateId, origin) : planned;
  const state = await readStateForRunner(store, stateId, version);
  if (phase === "plan") expectDecoding(state.length);
  return state;
}

/** Gathers all else that the runner needs. Stored variables are read for each phase, so an apply gets fresh credentials. */
export async function buildRequest(
  services: Services,
  run: RunRecord,
  lease: GrantedLease,
  adminOnly: boolean,
): Promise<PhaseRequest> {
  const { store } = services;
  const phase = phaseOf(run);
  const state = await getState(store, run.stateId);
  const [inputs, workspace, stored, bundle, savedPlan] = await Promise.all([
    readLeasedInputs(store, lease),
    getWorkspace(store, run.workspace),
    variablesOfWorkspace(store, state.workspaceId, run.workspace),
    run.bundleId === null ? missingBundle(run) : readBundle(store, run.bundleId),
    phase === "apply" ? readWholePlan(store, run.id) : Buffer.alloc(0),
  ]);
  if (inputs === undefined) throw leaseLost();
  if (bundle === undefined || savedPlan === undefined) throw new Error("The run's bundle or plan is no longer stored.");
  if (phase === "apply") refuseLaterVariables(run, stored);
  if (adminOnly)
    await refuseLesserCode(store, { ...run, state, readsState: run.operation === "plan" }, stored, lease.pool);

  const { directory, varFiles, parallelism, upgrade, mode, refresh, targets, excludes, replace, forget } = run.options;
  const { filter = [], testDirectory, noTests } = run.options;
  // A saved plan was made with the identity as it is, and an upgrade must not strand it.
  if (phase === "plan" || phase === "test") {
    const claimant = { workspace: run.workspace, deployment: run.options.deployment };
    requireUsableIdentity(services.settings, claimant, workspace.settings.identity);
  }
  const { realChanges } = run.author;
  const mayChange = phase === "apply" || realChanges;
  const usable = stored.filter((variable) => mayChange || !variable.applyOnly);
  const common = {
    workspaceKey: state.workspaceId,
    workspace: workspace.settings.terraformWorkspace,
    bundle,
    directory,
    dialect: dialectOf(run),
    varFiles,
    variables: inputVariables(usable, inputs),
    env: environment(usable, inputs),
    credentials:
      phase !== "validate"
        ? await credentialsFor(services, run, mayChange ? "apply" : "plan", workspace.settings.identity)
        : [],
    providerInputs: inputs.providerInputs,
    parallelism,
    maxOutputBytes: services.settings.maxOutputBytes,
    maxProviderLogBytes: services.settings.maxProviderLogBytes,
    deployment: await deploymentRequest(store, run, state),
  };
  if (phase === "apply") return { phase, ...common, savedPlan, durations: run.outcome.durations };
  const choice = { providers: await keptProviders(store, run, state), upgrade, afterUpgrade: run.options.afterUpgrade };
  switch (phase) {
    case "validate":
      if (run.origin.kind === "evaluation") {
        return { phase, ...common, ...choice, ...(await evaluationInputs(store, run.origin)) };
      }
      return { phase, ...common, ...choice, testDirectory, noTests };
    case "plan":
      return {
        phase,
        ...common,
        ...choice,
        mode,
        refresh,
        ...(await findingsInputs(store, run)),
        targets,
        excludes,
        replace,
        invoke: run.options.invoke,
        forget,
        adoptions: await listAdoptions(store, state.id),
        defer: run.options.defer,
        generateConfig: run.options.generateConfig,
        query: run.options.query,
        readWidths: run.options.widensReads ? await readWidthsOf(store, state.id) : undefined,
        withheld: applyOnlyInputs(stored),
      };
    case "test":
      // A key of its own gives it a directory of its own, so it never takes turns with the workspace's runs.
      return { phase, ...common, workspaceKey: run.id, ...choice, filter, testDirectory, realChanges };
  }
}

/** Only an evaluation can do without one. */
function missingBundle({ origin }: RunRecord): Buffer | undefined {
  return origin.kind === "evaluation" && origin.sourceRun === undefined ? Buffer.alloc(0) : undefined;
}

function inputVariables(stored: readonly Variable[], inputs: RunInputs): RunVariable[] {
  const ofWorkspace = stored
    .filter(({ kind }) => kind === "input")
    .map(({ key, hcl, valueJson, sensitive }): RunVariable => {
      const value = hcl
        ? { format: "hcl" as const, text: textOf(valueJson) }
        : { format: "json" as const, text: valueJson };
      return { name: key, ...value, sensitive, origin: "workspace" };
    });
  const ofRun = inputs.variables.map((variable): RunVariable => ({ sensitive: false, ...variable, origin: "run" }));
  return [...ofWorkspace, ...ofRun];
}

function environment(stored: readonly Variable[], inputs: RunInputs): EnvironmentVariable[] {
  const ofWorkspace = stored
    .filter(({ kind }) => kind === "env")
    .map(({ key, valueJson, sensitive }) => ({ name: key, value: textOf(valueJson), sensitive }));
  return [...ofWorkspace, ...inputs.env.map(([name, value]) => ({ name, value, sensitive: false }))];
}

function applyOnlyInputs(stored: readonly Variable[]): string[] {
  return stored
    .filter(({ applyOnly }) => applyOnly)
    .flatMap(({ kind, key }) => (kind === "input" ? key : (inputSetBy(key) ?? [])));
}

function textOf(jsonString: string): string {
  return JSON.parse(jsonString);
}
