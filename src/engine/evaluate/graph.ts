import type { Range } from "../../language/syntax/source.js";
import type { Module, ModuleNode, ProviderBlock } from "../config/configuration.js";
import { cycleError } from "../demand.js";
import type { Environment } from "../environment.js";
import { addYieldingEdges, components, cycles } from "../order.js";
import { formatProvider } from "../state/address.js";
import { Linker } from "./linker.js";
import {
  type ActionNode,
  type CallNode,
  type Graph,
  Namespace,
  type Node,
  type NodeBase,
  type ResourceNode,
} from "./nodes.js";

/**
 * Turns the module tree into the nodes that the `Evaluator` works on: one for each block or local of each module call,
 * however many instances `count` or `for_each` will make. A node depends on all that its expressions name, even in a
 * branch that is never taken:
 *
 *     locals {
 *       a = true ? 1 : local.b
 *       b = local.a
 *     }
 *
 * This is a cycle. Its edges are removed, and its members get an error to report when they are demanded. So the result
 * never has a cycle, and no evaluation can wait for itself.
 */
export function compileGraph(environment: Environment): Graph {
  const nodes: Node[] = [];
  const root = declare(environment.configuration.root, nodes, environment);
  const linker = new Linker(environment, root);
  for (const node of nodes) if (node.kind === "resource") linker.findSchema(node);
  for (const node of nodes) linker.link(node);

  const edges = nodes.map(({ dependencies }) => [...new Set(dependencies.map(({ id }) => id))]);
  for (const members of cycles(edges)) {
    cutCycle(
      members.flatMap((id) => nodes[id] ?? []),
      edges,
    );
  }
  addYieldingEdges(edges, linker.wholeModuleEdges);
  for (const { id, dependencies } of nodes) {
    dependencies.length = 0;
    for (const target of edges[id] ?? []) if (nodes[target]) dependencies.push(nodes[target]);
  }
  return {
    root,
    nodes,
    warnings: linker.warnings,
    ordered: components(edges).flatMap(([id = -1]) => nodes[id] ?? []),
    resources: new Map(nodes.flatMap((node) => (node.kind === "resource" ? [[node.address, node] as const] : []))),
  };
}

/** Every member fails with the same error, and reads the other members as unknown. */
function cutCycle(members: Node[], edges: number[][]): void {
  const inOrder = members.toSorted((a, b) => a.id - b.id);
  const problem = cycleError(inOrder.map(({ address, range }) => ({ name: address, range })));
  const ids = new Set(members.map(({ id }) => id));
  for (const member of members) {
    member.problems.push(problem);
    // The instances of a module have to exist before anything in them, even in a cycle.
    const own = member.namespace.call?.id;
    edges[member.id] = edges[member.id]?.filter((target) => target === own || !ids.has(target)) ?? [];
  }
}

function declare(tree: ModuleNode, nodes: Node[], environment: Environment): Namespace {
  const namespace = new Namespace(tree);
  const { module } = tree;
  const base = (local: string, range: Range | undefined): NodeBase => {
    const address = namespace.prefix + local;
    return { id: nodes.length, namespace, address, range, dependencies: [], keysRead: undefined, problems: [] };
  };
  const add = <N extends Node>(node: N): N => {
    nodes.push(node);
    return node;
  };
  const addProvider = (source: string, block?: ProviderBlock, alias = block?.alias): void => {
    const address = formatProvider({ module: [], source, alias });
    const factory = environment.providers.get(source);
    namespace.providers.push(add({ ...base(address, block?.range), kind: "provider", source, alias, factory, block }));
  };

  for (const [name, variable] of module.variables) {
    namespace.variables.set(name, add({ ...base(`var.${name}`, variable.range), kind: "variable", variable }));
  }
  for (const [name, local] of module.locals) {
    namespace.locals.set(name, add({ ...base(`local.${name}`, local.range), kind: "local", local }));
  }
  for (const block of module.providers.values()) addProvider(block.source, block);
  if (!tree.parent) {
    for (const [source, alias] of impliedProviders(module, environment)) {
      if (!namespace.providers.some((node) => node.source === source && node.alias === alias)) {
        addProvider(source, undefined, alias);
      }
    }
  }
  for (const [key, resource] of module.resources) {
    const links = { argumentReads: new Map(), dependsOn: [], reads: [], imports: [], instanceProblems: [] };
    const unbound = { schema: undefined, provider: undefined, ...links };
    namespace.resources.set(
      key,
      add<ResourceNode>({ ...base(key, resource.range), kind: "resource", resource, ...unbound }),
    );
  }
  for (const [key, action] of module.actions) {
    const unbound = { schema: undefined, provider: undefined, callerReads: [] };
    namespace.actions.set(key, add<ActionNode>({ ...base(key, action.range), kind: "action", action, ...unbound }));
  }
  for (const [key, owner] of namespace.resources) {
    const [first] = owner.resource.actionTriggers;
    if (first) owner.triggers = add({ ...base(`${key} (action_trigger)`, first.range), kind: "triggers", owner });
  }
  for (const [name, call] of module.calls) {
    const childTree = tree.children.get(name);
    if (!childTree) continue;
    const child = declare(childTree, nodes, environment);
    child.call = add<CallNode>({ ...base(`module.${name}`, call.range), kind: "call", call, child, dependsOn: [] });
    namespace.calls.set(name, child.call);
  }
  for (const [name, output] of module.outputs) {
    namespace.outputs.set(name, add({ ...base(`output.${name}`, output.range), kind: "output", output }));
  }
  for (const [name, check] of module.checks) {
    namespace.checks.set(name, add({ ...base(`check.${name}`, check.range), kind: "check", check }));
  }
  for (const block of module.imports) add({ ...base("import", block.range), kind: "import", block });
  for (const [key, list] of module.lists ?? []) {
    namespace.lists.set(
      key,
      add({ ...base(key, list.range), kind: "list", list, schema: undefined, provider: undefined }),
    );
  }
  for (const block of module.removed) add({ ...base("removed", block.range), kind: "removed", block });
  if (tree.parent) namespace.contents = add({ ...base("(contents)", undefined), kind: "contents" });
  return namespace;
}

/** The root module has a default configuration of every provider, and the aliases that its embedder fills. */
function impliedProviders(
  { requiredProviders }: Module,
  { providers, embedder }: Environment,
): [string, string | undefined][] {
  const implied = Array.from(providers.keys(), (source): [string, string | undefined] => [source, undefined]);
  for (const { source, aliases } of requiredProviders.values()) {
    for (const { alias } of aliases) if (embedder?.provider?.(source, alias)) implied.push([source, alias]);
  }
  return implied;
}
