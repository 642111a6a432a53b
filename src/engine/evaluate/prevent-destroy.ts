// `prevent_destroy` can be any expression of its module, but for `count.index` and `each`:
//
//     lifecycle { prevent_destroy = var.environment == "production" }
//
// It is evaluated only when an object would be deleted. The rule: the delete goes ahead only if the value is known to
// be false.

import { references } from "../../language/expressions/references.js";
import type { Expression } from "../../language/syntax/ast.js";
import { convert } from "../../language/values/convert.js";
import { deepMarks, isSensitiveOrEphemeral } from "../../language/values/marks.js";
import { types } from "../../language/values/type.js";
import type { Value } from "../../language/values/value.js";
import { reachable } from "../order.js";
import type { ModuleAddress } from "../state/address.js";
import type { Evaluator } from "./evaluator.js";
import { unknownExpansion } from "./expand.js";
import { ModuleInstance } from "./instances.js";
import type { Node, ResourceNode } from "./nodes.js";
import { InstanceScope } from "./scope.js";
import { evaluateVariable } from "./variables.js";
import type { Work } from "./work.js";

/** Fails the work unless the block lets its objects in this instance of its module be deleted. */
export async function refuseProtected(
  evaluator: Evaluator,
  work: Work,
  node: ResourceNode | undefined,
  address: ModuleAddress,
): Promise<void> {
  const setting = node?.resource.preventDestroy;
  if (!node || !setting) return;
  if (setting !== true) {
    const module = await moduleAt(evaluator, address, guardReads(node));
    const value = await evaluateGuard(setting, module, evaluator, work);
    const refuse = (problem: string): never => {
      const detail = `The plan would destroy ${work.address}, whose prevent_destroy ${problem}.`;
      return work.fail("invalid_prevent_destroy", "Invalid value for prevent_destroy", detail, setting.range);
    };
    if (isSensitiveOrEphemeral(deepMarks(value))) refuse("is sensitive or ephemeral, but the plan gives it away");
    if (value.kind === "null") refuse("is null. Use false to allow that");
    if (value.kind !== "bool") {
      if (module.placeholder) {
        refuse(
          "depends on an instance of its module that is gone. Destroy that instance by a target before you remove it",
        );
      }
      if (evaluator.pass.defers) work.defer("resource_config_unknown");
      refuse("is not known until the apply. Leave the resource out of this run with targets or excludes");
    } else if (!value.value) return;
  }
  const remedy = setting === true ? "Remove that setting" : "Change what that setting reads, so that it is false";
  const detail = `The plan would destroy ${work.address}, which sets prevent_destroy. ${remedy}, or leave the resource out with targets or excludes.`;
  work.fail("destroy_prevented", "Instance cannot be destroyed", detail);
}

/** Gives a bool, which may be null or unknown. */
export async function evaluateGuard(
  expression: Expression,
  module: ModuleInstance,
  evaluator: Evaluator,
  work: Work,
): Promise<Value> {
  const value = await new InstanceScope(evaluator, module).evaluate(expression, work.diagnostics);
  work.stopIfFailed();
  const conversion = convert(value, types.bool);
  if (conversion.ok) return conversion.value;
  const detail = '"prevent_destroy" must be true or false.';
  return work.fail("invalid_prevent_destroy", "Invalid value for prevent_destroy", detail, expression.range);
}

/** What must be evaluated before the node's `prevent_destroy`. A destroy with targets may not have needed it so far. */
export function guardReads({ resource: { preventDestroy }, namespace }: ResourceNode): Node[] {
  if (typeof preventDestroy === "boolean") return [];
  const reads = references(preventDestroy).traversals.flatMap(({ traversal }): Node[] => {
    const binding = namespace.bindings.get(traversal);
    if (binding?.kind !== "module") return binding?.kind === "node" ? [binding.node] : [];
    return [typeof binding.outputs === "object" ? binding.outputs : (binding.call.child.contents ?? binding.call)];
  });
  return namespace.call ? [namespace.call, ...reads] : reads;
}

/**
 * The module instance at an address. If its call no longer declares it, a placeholder takes its place, in which the
 * variables and locals behind `reads` have their values as far as those are the same for any instance.
 */
async function moduleAt(evaluator: Evaluator, address: ModuleAddress, reads: readonly Node[]): Promise<ModuleInstance> {
  let module = evaluator.root;
  const gone = new Map<Node["namespace"], ModuleInstance>();
  for (const { name, key } of address) {
    const call = module.namespace.calls.get(name);
    if (!call) throw new Error(`a declared resource is in the module "${name}", which has no call`);
    const declared = instanceOf(module.calls.get(call)?.modules, key);
    const [member] = unknownExpansion(call.call.repetition.kind).members;
    module = declared ?? new ModuleInstance(call.child, member && { module, member, known: false });
    if (!declared) gone.set(call.child, module);
  }
  if (gone.size === 0) return module;
  const needed = reachable(reads, (node) => (gone.has(node.namespace) ? node.dependencies : []));
  // What fails here is unknown, and so protects the object.
  for (const node of evaluator.session.graph.ordered) {
    const owner = needed.has(node) ? gone.get(node.namespace) : undefined;
    if (owner && node.kind === "variable") await evaluateVariable(evaluator, node, owner, []);
    if (owner && node.kind === "local") {
      owner.values.set(node, await new InstanceScope(evaluator, owner).evaluate(node.local.expression, []));
    }
  }
  return module;
}

const byKey = new WeakMap<readonly ModuleInstance[], ReadonlyMap<unknown, ModuleInstance>>();

function instanceOf(modules: readonly ModuleInstance[] | undefined, key: unknown): ModuleInstance | undefined {
  if (!modules) return undefined;
  const index =
    byKey.get(modules) ??
    new Map(modules.filter(({ placeholder }) => !placeholder).map((each) => [each.address.at(-1)?.key, each]));
  byKey.set(modules, index);
  return index.get(key);
}
