import type { Diagnostic } from "../language/syntax/diagnostic.js";

/**
 * The Kubernetes provider asks the cluster about a manifest's kind while it plans. It defers the object if it may, and
 * otherwise gives this error, which says nothing of that.
 */
const UNKNOWN_KIND = /^API did not recognize GroupVersionKind/;

const ADVICE =
  "If this configuration installs the kind's CRD too, run with defer: true, or the command's -defer. That applies the " +
  "CRD first, and plans this object in a later round.";

/** For the diagnostics of a plan that may not defer. */
export function adviseDeferral(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  return diagnostics.map((diagnostic) =>
    diagnostic.severity === "error" && UNKNOWN_KIND.test(diagnostic.summary)
      ? { ...diagnostic, detail: `${diagnostic.detail}\n\n${ADVICE}`.trimStart() }
      : diagnostic,
  );
}
