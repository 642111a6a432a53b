import type { TypeConstraint } from "../../language/expressions/type-constraint.js";
import type { Attribute, Block, Body, Expression, Traversal, TraversalStep } from "../../language/syntax/ast.js";
import type { Range } from "../../language/syntax/source.js";
import type { Path } from "../../language/values/path.js";
import type { Value } from "../../language/values/value.js";
import type { BackendAddress } from "../../providers/backends/address.js";
import type { ResourceMode } from "../../providers/provider.js";
import type { Dialect } from "../dialect.js";
import type { InstanceKey, ModuleAddress } from "../state/address.js";
import type { ActionBlock, ActionTrigger } from "./actions.js";
import type { List } from "./blocks/list.js";

/** A loaded module tree that has passed every check that needs no provider and no evaluation. */
export interface Configuration {
  readonly root: ModuleNode;
  /** What it was loaded as. The engine follows it too. */
  readonly dialect: Dialect;
  /** Every node, parents before their children. */
  readonly modules: readonly ModuleNode[];
  /** The state that the root module's `backend` or `cloud` block names. */
  readonly backend?: BackendAddress | undefined;
}

/** One call of a module. Calls of the same directory share their `module`. */
export interface ModuleNode {
  /** The call names from the root; empty for the root. */
  readonly path: readonly string[];
  readonly parent: ModuleNode | undefined;
  /** The block in the parent that calls it. */
  readonly call: ModuleCall | undefined;
  /** The call's source and version constraint after early evaluation. */
  readonly source: string | undefined;
  readonly version: string | undefined;
  /** `path.module`: relative to the root module's directory, which is `.`. */
  readonly directory: string;
  readonly module: Module;
  readonly children: ReadonlyMap<string, ModuleNode>;
}

/** The declarations of one directory, with its override files applied. Each `range` below is a block's header. */
export interface Module {
  readonly variables: ReadonlyMap<string, Variable>;
  readonly locals: ReadonlyMap<string, Local>;
  readonly outputs: ReadonlyMap<string, Output>;
  readonly calls: ReadonlyMap<string, ModuleCall>;
  /** By `Resource.key`, with the data sources of check blocks. */
  readonly resources: ReadonlyMap<string, Resource>;
  /** By `ActionBlock.key`. */
  readonly actions: ReadonlyMap<string, ActionBlock>;
  /** By `aws` or `aws.alias`. */
  readonly providers: ReadonlyMap<string, ProviderBlock>;
  /** By local name; only those in `required_providers`. `providerSource` knows the implied ones too. */
  readonly requiredProviders: ReadonlyMap<string, RequiredProvider>;
  /** By the provider's source. */
  readonly providerMetas: ReadonlyMap<string, ProviderMeta>;
  /** Its `backend` or `cloud` block. */
  readonly backend: Block | undefined;
  readonly encryption: readonly Block[];
  readonly checks: ReadonlyMap<string, Check>;
  readonly moved: readonly Moved[];
  readonly removed: readonly Removed[];
  readonly imports: readonly Import[];
  /** By `List.key`. Only the root module of a query has them. */
  readonly lists?: ReadonlyMap<string, List>;
}

/** A `validation`, `precondition`, `postcondition` or `assert` block. */
export interface Condition {
  readonly condition: Expression;
  readonly errorMessage: Expression;
  readonly range: Range;
}

export interface Variable {
  readonly name: string;
  readonly description: string | undefined;
  /** Absent when no type is declared, which accepts any value. */
  readonly constraint: TypeConstraint | undefined;
  /** Converted to the type, and unmarked. Absent when the variable is required. */
  readonly default: Value | undefined;
  readonly nullable: boolean;
  readonly sensitive: boolean;
  readonly ephemeral: boolean;
  /** Absent when not written: the variable may then be needed while modules are loaded, but does not have to be known. */
  readonly const: boolean | undefined;
  readonly deprecated: string | undefined;
  readonly validations: readonly Condition[];
  readonly range: Range;
}

export interface Local {
  readonly name: string;
  readonly expression: Expression;
  readonly range: Range;
}

export interface Output {
  readonly name: string;
  readonly description: string | undefined;
  readonly expression: Expression;
  readonly constraint: TypeConstraint | undefined;
  readonly sensitive: boolean;
  readonly ephemeral: boolean;
  readonly deprecated: string | undefined;
  readonly dependsOn: readonly Traversal[];
  readonly preconditions: readonly Condition[];
  readonly range: Range;
}

export type Repetition =
  | { readonly kind: "single" }
  | {
      readonly kind: "count" | "for_each" | "enabled";
      readonly expression: Expression;
      /** Where an override file sets `enabled` to what may be true. That has no effect. */
      readonly ignoredOverride?: Range | undefined;
    };

/** `aws`, `aws.west` or `aws.by_region[each.key]`, as a module names it. */
export interface ProviderReference {
  readonly localName: string;
  readonly alias: string | undefined;
  /** `aws` or `aws.west`: the key of `Module.providers`. */
  readonly name: string;
  readonly key: Expression | undefined;
  readonly range: Range;
}

export interface PassedProvider {
  readonly inChild: ProviderReference;
  readonly inParent: ProviderReference;
}

export interface ModuleCall {
  readonly name: string;
  readonly source: Expression;
  readonly version: Expression | undefined;
  readonly repetition: Repetition;
  /** Each names a variable of the child, and every required variable is here. */
  readonly arguments: ReadonlyMap<string, Attribute>;
  readonly providers: readonly PassedProvider[];
  readonly dependsOn: readonly Traversal[];
  readonly ignoreNestedDeprecations: boolean;
  /** An override file changes the block. */
  readonly isOverridden: boolean;
  readonly range: Range;
}

export interface Resource {
  readonly mode: ResourceMode;
  readonly type: string;
  readonly name: string;
  /** `type.name`, `data.type.name` or `ephemeral.type.name`. */
  readonly key: string;
  /** What is left for the provider's schema. */
  readonly body: Body;
  readonly repetition: Repetition;
  /** As written, or implied by the type. */
  readonly provider: ProviderReference;
  readonly providerSource: string;
  readonly dependsOn: readonly Traversal[];
  readonly preconditions: readonly Condition[];
  readonly postconditions: readonly Condition[];
  /** Absent when not written. This and the next five are for managed resources only. */
  readonly createBeforeDestroy: boolean | undefined;
  /** An expression, if it is not a constant. */
  readonly preventDestroy: boolean | Expression;
  /** `destroy = false`: an object that would be deleted is forgotten instead. */
  readonly skipDestroy: boolean;
  readonly ignoreChanges: "all" | readonly IgnoredPath[];
  readonly replaceTriggeredBy: readonly ReplaceTrigger[];
  readonly connection: Connection | undefined;
  readonly provisioners: readonly ProvisionerBlock[];
  readonly actionTriggers: readonly ActionTrigger[];
  /** The name of the check block that a data source is scoped to. */
  readonly check: string | undefined;
  /** Only an import block declares it. Its body is empty, and the plan generates the arguments. */
  readonly isGenerated?: boolean;
  readonly range: Range;
  readonly typeRange: Range;
}

export interface IgnoredPath {
  /** As written: `tags.Name` gives two attribute steps even when `tags` is a map. */
  readonly path: Path;
  readonly traversal: Traversal;
}

/** A managed resource of the same module, one of its instances, or a value within one. */
export interface ReplaceTrigger {
  /** A key of `Module.resources`; it may be undeclared. */
  readonly resource: string;
  /** What follows `type.name`. An expression is an index that refers only to `count.index` or `each.key`. */
  readonly steps: readonly (TraversalStep | { readonly kind: "expression"; readonly key: Expression })[];
  readonly expression: Expression;
}

export interface Connection {
  readonly body: Body;
  readonly range: Range;
}

export interface ProvisionerBlock {
  readonly type: string;
  readonly body: Body;
  readonly when: "create" | "destroy";
  readonly onFailure: "fail" | "continue";
  readonly connection: Connection | undefined;
  readonly range: Range;
}

export interface ProviderBlock {
  readonly localName: string;
  readonly alias: string | undefined;
  /** `aws` or `aws.west`. */
  readonly name: string;
  readonly source: string;
  readonly body: Body;
  /** It sets nothing but an alias. In a child module, a provider that the caller passes takes its place. */
  readonly empty: boolean;
  readonly forEach: Expression | undefined;
  readonly version: VersionRequirement | undefined;
  readonly range: Range;
}

export interface VersionRequirement {
  /** Valid for `parseVersionConstraint`. */
  readonly text: string;
  readonly range: Range;
}

export interface RequiredProvider {
  readonly localName: string;
  readonly source: string;
  readonly version: VersionRequirement | undefined;
  /** The fields that are not constants. The loader evaluates them into the two above, for each call of the module. */
  readonly open?: { readonly source: Expression | undefined; readonly version: Expression | undefined } | undefined;
  /** `configuration_aliases`. */
  readonly aliases: readonly ProviderReference[];
  readonly range: Range;
}

export interface ProviderMeta {
  readonly localName: string;
  readonly body: Body;
  readonly range: Range;
}

export interface Check {
  readonly name: string;
  readonly data: Resource | undefined;
  readonly asserts: readonly Condition[];
  readonly range: Range;
}

/** A module call or a resource, or an instance of one, relative to the module that declares the block. */
export interface Endpoint {
  readonly module: ModuleAddress;
  /** Absent when the endpoint is the last step of `module`. */
  readonly resource:
    | { readonly mode: ResourceMode; readonly type: string; readonly name: string; readonly key: InstanceKey }
    | undefined;
  readonly range: Range;
}

/** Both ends are modules, or both are resources of one mode. */
export interface Moved {
  readonly from: Endpoint;
  readonly to: Endpoint;
  readonly range: Range;
}

export interface Removed {
  /** It has no instance keys, and is no longer declared. */
  readonly from: Endpoint;
  /** False forgets the objects. */
  readonly destroy: boolean;
  readonly connection: Connection | undefined;
  readonly provisioners: readonly ProvisionerBlock[];
  readonly range: Range;
}

/** Only the root module has these. */
export interface Import {
  readonly to: ImportAddress;
  /** Exactly one of `id` and `identity` is set. */
  readonly id: Expression | undefined;
  readonly identity: Expression | undefined;
  readonly forEach: Expression | undefined;
  readonly provider: ProviderReference | undefined;
  readonly range: Range;
}

/** A managed resource instance whose keys are still to be evaluated. */
export interface ImportAddress {
  readonly module: readonly { readonly name: string; readonly key: Expression | undefined }[];
  readonly type: string;
  readonly name: string;
  readonly key: Expression | undefined;
  readonly range: Range;
}
