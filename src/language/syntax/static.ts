import type { Expression, ObjectItem, Traversal } from "./ast.js";
import { parseEmbeddedExpression } from "./fragment.js";

/** Where syntax is read instead of evaluated, a JSON string holds a native expression, as in `"list(string)"`. */
export function staticExpression(expression: Expression): Expression {
  return expression.kind === "json-string" ? parseEmbeddedExpression(expression.text, expression.range) : expression;
}

/** `true`, `false` and `null` count as names here, since `null` is also the name of a provider. */
export function staticTraversal(written: Expression): Traversal | undefined {
  const expression = staticExpression(written);
  const { range } = expression;
  switch (expression.kind) {
    case "traversal":
      return expression;
    case "bare-key":
      return expression.traversal;
    case "null":
      return { kind: "traversal", root: "null", steps: [], range };
    case "bool":
      return { kind: "traversal", root: String(expression.value), steps: [], range };
    case "access": {
      const source = staticTraversal(expression.source);
      return source && { ...source, steps: [...source.steps, ...expression.steps], range };
    }
    default:
      return undefined;
  }
}

export function staticKeyword(expression: Expression): string | undefined {
  const traversal = staticTraversal(expression);
  return traversal?.steps.length === 0 ? traversal.root : undefined;
}

export function staticList(expression: Expression): readonly Expression[] | undefined {
  return expression.kind === "tuple" ? expression.items : undefined;
}

export function staticMap(expression: Expression): readonly ObjectItem[] | undefined {
  return expression.kind === "object" ? expression.items : undefined;
}

/** For places that allow no references, such as defaults and variable files: JSON strings are text, not templates. */
export function literalExpression(expression: Expression): Expression {
  switch (expression.kind) {
    case "json-string":
      return { kind: "string", value: expression.text, range: expression.range };
    case "tuple":
      return { ...expression, items: expression.items.map(literalExpression) };
    case "object": {
      const items = expression.items.map(({ key, value }) => ({
        key: literalExpression(key),
        value: literalExpression(value),
      }));
      return { ...expression, items };
    }
    default:
      return expression;
  }
}
