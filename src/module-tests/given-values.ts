// The `defaults`, `values` and `outputs` of mocks and overrides. They can call functions, but read no names.
import { evaluate } from "../language/expressions/evaluate.js";
import { references } from "../language/expressions/references.js";
import { constantScope, type ScopeFunctions } from "../language/expressions/scope.js";
import type { Attribute } from "../language/syntax/ast.js";
import { type Diagnostic, errorAt } from "../language/syntax/diagnostic.js";
import { literalExpression } from "../language/syntax/static.js";
import { withMarks } from "../language/values/marks.js";
import { isMapping } from "../language/values/value.js";
import { type MockValues, noMockValues } from "../providers/mock/values.js";

/** Finds the mistakes that show without a run. A function such as `file` needs one. */
export function checkGivenValues(argument: Attribute, diagnostics: Diagnostic[]): void {
  const { functions, traversals } = references(literalExpression(argument.expression));
  if (functions.length === 0) evaluateGivenValues(argument, undefined, diagnostics);
  else for (const { traversal } of traversals) constantScope.resolve(traversal, diagnostics);
}

export function evaluateGivenValues(
  argument: Attribute | undefined,
  functions: ScopeFunctions | undefined,
  diagnostics: Diagnostic[],
): MockValues {
  if (!argument) return noMockValues;
  const { name, expression } = argument;
  const value = evaluate(literalExpression(expression), { ...constantScope, functions }, diagnostics);
  if (isMapping(value))
    return new Map(Array.from(value.entries, ([key, entry]) => [key, withMarks(entry, value.marks)]));
  if (value.kind !== "unknown") {
    diagnostics.push(
      errorAt(expression.range, "unsuitable_type", "Unsuitable value type", `"${name}" must be an object.`),
    );
  }
  return noMockValues;
}
