import { remember } from "../engine/collections.js";
import { formatModule, type InstanceAddress, objectKey } from "../engine/state/address.js";
import type { CheckResult, State, StoredObject } from "../engine/state/state.js";
import type { StackAddress } from "./address.js";

// A deployment has one state, in which each address starts with that of its component. An object's dependencies name
// resources of its own component in full, and other components by their blocks. So the order in which components
// must be destroyed is as durable as the objects are.

/** One component instance's part of a deployment's state, as its module sees it. */
export interface ComponentState {
  readonly address: StackAddress;
  readonly state: State;
  /** The component blocks that it depended on when it was last applied. */
  readonly dependencies: ReadonlySet<string>;
}

/** By the text of the component's address, which is empty for objects that belong to no component. */
export function splitState({ objects }: State): Map<string, ComponentState> {
  const parts = new Map<string, { address: StackAddress; objects: Map<string, StoredObject>; outer: Set<string> }>();
  for (const object of objects.values()) {
    const { module } = object.address;
    const address = module.slice(0, module.findIndex(({ kind }) => kind === "component") + 1);
    const text = formatModule(address);
    const part = remember(parts, text, () => ({ address, objects: new Map(), outer: new Set<string>() }));
    const dependencies: string[] = [];
    for (const dependency of object.dependencies) {
      if (dependency.startsWith(`${text}.`)) dependencies.push(dependency.slice(text.length + 1));
      else part.outer.add(dependency);
    }
    const local = { ...object.address, module: module.slice(address.length) };
    part.objects.set(objectKey(local, object.deposed), { ...object, address: local, dependencies });
  }
  return new Map(
    Array.from(parts, ([text, part]) => [
      text,
      { address: part.address, state: { objects: part.objects, outputs: [], checks: [] }, dependencies: part.outer },
    ]),
  );
}

export function hasResources({ objects }: State): boolean {
  for (const { address } of objects.values()) if (address.mode === "managed") return true;
  return false;
}

/** Turns what a component's module calls things into what the deployment calls them. */
export class Placement {
  readonly text: string;

  constructor(
    private readonly component: StackAddress,
    private readonly dependencies: readonly string[] = [],
  ) {
    this.text = formatModule(component);
  }

  name(local: string): string {
    return `${this.text}.${local}`;
  }

  address(local: InstanceAddress): InstanceAddress {
    return { ...local, module: [...this.component, ...local.module] };
  }

  object(local: StoredObject): StoredObject {
    const dependencies = local.dependencies.map((dependency) => this.name(dependency)).concat(this.dependencies);
    return { ...local, address: this.address(local.address), dependencies };
  }

  check(local: CheckResult): CheckResult {
    const instances = local.instances.map((instance) => ({ ...instance, address: this.name(instance.address) }));
    return { ...local, address: this.name(local.address), instances };
  }
}
