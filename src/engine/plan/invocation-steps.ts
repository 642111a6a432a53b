import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { appendTo, remember } from "../collections.js";
import { isBefore, operationOf } from "../config/actions.js";
import { type ActionNode, type Graph, hasObjects, type Node } from "../evaluate/nodes.js";
import { addYieldingEdges, cycles, reachable, type YieldingEdge } from "../order.js";
import { configAddress, objectKey } from "../state/address.js";
import { type Cause, formatAction, type Invocation } from "./invocation.js";
import { actionNodeAt } from "./invocation-planner.js";
import type { Plan, Step } from "./plan.js";

/** The invocations before one operation, or those after it, as steps in their order. */
interface Chain {
  readonly cause: Cause;
  readonly operation: number;
  readonly steps: number[];
}

/** Of the edges that give way rather than close a cycle. The lowest goes first. */
const strength = { inputsOfOperation: 0, beforeOldObject: 1, beforeItsInputsGo: 2 } as const;

/** Names the operation of a cause, as `operationKeys` does. */
export function operationKey({ event, resource, deposed }: Cause): string {
  return `${operationOf(event)} ${objectKey(resource, deposed)}`;
}

/** The position of each operation in the graph. */
export function operationKeys({ graph, changes }: Pick<Plan, "graph" | "changes">): Map<string, number> {
  const keys = new Map<string, number>();
  for (const [index, step] of graph.entries()) {
    const change = step.kind === "operation" && changes[step.change];
    if (change) keys.set(`${step.action} ${objectKey(change.address, change.deposed)}`, index);
  }
  return keys;
}

/**
 * Adds a step for each invocation to a finished execution graph. If `db` is replaced, and `app` refers to it:
 *
 *     before_create → delete db → create db → after_create → update app
 *
 * The rule: an invocation waits for all that its action refers to, and keeps its side of its operation. The rest gives
 * way to that. So if the `after_create` action refers to `app`, it runs after `app` is updated.
 */
export function withInvocationSteps(
  graph: Graph,
  plan: Pick<Plan, "graph" | "changes" | "mode">,
  invocations: readonly Invocation[],
  diagnostics: Diagnostic[],
): readonly Step[] {
  if (invocations.length === 0) return plan.graph;
  const builder = new InvocationSteps(graph, plan);
  for (const [index, invocation] of invocations.entries()) if (!invocation.deferred) builder.add(invocation, index);
  const steps = builder.finish();
  for (const members of cycles(steps.map(({ after }) => after))) {
    const names = members.flatMap((member) => {
      const step = steps[member];
      const invocation = step?.kind === "invocation" && invocations[step.invocation];
      return invocation ? formatAction(invocation.address) : [];
    });
    const detail = `${[...new Set(names)].join(", ")} must run before an operation, but needs what comes after it. Apply a part of the change first, with targets.`;
    diagnostics.push(errorAt(undefined, "operation_cycle", "Cycle among the planned operations", detail));
  }
  return steps;
}

class InvocationSteps {
  private readonly steps: Step[];
  private readonly edges: number[][];
  private readonly yielding: YieldingEdge[] = [];
  private readonly operations: ReadonlyMap<string, number>;
  /** By the address of the resource's block. */
  private readonly writes = new Map<string, number[]>();
  private readonly deletes = new Map<string, number[]>();
  private readonly chains = new Map<string, Chain>();
  private readonly inputsWritten = new Map<Node, number>();
  private readonly destroyActionsDone = new Map<Node, number>();

  constructor(
    private readonly graph: Graph,
    private readonly plan: Pick<Plan, "graph" | "changes" | "mode">,
  ) {
    this.steps = [...plan.graph];
    this.edges = plan.graph.map(({ after }) => [...after]);
    this.operations = operationKeys(plan);
    for (const [index, step] of plan.graph.entries()) {
      const change = step.kind === "operation" && step.action !== "forget" && plan.changes[step.change];
      if (change) appendTo(step.action === "delete" ? this.deletes : this.writes, configAddress(change.address), index);
    }
  }

  add({ address, cause }: Invocation, invocation: number): void {
    const step = this.push({ kind: "invocation", invocation, after: [] });
    const node = actionNodeAt(this.graph, address);
    const operation = cause && this.operations.get(operationKey(cause));
    if (!node || !cause || operation === undefined) return;
    if (operationOf(cause.event) === "delete") this.orderForDestroy(node, step);
    else this.wait(step, this.afterInputsOf(node));
    const { steps } = remember(this.chains, `${cause.event} ${operation}`, () => ({ cause, operation, steps: [] }));
    this.wait(step, steps.at(-1));
    steps.push(step);
  }

  finish(): Step[] {
    const later = new Map<string, Chain[]>();
    for (const chain of this.chains.values()) {
      const { cause, operation, steps } = chain;
      if (isBefore(cause.event)) this.putBefore(chain);
      else {
        this.wait(steps[0], operation);
        appendTo(later, `${configAddress(cause.resource)} (${cause.event})`, chain);
      }
    }
    addYieldingEdges(this.edges, this.yielding);
    for (const [label, chains] of later) this.holdFollowers(label, chains);
    return this.steps.map((step, index) => ({ ...step, after: this.edges[index] ?? [] }));
  }

  /** Its arguments are in the plan, so it reads only its provider's configuration. What it names should still exist. */
  private orderForDestroy(node: ActionNode, step: number): void {
    if (node.provider && this.plan.mode !== "destroy") this.wait(step, this.afterInputsOf(node.provider.node));
    const done = remember(this.destroyActionsDone, node, () => {
      const join = this.push({ kind: "join", label: `${node.address} (invoked)`, after: [] });
      for (const from of stepsOnInputs(node, this.deletes)) {
        this.yielding.push({ from, to: join, strength: strength.beforeItsInputsGo });
      }
      return join;
    });
    this.wait(done, step);
  }

  private putBefore({ cause, operation, steps }: Chain): void {
    const [first = operation, last = operation] = [steps[0], steps.at(-1)];
    for (const to of this.plan.graph[operation]?.after ?? []) {
      this.yielding.push({ from: first, to, strength: strength.inputsOfOperation });
    }
    this.wait(operation, last);
    // As in Terraform, a replacement that deletes first does not begin if `before_create` fails.
    const old =
      cause.event === "before_create" ? this.operations.get(`delete ${objectKey(cause.resource)}`) : undefined;
    if (old !== undefined) this.yielding.push({ from: old, to: last, strength: strength.beforeOldObject });
  }

  /**
   * Has all that waits for the chains' operations wait for the chains too. What the chains themselves wait for cannot,
   * so its own followers do.
   */
  private holdFollowers(label: string, chains: readonly Chain[]): void {
    const end = this.push({ kind: "join", label, after: [] });
    for (const { steps } of chains) this.wait(end, steps.at(-1));
    const awaited = reachable([end], (step) => this.edges[step] ?? []);
    const followers = this.edges.map((): number[] => []);
    for (const [from, targets] of this.edges.entries()) for (const to of targets) followers[to]?.push(from);
    const reached = reachable(
      chains.map(({ operation }) => operation),
      (step) => (awaited.has(step) ? (followers[step] ?? []) : []),
    );
    for (const step of reached) if (!awaited.has(step)) this.wait(step, end);
  }

  private afterInputsOf(node: Node): number {
    return remember(this.inputsWritten, node, () =>
      this.push({ kind: "join", label: `${node.address} (ready)`, after: stepsOnInputs(node, this.writes) }),
    );
  }

  private push(step: Step): number {
    this.edges.push([...step.after]);
    return this.steps.push(step) - 1;
  }

  private wait(from: number | undefined, to: number | undefined): void {
    if (from !== undefined && to !== undefined) this.edges[from]?.push(to);
  }
}

/** The steps of the resources that a node depends on, however indirectly. */
function stepsOnInputs(node: Node, steps: ReadonlyMap<string, readonly number[]>): number[] {
  const inputs = [...reachable(node.dependencies, (each) => each.dependencies)].filter(hasObjects);
  return inputs.flatMap(({ address }) => steps.get(address) ?? []);
}
