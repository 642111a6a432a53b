import { references } from "../../language/expressions/references.js";
import type { Expression } from "../../language/syntax/ast.js";
import { isWhollyKnown } from "../../language/values/value.js";
import { BUILTIN_PROVIDER } from "../../providers/provider.js";
import type { Repetition } from "../config/configuration.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import type { Binding, Namespace, Node } from "../evaluate/nodes.js";
import type { Draft } from "./draft.js";

/** Functions whose results depend on the machine, on files that the apply may write first, or on marks. */
const UNSTEADY_FUNCTION = /^(core::)?(file.*|templatefile|templatestring|abspath|pathexpand|issensitive)$/;

/** The block that an expression is in, and whether its `self` is steady. */
export interface Site {
  readonly namespace: Namespace;
  readonly repetition?: Repetition | undefined;
  readonly steadySelf?: boolean;
}

/**
 * Tells whether an expression whose value is known in the plan is sure to have that value in the apply.
 * `file("run.sh")` is not, since a resource may write the file first. Nor is an attribute of an object that a plugin
 * is about to change, since providers on the legacy SDK may return other values than they planned.
 */
export class Steadiness {
  private steady: Set<Node> | undefined;

  constructor(
    private readonly evaluator: Evaluator,
    private readonly draft: Draft,
  ) {}

  of(expression: Expression, site: Site): boolean {
    const { traversals, functions } = references(expression);
    if (functions.some((name) => UNSTEADY_FUNCTION.test(name))) return false;
    return traversals.every(({ traversal }) => this.ofBinding(site.namespace.bindings.get(traversal), site));
  }

  private ofBinding(binding: Binding | undefined, { namespace, repetition, steadySelf = false }: Site): boolean {
    if (binding === undefined) return false;
    if (binding.kind === "node") return this.ofNode(binding.node);
    if (binding.kind === "module") {
      const { outputs, call } = binding;
      const read = outputs === "all" ? [...call.child.outputs.values()] : outputs === "none" ? [] : [outputs];
      return read.every((output) => this.ofNode(output));
    }
    if (binding.name === "self" || binding.name === "own instances") return steadySelf;
    if (binding.name === "each.value") {
      return repetition?.kind === "for_each" && this.of(repetition.expression, { namespace });
    }
    return binding.name !== "path.cwd" && binding.name !== "terraform.applying";
  }

  private ofNode(node: Node): boolean {
    // All nodes are judged in order, since a long chain of locals would overflow the stack.
    if (!this.steady) {
      this.steady = new Set();
      for (const each of this.evaluator.session.graph.ordered) if (this.judge(each)) this.steady.add(each);
    }
    return this.steady.has(node);
  }

  private judge(node: Node): boolean {
    const { namespace } = node;
    if (node.kind === "local") return this.of(node.local.expression, { namespace });
    if (node.kind === "output") return this.of(node.output.expression, { namespace });
    if (node.kind === "variable") {
      const { call } = namespace;
      if (!call) {
        // A stack's component is given its inputs afresh, if a part of one was not known.
        const value = this.evaluator.root.values.get(node);
        return value !== undefined && isWhollyKnown(value);
      }
      const given = call.call.arguments.get(node.variable.name);
      return !given || this.of(given.expression, { namespace: call.namespace, repetition: call.call.repetition });
    }
    if (node.kind !== "resource" || node.resource.mode === "ephemeral") return false;
    if (node.resource.mode === "managed" && node.resource.providerSource === BUILTIN_PROVIDER) return true;
    return [...this.draft.changesOf(node).values()].every(({ pending }) => pending.length === 0);
  }
}
