import type { Graph, RemovedNode } from "../evaluate/nodes.js";
import { configAddress, type InstanceAddress } from "../state/address.js";

/** Finds the `removed` block that speaks for an object: the one for its resource, or else for its nearest module. */
export function removedBlocks(graph: Graph): (address: InstanceAddress) => RemovedNode | undefined {
  const byAddress = new Map<string, RemovedNode>();
  for (const node of graph.nodes) {
    if (node.kind !== "removed") continue;
    const { module, resource } = node.block.from;
    const relative = resource ? configAddress({ module, ...resource }) : modulePrefix(module);
    byAddress.set(node.namespace.prefix + relative, node);
  }
  return (address) => {
    if (graph.resources.has(configAddress(address))) return undefined;
    let found = byAddress.get(configAddress(address));
    for (let depth = address.module.length; !found && depth > 0; depth--) {
      found = byAddress.get(modulePrefix(address.module.slice(0, depth)));
    }
    return found;
  };
}

function modulePrefix(module: InstanceAddress["module"]): string {
  return module.map(({ name }) => `module.${name}.`).join("");
}
