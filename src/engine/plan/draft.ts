import { appendTo, remember } from "../collections.js";
import type { ResourceNode } from "../evaluate/nodes.js";
import { configAddress, formatModule, type InstanceAddress, type InstanceKey, objectKey } from "../state/address.js";
import type { State, StoredObject } from "../state/state.js";
import type { MovedState } from "./apply-moves.js";
import type { OrderedChange } from "./execution-graph.js";
import type { GeneratedBlock } from "./generate/write.js";
import type { DeferredChange, ResourceChange } from "./plan.js";
import { noneUnread, type Unread } from "./unread.js";

/** The changes of one resource block in one instance of its module. */
export interface GroupChanges {
  readonly current: Map<InstanceKey, ResourceChange>;
  /** Those that do something, deposed objects' included. */
  readonly pending: ResourceChange[];
}

/** A plan while it is being made. */
export class Draft {
  /** The prior state, which the refresh brings up to date. */
  readonly objects: Map<string, StoredObject>;
  readonly changes: OrderedChange[] = [];
  readonly deferred: DeferredChange[] = [];
  readonly drift: ResourceChange[] = [];
  readonly generated: GeneratedBlock[] = [];
  /** The resource blocks, by address, that wait for deferred work. Their changes are shown, and not applied. */
  readonly held = new Set<string>();
  unread: Unread = noneUnread;
  private readonly byResource = new Map<string, StoredObject[]>();
  private readonly changesByNode = new Map<ResourceNode, Map<string, GroupChanges>>();

  constructor(
    private readonly stored: State,
    readonly moved: MovedState,
  ) {
    this.objects = new Map(moved.objects);
    for (const object of moved.objects.values()) appendTo(this.byResource, configAddress(object.address), object);
  }

  /** As they were before the refresh. */
  objectsOf(node: ResourceNode): readonly StoredObject[] {
    return this.byResource.get(node.address) ?? [];
  }

  previousAddress(address: InstanceAddress, deposed?: string): InstanceAddress | undefined {
    return this.moved.previous.size > 0 ? this.moved.previous.get(objectKey(address, deposed)) : undefined;
  }

  put(object: StoredObject): void {
    this.objects.set(objectKey(object.address, object.deposed), object);
  }

  drop(address: InstanceAddress, deposed?: string): void {
    this.objects.delete(objectKey(address, deposed));
  }

  add(node: ResourceNode | undefined, ordered: OrderedChange): void {
    const { change } = ordered;
    if (this.held.size > 0 && this.held.has(configAddress(change.address))) {
      this.deferred.push({ reason: "deferred_prereq", change });
    } else this.changes.push(ordered);
    if (node) this.index(node, change);
  }

  defer(node: ResourceNode | undefined, reason: DeferredChange["reason"], change: ResourceChange): void {
    this.deferred.push({ reason, change });
    if (node) this.index(node, change);
  }

  private index(node: ResourceNode, change: ResourceChange): void {
    const groups = remember(this.changesByNode, node, () => new Map<string, GroupChanges>());
    const group = remember(groups, formatModule(change.address.module), () => ({ current: new Map(), pending: [] }));
    if (change.deposed === undefined) group.current.set(change.address.key, change);
    if (change.action !== "no-op") group.pending.push(change);
  }

  /** By the address of the module instance. */
  changesOf(node: ResourceNode): ReadonlyMap<string, GroupChanges> {
    return this.changesByNode.get(node) ?? new Map();
  }

  /** The keys at which the prior state differs from the stored one. */
  changedKeys(): string[] {
    const keys = [...this.stored.objects.keys()].filter((key) => !this.objects.has(key));
    for (const [key, object] of this.objects) {
      const stored = this.stored.objects.get(key);
      if (!stored || !sameObject(stored, object)) keys.push(key);
    }
    return keys;
  }
}

function sameObject(a: StoredObject, b: StoredObject): boolean {
  if (a === b) return true;
  return a.attributes.json === b.attributes.json && details(a) === details(b);
}

function details(object: StoredObject): string {
  const { provider, attributes, identity } = object;
  return JSON.stringify([
    [provider.module, provider.source, provider.alias, provider.key],
    [attributes.version, identity?.version, identity?.json, object.private, object.skipDestroy],
    [object.sensitivePaths, object.providerSensitive, object.maskedPaths],
    [object.dependencies, object.tainted, object.createBeforeDestroy],
  ]);
}
