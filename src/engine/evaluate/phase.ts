import type { Value } from "../../language/values/value.js";
import type { InputValue } from "../config/inputs.js";
import type { InstanceKey } from "../state/address.js";
import type { Evaluator } from "./evaluator.js";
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
  /** The root outputs that the plan already knew in full. They are applied as approved, not evaluated again. */
  readonly settledOutputs?: ReadonlyMap<string, Value>;
  /** Fills in the groups' values. It gets only groups whose instances are known, of a node with no failure upstream. */
  resolve(evaluator: Evaluator, node: ResourceNode, groups: readonly ResourceGroup[]): Promise<void>;
}
