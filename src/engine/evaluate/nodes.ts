import type { BlockSchema } from "../../language/expressions/schema.js";
import type { ProviderCall } from "../../language/expressions/scope.js";
import type { Expression, Traversal } from "../../language/syntax/ast.js";
import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import type { Range } from "../../language/syntax/source.js";
import type { ProviderFactory, ResourceSchema } from "../../providers/provider.js";
import type { ActionBlock } from "../config/actions.js";
import type { List } from "../config/blocks/list.js";
import type {
  Check,
  Import,
  Local,
  ModuleCall,
  ModuleNode,
  Output,
  ProviderBlock,
  Removed,
  Resource,
  Variable,
} from "../config/configuration.js";
import type { InstanceKey } from "../state/address.js";
import type { DormantMistake } from "./dormant.js";

/** One block of one module call. A node is evaluated once in a pass, for all instances of its module. */
export type Node =
  | VariableNode
  | LocalNode
  | OutputNode
  | CallNode
  | ContentsNode
  | ResourceNode
  | ActionNode
  | TriggersNode
  | ProviderNode
  | CheckNode
  | ImportNode
  | ListNode
  | RemovedNode;

export interface NodeBase {
  /** The position in `Graph.nodes`. */
  readonly id: number;
  readonly namespace: Namespace;
  /** Without instance keys. */
  readonly address: string;
  readonly range: Range | undefined;
  readonly dependencies: Node[];
  /** For a resource that the block only ever names with a literal key, as in `a[0]`, those keys. */
  keysRead: Map<Node, Set<InstanceKey> | undefined> | undefined;
  /** What is wrong with the block whatever the values are. It is reported when the node is demanded. */
  readonly problems: Diagnostic[];
}

export interface VariableNode extends NodeBase {
  readonly kind: "variable";
  readonly variable: Variable;
}

export interface LocalNode extends NodeBase {
  readonly kind: "local";
  readonly local: Local;
}

export interface OutputNode extends NodeBase {
  readonly kind: "output";
  readonly output: Output;
}

/** The instances of a module call. It belongs to the caller, and all that is in the module depends on it. */
export interface CallNode extends NodeBase {
  readonly kind: "call";
  readonly call: ModuleCall;
  readonly child: Namespace;
  readonly dependsOn: Node[];
}

/** Depends on everything in its module, and has no value of its own. */
export interface ContentsNode extends NodeBase {
  readonly kind: "contents";
}

export interface ResourceNode extends NodeBase {
  readonly kind: "resource";
  readonly resource: Resource;
  /** Either is absent only if the node has a problem. */
  schema: ResourceSchema | undefined;
  provider: ProviderBinding | undefined;
  /** What each top-level argument or block refers to. */
  readonly argumentReads: Map<string, Node[]>;
  /** What the block names itself, in `depends_on` or in any expression. */
  readonly dependsOn: Node[];
  readonly reads: Node[];
  readonly imports: ImportNode[];
  triggers?: TriggersNode;
  /** Dormant mistakes that are errors once a plan has `from` or more instances of the block in one module instance. */
  readonly instanceProblems: { readonly problem: Diagnostic; readonly from: number }[];
}

/** It has instances, and no value: no expression can refer to an action. */
export interface ActionNode extends NodeBase {
  readonly kind: "action";
  readonly action: ActionBlock;
  /** Either is absent only if the node has a problem. */
  schema: BlockSchema | undefined;
  provider: ProviderBinding | undefined;
  /** Its references to `caller`. */
  readonly callerReads: Traversal[];
}

/**
 * The `action_trigger` blocks of a resource. It depends on the resource, on the actions and on what the conditions
 * refer to. Being a node of its own, it lets an action that runs after a create refer to the new object.
 */
export interface TriggersNode extends NodeBase {
  readonly kind: "triggers";
  readonly owner: ResourceNode;
}

export interface ProviderNode extends NodeBase {
  readonly kind: "provider";
  readonly source: string;
  readonly alias: string | undefined;
  readonly factory: ProviderFactory | undefined;
  /** Absent for a default configuration that no block declares. */
  readonly block: ProviderBlock | undefined;
}

export interface CheckNode extends NodeBase {
  readonly kind: "check";
  readonly check: Check;
}

export interface ImportNode extends NodeBase {
  readonly kind: "import";
  readonly block: Import;
}

export interface ListNode extends NodeBase {
  readonly kind: "list";
  readonly list: List;
  /** Of its `config` block. This or the provider is absent only if the node has a problem. */
  schema: BlockSchema | undefined;
  provider: ProviderBinding | undefined;
}

export interface RemovedNode extends NodeBase {
  readonly kind: "removed";
  readonly block: Removed;
}

/** The provider configuration that a resource uses, and the expression that picks one of its instances. */
export interface ProviderBinding {
  readonly node: ProviderNode;
  /** `call` is the module call that holds the expression; without it, the resource does. */
  readonly key: { readonly expression: Expression; readonly call: CallNode | undefined } | undefined;
}

export type ContextName =
  | "count.index"
  | "each.key"
  | "each.value"
  | "self"
  /** A resource with `count` or `for_each`, as its own provisioner names it. */
  | "own instances"
  | "path.module"
  | "path.root"
  | "path.cwd"
  | "terraform.workspace"
  | "terraform.applying";

/** What the first `steps` steps of a traversal stand for. */
export type Binding =
  | {
      readonly kind: "node";
      readonly node: VariableNode | LocalNode | ListNode | ResourceNode;
      readonly steps: number;
      /** The instance of a resource that the next step picks, if that is a literal key. */
      readonly key?: InstanceKey;
    }
  | {
      readonly kind: "module";
      readonly call: CallNode;
      /** The outputs that the expression can see, and so has to wait for. */
      readonly outputs: OutputNode | "all" | "none";
      readonly steps: number;
    }
  | { readonly kind: "context"; readonly name: ContextName; readonly steps: number };

/** The nodes of one module call, by the names that expressions use. */
export class Namespace {
  readonly variables = new Map<string, VariableNode>();
  readonly locals = new Map<string, LocalNode>();
  readonly outputs = new Map<string, OutputNode>();
  readonly calls = new Map<string, CallNode>();
  readonly resources = new Map<string, ResourceNode>();
  readonly actions = new Map<string, ActionNode>();
  readonly checks = new Map<string, CheckNode>();
  readonly lists = new Map<string, ListNode>();
  readonly providers: ProviderNode[] = [];
  /** A traversal that is missing here is invalid, and is a problem of some node or dormant. */
  readonly bindings = new Map<Traversal, Binding>();
  readonly dormant = new Map<Traversal | ProviderCall, DormantMistake>();
  /** As in `module.a.module.b.`; empty for the root. */
  readonly prefix: string;
  call: CallNode | undefined;
  contents: ContentsNode | undefined;

  constructor(readonly tree: ModuleNode) {
    this.prefix = tree.path.map((name) => `module.${name}.`).join("");
  }

  descend(path: readonly string[]): Namespace | undefined {
    return path.reduce<Namespace | undefined>((namespace, name) => namespace?.calls.get(name)?.child, this);
  }
}

export interface Graph {
  readonly root: Namespace;
  readonly nodes: readonly Node[];
  /** Every node after its dependencies. */
  readonly ordered: readonly Node[];
  /** By `address`. */
  readonly resources: ReadonlyMap<string, ResourceNode>;
  /** Of likely mistakes that fail nothing yet. A validation reports them. */
  readonly warnings: readonly Diagnostic[];
}

/** A managed resource or a data source: its instances are in the state, and may have operations in a plan. */
export function hasObjects(node: Node): node is ResourceNode {
  return node.kind === "resource" && node.resource.mode !== "ephemeral";
}

export function isManaged(node: Node): node is ResourceNode {
  return node.kind === "resource" && node.resource.mode === "managed";
}
