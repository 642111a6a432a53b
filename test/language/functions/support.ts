import { evaluate } from "../../../src/language/expressions/evaluate.js";
import { type Scope, variablesScope } from "../../../src/language/expressions/scope.js";
import type { FunctionContext } from "../../../src/language/functions/function.js";
import type { Diagnostic } from "../../../src/language/syntax/diagnostic.js";
import type { Value } from "../../../src/language/values/value.js";
import { expressionOf, functions } from "../expressions/support.js";

export function scopeWith(context: Partial<FunctionContext>, variables: Readonly<Record<string, Value>> = {}): Scope {
  return variablesScope(new Map(Object.entries(variables)), {
    ...functions,
    context: { ...functions.context, ...context },
  });
}

export function scopeIn(directory: string): Scope {
  return scopeWith({ workingDirectory: directory, homeDirectory: directory, readableDirectories: [directory] });
}

/** All that a user would read about the failure; empty if there is none. */
export function complaintAbout(text: string, scope: Scope = scopeWith({})): string {
  const diagnostics: Diagnostic[] = [];
  evaluate(expressionOf(text), scope, diagnostics);
  return diagnostics.map(({ summary, detail }) => `${summary}: ${detail}`).join("\n");
}
