// The part of a value that a question is about, and whether it differs between two values.
import { isSecret } from "../../language/values/marks.js";
import { formatNumber, toSafeInteger } from "../../language/values/number.js";
import { attributeStep, indexStep, keyStep, type Path, type PathStep } from "../../language/values/path.js";
import { isMapping, isSequence, isWhollyKnown, type Value } from "../../language/values/value.js";
import { childAt } from "../../language/values/walk.js";

export type Key = string | number;

export interface Selection {
  readonly keys: readonly Key[];
  /** Only which elements it has matters, as for `length` and `for_each`. */
  readonly shapeOnly?: boolean;
}

export const whole: Selection = { keys: [] };
export const shape: Selection = { keys: [], shapeOnly: true };

export function within(keys: readonly Key[], inner: Selection): Selection {
  return { ...inner, keys: [...keys, ...inner.keys] };
}

export function below(selection: Selection, depth = 1): Selection {
  return { ...selection, keys: selection.keys.slice(depth) };
}

/** Nothing for a value that is unknown, hidden or no key at all. */
export function keyOf(value: Value): Key | undefined {
  if (value.kind === "number") return toSafeInteger(value.value);
  return value.kind === "string" ? value.value : undefined;
}

export interface Selected {
  /** One for each value given. Undefined where there is nothing at that place. */
  readonly parts: readonly (Value | undefined)[];
  readonly path: Path;
  /** As far as it was followed. */
  readonly selection: Selection;
}

/** Goes into several values at once. It stops at a set, which has no keys, and at a secret, whose keys are secret too. */
export function select(values: readonly (Value | undefined)[], selection: Selection): Selected {
  let parts = values;
  const path: PathStep[] = [];
  const keys: Key[] = [];
  for (const given of selection.keys) {
    if (parts.some((part) => part && (part.type.kind === "set" || isSecret(part.marks))))
      return { parts, path, selection: { keys } };
    const kind = parts.find((part) => part && part.kind !== "null" && part.type.kind !== "dynamic")?.type.kind;
    const key = kind === "list" || kind === "tuple" ? Number(given) : kind === undefined ? given : String(given);
    if (Number.isNaN(key)) return { parts: parts.map(() => undefined), path, selection: { keys } };
    if (typeof key === "number") path.push(indexStep(key));
    else path.push(kind !== "map" && /^[a-z_][\w-]*$/i.test(key) ? attributeStep(key) : keyStep(key));
    keys.push(key);
    parts = parts.map((part) => part && childAt(part, key));
  }
  const isHidden = parts.some((part) => part && isSecret(part.marks));
  return { parts, path, selection: isHidden ? { keys } : { ...selection, keys } };
}

/** "unsure" where an unknown or hidden part could make the difference. */
export type Verdict = "same" | "changed" | "unsure";

/** Types do not count, since a baseline keeps none. Null is the same as nothing. */
export function compare(a: Value | undefined, b: Value | undefined, shapeOnly = false): Verdict {
  if (a?.kind === "unknown" || b?.kind === "unknown") return "unsure";
  if (isAbsent(a) || isAbsent(b)) return isAbsent(a) && isAbsent(b) ? "same" : "changed";
  const [left, right] = [childrenOf(a), childrenOf(b)];
  if (!left || !right) return !left && !right && primitiveText(a) === primitiveText(b) ? "same" : "changed";
  if (left.size !== right.size || [...left.keys()].some((key) => !right.has(key))) return "changed";
  if (shapeOnly && a?.kind !== "set" && b?.kind !== "set") return "same";
  const verdicts = new Set(Array.from(left, ([key, child]) => compare(child, right.get(key))));
  return verdicts.has("changed") ? "changed" : verdicts.has("unsure") ? "unsure" : "same";
}

/** The shape of a set is not known until its elements are. */
export function isKnown(value: Value | undefined, { shapeOnly }: Selection): boolean {
  return !value || (shapeOnly && value.kind !== "set" ? value.kind !== "unknown" : isWhollyKnown(value));
}

export function isAbsent(value: Value | undefined): boolean {
  return value === undefined || value.kind === "null";
}

export function childrenOf(value: Value | undefined): ReadonlyMap<Key, Value> | undefined {
  if (value && isSequence(value)) return new Map(value.elements.entries());
  return value && isMapping(value) ? value.entries : undefined;
}

function primitiveText(value: Value | undefined): string | undefined {
  if (value?.kind === "number") return formatNumber(value.value);
  return value?.kind === "string" || value?.kind === "bool" ? String(value.value) : undefined;
}

/** The innermost places at which two values may differ. */
export function differingKeys(before: Value | undefined, after: Value | undefined): Key[][] {
  if (compare(before, after) === "same") return [];
  const [left, right] = [childrenOf(before), childrenOf(after)];
  const isClosed = [before, after].some((side) => side && (side.kind === "set" || isSecret(side.marks)));
  if (!left || !right || isClosed || (before && isSequence(before)) !== (after && isSequence(after))) return [[]];
  const inner = [...new Set([...right.keys(), ...left.keys()])].flatMap((key) =>
    differingKeys(left.get(key), right.get(key)).map((keys) => [key, ...keys]),
  );
  return inner.length > 0 ? inner : [[]];
}
