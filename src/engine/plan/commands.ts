/** Lists the provisioners and `external` programs that a plan has run, and those that its apply may run. */
import { references } from "../../language/expressions/references.js";
import { isConfidential } from "../../language/values/marks.js";
import { BUILTIN_PROVIDER } from "../../providers/provider.js";
import { remember } from "../collections.js";
import type { PlanOptions } from "../environment.js";
import {
  type CommandBlock,
  EXTERNAL_TYPE,
  externalCommand,
  type Part,
  provisionerCommand,
  sourceOf,
  textOf,
} from "../evaluate/command-text.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import { ModuleInstance } from "../evaluate/instances.js";
import type { Node, RemovedNode, ResourceNode } from "../evaluate/nodes.js";
import { destroyTimeScope } from "../evaluate/provisioner-config.js";
import { InstanceScope } from "../evaluate/scope.js";
import type { Selection } from "../evaluate/selection.js";
import type { Session } from "../evaluate/session.js";
import { configAddress, formatInstance } from "../state/address.js";
import type { Draft } from "./draft.js";
import type { CommandPart, OperationAction, Plan, PlannedCommand, ResourceChange } from "./plan.js";
import { removedBlocks } from "./removed.js";
import { Steadiness } from "./steady.js";

/** A command that comes with an operation. */
export interface DueCommand {
  readonly change: ResourceChange;
  readonly owner: ResourceNode | RemovedNode;
  readonly when: Exclude<PlannedCommand["when"], "plan">;
  readonly block: CommandBlock;
}

export type Operation = readonly [OperationAction, ResourceChange];

/** The commands of the operations in a plan's graph. */
export function dueCommands(session: Session, plan: Pick<Plan, "graph" | "changes" | "priorState">): DueCommand[] {
  if (!session.graph.nodes.some(hasCommands)) return [];
  return commandsOf(session, plan.priorState, operationsOf(plan));
}

export function operationsOf({ graph, changes }: Pick<Plan, "graph" | "changes">): Operation[] {
  return graph.flatMap((step): Operation[] => {
    const change = step.kind === "operation" ? changes[step.change] : undefined;
    return step.kind === "operation" && change ? [[step.action, change]] : [];
  });
}

function hasCommands(node: Node): boolean {
  if (node.kind === "removed") return node.block.provisioners.length > 0;
  return node.kind === "resource" && (node.resource.type === EXTERNAL_TYPE || node.resource.provisioners.length > 0);
}

function commandsOf(
  { graph, environment }: Session,
  { objects }: Plan["priorState"],
  operations: readonly Operation[],
): DueCommand[] {
  const removedBlockFor = removedBlocks(graph);
  const blocks = new Map<object, CommandBlock>();
  return operations.flatMap(([action, change]): DueCommand[] => {
    const { address } = change;
    const owner = graph.resources.get(configAddress(address)) ?? removedBlockFor(address);
    if (!owner) return [];
    if (action === "read") {
      if (owner.kind !== "resource" || address.type !== EXTERNAL_TYPE) return [];
      const block = remember(blocks, owner, () => externalCommand(owner.resource, owner.schema?.block));
      return [{ change, owner, when: "apply", block }];
    }
    const declared = owner.kind === "resource" ? owner.resource : owner.block;
    if (declared.provisioners.length === 0 || (action !== "create" && action !== "delete")) return [];
    // As in the CLIs, a deposed or tainted object is deleted without its provisioners.
    const deposed = change.deposed !== undefined || change.action === "create-then-delete";
    if (action === "delete" && (deposed || objects.get(formatInstance(address))?.tainted)) return [];
    const when = action === "create" ? "create" : "destroy";
    return declared.provisioners
      .filter((provisioner) => provisioner.when === when)
      .map((provisioner) => {
        const block = remember(blocks, provisioner, () => provisionerCommand(environment, declared, provisioner));
        return { change, owner, when, block };
      });
  });
}

/** Unless its provider has been asked, the preview of a stored object may still turn into a replacement or a delete. */
export function deferredOperations(draft: Draft): Operation[] {
  const stored = new Set(Array.from(draft.objects.values(), ({ address }) => configAddress(address)));
  return draft.deferred.flatMap(({ reason, change }) => {
    const { action } = change;
    if (action === "read") return [["read", change] as const];
    const undecided =
      reason === "instance_count_unknown"
        ? stored.has(configAddress(change.address))
        : reason !== "deferred_prereq" && action === "update";
    return (["delete", "create", "update"] as const)
      .filter((half) => undecided || action.includes(half))
      .map((half): Operation => [half, change]);
  });
}

/** In the order of their addresses. */
export async function listCommands(
  evaluator: Evaluator,
  draft: Draft,
  plan: Pick<Plan, "graph" | "changes" | "priorState">,
  { selection, mode, refresh }: { readonly selection: Selection } & Pick<PlanOptions, "mode" | "refresh">,
): Promise<PlannedCommand[]> {
  const { session } = evaluator;
  const writer = new CommandWriter(evaluator, draft);
  const due = dueCommands(session, plan);
  const deferred = draft.deferred.length > 0 ? commandsOf(session, plan.priorState, deferredOperations(draft)) : [];
  const commands: PlannedCommand[] = [];

  // A check's data source is read while planning, and again by the apply.
  const putOff = new Set(
    [...due, ...deferred].flatMap(({ change }) =>
      change.reason === "read_because_check_nested" ? [] : formatInstance(change.address),
    ),
  );
  for (const node of mode === "destroy" && !refresh ? [] : session.graph.resources.values()) {
    if (node.resource.mode !== "data" || node.resource.type !== EXTERNAL_TYPE) continue;
    const block = externalCommand(node.resource, node.schema?.block);
    for (const { instances, values } of evaluator.groupsOf(node)) {
      for (const { address, text, scope } of instances) {
        if (!values.has(address.key) || putOff.has(text) || !selection.includes(address, node)) continue;
        commands.push(await writer.write(text, "plan", block, scope, () => true));
      }
    }
  }
  for (const command of due) commands.push(await writer.writeDue(command));
  for (const command of deferred) commands.push({ ...(await writer.writeDue(command)), deferred: true });
  // A process's first collator takes milliseconds to make, and most plans have no commands.
  if (commands.length < 2) return commands;
  const order = new Intl.Collator("en", { numeric: true });
  return commands.sort((a, b) => order.compare(a.address, b.address));
}

class CommandWriter {
  private readonly steadiness: Steadiness;
  private readonly scopes = new Map<ResourceNode, ReadonlyMap<string, InstanceScope>>();

  constructor(
    private readonly evaluator: Evaluator,
    draft: Draft,
  ) {
    this.steadiness = new Steadiness(evaluator, draft);
  }

  writeDue({ change, owner, when, block }: DueCommand): Promise<PlannedCommand> {
    const address = formatInstance(change.address);
    const scope =
      when === "destroy" || owner.kind === "removed"
        ? destroyTimeScope(this.evaluator, owner, change)
        : this.scopeOf(owner, address).withSelf(change.after);
    const site = {
      namespace: owner.namespace,
      repetition: owner.kind === "resource" ? owner.resource.repetition : undefined,
      steadySelf: when === "destroy" || change.provider.source === BUILTIN_PROVIDER,
    };
    return this.write(address, when, block, scope, (part) => this.steadiness.of(part.expression, site));
  }

  async write(
    address: string,
    when: PlannedCommand["when"],
    block: CommandBlock,
    scope: InstanceScope,
    isSteady: (part: Exclude<Part, string>) => boolean,
  ): Promise<PlannedCommand> {
    const show = async (part: Part): Promise<CommandPart> => {
      if (typeof part === "string") return part;
      const unknown = { kind: "unknown", source: sourceOf(part) } as const;
      // The CLIs do not evaluate provisioners while planning, so no error here may fail the plan, as a provider's could.
      if (when !== "plan" && references(part.expression).providerCalls.length > 0) return unknown;
      const value = await scope.evaluate(part.expression, []);
      if (isConfidential(value)) return { kind: "sensitive" };
      return (isSteady(part) ? textOf(part, value) : undefined) ?? unknown;
    };
    const shown: [string, CommandPart[]][] = [];
    for (const [name, parts] of block.arguments) {
      const texts: CommandPart[] = [];
      for (const part of parts) texts.push(await show(part));
      shown.push([name, texts]);
    }
    return { address, when, ...block, arguments: shown };
  }

  /** A preview of instances that are not known yet gets a scope in which all is unknown. */
  private scopeOf(node: ResourceNode, address: string): InstanceScope {
    const scopes = remember(this.scopes, node, () => {
      const instances = this.evaluator.groupsOf(node).flatMap((group) => group.instances);
      return new Map(instances.map(({ text, scope }) => [text, scope]));
    });
    return scopes.get(address) ?? new InstanceScope(this.evaluator, new ModuleInstance(node.namespace));
  }
}
