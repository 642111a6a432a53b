// The source code that a step shows.
import { operands } from "../../language/expressions/references.js";
import type { Expression } from "../../language/syntax/ast.js";
import { rangeText } from "../../language/syntax/source.js";
import { functionName, type Influence, isLiteral, staticKey } from "./influences.js";
import type { Planned } from "./planned.js";
import type { Key } from "./selection.js";

/** The items of an object or a tuple that is written out, by their keys. */
export function writtenItems(expression: Expression): Map<Key, Expression> {
  if (expression.kind === "parentheses") return writtenItems(expression.inner);
  if (expression.kind === "tuple") return new Map(expression.items.entries());
  const items = new Map<Key, Expression>();
  for (const { key, value } of expression.kind === "object" ? expression.items : []) {
    const name = staticKey(key);
    // A computed key may override any before it.
    if (name === undefined) items.clear();
    else items.set(name, value);
  }
  return items;
}

/** Goes from `{ a = { b = x } }` to `x` for the keys `a` and `b`, as far as the value is written out. */
export function narrow(expression: Expression, keys: readonly Key[]): { expression: Expression; depth: number } {
  const [key, ...rest] = keys;
  const item = key === undefined ? undefined : writtenItems(expression).get(key);
  if (!item) return { expression, depth: 0 };
  const inner = narrow(item, rest);
  return { ...inner, depth: inner.depth + 1 };
}

/**
 * The expression in one line, without its comments. Unless secrets are revealed, it keeps only the strings and numbers
 * that went into the value: `var.prod ? "a" : "b"` gives `var.prod ? "a" : …`. The others have passed no check for
 * secrets, since they are in no value.
 */
export function excerptOf(planned: Planned, expression: Expression, used: readonly Influence[]): string | undefined {
  const { file, start, end } = expression.range;
  if (file.confidential || planned.quotesSecret(rangeText(expression.range))) return undefined;
  const kept = new Set<Expression>(used.map((influence) => influence.expression));
  const inside = [...descendants(expression)];
  if (!planned.reveal && inside.some((each) => each.kind === "call" && functionName(each) === "sensitive"))
    return undefined;
  const literals = inside.filter((each) => isLiteral(each) && each.kind !== "bool" && each.kind !== "null");
  let text = "";
  let at = start;
  for (const literal of literals.sort((a, b) => a.range.start - b.range.start)) {
    const { range } = literal;
    // The parts of a JSON string with escapes have no exact place.
    if (range.file !== file || range.start < at || range.end > end) return undefined;
    const isShown = planned.reveal || kept.has(literal);
    text += withoutComments(file.text.slice(at, range.start)) + (isShown ? rangeText(range) : "…");
    at = range.end;
  }
  return (text + withoutComments(file.text.slice(at, end))).replace(/\s*\n\s*/g, " ").trim();
}

/** For the code between literals, where the only strings are the keys in `a["k"]`. */
function withoutComments(code: string): string {
  return code.replace(/(\["(?:[^"\\\n]|\\.)*"\])|\/\*[\s\S]*?\*\/|(?:#|\/\/).*/g, "$1");
}

function* descendants(expression: Expression): Generator<Expression> {
  yield expression;
  for (const child of childExpressions(expression)) if (child) yield* descendants(child);
}

function childExpressions(expression: Expression): readonly (Expression | undefined)[] {
  switch (expression.kind) {
    case "traversal":
      return [];
    case "access":
      return [expression.source];
    case "index":
      return [expression.collection, expression.key];
    case "splat":
      return [expression.source, expression.each];
    case "for":
      return [expression.collection, expression.key, expression.value, expression.condition];
    default:
      return operands(expression);
  }
}
