import { layoutOf } from "../../language/expressions/body-layout.js";
import type { BlockSchema } from "../../language/expressions/schema.js";
import { type Diagnostic, errorAt, warningAt } from "../../language/syntax/diagnostic.js";
import { lineAt, type Range, rangeText } from "../../language/syntax/source.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { isConfidential, unmarkDeep } from "../../language/values/marks.js";
import { toSafeInteger } from "../../language/values/number.js";
import { formatPath } from "../../language/values/path.js";
import { dynamicValue, isWhollyKnown, type Value } from "../../language/values/value.js";
import { childAt } from "../../language/values/walk.js";
import { remember } from "../collections.js";
import { type ActionReference, type ActionTrigger, actionEvents, isBefore, operationOf } from "../config/actions.js";
import { type ActionInstance, isMet } from "../evaluate/action-instance.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import type { ModuleInstance } from "../evaluate/instances.js";
import type { ActionNode, Graph, Namespace, ResourceNode } from "../evaluate/nodes.js";
import { keyOnlyMember } from "../evaluate/provisioner-config.js";
import { InstanceScope } from "../evaluate/scope.js";
import { Work } from "../evaluate/work.js";
import { nullWriteOnly, writeOnlyPaths } from "../objects/flagged-paths.js";
import {
  configAddress,
  formatInstance,
  formatKey,
  formatModule,
  type InstanceKey,
  objectKey,
  UNKNOWN_KEY,
} from "../state/address.js";
import { deferredOperations, type Operation, operationsOf } from "./commands.js";
import type { Draft } from "./draft.js";
import { type ActionAddress, type Cause, type Invocation, parseAction } from "./invocation.js";
import type { Plan, ResourceChange } from "./plan.js";

/** An entry of the run's `invoke`. Without a key it stands for all instances of the action. */
export interface InvokeRequest {
  readonly text: string;
  readonly address: ActionAddress;
  readonly node: ActionNode;
}

export function actionNodeAt(graph: Graph, { module, type, name }: ActionAddress): ActionNode | undefined {
  return graph.root.descend(module.map((step) => step.name))?.actions.get(`action.${type}.${name}`);
}

export function invokeRequests(graph: Graph, texts: readonly string[], diagnostics: Diagnostic[]): InvokeRequest[] {
  return texts.flatMap((text) => {
    const address = parseAction(text);
    const node = address && actionNodeAt(graph, address);
    if (node) return [{ text, address, node }];
    const siblings = address && graph.root.descend(address.module.map(({ name }) => name))?.actions.keys();
    const problem = address
      ? `The configuration declares no such action.${didYouMean(`action.${address.type}.${address.name}`, siblings ?? [])}`
      : 'The address of an action looks like action.TYPE.NAME or module.NAME.action.TYPE.NAME, with keys such as [0] or ["a"].';
    diagnostics.push(invalidRequest(text, problem));
    return [];
  });
}

function invalidRequest(text: string, problem: string, range?: Range): Diagnostic {
  return errorAt(range, "invalid_address", 'Invalid address in "invoke"', `${JSON.stringify(text)}: ${problem}`);
}

/** What the review shows in the place of an unknown value. The apply makes sure that it was true. */
export function sourcesOf(node: ActionNode, schema: BlockSchema): Map<string, string> {
  const given = layoutOf(node.action.body, schema).arguments;
  return new Map(Array.from(given, ([name, { attribute }]) => [name, rangeText(attribute.expression.range)]));
}

/** One action in the list of a trigger that fires. */
interface Firing {
  readonly change: ResourceChange;
  readonly reference: ActionReference;
  readonly cause: Cause;
}

/**
 * Decides which actions an apply invokes, once every change is planned. With this in the resource `server`:
 *
 *     action_trigger {
 *       events    = [after_create, after_update]
 *       actions   = [action.local_command.a, action.local_command.b]
 *       condition = var.notify
 *     }
 *
 * a create of `server[0]` gives two invocations, `a` and then `b`, if the condition holds. A replacement is a delete and
 * a create, and so has the events of both.
 *
 * The rule: the plan settles whether and which, so conditions and keys must be known. Only arguments may wait for the
 * apply, and not those of a destroy event, since what they are made from may be gone by then.
 */
export async function planInvocations(
  evaluator: Evaluator,
  draft: Draft,
  plan: Pick<Plan, "graph" | "changes">,
  requests: readonly InvokeRequest[],
): Promise<Invocation[]> {
  const { session } = evaluator;
  const planner = new InvocationPlanner(evaluator);
  if (requests.length > 0) return planner.requested(requests);
  if (!session.graph.nodes.some(({ kind }) => kind === "triggers")) return [];
  return [...(await planner.triggered(operationsOf(plan))), ...planner.previews(deferredOperations(draft))];
}

class InvocationPlanner {
  private readonly modules = new Map<Namespace, ReadonlyMap<string, ModuleInstance>>();
  private readonly scopes = new Map<ResourceNode, ReadonlyMap<string, InstanceScope>>();

  constructor(private readonly evaluator: Evaluator) {}

  async requested(requests: readonly InvokeRequest[]): Promise<Invocation[]> {
    const instances = new Set<ActionInstance>();
    for (const { text, address, node } of requests) {
      const module = this.moduleAt(node.namespace, address);
      const all = module?.actions?.get(node) ?? [];
      const named = [...all].filter(([key]) => address.key === undefined || key === address.key);
      for (const [, instance] of named) instances.add(instance);
      if (named.length > 0) continue;
      const problem = module
        ? "The action has no such instance. An address without a key invokes all that it has."
        : "The action's module has no such instance. A module with count or for_each needs a key.";
      this.evaluator.session.report([invalidRequest(text, problem, node.range)]);
    }
    return this.planEach([...instances], (instance) => this.plan(instance, undefined));
  }

  /** In the order in which those of each operation run. */
  async triggered(operations: readonly Operation[]): Promise<Invocation[]> {
    // A destroy with targets also deletes what depends on them, whose blocks it has not evaluated.
    await this.evaluator.checkAll(new Set(operations.flatMap(([, change]) => this.nodeOf(change)?.triggers ?? [])));
    if (this.evaluator.session.failed) return [];
    return this.planEach(operations, async ([action, change]) => {
      const node = this.nodeOf(change);
      const planned: Invocation[] = [];
      for (const { trigger, firings } of node ? triggersOf(node, action, change) : []) {
        const scope = node && this.scopeOf(node, change, trigger);
        const work = new Work(objectKey(change.address, change.deposed), trigger);
        const chosen =
          scope && (await this.evaluator.perform(undefined, work, () => this.choose(trigger, firings, scope, work)));
        for (const [instance, firing] of chosen ?? []) planned.push(...(await this.plan(instance, firing)));
      }
      return planned;
    });
  }

  /** All that the operations of deferred changes might invoke. Nothing is evaluated for them. */
  previews(operations: readonly Operation[]): Invocation[] {
    return operations.flatMap(([action, change]) => {
      const owner = this.nodeOf(change);
      const firings = owner ? triggersOf(owner, action, change).flatMap((each) => each.firings) : [];
      return firings.flatMap(({ reference, cause }): Invocation[] => {
        const node = owner?.namespace.actions.get(reference.action);
        if (!node?.schema || !node.provider) return [];
        const { namespace, source, alias } = node.provider.node;
        const { type, name } = node.action;
        return [
          {
            address: { module: change.address.module, type, name, key: reference.key && UNKNOWN_KEY },
            provider: { module: namespace.tree.path, source, alias },
            ...{ schema: node.schema, config: dynamicValue, sources: [], writeOnly: [], cause, deferred: true },
            ...placeOf(node),
          },
        ];
      });
    });
  }

  private async planEach<T>(items: readonly T[], plan: (item: T) => Promise<Invocation[]>): Promise<Invocation[]> {
    const planned = items.map((): Invocation[] => []);
    await this.evaluator.session.limiter.each([...items.entries()], async ([index, item]) => {
      planned[index] = await plan(item);
    });
    return planned.flat();
  }

  /** The instances that the trigger names, if its condition holds. */
  private async choose(
    trigger: ActionTrigger,
    firings: readonly Firing[],
    scope: InstanceScope,
    work: Work,
  ): Promise<(readonly [ActionInstance, Firing])[]> {
    const met = await isMet(trigger, scope, work);
    if (met === undefined) {
      const detail = "Only the apply will tell whether this holds, but the plan has to say which actions it invokes.";
      work.fail("invalid_condition", "Condition must be known", detail, trigger.condition?.range);
    }
    const chosen: (readonly [ActionInstance, Firing])[] = [];
    for (const firing of met ? firings : []) {
      const { action, key: expression, range } = firing.reference;
      const node = scope.module.namespace.actions.get(action) ?? work.skip();
      const instances = scope.module.actions?.get(node);
      if (!instances || this.evaluator.postponed(node)) refuseDeferral(work, scope.module.qualify(action));
      const key = expression && instanceKey(await scope.evaluate(expression, work.diagnostics));
      work.stopIfFailed();
      const instance = expression && key === undefined ? undefined : instances.get(key);
      const detail = `${work.address} triggers ${scope.module.qualify(action)}${formatKey(key)}, which is no instance of that action. One with count takes a number, one with for_each a string, and any other no key.`;
      chosen.push([instance ?? work.fail("invalid_instance_key", "No such action instance", detail, range), firing]);
    }
    return chosen;
  }

  private async plan(instance: ActionInstance, firing: Firing | undefined): Promise<Invocation[]> {
    const { node, module, member } = instance;
    const { type, name } = node.action;
    const work = instance.newWork();
    const planned = await this.evaluator.perform(undefined, work, async (): Promise<Invocation> => {
      const schema = node.schema ?? work.skip();
      const { provider, address } = await instance.connect(work);
      const config = await instance.decode(work, schema, await callerFor(instance, firing, work));
      const writeOnly = [...new Set(writeOnlyPaths(schema, config).map((path) => formatPath(path.slice(0, 1))))];
      if (!firing || operationOf(firing.cause.event) === "delete") requireSettled(work, config, writeOnly, firing);
      work.accept(await provider.validateActionConfig(type, unmarkDeep(config)));
      work.accept(await provider.planAction(type, unmarkDeep(config)));
      const sources = [...sourcesOf(node, schema)].filter(([argument]) => {
        const value = childAt(config, argument);
        return value !== undefined && !isWhollyKnown(value) && !isConfidential(value);
      });
      return {
        address: { module: module.address, type, name, key: member.instanceKey },
        provider: address,
        ...{ schema, config: nullWriteOnly(schema, config), sources, writeOnly, cause: firing?.cause },
        ...placeOf(node),
      };
    });
    if (work.deferred && this.evaluator.pass.defers) {
      const refusal = instance.newWork();
      await this.evaluator.perform(undefined, refusal, async () => refuseDeferral(refusal, instance.text));
    }
    return planned ? [planned] : [];
  }

  private nodeOf({ address }: ResourceChange): ResourceNode | undefined {
    return this.evaluator.session.graph.resources.get(configAddress(address));
  }

  private moduleAt(namespace: Namespace, { module }: Pick<ActionAddress, "module">): ModuleInstance | undefined {
    const index = (): Map<string, ModuleInstance> =>
      new Map(this.evaluator.instancesOf(namespace).flatMap((each) => (each.placeholder ? [] : [[each.text, each]])));
    return remember(this.modules, namespace, index).get(formatModule(module));
  }

  /** An instance that is no longer declared has only its key. If its module's is gone too, so are the actions there. */
  private scopeOf(node: ResourceNode, { address }: ResourceChange, trigger: ActionTrigger): InstanceScope | undefined {
    const { evaluator } = this;
    const declared = remember(this.scopes, node, () => {
      const instances = evaluator.groupsOf(node).flatMap((group) => (group.expansion.known ? group.instances : []));
      return new Map(instances.map(({ text, scope }) => [text, scope]));
    });
    const module = this.moduleAt(node.namespace, address);
    const text = formatInstance(address);
    if (module) return declared.get(text) ?? new InstanceScope(evaluator, module, keyOnlyMember(address.key));
    const detail = `${text} is destroyed without these actions, because the configuration has no ${formatModule(address.module)} to give them their arguments. To have them invoked, first destroy it with a target.`;
    evaluator.session.report([
      { ...warningAt(trigger.range, "action_not_invoked", "Action not invoked", detail), address: text },
    ]);
    return undefined;
  }
}

/** The triggers that have an event of this operation: those before it, and then those after it. */
function triggersOf(
  { resource }: ResourceNode,
  action: Operation[0],
  change: ResourceChange,
): { readonly trigger: ActionTrigger; readonly firings: readonly Firing[] }[] {
  const events = actionEvents.filter((event) => operationOf(event) === action);
  return events.flatMap((event) =>
    resource.actionTriggers.flatMap((trigger, block) => {
      if (!trigger.events.includes(event)) return [];
      const shared = { resource: change.address, deposed: change.deposed, event, block, onFailure: trigger.onFailure };
      const firings = trigger.actions.map((reference, position) => ({
        change,
        reference,
        cause: { ...shared, position },
      }));
      return [{ trigger, firings }];
    }),
  );
}

/** The value of `caller`: the old object around a delete, and otherwise the planned one. */
async function callerFor({ node, scope }: ActionInstance, firing: Firing | undefined, work: Work): Promise<Value> {
  if (!firing) {
    const [read] = node.callerReads;
    if (!read) return dynamicValue;
    const detail =
      'Plinth does not support "caller" in an action that a run invokes directly. Refer to the resource by name.';
    return work.fail("unsupported_feature", 'Unsupported feature: "caller" with -invoke', detail, read.range);
  }
  const { change, cause } = firing;
  if (operationOf(cause.event) === "delete") return change.before;
  for (const read of isBefore(cause.event) ? node.callerReads : []) {
    if (isWhollyKnown(await scope.withSelf(change.after).evaluate(read, []))) continue;
    const detail = `On ${cause.event}, Plinth gives "caller" only what the plan knows of ${formatInstance(change.address)}, which this is not.`;
    work.fail("unsupported_feature", 'Unsupported feature: an unknown part of "caller"', detail, read.range);
  }
  return change.after;
}

/** For an invocation that has to be complete in the plan. */
function requireSettled(work: Work, config: Value, writeOnly: readonly string[], firing: Firing | undefined): void {
  if (!isWhollyKnown(config)) {
    const detail = firing
      ? `${work.address} runs on ${firing.cause.event}, so the plan must know all its arguments. Use "caller" for the object that is destroyed.`
      : `${work.address} is invoked directly, so the plan must know all its arguments. If they refer to an object that does not exist yet, apply that first.`;
    work.fail("unknown_action_argument", "Action arguments must be known", detail);
  }
  if (firing && writeOnly.length > 0) {
    const detail = `Plinth does not support write-only arguments on ${firing.cause.event}, and ${work.address} sets ${writeOnly.join(", ")}.`;
    work.fail("unsupported_feature", "Unsupported feature: a write-only argument on a destroy event", detail);
  }
}

/** To apply the change without its action would lose the action for good, since the event does not come again. */
function refuseDeferral(work: Work, action: string): never {
  const detail = `${action} cannot be planned yet, and Plinth does not defer a change for the sake of its action. First apply what the action needs, with targets.`;
  return work.fail("unsupported_feature", "Unsupported feature: a deferred action", detail);
}

function instanceKey(marked: Value): InstanceKey {
  const value = unmarkDeep(marked);
  if (value.kind === "string") return value.value;
  return value.kind === "number" ? toSafeInteger(value.value) : undefined;
}

function placeOf({ action: { range } }: ActionNode): Pick<Invocation, "file" | "line"> {
  return { file: range.file.name, line: lineAt(range.file, range.start).number };
}
