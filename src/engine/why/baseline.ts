/**
 * What the last applied plan had, to tell which inputs have changed since.
 *
 * A plan keeps the old values of objects, but not of the locals and variables that led to them. So the earlier plan is
 * opened with its own configuration first, and leaves the value of each name and a digest of each expression.
 */
import { createHash } from "node:crypto";
import { type BodyLayout, layoutOf } from "../../language/expressions/body-layout.js";
import type { Expression } from "../../language/syntax/ast.js";
import { rangeText } from "../../language/syntax/source.js";
import { isSecret, maskedMark, withMarks } from "../../language/values/marks.js";
import { formatNumber, parseNumber } from "../../language/values/number.js";
import {
  boolValue,
  dynamicNull,
  dynamicValue,
  isMapping,
  isSequence,
  numberValue,
  objectValue,
  stringValue,
  tupleValue,
  type Value,
} from "../../language/values/value.js";
import type { Environment } from "../environment.js";
import type { ModuleInstance } from "../evaluate/instances.js";
import type { Node } from "../evaluate/nodes.js";
import { writtenItems } from "./excerpt.js";
import { Planned, type PlannedOptions, repetitionOf, siteIn } from "./planned.js";
import type { Key } from "./selection.js";

type Packed =
  | string
  | boolean
  | null
  | readonly ["unknown" | "hidden"]
  | readonly ["number", string]
  | readonly ["sequence", readonly Packed[]]
  | readonly ["mapping", readonly (readonly [string, Packed])[]];

interface Document {
  readonly values: readonly (readonly [name: string, value: Packed])[];
  readonly digests: readonly string[];
}

/** In characters of JSON. Past these a value is kept as unknown, and is then followed as if it might have changed. */
const LARGEST_VALUE = 100_000;
const ALL_VALUES = 1_000_000;
/** How far into written objects and tuples an edit is placed. */
const DIGEST_DEPTH = 4;

export class Baseline {
  private readonly values: ReadonlyMap<string, Packed>;
  private readonly digests: ReadonlySet<string>;

  constructor(json: string) {
    const { values, digests }: Document = JSON.parse(json);
    this.values = new Map(values);
    this.digests = new Set(digests);
  }

  /** Nothing if there was no such name. */
  valueOf(name: string): Value | undefined {
    const packed = this.values.get(name);
    return packed === undefined ? undefined : unpack(packed);
  }

  had(node: Node): boolean {
    return this.digests.has(digestOf(node.address));
  }

  /** `slot` names an argument, and `keys` lead to the expression inside it. Undefined if that is too deep to tell. */
  isEdited(slot: string, keys: readonly Key[], expression: Expression): boolean | undefined {
    if (keys.length > DIGEST_DEPTH) return undefined;
    return !this.digests.has(expressionDigest(slot, keys, expression));
  }
}

/** The name by which expressions, or for an output its caller, know a node in one instance of its module. */
export function nameIn(module: ModuleInstance, node: Node): string {
  if (node.kind === "output") return module.qualify(`${module.caller ? "" : "output."}${node.output.name}`);
  const local = node.address.slice(node.namespace.prefix.length);
  const { kind } = repetitionOf(node);
  return module.qualify(kind === "single" ? local : `${local}.${kind === "enabled" ? "lifecycle.enabled" : kind}`);
}

/** The expression that gives a name its value, or a block its instances. */
export function expressionOf(node: Node): Expression | undefined {
  if (node.kind === "local") return node.local.expression;
  if (node.kind === "output") return node.output.expression;
  if (node.kind === "variable") return node.namespace.call?.call.arguments.get(node.variable.name)?.expression;
  const repetition = repetitionOf(node);
  return repetition.kind === "single" ? undefined : repetition.expression;
}

/** Gives the JSON that a `Baseline` is made from. */
export function recordBaseline(environment: Environment, options: PlannedOptions): Promise<string> {
  return Planned.use(environment, options, async (planned) => {
    const { evaluator } = planned;
    const values: [string, Packed][] = [];
    const digests = new Set<string>();
    let room = ALL_VALUES;
    for (const node of evaluator.session.graph.ordered) {
      const expression = expressionOf(node);
      digests.add(digestOf(node.address));
      if (expression) addDigests(digests, node.address, expression);
      if (node.kind === "resource" && node.schema)
        addBodyDigests(digests, node.address, layoutOf(node.resource.body, node.schema.block));
      const isName = node.kind === "variable" || node.kind === "local" || node.kind === "output";
      if (node.namespace.call && (isName || expression)) await evaluator.demand(node.namespace.call);
      for (const module of evaluator.instancesOf(node.namespace)) {
        const value = await (isName
          ? planned.valueOf(node, module)
          : expression && planned.evaluate(expression, siteIn(module)));
        if (!value) continue;
        const packed = room > 0 ? pack(value) : undefined;
        const size = packed === undefined ? 0 : JSON.stringify(packed).length;
        // A large value uses up room even if it is left out, which bounds the work too.
        room -= Math.min(size, LARGEST_VALUE);
        values.push([nameIn(module, node), packed === undefined || size > LARGEST_VALUE ? ["unknown"] : packed]);
      }
    }
    return JSON.stringify({ values, digests: [...digests] } satisfies Document);
  });
}

function addBodyDigests(digests: Set<string>, slot: string, layout: BodyLayout): void {
  for (const [name, { attribute }] of layout.arguments) addDigests(digests, `${slot}.${name}`, attribute.expression);
  for (const [name, { blocks }] of layout.groups) {
    for (const { content, dynamic } of blocks) {
      if (dynamic) addDigests(digests, `${slot}.${name}`, dynamic.forEach);
      addBodyDigests(digests, `${slot}.${name}`, content);
    }
  }
}

function addDigests(digests: Set<string>, slot: string, expression: Expression, keys: readonly Key[] = []): void {
  digests.add(expressionDigest(slot, keys, expression));
  if (keys.length === DIGEST_DEPTH) return;
  for (const [key, item] of writtenItems(expression)) addDigests(digests, slot, item, [...keys, key]);
}

function expressionDigest(slot: string, keys: readonly Key[], { range }: Expression): string {
  return digestOf(JSON.stringify([slot, keys, rangeText(range)]));
}

function digestOf(text: string): string {
  return createHash("sha256").update(text).digest("base64url").slice(0, 10);
}

function pack(value: Value): Packed {
  if (isSecret(value.marks)) return ["hidden"];
  if (isSequence(value)) return ["sequence", value.elements.map(pack)];
  if (isMapping(value)) return ["mapping", Array.from(value.entries, ([key, entry]) => [key, pack(entry)] as const)];
  if (value.kind === "number") return ["number", formatNumber(value.value)];
  if (value.kind === "unknown") return ["unknown"];
  return value.kind === "null" ? null : value.value;
}

function unpack(packed: Packed): Value {
  if (packed === null) return dynamicNull;
  if (typeof packed === "string") return stringValue(packed);
  if (typeof packed === "boolean") return boolValue(packed);
  switch (packed[0]) {
    case "unknown":
      return dynamicValue;
    case "hidden":
      return withMarks(dynamicValue, maskedMark);
    case "number": {
      const number = parseNumber(packed[1]);
      return number === undefined ? dynamicValue : numberValue(number);
    }
    case "sequence":
      return tupleValue(packed[1].map(unpack));
    case "mapping":
      return objectValue(packed[1].map(([key, entry]) => [key, unpack(entry)] as const));
  }
}
