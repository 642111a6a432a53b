import { remember } from "../engine/collections.js";
import {
  formatModule,
  type InstanceKey,
  type ModuleAddress,
  type ModuleStep,
  UNKNOWN_KEY,
} from "../engine/state/address.js";

/** Steps through embedded stacks, and at the end perhaps a component. Empty for the root stack. */
export type StackAddress = ModuleAddress;

/** The address of the block that declares an instance: its last step has no key. */
export function blockOf(address: StackAddress): string {
  return formatModule(
    address.map((step, depth) => (depth === address.length - 1 ? { ...step, key: undefined } : step)),
  );
}

/** The keys that a set of component instances has at each block on the way to them. */
export class AddressIndex {
  private readonly keysByBlock = new Map<string, Set<InstanceKey>>();

  constructor(components: Iterable<StackAddress>) {
    for (const address of components) {
      for (const [depth, { key }] of address.entries()) {
        if (key === UNKNOWN_KEY) break;
        remember(this.keysByBlock, blockOf(address.slice(0, depth + 1)), () => new Set()).add(key);
      }
    }
  }

  keysOf(block: string): InstanceKey[] {
    return [...(this.keysByBlock.get(block) ?? [])];
  }

  /** The instances below `base` that the steps name, where an unknown key stands for any. */
  matching(base: StackAddress, steps: readonly ModuleStep[]): StackAddress[] {
    let found = [base];
    for (const step of steps) {
      found = found.flatMap((outer) => {
        const known = this.keysByBlock.get(blockOf([...outer, step])) ?? new Set();
        const keys = step.key === UNKNOWN_KEY ? [...known].filter((key) => key !== undefined) : [step.key];
        return keys.filter((key) => known.has(key)).map((key) => [...outer, { ...step, key }]);
      });
    }
    return found;
  }
}
