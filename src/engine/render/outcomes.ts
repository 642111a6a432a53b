import { type CountedAction, pastTenses } from "../../base/apply-result.js";
import { atEnd, isRunning, type OperationStatus } from "../apply/status.js";
import { appendTo } from "../collections.js";
import type { Plan, ResourceChange, Step } from "../plan/plan.js";
import { movedFrom } from "./summary.js";

/** Those that need a person come first, and are listed in this order. */
export const outcomes = ["partly", "in_doubt", "tainted", "failed", "done", "not_started"] as const;
export type Outcome = (typeof outcomes)[number];

/** What came of one entry of a plan. One that is running has no outcome yet. */
export interface ChangeOutcome {
  readonly outcome?: Outcome | undefined;
  readonly running?: boolean | undefined;
  /** Such as "deleted, not yet created". Absent where the outcome says it all. */
  readonly outcomeDetail?: string | undefined;
}

/** The progress that one commit of the journal holds. */
export interface ProgressBatch {
  readonly batch: number;
  /** The operations, by the last status that each reached in it. */
  readonly statuses: Partial<Record<OperationStatus, readonly number[]>>;
  readonly priorState?: boolean | undefined;
  readonly outputs?: readonly string[] | undefined;
}

export type Resolution = "dismissed" | "adopted";

/** An operation that was in doubt when its apply ended, and the status that it has now. */
export interface ResolvedDoubt {
  /** The journal's number for it. */
  readonly operation: number;
  readonly action: CountedAction;
  readonly resolution: Resolution;
  readonly status: OperationStatus;
}

interface PlanWithSteps extends Pick<Plan, "graph"> {
  /** Of a stack: each component's own plan. The journal numbers their steps one after another. */
  readonly components?: readonly Pick<Plan, "graph">[];
}

interface Operation {
  readonly action: CountedAction;
  readonly step: number;
}

const done: ChangeOutcome = { outcome: "done" };
const notStarted: ChangeOutcome = { outcome: "not_started" };
const running: ChangeOutcome = { running: true };

/**
 * What an apply has made of each part of its plan, from the statuses in its journal. A replacement is two operations:
 *
 *     delete   create        outcome
 *     done     not_started   partly     "deleted, not yet created"
 *     done     failed        partly     "deleted, the create failed"
 *     done     sent          in_doubt   "deleted, the create is in doubt", once the apply has ended
 */
export class ApplyOutcomes {
  /** The last that was added. */
  batch = 0;
  hasEnded = false;
  /** By the journal's number of the operation. */
  private readonly statuses = new Map<number, OperationStatus>();
  private readonly journalNumbers: readonly number[];
  /** By the index in the plan. */
  private readonly byChange = new Map<number, Operation[]>();
  private readonly byInvocation = new Map<number, Operation[]>();
  private readonly outputs = new Set<string>();
  private hasPriorState = false;
  private resolved = new Map<number, ResolvedDoubt>();

  constructor({ graph, components = [{ graph }] }: PlanWithSteps) {
    // A stack's merged graph has other joins than its components', but the same operations in the same order.
    const numbers = components.flatMap((each) => each.graph).flatMap((step, index) => (isJoin(step) ? [] : index));
    let next = 0;
    this.journalNumbers = graph.map((step) => (isJoin(step) ? -1 : (numbers[next++] ?? -1)));
    for (const [index, step] of graph.entries()) {
      if (step.kind === "operation") appendTo(this.byChange, step.change, { action: step.action, step: index });
      if (step.kind === "invocation") appendTo(this.byInvocation, step.invocation, { action: "invoke", step: index });
    }
  }

  /** Batches that were added before are passed over. */
  add(batches: readonly ProgressBatch[]): void {
    for (const { batch, statuses, priorState = false, outputs = [] } of batches) {
      if (batch <= this.batch) continue;
      this.batch = batch;
      for (const [status, operations] of Object.entries(statuses)) {
        for (const operation of operations) this.statuses.set(operation, status as OperationStatus);
      }
      this.hasPriorState ||= priorState;
      for (const name of outputs) this.outputs.add(name);
    }
  }

  /** In place of those that were given before, since a late result opens a dismissed doubt again. */
  resolve(doubts: readonly ResolvedDoubt[]): void {
    this.resolved = new Map(doubts.map((doubt) => [doubt.operation, doubt]));
  }

  statusOfStep(step: number): OperationStatus {
    const operation = this.journalNumbers[step] ?? -1;
    const status = this.resolved.get(operation)?.status ?? this.statuses.get(operation) ?? "not_started";
    return this.hasEnded ? atEnd(status) : status;
  }

  ofOutput(name: string): ChangeOutcome {
    return this.outputs.has(name) ? done : notStarted;
  }

  /** An import, a move or drift, which the apply stores before its first operation. */
  ofPriorState(): ChangeOutcome {
    return this.hasPriorState ? done : notStarted;
  }

  ofInvocation(index: number): ChangeOutcome {
    return this.ofOperations(this.byInvocation.get(index) ?? [], undefined);
  }

  ofChange(change: ResourceChange, index: number): ChangeOutcome {
    if (change.action === "no-op") return this.ofPriorState();
    const arrival = change.importing ? "imported" : movedFrom(change) && "moved";
    return this.ofOperations(this.byChange.get(index) ?? [], this.hasPriorState ? arrival : undefined);
  }

  /** `arrival` is what has happened to the object before its operations. */
  private ofOperations(operations: readonly Operation[], arrival: string | undefined): ChangeOutcome {
    const statuses = operations.map(({ step }) => this.statusOfStep(step));
    if (statuses.some(isRunning)) return running;
    const isUntouched = statuses.every((status) => status === "not_started");
    if (isUntouched && arrival === undefined) return notStarted;
    const outcome = outcomeOf(statuses);
    const resolutions = operations.map(({ step }) => this.resolved.get(this.journalNumbers[step] ?? -1)?.resolution);
    const isPlain = operations.length === 1 && !arrival && (statuses[0] === "failed" || statuses[0] === "in_doubt");
    if ((outcome === "done" || isPlain) && !resolutions.some(Boolean)) return { outcome };

    const clauses = operations
      .map(({ action }, index) => ({
        action,
        status: statuses[index] ?? "not_started",
        resolution: resolutions[index],
      }))
      .sort((a, b) => clauseOrder.indexOf(a.status) - clauseOrder.indexOf(b.status))
      .map(({ action, status, resolution }) => {
        if (resolution === "dismissed") return `the ${action} gave no result (doubt dismissed)`;
        return `${clauseOf(action, status, operations.length > 1)}${resolution ? " (doubt adopted)" : ""}`;
      });
    return { outcome, outcomeDetail: [...(arrival ? [arrival] : []), ...clauses].join(", ") };
  }
}

function isJoin({ kind }: Step): boolean {
  return kind === "join";
}

/** For a change that is begun. That half of a replacement has happened matters more than why not all. */
function outcomeOf(statuses: readonly OperationStatus[]): Outcome {
  if (statuses.length > 0 && statuses.every((status) => status === "done")) return "done";
  if (statuses.includes("in_doubt")) return "in_doubt";
  if (statuses.includes("tainted")) return "tainted";
  if (statuses.includes("unmet")) return "failed";
  return statuses.includes("failed") && !statuses.includes("done") ? "failed" : "partly";
}

/** The second half of a replacement waits for the first, so this is the order in which they happened. */
const clauseOrder: readonly OperationStatus[] = ["done", "unmet", "tainted", "failed", "in_doubt", "not_started"];

function clauseOf(action: CountedAction, status: OperationStatus, isHalf: boolean): string {
  const deed = pastTenses[action];
  if (status === "done") return deed;
  if (status === "tainted") return `${deed}, but tainted`;
  if (status === "unmet") return `${deed}, but a postcondition failed`;
  if (status === "not_started")
    return isHalf && action !== "create" ? `the old one not yet ${deed}` : `not yet ${deed}`;
  return status === "in_doubt" ? `the ${action} is in doubt` : `the ${action} failed`;
}
