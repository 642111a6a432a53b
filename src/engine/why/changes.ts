// Explains why a plan does to an object what it does.
import { placeOf, rangeText } from "../../language/syntax/source.js";
import { stepSelector } from "../../language/values/path.js";
import type { ModuleInstance } from "../evaluate/instances.js";
import { isManaged, type Node, type ResourceNode } from "../evaluate/nodes.js";
import type { ResourceChange } from "../plan/plan.js";
import { awaitedBy } from "../plan/upstream.js";
import { explainDeferral, headline, isOnlyMoved, subjectOf } from "../render/explain.js";
import { isReplacement, movedFrom } from "../render/summary.js";
import { configAddress, formatInstance, formatModule, formatResource, type InstanceKey } from "../state/address.js";
import { Attributes } from "./attributes.js";
import type { Baseline } from "./baseline.js";
import type { Step } from "./chain.js";
import { keysOf } from "./influences.js";
import type { Location, PlannedObject, PlannedObjects } from "./objects.js";
import { type Planned, repetitionOf } from "./planned.js";
import { differingKeys, type Key, keyOf } from "./selection.js";
import type { Tracer } from "./tracer.js";

export class Changes {
  readonly attributes: Attributes;
  readonly tracer: Tracer;

  constructor(
    private readonly planned: Planned,
    private readonly objects: PlannedObjects,
    baseline: Baseline | undefined,
  ) {
    this.attributes = new Attributes(planned, objects, baseline, (object) => this.explain(object));
    this.tracer = this.attributes.tracer;
  }

  explain(object: PlannedObject): Promise<Step[]> {
    const { address, change } = object;
    const subject = subjectOf({ address, deposed: change?.deposed });
    return this.tracer.once(subject, async () => {
      const location = await this.objects.locate(address);
      const place = placeOf(location.kind === "found" ? location.node?.range : undefined);
      return { kind: "change", subject, text: outcomeOf(object), place, causes: await this.causesOf(object, location) };
    });
  }

  /** Each place below `keys` that the plan changes, or if there is none the value there. */
  async explainAttribute(object: PlannedObject, keys: readonly Key[]): Promise<Step[]> {
    const changed = await this.attributes.changedKeys(object, keys);
    return this.explainEach(object, changed.length > 0 ? changed : [keys]);
  }

  private explainEach(object: PlannedObject, places: readonly (readonly Key[])[]): Promise<Step[]> {
    return this.tracer.gather(places, (keys) => this.attributes.explain(object, keys));
  }

  private async causesOf(object: PlannedObject, location: Location): Promise<Step[]> {
    const { change, drift, deferral } = object;
    if (deferral) return this.causesOfDeferral(object, location);
    if (!change || change.action === "no-op") {
      if (drift?.action === "delete") return [deletedOutside(object)];
      const { stored, after } = this.objects.historyOf(object);
      return stored.kind === "null" ? [] : this.explainEach(object, differingKeys(stored, after));
    }
    if (isReplacement(change)) return this.causesOfReplacement(object, change, location);
    if (change.action === "create") return this.causesOfCreation(object, location);
    if (change.action === "read") return this.causesOfRead(object, change, location);
    if (change.action !== "update") return this.causesOfRemoval(change, location);
    const changed = await this.attributes.changedKeys(object, []);
    if (changed.length > 0) return this.explainEach(object, changed);
    return [
      { kind: "configuration", subject: subjectOf(change), text: "Only which of its values are sensitive changes." },
    ];
  }

  private async causesOfReplacement(
    object: PlannedObject,
    change: ResourceChange,
    location: Location,
  ): Promise<Step[]> {
    const subject = subjectOf(change);
    if (change.reason === "replace_because_tainted")
      return [
        {
          kind: "tainted",
          subject,
          text: "The state marks it as tainted: its creation failed, or someone tainted it.",
        },
      ];
    const causes: Step[] = [];
    if (change.reason === "replace_by_request")
      causes.push({ kind: "request", subject: "-replace", text: "The run asks for the replacement." });
    if (location.kind === "found" && location.node)
      causes.push(...(await this.firedTrigger(change, location.node, location.module)));
    const forcing = await this.tracer.gather(change.replacePaths, (path) =>
      this.explainAttribute(object, path.map(stepSelector)),
    );
    const note = (step: Step): Step =>
      step.kind === "limit" ? step : { ...step, text: ["It cannot be changed in place.", step.text].join(" ").trim() };
    return [...causes, ...forcing.map(note)];
  }

  private async firedTrigger(change: ResourceChange, node: ResourceNode, module: ModuleInstance): Promise<Step[]> {
    const trigger = node.resource.replaceTriggeredBy.find(
      ({ expression }) => rangeText(expression.range) === change.triggeredBy,
    );
    if (!trigger) return [];
    const site = await this.planned.siteOf(node, module, change.address.key);
    const keys: Key[] = [];
    for (const step of trigger.steps) {
      const [key] = step.kind === "expression" ? [keyOf(await this.planned.evaluate(step.key, site))] : keysOf([step]);
      if (key === undefined) break;
      keys.push(key);
    }
    const instanceKey = trigger.steps[0]?.kind === "attribute" ? undefined : keys.shift();
    const targets = this.objects
      .ofResource(module.qualify(trigger.resource))
      .filter(({ change: other }) => other && (other.action === "update" || isReplacement(other)))
      .filter(({ address }) => instanceKey === undefined || address.key === instanceKey);
    const causes = await this.tracer.gather(targets, (target) =>
      keys.length > 0 ? this.explainAttribute(target, keys) : this.explain(target),
    );
    const text = `It names ${change.triggeredBy}, which changes.`;
    return [
      { kind: "trigger", subject: "replace_triggered_by", text, place: placeOf(trigger.expression.range), causes },
    ];
  }

  private async causesOfCreation(object: PlannedObject, location: Location): Promise<Step[]> {
    if (object.drift?.action === "delete") return [deletedOutside(object)];
    const { tracer } = this;
    const { address } = object;
    const node = location.kind === "found" ? location.node : undefined;
    const blocks: [Node, ModuleInstance, InstanceKey][] = node ? [[node, location.module, address.key]] : [];
    for (let inner = location.module; inner.caller && inner.namespace.call; inner = inner.caller.module)
      blocks.unshift([inner.namespace.call, inner.caller.module, inner.caller.member.instanceKey]);
    // The outermost block that is new, or has gained this instance, explains all that is in it.
    for (const [block, module, key] of tracer.baseline ? blocks : []) {
      if (!tracer.baseline?.had(block))
        return [
          { kind: "configuration", subject: block.address, text: "The block is new.", place: placeOf(block.range) },
        ];
      const causes = tracer.hadInstance(block, module, key)
        ? []
        : await tracer.followInstances(block, module, "changed", key);
      if (causes.length > 0) return causes;
    }
    const declared = await tracer.gather(tracer.baseline ? [] : blocks, ([block, module, key]) =>
      tracer.followInstances(block, module, "all", key),
    );
    const text = "The configuration declares it, and the state has no such object.";
    return [{ kind: "state", subject: formatInstance(address), text }, ...declared];
  }

  private async causesOfRemoval(change: ResourceChange, location: Location): Promise<Step[]> {
    const { address, deposed } = change;
    const subject = subjectOf(change);
    if (this.planned.plan.mode === "destroy")
      return [{ kind: "request", subject: "-destroy", text: "The run asks for objects to be destroyed." }];
    if (deposed !== undefined)
      return [{ kind: "state", subject, text: "It is left over from a replacement that did not finish." }];
    const { module } = location;
    const [block, key] = location.kind === "found" ? [location.node, address.key] : [location.call, location.key];
    if (block) {
      const causes = await this.tracer.followInstances(block, module, this.tracer.baseline ? "changed" : "all", key);
      const text = missingInstanceText(block, key);
      const name = module.qualify(block.address.slice(block.namespace.prefix.length));
      const all = causes.length > 0 ? causes : await this.tracer.followInstances(block, module, "all");
      return [{ kind: "configuration", subject: name, text, place: placeOf(block.range), causes: all }];
    }
    const gone =
      location.kind === "found"
        ? formatResource(address)
        : formatModule(address.module.slice(0, module.address.length + 1));
    const moved = movedFrom(change);
    const text = `${moved === undefined ? "" : `${moved} was moved here. `}The block is not in the configuration.`;
    return [{ kind: "configuration", subject: gone, text }, ...this.removedBlock(change)];
  }

  private removedBlock({ address }: ResourceChange): Step[] {
    const name = `${configAddress(address)}.`;
    return this.planned.evaluator.session.graph.nodes.flatMap((node): Step[] => {
      if (node.kind !== "removed") return [];
      const { from, destroy, range } = node.block;
      const named = from.resource
        ? configAddress({ ...from.resource, module: from.module })
        : formatModule(from.module);
      if (!name.startsWith(`${node.namespace.prefix}${named}.`)) return [];
      const text = `It has destroy = ${destroy}.`;
      return [{ kind: "configuration", subject: "removed", text, place: placeOf(range) }];
    });
  }

  private async causesOfRead(object: PlannedObject, { reason }: ResourceChange, location: Location): Promise<Step[]> {
    if (reason === "read_because_config_unknown") return this.attributes.followBody(object, "unknown");
    const node = location.kind === "found" ? location.node : undefined;
    if (!node || reason !== "read_because_dependency_pending") return [];
    const awaited = new Map([...awaitedBy(node)].filter(isManaged).map((other) => [other.address, other]));
    const pending = this.objects.all().filter(({ address, change }) => {
      const other = change && change.action !== "no-op" ? awaited.get(configAddress(address)) : undefined;
      return other && (other.namespace !== node.namespace || formatModule(address.module) === location.module.text);
    });
    return this.tracer.gather(pending, (other) => this.explain(other));
  }

  private async causesOfDeferral(object: PlannedObject, location: Location): Promise<Step[]> {
    const block = location.kind === "found" ? location.node : location.call;
    if (!block) return [];
    if (object.deferral?.reason === "instance_count_unknown")
      return this.tracer.followInstances(block, location.module, "unknown");
    return this.attributes.followBody(object, "unknown");
  }
}

const READS: Partial<Record<NonNullable<ResourceChange["reason"]>, string>> = {
  read_because_config_unknown: ", because its arguments are not known yet",
  read_because_dependency_pending: ", because it depends on changes that are pending",
  read_because_check_nested: ", to verify a check block",
  forgot_because_lifecycle_destroy_in_config: ", because its block sets destroy = false",
  forgot_because_lifecycle_destroy_in_state: ", because it was last applied with destroy = false",
};

function outcomeOf({ address, change, deferral }: PlannedObject): string {
  if (deferral) return `It is deferred, ${explainDeferral(deferral)}.`;
  if (!change) return address.mode === "data" ? "It was read while the plan was made." : "The plan does not change it.";
  if (isOnlyMoved(change)) return `It has moved from ${movedFrom(change)}.`;
  if (change.action === "no-op" && !change.importing) return "The plan does not change it.";
  return `It${headline(change).slice(subjectOf(change).length)}${(change.reason && READS[change.reason]) ?? ""}.`;
}

function deletedOutside({ address }: PlannedObject): Step {
  return { kind: "drift", subject: formatInstance(address), text: "It was deleted outside of Plinth." };
}

function missingInstanceText(block: Node, key: InstanceKey): string {
  const { kind } = repetitionOf(block);
  if (kind === "count" && typeof key === "number") return `Its count no longer reaches the index ${key}.`;
  if (kind === "for_each" && typeof key === "string") return "Its for_each no longer has this key.";
  if (kind === "enabled" && key === undefined) return "It is no longer enabled.";
  if (kind === "count" || kind === "for_each") return `It uses ${kind} now, and no moved block gives the object a key.`;
  return `It no longer uses ${typeof key === "number" ? "count" : "for_each"}.`;
}
