import { remember } from "../../collections.js";
import type { Module, ModuleNode } from "../configuration.js";
import { providerSource } from "../provider-source.js";

/** `module.a.module.b`, or nothing for the root. */
export function moduleAddress({ path }: ModuleNode): string | undefined {
  return path.length === 0 ? undefined : path.map((name) => `module.${name}`).join(".");
}

/** Names provider configurations as the plan JSON's `provider_config` does. */
export class ProviderKeys {
  private readonly mentions = new Map<Module, ReadonlySet<string>>();

  /** Each `aws` or `aws.west` that the module configures, requires or uses. */
  namesIn(module: Module): ReadonlySet<string> {
    return remember(this.mentions, module, () => {
      const names = new Set([...module.providers.keys(), ...module.requiredProviders.keys()]);
      for (const { aliases } of module.requiredProviders.values()) for (const { name } of aliases) names.add(name);
      for (const { provider } of [...module.resources.values(), ...module.actions.values()]) names.add(provider.name);
      return names;
    });
  }

  ownKey(node: ModuleNode, name: string): string {
    return node.parent ? `${moduleAddress(node)}:${name}` : name;
  }

  /** The key of the configuration that a module means by a name, which may be passed down or inherited. */
  key(node: ModuleNode, name: string): string {
    const { module, call, parent } = node;
    const block = module.providers.get(name);
    const passed = call?.providers.find(({ inChild }) => inChild.name === name);
    if (parent && passed && (!block || block.empty)) return this.key(parent, passed.inParent.name);
    if (block || name.includes(".")) return this.ownKey(node, name);
    const source = providerSource(module, name);
    for (let above = parent; above; above = above.parent) {
      const mentioned =
        this.namesIn(above.module).has(name) || above.call?.providers.some(({ inChild }) => inChild.name === name);
      if (mentioned && providerSource(above.module, name) === source) return this.key(above, name);
    }
    return this.ownKey(node, name);
  }
}
