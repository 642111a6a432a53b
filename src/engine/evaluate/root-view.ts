import { references } from "../../language/expressions/references.js";
import type { Resolution } from "../../language/expressions/scope.js";
import type { Expression, Traversal } from "../../language/syntax/ast.js";
import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import { dynamicValue, type Value } from "../../language/values/value.js";
import type { RootView } from "../environment.js";
import { bind } from "./binding.js";
import type { Evaluator } from "./evaluator.js";
import type { Node } from "./nodes.js";
import { InstanceScope } from "./scope.js";

/** The root module's scope, where `names` add to the root names or hide them. */
export class ExtendedScope extends InstanceScope {
  constructor(
    evaluator: Evaluator,
    private readonly names: ReadonlyMap<string, Value>,
  ) {
    super(evaluator, evaluator.root);
  }

  override resolve(traversal: Traversal): Resolution {
    const value = this.names.get(traversal.root);
    return value ? { value, stepsUsed: 0 } : super.resolve(traversal);
  }
}

/** For an expression that is not in the configuration: binds its references, and evaluates the `usable` nodes among them. */
export async function demandReferences(
  evaluator: Evaluator,
  expression: Expression,
  names: ReadonlyMap<string, Value>,
  usable: (node: Node) => boolean,
  diagnostics: Diagnostic[],
): Promise<void> {
  const { namespace } = evaluator.root;
  for (const { traversal } of references(expression).traversals) {
    if (names.has(traversal.root)) continue;
    const binding = bind(traversal, { namespace });
    if ("severity" in binding) {
      diagnostics.push(binding);
      continue;
    }
    namespace.bindings.set(traversal, binding);
    const needed: Node[] = binding.kind === "node" ? [binding.node] : [];
    if (binding.kind === "module") needed.push(binding.call, ...binding.call.child.outputs.values());
    await evaluator.checkAll(needed.filter(usable));
  }
}

/** Shows the caller the root module at the end of a pass, while its providers still run. */
export async function showRoot(evaluator: Evaluator, usable: (node: Node) => boolean): Promise<void> {
  const { embedder } = evaluator.session.environment;
  if (!embedder?.inspect) return;
  const { namespace, values } = evaluator.root;
  const outputs = new Map(Array.from(namespace.outputs, ([name, node]) => [name, values.get(node) ?? dynamicValue]));
  const evaluate = async (
    expression: Expression,
    names: ReadonlyMap<string, Value>,
    diagnostics: Diagnostic[],
  ): Promise<Value> => {
    await demandReferences(evaluator, expression, names, usable, diagnostics);
    return new ExtendedScope(evaluator, names).evaluate(expression, diagnostics);
  };
  await embedder.inspect({ outputs, evaluate } satisfies RootView);
}
