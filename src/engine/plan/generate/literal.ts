import { isSecret } from "../../../language/values/marks.js";
import { formatNumber } from "../../../language/values/number.js";
import type { Type } from "../../../language/values/type.js";
import { isMapping, isSequence, type Value } from "../../../language/values/value.js";

/**
 * A value as generated configuration writes it. It is plain data and holds no secret, so a saved plan keeps it as it is.
 * It is not text yet, because a string may turn out to be a secret later, and then has to be taken out cleanly.
 */
export type Literal =
  | { readonly kind: "string"; readonly text: string }
  /** A number, a bool or null. */
  | { readonly kind: "scalar"; readonly source: string }
  | Withheld
  | Sequence
  | Mapping;

/** A value that is not written, and that `ignore_changes` therefore leaves alone. */
export interface Withheld {
  readonly kind: "withheld";
  readonly because: "secret" | "unread" | "refused";
  /** What is written in its place, where the provider insists on a value. */
  readonly standIn?: string | undefined;
}

interface Collection {
  /** It is written as nested blocks, and not as an argument. */
  readonly asBlocks?: boolean;
  /** The schema gives it no type, so it needs a function such as `tolist` to keep its own. */
  readonly needsConversion?: boolean;
}

export interface Sequence extends Collection {
  readonly kind: "list" | "set" | "tuple";
  readonly items: readonly Literal[];
}

export interface Mapping extends Collection {
  readonly kind: "map" | "object";
  readonly entries: readonly (readonly [key: string, value: Literal])[];
}

export type SecretTest = (text: string) => boolean;

export const nullLiteral: Literal = { kind: "scalar", source: "null" };

/**
 * A string's stand-in is unknown during a plan, so it passes any validation. And if the object is ever made again, it
 * does not get a password that stands in a file.
 */
export function standInFor({ kind }: Pick<Type, "kind">): string {
  if (kind === "string" || kind === "dynamic") return "uuid()";
  if (kind === "number") return "0";
  if (kind === "bool") return "false";
  return kind === "map" || kind === "object" ? "{}" : "[]";
}

/** `declared` is the type that the schema gives the value. What is marked as secret is withheld. */
export function literalOf(value: Value, declared: Type = value.type): Literal {
  if (value.kind === "null") return nullLiteral;
  if (isSecret(value.marks)) return { kind: "withheld", because: "secret", standIn: standInFor(value.type) };
  const isUntyped = declared.kind === "dynamic";
  const inner = (child: Value, key: string | number): Literal => literalOf(child, typeInside(declared, key));
  const conversion = isUntyped && value.kind !== "tuple" && value.kind !== "object" && { needsConversion: true };
  if (isSequence(value)) return { kind: value.kind, items: value.elements.map(inner), ...conversion };
  if (isMapping(value)) {
    const entries = Array.from(value.entries, ([key, child]) => [key, inner(child, key)] as const);
    return { kind: value.kind, entries, ...conversion };
  }
  if (value.kind === "unknown") return nullLiteral;
  if (value.kind === "string") return { kind: "string", text: value.value };
  return { kind: "scalar", source: value.kind === "number" ? formatNumber(value.value) : String(value.value) };
}

function typeInside(type: Type, key: string | number): Type {
  if ("element" in type) return type.element;
  if (type.kind === "object") return type.attributes.get(String(key)) ?? type;
  return type.kind === "tuple" ? (type.elements[Number(key)] ?? type) : type;
}

/** Withholds each string and number that holds a secret, and each map that has one in a key. */
export function withholdSecrets(literal: Literal, holdsSecret: SecretTest): Literal {
  const withheld = (kind: Type["kind"], asBlocks = false): Withheld => ({
    kind: "withheld",
    because: "secret",
    standIn: asBlocks ? undefined : standInFor({ kind }),
  });
  switch (literal.kind) {
    case "string":
      return holdsSecret(literal.text) ? withheld("string") : literal;
    case "scalar":
      return /\d/.test(literal.source) && holdsSecret(literal.source) ? withheld("number") : literal;
    case "withheld":
      return literal;
    case "list":
    case "set":
    case "tuple":
      return { ...literal, items: literal.items.map((item) => withholdSecrets(item, holdsSecret)) };
    case "map":
    case "object": {
      // The names in a block's body are the schema's.
      const hasOwnKeys = literal.kind === "map" || !literal.asBlocks;
      if (hasOwnKeys && literal.entries.some(([key]) => holdsSecret(key))) return withheld("map", literal.asBlocks);
      return withholdSecretsIn(literal, holdsSecret);
    }
  }
}

export function withholdSecretsIn(mapping: Mapping, holdsSecret: SecretTest): Mapping {
  return { ...mapping, entries: mapping.entries.map(([key, value]) => [key, withholdSecrets(value, holdsSecret)]) };
}

export function withholdsAny(literal: Literal): boolean {
  if ("items" in literal) return literal.items.some(withholdsAny);
  if ("entries" in literal) return literal.entries.some(([, value]) => withholdsAny(value));
  return literal.kind === "withheld";
}
