import { evaluate } from "../../../src/language/expressions/evaluate.js";
import { type Scope, type ScopeFunctions, variablesScope } from "../../../src/language/expressions/scope.js";
import type { Body, Expression } from "../../../src/language/syntax/ast.js";
import type { Diagnostic } from "../../../src/language/syntax/diagnostic.js";
import { parseExpression, parseFile } from "../../../src/language/syntax/parse.js";
import { formatNumber } from "../../../src/language/values/number.js";
import { formatType } from "../../../src/language/values/type.js";
import type { Value } from "../../../src/language/values/value.js";

export const functions: ScopeFunctions = {
  context: {
    workingDirectory: "/",
    homeDirectory: "/",
    readableDirectories: [],
    planTimestamp: undefined,
    impureIsUnknown: true,
    impure: (compute) => compute(),
  },
  providerFunction: () => undefined,
};

export function scopeOf(variables: Readonly<Record<string, Value>> = {}): Scope {
  return variablesScope(new Map(Object.entries(variables)), functions);
}

export function refuseDiagnostics(diagnostics: readonly Diagnostic[]): void {
  if (diagnostics.length > 0) throw new Error(diagnostics.map((one) => `${one.summary}: ${one.detail}`).join("\n"));
}

export function expressionOf(text: string): Expression {
  const { expression, diagnostics } = parseExpression({ name: "test.tf", text });
  refuseDiagnostics(diagnostics);
  return expression;
}

export function bodyOf(text: string, name = "test.tf"): Body {
  const { body, diagnostics } = parseFile({ name, text });
  refuseDiagnostics(diagnostics);
  return body;
}

export function evaluateText(text: string, scope: Scope = scopeOf()): Value {
  const diagnostics: Diagnostic[] = [];
  const value = evaluate(expressionOf(text), scope, diagnostics);
  refuseDiagnostics(diagnostics);
  return value;
}

/** A compact form that shows kinds, unknowns and marks: `list["a",?string]`, `sensitive({a=1})`. */
export function show(value: Value): string {
  const text = showContent(value);
  return value.marks.sensitive ? `sensitive(${text})` : text;
}

function showContent(value: Value): string {
  switch (value.kind) {
    case "null":
      return "null";
    case "unknown":
      return `?${formatType(value.type)}`;
    case "string":
    case "bool":
      return JSON.stringify(value.value);
    case "number":
      return formatNumber(value.value);
    case "list":
    case "set":
    case "tuple":
      return `${value.kind === "tuple" ? "" : value.kind}[${value.elements.map(show).join(",")}]`;
    case "map":
    case "object": {
      const entries = Array.from(value.entries, ([key, element]) => `${key}=${show(element)}`);
      return `${value.kind === "map" ? "map" : ""}{${entries.join(",")}}`;
    }
  }
}
