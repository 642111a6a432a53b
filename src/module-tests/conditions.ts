import type { Condition } from "../engine/config/configuration.js";
import type { RootView } from "../engine/environment.js";
import { isConditionFailure, isOnlyMasked } from "../engine/evaluate/conditions.js";
import { messageWithoutSecrets } from "../engine/evaluate/masked-text.js";
import type { CheckResult } from "../engine/state/state.js";
import { type Diagnostic, errorAt, hasErrors, type ShownValue } from "../language/syntax/diagnostic.js";
import { convert } from "../language/values/convert.js";
import { isConfidential } from "../language/values/marks.js";
import { types } from "../language/values/type.js";
import type { Value } from "../language/values/value.js";
import { comparedValues } from "./compared-values.js";
import type { ExpectedFailure } from "./test-file.js";

export interface AssertionResults {
  /** The assertions that do not hold. */
  readonly failures: Diagnostic[];
  /** Why others could not be decided. */
  readonly problems: Diagnostic[];
}

export async function checkAssertions(
  asserts: readonly Condition[],
  root: RootView,
  names: ReadonlyMap<string, Value>,
): Promise<AssertionResults> {
  const results: AssertionResults = { failures: [], problems: [] };
  for (const { condition, errorMessage } of asserts) {
    const problems: Diagnostic[] = [];
    const values = (): Promise<ShownValue[]> =>
      comparedValues(condition, (part, found) => root.evaluate(part, names, found));
    const holds = convert(await root.evaluate(condition, names, problems), types.bool);
    if (holds.ok && holds.value.kind === "bool" && !hasErrors(problems)) {
      if (holds.value.value) continue;
      const message = await root.evaluate(errorMessage, names, problems);
      const detail = isOnlyMasked(message.marks)
        ? await messageWithoutSecrets(errorMessage, (part) => root.evaluate(part, names, []))
        : messageText(message);
      const failure = errorAt(condition.range, "assertion_failed", "Test assertion failed", detail);
      results.failures.push({ ...failure, values: await values() });
    } else if (!hasErrors(problems)) {
      const unknown = holds.ok && holds.value.kind === "unknown";
      const detail = unknown
        ? "It reads a value that is known only after an apply, or one that this run did not work out."
        : "A condition must be true or false.";
      problems.push({
        ...errorAt(
          condition.range,
          unknown ? "unknown_assertion" : "invalid_condition",
          `${unknown ? "Unknown" : "Invalid"} condition result`,
          detail,
        ),
        values: await values(),
      });
    }
    for (const problem of problems) results.problems.push(problem);
  }
  return results;
}

function messageText(message: Value): string {
  if (isConfidential(message)) {
    return "Its message is not shown, because it is built from a sensitive or ephemeral value.";
  }
  const text = convert(message, types.string);
  return text.ok && text.value.kind === "string" ? text.value.value.trim() : "Its message is not a known string.";
}

export function isCheckFailure({ code }: Diagnostic): boolean {
  return code === "check_failed";
}

/** Drops the failures that the run expects. A check block's other failures become errors, as do failures that did not come. */
export function applyExpectations(
  expected: readonly ExpectedFailure[],
  found: readonly Diagnostic[],
  plannedChecks: readonly CheckResult[],
): Diagnostic[] {
  const unmet = new Set(expected);
  const isExpected = (address = ""): boolean => {
    const matches = expected.filter((each) => address === each.address || address.startsWith(`${each.address}[`));
    for (const match of matches) unmet.delete(match);
    return matches.length > 0;
  };
  const diagnostics = found.flatMap((diagnostic): Diagnostic[] => {
    if (isConditionFailure(diagnostic) && isExpected(diagnostic.address)) return [];
    return [isCheckFailure(diagnostic) ? { ...diagnostic, severity: "error" } : diagnostic];
  });
  for (const { kind, instances } of plannedChecks) {
    for (const { address, status } of kind === "check" ? instances : []) {
      if (status !== "unknown" || isExpected(address)) continue;
      const detail = `${address} can be decided only after an apply. Use command = apply, or list it in expect_failures.`;
      diagnostics.push({ ...errorAt(undefined, "unknown_check", "Check block not known in a plan", detail), address });
    }
  }
  for (const { address, range } of unmet) {
    diagnostics.push(
      errorAt(range, "missing_expected_failure", "Missing expected failure", `No condition of ${address} failed.`),
    );
  }
  return diagnostics;
}
