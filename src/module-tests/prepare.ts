import type { InputValue } from "../engine/config/inputs.js";
import type { Embedder, Environment } from "../engine/environment.js";
import { appendDiagnostics, type Diagnostic } from "../language/syntax/diagnostic.js";
import { unmarkDeep } from "../language/values/marks.js";
import { objectValue, type Value } from "../language/values/value.js";
import { evaluateGivenValues } from "./given-values.js";
import { knownInPlan, type MockStyle } from "./mock-style.js";
import { Mocks } from "./mocks.js";
import { mapModules } from "./module-tree.js";
import { nearestOverride, overrideModules, overrideProblems } from "./overrides.js";
import { chooseProviders, RUN_VARIABLE, withProviders } from "./provider-blocks.js";
import { plainFunctions, RunVariables, unusedValues, type VariableContext } from "./variables.js";

/** A run block as the engine takes it. */
export interface PreparedRun {
  readonly environment: Environment;
  readonly inputs: ReadonlyMap<string, InputValue>;
  readonly mocks: Mocks;
  /** `var` and `run`, as assertions see them. */
  readonly names: ReadonlyMap<string, Value>;
}

export function prepareRun(context: VariableContext, style: MockStyle, diagnostics: Diagnostic[]): PreparedRun {
  const { environment: given, file, run, subject, outputs } = context;
  appendDiagnostics(diagnostics, [...run.problems, ...overrideProblems(run.overrides, [subject.configuration])]);
  const providers = chooseProviders(file, run, subject.configuration, diagnostics);
  const functions = plainFunctions(given);
  const modules = Array.from(new Map([...file.overrides.modules, ...run.overrides.modules]).values(), (override) => ({
    ...override,
    outputs: evaluateGivenValues(override.argument, functions, diagnostics),
  }));
  const configuration = overrideModules(
    mapModules(subject.configuration, ({ parent, module }) =>
      parent ? {} : { module: withProviders(module, providers, given.providers) },
    ),
    modules,
    diagnostics,
  );
  const observer = { event: given.observer.event.bind(given.observer), record: refuseJournal };
  const environment: Environment = { ...given, configuration, observer };

  const mockBlocks = providers.filter((provider) => provider.kind === "mock");
  for (const { overrides } of mockBlocks) appendDiagnostics(diagnostics, overrides.problems);
  const resources = new Map([...file.overrides.resources, ...run.overrides.resources]);
  const mocks = new Mocks(environment, mockBlocks, resources, (block) => {
    const values = objectValue(evaluateGivenValues(block?.argument, functions, diagnostics));
    // A provider's answer has no marks.
    given.conceal(values);
    return {
      ...style,
      values: new Map(Array.from(values.entries, ([name, value]) => [name, unmarkDeep(value)])),
      knownInPlan: knownInPlan(style, block?.during, run.command),
    };
  });
  const keyed = modules.filter(({ target }) => target.some(({ key }) => key !== undefined));
  const embedder: Embedder = {
    ...mocks.embedder,
    outputsOf: (address) => nearestOverride(keyed, ({ target }) => target, address)?.outputs,
  };

  appendDiagnostics(diagnostics, unusedValues(file, run, configuration.root.module.variables));
  const variables = new RunVariables(context, diagnostics);
  const inputs = variables.inputs(configuration.root.module.variables.keys());
  const earlier = objectValue(outputs);
  if (configuration.root.module.variables.has(RUN_VARIABLE)) {
    inputs.set(RUN_VARIABLE, { value: earlier, origin: "the earlier runs" });
  }
  const names = new Map([
    ["var", variables.forAssertions()],
    ["run", earlier],
  ]);
  return { environment: { ...environment, embedder }, inputs, mocks, names };
}

function refuseJournal(): Promise<void> {
  return Promise.reject(new Error("only an apply has a journal"));
}
