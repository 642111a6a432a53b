/**
 * Turns an object into the arguments of its block. An object holds more than a configuration may say:
 *
 *     arn                   = "arn:…"          only the provider sets it
 *     availability_zone     = "eu-west-1a"
 *     availability_zone_id  = "euw1-az3"       conflicts with the line above
 *     ipv6_netmask_length   = 0                the older SDK's way to say "not set", which it refuses as an argument
 *     enable_dns_support    = false            looks the same, but is needed: the default is true
 *
 * A schema does not tell these apart. So each optional argument is a `Choice`, with a first guess, and `search.ts` asks
 * the provider which guesses to reverse. A secret is withheld whatever is chosen.
 */
import type { AttributeSchema, BlockSchema, NestedBlockSchema } from "../../../language/expressions/schema.js";
import { isMasked, isSecret, unmark } from "../../../language/values/marks.js";
import { formatNumber } from "../../../language/values/number.js";
import type { Type } from "../../../language/values/type.js";
import { isMapping, isSequence, type Value } from "../../../language/values/value.js";
import { shapeOf } from "../../objects/shape.js";
import { attributeOf, childrenOf } from "../../objects/traverse.js";
import {
  type Literal,
  literalOf,
  type Mapping,
  nullLiteral,
  type SecretTest,
  standInFor,
  type Withheld,
  withholdSecrets,
  withholdSecretsIn,
} from "./literal.js";

/** What reversing a first guess does, in the order in which they are tried. */
export const reversals = ["stand in for secret", "drop computed", "drop", "add", "ignore", "stand in"] as const;

/** One choice holds for an argument in all the blocks of a type, so their number does not grow with the object. */
export interface Choice {
  readonly key: string;
  /** The names that lead to the argument, without indexes and keys. */
  readonly names: readonly string[];
  readonly reversal: (typeof reversals)[number];
}

export interface Subject {
  readonly schema: BlockSchema;
  /** With its marks. */
  readonly object: Value;
  /** The provider's own idea of the configuration. An argument that it leaves null is at first left out. */
  readonly suggestion: Value | undefined;
  readonly holdsSecret: SecretTest;
}

/** By convention these are the provider's to set, although its schema calls them optional. */
const NEVER_CONFIGURED = ["id", "arn", "tags_all"];

type Body = Pick<BlockSchema, "attributes"> & Partial<Pick<BlockSchema, "blocks">>;

export function chooseArguments(
  subject: Subject,
  reversed: ReadonlySet<string>,
): { readonly body: Mapping; readonly choices: readonly Choice[] } {
  const chooser = new Chooser(subject, reversed);
  const body = withholdSecretsIn(chooser.body(subject.schema, subject.object, []), subject.holdsSecret);
  return { body, choices: [...chooser.choices.values()] };
}

class Chooser {
  readonly choices = new Map<string, Choice>();

  constructor(
    private readonly subject: Subject,
    private readonly reversed: ReadonlySet<string>,
  ) {}

  body({ attributes, blocks }: Body, object: Value, outer: readonly string[]): Mapping {
    const entries: [string, Literal][] = [];
    for (const [name, schema] of attributes) {
      const literal = this.argument(schema, attributeOf(object, name), [...outer, name]);
      if (literal) entries.push([name, literal]);
    }
    for (const [name, schema] of blocks ?? []) {
      const literal = this.blocks(schema, attributeOf(object, name), [...outer, name]);
      if (literal) entries.push([name, literal]);
    }
    return { kind: "object", entries, ...(blocks && { asBlocks: true }) };
  }

  private reverses(names: readonly string[], reversal: Choice["reversal"]): boolean {
    const key = `${reversal} ${names.join(".")}`;
    this.choices.set(key, { key, names, reversal });
    return this.reversed.has(key);
  }

  private argument(schema: AttributeSchema, value: Value, names: readonly string[]): Literal | undefined {
    const { required, optional, computed, nested, type } = schema;
    // `ignore_changes` cannot keep a write-only value, so a stand-in for one would reach the object.
    if (!(required || optional) || schema.writeOnly) return undefined;
    if (value.kind === "null") {
      if (required || this.reverses(names, "stand in")) return withheld("unread", standInFor(type));
      return this.reverses(names, "ignore") ? withheld("unread") : undefined;
    }
    if (this.isSecret(schema, value)) {
      if (required || this.reverses(names, "stand in for secret")) return withheld("secret", standInFor(type));
      const isBlank = value.kind === "string" && value.value === "";
      return computed || isBlank ? undefined : withheld("secret");
    }
    const isUnwanted = schema.deprecated || (computed && NEVER_CONFIGURED.includes(names.join(".")));
    if (!required && !this.keeps(value, names, isUnwanted, computed)) {
      return this.reverses(names, "ignore") ? withheld("refused") : undefined;
    }
    if (required && this.reverses(names, "stand in")) return withheld("refused", standInFor(type));
    if (!nested) return this.plain(unmark(value), type, names);
    return objectsIn(nested.nesting, value, (object) => this.body(nested, object, names));
  }

  private blocks(schema: NestedBlockSchema, value: Value, names: readonly string[]): Literal | undefined {
    const { block, nesting, minItems } = schema;
    if (value.kind === "null" || (isSequence(value) && value.elements.length === 0)) return undefined;
    if (isSecretAsWhole(value, block)) return withheld("secret");
    if (minItems === 0 && !this.keeps(value, names, block.deprecated, false)) return undefined;
    const literal = objectsIn(nesting, value, (object) => this.body(block, object, names));
    return literal.kind === "withheld" ? withheld("secret") : { ...literal, ...{ asBlocks: true } };
  }

  private isSecret({ sensitive, nested }: AttributeSchema, value: Value): boolean {
    if (sensitive) return true;
    if (nested) return isSecretAsWhole(value, nested);
    if (isSequence(value) || isMapping(value)) return isSecret(value.marks);
    return withholdSecrets(literalOf(value), this.subject.holdsSecret).kind === "withheld";
  }

  private keeps(value: Value, names: readonly string[], isUnwanted: boolean, computed: boolean): boolean {
    const { suggestion } = this.subject;
    const [name = "", inner] = names;
    const isSuggested = !suggestion || inner !== undefined || !isEmpty(attributeOf(suggestion, name));
    if (isUnwanted || !isSuggested || isEmpty(value)) return this.reverses(names, "add");
    return !this.reverses(names, computed ? "drop computed" : "drop");
  }

  /** The objects in an argument such as a route table's `route` must have every attribute, so unset ones are null. */
  private plain(value: Value, type: Type, names: readonly string[]): Literal {
    if (!isSequence(value) || !("element" in type) || type.element.kind !== "object") return literalOf(value, type);
    const { attributes } = type.element;
    return objectsIn(type.kind, value, (object) => ({
      kind: "object",
      entries: Array.from(attributes, ([name, inner]) => {
        const member = attributeOf(object, name);
        const isSet = member.kind !== "null" && this.keeps(member, [...names, name], false, false);
        return [name, isSet ? literalOf(member, inner) : nullLiteral];
      }),
    }));
  }
}

function withheld(because: Withheld["because"], standIn?: string): Withheld {
  return { kind: "withheld", because, standIn };
}

/** A set carries the marks of its elements. If the schema says which attributes they came from, the rest can be written. */
function isSecretAsWhole(value: Value, body: Body): boolean {
  if (value.kind === "set" && shapeOf(body).contains.sensitive) return isMasked(value.marks);
  return isSecret(value.marks);
}

function objectsIn(nesting: NestedBlockSchema["nesting"], value: Value, write: (object: Value) => Mapping): Literal {
  const literal = (object: Value): Literal => {
    if (object.kind === "null") return nullLiteral;
    return isSecret(object.marks) ? withheld("secret", "{}") : write(object);
  };
  if (nesting === "single" || nesting === "group") return literal(value);
  const children = [...childrenOf(value)];
  if (nesting !== "map") return { kind: nesting, items: children.map(([, object]) => literal(object)) };
  return { kind: "map", entries: children.map(([key, object]) => [String(key), literal(object)]) };
}

/** Null, "", 0, false, or a collection of nothing but objects that are. */
function isEmpty(value: Value): boolean {
  if (value.kind === "string" || value.kind === "bool") return !value.value;
  if (value.kind === "number") return formatNumber(value.value) === "0";
  return [...childrenOf(value)].every(
    ([, child]) => (value.kind === "object" || child.kind === "object") && isEmpty(child),
  );
}
