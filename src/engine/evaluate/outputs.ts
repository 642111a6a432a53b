import { references } from "../../language/expressions/references.js";
import { convertToConstraint } from "../../language/expressions/type-constraint.js";
import { isAssumption } from "../../language/functions/assumptions.js";
import type { Expression } from "../../language/syntax/ast.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import {
  containsMark,
  deprecatedMark,
  ephemeralMark,
  sensitiveMark,
  withMarks,
  withoutMarkDeep,
} from "../../language/values/marks.js";
import { formatPath } from "../../language/values/path.js";
import { dynamicNull, dynamicValue, type Value } from "../../language/values/value.js";
import type { Output } from "../config/configuration.js";
import { INFINITY_REMEDY, pathOfInfinity } from "../objects/infinity.js";
import { evaluateConditions } from "./conditions.js";
import { useDeprecated } from "./deprecations.js";
import type { Evaluator } from "./evaluator.js";
import type { ModuleInstance } from "./instances.js";
import type { OutputNode } from "./nodes.js";
import { InstanceScope } from "./scope.js";

export async function evaluateOutput(
  evaluator: Evaluator,
  node: OutputNode,
  module: ModuleInstance,
  diagnostics: Diagnostic[],
): Promise<void> {
  const { output } = node;
  const scope = new InstanceScope(evaluator, module);
  if (output.preconditions.length > 0) {
    const address = module.qualify(`output.${output.name}`);
    const severity = evaluator.pass.goal === "observe" ? "warning" : "error";
    const failure = { code: "precondition_failed", summary: "Output precondition failed", severity, address } as const;
    const verdicts = await evaluateConditions(output.preconditions, scope, failure, diagnostics);
    if (!module.placeholder) evaluator.checks.record(node, address, verdicts);
    // A precondition is there to explain a failure better than the value's own error would.
    if (severity === "error" && [...verdicts.values()].some(({ status }) => status === "fail")) return;
  }

  const settled = module.caller ? undefined : evaluator.pass.settledOutputs?.get(output.name);
  // The plan may have known the value only by an assumption, which can be checked now.
  if (settled && makesAssumption(output.expression)) await scope.evaluate(output.expression, diagnostics);
  let value = settled ?? convertToType(output, await scope.evaluate(output.expression, diagnostics), diagnostics);
  if (output.deprecated !== undefined) value = withoutMarkDeep(value, "deprecated");
  value = useDeprecated(value, module.namespace, output.expression.range, diagnostics);
  const isRoot = module.caller === undefined;
  const problem = leakOf(output, value, isRoot) ?? (isRoot ? infinityIn(output, value) : undefined);
  if (problem) {
    diagnostics.push(problem);
    return;
  }
  if (output.sensitive) value = withMarks(value, sensitiveMark);
  if (output.ephemeral) value = withMarks(value, ephemeralMark);
  if (output.deprecated !== undefined && module.caller) {
    value = withMarks(
      value,
      deprecatedMark({ origin: module.namespace.prefix + output.name, message: output.deprecated }),
    );
  }
  module.values.set(node, value);
}

export function makesAssumption(expression: Expression): boolean {
  return references(expression).functions.some(isAssumption);
}

/** Gives a module instance its outputs in place of evaluating it. */
export function assumeOutputs(module: ModuleInstance, given: ReadonlyMap<string, Value>): void {
  for (const [name, node] of module.namespace.outputs) {
    const value = given.get(name) ?? dynamicNull;
    module.values.set(node, node.output.sensitive ? withMarks(value, sensitiveMark) : value);
  }
}

function convertToType(
  { constraint, expression, name, sensitive }: Output,
  value: Value,
  diagnostics: Diagnostic[],
): Value {
  if (!constraint) return value;
  const conversion = convertToConstraint(value, constraint);
  if (conversion.ok) return conversion.value;
  const { path, reason } = conversion.error;
  const where = path.length > 0 && !sensitive ? `at ${formatPath(path, name)}, ` : "";
  diagnostics.push(
    errorAt(
      expression.range,
      "invalid_output_value",
      "Invalid output value",
      `The value does not fit the output's type: ${where}${reason}.`,
    ),
  );
  return dynamicValue;
}

function infinityIn({ name, sensitive, expression }: Output, value: Value): Diagnostic | undefined {
  const path = pathOfInfinity(value);
  if (!path) return undefined;
  const detail = `There is an infinite number in ${formatPath(sensitive ? [] : path, `output.${name}`)}. ${INFINITY_REMEDY}`;
  return errorAt(expression.range, "infinite_number", "Value cannot be stored", detail);
}

function leakOf(output: Output, value: Value, isRoot: boolean): Diagnostic | undefined {
  if (isRoot && output.ephemeral) {
    return errorAt(
      output.range,
      "ephemeral_not_allowed",
      "Ephemeral output not allowed",
      "A root module's outputs are stored in the state.",
    );
  }
  if (containsMark(value, "ephemeral") && (isRoot || !output.ephemeral)) {
    const detail = isRoot
      ? "The value is ephemeral, but a root module's outputs are stored in the state."
      : "The value is ephemeral, so the output must set ephemeral = true.";
    return errorAt(output.expression.range, "ephemeral_not_allowed", "Ephemeral value not allowed", detail);
  }
  if (isRoot && !output.sensitive && containsMark(value, "sensitive")) {
    const detail =
      "The value is built from sensitive data. If it is meant to be an output, say so with sensitive = true.";
    return errorAt(output.range, "output_not_sensitive", "Output refers to sensitive values", detail);
  }
  return undefined;
}
