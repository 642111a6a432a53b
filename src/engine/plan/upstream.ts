import { isMapping, isWhollyKnown, type Value } from "../../language/values/value.js";
import { remember } from "../collections.js";
import { isManaged, type Node, type ResourceNode } from "../evaluate/nodes.js";
import type { ResourceInstance } from "../evaluate/resource-instance.js";
import { resourcesBehind } from "../evaluate/unknown-source.js";
import { reachable } from "../order.js";
import { formatInstance } from "../state/address.js";
import type { Draft } from "./draft.js";
import type { UnknownCause } from "./plan.js";

const CAUSES_SHOWN = 5;

/** Questions about the changes that a resource depends on, all of which are planned by the time it is. */
export class Upstream {
  private readonly awaited = new Map<ResourceNode, readonly ResourceNode[]>();
  private readonly causes = new Map<Node, readonly ResourceNode[]>();
  private readonly names = new Map<ResourceNode, string | undefined>();

  constructor(private readonly draft: Draft) {}

  /** Whether a data source has to wait for the apply, because something that it names is about to change. */
  delaysRead({ node, module }: ResourceInstance): boolean {
    const changing = remember(this.awaited, node, () =>
      [...awaitedBy(node)].filter(isManaged).filter((other) => this.nameOf(other)),
    );
    // In its own module, only its own instance of that module counts.
    return changing.some(
      (other) => other.namespace !== node.namespace || this.draft.changesOf(other).get(module.text)?.pending.length,
    );
  }

  /** For each argument that is not known yet, the nearest resources whose changes it waits for. */
  unknownCauses({ node, module }: ResourceInstance, config: Value): UnknownCause[] {
    if (isWhollyKnown(config) || !isMapping(config)) return [];
    const causes: UnknownCause[] = [];
    for (const [attribute, value] of config.entries) {
      if (isWhollyKnown(value)) continue;
      const sources = new Set(node.argumentReads.get(attribute)?.flatMap((read) => this.changingBehind(read)));
      const upstream = [...sources].slice(0, CAUSES_SHOWN).flatMap((source) => {
        if (source.namespace !== node.namespace) return this.nameOf(source) ?? [];
        const [only, second] = this.draft.changesOf(source).get(module.text)?.pending ?? [];
        if (!only) return [];
        return second ? module.qualify(source.resource.key) : formatInstance(only.address);
      });
      if (upstream.length > 0) causes.push({ attribute, upstream });
    }
    return causes;
  }

  private changingBehind(start: Node): readonly ResourceNode[] {
    return remember(this.causes, start, () =>
      resourcesBehind([start])
        .filter((node) => this.nameOf(node))
        .slice(0, CAUSES_SHOWN),
    );
  }

  /** The one instance of a block that changes, or the block if several do; nothing if none does. */
  private nameOf(node: ResourceNode): string | undefined {
    if (!this.names.has(node)) {
      const [only, second] = [...this.draft.changesOf(node).values()].flatMap(({ pending }) => pending.slice(0, 2));
      this.names.set(node, second ? node.address : only && formatInstance(only.address));
    }
    return this.names.get(node);
  }
}

/**
 * A data source waits for the resources that it names itself, for all that lies behind any other entry of its own
 * `depends_on`, and for all that lies behind any entry of its modules'. With conditions, it waits for everything that it depends on.
 */
export function awaitedBy(node: ResourceNode): Iterable<Node> {
  const { preconditions, postconditions } = node.resource;
  const dependencies = (other: Node): readonly Node[] => other.dependencies;
  if (preconditions.length + postconditions.length > 0) return reachable(node.dependencies, dependencies);
  const transitive = node.dependsOn.filter(({ kind }) => kind !== "resource");
  for (let call = node.namespace.call; call; call = call.namespace.call) transitive.push(...call.dependsOn);
  return [...node.reads, ...node.dependsOn, ...reachable(transitive, dependencies)];
}
