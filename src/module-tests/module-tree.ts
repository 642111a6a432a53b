import type { Configuration, ModuleNode, Resource } from "../engine/config/configuration.js";
import { configAddress, type ResourceAddress } from "../engine/state/address.js";

/** A copy of the tree in which each node is changed. A node keeps the children that its new module still calls. */
export function mapModules(
  { root, dialect }: Configuration,
  change: (node: ModuleNode) => Partial<Pick<ModuleNode, "module" | "directory">>,
): Configuration {
  const modules: ModuleNode[] = [];
  const copy = (original: ModuleNode, parent: ModuleNode | undefined): ModuleNode => {
    const children = new Map<string, ModuleNode>();
    const call = parent?.module.calls.get(original.path.at(-1) ?? "");
    const node = { ...original, ...change(original), parent, call, children };
    modules.push(node);
    for (const [name, child] of original.children) {
      if (node.module.calls.has(name)) children.set(name, copy(child, node));
    }
    return node;
  };
  return { root: copy(root, undefined), dialect, modules };
}

export function moduleAt({ root }: Configuration, path: readonly string[]): ModuleNode | undefined {
  return path.reduce<ModuleNode | undefined>((node, name) => node?.children.get(name), root);
}

/** The block that declares it. Instance keys are ignored. */
export function resourceAt(configuration: Configuration, address: ResourceAddress): Resource | undefined {
  const path = address.module.map(({ name }) => name);
  return moduleAt(configuration, path)?.module.resources.get(configAddress({ ...address, module: [] }));
}
