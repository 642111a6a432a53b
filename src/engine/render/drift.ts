import { rawEqualsIgnoringMarks } from "../../language/values/equality.js";
import { isMapping, isSequence, type Value } from "../../language/values/value.js";
import type { Plan, ResourceChange } from "../plan/plan.js";
import { maskableDrift } from "./secrets.js";

/** The drift that a person should see. In a refresh-only plan that is all of it, since it is what the plan records. */
export function notableDrift(plan: Plan): readonly ResourceChange[] {
  const drift = maskableDrift(plan);
  if (plan.mode === "refresh-only") return drift;
  return drift.filter(({ action, before, after }) => action === "delete" || !meansTheSame(before, after));
}

function isBlank(value: Value): boolean {
  if (isSequence(value)) return value.elements.length === 0;
  if (isMapping(value)) return value.entries.size === 0;
  return value.kind === "null" || (value.kind === "string" && value.value === "");
}

/** The first refresh of a new object often turns its nulls into empty values, though nobody has touched it. */
function meansTheSame(before: Value, after: Value | undefined): boolean {
  if (after === undefined) return false;
  if (isBlank(before) && isBlank(after)) return true;
  if (isSequence(before) && isSequence(after) && before.elements.length === after.elements.length) {
    return before.elements.every((element, index) => meansTheSame(element, after.elements[index]));
  }
  if (isMapping(before) && isMapping(after) && before.entries.size === after.entries.size) {
    return [...before.entries].every(([key, entry]) => meansTheSame(entry, after.entries.get(key)));
  }
  return rawEqualsIgnoringMarks(before, after);
}
