import { isRunning } from "../apply/status.js";
import { appendTo, remember } from "../collections.js";
import type { EngineEvent } from "../observer.js";
import { actionBlockAddress, type Invocation, invocationSubject } from "../plan/invocation.js";
import type { Plan } from "../plan/plan.js";
import { configAddress, formatInstance, formatWithinModule } from "../state/address.js";
import { foldJoins } from "./fold-joins.js";
import type { ApplyOutcomes, Resolution } from "./outcomes.js";

export const nodeActions = ["create", "update", "delete", "forget", "read", "invoke", "join"] as const;

/** All operations of one action on one resource block. A replacement has two, or the picture would have a cycle. */
export interface GraphNode {
  readonly address: string;
  readonly module: string;
  readonly resource: string;
  readonly action: (typeof nodeActions)[number];
  readonly operations: number;
  readonly running: number;
  readonly completed: number;
  readonly failed: number;
  readonly inDoubt: number;
  readonly after: readonly number[];
}

export interface GraphPicture {
  readonly nodes: readonly GraphNode[];
  readonly seq: number;
}

export type ApplyStage = "unfinished" | "applied" | "stopped";

export interface NumberedEvent extends Pick<EngineEvent, "address" | "action"> {
  readonly seq: number;
  readonly type: string;
  readonly message?: string;
}

export type NamedDoubt = Pick<EngineEvent, "address" | "action"> & { readonly resolution?: Resolution };

type Tally = { -readonly [Field in keyof GraphNode]: GraphNode[Field] };

function newTally(address: string, resource: string, action: GraphNode["action"]): Tally {
  const module = address.slice(0, Math.max(0, address.length - resource.length - 1));
  return {
    address,
    module,
    resource,
    action,
    operations: 0,
    running: 0,
    completed: 0,
    failed: 0,
    inDoubt: 0,
    after: [],
  };
}

/**
 * The execution graph at the level of resource blocks. The statuses of the apply's operations fill it in. An apply of an
 * earlier release has none, and is counted from its events.
 */
export class ResourceGraph {
  private readonly nodes: readonly Tally[];
  /** By step. */
  private readonly owners: readonly (Tally | undefined)[];
  private readonly byOperation = new Map<string, Tally>();
  /** By the words that its events begin with. Those that share them run one after another. */
  private readonly byInvocation = new Map<string, Tally[]>();
  private lastSeq = 0;

  constructor({ graph, changes, invocations = [] }: Pick<Plan, "graph" | "changes" | "invocations">) {
    const byBlock = new Map<string, Tally>();
    const owners = graph.map((step) => {
      const invocation = step.kind === "invocation" ? invocations[step.invocation] : undefined;
      if (invocation) return this.invocationNode(invocation, byBlock);
      const address = step.kind === "operation" ? changes[step.change]?.address : undefined;
      if (step.kind !== "operation" || address === undefined) return undefined;
      const block = configAddress(address);
      const node = remember(byBlock, `${step.action} ${block}`, () =>
        newTally(block, formatWithinModule(address), step.action),
      );
      node.operations++;
      this.byOperation.set(`${step.action} ${formatInstance(address)}`, node);
      return node;
    });
    this.owners = owners;
    const edges = graph.map(({ after }) => after);
    this.nodes = foldJoins(edges, owners).map(({ owner = newTally("", "", "join"), after }) =>
      Object.assign(owner, { after }),
    );
  }

  /** An action has a node for each place that triggers it, or the picture would have a cycle. */
  private invocationNode(invocation: Invocation, byBlock: Map<string, Tally>): Tally {
    const { address, cause } = invocation;
    const block = actionBlockAddress(address);
    const place = cause && [configAddress(cause.resource), cause.event, cause.block, cause.position];
    const node = remember(byBlock, `invoke ${block} ${place}`, () =>
      newTally(block, actionBlockAddress({ ...address, module: [] }), "invoke"),
    );
    node.operations++;
    appendTo(this.byInvocation, invocationSubject(invocation), node);
    return node;
  }

  /** Events that were counted before are passed over. Gives the `seq` of the last one counted. */
  count(events: readonly NumberedEvent[]): number {
    for (const { seq, type, action, address, message = "" } of events) {
      if (seq <= this.lastSeq) continue;
      this.lastSeq = seq;
      const [, kind, stage] = /^(apply|action)_(start|complete|errored)$/.exec(type) ?? [];
      const alike = kind === "action" ? this.byInvocation.get(message.slice(0, message.lastIndexOf(": "))) : undefined;
      const node = kind === "apply" ? this.byOperation.get(`${action} ${address}`) : alike?.[0];
      if (node === undefined) continue;
      node.running += stage === "start" ? 1 : -1;
      if (stage === "complete") node.completed++;
      if (stage === "errored") node.failed++;
      if (stage !== "start") alike?.shift();
    }
    return this.lastSeq;
  }

  nodesWith(applied: ApplyOutcomes): GraphNode[] {
    const copies = new Map(this.nodes.map((node) => [node, { ...node, running: 0, completed: 0, failed: 0 }]));
    for (const [step, owner] of this.owners.entries()) {
      const node = owner && copies.get(owner);
      const status = applied.statusOfStep(step);
      if (node === undefined || status === "not_started") continue;
      if (isRunning(status)) node.running++;
      else node[status === "done" ? "completed" : status === "in_doubt" ? "inDoubt" : "failed"]++;
    }
    return [...copies.values()];
  }

  /**
   * From the events. Forgetting has none, and an operation that was killed has no last one, so the run's end settles
   * both. Only the run's `doubts` tell a failure from an operation in doubt.
   */
  picture(stage: ApplyStage, doubts: readonly NamedDoubt[] = []): GraphPicture {
    const resolutions = new Map<Tally | undefined, NamedDoubt["resolution"][]>();
    for (const { action, address, resolution } of doubts) {
      appendTo(resolutions, this.byOperation.get(`${action} ${address}`), resolution);
    }
    const nodes = this.nodes.map((node) => {
      if (stage === "applied") return { ...node, running: 0, completed: Math.max(0, node.operations - node.failed) };
      if (stage === "unfinished") return { ...node };
      const own = resolutions.get(node) ?? [];
      const inDoubt = own.filter((each) => each === undefined).length;
      const adopted = own.filter((each) => each === "adopted").length;
      const failed = Math.max(0, node.failed + node.running - inDoubt - adopted);
      return { ...node, running: 0, completed: node.completed + adopted, failed, inDoubt };
    });
    return { nodes, seq: this.lastSeq };
  }
}
