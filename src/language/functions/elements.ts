import { knownEquality } from "../values/equality.js";
import { type Marks, noMarks, unionMarks } from "../values/marks.js";
import { lengthRange } from "../values/refinements.js";
import { equalityKey } from "../values/set.js";
import { isCollectionType, type Type, types } from "../values/type.js";
import { isMapping, isWhollyKnown, type SequenceValue, type Value } from "../values/value.js";
import { readSequence } from "./parameter.js";

export function elementTypeOf(type: Type): Type {
  return isCollectionType(type) ? type.element : types.dynamic;
}

export function isSequenceType({ kind }: Type): boolean {
  return kind === "list" || kind === "set" || kind === "tuple";
}

/** The elements of a sequence, or the values of a mapping. */
export function membersOf(value: Value, position: number): readonly Value[] {
  return isMapping(value) ? [...value.entries.values()] : readSequence(value, position).elements;
}

/** False for an unknown collection, and for a set whose unknown elements may turn out to be equal. */
export function hasKnownLength(value: Value): boolean {
  const { minLength, maxLength } = lengthRange(value);
  return minLength === maxLength && (value.kind !== "unknown" || !isCollectionType(value.type));
}

/** The marks on the values themselves, not those inside them. */
export function outerMarks(values: readonly Value[]): Marks {
  return values.reduce((marks, value) => unionMarks(marks, value.marks), noMarks);
}

interface ElementIndex {
  readonly byKey: ReadonlyMap<string, readonly number[]>;
  readonly uncertain: readonly number[];
}

const SHORTEST_INDEXED = 16;
const indexes = new WeakMap<readonly Value[], ElementIndex>();

function indexOf(elements: readonly Value[]): ElementIndex {
  const cached = indexes.get(elements);
  if (cached !== undefined) return cached;
  const byKey = new Map<string, number[]>();
  const uncertain: number[] = [];
  for (const [position, element] of elements.entries()) {
    if (!isWhollyKnown(element)) {
      uncertain.push(position);
      continue;
    }
    const key = equalityKey(element);
    const positions = byKey.get(key);
    if (positions === undefined) byKey.set(key, [position]);
    else positions.push(position);
  }
  const index = { byKey, uncertain };
  indexes.set(elements, index);
  return index;
}

export interface Search {
  /** The position of the first element that is certainly equal. */
  readonly found: number | undefined;
  /** Whether an element before it, or any if there is none, may yet turn out to be equal. */
  readonly uncertain: boolean;
}

/** Long sequences are indexed once, since each of many instances may search the same one. */
export function search({ elements }: SequenceValue, wanted: Value): Search {
  const equalityAt = (position: number): boolean | undefined => knownEquality(elements[position] ?? wanted, wanted);
  if (elements.length < SHORTEST_INDEXED || !isWhollyKnown(wanted)) {
    let uncertain = false;
    for (const position of elements.keys()) {
      const equality = equalityAt(position);
      if (equality) return { found: position, uncertain };
      uncertain ||= equality === undefined;
    }
    return { found: undefined, uncertain };
  }
  const index = indexOf(elements);
  const found = index.byKey.get(equalityKey(wanted))?.find(equalityAt);
  const end = found ?? elements.length;
  return { found, uncertain: index.uncertain.some((position) => position < end && equalityAt(position) === undefined) };
}
