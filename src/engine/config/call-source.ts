import type { Expression } from "../../language/syntax/ast.js";
import { appendDiagnostics, type Diagnostic, errorAt, hasErrors } from "../../language/syntax/diagnostic.js";
import type { DiagnosticCode } from "../../language/syntax/diagnostic-codes.js";
import { convert } from "../../language/values/convert.js";
import { isConfidential } from "../../language/values/marks.js";
import { types } from "../../language/values/type.js";
import { invalidVersionConstraint, spanning } from "./blocks/arguments.js";
import type { ModuleCall, ModuleNode } from "./configuration.js";
import type { EarlyEvaluator } from "./early.js";
import { parseVersionConstraint } from "./version-constraint.js";

export interface CallSource {
  readonly source: string;
  readonly version: string | undefined;
  /** Set when the source is a path from the calling module. */
  readonly localPath: string | undefined;
}

/** Evaluates a call's `source` and `version`. Gives `undefined` after an error. */
export function evaluateCallSource(
  call: ModuleCall,
  caller: ModuleNode,
  early: EarlyEvaluator,
  diagnostics: Diagnostic[],
): CallSource | undefined {
  if (call.source.kind === "invalid") return undefined;
  const source = earlyString("module", "source", call.source, caller, early, diagnostics);
  const version = call.version ? earlyString("module", "version", call.version, caller, early, diagnostics) : null;
  if (source === null) {
    diagnostics.push(
      errorAt(call.source.range, "invalid_module_source", "Invalid module source", "The source cannot be null."),
    );
  }
  if (source === null || source === undefined || version === undefined) return undefined;

  const localPath = /^\.\.?[/\\]/.test(source) ? source.replaceAll("\\", "/") : undefined;
  if (!call.version || version === null) return { source, version: undefined, localPath };
  if (localPath !== undefined) {
    const detail = "Only a module from a registry has versions, and this source is a local path.";
    diagnostics.push(
      errorAt(
        spanning(call.source.range, call.version.range),
        "invalid_module_version",
        "Invalid module version",
        detail,
      ),
    );
  } else if (parseVersionConstraint(version)) return { source, version, localPath };
  else diagnostics.push(invalidVersionConstraint(call.version.range));
  return undefined;
}

/** `null` is the value null, and `undefined` follows an error. */
export function earlyString(
  owner: "module" | "provider",
  name: "source" | "version",
  expression: Expression,
  node: ModuleNode,
  early: EarlyEvaluator,
  diagnostics: Diagnostic[],
): string | null | undefined {
  const invalid = owner === "module" ? (`invalid_module_${name}` as const) : "invalid_required_provider";
  const refuse = (detail: string, code: DiagnosticCode = invalid): undefined => {
    diagnostics.push(errorAt(expression.range, code, `Invalid ${owner} ${name}`, detail));
  };
  const problems: Diagnostic[] = [];
  const value = early.evaluate(expression, node, problems);
  appendDiagnostics(diagnostics, problems);
  if (hasErrors(problems)) return undefined;
  if (isConfidential(value)) {
    return refuse(`The ${name} is stored and shown, so it cannot come from a sensitive or ephemeral value.`);
  }
  const result = convert(value, types.string);
  if (!result.ok) return refuse(`The ${name} must be a string.`);
  if (result.value.kind === "string") return result.value.value;
  if (result.value.kind === "null") return null;
  for (const variable of early.unset) {
    const detail = `Loading the modules needs a value for "${variable.name}", even to validate them.`;
    diagnostics.push(errorAt(variable.range, "missing_variable_value", "No value for required variable", detail));
  }
  const unknown = owner === "module" ? "unknown_module_source" : "unknown_provider_source";
  return refuse(`The ${name} must be known when modules are loaded.`, unknown);
}
