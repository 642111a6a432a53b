import type { Value } from "../../language/values/value.js";
import type { InputValue } from "../config/inputs.js";
import type { InstanceKey } from "../state/address.js";
import type { Expansion, ModuleInstance } from "./instances.js";
import type { ResourceNode } from "./nodes.js";
import type { ResourceInstance } from "./resource-instance.js";

/** The instances of one resource block in one instance of its module. */
export interface ResourceGroup {
  readonly module: ModuleInstance;
  readonly expansion: Expansion;
  readonly instances: readonly ResourceInstance[];
  /** What expressions read. An instance that is missing here is left out, or unknown. */
  readonly values: Map<InstanceKey, Value>;
}

/** All that differs between validating, planning and applying. */
export interface Phase {
  readonly name: "validate" | "plan" | "apply";
  readonly planTimestamp: string | undefined;
  /** The root variables. Absent while validating, when they are all unknown. */
  readonly inputs: ReadonlyMap<string, InputValue> | undefined;
  /** "observe" reads the objects as they are, for a refresh or a destroy: failed conditions only warn. */
  readonly goal: "converge" | "observe";
  /** Whether instances that are not known are passed over instead of being an error. */
  readonly toleratesUnknownInstances: boolean;
  /** Whether work that cannot be planned yet is postponed instead of being an error. */
  readonly defers?: boolean;
  /** The root outputs that the plan already knew in full. They are applied as approved, not evaluated again. */
  readonly settledOutputs?: ReadonlyMap<string, Value>;
  /** Fills in the values of the groups whose instances are known. The node has no failure upstream. */
  resolve(node: ResourceNode, groups: readonly ResourceGroup[], unknown: readonly ResourceGroup[]): Promise<void>;
}
