import { references } from "../../language/expressions/references.js";
import type { Expression } from "../../language/syntax/ast.js";
import { reachable } from "../order.js";
import type { Node, ResourceNode } from "./nodes.js";

const SOURCES_SHOWN = 5;

/** The resources whose values reach these nodes, through any number of variables, locals and outputs. */
export function resourcesBehind(start: readonly Node[]): ResourceNode[] {
  const passesValues = (node: Node): readonly Node[] =>
    node.kind === "resource" || node.kind === "call" ? [] : node.dependencies;
  return [...reachable(start, passesValues)].filter((node) => node.kind === "resource");
}

/** Names the resources that an expression's unknown value may come from, as the object of a sentence. */
export function unknownSource({ namespace }: Node, expression: Expression): string {
  const read = references(expression).traversals.flatMap(({ traversal }): Node[] => {
    const binding = namespace.bindings.get(traversal);
    if (binding?.kind !== "module") return binding?.kind === "node" ? [binding.node] : [];
    return typeof binding.outputs === "object" ? [binding.outputs] : [...binding.call.child.outputs.values()];
  });
  const names = resourcesBehind(read)
    .slice(0, SOURCES_SHOWN)
    .map(({ address }) => address);
  return names.length > 0 ? `values of ${names.join(", ")}` : "values";
}
