import { withMarks } from "./marks.js";
import { compareNumbers, numbersEqual } from "./number.js";
import { graphemes, normalizeText } from "./text.js";
import { conformsTo, isCollectionType, type Type, types } from "./type.js";
import {
  type Bound,
  isMapping,
  isSequence,
  isWhollyKnown,
  listValue,
  mapValue,
  numberValue,
  orderedSetValue,
  type Refinements,
  type UnknownValue,
  unknownValue,
  unrefined,
  type Value,
} from "./value.js";

const onlyNotNull: Refinements = { ...unrefined, notNull: true };

/** A provider may promise any length, so only a modest one is spelled out as unknown elements. */
const maxSpelledOutLength = 1 << 20;

/** An unknown that will not be null. That cannot be said of one whose type is unknown too. */
export function unknownNotNull(type: Type): UnknownValue {
  return unknownValue(type, type.kind === "dynamic" ? unrefined : onlyNotNull);
}

export const unknownBool: UnknownValue = unknownNotNull(types.bool);

/**
 * Narrows an unknown value, keeping its marks; other values are returned as they are. The result is known, at least
 * in shape, if only one is left. A prefix is taken as it is: see `safeKnownPrefix`.
 */
export function refine(value: Value, more: Partial<Refinements>): Value {
  if (value.kind !== "unknown" || value.type.kind === "dynamic") return value;
  const { type, refinements: old } = value;
  const { prefix = "", minLength = 0, maxLength = Number.POSITIVE_INFINITY } = more;
  const merged: Refinements = {
    notNull: old.notNull || more.notNull === true,
    prefix: type.kind === "string" && prefix.length > old.prefix.length ? prefix : old.prefix,
    lower: type.kind === "number" ? tighter(old.lower, more.lower, 1) : undefined,
    upper: type.kind === "number" ? tighter(old.upper, more.upper, -1) : undefined,
    minLength: isCollectionType(type) ? Math.max(old.minLength, minLength) : old.minLength,
    maxLength: isCollectionType(type) ? Math.min(old.maxLength, maxLength) : old.maxLength,
  };
  return withMarks(onlyValue(type, merged) ?? unknownValue(type, merged), value.marks);
}

function tighter(a: Bound | undefined, b: Bound | undefined, direction: 1 | -1): Bound | undefined {
  if (a === undefined || b === undefined) return a ?? b;
  const order = compareNumbers(a.value, b.value) * direction;
  return order > 0 || (order === 0 && !a.inclusive) ? a : b;
}

function onlyValue(type: Type, { notNull, lower, upper, minLength, maxLength }: Refinements): Value | undefined {
  if (!notNull) return undefined;
  if (lower?.inclusive && upper?.inclusive && numbersEqual(lower.value, upper.value)) return numberValue(lower.value);
  if (!isCollectionType(type) || minLength !== maxLength || minLength > maxSpelledOutLength) return undefined;
  if (type.kind === "map") return minLength === 0 ? mapValue(type.element, []) : undefined;
  if (type.kind === "set" && minLength > 1) return undefined;
  const elements = new Array<Value>(minLength).fill(unknownValue(type.element));
  return (type.kind === "list" ? listValue : orderedSetValue)(type.element, elements);
}

/** The least and greatest number of elements that a collection or structure may turn out to have. */
export function lengthRange(value: Value): { readonly minLength: number; readonly maxLength: number } {
  const length = certainLength(value);
  if (length !== undefined) return { minLength: length, maxLength: length };
  if (value.kind === "set") return { minLength: 1, maxLength: value.elements.length };
  return value.kind === "unknown" ? value.refinements : unrefined;
}

function certainLength(value: Value): number | undefined {
  // Elements with unknown parts may turn out to be equal.
  if (value.kind === "set" && value.elements.length > 1 && !isWhollyKnown(value)) return undefined;
  if (isSequence(value)) return value.elements.length;
  if (isMapping(value)) return value.entries.size;
  if (value.type.kind === "tuple") return value.type.elements.length;
  return value.type.kind === "object" ? value.type.attributes.size : undefined;
}

/** What is certain about any value, known or not, said as refinements. */
export function rangeOf(value: Value): Refinements {
  if (value.kind === "unknown") return value.refinements;
  if (value.kind === "null") return unrefined;
  if (value.kind === "string") return { ...onlyNotNull, prefix: value.value };
  if (value.kind === "number") {
    const bound = { value: value.value, inclusive: true };
    return { ...onlyNotNull, lower: bound, upper: bound };
  }
  const length = isCollectionType(value.type) ? certainLength(value) : undefined;
  return length === undefined ? onlyNotNull : { ...onlyNotNull, minLength: length, maxLength: length };
}

/** False if the unknown's type or refinements rule out that it turns out to be `actual`. */
export function mayBecome(unknown: UnknownValue, actual: Value): boolean {
  const { notNull, prefix, lower, upper, minLength, maxLength } = unknown.refinements;
  if (actual.kind === "null") return !notNull;
  if (!actual.type.hasDynamic && !conformsTo(actual.type, unknown.type)) return false;
  if (actual.kind === "string") return actual.value.startsWith(prefix);
  if (actual.kind === "number") {
    const within = (bound: Bound | undefined, direction: 1 | -1): boolean => {
      if (bound === undefined) return true;
      if (numbersEqual(actual.value, bound.value)) return bound.inclusive;
      return compareNumbers(actual.value, bound.value) * direction > 0;
    };
    return within(lower, 1) && within(upper, -1);
  }
  const length = lengthRange(actual);
  return length.maxLength >= minLength && length.minLength <= maxLength;
}

const combinesWithNothing = /[-_:;/\\,.(){}[\]|?!~ \t@#$%^&*+"']$/;

/** The part of `text` that will still begin the string whatever follows, which may combine with its last character. */
export function safeKnownPrefix(text: string): string {
  const normal = normalizeText(text);
  const clusters = graphemes(normal);
  const [before, final] = [clusters.at(-2) ?? "", clusters.at(-1) ?? ""];
  // Accents after a control character are a character of their own, but are normalized together with it.
  const last = /^\p{M}/u.test(final) ? before.slice(-1) + final : final;
  const safe = combinesWithNothing.test(normal) ? normal : normal.slice(0, normal.length - last.length);
  // Unless the text ends in something that takes an accent, the references stop at its first bare line ending.
  const lineEnd = safe.search(/\r(?!\n)|(?<!\r)\n/);
  return lineEnd < 0 || takesAccents(last) ? safe : safe.slice(0, lineEnd);
}

function takesAccents(cluster: string): boolean {
  const accents = Array.from({ length: 0x46 }, (_, offset) => String.fromCharCode(0x300 + offset));
  const composes = (accent: string): boolean => normalizeText(cluster + accent).length === cluster.length;
  return /[\p{M}\u1160-\u11ff]$/u.test(cluster.normalize("NFKD")) || accents.some(composes);
}
