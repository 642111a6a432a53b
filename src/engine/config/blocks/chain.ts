import type { Expression } from "../../../language/syntax/ast.js";
import { staticExpression } from "../../../language/syntax/static.js";
import type { ReplaceTrigger } from "../configuration.js";

export type ChainStep = ReplaceTrigger["steps"][number];

/** Reads a reference whose indexes may be computed. Its root becomes the first step. */
export function readChain(written: Expression): ChainStep[] | undefined {
  const expression = staticExpression(written);
  switch (expression.kind) {
    case "traversal":
      return [{ kind: "attribute", name: expression.root, range: expression.range }, ...expression.steps];
    case "access":
      return readChain(expression.source)?.concat(expression.steps);
    case "index":
      return readChain(expression.collection)?.concat({ kind: "expression", key: expression.key });
    default:
      return undefined;
  }
}

export function nameOf(step: ChainStep | undefined): string | undefined {
  return step?.kind === "attribute" ? step.name : undefined;
}

const OTHER_ROOTS = [
  "var",
  "local",
  "module",
  "data",
  "ephemeral",
  "count",
  "each",
  "path",
  "self",
  "terraform",
  "tofu",
];

/** Splits `TYPE.NAME` or `resource.TYPE.NAME` off the front. */
export function splitManagedResource(
  steps: readonly ChainStep[],
): { readonly type: string; readonly name: string; readonly rest: readonly ChainStep[] } | undefined {
  const start = nameOf(steps[0]) === "resource" ? 1 : 0;
  const type = nameOf(steps[start]);
  const name = nameOf(steps[start + 1]);
  if (type === undefined || name === undefined || (start === 0 && OTHER_ROOTS.includes(type))) return undefined;
  return { type, name, rest: steps.slice(start + 2) };
}
