// What releases after the reference have corrected. Plinth follows them, so there the reference is no judge.
// test/conformance/unrecorded holds the right answers.
import type { Expression } from "../../../src/language/syntax/ast.js";
import { parseExpression } from "../../../src/language/syntax/parse.js";
import type { Outcome } from "./outcome.js";

/** Whether the disagreement is a correction. `text` has been shrunk, so all its parts agree. */
export function isCorrected(text: string, wanted: Outcome, ours: (text: string) => Outcome): boolean {
  const { expression } = parseExpression({ name: "generated.tf", text });
  const valuesOf = ({ range }: Expression): string[] => Object.values(ours(text.slice(range.start, range.end)));
  const isNull = (part: Expression): boolean => holds(`(${text.slice(part.range.start, part.range.end)}) == null`);
  const holds = (condition: string): boolean => isSame(ours(`nonsensitive(${condition})`), ours("true"));
  if (expression.kind === "parentheses") {
    return isCorrected(text.slice(expression.inner.range.start, expression.inner.range.end), wanted, ours);
  }
  if (expression.kind === "binary") {
    const { first, rest } = expression;
    const compares = rest.some(({ operator }) => operator === "==" || operator === "!=");
    const unmarked = (outcome: Outcome): string =>
      Object.values(outcome)
        .join()
        .replace(/sensitive|[()]/g, "");
    const operands = [first, ...rest.map(({ operand }) => operand)];
    return compares && operands.some(isNull) && unmarked(wanted) === unmarked(ours(text));
  }
  if (expression.kind !== "call" || !Object.values(wanted).includes("error")) return false;
  const [first, ...others] = expression.args;
  switch (expression.name.replace(/^core::/, "")) {
    case "contains":
      return others.some(isNull);
    case "cidrsubnets":
      return others.some(({ range }) => holds(`(${text.slice(range.start, range.end)}) > 32`));
    case "yamldecode":
      return first !== undefined && valuesOf(first).some((value) => value.includes("<<"));
    default:
      return false;
  }
}

function isSame(a: Outcome, b: Outcome): boolean {
  return (a.applied ?? a.planned) === (b.applied ?? b.planned);
}
