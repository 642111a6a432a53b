import type { Place } from "../../language/syntax/source.js";
import type { Path } from "../../language/values/path.js";
import type { Value } from "../../language/values/value.js";
import type { BackendAddress } from "../../providers/backends/address.js";
import type { DeferralReason, ImportTarget, ResourceSchema } from "../../providers/provider.js";
import type { ActionEvent } from "../config/actions.js";
import type { KeptGzips } from "../evaluate/stored-gzips.js";
import type { InstanceAddress, ProviderAddress } from "../state/address.js";
import type { CheckResult, State } from "../state/state.js";
import type { GeneratedBlock } from "./generate/write.js";
import type { Invocation } from "./invocation.js";
import type { ListResults } from "./query/results.js";
import type { Unread } from "./unread.js";

export type PlanMode = "normal" | "destroy" | "refresh-only";

/** Whether stored objects are read before they are planned. "minimal" reads only those that would change. */
export type Refresh = boolean | "minimal";

/** "forget-then-create" replaces an object that must not be deleted. */
export type Action =
  | "no-op"
  | "create"
  | "read"
  | "update"
  | "delete"
  | "forget"
  | "delete-then-create"
  | "create-then-delete"
  | "forget-then-create";

/** The `action_reason` of the plan JSON. */
export type ActionReason =
  | "replace_because_tainted"
  | "replace_because_cannot_update"
  | "replace_by_request"
  | "replace_by_triggers"
  | "delete_because_no_resource_config"
  | "delete_because_no_module"
  | "delete_because_wrong_repetition"
  | "delete_because_count_index"
  | "delete_because_each_key"
  | "delete_because_enabled_false"
  | "delete_because_no_move_target"
  | "forgot_because_lifecycle_destroy_in_config"
  | "forgot_because_lifecycle_destroy_in_state"
  | "read_because_config_unknown"
  | "read_because_dependency_pending"
  | "read_because_check_nested";

/** An argument that is unknown until the apply, and the upstream instances whose changes make it so. */
export interface UnknownCause {
  readonly attribute: string;
  readonly upstream: readonly string[];
}

export interface ResourceChange {
  readonly address: InstanceAddress;
  readonly deposed?: string | undefined;
  readonly previousAddress?: InstanceAddress | undefined;
  readonly provider: ProviderAddress;
  /** Shared by every change of one resource type. */
  readonly schema: ResourceSchema;
  readonly action: Action;
  readonly reason?: ActionReason | undefined;
  /** Both carry their sensitive marks, the schema's included. A no-op's are often one object. */
  readonly before: Value;
  readonly after: Value;
  readonly beforeIdentity?: Value | undefined;
  readonly afterIdentity?: Value | undefined;
  readonly private: string;
  readonly replacePaths: readonly Path[];
  /** The `replace_triggered_by` reference that fired. */
  readonly triggeredBy?: string | undefined;
  readonly unknownCauses: readonly UnknownCause[];
  readonly importing?: ImportTarget | undefined;
}

/** A preview of work that a later round will plan. It has no operation in the graph. */
export interface DeferredChange {
  readonly reason: DeferralReason | "instance_count_unknown" | "deferred_prereq";
  readonly change: ResourceChange;
}

/** Root outputs only. The values keep their inner marks. */
export interface OutputChange {
  readonly name: string;
  readonly action: "no-op" | "create" | "update" | "delete";
  readonly before: Value;
  readonly after: Value;
  readonly beforeSensitive: boolean;
  readonly afterSensitive: boolean;
}

export type OperationAction = "create" | "update" | "delete" | "forget" | "read";

/** `after` holds the indexes of the steps that must succeed first. A join only carries order. */
export type Step =
  | { readonly kind: "join"; readonly label: string; readonly after: readonly number[] }
  | {
      readonly kind: "operation";
      readonly action: OperationAction;
      /** An index into the plan's changes. */
      readonly change: number;
      readonly after: readonly number[];
    }
  | {
      readonly kind: "invocation";
      /** An index into the plan's invocations. */
      readonly invocation: number;
      readonly after: readonly number[];
    };

/** An object that a `moved` block names, and that stayed where it was because its destination is occupied. */
export interface BlockedMove {
  /** The object's key in `priorState`. */
  readonly object: string;
  /** The occupied address: a module instance, a resource or a resource instance. */
  readonly destination: string;
}

/** An object that stays, and gains or loses `lifecycle { destroy = false }`. */
export interface SkipDestroyChange {
  /** The object's key in `priorState`. */
  readonly object: string;
  readonly skipDestroy: boolean;
}

/** A piece of a command's argument. A string is its very text, and `source` is an expression as it is written. */
export type CommandPart =
  string | { readonly kind: "sensitive" } | { readonly kind: "unknown"; readonly source: string };

/** A provisioner, an `external` program or an action of one instance. It is plain data, and holds no value that is marked. */
export interface PlannedCommand {
  readonly address: string;
  /** A provisioner's type, "external" or "action". */
  readonly kind: string;
  /**
   * "create" and "destroy" are a provisioner's. A program has run in the "plan", or will run in the "apply". An action
   * has its event, or "invoke" if the run asks for it.
   */
  readonly when: "plan" | "apply" | "create" | "destroy" | ActionEvent | "invoke";
  /** Set if it belongs to deferred work, and so may run only once a later plan lists it again. */
  readonly deferred?: boolean;
  readonly file: string;
  readonly line: number;
  /** Among the provisioners of its block. */
  readonly position: number;
  readonly arguments: readonly (readonly [name: string, parts: readonly CommandPart[]])[];
}

/** Where a root variable was set. */
export interface VariableOrigin {
  readonly name: string;
  /** As in `the file terraform.tfvars` or `the run's variables`. */
  readonly origin: string;
  readonly place?: Place | undefined;
}

export interface Plan {
  readonly mode: PlanMode;
  /** RFC 3339; the result of `plantimestamp`. */
  readonly timestamp: string;
  readonly targets: readonly string[];
  readonly excludes: readonly string[];
  /** The actions that the run asks for. The mode is then "refresh-only", for what they refer to and nothing else. */
  readonly invoke?: readonly string[];
  /** Root inputs as given or defaulted, marked if declared sensitive. Ephemeral ones are absent. */
  readonly variables: ReadonlyMap<string, Value>;
  /** Of those that do not have their default. Absent if an earlier release saved the plan. */
  readonly variableOrigins?: readonly VariableOrigin[];
  /** Ephemeral root inputs that were set for the plan, and so must be set for the apply. */
  readonly ephemeralVariables: readonly string[];
  /** Sorted by address. Data sources that were read while planning are in `priorState` alone. */
  readonly changes: readonly ResourceChange[];
  readonly deferred: readonly DeferredChange[];
  readonly drift: readonly ResourceChange[];
  readonly outputChanges: readonly OutputChange[];
  readonly checks: readonly CheckResult[];
  /** The stored state after moves, imports, upgrades and the refresh. */
  readonly priorState: State;
  /** The keys at which `priorState` differs from the stored state, by a changed, new or absent object. */
  readonly priorStateChanges: readonly string[];
  /** Absent where no move was blocked. */
  readonly blockedMoves?: readonly BlockedMove[];
  /** Absent where there are none. */
  readonly skipDestroyChanges?: readonly SkipDestroyChange[];
  /** Where `base64gzip` gave the bytes that the state has. Absent if it never did. */
  readonly keptGzips?: KeptGzips;
  /** The state that the configuration's `backend` or `cloud` block names. Absent if it has neither. */
  readonly backend?: BackendAddress;
  /** The apply runs no others. Absent if an earlier release saved the plan, whose commands are then unknown. */
  readonly commands?: readonly PlannedCommand[] | undefined;
  /** Absent where there are none. They are not in `commands`: `allCommands` gives both. */
  readonly invocations?: readonly Invocation[] | undefined;
  /** Blocks that the configuration lacks. A plan that has any is never applied. */
  readonly generated?: readonly GeneratedBlock[];
  /** Set in the result of a query alone, which changes nothing. */
  readonly lists?: readonly ListResults[];
  /** Set in a minimal plan alone. */
  readonly unread?: Unread;
  /** Digests of provider function calls, to digests of their results. */
  readonly functionResults: ReadonlyMap<string, string>;
  /** The `configuration` member of the plan JSON, as text, with and without sensitive values. */
  readonly configuration: { readonly revealed: string; readonly masked: string };
  /** The execution graph, proved acyclic. */
  readonly graph: readonly Step[];
  /** Set on the merged view of a stack's plan, where a block can be postponed without any deferred change. */
  readonly stack?: { readonly complete: boolean };
}
