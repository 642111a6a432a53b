import { conflicts, type Dialect } from "../engine/dialect.js";
import type { Mocking } from "../providers/mock/provider.js";
import type { GivenValues, RunBlock } from "./test-file.js";

/** How the mocks of a test file behave where its blocks do not say. */
export type MockStyle = Omit<Mocking, "values">;

export function mockStyleOf(dialect: Dialect): MockStyle {
  return {
    knownInPlan: conflicts.mocksAreKnownInPlan[dialect] ? "all" : "none",
    objectsDiffer: conflicts.mockedObjectsDiffer[dialect],
    strict: conflicts.mocksAreStrict[dialect],
  };
}

/**
 * The style that tells whether a file failed only because of what its mocks made up: an id that a provider refuses in
 * a plan, or two ids that are equal. What the test gives stays known, so a condition on that still fails.
 */
export function secondStyleOf(style: MockStyle): MockStyle | undefined {
  return style.objectsDiffer ? undefined : { ...style, knownInPlan: "given", objectsDiffer: true };
}

export function knownInPlan(
  style: MockStyle,
  during: GivenValues["during"],
  command: RunBlock["command"],
): MockStyle["knownInPlan"] {
  if (during === undefined) return style.knownInPlan;
  if (during === "apply") return "none";
  // An apply plans each object again, and must get the same values. Random ones would differ.
  return style.objectsDiffer && command === "apply" ? "given" : "all";
}
