import type { CallExpression } from "../syntax/ast.js";
import { rawEquals } from "../values/equality.js";
import { isLarge, PairMemo } from "../values/memo.js";
import type { Value } from "../values/value.js";

const latest = new PairMemo<Value, CallExpression, { readonly args: readonly Value[]; readonly result: Value }>();

function largeValueIn(args: readonly Value[]): Value | undefined {
  for (const arg of args) {
    if (isLarge(arg)) return arg;
    const member = arg.kind === "tuple" ? arg.elements.find(isLarge) : undefined;
    if (member !== undefined) return member;
  }
  return undefined;
}

/**
 * Reuses the result of a pure call on a large value while its arguments stay the same. Otherwise an idiom such as
 * `element(concat(a[*].id, [""]), count.index)` would be quadratic.
 */
export function callUnlessRepeated(call: CallExpression, args: readonly Value[], compute: () => Value): Value {
  const large = largeValueIn(args);
  if (large === undefined) return compute();
  const before = latest.get(large, call);
  const isRepeat = before?.args.length === args.length && args.every((arg, i) => rawEquals(arg, before.args[i] ?? arg));
  return isRepeat ? before.result : latest.set(large, call, { args, result: compute() }).result;
}
