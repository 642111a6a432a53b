import { remember } from "../../engine/collections.js";
import type { Configuration, ModuleNode, VersionRequirement } from "../../engine/config/configuration.js";
import { providerSource } from "../../engine/config/provider-source.js";
import { type ProviderRequirement, providerRequirements } from "../../engine/config/requirements.js";
import type { Range } from "../../language/syntax/source.js";
import type { StackConfiguration } from "./configuration.js";

/** Every provider that a stack or a component's module requires, by source. */
export function stackRequirements({ stacks }: StackConfiguration): Map<string, ProviderRequirement> {
  const requirements = new Map<string, { range: Range; constraints: VersionRequirement[] }>();
  const require = (source: string, range: Range, constraints: readonly VersionRequirement[]): void => {
    remember(requirements, source, () => ({ range, constraints: [] })).constraints.push(...constraints);
  };
  for (const { source, range, version } of stacks.flatMap(({ stack }) => [...stack.requiredProviders.values()])) {
    require(source, range, version ? [version] : []);
  }
  for (const configuration of stacks.flatMap(({ modules }) => [...modules.values()])) {
    for (const [source, { range, constraints }] of providerRequirements(configuration)) {
      require(source, range, constraints);
    }
  }
  return requirements;
}

/** A provider configuration that a component's root module expects from the stack. */
export interface Slot {
  readonly source: string;
  readonly alias?: string | undefined;
}

export function slotKey({ source, alias }: Slot): string {
  return alias === undefined ? source : `${source} ${alias}`;
}

const knownSlots = new WeakMap<Configuration, ReadonlyMap<string, Slot>>();

/** The slots that the module tree uses or declares as `configuration_aliases`, by `slotKey`. */
export function requiredSlots(configuration: Configuration): ReadonlyMap<string, Slot> {
  const slots = knownSlots.get(configuration) ?? slotsOf(configuration.root);
  knownSlots.set(configuration, slots);
  return slots;
}

function slotsOf({ module, children }: ModuleNode): Map<string, Slot> {
  const slots: Slot[] = [];
  for (const { source, aliases } of module.requiredProviders.values()) {
    for (const { alias } of aliases) slots.push({ source, alias });
  }
  for (const { providerSource: source, provider } of module.resources.values()) {
    slots.push({ source, alias: provider.alias });
  }
  for (const child of children.values()) {
    const inherited = slotsOf(child);
    for (const { inChild, inParent } of child.call?.providers ?? []) {
      const source = providerSource(child.module, inChild.localName);
      inherited.delete(slotKey({ source, alias: inChild.alias }));
      slots.push({ source, alias: inParent.alias });
    }
    for (const slot of inherited.values()) if (slot.alias === undefined) slots.push(slot);
  }
  return new Map(slots.map((slot) => [slotKey(slot), slot]));
}
