import { impliedType } from "../../language/expressions/schema-type.js";
import {
  dynamicNull,
  dynamicValue,
  objectValue,
  tupleValue,
  unknownValue,
  type Value,
} from "../../language/values/value.js";
import type { Repetition } from "../config/configuration.js";
import { formatModule, type InstanceKey, type ModuleAddress } from "../state/address.js";
import type { ActionInstance } from "./action-instance.js";
import type { ActionNode, CallNode, Namespace, Node, ResourceNode } from "./nodes.js";

/** One instance of a block. `key` and `value` are what `count.index` or `each.key`, and `each.value`, give. */
export interface Member {
  readonly instanceKey: InstanceKey;
  readonly key: Value;
  readonly value: Value;
}

export const soleMember: Member = { instanceKey: undefined, key: dynamicValue, value: dynamicValue };

/** The instances of a block. When they are not known, one placeholder stands for all of them. */
export interface Expansion {
  readonly kind: Repetition["kind"];
  readonly known: boolean;
  readonly members: readonly Member[];
}

export interface CallInstances {
  readonly expansion: Expansion;
  readonly modules: readonly ModuleInstance[];
  /** The call's value for each choice of outputs, built once and shared by all who read it. */
  readonly views: Map<unknown, Value>;
}

export class ModuleInstance {
  readonly address: ModuleAddress;
  readonly text: string;
  /** It stands for instances that are not known, so nothing in it is planned. */
  readonly placeholder: boolean;
  readonly values = new Map<Node, Value>();
  /** In the apply, the instances that are read by key, as in `a[0]`, while others of their resource may still run. */
  instanceValues: Map<Node, Map<InstanceKey, Value>> | undefined;
  /** An action is missing here while its instances are not known. */
  actions: Map<ActionNode, ReadonlyMap<InstanceKey, ActionInstance>> | undefined;
  readonly calls = new Map<CallNode, CallInstances>();

  constructor(
    readonly namespace: Namespace,
    readonly caller?: { readonly module: ModuleInstance; readonly member: Member; readonly known: boolean },
  ) {
    const name = namespace.tree.path.at(-1) ?? "";
    this.address = caller ? [...caller.module.address, { name, key: caller.member.instanceKey }] : [];
    this.text = formatModule(this.address);
    this.placeholder = caller !== undefined && (!caller.known || caller.module.placeholder);
  }

  /** The address of something in this instance. */
  qualify(local: string): string {
    return this.text === "" ? local : `${this.text}.${local}`;
  }
}

/**
 * The value of a whole block: a tuple for `count`, an object for `for_each`, and null when it is not enabled or
 * has no object. `missing` stands for an instance that needs a value and has none.
 */
export function wholeValue(
  { kind, members }: Expansion,
  values: ReadonlyMap<InstanceKey, Value>,
  missing: () => Value = () => dynamicValue,
): Value {
  switch (kind) {
    case "single":
      return values.get(undefined) ?? missing();
    case "enabled":
      return (members.length > 0 && values.get(undefined)) || dynamicNull;
    case "count": {
      let length = 0;
      for (const key of values.keys()) if (typeof key === "number") length = Math.max(length, key + 1);
      return tupleValue(Array.from({ length }, (_, index) => values.get(index) ?? missing()));
    }
    case "for_each": {
      const entries: [string, Value][] = [];
      for (const [key, value] of values) if (typeof key === "string") entries.push([key, value]);
      return objectValue(entries);
    }
  }
}

/** A refresh-only or partial run can read an instance that has no object yet. It is unknown, but has its schema's type. */
export function wholeResource(
  { schema }: ResourceNode,
  expansion: Expansion,
  values: ReadonlyMap<InstanceKey, Value>,
): Value {
  return wholeValue(expansion, values, () => (schema ? unknownValue(impliedType(schema.block)) : dynamicValue));
}
