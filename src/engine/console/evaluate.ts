/**
 * Evaluates one expression in the root module, as `tofu console` does. It reads only what the expression leads to, and
 * no provider is configured: a resource's value is the state's or the plan's, and an ephemeral resource's is unknown.
 */
import { references } from "../../language/expressions/references.js";
import type { ScopeFunctions } from "../../language/expressions/scope.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { parseExpression } from "../../language/syntax/parse.js";
import { dynamicValue, type Value } from "../../language/values/value.js";
import type { InputValue } from "../config/inputs.js";
import type { Environment } from "../environment.js";
import { Evaluator } from "../evaluate/evaluator.js";
import type { Pass } from "../evaluate/pass.js";
import { demandReferences, ExtendedScope } from "../evaluate/root-view.js";
import { Session } from "../evaluate/session.js";
import type { Plan } from "../plan/plan.js";
import type { State } from "../state/state.js";
import { ConsoleObjects } from "./objects.js";
import { readerFor } from "./secrecy.js";

export interface ConsoleOptions {
  readonly expression: string;
  readonly state: State;
  /** With a plan, resources have the values that it plans. */
  readonly plan: Plan | undefined;
  /** A variable that has no value here and no default is unknown. */
  readonly inputs: ReadonlyMap<string, InputValue>;
  /** The configuration is an empty stand-in, so the state alone says which resources there are. */
  readonly withoutConfiguration: boolean;
  readonly mayReadSecrets: boolean;
  readonly secrets: readonly string[];
}

export async function evaluateInConsole(
  environment: Environment,
  options: ConsoleOptions,
): Promise<{ readonly value: Value; readonly diagnostics: readonly Diagnostic[] }> {
  const { expression, diagnostics: mistakes } = parseExpression({ name: "<expression>", text: options.expression });
  if (mistakes.length > 0) return { value: dynamicValue, diagnostics: mistakes };
  const objects = new ConsoleObjects(options.state, options.plan);
  const read = readerFor(options.secrets, { mayRead: options.mayReadSecrets });
  const names = new Map(
    Array.from(options.withoutConfiguration ? objects.names() : [], ([name, value]) => [name, read(value)]),
  );
  const session = new Session(environment);
  const evaluator = new Evaluator(session, consolePass(environment, options, objects, read));
  const { result, diagnostics } = await session.run(async () => {
    const found: Diagnostic[] = [];
    await demandReferences(evaluator, expression, names, () => true, found);
    const scope = new ConsoleScope(evaluator, names, options.mayReadSecrets);
    const value = found.length > 0 ? dynamicValue : await scope.evaluate(expression, found);
    const opensFile = references(expression).functions.some((name) => /^(core::)?(template)?file/.test(name));
    session.report(
      opensFile && !options.mayReadSecrets
        ? [errorAt(expression.range, "file_needs_secrets", "Files cannot be read here", FILES_DETAIL)]
        : found,
    );
    return value;
  });
  return { value: read(result), diagnostics: diagnostics.filter(({ severity }) => severity === "error") };
}

const FILES_DETAIL = 'A variable file may hold secrets, so an expression reads files only with the "secrets" scope.';

export function consolePass(
  { configuration }: Environment,
  { inputs, plan }: Pick<ConsoleOptions, "inputs" | "plan">,
  objects: ConsoleObjects,
  read: (value: Value) => Value,
): Pass {
  const unset = [...configuration.root.module.variables.values()].filter(
    ({ name, default: fallback }) => !inputs.has(name) && !fallback,
  );
  return {
    name: "plan",
    goal: "observe",
    toleratesUnknownInstances: true,
    planTimestamp: plan?.timestamp,
    inputs: new Map([
      ...inputs,
      ...unset.map(({ name }) => [name, { value: dynamicValue, origin: "the console" }] as const),
    ]),
    console: { valueOf: (node, module) => objects.valueOf(node, module), read },
  };
}

class ConsoleScope extends ExtendedScope {
  constructor(
    evaluator: Evaluator,
    names: ReadonlyMap<string, Value>,
    private readonly mayReadFiles: boolean,
  ) {
    super(evaluator, names);
  }

  /** A template can call a function that the expression does not name, so no directory is readable at all. */
  override get functions(): ScopeFunctions {
    const { context, ...others } = super.functions;
    return {
      ...others,
      context: { ...context, impureIsUnknown: false, ...(!this.mayReadFiles && { readableDirectories: [] }) },
    };
  }
}
