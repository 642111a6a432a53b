import type { Attribute } from "../../language/syntax/ast.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { staticKeyword } from "../../language/syntax/static.js";

/** The first choice is the default. */
export function readKeyword<Choice extends string>(
  argument: Attribute | undefined,
  choices: readonly [Choice, Choice],
  diagnostics: Diagnostic[],
): Choice {
  if (!argument) return choices[0];
  const chosen = choices.find((choice) => choice === staticKeyword(argument.expression));
  if (chosen) return chosen;
  const detail = `"${argument.name}" is ${choices.join(" or ")}, without quotes.`;
  diagnostics.push(errorAt(argument.expression.range, "invalid_keyword", `Invalid "${argument.name}" keyword`, detail));
  return choices[0];
}
