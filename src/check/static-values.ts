import type { ModuleNode, Repetition } from "../engine/config/configuration.js";
import { type EarlyEnvironment, EarlyEvaluator } from "../engine/config/early.js";
import { expand } from "../engine/evaluate/expand.js";
import type { FunctionContext } from "../language/functions/function.js";
import type { Expression } from "../language/syntax/ast.js";
import type { Diagnostic } from "../language/syntax/diagnostic.js";
import { unmarkDeep } from "../language/values/marks.js";
import type { Value } from "../language/values/value.js";

/** A run's home directory is never inside its bundle. */
export const homeDirectory = "/plinth/home";

export function earlyEvaluator(
  inputs: EarlyEnvironment["inputs"],
  places: Pick<FunctionContext, "workingDirectory" | "readableDirectories">,
  settings: Pick<EarlyEnvironment, "workspace" | "laterIsUnknown"> = { workspace: "default" },
): EarlyEvaluator {
  return new EarlyEvaluator({
    inputs,
    ...settings,
    context: { ...places, homeDirectory, planTimestamp: undefined, impureIsUnknown: true, impure: (run) => run() },
  });
}

/** What one module call's expressions give with the defaults and the variable files. All else is unknown. */
export class StaticValues {
  constructor(
    private readonly early: EarlyEvaluator,
    readonly node: ModuleNode,
  ) {}

  value(expression: Expression): Value {
    return unmarkDeep(this.early.evaluate(expression, this.node, []));
  }

  /** They include a complaint about each reference to a resource, which the caller must pass over. */
  problems(expression: Expression): Diagnostic[] {
    const problems: Diagnostic[] = [];
    this.early.evaluate(expression, this.node, problems);
    return problems;
  }

  /** Whether one of these, or one of the module calls above, is known to have no instances. */
  isSwitchedOff(repetitions: readonly Repetition[]): boolean {
    if (repetitions.some((repetition) => this.isEmpty(repetition))) return true;
    const { parent, call } = this.node;
    return parent && call ? new StaticValues(this.early, parent).isSwitchedOff([call.repetition]) : false;
  }

  private isEmpty(repetition: Repetition): boolean {
    if (repetition.kind === "single") return false;
    const options = { mustBeKnown: false, acceptsSequences: true, admits: (count: number) => count === 0 };
    return expand(repetition, this.value(repetition.expression), options, []).known;
  }
}
