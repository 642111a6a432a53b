// Evaluates an expression as a validation, a plan and an apply would, without an engine.
import { evaluate } from "../../../src/language/expressions/evaluate.js";
import { type ScopeFunctions, variablesScope } from "../../../src/language/expressions/scope.js";
import { type Diagnostic, hasErrors } from "../../../src/language/syntax/diagnostic.js";
import { parseExpression } from "../../../src/language/syntax/parse.js";
import { markPaths, pathsWithMark, sensitiveMark, unmarkDeep } from "../../../src/language/values/marks.js";
import { dynamicValue, objectValue, unknownValue, type Value } from "../../../src/language/values/value.js";
import { decodeValue } from "../../../src/providers/plugin/decode-value.js";
import { encodeValue } from "../../../src/providers/plugin/encode-value.js";
import { LATER } from "./fixture.js";
import { describe, type Outcome } from "./outcome.js";

export function ourEvaluator(directory: string): (text: string) => Outcome {
  const functionsAt = (planTimestamp: string | undefined): ScopeFunctions => ({
    context: {
      workingDirectory: directory,
      homeDirectory: directory,
      readableDirectories: [directory],
      planTimestamp,
      impureIsUnknown: true,
      impure: (compute) => compute(),
    },
    providerFunction: () => undefined,
  });
  const [validating, planning] = [functionsAt(undefined), functionsAt(new Date().toISOString())];
  const later = saved(evaluateWith(LATER, dynamicValue, planning) ?? dynamicValue);

  return (text) => {
    try {
      const planned =
        evaluateWith(text, dynamicValue, validating) && evaluateWith(text, unknownValue(later.type), planning);
      if (planned === undefined) return { planned: "error" };
      const applied = evaluateWith(text, later, planning);
      return { planned: describe(saved(planned)), applied: applied === undefined ? "error" : describe(saved(applied)) };
    } catch (error) {
      return { planned: `crash: ${error instanceof Error ? error.stack : error}` };
    }
  };
}

function evaluateWith(text: string, later: Value, functions: ScopeFunctions): Value | undefined {
  const parsed = parseExpression({ name: "generated.tf", text: `(${text})` });
  const diagnostics: Diagnostic[] = [...parsed.diagnostics];
  const scope = variablesScope(new Map([["local", objectValue([["later", later]])]]), functions);
  const value = evaluate(parsed.expression, scope, diagnostics);
  return hasErrors(diagnostics) ? undefined : value;
}

/** A plan file changes the precision of numbers, and the reference's values have all been through one. */
function saved(value: Value): Value {
  const bare = decodeValue(encodeValue(unmarkDeep(value), value.type), value.type);
  return markPaths(bare, pathsWithMark(value, "sensitive"), sensitiveMark);
}
