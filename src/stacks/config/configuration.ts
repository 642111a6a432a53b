import type {
  Configuration,
  Local,
  ProviderReference,
  RequiredProvider,
  Variable,
} from "../../engine/config/configuration.js";
import type { TypeConstraint } from "../../language/expressions/type-constraint.js";
import type { Body, Expression, Traversal } from "../../language/syntax/ast.js";
import type { Range } from "../../language/syntax/source.js";

/** A loaded tree of stacks, with the modules of their components. */
export interface StackConfiguration {
  readonly root: StackNode;
  /** Every node, parents before their children. */
  readonly stacks: readonly StackNode[];
}

export interface StackNode {
  readonly stack: Stack;
  /** What each `stack` block, and each `removed` block that names a stack, loads. */
  readonly children: ReadonlyMap<StackCall | Removed, StackNode>;
  /** What each `component` block, and each `removed` block that names a component, loads. */
  readonly modules: ReadonlyMap<Component | Removed, Configuration>;
}

/** The declarations of one directory. Each `range` below is a block's header. */
export interface Stack {
  readonly requiredProviders: ReadonlyMap<string, RequiredProvider>;
  /** By `LOCALNAME.NAME`. */
  readonly providers: ReadonlyMap<string, StackProvider>;
  readonly variables: ReadonlyMap<string, Variable>;
  readonly locals: ReadonlyMap<string, Local>;
  readonly outputs: ReadonlyMap<string, StackOutput>;
  readonly components: ReadonlyMap<string, Component>;
  readonly calls: ReadonlyMap<string, StackCall>;
  readonly removed: readonly Removed[];
}

export interface StackProvider {
  /** `LOCALNAME.NAME`. */
  readonly name: string;
  readonly source: string;
  readonly forEach: Expression | undefined;
  /** The content of the `config` block, or an empty body. */
  readonly body: Body;
  readonly range: Range;
}

export interface StackOutput {
  readonly name: string;
  readonly expression: Expression;
  readonly constraint: TypeConstraint;
  readonly sensitive: boolean;
  readonly ephemeral: boolean;
  readonly range: Range;
}

export interface Source {
  readonly address: string;
  readonly version: string | undefined;
  /** Set when the address is a path from the calling stack. */
  readonly localPath: string | undefined;
  readonly range: Range;
}

/** An entry of `providers`. */
export interface Assignment {
  readonly slot: ProviderReference;
  readonly expression: Expression;
}

/** What `component`, `stack` and `removed` blocks have in common. An argument that a block cannot take is empty. */
export interface Caller {
  readonly source: Source;
  readonly forEach: Expression | undefined;
  readonly inputs: Expression | undefined;
  readonly providers: readonly Assignment[];
  readonly dependsOn: readonly Traversal[];
  readonly range: Range;
}

export interface Component extends Caller {
  readonly name: string;
}

export interface StackCall extends Caller {
  readonly name: string;
}

export interface Removed extends Caller {
  /** Stacks, and at the end a stack or a component. */
  readonly from: readonly RemovedStep[];
  /** False forgets the objects. */
  readonly destroy: boolean;
}

export interface RemovedStep {
  readonly kind: "stack" | "component";
  readonly name: string;
  readonly key: Expression | undefined;
}
