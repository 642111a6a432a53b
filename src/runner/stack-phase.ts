import { join } from "node:path";
import { Package } from "../engine/config/files.js";
import { gatherInputs, type InputValue } from "../engine/config/inputs.js";
import { summarizePlan } from "../engine/render/summary.js";
import { optionConflicts } from "../engine/run-options.js";
import { emptyState, type State } from "../engine/state/state.js";
import { appendDiagnostics, errorAt, hasErrors, warningAt } from "../language/syntax/diagnostic.js";
import type { ApplyRequest, PlanRequest } from "../protocol/phase.js";
import { boundReasons } from "../protocol/result-bounds.js";
import { decodeSavedPlan, type SavedPlan } from "../protocol/saved-plan.js";
import { decodeStackPlan, encodeStackPlan } from "../protocol/stack-plan-codec.js";
import { loadStack } from "../stacks/config/load.js";
import { stackRequirements } from "../stacks/config/requirements.js";
import { judgePlan } from "../stacks/deployments/approval.js";
import { type Deployment, loadDeployments } from "../stacks/deployments/declarations.js";
import type { DeploymentEnvironment } from "../stacks/deployments/evaluator.js";
import { deploymentInputs, findDeployment, type StableDigests } from "../stacks/deployments/inputs.js";
import { type Publication, publishOutputs } from "../stacks/deployments/publication.js";
import type { StackEnvironment } from "../stacks/environment.js";
import { mergedPlan, priorState } from "../stacks/plan/stack-plan.js";
import { applyStack, planStack, validateStack } from "../stacks/stacks.js";
import type { Report } from "./calls.js";
import { addSecrets, inputSources, maskStoredSecrets } from "./inputs.js";
import { emptyModules, ModuleInstaller } from "./modules.js";
import type { PhaseTools } from "./phase-tools.js";
import { remainingWork } from "./remaining-work.js";
import { AgentHooks } from "./stack-hooks.js";
import { restoreFiles } from "./written-files.js";

interface Prepared {
  readonly environment: StackEnvironment;
  readonly surroundings: DeploymentEnvironment;
  readonly modules: SavedPlan["modules"];
}

/** One phase of a run whose directory holds a stack. */
export class StackPhase {
  private readonly hooks: AgentHooks;

  constructor(
    private readonly tools: PhaseTools,
    private readonly directory: string,
  ) {
    this.hooks = new AgentHooks(tools.agent, tools.redactor);
  }

  async run(): Promise<Partial<Report> | undefined> {
    const { assignment: request, diagnostics } = this.tools;
    const asked = {
      ...(request.phase === "plan" && request),
      deployment: undefined,
      providerInputs: request.providerInputs,
      stack: true,
    };
    for (const detail of optionConflicts(asked)) {
      diagnostics.push(errorAt(undefined, "unsupported_run_option", "Unsupported run option", detail));
    }
    if (hasErrors(diagnostics)) return undefined;
    if (request.phase === "plan") return this.plan(request);
    if (request.phase === "apply") return this.apply(request);
    if (request.deployment?.republish) return this.republish(request.deployment.name);
    const prepared = await this.prepare(emptyState, undefined);
    if (!prepared) return undefined;
    if (request.deployment) findDeployment(prepared.surroundings.files, request.deployment.name, diagnostics);
    appendDiagnostics(diagnostics, await validateStack(prepared.environment));
    this.tools.lap("engine");
    return undefined;
  }

  private async plan(request: PlanRequest): Promise<Partial<Report> | undefined> {
    const { tools } = this;
    const { diagnostics } = tools;
    const prepared = await this.prepare(undefined, undefined);
    const given = prepared && (await this.inputs(prepared, request.deployment?.stable ?? {}));
    if (!prepared || !given) return undefined;
    const state = await tools.readState();
    const { deployment, inputs, stable } = given;
    if (deployment.import && state.objects.size === 0) {
      const detail = "The deployment sets import = true, and has no objects yet. Import its components' states first.";
      diagnostics.push(
        errorAt(deployment.range, "deployment_awaits_import", "The deployment is waiting for its state", detail),
      );
      return undefined;
    }
    const mode = deployment.destroy && request.mode === "normal" ? "destroy" : request.mode;
    if (mode !== request.mode) {
      diagnostics.push(
        warningAt(
          deployment.range,
          "deployment_destroys",
          "This plan is a destroy",
          "The deployment sets destroy = true.",
        ),
      );
    }

    const save = tools.startSaving();
    const { refresh, forget } = request;
    const { plan, diagnostics: found } = await planStack(prepared.environment, {
      state,
      inputs,
      mode,
      refresh,
      forget,
      adoptions: new Map(request.adoptions),
    });
    appendDiagnostics(diagnostics, found);
    tools.lap("engine");
    if (!plan) return undefined;

    const round = { plan, warnings: diagnostics, replans: request.deployment?.round ?? 0 };
    const verdict = await judgePlan(prepared.surroundings, deployment, round);
    const approval = verdict && {
      ...verdict,
      reasons: boundReasons(verdict.reasons.map((reason) => tools.redactor.text(reason))),
    };
    const merged = mergedPlan(plan);
    const publishes = prepared.surroundings.files.publishedOutputs.size > 0;
    return {
      saved: save({ plan: encodeStackPlan(plan, state), stack: true, modules: prepared.modules }),
      ...summarizePlan(merged),
      unread: merged.unread,
      remaining: remainingWork(merged, plan),
      deployment: { stable: mode === "destroy" ? {} : stable, publishes, approval },
    };
  }

  private async apply(request: ApplyRequest): Promise<Partial<Report> | undefined> {
    const { assignment, diagnostics } = this.tools;
    const saved = decodeSavedPlan(request.savedPlan);
    await this.tools.startProviders(this.directory, saved);
    const plan = decodeStackPlan(saved.plan, await this.tools.readState());
    const prepared = await this.prepare(priorState(plan), saved);
    if (prepared) restoreFiles(assignment.paths.bundle, saved.files);
    const given = prepared && (await this.inputs(prepared, {}));
    if (!prepared || !given) return undefined;
    const result = await applyStack(prepared.environment, { plan, inputs: given.inputs });
    appendDiagnostics(diagnostics, result.diagnostics);
    this.tools.lap("engine");
    if (hasErrors(diagnostics)) return undefined;

    const { name } = given.deployment;
    this.hooks.applied = { name, outputs: result.state.outputs };
    const publication = await this.publication(prepared.surroundings, name);
    return { deployment: { publication, destroyed: plan.root.mode === "destroy" } };
  }

  /** Needs the deployment files alone, and so no module and no provider. */
  private async republish(deployment: string): Promise<Partial<Report> | undefined> {
    const { tools, directory, hooks } = this;
    const { bundle } = tools.assignment.paths;
    const place = { source: new Package(bundle, bundle), path: join(bundle, directory) };
    const files = loadDeployments(place, tools.diagnostics);
    const equipment = await tools.equip(directory, { requirements: new Map(), state: emptyState }, undefined);
    if (!files || !equipment) return undefined;
    const publication = await this.publication({ ...equipment, files, hooks, applying: true }, deployment);
    return { deployment: { publication } };
  }

  private async publication(surroundings: DeploymentEnvironment, deployment: string): Promise<Publication> {
    const published = await publishOutputs(surroundings, deployment, this.tools.diagnostics);
    return { ...published, readings: [...this.hooks.deploymentReadings] };
  }

  /** Nothing if there is an error. A plan gives no `state`, since that may still be on its way. */
  private async prepare(state: State | undefined, saved: SavedPlan | undefined): Promise<Prepared | undefined> {
    const { tools, directory } = this;
    const { assignment, diagnostics } = tools;
    const workingDirectory = join(assignment.paths.bundle, directory);
    const modules = new ModuleInstaller(workingDirectory, assignment.limits, tools.agent, saved?.modules);
    const { loaded, diagnostics: found } = await loadStack({
      root: assignment.paths.bundle,
      directory,
      dialect: assignment.dialect,
      resolveModule: (call) => modules.install(call),
      prefetchModule: (call) => modules.prefetch(call),
    });
    // The plan has given the warnings of loading already.
    if (!saved || !loaded) appendDiagnostics(diagnostics, found);
    if (!loaded) return undefined;
    const { configuration, deployments: files } = loaded;
    for (const module of saved ? [] : configuration.stacks.flatMap((node) => [...node.modules.values()])) {
      appendDiagnostics(diagnostics, emptyModules(module, workingDirectory));
    }
    const equipment = await tools.equip(directory, { requirements: stackRequirements(configuration), state }, saved);
    return (
      equipment && {
        environment: { ...equipment, configuration },
        surroundings: { ...equipment, files, hooks: this.hooks, applying: saved !== undefined },
        modules: modules.installed,
      }
    );
  }

  /** The deployment's inputs win over what all deployments share, and the run's own variables over both. */
  private async inputs(
    { environment, surroundings }: Prepared,
    applied: StableDigests,
  ): Promise<{ deployment: Deployment; inputs: Map<string, InputValue>; stable: StableDigests } | undefined> {
    const { assignment, diagnostics, redactor } = this.tools;
    const deployment = findDeployment(surroundings.files, assignment.deployment?.name, diagnostics);
    if (!deployment) return undefined;
    const own = await deploymentInputs(surroundings, deployment, applied);
    appendDiagnostics(diagnostics, own.diagnostics);

    const { variables } = environment.configuration.root.stack;
    const root = {
      bundle: new Package(assignment.paths.bundle, assignment.paths.bundle),
      directory: environment.workingDirectory,
      variables,
    };
    const sources = inputSources(assignment);
    // A variable set that a store block reads is the workspace's too, and need not fit the stack's variables.
    const workspaceVariables = new Map([...(sources.workspaceVariables ?? [])].filter(([name]) => variables.has(name)));
    const gathered = [...gatherInputs(root, { ...sources, workspaceVariables }, diagnostics)];
    const ofRun = gathered.filter(([name]) => {
      const given = sources.variables?.get(name);
      return given !== undefined && (given.kind === "value" || given.text.trim() !== "null");
    });
    const inputs = new Map([...gathered, ...own.inputs, ...ofRun]);
    addSecrets(redactor, assignment, variables, inputs);
    return hasErrors(diagnostics)
      ? undefined
      : { deployment, inputs: maskStoredSecrets(assignment, variables, inputs), stable: own.stable };
  }
}
