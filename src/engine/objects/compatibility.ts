import type { BlockSchema } from "../../language/expressions/schema.js";
import { isSecret } from "../../language/values/marks.js";
import { attributeStep } from "../../language/values/path.js";
import { mayBecome } from "../../language/values/refinements.js";
import { valueKey } from "../../language/values/set.js";
import { isWhollyKnown, type SetValue, type Value } from "../../language/values/value.js";
import { childAt } from "../../language/values/walk.js";
import type { Problem } from "./problem.js";
import { sameValue } from "./same-value.js";
import { isSingle, type Member, type Shape, shapeOf } from "./shape.js";
import { childCount, childrenOf, elementStep } from "./traverse.js";

/**
 * Where a later value breaks a plan's promises: what was known must be unchanged, and what was unknown must fit its
 * refinements. The later value may still have unknowns. Marks are allowed, and no path leads into a sensitive value.
 */
export function compatibilityProblems(block: BlockSchema, planned: Value, actual: Value): Problem[] {
  return [...compare(planned, actual, objectOf(shapeOf(block)))];
}

/** The same for any two values. */
export function valueProblems(planned: Value, actual: Value): Problem[] {
  return [...compare(planned, actual, PLAIN)];
}

const NONE: Problem[] = [];
const PLAIN: Member = { attribute: undefined, nested: undefined };

function objectOf(shape: Shape): Member {
  return { attribute: undefined, nested: { nesting: "single", shape } };
}

function here(message: string): Problem[] {
  return [{ path: [], message }];
}

function compare(planned: Value, actual: Value, member: Member): Problem[] {
  if (planned === actual) return NONE;
  const problems = compareContent(planned, actual, member);
  const isSensitive = member.attribute?.sensitive || isSecret(planned.marks) || isSecret(actual.marks);
  return problems.length > 0 && isSensitive ? here("is sensitive, and differs from the plan") : problems;
}

function compareContent(planned: Value, actual: Value, member: Member): Problem[] {
  const { attribute, nested } = member;
  const isBlockCollection = attribute === undefined && nested !== undefined && !isSingle(nested);
  // The blocks of a `dynamic` block over an unknown collection are not promised.
  if (isBlockCollection && [planned, actual].some(({ kind }) => kind === "null" || kind === "unknown")) return NONE;
  if (planned.kind === "unknown") {
    return mayBecome(planned, actual) ? NONE : here("is outside the type or range that was planned");
  }
  if (actual.kind === "unknown") return here("was known in the plan, but is now unknown");
  if (planned.kind === "null") return actual.kind === "null" ? NONE : here("was null in the plan, but now has a value");
  if (actual.kind === "null") return here("had a value in the plan, but is now null");
  if (planned.kind !== actual.kind) return here("has another type than was planned");
  if ("value" in planned) return sameValue(planned, actual) ? NONE : here("has another value than was planned");

  const element = nested === undefined ? PLAIN : objectOf(nested.shape);
  if (planned.kind === "set" && actual.kind === "set") return compareSets(planned, actual, element);
  if (childCount(planned) !== childCount(actual)) return here("has another number of elements than was planned");
  const members = nested !== undefined && isSingle(nested) ? nested.shape.members : undefined;
  const problems: Problem[] = [];
  for (const [selector, child] of childrenOf(planned)) {
    const later = childAt(actual, selector);
    const found = later ? compare(child, later, members?.get(String(selector)) ?? element) : here("has vanished");
    for (const { path, message } of found) {
      const step = planned.kind === "object" ? attributeStep(String(selector)) : elementStep(selector);
      problems.push({ path: [step, ...path], message });
    }
  }
  return problems;
}

/** Elements may merge as they become known, so each needs a counterpart, but not one of its own. */
function compareSets(planned: SetValue, actual: SetValue, element: Member): Problem[] {
  if (actual.elements.length > planned.elements.length) return here("has more elements than were planned");
  const matches = (before: Value, after: Value): boolean => compare(before, after, element).length === 0;
  if (!allHaveCounterparts(planned.elements, actual.elements, matches)) return here("lacks an element of the plan");
  if (!allHaveCounterparts(actual.elements, planned.elements, (after, before) => matches(before, after))) {
    return here("has an element that was not planned");
  }
  return NONE;
}

function allHaveCounterparts(
  elements: readonly Value[],
  others: readonly Value[],
  matches: (element: Value, other: Value) => boolean,
): boolean {
  const known = new Set(others.filter(isWhollyKnown).map(valueKey));
  return elements.every(
    (element) =>
      (isWhollyKnown(element) && known.has(valueKey(element))) || others.some((other) => matches(element, other)),
  );
}
