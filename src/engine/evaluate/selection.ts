import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { appendTo } from "../collections.js";
import { reachable } from "../order.js";
import { hasTargetsOrExcludes } from "../run-options.js";
import { configAddress, type InstanceAddress, type ModuleAddress, parseAddress } from "../state/address.js";
import type { StoredObject } from "../state/state.js";
import type { ActionNode, Graph, Node, ResourceNode } from "./nodes.js";
import { contentsAround, orphansByModule } from "./orphans.js";

/** A module or a resource. A last step without a key stands for all its instances. */
export interface Target {
  readonly module: ModuleAddress;
  readonly resource: InstanceAddress | undefined;
}

export function parseTargets(texts: readonly string[], option: string, diagnostics: Diagnostic[]): Target[] {
  return texts.flatMap((text): Target[] => {
    const parsed = parseAddress(text);
    if (parsed.kind === "module") return [{ module: parsed.module, resource: undefined }];
    if (parsed.kind === "resource") return [{ module: parsed.resource.module, resource: parsed.resource }];
    diagnostics.push(
      errorAt(
        undefined,
        "invalid_address",
        `Invalid address in "${option}"`,
        `${JSON.stringify(text)}: ${parsed.problem}`,
      ),
    );
    return [];
  });
}

export function targetContains({ module, resource }: Target, address: InstanceAddress): boolean {
  const modulesMatch = module.every(({ name, key }, depth) => {
    const step = address.module[depth];
    const everyInstance = key === undefined && !resource && depth === module.length - 1;
    return step?.name === name && (everyInstance || step.key === key);
  });
  if (!modulesMatch || !resource) return modulesMatch;
  if (address.module.length !== module.length || !sameResource(resource, address)) return false;
  return resource.key === undefined || resource.key === address.key;
}

type ResourceName = Pick<InstanceAddress, "mode" | "type" | "name">;

function sameResource(a: ResourceName, b: ResourceName): boolean {
  return a.mode === b.mode && a.type === b.type && a.name === b.name;
}

/** Whether the target holds some instance of the node. */
function touches({ module, resource }: Target, node: ResourceNode): boolean {
  const { path } = node.namespace.tree;
  if (!module.every(({ name }, depth) => path[depth] === name)) return false;
  return !resource || (path.length === module.length && sameResource(resource, node.resource));
}

function hasKeys({ module, resource }: Target): boolean {
  return resource?.key !== undefined || module.some(({ key }) => key !== undefined);
}

type ObjectName = Pick<StoredObject, "address" | "deposed">;

/** The part of the configuration that a run's targets or excludes leave, or that the actions which it invokes need. */
export class Selection {
  readonly nodes: ReadonlySet<Node>;
  readonly partial: boolean;
  /** Named by a target. The resources that are only needed by these take part with all their instances. */
  private readonly named = new Set<Node>();
  /** What the excludes hold, with all that depends on it. */
  private excluded: ReadonlySet<Node> = new Set();
  /** The resources that take part, with all that they depend on. */
  private needed: ReadonlySet<Node> = new Set();

  constructor(
    private readonly graph: Graph,
    readonly targets: readonly Target[],
    readonly excludes: readonly Target[],
    /** The objects that exist, some of which may have no block any more. */
    objects: Iterable<ObjectName> = [],
    private readonly invoked: readonly ActionNode[] = [],
  ) {
    this.partial = invoked.length > 0 || hasTargetsOrExcludes({ targets, excludes });
    // A provider configuration takes part only when a resource uses it.
    const roots = this.partial
      ? this.roots(graph, [...objects])
      : graph.nodes.filter((node) => node.kind !== "provider");
    this.nodes = reachable<Node>(roots, (node) => this.needs(node));
  }

  /** `node` is the address's block, if it still has one. */
  includes(address: InstanceAddress, node: ResourceNode | undefined): boolean {
    if (!this.partial) return true;
    if (this.invoked.length > 0) return node !== undefined && this.nodes.has(node);
    if (!node) return this.includesOrphan(address);
    if (!this.nodes.has(node)) return false;
    if (this.targets.length > 0 && !this.named.has(node)) return true;
    return this.names(address);
  }

  /** Whether the options themselves let the address in, whatever depends on what. */
  names(address: InstanceAddress): boolean {
    if (this.invoked.length > 0) return false;
    if (this.excludes.some((target) => targetContains(target, address))) return false;
    return this.targets.length === 0 || this.targets.some((target) => targetContains(target, address));
  }

  /** An object without a block depends on its module's call, and is a part of the module for what depends on that. */
  private includesOrphan(address: InstanceAddress): boolean {
    const call = this.callOf(address);
    if (call && this.excluded.has(call)) return false;
    const contents = contentsAround(this.graph, address);
    return this.names(address) || (this.targets.length > 0 && contents !== undefined && this.needed.has(contents));
  }

  /** A resource that may change cannot take part without its triggers, though it is evaluated before them. */
  private needs(node: Node): readonly Node[] {
    const triggers = node.kind === "resource" && this.invoked.length === 0 && node.triggers;
    return triggers ? [...node.dependencies, triggers] : node.dependencies;
  }

  private callOf({ module }: InstanceAddress): Node | undefined {
    return this.graph.root.descend(module.map(({ name }) => name))?.call;
  }

  private roots(graph: Graph, objects: readonly ObjectName[]): Node[] {
    const resources = [...graph.resources.values()];
    const orphans = orphansByModule(
      graph,
      objects.filter(({ deposed }) => deposed === undefined),
    );
    for (const node of resources) if (this.targets.some((target) => touches(target, node))) this.named.add(node);
    const withExcludedOrphan = [...orphans].flatMap(([contents, addresses]) =>
      addresses.some((address) => this.excludes.some((target) => targetContains(target, address))) ? contents : [],
    );
    this.excluded = this.excludedThrough(resources, withExcludedOrphan);
    const wanted: Node[] =
      this.invoked.length > 0
        ? [...this.invoked]
        : resources.filter((node) => (this.targets.length === 0 || this.named.has(node)) && !this.excluded.has(node));
    // An object without a block still needs its module's instances, and so all that the module call depends on.
    if (this.targets.length > 0) {
      for (const { address } of objects) {
        if (graph.resources.has(configAddress(address)) || !this.names(address)) continue;
        const call = this.callOf(address);
        if (call) wanted.push(call);
      }
    }
    this.needed = reachable<Node>(wanted, (node) => this.needs(node));

    // An output is brought up to date if it rests on resources, and only on those that take part.
    const restsOnResources = new Set<Node>();
    const restsOnOthers = new Set<Node>();
    for (const node of graph.ordered) {
      if (node.kind === "resource") (this.needed.has(node) ? restsOnResources : restsOnOthers).add(node);
      for (const orphan of orphans.get(node) ?? []) {
        (this.includesOrphan(orphan) ? restsOnResources : restsOnOthers).add(node);
      }
      if (node.dependencies.some((dependency) => restsOnResources.has(dependency))) restsOnResources.add(node);
      if (node.dependencies.some((dependency) => restsOnOthers.has(dependency))) restsOnOthers.add(node);
    }
    const outputs = [...graph.root.outputs.values()];
    return [...wanted, ...outputs.filter((node) => restsOnResources.has(node) && !restsOnOthers.has(node))];
  }

  /**
   * Those of the resources that the excludes hold, with all that depends on them or on `others`. Excluding even one
   * instance excludes all that depends on its block.
   */
  excludedThrough(resources: readonly ResourceNode[], others: readonly Node[] = []): ReadonlySet<Node> {
    const { graph } = this;
    const dependents = new Map<Node, Node[]>();
    for (const node of graph.nodes) for (const dependency of this.needs(node)) appendTo(dependents, dependency, node);
    const start = resources.flatMap((node) => {
      const touching = this.excludes.filter((target) => touches(target, node));
      if (touching.length === 0) return [];
      return touching.every(hasKeys) ? (dependents.get(node) ?? []).filter((other) => other !== node.triggers) : [node];
    });
    return reachable<Node>([...start, ...others], (node) => dependents.get(node) ?? []);
  }
}
