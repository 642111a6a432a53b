import type { FunctionContext, FunctionDefinition } from "../functions/function.js";
import type { Expression, Traversal } from "../syntax/ast.js";
import { type Diagnostic, errorAt } from "../syntax/diagnostic.js";
import type { Range } from "../syntax/source.js";
import { didYouMean } from "../syntax/suggest.js";
import { dynamicValue, type Value } from "../values/value.js";

/**
 * What names in an expression mean. Problems that a scope reports are faults of the configuration itself, so they
 * always reach the caller: neither `try` nor an untaken branch hides them. Nor is any exception caught.
 */
export interface Scope {
  /** The value of the first part of a traversal, such as `aws_instance.web`. The evaluator applies the other steps. */
  resolve(traversal: Traversal, diagnostics: Diagnostic[]): Resolution;
  /** Is shown each whole expression before it is evaluated, to report wrong names even in parts that are passed over. */
  checkNames?(expression: Expression, diagnostics: Diagnostic[]): void;
  /** Absent where no function may be called. */
  readonly functions: ScopeFunctions | undefined;
}

export interface Resolution {
  readonly value: Value;
  /** How many steps after the root `value` accounts for. */
  readonly stepsUsed: number;
}

/** The built-in functions are found without the scope, which gives only what they need from the run. */
export interface ScopeFunctions {
  readonly context: Omit<FunctionContext, "renderTemplate">;
  /** Undefined makes the call's result unknown; report why, unless that has been done. */
  providerFunction(call: ProviderCall, diagnostics: Diagnostic[]): FunctionDefinition | undefined;
}

/** `provider::NAME::FUNCTION` or `provider::NAME::ALIAS::FUNCTION`. */
export interface ProviderCall {
  readonly provider: string;
  readonly alias: string | undefined;
  readonly name: string;
  readonly range: Range;
}

export function parseProviderCall(fullName: string, range: Range): ProviderCall | undefined {
  if (!fullName.startsWith("provider::")) return undefined;
  const [, provider, second, third, ...rest] = fullName.split("::");
  if (provider === undefined || second === undefined || rest.length > 0) return undefined;
  return { provider, alias: third === undefined ? undefined : second, name: third ?? second, range };
}

/** The answer for a reference that has been reported as wrong. */
export const unresolved: Resolution = { value: dynamicValue, stepsUsed: 0 };

/** For values that must be written out, such as a variable's default: no references and no functions. */
export const constantScope: Scope = {
  resolve(traversal, diagnostics) {
    diagnostics.push(
      errorAt(traversal.range, "constant_required", "Variables not allowed", "This value must be a constant."),
    );
    return unresolved;
  },
  functions: undefined,
};

/** A scope in which each root name is one of the given values. */
export function variablesScope(variables: ReadonlyMap<string, Value>, functions: ScopeFunctions | undefined): Scope {
  return {
    resolve({ root, range }, diagnostics) {
      const value = variables.get(root);
      if (value !== undefined) return { value, stepsUsed: 0 };
      const detail = `There is no variable "${root}" here.${didYouMean(root, variables.keys())}`;
      diagnostics.push(errorAt(range, "undeclared_reference", "Unknown variable", detail));
      return unresolved;
    },
    functions,
  };
}
