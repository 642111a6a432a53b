import type { Body, Expression } from "../syntax/ast.js";
import { type BodyLayout, layoutOf } from "./body-layout.js";
import { type Reference, type References, references } from "./references.js";
import type { BlockSchema } from "./schema.js";
import type { ProviderCall } from "./scope.js";

export interface BodyReference extends Reference {
  /** The top-level argument or block type in which it occurs. */
  readonly argument: string;
  /** It is in an argument inside a `dynamic` block's content, which is evaluated only if there are elements. */
  readonly generated: boolean;
}

export interface BodyReferences extends References {
  readonly traversals: readonly BodyReference[];
}

const found = new WeakMap<BodyLayout, BodyReferences>();

/** What decoding the body may ask of its scope. The iterators of dynamic blocks are left out. */
export function bodyReferences(body: Body, schema: BlockSchema): BodyReferences {
  const layout = layoutOf(body, schema);
  const result = found.get(layout) ?? collect(layout);
  found.set(layout, result);
  return result;
}

function collect(root: BodyLayout): BodyReferences {
  const traversals: BodyReference[] = [];
  const providerCalls: ProviderCall[] = [];
  const add = (expression: Expression, argument: string, iterators: readonly string[], generated = false): void => {
    const own = references(expression);
    for (const call of own.providerCalls) providerCalls.push(call);
    for (const reference of own.traversals) {
      if (!iterators.includes(reference.traversal.root)) traversals.push({ ...reference, argument, generated });
    }
  };
  const visit = (layout: BodyLayout, top: string | undefined, iterators: readonly string[]): void => {
    for (const [name, { attribute }] of layout.arguments) {
      add(attribute.expression, top ?? name, iterators, iterators.length > 0);
    }
    for (const [name, { blocks }] of layout.groups) {
      for (const { content, dynamic } of blocks) {
        const inside = dynamic === undefined ? iterators : [...iterators, dynamic.iterator];
        if (dynamic !== undefined) add(dynamic.forEach, top ?? name, iterators);
        if (dynamic?.label !== undefined) add(dynamic.label, top ?? name, inside);
        visit(content, top ?? name, inside);
      }
    }
  };
  visit(root, undefined, []);
  return { traversals, providerCalls };
}
