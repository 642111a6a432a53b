import { attributeStep, indexStep, type Path, type PathStep } from "./path.js";
import {
  type CollectionType,
  formatType,
  friendlyTypeName,
  isCollectionType,
  isPrimitiveType,
  type ObjectType,
  opaqueName,
  type TupleType,
  type Type,
  typeEquals,
  types,
} from "./type.js";

/** `safe` allows only conversions that succeed for every value; `checked` also those that depend on the value. */
export type Strictness = "safe" | "checked";

export interface Mismatch {
  readonly path: Path;
  readonly reason: string;
}

export function canConvert(from: Type, to: Type, strictness: Strictness = "checked"): boolean {
  return typeMismatch(from, to, strictness) === undefined;
}

/** Why no value of one type can be converted to the other, if that is so. */
export function typeMismatch(from: Type, to: Type, strictness: Strictness = "checked"): Mismatch | undefined {
  if (from === to || to.kind === "dynamic") return undefined;
  const checked = strictness === "checked";
  if (from.kind === "dynamic") return checked ? undefined : wrongKind(from, to);
  if (isPrimitiveType(from) && isPrimitiveType(to)) {
    return to.kind === "string" || (checked && from.kind === "string") ? undefined : wrongKind(from, to);
  }
  if (opaqueName(from) !== opaqueName(to)) return wrongKind(from, to);
  if (to.kind === "object") {
    if (from.kind === "object") return objectMismatch(from, to, strictness);
    if (from.kind === "map" && checked) return mapToObjectMismatch(from, to);
  }
  if (to.kind === "tuple" && from.kind === "tuple") return tupleMismatch(from, to, strictness);
  if (!isCollectionType(to)) return wrongKind(from, to);
  if (from.kind === (to.kind === "map" ? "object" : "tuple")) return structureMismatch(from, to, strictness);
  if (!isCollectionType(from) || (from.kind === "map") !== (to.kind === "map")) return wrongKind(from, to);
  if (from.kind === "list" && to.kind === "set" && !checked) return wrongKind(from, to);
  const inner = typeMismatch(from.element, to.element, strictness);
  return inner && { path: [], reason: `the ${to.kind}'s elements have the wrong type: ${inner.reason}` };
}

function wrongKind(from: Type, to: Type): Mismatch {
  return { path: [], reason: `${friendlyTypeName(to)} required, but this is ${withArticle(friendlyTypeName(from))}` };
}

function withArticle(noun: string): string {
  return noun === "object" ? "an object" : `a ${noun}`;
}

/** The mismatch as seen from one step further out. */
export function below(step: PathStep, { path, reason }: Mismatch): Mismatch {
  return { path: [step, ...path], reason };
}

function objectMismatch(from: ObjectType, to: ObjectType, strictness: Strictness): Mismatch | undefined {
  const missing: string[] = [];
  let first: Mismatch | undefined;
  for (const [name, wanted] of to.attributes) {
    const given = from.attributes.get(name);
    if (given === undefined) {
      if (!to.optional.has(name)) missing.push(JSON.stringify(name));
    } else if (first === undefined) {
      const inner = typeMismatch(given, wanted, strictness);
      first = inner && below(attributeStep(name), inner);
    }
  }
  if (missing.length === 0) return first;
  const reason = missing.length === 1 ? `attribute ${missing[0]} is` : `attributes ${missing.join(", ")} are`;
  return { path: [], reason: `${reason} required` };
}

function mapToObjectMismatch(from: CollectionType, to: ObjectType): Mismatch | undefined {
  for (const [name, wanted] of to.attributes) {
    const inner = to.optional.has(name) ? undefined : typeMismatch(from.element, wanted);
    if (inner !== undefined) return below(attributeStep(name), inner);
  }
  return undefined;
}

function tupleMismatch(from: TupleType, to: TupleType, strictness: Strictness): Mismatch | undefined {
  if (from.elements.length !== to.elements.length) {
    return { path: [], reason: `a tuple of length ${to.elements.length} is required` };
  }
  for (const [index, given] of from.elements.entries()) {
    const inner = typeMismatch(given, to.elements[index] ?? types.dynamic, strictness);
    if (inner !== undefined) return below(indexStep(index), inner);
  }
  return undefined;
}

function structureMismatch(from: Type, to: CollectionType, strictness: Strictness): Mismatch | undefined {
  const wanted = elementTarget(from, to, strictness);
  if (wanted === undefined) return { path: [], reason: `all elements of a ${to.kind} must have the same type` };
  for (const [index, given] of memberTypes(from).entries()) {
    const inner = typeMismatch(given, wanted, strictness);
    if (inner === undefined) continue;
    const name = from.kind === "object" ? [...from.attributes.keys()][index] : undefined;
    return below(name === undefined ? indexStep(index) : attributeStep(name), inner);
  }
  return undefined;
}

/** The types directly inside a tuple, object or collection type. */
export function memberTypes(type: Type): readonly Type[] {
  if (type.kind === "tuple") return type.elements;
  if (type.kind === "object") return [...type.attributes.values()];
  return isCollectionType(type) ? [type.element] : [];
}

/** The type to which the members of a tuple or object are converted to make a collection of them. */
export function elementTarget(from: Type, to: CollectionType, strictness: Strictness = "checked"): Type | undefined {
  if (to.element.kind !== "dynamic") return to.element;
  const members = memberTypes(from);
  if (members.every((member) => member.kind === "dynamic")) return types.dynamic;
  const unified = unify(members, strictness);
  return unified?.kind === "dynamic" && to.kind !== "map" ? undefined : unified;
}

/** The most specific type to which all the given types convert, if there is one. */
export function unify(given: readonly Type[], strictness: Strictness = "checked"): Type | undefined {
  const [first] = given;
  if (first === undefined || given.every((type) => typeEquals(type, first))) return first;
  const all = [...new Set(given)];
  const kinds = new Set(all.map((type) => type.kind));
  const anyDynamic = kinds.delete("dynamic");
  if (kinds.size === 1 && !all.some(isPrimitiveType)) {
    return anyDynamic ? types.dynamic : unifyOneKind(first, all, strictness);
  }
  if (kinds.has("object") && kinds.has("tuple")) return undefined;
  const structure = kinds.has("map") ? "object" : "tuple";
  const collection = kinds.has("map") ? "map" : "list";
  if (kinds.size === 2 && kinds.has(structure) && kinds.has(collection)) {
    const structures = all.filter((type) => type.kind === structure);
    const asCollection = unifyAsCollection(collection, structures, strictness);
    const unified = asCollection && unify([asCollection, ...all.filter((type) => type.kind !== structure)], strictness);
    if (unified?.kind === collection) return unified;
  }
  return mostGeneral(all, strictness);
}

function unifyOneKind(first: Type, all: readonly Type[], strictness: Strictness): Type | undefined {
  if (isCollectionType(first)) return unifyAsCollection(first.kind, all, strictness);
  if (all.every((type) => sameMembers(type, first))) {
    const rows = all.map(memberTypes);
    const members: Type[] = [];
    for (const index of memberTypes(first).keys()) {
      const member = unify(
        rows.map((row) => row[index] ?? types.dynamic),
        strictness,
      );
      if (member === undefined) return undefined;
      members.push(member);
    }
    const unified =
      first.kind === "object"
        ? types.object(Array.from(first.attributes.keys(), (name, index) => [name, members[index] ?? types.dynamic]))
        : types.tuple(members);
    if (all.every((type) => canConvert(type, unified, strictness))) return unified;
  }
  return unifyAsCollection(first.kind === "object" ? "map" : "list", all, strictness);
}

function sameMembers(a: Type, b: Type): boolean {
  if (a.kind === "tuple" && b.kind === "tuple") return a.elements.length === b.elements.length;
  if (a.kind !== "object" || b.kind !== "object" || a.attributes.size !== b.attributes.size) return false;
  for (const name of a.attributes.keys()) if (!b.attributes.has(name)) return false;
  return true;
}

function unifyAsCollection(
  kind: CollectionType["kind"],
  all: readonly Type[],
  strictness: Strictness,
): Type | undefined {
  const element = unify(all.flatMap(memberTypes), strictness);
  const unified = element && types[kind](element);
  return unified && all.every((type) => canConvert(type, unified, strictness)) ? unified : undefined;
}

/** For types of mixed kinds: the first of them, in order of generality, to which all the others convert. */
function mostGeneral(all: readonly Type[], strictness: Strictness): Type | undefined {
  const distinct = [...new Map(all.map((type) => [formatType(type), type])).values()];
  const oneOfEachKind = [...new Map(distinct.map((type) => [type.kind, type])).values()];
  const accepts = (candidate: Type, others: readonly Type[]): boolean =>
    others.every((type) => canConvert(type, candidate, strictness));
  let best: Type | undefined;
  for (const candidate of distinct) {
    if (best !== undefined && !isMoreGeneral(candidate, best)) continue;
    if (accepts(candidate, oneOfEachKind) && accepts(candidate, distinct)) best = candidate;
  }
  return best;
}

/** Of two kinds that can convert to each other, the one with the lower rank is chosen. */
const kindRanks: Readonly<Record<Type["kind"], number>> = {
  string: 0,
  list: 0,
  map: 0,
  set: 1,
  number: 2,
  bool: 2,
  tuple: 2,
  object: 2,
  dynamic: 3,
};

function isMoreGeneral(a: Type, b: Type): boolean {
  if (a.kind !== b.kind) return kindRanks[a.kind] < kindRanks[b.kind];
  if (!isCollectionType(a) && !sameMembers(a, b)) return false;
  const others = memberTypes(b);
  const pairs = memberTypes(a).map((member, index) => [member, others[index] ?? member] as const);
  return pairs.some(([x, y]) => isMoreGeneral(x, y)) && !pairs.some(([x, y]) => isMoreGeneral(y, x));
}
