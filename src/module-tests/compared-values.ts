/**
 * What a condition was made of, for whoever reads why it failed:
 *
 *     length(var.zones) == 3  →  length(var.zones) is 2
 *                                var.zones is ["a", "b"]
 */
import { operands, references } from "../language/expressions/references.js";
import type { Expression } from "../language/syntax/ast.js";
import type { Diagnostic, ShownValue } from "../language/syntax/diagnostic.js";
import { rangeText } from "../language/syntax/source.js";
import { convert } from "../language/values/convert.js";
import { isConfidential, withMarks } from "../language/values/marks.js";
import { quoteText } from "../language/values/text.js";
import { types } from "../language/values/type.js";
import { dynamicNull, isMapping, isSequence, type Value } from "../language/values/value.js";

const MOST_ELEMENTS = 20;
const DEEPEST = 4;

export async function comparedValues(
  condition: Expression,
  evaluate: (expression: Expression, diagnostics: Diagnostic[]) => Promise<Value>,
): Promise<ShownValue[]> {
  const sides = sidesOf(condition).filter((side) => references(side).traversals.length > 0);
  const shown = new Map<string, ShownValue>();
  for (const expression of [...sides, ...references(condition).traversals.map(({ traversal }) => traversal)]) {
    const traversal = rangeText(expression.range).replace(/\s*\n\s*/g, " ");
    if (shown.has(traversal)) continue;
    const problems: Diagnostic[] = [];
    const value = await evaluate(expression, problems);
    // The condition may guard this part, as `try` does.
    if (problems.every(({ severity }) => severity !== "error"))
      shown.set(traversal, { traversal, statement: `is ${textOf(value, 0)}` });
  }
  return [...shown.values()];
}

/** The operands of the operators that the condition is made of. */
function sidesOf(expression: Expression): Expression[] {
  return isOperation(expression)
    ? operands(expression).flatMap((side) => (isOperation(side) ? sidesOf(side) : side))
    : [];
}

function isOperation(
  expression: Expression,
): expression is Extract<Expression, { kind: "binary" | "unary" | "parentheses" }> {
  return expression.kind === "binary" || expression.kind === "unary" || expression.kind === "parentheses";
}

/** Strings stay whole, so that the runner can find a secret in one before it shortens the text. */
function textOf(value: Value, depth: number): string {
  if (isConfidential(withMarks(dynamicNull, value.marks))) return "(sensitive value)";
  if (value.kind === "unknown") return "(known after apply)";
  if (value.kind === "string") return quoteText(value.value);
  const listed = <T>(items: readonly T[], show: (item: T) => string): string => {
    const first = items.slice(0, depth < DEEPEST ? MOST_ELEMENTS : 0).map(show);
    return [...first, ...(first.length < items.length ? [`… ${items.length - first.length} more`] : [])].join(", ");
  };
  // A list never equals a tuple, which is a common cause of a failure.
  const typed = (text: string): string => ("element" in value.type ? `to${value.kind}(${text})` : text);
  if (isSequence(value)) return typed(`[${listed(value.elements, (element) => textOf(element, depth + 1))}]`);
  if (isMapping(value)) {
    return typed(
      `{${listed([...value.entries], ([key, entry]) => `${quoteText(key)} = ${textOf(entry, depth + 1)}`)}}`,
    );
  }
  const text = convert(value, types.string);
  return text.ok && text.value.kind === "string" ? text.value.value : "null";
}
