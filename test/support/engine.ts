// Takes conformance steps on the engine in this process: no HTTP, no database and no runner.

import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../src/base/thrown.js";
import type { Progress } from "../../src/engine/apply/status.js";
import type { InputValue } from "../../src/engine/config/inputs.js";
import { loadConfiguration } from "../../src/engine/config/load.js";
import { providerRequirements } from "../../src/engine/config/requirements.js";
import { apply, validate } from "../../src/engine/engine.js";
import type { Environment } from "../../src/engine/environment.js";
import type { EngineEvent, Observer } from "../../src/engine/observer.js";
import type { Plan } from "../../src/engine/plan/plan.js";
import { writePlanJson } from "../../src/engine/render/plan-json.js";
import { formatInstance } from "../../src/engine/state/address.js";
import { readStateDocument } from "../../src/engine/state/document-reader.js";
import { writeStateDocument } from "../../src/engine/state/document-writer.js";
import { applyEdits } from "../../src/engine/state/edits.js";
import { emptyState, type State, type StateEdit } from "../../src/engine/state/state.js";
import { type Diagnostic, errorAt, hasErrors } from "../../src/language/syntax/diagnostic.js";
import { toDocument } from "../../src/language/syntax/diagnostic-document.js";
import { loadTestsToValidate } from "../../src/module-tests/validate.js";
import { builtinProvider } from "../../src/providers/builtin/provider.js";
import { readSchema } from "../../src/providers/plugin/schema.js";
import { fetchSchemaBytes, SCHEMA_FORMAT } from "../../src/providers/plugin/schema-bytes.js";
import { BUILTIN_PROVIDER, type ProviderFactory } from "../../src/providers/provider.js";
import { builtinProvisioners } from "../../src/providers/provisioners/table.js";
import { type Need, providerNeeds, type Surroundings } from "../../src/runner/providers.js";
import { readSourceSettings } from "../../src/sources/settings.js";
import { openSources, type Sources } from "../../src/sources/sources.js";
import {
  type ExecutionGraph,
  importedState,
  type Phase,
  type PlanJson,
  parseExactJson,
  type StepOptions,
  type StepResult,
  type Workspace,
} from "../conformance/workspace.js";
import { checkOutcomes } from "./outcomes.js";
import { planBothWays, RememberingPlanner, throughCodec } from "./plan-comparison.js";
import { cacheDirectory } from "./plinth.js";
import { pluginFactory } from "./plugin.js";
import { temporaryDirectory } from "./temporary.js";
import { providerMirror } from "./toolchain.js";

const SILENT: Observer = { event: () => {}, record: async () => {} };

let sources: Promise<Sources> | undefined;

/** The plan goes through its codec, and the state through version 4, as they do between a service's runs. */
export function engineWorkspace(): Workspace {
  let stateText: string | undefined;
  const planner = new RememberingPlanner();
  return {
    async step(step) {
      stateText = importedState(step) ?? stateText;
      const state = stateText ? readStateDocument(Buffer.from(stateText)).state : emptyState;
      const root = temporaryDirectory(step.files);
      try {
        const result = await takeStep(root, step.options, state, planner);
        stateText = result.stateText ?? stateText;
        return result;
      } finally {
        rmSync(root, { recursive: true });
      }
    },
  };
}

async function takeStep(
  root: string,
  options: StepOptions,
  state: State,
  planner: RememberingPlanner,
): Promise<StepResult> {
  const { diagnostics, environment, inputs } = await prepare(root, options, state);
  if (!environment) return verdict("plan", diagnostics);
  if (options.validate) {
    const tests = await loadTestsToValidate({ root });
    return verdict("plan", [...diagnostics, ...tests.diagnostics, ...(await validate(environment))]);
  }

  const {
    invoke,
    mode = invoke ? "refresh-only" : "normal",
    refresh = true,
    targets = [],
    excludes = [],
    replace = [],
  } = options;
  const planned = await planBothWays(
    planner,
    environment,
    { state, inputs, mode, refresh, targets, excludes, replace, invoke, forget: false },
    options.env,
  );
  if (!planned.plan) return verdict("plan", [...diagnostics, ...planned.diagnostics]);
  const saved = throughCodec(planned.plan, state);
  const planJson = parseExactJson<PlanJson>([...writePlanJson(saved, { reveal: true })].join(""));
  if (options.apply === false) return { plan: planJson };

  const events: EngineEvent[] = [];
  const edits: (readonly StateEdit[])[] = [];
  const progress: Progress[] = [];
  const observer: Observer = {
    event: (event) => events.push(event),
    async record(entry) {
      progress.push(...(entry.progress ?? []));
      if (entry.kind !== "intent") edits.push(entry.edits);
    },
  };
  const applied = await apply({ ...environment, observer }, { plan: saved, inputs });
  const stateText = writeState(applied.state);
  // A service keeps only the journal.
  if (writeState(applyEdits(state, edits.flat())) !== stateText) {
    throw new Error("The journal does not lead to the state that the apply returned.");
  }
  checkOutcomes(saved, progress, applied);
  return {
    ...verdict("apply", applied.diagnostics),
    plan: planJson,
    state: parseExactJson(stateText),
    stateText,
    events,
    graph: namedGraph(saved),
  };
}

async function prepare(
  root: string,
  { directory = ".", variables = {}, env = {} }: StepOptions,
  state: State,
): Promise<{ diagnostics: Diagnostic[]; environment?: Environment; inputs: ReadonlyMap<string, InputValue> }> {
  const given = Object.entries(variables).filter(([, value]) => value !== null);
  const loaded = await loadConfiguration({
    root,
    directory,
    workspace: "default",
    inputs: {
      env: new Map(Object.entries(env)),
      varFiles: [],
      workspaceVariables: new Map(),
      variables: new Map(given.map(([name, value]) => [name, { kind: "json", text: JSON.stringify(value) }])),
    },
    resolveModule: () => Promise.reject(new Error("Only local modules can be used here.")),
  });
  const { configuration, inputs } = loaded;
  const diagnostics = [...loaded.diagnostics];
  if (!configuration || hasErrors(diagnostics)) return { diagnostics, inputs };

  const surroundings: Surroundings = {
    workingDirectory: join(root, directory),
    readableDirectories: [root],
    env: { PATH: process.env.PATH ?? "", CHECKPOINT_DISABLE: "1", AWS_EC2_METADATA_DISABLED: "true", ...env },
  };
  const readWorkspaceOutputs = (): Promise<never> => Promise.reject(new Error("There are no other workspaces."));
  const providers = new Map([[BUILTIN_PROVIDER, builtinProvider({ ...surroundings, readWorkspaceOutputs })]]);
  for (const need of providerNeeds(providerRequirements(configuration), state, () => undefined)) {
    await findPlugin(need, surroundings, await mirrorSources()).then(
      (factory) => providers.set(need.wish.source, factory),
      (error) =>
        diagnostics.push(errorAt(need.range, "source_unavailable", "Provider not available", messageOf(error))),
    );
  }
  if (hasErrors(diagnostics)) return { diagnostics, inputs };

  const environment: Environment = {
    configuration,
    providers,
    provisioners: builtinProvisioners(surroundings),
    workingDirectory: surroundings.workingDirectory,
    readableDirectories: [root],
    homeDirectory: root,
    workspace: "default",
    providerInputs: new Map(),
    parallelism: 10,
    observer: SILENT,
    signal: new AbortController().signal,
  };
  return { diagnostics, environment, inputs };
}

function mirrorSources(): Promise<Sources> {
  const env = { PLINTH_PROVIDER_MIRROR: providerMirror(), PLINTH_OFFLINE: "1" };
  sources ??= openSources(readSourceSettings(env, join(cacheDirectory, "engine")));
  return sources;
}

async function findPlugin(
  { wish }: Need,
  surroundings: Surroundings,
  { provider, cache }: Sources,
): Promise<ProviderFactory> {
  const { executable, checksum } = await provider(wish);
  const schema = await cache.share(`${SCHEMA_FORMAT} ${checksum}`, () => fetchSchemaBytes(executable));
  return pluginFactory({ ...surroundings, address: wish.source, executable, schema: readSchema(readFileSync(schema)) });
}

function verdict(phase: Phase, diagnostics: readonly Diagnostic[]): StepResult {
  return hasErrors(diagnostics) ? { failed: phase, diagnostics: diagnostics.map(toDocument) } : {};
}

function writeState(state: State): string {
  return [...writeStateDocument({ lineage: "00000000-0000-0000-0000-000000000000", serial: 1, state })].join("");
}

function namedGraph({ graph, changes }: Plan): ExecutionGraph {
  const names = graph.map((step, index) => {
    const change = step.kind === "operation" ? changes[step.change] : undefined;
    if (step.kind !== "operation" || !change || step.action === "forget") return `step ${index}`;
    const address = formatInstance(change.address);
    if (step.action !== "delete") return address;
    return change.deposed ? `${address} (destroy deposed ${change.deposed})` : `${address} (destroy)`;
  });
  return Object.fromEntries(graph.map((step, index) => [names[index], step.after.map((earlier) => names[earlier])]));
}
