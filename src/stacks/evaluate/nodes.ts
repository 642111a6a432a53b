import type { Configuration, Local, Variable } from "../../engine/config/configuration.js";
import type { Traversal } from "../../language/syntax/ast.js";
import type { Range } from "../../language/syntax/source.js";
import type {
  Caller,
  Component,
  Removed,
  StackCall,
  StackNode,
  StackOutput,
  StackProvider,
} from "../config/configuration.js";

interface Base {
  readonly namespace: Namespace;
  /** Within its stack, as in `component.app`. */
  readonly name: string;
  /** Absent from nodes that the user did not write. */
  readonly range: Range | undefined;
  /** What it waits for: nodes of its own stack, of the parent, or of every instance of a child. */
  readonly reads: Node[];
}

export type NodeContent =
  | { readonly kind: "variable"; readonly variable: Variable }
  | { readonly kind: "local"; readonly local: Local }
  | { readonly kind: "output"; readonly output: StackOutput }
  | { readonly kind: "provider"; readonly block: StackProvider }
  | { readonly kind: "component"; readonly block: Component; readonly module: Configuration }
  | { readonly kind: "removed"; readonly block: Removed; readonly target: Configuration | Namespace }
  /** The instances of a `stack` block. */
  | { readonly kind: "call"; readonly block: StackCall; readonly child: Namespace }
  /** What the block that embeds this stack gives it. It is evaluated in the parent's scope. */
  | { readonly kind: "inputs"; readonly block: Caller }
  /** The value of `stack.NAME`. */
  | { readonly kind: "results"; readonly child: Namespace }
  /** Every component inside a `stack` block, for `depends_on`. */
  | { readonly kind: "contents" };

export type Node = Base & NodeContent;
export type NodeOf<Kind extends Node["kind"]> = Extract<Node, { kind: Kind }>;

export type Binding =
  | { readonly kind: "node"; readonly node: Node; readonly steps: number }
  | { readonly kind: "each.key" | "each.value" | "terraform.applying"; readonly steps: number };

/** The nodes of one stack of the tree. All its instances share them. */
export class Namespace {
  readonly nodes: Node[] = [];
  /** What expressions can name, as in `var.region`. */
  readonly named = new Map<string, Node>();
  /** What `depends_on` can name. */
  readonly awaitable = new Map<string, Node>();
  readonly bindings = new Map<Traversal, Binding>();
  inputs: Node | undefined;
  /** The node of the parent that makes its instances. */
  call: NodeOf<"call" | "removed"> | undefined;

  constructor(
    readonly tree: StackNode,
    readonly parent: Namespace | undefined,
  ) {}

  ofKind<Kind extends Node["kind"]>(kind: Kind): NodeOf<Kind>[] {
    return this.nodes.filter((node): node is NodeOf<Kind> => node.kind === kind);
  }
}
