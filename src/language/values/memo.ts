import { isMapping, isSequence, type Value } from "./value.js";

const minLargeSize = 32;

/**
 * Whether work on the value is worth remembering. When each of n instances reads the same value of n elements, as in
 * `a[*].id` or `keys(a)`, doing the work every time would be quadratic.
 */
export function isLarge(value: Value): boolean {
  if (isSequence(value)) return value.elements.length >= minLargeSize;
  return isMapping(value) && value.entries.size >= minLargeSize;
}

/** Results by the identity of two things, each kept only while both are in use. */
export class PairMemo<First extends object, Second extends object, Result> {
  private readonly results = new WeakMap<First, WeakMap<Second, Result>>();

  get(first: First, second: Second): Result | undefined {
    return this.results.get(first)?.get(second);
  }

  /** Returns the result. */
  set(first: First, second: Second, result: Result): Result {
    this.results.set(first, (this.results.get(first) ?? new WeakMap()).set(second, result));
    return result;
  }
}
