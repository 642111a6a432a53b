import { numbersEqual } from "../../language/values/number.js";
import type { Value } from "../../language/values/value.js";
import { childAt } from "../../language/values/walk.js";
import { childCount, childrenOf } from "./traverse.js";

/**
 * Whether a provider left a value as it was. An unknown is the same as another, and a null as another, since their
 * refinements and types do not always survive the journey.
 */
export function sameValue(a: Value, b: Value): boolean {
  if (a === b) return true;
  if (a.kind !== b.kind) return false;
  if (a.kind === "number" && b.kind === "number") return numbersEqual(a.value, b.value);
  if ("value" in a && "value" in b) return a.value === b.value;
  if (childCount(a) !== childCount(b)) return false;
  for (const [selector, child] of childrenOf(a)) {
    const other = childAt(b, selector);
    if (other === undefined || !sameValue(child, other)) return false;
  }
  return true;
}
