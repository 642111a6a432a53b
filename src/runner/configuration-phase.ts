import { join } from "node:path";
import type { InputValue } from "../engine/config/inputs.js";
import { type LoadOptions, loadConfiguration } from "../engine/config/load.js";
import { requirementsOfAll } from "../engine/config/requirements.js";
import { apply, plan, query, validate } from "../engine/engine.js";
import type { Environment } from "../engine/environment.js";
import { decodePlan, encodePlan } from "../engine/plan/codec.js";
import type { Plan } from "../engine/plan/plan.js";
import { summarizePlan } from "../engine/render/summary.js";
import { emptyState, type State } from "../engine/state/state.js";
import { appendDiagnostics, hasErrors } from "../language/syntax/diagnostic.js";
import { noMarks, onlyMask, withMarks } from "../language/values/marks.js";
import type { Subject } from "../module-tests/load.js";
import { loadTestsToValidate, validateHelpers } from "../module-tests/validate.js";
import { sensitiveVariables } from "../protocol/input-names.js";
import type { ApplyRequest, PlanRequest, ValidateRequest } from "../protocol/phase.js";
import { decodeSavedPlan, type SavedPlan } from "../protocol/saved-plan.js";
import type { Report } from "./calls.js";
import { adviseDeferral } from "./deferral-advice.js";
import {
  addProviderSecrets,
  addSecrets,
  inputSources,
  maskStoredSecrets,
  readProviderInputs,
  withheldInVain,
} from "./inputs.js";
import { emptyModules, ModuleInstaller } from "./modules.js";
import type { PhaseTools } from "./phase-tools.js";
import { remainingWork } from "./remaining-work.js";
import type { Reporter } from "./reporter.js";
import { restoreFiles } from "./written-files.js";

interface Prepared {
  readonly environment: Environment;
  readonly inputs: ReadonlyMap<string, InputValue>;
  readonly modules: SavedPlan["modules"];
  /** In a validation, the modules that its test files run. */
  readonly helpers: readonly Subject[];
}

/** What an apply takes from its plan instead of choosing it again. */
type Planned = Pick<SavedPlan, "providers" | "modules"> & Pick<Plan, "variables">;

/** One phase of a run whose directory holds a root module. */
export class ConfigurationPhase {
  constructor(
    private readonly tools: PhaseTools,
    private readonly reporter: Reporter,
    private readonly directory: string,
  ) {}

  async run(request: ValidateRequest | PlanRequest | ApplyRequest): Promise<Partial<Report> | undefined> {
    if (request.phase === "plan") return this.plan(request);
    await (request.phase === "apply" ? this.apply(request) : this.validate());
    return undefined;
  }

  private async validate(): Promise<void> {
    const prepared = await this.prepare(emptyState, undefined);
    if (!prepared) return;
    appendDiagnostics(this.tools.diagnostics, await validate(prepared.environment));
    appendDiagnostics(this.tools.diagnostics, await validateHelpers(prepared.helpers, prepared.environment));
    this.tools.lap("engine");
  }

  private async plan(request: PlanRequest): Promise<Partial<Report> | undefined> {
    const prepared = await this.prepare(undefined, undefined);
    if (!prepared) return undefined;
    const state = await this.tools.readState();
    const save = this.tools.startSaving();
    const { mode, refresh, targets, excludes, replace, forget } = request;
    const adoptions = new Map(request.adoptions);
    const options = { state, inputs: prepared.inputs, mode, refresh, targets, excludes, replace, forget, adoptions };
    const result = request.query
      ? await query(prepared.environment, { ...options, generateConfig: request.generateConfig ?? false })
      : await plan(prepared.environment, {
          ...options,
          invoke: request.invoke,
          deferral: request.defer ? "allowed" : undefined,
        });
    appendDiagnostics(this.tools.diagnostics, request.defer ? result.diagnostics : adviseDeferral(result.diagnostics));
    this.tools.lap("engine");
    if (!result.plan) return undefined;
    // The agent stores the last events while the plan is encoded.
    await this.reporter.sent();
    const saved = save({ plan: encodePlan(result.plan, state), modules: prepared.modules });
    const { backend, unread } = result.plan;
    return { saved, ...summarizePlan(result.plan), backend, unread, remaining: remainingWork(result.plan, request) };
  }

  private async apply(request: ApplyRequest): Promise<void> {
    const saved = decodeSavedPlan(request.savedPlan);
    await this.tools.startProviders(this.directory, saved);
    const planned = decodePlan(saved.plan, await this.tools.readState());
    const prepared = await this.prepare(planned.priorState, { ...saved, variables: planned.variables });
    if (!prepared) return;
    restoreFiles(this.tools.assignment.paths.bundle, saved.files);
    // The plan may be older than the flag that makes a variable sensitive.
    const variables = new Map(planned.variables);
    for (const [name, value] of variables) {
      variables.set(name, withMarks(value, onlyMask(prepared.inputs.get(name)?.value.marks ?? noMarks)));
    }
    const result = await apply(prepared.environment, { plan: { ...planned, variables }, inputs: prepared.inputs });
    appendDiagnostics(this.tools.diagnostics, result.diagnostics);
    this.tools.lap("engine");
  }

  /** Nothing if there is an error. A plan gives no `state`, since that may still be on its way. */
  async prepare(state: State | undefined, saved: Planned | undefined): Promise<Prepared | undefined> {
    const { tools, directory } = this;
    const { assignment, diagnostics, redactor, agent } = tools;
    const { paths, limits, workspace } = assignment;
    const providerInputs = readProviderInputs(assignment.providerInputs);
    addProviderSecrets(redactor, providerInputs);
    const workingDirectory = join(paths.bundle, directory);

    const modules = new ModuleInstaller(workingDirectory, limits, agent, saved?.modules);
    const options: LoadOptions = {
      root: paths.bundle,
      directory,
      dialect: assignment.dialect,
      workspace,
      inputs: inputSources(assignment, saved?.variables),
      ...(assignment.phase === "plan" && { query: assignment.query, generateConfig: assignment.generateConfig }),
      storedSecrets: sensitiveVariables(assignment),
      resolveModule: (call) => modules.install(call),
      prefetchModule: (call) => modules.prefetch(call),
    };
    const loaded = await loadConfiguration(options);
    const { configuration, inputs } = loaded;
    // The plan has given the warnings of loading already.
    if (!saved || hasErrors(loaded.diagnostics)) appendDiagnostics(diagnostics, loaded.diagnostics);
    if (configuration && !saved) appendDiagnostics(diagnostics, emptyModules(configuration, workingDirectory));
    if (!configuration) return undefined;
    const { variables } = configuration.root.module;
    if (assignment.phase === "plan") appendDiagnostics(diagnostics, withheldInVain(assignment, variables));
    addSecrets(redactor, assignment, variables, inputs);
    const readsTests = assignment.phase === "validate" && !assignment.noTests;
    const tests = readsTests
      ? await loadTestsToValidate({ ...options, testDirectory: assignment.testDirectory })
      : undefined;
    appendDiagnostics(diagnostics, tests?.diagnostics ?? []);
    const helpers = tests?.helpers ?? [];
    const requirements = requirementsOfAll([configuration, ...helpers.map((helper) => helper.configuration)]);
    const equipment = await tools.equip(directory, { requirements, state, encryption: loaded.encryption }, saved);
    if (!equipment) return undefined;
    const holdsSecret = (text: string): boolean => redactor.text(text) !== text;
    return {
      environment: { ...equipment, configuration, workspace, providerInputs, holdsSecret },
      inputs: maskStoredSecrets(assignment, variables, inputs),
      modules: modules.installed,
      helpers,
    };
  }
}
