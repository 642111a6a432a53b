import type { Configuration, Module, Output } from "../engine/config/configuration.js";
import { conflicts } from "../engine/dialect.js";
import type { InstanceKey, ModuleAddress } from "../engine/state/address.js";
import { references } from "../language/expressions/references.js";
import type { Expression } from "../language/syntax/ast.js";
import { type Diagnostic, errorAt, warningAt } from "../language/syntax/diagnostic.js";
import { literalExpression } from "../language/syntax/static.js";
import { didYouMean } from "../language/syntax/suggest.js";
import type { MockValues } from "../providers/mock/values.js";
import { mapModules, moduleAt, resourceAt } from "./module-tree.js";
import type { ModuleOverride, Overrides } from "./test-file.js";

type Steps = readonly { readonly name: string; readonly key?: InstanceKey }[];

/**
 * The override for an instance. A step without a key stands for every key, and one that names the key wins, from the
 * last step backwards. So for `module.m["x"].a.b[1]`, `module.m.a.b[1]` wins over `module.m["x"].a.b`, and that over
 * `module.m.a.b`.
 */
export function nearestOverride<T>(
  overrides: readonly T[],
  stepsOf: (override: T) => Steps,
  instance: Steps,
): T | undefined {
  const fits = (steps: Steps): boolean =>
    steps.length === instance.length &&
    steps.every(({ name, key }, at) => name === instance[at]?.name && (key === undefined || key === instance[at]?.key));
  const weight = (override: T): number =>
    stepsOf(override).reduce((sum, { key }, at) => sum + (key === undefined ? 0 : 2 ** at), 0);
  return overrides.filter((override) => fits(stepsOf(override))).sort((a, b) => weight(b) - weight(a))[0];
}

function callNames(address: ModuleAddress): string[] {
  return address.map(({ name }) => name);
}

/** The overrides' own problems, and one for each whose target none of the configurations declares. */
export function overrideProblems(overrides: Overrides, configurations: readonly Configuration[]): Diagnostic[] {
  const missing = [
    ...[...overrides.resources].filter(([, { target }]) => !configurations.some((each) => resourceAt(each, target))),
    ...[...overrides.modules].filter(
      ([, { target }]) => !configurations.some((each) => moduleAt(each, callNames(target))),
    ),
  ];
  const problemAt = configurations.some(({ dialect }) => conflicts.mocksAreStrict[dialect]) ? errorAt : warningAt;
  return [
    ...overrides.problems,
    ...missing.map(([address, { range }]) =>
      problemAt(
        range,
        "nothing_to_override",
        "Override target is not declared",
        `The module under test has no ${address} to override.`,
      ),
    ),
  ];
}

export interface OverriddenModule extends ModuleOverride {
  readonly outputs: MockValues;
}

/**
 * Empties each module of which every instance is overridden, so that it needs no provider. An override with a key is
 * left to `Embedder.outputsOf`.
 */
export function overrideModules(
  configuration: Configuration,
  overrides: readonly OverriddenModule[],
  diagnostics: Diagnostic[],
): Configuration {
  for (const { target, outputs, range } of overrides) {
    const declared = moduleAt(configuration, callNames(target))?.module.outputs;
    for (const name of outputs.keys()) {
      if (!declared || declared.has(name)) continue;
      const detail = `The module has no output "${name}", so its value is not used.${didYouMean(name, declared.keys())}`;
      diagnostics.push(warningAt(range, "nothing_to_override", "Override of an undeclared output", detail));
    }
  }
  return mapModules(configuration, ({ path, module }) => {
    const whole = nearestOverride(
      overrides,
      ({ target }) => target,
      path.map((name) => ({ name })),
    );
    return whole ? { module: hollowModule(module, whole, conflicts.mocksAreStrict[configuration.dialect]) } : {};
  });
}

/** It still takes its variables, but makes nothing. */
function hollowModule(
  module: Module,
  { argument, outputs: given, range }: OverriddenModule,
  validates: boolean,
): Module {
  const expressionOf = (name: string): Expression =>
    argument && given.has(name)
      ? {
          kind: "access",
          source: literalExpression(argument.expression),
          steps: [{ kind: "attribute", name, range }],
          range,
        }
      : { kind: "null", range };
  const variables = Array.from(module.variables, ([name, variable]) => {
    const validations = variable.validations.filter(
      ({ condition, errorMessage }) =>
        validates &&
        [condition, errorMessage].every((expression) =>
          references(expression).traversals.every(({ traversal }) => traversal.root === "var"),
        ),
    );
    return [name, { ...variable, validations }] as const;
  });
  const outputs = Array.from(module.outputs, ([name, output]): [string, Output] => [
    name,
    { ...output, expression: expressionOf(name), dependsOn: [], preconditions: [] },
  ]);
  return {
    ...module,
    variables: new Map(variables),
    outputs: new Map(outputs),
    locals: new Map(),
    calls: new Map(),
    resources: new Map(),
    actions: new Map(),
    providers: new Map(),
    checks: new Map(),
    moved: [],
    removed: [],
  };
}
