import { deepMarks, type Marks, unionMarks, withMarks } from "./marks.js";
import { isInfinite, isNegative, numbersEqual } from "./number.js";
import { mayBecome, unknownBool } from "./refinements.js";
import { conformsTo, typeEquals } from "./type.js";
import {
  type Bound,
  boolValue,
  containsMarks,
  isMapping,
  isSequence,
  isWhollyKnown,
  type Refinements,
  type UnknownValue,
  unrefined,
  type Value,
} from "./value.js";

/**
 * The language's `==`: a bool, unknown if the unknown parts could decide it, with all the marks of both. To compare with
 * null looks at nothing inside the other value, so the marks in there do not count.
 */
export function equals(a: Value, b: Value): Value {
  const answer = knownEquality(a, b);
  const withNull = a.kind === "null" || b.kind === "null";
  const marks = withNull ? unionMarks(a.marks, b.marks) : unionMarks(deepMarks(a), deepMarks(b));
  return withMarks(answer === undefined ? unknownBool : boolValue(answer), marks);
}

/** The language's `==` without regard to marks; undefined if it is not known yet. */
export function knownEquality(a: Value, b: Value): boolean | undefined {
  if (a.kind === "unknown") return b.kind === "unknown" ? undefined : equalsUnknown(b, a);
  if (b.kind === "unknown") return equalsUnknown(a, b);
  if (a.kind === "null" || b.kind === "null") return a.kind === b.kind;
  if (hasUnknownType(a) || hasUnknownType(b)) {
    return conformsTo(a.type, b.type) || conformsTo(b.type, a.type) ? undefined : false;
  }
  if (!typeEquals(a.type, b.type)) return false;
  if (isWhollyKnown(a) && isWhollyKnown(b)) return sameContent(a, b, false);
  // The references take two sets to differ when an element is known only in part.
  if (a.kind === "set") return hasUnknownElement(a) || hasUnknownElement(b) ? undefined : false;
  if (isSequence(a) && isSequence(b)) return sequenceEquality(a.elements, b.elements);
  return isMapping(a) && isMapping(b) && mappingEquality(a.entries, b.entries);
}

function equalsUnknown(known: Value, unknown: UnknownValue): false | undefined {
  if (!mayBecome(unknown, known) || isBeyondOpenEnd(known, unknown)) return false;
  return known.kind === "null" || conformsTo(known.type, unknown.type) ? undefined : false;
}

/** To the references a number about which anything is known is finite, unless a bound says otherwise. */
function isBeyondOpenEnd(known: Value, { refinements }: UnknownValue): boolean {
  if (known.kind !== "number" || !isInfinite(known.value) || refinements === unrefined) return false;
  return (isNegative(known.value) ? refinements.lower : refinements.upper) === undefined;
}

function hasUnknownElement(value: Value): boolean {
  return isSequence(value) && value.elements.some(({ kind }) => kind === "unknown");
}

function hasUnknownType(value: Value): boolean {
  if (isWhollyKnown(value) || !value.type.hasDynamic) return false;
  if (isSequence(value)) return value.elements.some(hasUnknownType);
  return isMapping(value) ? [...value.entries.values()].some(hasUnknownType) : true;
}

/** The first pair that is not certainly equal decides, as in the reference implementations. */
function sequenceEquality(a: readonly Value[], b: readonly Value[]): boolean | undefined {
  if (a.length !== b.length) return false;
  for (const [index, element] of a.entries()) {
    const other = b[index];
    const answer = other !== undefined && knownEquality(element, other);
    if (answer !== true) return answer;
  }
  return true;
}

function mappingEquality(a: ReadonlyMap<string, Value>, b: ReadonlyMap<string, Value>): boolean | undefined {
  if (a.size !== b.size) return false;
  let result: true | undefined = true;
  for (const [key, element] of a) {
    const other = b.get(key);
    const answer = other !== undefined && knownEquality(element, other);
    if (answer === false) return false;
    if (answer === undefined) result = undefined;
  }
  return result;
}

/** Whether two values are the same in every respect: types, marks, and unknowns with their refinements. */
export function rawEquals(a: Value, b: Value): boolean {
  return a === b || (typeEquals(a.type, b.type) && sameContent(a, b, containsMarks(a) || containsMarks(b)));
}

export function rawEqualsIgnoringMarks(a: Value, b: Value): boolean {
  return a === b || (typeEquals(a.type, b.type) && sameContent(a, b, false));
}

/** For values of one type. */
function sameContent(a: Value, b: Value | undefined, compareMarks: boolean): boolean {
  if (a === b) return true;
  if (b === undefined || (compareMarks && !sameMarks(a.marks, b.marks))) return false;
  switch (a.kind) {
    case "null":
      return b.kind === "null";
    case "unknown":
      return b.kind === "unknown" && sameRefinements(a.refinements, b.refinements);
    case "string":
    case "bool":
      return b.kind === a.kind && a.value === b.value;
    case "number":
      return b.kind === "number" && numbersEqual(a.value, b.value);
    case "list":
    case "tuple":
      return isSequence(b) && sameElements(a.elements, b.elements, compareMarks);
    case "set":
      return b.kind === "set" && sameElements(a.elements, b.elements, false);
    case "map":
    case "object": {
      if (!isMapping(b) || a.entries.size !== b.entries.size) return false;
      for (const [key, element] of a.entries) if (!sameContent(element, b.entries.get(key), compareMarks)) return false;
      return true;
    }
  }
}

function sameElements(a: readonly Value[], b: readonly Value[], compareMarks: boolean): boolean {
  return a.length === b.length && a.every((element, index) => sameContent(element, b[index], compareMarks));
}

function sameMarks(a: Marks, b: Marks): boolean {
  if (a.bits !== b.bits || a.deprecations.length !== b.deprecations.length) return false;
  return a === b || unionMarks(a, b).deprecations.length === a.deprecations.length;
}

function sameRefinements(a: Refinements, b: Refinements): boolean {
  return (
    a.notNull === b.notNull &&
    a.prefix === b.prefix &&
    a.minLength === b.minLength &&
    a.maxLength === b.maxLength &&
    sameBound(a.lower, b.lower) &&
    sameBound(a.upper, b.upper)
  );
}

function sameBound(a: Bound | undefined, b: Bound | undefined): boolean {
  if (a === undefined || b === undefined) return a === b;
  return a.inclusive === b.inclusive && numbersEqual(a.value, b.value);
}
