// OpenTofu looks up a name only when it evaluates the expression that holds it. So this plans while `var.rules` is empty:
//
//     dynamic "rule" {
//       for_each = var.rules
//       content { port = each.value }    # rule.value was meant
//     }
//
// Published modules hold such mistakes. Plinth calls them dormant: each gets a warning, and is an error once its
// expression is evaluated.
import { references } from "../../language/expressions/references.js";
import type { Expression } from "../../language/syntax/ast.js";
import { type Diagnostic, warningAt } from "../../language/syntax/diagnostic.js";
import type { Namespace } from "./nodes.js";

/** What makes a dormant mistake an error: any evaluation, or only one for a real instance. */
export type Waking = "evaluation" | "instance";

export interface DormantMistake {
  readonly problem: Diagnostic;
  readonly wakesOn: Waking;
}

export function dormantWarning({ subject, summary, detail }: Diagnostic): Diagnostic {
  return warningAt(subject, "dormant_mistake", summary, `${detail} This will be an error once it is evaluated.`);
}

/** The whole expression counts, as in the CLIs: neither `try` nor a branch that is not taken hides a wrong name. */
export function wakeMistakes(
  { dormant }: Namespace,
  expression: Expression,
  isPlaceholder: boolean,
  diagnostics: Diagnostic[],
): void {
  if (dormant.size === 0) return;
  const { traversals, providerCalls } = references(expression);
  for (const name of [...traversals.map(({ traversal }) => traversal), ...providerCalls]) {
    const mistake = dormant.get(name);
    if (mistake && (mistake.wakesOn === "evaluation" || !isPlaceholder)) diagnostics.push(mistake.problem);
  }
}

/** A mistake that has become an error needs no warning beside it. */
export function withoutWokenWarnings(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const failed = new Set(diagnostics.flatMap(({ severity, subject }) => (severity === "error" ? subject : [])));
  return diagnostics.filter(({ code, subject }) => code !== "dormant_mistake" || !failed.has(subject));
}
