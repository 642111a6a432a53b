import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import type { Value } from "../../language/values/value.js";
import type { InputValue } from "../config/inputs.js";
import type { InstanceKey } from "../state/address.js";
import type { StoredObject } from "../state/state.js";
import type { Expansion, ModuleInstance } from "./instances.js";
import type { ListNode, Node, ResourceNode } from "./nodes.js";
import type { ResourceInstance } from "./resource-instance.js";

/** The instances of one resource block in one instance of its module. */
export interface ResourceGroup {
  readonly module: ModuleInstance;
  readonly expansion: Expansion;
  readonly instances: readonly ResourceInstance[];
  /** What expressions read. An instance that is missing here is left out, or unknown. */
  readonly values: Map<InstanceKey, Value>;
}

/** The resources of an apply, some of whose instances are read while others are still running or have failed. */
export interface AppliedResources {
  /** Whether the plan leaves the resource any instance. */
  hasInstances(node: ResourceNode): boolean;
  /** The keys of the instances that `reader` waits for, or nothing if it waits for all of `dependency`. */
  awaitedKeys(reader: Node, dependency: Node): ReadonlySet<InstanceKey> | undefined;
  /** Lets expressions read these instances, or all, in every instance of the module. False if one has failed. */
  read(node: ResourceNode, keys?: ReadonlySet<InstanceKey>): Promise<boolean>;
}

/** What the console changes about a pass. */
export interface ConsoleValues {
  /** The whole of a resource in one instance of its module. Nothing in its block is evaluated. */
  valueOf(node: ResourceNode, module: ModuleInstance): Value;
  /** Every value that an expression refers to goes through this. */
  read(value: Value): Value;
}

/** All that differs between validating, planning and applying. */
export interface Pass {
  readonly name: "validate" | "plan" | "apply";
  readonly planTimestamp: string | undefined;
  /** The root variables. Absent while validating, when they are all unknown. */
  readonly inputs: ReadonlyMap<string, InputValue> | undefined;
  /**
   * "converge" makes the objects match the configuration. "observe" takes them as they are, for a refresh or a destroy,
   * and a failed condition is then only a warning.
   */
  readonly goal: "converge" | "observe";
  /** Whether a block with an unknown `count` or `for_each` is passed over instead of being an error. */
  readonly toleratesUnknownInstances: boolean;
  /** Whether work that cannot be planned yet is postponed instead of being an error. */
  readonly defers?: boolean;
  /** The stored objects by key, after moves and as far as they are refreshed. An apply keeps those of its plan. */
  readonly priorObjects?: ReadonlyMap<string, StoredObject>;
  /** The root outputs that the plan already knew in full. They are applied as approved, not evaluated again. */
  readonly settledOutputs?: ReadonlyMap<string, Value>;
  /** A query gives the values of `list` blocks through this. No other pass has any. */
  list?(node: ListNode, diagnostics: Diagnostic[]): Promise<void>;
  readonly console?: ConsoleValues;
  /** The apply gives the values of resources through this. */
  readonly applied?: AppliedResources;
  /**
   * The plan gives the values of resources through this, by filling in the `values` of `groups`. `unknown` has the
   * groups whose `count` or `for_each` is not known yet. It is not called if anything that the node refers to has
   * failed.
   */
  resolve?(node: ResourceNode, groups: readonly ResourceGroup[], unknown: readonly ResourceGroup[]): Promise<void>;
}
