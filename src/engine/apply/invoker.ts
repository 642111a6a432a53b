import { warningAt } from "../../language/syntax/diagnostic.js";
import { isConfidential, unmarkDeep } from "../../language/values/marks.js";
import { formatPath } from "../../language/values/path.js";
import { dynamicValue, isWhollyKnown, type Value } from "../../language/values/value.js";
import { ProviderGone, type Reply } from "../../providers/provider.js";
import { reportsUnknownOutcome } from "../../providers/unknown-outcome.js";
import { remember } from "../collections.js";
import { type ActionReference, isBefore, operationOf } from "../config/actions.js";
import type { ActionInstance } from "../evaluate/action-instance.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import type { ModuleInstance } from "../evaluate/instances.js";
import type { ActionNode, Namespace } from "../evaluate/nodes.js";
import type { Connected } from "../evaluate/provider-instances.js";
import { Work } from "../evaluate/work.js";
import { compatibilityProblems } from "../objects/compatibility.js";
import { nullWriteOnly, writeOnlyPaths } from "../objects/flagged-paths.js";
import { type Cause, formatAction, type Invocation, invocationSubject } from "../plan/invocation.js";
import { actionNodeAt, sourcesOf } from "../plan/invocation-planner.js";
import { operationKey, operationKeys } from "../plan/invocation-steps.js";
import type { Plan } from "../plan/plan.js";
import { configAddress, formatInstance, formatModule, objectKey } from "../state/address.js";
import type { StateEdit } from "../state/state.js";
import type { Journal } from "./journal.js";
import type { ResourceValues } from "./resource-values.js";
import { afterFailure, atEnd, type OperationStatus, type StatusMove } from "./status.js";

const HIDDEN = "hidden, because the action has a sensitive, ephemeral or write-only argument";

interface Call {
  readonly connected: Connected;
  readonly config: Value;
}

/**
 * Carries out a plan's invocations, and no others. Each has an intent and a result in the journal, as a create has.
 * But no later refresh can tell whether an action ran, and no later plan has it again unless its event comes again.
 */
export class Invoker {
  private readonly modules = new Map<Namespace, ReadonlyMap<string, ModuleInstance>>();
  private readonly started = new Set<Invocation>();
  /** By `chainOf`: the lists of actions in which one has failed, so that the rest do not run. */
  private readonly halted = new Set<string>();
  private operations: ReadonlyMap<string, number> | undefined;

  constructor(
    private readonly evaluator: Evaluator,
    private readonly journal: Journal,
    private readonly applied: ResourceValues,
    private readonly plan: Plan,
  ) {}

  /** Returns whether what waits for the invocation may go on. */
  async run(invocation: Invocation, operation: number): Promise<boolean> {
    const { cause } = invocation;
    if (cause && this.halted.has(chainOf(cause))) return true;
    if (await this.succeeds(invocation, operation)) return true;
    if (cause) this.halted.add(chainOf(cause));
    // As in Terraform 1.15, which has no `on_failure`, a failure after an operation holds back no other operation.
    return cause !== undefined && !isBefore(cause.event) && cause.onFailure === undefined;
  }

  /**
   * Tells of each action that did not run although its operation has taken effect, or may have. Besides the steps in
   * `succeeded`, that is one whose postcondition has failed, and one in doubt.
   */
  reportLeftOut(succeeded: ReadonlySet<number>): void {
    const { session } = this.evaluator;
    for (const invocation of this.plan.invocations ?? []) {
      const { cause, address } = invocation;
      if (!cause || isBefore(cause.event) || invocation.deferred || this.started.has(invocation)) continue;
      const step = this.stepOf(cause) ?? -1;
      const status = atEnd(this.journal.statusOf(step));
      if (!succeeded.has(step) && status !== "unmet" && status !== "in_doubt") continue;
      const done = status === "in_doubt" ? "If that operation took effect," : "That operation is done, so";
      const detail = `${formatAction(address)} was to run on ${cause.event} of ${objectKey(cause.resource, cause.deposed)}, and did not. ${done} no later plan has the action again. If it is needed, run it with -invoke.`;
      const warning = warningAt(
        actionNodeAt(session.graph, address)?.range,
        "action_not_invoked",
        "Action not invoked",
        detail,
      );
      session.report([{ ...warning, address: formatAction(address) }]);
    }
  }

  private async succeeds(invocation: Invocation, operation: number): Promise<boolean> {
    const { evaluator, journal } = this;
    const { session } = evaluator;
    const { cause, address } = invocation;
    const node = actionNodeAt(session.graph, address);
    const isSaved = cause !== undefined && operationOf(cause.event) === "delete";
    const needed = isSaved ? node?.provider?.node : node;
    if (needed) await evaluator.demand(needed);
    if (needed && evaluator.failed(needed)) return false;
    const work = new Work(formatAction(address), (cause && this.referenceOf(cause)) ?? node?.action);
    await session.limiter.run(async () => {
      journal.throwIfRefused();
      await evaluator.perform(undefined, work, async () => {
        if (!node) refuse(work, "is not in the configuration");
        const call = isSaved ? await this.savedCall(work, invocation) : await this.freshCall(work, node, invocation);
        await this.invoke(work, invocation, operation, call);
      });
      const status = afterFailure(journal.statusOf(operation), work, session.environment.signal.aborted);
      if (work.failed) journal.writeStatus({ operation, action: "invoke" }, status);
    });
    await journal.durable();
    return !work.failed;
  }

  private async savedCall(work: Work, { provider, config }: Invocation): Promise<Call> {
    const { providers } = this.evaluator;
    work.protect(config);
    return { connected: await providers.connectFor(providers.at(provider, work), work), config };
  }

  /** Evaluates the arguments again, now that all are known. They must be those that were approved. */
  private async freshCall(work: Work, node: ActionNode, invocation: Invocation): Promise<Call> {
    const instance = this.instanceOf(node, invocation) ?? refuse(work, "is no longer an instance of its action");
    const schema = node.schema ?? work.skip();
    const connected = await instance.connect(work);
    const config = await instance.decode(
      work,
      schema,
      invocation.cause ? this.callerOf(invocation.cause) : dynamicValue,
    );
    if (!isWhollyKnown(config)) {
      const detail = `The configuration of ${work.address} reads something that this plan does not create.`;
      work.fail("unknown_during_apply", "Unknown value during the apply", detail);
    }
    const sources = sourcesOf(node, schema);
    const differing = [
      ...compatibilityProblems(schema, invocation.config, nullWriteOnly(schema, config)).map(({ path }) => path),
      ...writeOnlyPaths(schema, config).filter((path) => !invocation.writeOnly.includes(formatPath(path.slice(0, 1)))),
    ].map((path) => formatPath(path.slice(0, 1)));
    const [name] = [
      ...differing,
      ...invocation.sources.flatMap(([each, text]) => (sources.get(each) === text ? [] : each)),
    ];
    if (name !== undefined) refuse(work, `has another "${name}" than the plan shows`);
    work.accept(await connected.provider.validateActionConfig(node.action.type, unmarkDeep(config)));
    return { connected, config };
  }

  private async invoke(
    work: Work,
    invocation: Invocation,
    operation: number,
    { connected, config }: Call,
  ): Promise<void> {
    const { journal } = this;
    const { session } = this.evaluator;
    const { observer, signal } = session.environment;
    const { address } = work;
    const { cause } = invocation;
    const move = (status: OperationStatus): StatusMove[] => journal.move({ operation, action: "invoke" }, status);
    const withdraw = (): void => journal.write({ kind: "result", operation, edits: [], progress: move("not_started") });
    if (session.canceled()) work.skip();
    journal.write({ kind: "intent", operation, address, action: "invoke", progress: move("sent") });
    await journal.durable();
    if (session.canceled()) {
      withdraw();
      work.skip();
    }

    const subject = invocationSubject(invocation);
    const say = (type: "start" | "progress" | "complete" | "errored" | "skipped", text: string): void =>
      observer.event({ type: `action_${type}`, address, action: "invoke", message: `${subject}: ${text}` });
    // An action's output may hold its secrets in any form, so none of it is kept.
    const hidden = isConfidential(config);
    const onOutput = (message: string): void => {
      const lines = hidden ? [] : work.conceal(message).split(/\r?\n/);
      for (const line of lines) if (line.trim() !== "") say("progress", line);
    };
    const startedAt = performance.now();
    const end = (type: "complete" | "errored", words: string = type): void =>
      say(type, `Invocation ${words} after ${Math.round((performance.now() - startedAt) / 1000)}s`);
    this.started.add(invocation);
    say("start", "Invoking...");
    if (hidden) say("progress", `(output ${HIDDEN})`);
    let reply: Reply;
    try {
      reply = await connected.provider.invokeAction(invocation.address.type, unmarkDeep(config), onOutput);
    } catch (error) {
      if (error instanceof ProviderGone) {
        withdraw();
        this.started.delete(invocation);
        say("skipped", "Invocation not started");
      } else end("errored", "in doubt");
      throw error;
    }

    const failed = reply.diagnostics.some(({ severity }) => severity === "error");
    const inDoubt = failed && (signal.aborted || reportsUnknownOutcome(reply));
    const edits = failed && cause ? this.taint(cause) : [];
    const progress = move(inDoubt ? "in_doubt" : failed ? "failed" : "done");
    const create = cause && edits.length > 0 ? this.stepOf(cause) : undefined;
    if (create !== undefined) progress.push(...journal.move({ operation: create, action: "create" }, "tainted"));
    journal.write(inDoubt ? { kind: "edit", edits, progress } : { kind: "result", operation, edits, progress });
    end(failed ? "errored" : "complete", inDoubt ? "in doubt" : undefined);
    const passedOver = cause?.onFailure === "continue" && !signal.aborted;
    work.note({
      diagnostics: reply.diagnostics.map((diagnostic) => ({
        ...diagnostic,
        severity: passedOver ? "warning" : diagnostic.severity,
        detail: hidden ? `The details are ${HIDDEN}.` : diagnostic.detail,
      })),
    });
  }

  /** Only a new object is tainted. To taint one that was updated would have the next plan delete what is in use. */
  private taint({ event, onFailure, resource }: Cause): StateEdit[] {
    const object = this.journal.state.objects.get(formatInstance(resource));
    if (!object || onFailure !== "taint" || event !== "after_create") return [];
    return [{ kind: "put", object: { ...object, tainted: true } }];
  }

  private callerOf(cause: Cause): Value {
    if (!isBefore(cause.event)) return this.applied.resultOf(cause.resource) ?? dynamicValue;
    const step = this.plan.graph[this.stepOf(cause) ?? -1];
    return (step?.kind === "operation" && this.plan.changes[step.change]?.after) || dynamicValue;
  }

  /** An action may be triggered from many places, so its failure points at the one in question. */
  private referenceOf({ resource, block, position }: Cause): ActionReference | undefined {
    const node = this.evaluator.session.graph.resources.get(configAddress(resource));
    return node?.resource.actionTriggers[block]?.actions[position];
  }

  private stepOf(cause: Cause): number | undefined {
    this.operations ??= operationKeys(this.plan);
    return this.operations.get(operationKey(cause));
  }

  private instanceOf(node: ActionNode, { address }: Invocation): ActionInstance | undefined {
    const index = (): Map<string, ModuleInstance> =>
      new Map(this.evaluator.instancesOf(node.namespace).map((module) => [module.text, module]));
    const module = remember(this.modules, node.namespace, index).get(formatModule(address.module));
    return module?.actions?.get(node)?.get(address.key);
  }
}

function chainOf(cause: Cause): string {
  return `${cause.event} ${operationKey(cause)}`;
}

function refuse(work: Work, problem: string): never {
  const detail = `${work.address} ${problem}, so it was not invoked. Plan again.`;
  return work.fail("command_not_planned", "The plan does not list this invocation", detail);
}
