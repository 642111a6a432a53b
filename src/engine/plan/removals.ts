import { appendTo } from "../collections.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import type { ModuleInstance } from "../evaluate/instances.js";
import type { Namespace, RemovedNode, ResourceNode } from "../evaluate/nodes.js";
import { refuseProtected } from "../evaluate/prevent-destroy.js";
import type { Served } from "../evaluate/provider-instances.js";
import type { Selection, Target } from "../evaluate/selection.js";
import { targetContains } from "../evaluate/selection.js";
import type { Work } from "../evaluate/work.js";
import { noObject } from "../objects/stored.js";
import { reachable } from "../order.js";
import { hasTargetsOrExcludes } from "../run-options.js";
import { configAddress, formatModule, type InstanceAddress, type ModuleAddress, objectKey } from "../state/address.js";
import type { StoredObject } from "../state/state.js";
import { describeUnknownFields } from "../state/unknown-fields.js";
import type { Draft } from "./draft.js";
import type { ActionReason, SkipDestroyChange } from "./plan.js";
import type { Existing } from "./refresh.js";

export interface Removal {
  readonly node: ResourceNode | undefined;
  readonly existing: Existing;
  readonly action: "delete" | "forget";
  readonly reason: ActionReason | undefined;
  readonly previousAddress: InstanceAddress | undefined;
  /** What the object's block depends on, if it is still declared. */
  readonly configuredDependencies: readonly string[];
}

export function refuseUnknownFields(work: Work, stored: StoredObject): void {
  const fields = describeUnknownFields(stored);
  if (fields === undefined) return;
  const detail =
    `The plan would destroy ${work.address}, but its state has what this version of Plinth does not know: ${fields}. ` +
    "Such a field may forbid that. Upgrade Plinth; or, if it is safe, remove the field from the state file and push it.";
  work.fail("unknown_state_fields", "Object has unknown fields", detail);
}

/**
 * Why an object is forgotten where another would be deleted, if it is. The flag in the state outlives the block, and
 * only a `removed` block that names the resource itself and sets `destroy = true` overrules it.
 */
export function reasonToKeep(
  stored: StoredObject,
  node: ResourceNode | undefined,
  removed?: RemovedNode,
): ActionReason | undefined {
  if (node?.resource.skipDestroy) return "forgot_because_lifecycle_destroy_in_config";
  const overruled = removed?.block.destroy === true && removed.block.from.resource !== undefined;
  return stored.skipDestroy && !overruled ? "forgot_because_lifecycle_destroy_in_state" : undefined;
}

/**
 * The setting protects an object only once it is stored, and nobody is asked to apply a plan without changes. So a plan
 * lists the objects whose setting it changes.
 */
export function changesOfSkipDestroy({ changes, moved, objects }: Draft): SkipDestroyChange[] {
  return changes.flatMap(({ change: { action, address } }) => {
    if (action !== "no-op" && action !== "update") return [];
    const object = objectKey(address);
    const [before, after] = [moved.objects.get(object)?.skipDestroy, objects.get(object)?.skipDestroy];
    return before === after ? [] : { object, skipDestroy: after === true };
  });
}

/** Plans to delete an object, or to forget it. */
export async function planRemoval(
  evaluator: Evaluator,
  work: Work,
  served: Served,
  draft: Draft,
  removal: Removal,
): Promise<void> {
  const { node, existing, action, reason, configuredDependencies } = removal;
  const { stored, remote, marked } = existing;
  const { address, deposed } = stored;
  const { connected, type, schema, meta } = served;
  const { value: nothing } = noObject(schema);
  let privateData = remote.private;
  if (action === "delete" && deposed === undefined) await refuseProtected(evaluator, work, node, address.module);
  if (action === "delete") refuseUnknownFields(work, stored);
  if (action === "delete" && connected.factory.schema.plansDestroy) {
    const reply = work.accept(
      await connected.provider.plan({ type, prior: remote, proposed: nothing, config: nothing, meta }),
    );
    if (reply.planned.value.kind !== "null") {
      work.blameProvider("provider_invalid_plan", "Provider produced an invalid plan", [
        { path: [], message: "still exists after its deletion" },
      ]);
      work.stopIfFailed();
    }
    privateData = reply.planned.private;
  }
  draft.add(node, {
    change: {
      address,
      deposed,
      previousAddress: removal.previousAddress,
      provider: connected.address,
      schema,
      action,
      reason,
      before: marked,
      after: nothing,
      beforeIdentity: remote.identity,
      private: privateData,
      replacePaths: [],
      unknownCauses: [],
    },
    provider: connected.node,
    storedDependencies: stored.dependencies,
    configuredDependencies,
    deleteLast: deposed !== undefined || stored.createBeforeDestroy,
  });
}

const moduleNames = new WeakMap<readonly ModuleInstance[], ReadonlySet<string>>();

function hasModuleInstance(evaluator: Evaluator, namespace: Namespace, address: ModuleAddress): boolean {
  const modules = evaluator.instancesOf(namespace);
  const names = moduleNames.get(modules) ?? new Set(modules.map(({ text }) => text));
  moduleNames.set(modules, names);
  return names.has(formatModule(address));
}

/** Why the configuration no longer declares an instance. */
export function orphanReason(
  evaluator: Evaluator,
  draft: Draft,
  node: ResourceNode | undefined,
  address: InstanceAddress,
): ActionReason {
  if (!node) {
    return draft.previousAddress(address) ? "delete_because_no_move_target" : "delete_because_no_resource_config";
  }
  if (!hasModuleInstance(evaluator, node.namespace, address.module)) return "delete_because_no_module";
  const { kind } = node.resource.repetition;
  if (kind === "count" && typeof address.key === "number") return "delete_because_count_index";
  if (kind === "for_each" && typeof address.key === "string") return "delete_because_each_key";
  return kind === "enabled" && address.key === undefined
    ? "delete_because_enabled_false"
    : "delete_because_wrong_repetition";
}

/**
 * With `enabled = false` in `main.tf` and `enabled = true` in `override.tf`, OpenTofu ignores the override and deletes the
 * object. Whoever wrote the override meant to keep it, so the plan fails until the two files agree.
 */
export function refuseIgnoredOverride(
  evaluator: Evaluator,
  work: Work,
  node: ResourceNode,
  { module }: InstanceAddress,
  reason: ActionReason,
): void {
  let repetition = reason === "delete_because_enabled_false" ? node.resource.repetition : undefined;
  // The outermost module instance that is gone is the one whose call decides.
  let { namespace } = node;
  for (let path = module; namespace.call && !hasModuleInstance(evaluator, namespace, path); path = path.slice(0, -1)) {
    repetition = namespace.call.call.repetition;
    namespace = namespace.call.namespace;
  }
  if (repetition?.kind !== "enabled" || !repetition.ignoredOverride) return;
  const detail = `The plan would remove ${work.address}, because "enabled" counts only in the original block, where it is false. To keep the object, move this argument there. To remove the object, delete this argument.`;
  work.fail("removal_against_override", "An override cannot keep this object", detail, repetition.ignoredOverride);
}

/** A destroy takes its targets with all that depends on them, and spares its excludes with all that they depend on. */
export function objectsToDestroy(objects: readonly StoredObject[], { targets, excludes }: Selection): StoredObject[] {
  if (!hasTargetsOrExcludes({ targets, excludes })) return [...objects];
  const byResource = new Map<string, StoredObject[]>();
  const dependents = new Map<string, StoredObject[]>();
  for (const object of objects) {
    appendTo(byResource, configAddress(object.address), object);
    for (const dependency of object.dependencies) appendTo(dependents, dependency, object);
  }
  const closure = (
    named: readonly Target[],
    next: (object: StoredObject) => string[],
    index: typeof byResource,
  ): Set<StoredObject> => {
    const visited = new Set<string>();
    const start = objects.filter(({ address }) => named.some((target) => targetContains(target, address)));
    return reachable(start, (object) =>
      next(object).flatMap((resource) => {
        // Another instance of the same module has nothing to do with this one.
        const instance = formatModule(object.address.module);
        if (visited.has(`${instance} ${resource}`)) return [];
        visited.add(`${instance} ${resource}`);
        return (index.get(resource) ?? []).filter((other) => !inSiblingModules(object.address, other.address));
      }),
    );
  };
  const taken = closure(targets, ({ address }) => [configAddress(address)], dependents);
  const spared = closure(excludes, ({ dependencies }) => [...dependencies], byResource);
  return objects.filter((object) => (targets.length === 0 || taken.has(object)) && !spared.has(object));
}

function inSiblingModules({ module: a }: InstanceAddress, { module: b }: InstanceAddress): boolean {
  const sameCall = a.length === b.length && a.every(({ name }, depth) => name === b[depth]?.name);
  return sameCall && a.some(({ key }, depth) => key !== b[depth]?.key);
}
