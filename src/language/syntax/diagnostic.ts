import type { DiagnosticCode } from "./diagnostic-codes.js";
import type { Range } from "./source.js";

export interface Diagnostic {
  readonly severity: "error" | "warning";
  /** What went wrong. Whatever reacts to a diagnostic reads this, never the wording. */
  readonly code: DiagnosticCode;
  readonly summary: string;
  readonly detail: string;
  /** The smallest range at fault. */
  readonly subject?: Range | undefined;
  /** A wider range around the subject, shown in the snippet. */
  readonly context?: Range | undefined;
  /** The resource instance or other object that it concerns. */
  readonly address?: string | undefined;
  /** Only a test's assertion has them. Their secrets are masked. */
  readonly values?: readonly ShownValue[] | undefined;
}

/** Such as `var.name` and `is "a"`. */
export interface ShownValue {
  readonly traversal: string;
  readonly statement: string;
}

export function errorAt(subject: Range | undefined, code: DiagnosticCode, summary: string, detail: string): Diagnostic {
  return { severity: "error", code, summary, detail, subject };
}

export function warningAt(
  subject: Range | undefined,
  code: DiagnosticCode,
  summary: string,
  detail: string,
): Diagnostic {
  return { severity: "warning", code, summary, detail, subject };
}

export function hasErrors(diagnostics: readonly Diagnostic[]): boolean {
  return diagnostics.some((diagnostic) => diagnostic.severity === "error");
}

/** Appends without spreading, since a list of diagnostics can be longer than a call's arguments may be. */
export function appendDiagnostics(target: Diagnostic[], more: readonly Diagnostic[]): void {
  for (const diagnostic of more) target.push(diagnostic);
}
