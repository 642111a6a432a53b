import { evaluate } from "../../../src/language/expressions/evaluate.js";
import { type Scope, unresolved } from "../../../src/language/expressions/scope.js";
import { type Diagnostic, errorAt, hasErrors } from "../../../src/language/syntax/diagnostic.js";
import { parseExpression } from "../../../src/language/syntax/parse.js";
import { type Json, stringifyJson } from "../../../src/language/values/json.js";
import { typeToJson, valueToJson } from "../../../src/language/values/json-value.js";
import { stepSelector, ValueError } from "../../../src/language/values/path.js";
import { unknownValue, type Value } from "../../../src/language/values/value.js";
import { walk } from "../../../src/language/values/walk.js";
import { readCorrected } from "../../conformance/corrections.js";
import type { ExpressionResult } from "../../conformance/expressions.js";
import { parseExactJson } from "../../conformance/workspace.js";
import { evaluateText, functions } from "./support.js";

export function readRecording(path: string): (ExpressionResult & { readonly expression: string })[] {
  return [...(readCorrected(path).expressions ?? [])];
}

const later = evaluateText(`{
  string = "later", number = 7, bool = true, object = { a = 1, b = "x" }
  list = tolist(["a", "b"]), set = toset(["a", "b"]), map = tomap({ a = 1, b = 2 })
}`);

/** What a plan and its apply make of an expression, without an engine. */
export function outcomeOf(text: string): ExpressionResult {
  const planned = evaluateWith(text, unknownValue(later.type));
  if (planned === undefined) return { error: "plan" };
  const unknown = unknownPaths(planned);
  const applied = unknown.length === 0 ? planned : evaluateWith(text, later);
  if (applied === undefined) return { error: "apply" };
  try {
    const value = plain(valueToJson(applied));
    return { value, type: plain(typeToJson(applied.type)), ...(unknown.length > 0 && { unknown }) };
  } catch (error) {
    if (error instanceof ValueError) return { error: unknown.length > 0 ? "apply" : "plan" };
    throw error;
  }
}

function evaluateWith(text: string, laterValue: Value): Value | undefined {
  const parsed = parseExpression({ name: "test.tf", text: `${text}\n` });
  const diagnostics: Diagnostic[] = [...parsed.diagnostics];
  const value = evaluate(parsed.expression, scopeWith(laterValue), diagnostics);
  return hasErrors(diagnostics) ? undefined : value;
}

function scopeWith(value: Value): Scope {
  return {
    resolve({ root, steps: [step], range }, diagnostics) {
      if (root === "local" && step?.kind === "attribute" && step.name === "later") return { value, stepsUsed: 1 };
      diagnostics.push(errorAt(range, "invalid_reference", "Invalid reference", "Only local.later is declared."));
      return unresolved;
    },
    functions,
  };
}

function plain(json: Json): unknown {
  return parseExactJson(stringifyJson(json));
}

function unknownPaths(value: Value): string[] {
  const paths: string[] = [];
  walk(value, (inner, path) => {
    if (inner.kind === "unknown") paths.push(`.${path.map(stepSelector).join(".")}`);
    return true;
  });
  return paths.sort();
}
