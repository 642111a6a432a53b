/**
 * Finds what a part of an expression's value is made from.
 *
 *     var.big ? merge(local.defaults, { size = local.sizes[var.env] }) : local.small
 *
 * If `var.big` is true and `var.env` is "prod", then `size` is made from `var.big`, `local.sizes["prod"]` and `var.env`.
 * The other branch is not taken, and `merge` overrides whatever `local.defaults` says.
 *
 * The rule: leave out only what cannot matter. Where a condition or a key is unknown or hidden, all that it might pick is kept.
 */
import { forEachElement } from "../../language/expressions/iteration.js";
import { operands } from "../../language/expressions/references.js";
import type {
  BinaryExpression,
  CallExpression,
  Expression,
  ForExpression,
  Literal,
  ObjectExpression,
  SplatExpression,
  Traversal,
  TraversalStep,
} from "../../language/syntax/ast.js";
import { type Diagnostic, hasErrors } from "../../language/syntax/diagnostic.js";
import { withMarks } from "../../language/values/marks.js";
import { normalizeText } from "../../language/values/text.js";
import { dynamicValue, isMapping, isSequence, type Value } from "../../language/values/value.js";
import type { BoundName, Part, Planned, Site } from "./planned.js";
import { below, childrenOf, type Key, keyOf, type Selection, shape, whole, within } from "./selection.js";

export type Influence =
  | { readonly kind: "literal"; readonly expression: Literal }
  /** A function whose result does not follow from its arguments. */
  | { readonly kind: "impure" | "file"; readonly expression: CallExpression }
  /** The selection starts after the traversal's root. */
  | { readonly kind: "reference"; readonly expression: Traversal; readonly site: Site; readonly selection: Selection };

const IMPURE = new Set(["uuid", "timestamp", "plantimestamp", "bcrypt"]);
const KEEP_THEIR_ARGUMENT = new Set(["tomap", "tolist", "sensitive", "nonsensitive", "ephemeralasnull"]);

/** Nested loops multiply, so the parts that one question may look at are counted. */
const MOST_PARTS = 50_000;

export class Influences {
  private partsLeft = MOST_PARTS;

  constructor(private readonly planned: Planned) {}

  /** Once it is, a list of influences may lack some. */
  get exhausted(): boolean {
    return this.partsLeft <= 0;
  }

  async of(part: Part, found: Influence[] = []): Promise<Influence[]> {
    if (this.partsLeft-- <= 0) return found;
    const { expression, site, selection } = part;
    if (isLiteral(expression)) found.push({ kind: "literal", expression });
    if (expression.kind === "traversal" && !site.names?.has(expression.root))
      found.push({ kind: "reference", expression, site, selection: within(keysOf(expression.steps), selection) });
    if (expression.kind === "call") {
      const name = functionName(expression);
      if (IMPURE.has(name)) found.push({ kind: "impure", expression });
      if (/^(template)?file/.test(name)) found.push({ kind: "file", expression });
    }
    for (const inner of await this.partsOf(part)) await this.of(inner, found);
    return found;
  }

  private async partsOf({ expression, site, selection }: Part): Promise<readonly Part[]> {
    const part = partsAt(site);
    switch (expression.kind) {
      case "traversal":
        return site.names?.get(expression.root)?.origin(within(keysOf(expression.steps), selection)) ?? [];
      case "parentheses":
      case "interpolation":
      case "json-string":
        return [part(expression.inner, selection)];
      case "access":
        return [part(expression.source, within(keysOf(expression.steps), selection))];
      case "index":
        return this.indexed(expression.collection, expression.key, site, selection);
      case "tuple": {
        const [key] = selection.keys;
        if (key === undefined) return selection.shapeOnly ? [] : expression.items.map((item) => part(item));
        const item = expression.items[Number(key)];
        return item ? [part(item, below(selection))] : [];
      }
      case "object":
        return this.objectParts(expression, site, selection);
      case "conditional": {
        const { condition, whenTrue, whenFalse } = expression;
        const holds = await this.planned.evaluate(condition, site);
        const taken = holds.kind === "bool" ? [holds.value ? whenTrue : whenFalse] : [whenTrue, whenFalse];
        return [part(condition), ...taken.map((branch) => part(branch, selection))];
      }
      case "binary":
        return this.binaryParts(expression, site);
      case "splat":
        return this.splatParts(expression, site, selection);
      case "for":
        return this.loopParts(expression, site, selection);
      case "call":
        return (await this.callParts(expression, site, selection)) ?? operands(expression).map((each) => part(each));
      default:
        return operands(expression).map((each) => part(each));
    }
  }

  private async indexed(collection: Expression, key: Expression, site: Site, selection: Selection): Promise<Part[]> {
    const part = partsAt(site);
    const picked = keyOf(await this.planned.evaluate(key, site));
    return [part(collection, picked === undefined ? whole : within([picked], selection)), part(key)];
  }

  private async objectParts({ items }: ObjectExpression, site: Site, selection: Selection): Promise<Part[]> {
    const part = partsAt(site);
    const [wanted] = selection.keys;
    if (wanted === undefined)
      return items.flatMap(({ key, value }) => (selection.shapeOnly ? [part(key)] : [part(key), part(value)]));
    const parts: Part[] = [];
    // Of two items with one key, the later wins.
    for (const { key, value } of items.toReversed()) {
      const written = staticKey(key);
      const name = written ?? keyOf(await this.planned.evaluate(key, site));
      if (name !== undefined && String(name) !== String(wanted)) continue;
      parts.push(...(written === undefined ? [part(key)] : []), part(value, below(selection)));
      if (name !== undefined) break;
    }
    return parts;
  }

  /** In `a && b`, a false operand decides alone. */
  private async binaryParts(expression: BinaryExpression, site: Site): Promise<Part[]> {
    const operator = expression.rest[0]?.operator;
    const deciding: Expression[] = [];
    for (const operand of operator === "&&" || operator === "||" ? operands(expression) : []) {
      const value = await this.planned.evaluate(operand, site);
      if (value.kind === "bool" && value.value === (operator === "||")) deciding.push(operand);
    }
    return (deciding.length > 0 ? deciding : operands(expression)).map((operand) => partsAt(site)(operand));
  }

  private async splatParts({ source, each }: SplatExpression, site: Site, selection: Selection): Promise<Part[]> {
    const part = partsAt(site);
    const collection = await this.planned.evaluate(source, site);
    const isPlain = each.kind === "splat-item" || (each.kind === "access" && each.source.kind === "splat-item");
    if (!isPlain || (collection.kind !== "list" && collection.kind !== "tuple"))
      return [part(source), ...computedKeys(each).map((key) => part(key))];
    const steps = each.kind === "access" ? keysOf(each.steps) : [];
    const [wanted] = selection.keys;
    if (wanted !== undefined) return [part(source, within([wanted, ...steps], below(selection)))];
    const elements = selection.shapeOnly ? [] : collection.elements;
    return [part(source, shape), ...elements.map((_, index) => part(source, { keys: [index, ...steps] }))];
  }

  private async loopParts(loop: ForExpression, site: Site, selection: Selection): Promise<Part[]> {
    const [wanted] = selection.keys;
    const all: Part[] = [partsAt(site)(loop.collection, shape)];
    const picked: Part[] = [];
    let position = 0;
    let isCertain = true;
    for (const { key, value } of await elementsOf(this.planned, loop.collection, site)) {
      if (this.partsLeft-- <= 0) break;
      const names = new Map(site.names).set(loop.valueName, value);
      const inner = { ...site, names: loop.keyName === undefined ? names : names.set(loop.keyName, key) };
      const part = partsAt(inner);
      const passes = loop.condition && (await this.planned.evaluate(loop.condition, inner));
      const filter = loop.condition ? [part(loop.condition)] : [];
      all.push(...filter);
      if (passes?.kind === "bool" && !passes.value) continue;
      const naming = loop.key ? [part(loop.key)] : [];
      all.push(...naming);
      if (wanted === undefined) {
        if (!selection.shapeOnly) all.push(part(loop.value));
        continue;
      }
      const name = loop.key ? keyOf(await this.planned.evaluate(loop.key, inner)) : position++;
      isCertain &&= name !== undefined && passes?.kind !== "unknown" && key.value.kind !== "unknown";
      if (!isCertain || String(name) === String(wanted))
        picked.push(...filter, ...naming, part(loop.value, loop.grouped ? whole : below(selection)));
    }
    // An element that is missing is explained by all that decides which there are.
    return picked.length > 0 && isCertain ? picked : [...all, ...picked];
  }

  /** Nothing for a function that uses all of every argument. */
  private async callParts(call: CallExpression, site: Site, selection: Selection): Promise<Part[] | undefined> {
    const part = partsAt(site);
    const name = functionName(call);
    const { args } = call;
    const [first, second, third] = args;
    const [wanted] = selection.keys;
    if (!first || call.expandFinal) return undefined;
    if (KEEP_THEIR_ARGUMENT.has(name)) return [part(first, selection)];
    const evaluated = (argument: Expression): Promise<Value> => this.planned.evaluate(argument, site);
    switch (name) {
      case "length":
      case "keys":
        return [part(first, shape)];
      case "one":
        return [part(first, shape), part(first, within([0], selection))];
      case "lookup": {
        if (!second) return undefined;
        const [map, key] = [await evaluated(first), keyOf(await evaluated(second))];
        const isThere = isMapping(map) && key !== undefined && map.entries.has(String(key));
        const fallback = third && !isThere ? [part(third, selection)] : [];
        return [...(await this.indexed(first, second, site, selection)), ...fallback];
      }
      case "element": {
        const [list, index] = [await evaluated(first), second && keyOf(await evaluated(second))];
        if (!second || !isSequence(list) || typeof index !== "number" || index < 0) return undefined;
        const wraps = index >= list.elements.length ? [part(first, shape)] : [];
        return [part(first, within([index % list.elements.length], selection)), part(second), ...wraps];
      }
      case "merge": {
        // A later argument that lacks the key may have had it before.
        let from = 0;
        for (const [index, argument] of wanted === undefined ? [] : args.entries())
          if (childrenOf(await evaluated(argument))?.has(String(wanted))) from = index;
        return args.slice(from).map((argument) => part(argument, selection));
      }
      case "concat": {
        if (wanted === undefined) return args.map((argument) => part(argument, selection));
        let index = Number(wanted);
        const parts: Part[] = [];
        for (const argument of args) {
          const list = await evaluated(argument);
          if (!isSequence(list)) return undefined;
          if (index < list.elements.length) return [...parts, part(argument, within([index], below(selection)))];
          index -= list.elements.length;
          parts.push(part(argument, shape));
        }
        return parts;
      }
      case "try":
      case "coalesce": {
        const parts: Part[] = [];
        for (const argument of args) {
          const errors: Diagnostic[] = [];
          const value = await this.planned.evaluate(argument, site, errors);
          parts.push(part(argument, selection));
          const isEmpty = value.kind === "null" || (value.kind === "string" && value.value === "");
          if (name === "try" ? !hasErrors(errors) : !isEmpty && value.kind !== "unknown") break;
        }
        return parts;
      }
      default:
        return undefined;
    }
  }
}

export interface Element {
  readonly key: BoundName;
  readonly value: BoundName;
}

/** What a loop binds for each element. One unknown element stands for all those of an unknown or hidden collection. */
export async function elementsOf(planned: Planned, expression: Expression, site: Site): Promise<Element[]> {
  const part = partsAt(site);
  const collection = await planned.evaluate(expression, site);
  const fromAll = (value: Value): BoundName => ({ value, origin: () => [part(expression)] });
  if (collection.kind === "unknown") {
    const unknown = fromAll(withMarks(dynamicValue, collection.marks));
    return [{ key: unknown, value: unknown }];
  }
  const elements: Element[] = [];
  forEachElement(collection, (key, value) => {
    const name = keyOf(key);
    if (collection.kind === "set" || name === undefined) elements.push({ key: fromAll(key), value: fromAll(value) });
    else {
      elements.push({
        key: { value: key, origin: () => [part(expression, shape)] },
        value: { value, origin: (selection) => [part(expression, within([name], selection))] },
      });
    }
  });
  return elements;
}

function partsAt(site: Site): (expression: Expression, selection?: Selection) => Part {
  return (expression, selection = whole) => ({ expression, site, selection });
}

export function functionName({ name }: CallExpression): string {
  return name.replace(/^core::/, "");
}

export function isLiteral(expression: Expression): expression is Literal {
  return ["string", "number", "bool", "null"].includes(expression.kind);
}

export function keysOf(steps: readonly TraversalStep[]): Key[] {
  return steps.map((step) => {
    if (step.kind === "attribute") return step.name;
    const { key } = step;
    if (key.kind === "number") return Number(key.text);
    return key.kind === "null" ? "null" : normalizeText(String(key.value));
  });
}

/** The key of an object's item, if it is written out. */
export function staticKey(key: Expression): string | undefined {
  if (key.kind === "json-string") return staticKey(key.inner);
  if (key.kind === "bare-key") return key.traversal.root;
  return key.kind === "string" ? normalizeText(key.value) : undefined;
}

/** The `k` of `list[*].a[k]`. */
function computedKeys(each: Expression): Expression[] {
  if (each.kind === "index") return [...computedKeys(each.collection), each.key];
  if (each.kind === "splat") return [...computedKeys(each.source), ...computedKeys(each.each)];
  return each.kind === "access" ? computedKeys(each.source) : [];
}
