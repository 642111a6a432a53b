import { isWhollyKnown, type Value } from "../../language/values/value.js";
import type { InputValue } from "../config/inputs.js";
import type { ApplyOptions } from "../environment.js";
import { Evaluator } from "../evaluate/evaluator.js";
import type { Pass } from "../evaluate/pass.js";
import { providerNodeAt } from "../evaluate/provider-binding.js";
import { ResourceDependencies } from "../evaluate/resource-dependencies.js";
import type { Session } from "../evaluate/session.js";
import { Work } from "../evaluate/work.js";
import { remainingPaths } from "../pace/longest-path.js";
import type { OperationAction, ResourceChange } from "../plan/plan.js";
import { removedBlocks } from "../plan/removed.js";
import { configAddress, objectKey } from "../state/address.js";
import type { State } from "../state/state.js";
import { stepsCreatingFirst } from "./creating-first.js";
import type { Journal } from "./journal.js";
import { Operations } from "./operations.js";
import { ResourceValues } from "./resource-values.js";
import { afterFailure, type OperationStatus } from "./status.js";

/** The apply pass: it carries out the graph's operations, and gives expressions their results. */
export class Applier implements Pass {
  readonly name = "apply";
  readonly planTimestamp: string;
  readonly inputs: ReadonlyMap<string, InputValue>;
  readonly goal: Pass["goal"];
  readonly toleratesUnknownInstances: boolean;
  readonly settledOutputs: ReadonlyMap<string, Value>;
  readonly priorObjects: State["objects"];
  readonly evaluator: Evaluator;
  readonly applied: ResourceValues;
  private readonly operations: Operations;
  private readonly creatingFirst: ReadonlySet<number>;
  private readonly removedBlockFor: ReturnType<typeof removedBlocks>;
  private readonly remainingPaths: readonly number[] | undefined;
  private aheadResultsWritten: Promise<void> | undefined;

  constructor(
    private readonly session: Session,
    private readonly journal: Journal,
    { plan, inputs }: ApplyOptions,
  ) {
    this.planTimestamp = plan.timestamp;
    const fresh = [...inputs].filter(([name]) => {
      const saved = plan.variables.get(name);
      return saved ? !isWhollyKnown(saved) : session.graph.root.variables.get(name)?.variable.ephemeral;
    });
    const saved = Array.from(plan.variables, ([name, value]) => [name, { value, origin: "the plan" }] as const);
    this.inputs = new Map([...saved, ...fresh]);
    this.goal = plan.mode === "destroy" ? "observe" : "converge";
    this.toleratesUnknownInstances = plan.mode === "destroy";
    this.settledOutputs = new Map(
      plan.outputChanges.flatMap(({ name, after }) => (isWhollyKnown(after) ? [[name, after]] : [])),
    );
    this.priorObjects = plan.priorState.objects;
    this.evaluator = new Evaluator(session, this);
    this.applied = new ResourceValues(this.evaluator, plan);
    this.creatingFirst = stepsCreatingFirst(session.graph, plan);
    this.operations = new Operations(this.evaluator, journal, new ResourceDependencies(session.graph));
    this.removedBlockFor = removedBlocks(session.graph);
    this.remainingPaths = remainingPaths(plan, session.environment.expectedDurations ?? {});
  }

  /**
   * Returns whether the operation succeeded. Either way its result is durable by then, unless its provider
   * changes nothing outside the state. Other providers and provisioners wait for such results instead.
   */
  async run(action: OperationAction, change: ResourceChange, operation: number): Promise<boolean> {
    const { evaluator, operations, session } = this;
    const node = session.graph.resources.get(configAddress(change.address));
    const owner = node ?? this.removedBlockFor(change.address);
    const work = new Work(objectKey(change.address, change.deposed), node?.resource);
    const status = (): OperationStatus => this.journal.statusOf(operation);
    const job = { operation, action, status, change, work, createBeforeDestroy: this.creatingFirst.has(operation) };
    const runsAhead = session.environment.providers.get(change.provider.source)?.schema.changesOnlyState;
    if (!runsAhead) await this.aheadResultsWritten;
    let task: () => Promise<unknown>;
    if (action === "forget") task = async () => operations.forget(job);
    else if (action === "delete") {
      const provider = providerNodeAt(session.graph, change.provider);
      if (provider) await evaluator.demand(provider);
      task = () => operations.delete(job, owner);
    } else {
      const instance = node && (await this.applied.prepare(node, change.address));
      if (!instance) return false;
      task = async () => {
        const result = action === "read" ? operations.read(job, instance) : operations.write(job, instance, action);
        this.applied.add(instance, await result);
      };
    }
    await session.limiter.run(async () => {
      if (runsAhead) await session.environment.observer.pace?.();
      this.journal.throwIfRefused();
      await evaluator.perform(undefined, work, task);
      if (work.failed) this.journal.writeStatus(job, afterFailure(status(), work, session.environment.signal.aborted));
    }, this.remainingPaths?.[operation]);
    if (runsAhead) this.aheadResultsWritten = this.journal.written;
    else await this.journal.durable();
    return !work.failed;
  }
}
