import type { Diagnostic } from "../syntax/diagnostic.js";
import { isSecret, type Marks } from "../values/marks.js";
import type { Value } from "../values/value.js";
import type { Scope } from "./scope.js";

/** A scope, with the names that enclosing `for` expressions, splats and dynamic blocks add to it. */
export interface Frame {
  readonly scope: Scope;
  /** Where the scope's own diagnostics go, past anything that would discard them. */
  readonly scopeDiagnostics: Diagnostic[];
  readonly bindings: Binding | undefined;
  /** Some name is bound to part of a secret without carrying its mark, so no diagnostic may quote a value. */
  readonly confidential: boolean;
}

interface Binding {
  readonly name: string;
  readonly value: Value;
  readonly outer: Binding | undefined;
}

export function rootFrame(scope: Scope, scopeDiagnostics: Diagnostic[]): Frame {
  return { scope, scopeDiagnostics, bindings: undefined, confidential: false };
}

export function bind(frame: Frame, name: string, value: Value): Frame {
  const { scope, scopeDiagnostics, confidential } = frame;
  return { scope, scopeDiagnostics, bindings: { name, value, outer: frame.bindings }, confidential };
}

export function boundValue(frame: Frame, name: string): Value | undefined {
  for (let binding = frame.bindings; binding !== undefined; binding = binding.outer) {
    if (binding.name === name) return binding.value;
  }
  return undefined;
}

/** The frame in which to go through the elements of a collection with these marks. */
export function insideCollection(frame: Frame, marks: Marks): Frame {
  return isSecret(marks) && !frame.confidential ? { ...frame, confidential: true } : frame;
}

/** Whether an error was added after the list had `start` entries. */
export function failedSince(diagnostics: readonly Diagnostic[], start: number): boolean {
  for (let index = start; index < diagnostics.length; index++) {
    if (diagnostics[index]?.severity === "error") return true;
  }
  return false;
}

/** Drops repeats among the entries from `start` on, which a loop makes of one mistake. */
export function removeRepeats(diagnostics: Diagnostic[], start: number): void {
  if (diagnostics.length - start < 2) return;
  const seen = new Set<string>();
  for (const diagnostic of diagnostics.splice(start)) {
    const { subject, summary, detail } = diagnostic;
    const key = JSON.stringify([subject?.file.name, subject?.start, subject?.end, summary, detail]);
    if (!seen.has(key)) diagnostics.push(diagnostic);
    seen.add(key);
  }
}
