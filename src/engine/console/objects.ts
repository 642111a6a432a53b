// The values of resources for the console: as the state has them, or as a plan would leave them.
import { impliedValue } from "../../language/values/json-value.js";
import { markPaths, maskedMark, pathsWithMark } from "../../language/values/marks.js";
import { pathStartsWith } from "../../language/values/path.js";
import { dynamicValue, objectValue, tupleValue, type Value } from "../../language/values/value.js";
import type { ResourceSchema } from "../../providers/provider.js";
import { remember } from "../collections.js";
import { type ModuleInstance, wholeResource } from "../evaluate/instances.js";
import type { ResourceNode } from "../evaluate/nodes.js";
import { storedValue } from "../objects/stored.js";
import { hiddenPaths } from "../plan/hidden-paths.js";
import type { Plan, ResourceChange } from "../plan/plan.js";
import { configAddress, formatResource, type InstanceAddress, type InstanceKey } from "../state/address.js";
import { pathTree } from "../state/masking.js";
import type { State, StoredObject } from "../state/state.js";
import { readAttributes, sensitivePathsOf, sensitiveShape } from "../state/stored-values.js";
import { maskByShape, withoutUnknownKeys } from "./secrecy.js";

/** A value is decoded only if an expression reads its resource. */
type Instances = Map<InstanceKey, (schema: ResourceSchema | undefined) => Value>;

export class ConsoleObjects {
  readonly #resources = new Map<string, { readonly address: InstanceAddress; readonly instances: Instances }>();
  readonly #deferred: ReadonlySet<string>;

  /** With a plan, `state` is the plan's prior one. */
  constructor(
    state: State,
    private readonly plan: Plan | undefined,
  ) {
    for (const object of state.objects.values()) {
      if (object.deposed === undefined)
        this.#instancesOf(object.address).set(object.address.key, (schema) => maskedValue(object, schema));
    }
    for (const change of plan?.changes ?? []) {
      const { address, deposed, after } = change;
      if (deposed !== undefined) continue;
      if (after.kind === "null") this.#instancesOf(address).delete(address.key);
      else this.#instancesOf(address).set(address.key, (schema) => plannedValue(change, schema));
    }
    this.#deferred = new Set(plan?.deferred.map(({ change }) => configAddress(change.address)));
  }

  valueOf(node: ResourceNode, module: ModuleInstance): Value {
    const { resource, schema } = node;
    if (resource.mode === "ephemeral" || module.placeholder || this.#deferred.has(node.address)) return dynamicValue;
    const found = this.#resources.get(module.qualify(resource.key))?.instances ?? new Map();
    const { kind } = resource.repetition;
    // A plan knows that there are no instances. A state may only not have them yet, and the CLIs then say "unknown" too.
    if (found.size === 0 && this.plan === undefined && kind === "single") return dynamicValue;
    const values = new Map(Array.from(found, ([key, read]) => [key, read(schema)]));
    const members = Array.from(values.keys(), (instanceKey) => ({
      instanceKey,
      key: dynamicValue,
      value: dynamicValue,
    }));
    return wholeResource(node, { kind, known: true, members }, values);
  }

  /** For a state without a configuration: the root module's objects, under the names that expressions would use. */
  names(): Map<string, Value> {
    const byMode = { managed: new Map<string, [string, Value][]>(), data: new Map<string, [string, Value][]>() };
    for (const { address, instances } of this.#resources.values()) {
      if (address.module.length > 0 || address.mode === "ephemeral") continue;
      remember(byMode[address.mode], address.type, () => []).push([address.name, guessedWhole(instances)]);
    }
    const grouped = (types: Map<string, [string, Value][]>): [string, Value][] =>
      Array.from(types, ([type, resources]) => [type, objectValue(resources)]);
    return new Map([...grouped(byMode.managed), ["data", objectValue(grouped(byMode.data))]]);
  }

  #instancesOf(address: InstanceAddress): Instances {
    return remember(this.#resources, formatResource(address), () => ({ address, instances: new Map() })).instances;
  }
}

/** Whatever a masked view of the plan hides is masked here, such as a value that was sensitive until this change. */
function plannedValue(change: ResourceChange, schema: ResourceSchema | undefined): Value {
  const sensitive = pathsWithMark(change.after, "sensitive");
  const others = hiddenPaths(change).filter((path) => !sensitive.some((prefix) => pathStartsWith(path, prefix)));
  return markPaths(withoutUnknownKeys(change.after, schema), others, maskedMark);
}

/** Whatever a masked view of the state hides is masked here. */
export function maskedValue(object: StoredObject, schema: ResourceSchema | undefined): Value {
  const attributes = readAttributes(object.attributes);
  const typed = schema && storedValue(object, schema);
  const shape = sensitiveShape(attributes, pathTree(sensitivePathsOf(object, attributes, { reveal: false })));
  return maskByShape(typed && typed.kind !== "unknown" ? typed : impliedValue(attributes), shape);
}

/** The keys tell whether the block had `count` or `for_each`. */
function guessedWhole(instances: Instances): Value {
  const single = instances.get(undefined);
  if (single) return single(undefined);
  const keys = [...instances.keys()];
  const read = (key: InstanceKey): Value => instances.get(key)?.(undefined) ?? dynamicValue;
  if (keys.some((key) => typeof key === "string")) return objectValue(keys.map((key) => [String(key), read(key)]));
  const length = keys.reduce<number>((most, key) => Math.max(most, Number(key) + 1), 0);
  return tupleValue(Array.from({ length }, (_, index) => read(index)));
}
