// Explains the value that a plan gives one attribute of an object.
import { layoutOf } from "../../language/expressions/body-layout.js";
import { placeOf } from "../../language/syntax/source.js";
import { isConfidential, maskedMark, withMarks } from "../../language/values/marks.js";
import { dynamicNull, isWhollyKnown, type Value } from "../../language/values/value.js";
import { configWithCredentials } from "../config/describe/secrets.js";
import type { ModuleInstance } from "../evaluate/instances.js";
import type { ResourceNode } from "../evaluate/nodes.js";
import { isReplacement } from "../render/summary.js";
import { formatInstance } from "../state/address.js";
import { type Argument, findSetting, type Setting } from "./arguments.js";
import type { Baseline } from "./baseline.js";
import type { Step } from "./chain.js";
import type { PlannedObject, PlannedObjects } from "./objects.js";
import type { Planned } from "./planned.js";
import {
  below,
  childrenOf,
  compare,
  differingKeys,
  isAbsent,
  isKnown,
  type Key,
  type Selection,
  select,
  whole,
} from "./selection.js";
import { type Focus, Tracer } from "./tracer.js";

interface Block {
  readonly node: ResourceNode;
  readonly setting: Setting;
}

export class Attributes {
  readonly tracer: Tracer;

  constructor(
    private readonly planned: Planned,
    private readonly objects: PlannedObjects,
    baseline: Baseline | undefined,
    private readonly explainChange: (object: PlannedObject) => Promise<Step[]>,
  ) {
    this.tracer = new Tracer(planned, baseline, (...reference) => this.followResource(...reference));
  }

  private async followResource(
    node: ResourceNode,
    module: ModuleInstance,
    given: Selection,
    focus: Focus,
  ): Promise<Step[]> {
    const { tracer } = this;
    const name = module.qualify(node.resource.key);
    if (node.resource.mode === "ephemeral") {
      const text = "It is opened anew in every run, and no plan keeps it.";
      return focus === "all" ? [{ kind: "computed", subject: name, text, place: placeOf(node.range) }] : [];
    }
    const isKeyed = ["count", "for_each"].includes(node.resource.repetition.kind);
    const [key] = isKeyed ? given.keys : [];
    const selection = isKeyed ? below(given) : given;
    const objects = this.objects
      .ofResource(name)
      .filter(({ change }) => change?.deposed === undefined && change?.after.kind !== "null")
      .filter(({ address }) => key === undefined || String(address.key) === String(key));
    const deferred = this.objects.ofResource(name).find(({ deferral }) => deferral);
    if (deferred) return this.explainChange(deferred);
    const isWhole = selection.keys.length === 0;
    const asksForInstances = objects.length === 0 || (key === undefined && isWhole);
    return [
      ...(asksForInstances ? await tracer.followInstances(node, module, focus) : []),
      ...(await tracer.gather(isWhole && selection.shapeOnly ? [] : objects, (object) =>
        isWhole ? this.followObject(object, focus) : this.follow(object, selection, focus),
      )),
    ];
  }

  private followObject(object: PlannedObject, focus: Focus): Promise<Step[]> {
    if (focus === "all") return this.explainChange(object);
    const names = [...(childrenOf(this.objects.historyOf(object).after)?.keys() ?? [])];
    return this.tracer.gather(names, (name) => this.follow(object, { keys: [name] }, focus));
  }

  /** For an attribute that another expression reads: explains it if it matters. */
  private async follow(object: PlannedObject, wanted: Selection, focus: Focus): Promise<Step[]> {
    const history = this.objects.historyOf(object);
    const { parts, selection } = select([history.after, history.stored], wanted);
    const [after, stored] = parts;
    const known = !object.change || isKnown(after, selection);
    const isSame = compare(stored, after, selection.shapeOnly) === "same";
    if ({ unknown: known, changed: isSame, all: after === undefined }[focus]) return [];
    return this.explain(object, selection.keys, focus === "unknown");
  }

  /** The places below `keys` at which the plan changes the object. What the configuration sets comes first, and alone if it can. */
  async changedKeys(object: PlannedObject, keys: readonly Key[]): Promise<Key[][]> {
    const { before, after } = this.objects.historyOf(object);
    const { parts, selection } = select([before, after], { keys });
    const changed = differingKeys(parts[0], parts[1]).map((inner) => [...selection.keys, ...inner]);
    const configured: Key[][] = [];
    for (const each of changed.slice(0, MOST_EXAMINED)) {
      const [value] = select([after], { keys: each }).parts;
      if (!(await this.isComputed(await this.blockOf(object, { keys: each }), value))) configured.push(each);
    }
    return configured.length > 0 ? configured : changed;
  }

  async explain(object: PlannedObject, keys: readonly Key[], onlyUnknown = false): Promise<Step[]> {
    const { tracer } = this;
    const history = this.objects.historyOf(object);
    const { parts, path, selection } = select([history.after, history.before, history.stored], { keys });
    const [after = dynamicNull, before = dynamicNull, stored = dynamicNull] = parts;
    const subject = tracer.subjectAt(formatInstance(object.address), path);
    const isNew = history.before.kind === "null";
    const isUnknown = object.change !== undefined && !isWhollyKnown(after);
    const differs = compare(before, after) !== "same";
    const canCompare = tracer.baseline !== undefined && !isNew && differs;
    const focus = onlyUnknown || (isUnknown && !canCompare) ? "unknown" : canCompare ? "changed" : "all";

    return tracer.once(JSON.stringify([formatInstance(object.address), selection.keys, focus]), async () => {
      const step: Step = { kind: "attribute", subject, before: isNew ? undefined : before, after };
      if (history.after.kind === "null") return { ...step, causes: await this.explainChange(object) };
      const block = await this.blockOf(object, selection);
      const isDrifted = object.drift?.action === "update" && compare(stored, before) === "changed";
      const text = "It was changed outside of Plinth.";
      const drift: Step[] = isDrifted ? [{ kind: "drift", subject, text, before: stored, after: before }] : [];
      if (isDrifted && !differs) return drift[0];
      if (isDrifted && !isConfidential(after) && compare(stored, after) === "same") {
        const place = placeOf(block?.setting.arguments[0]?.expression.range);
        return { ...step, text: "The plan sets it back.", place, causes: drift };
      }
      const explained = await this.explainValue(step, object, block, focus);
      return { ...explained, causes: [...drift, ...(explained.causes ?? [])] };
    });
  }

  private async explainValue(step: Step, object: PlannedObject, block: Block | undefined, focus: Focus): Promise<Step> {
    const { tracer } = this;
    if (!block) {
      const location = await this.objects.locate(object.address);
      return location.kind === "no module" && location.isUnknown && !object.deferral
        ? {
            ...step,
            kind: "sensitive",
            text: "Its module's instances come from a sensitive value.",
            place: placeOf(location.call?.range),
          }
        : { ...step, causes: await this.explainChange(object) };
    }
    const { node, setting } = block;
    const place = placeOf(setting.block ?? node.range);
    if (await this.isComputed(block, step.after)) return this.computedStep({ ...step, place }, object, focus);
    const [first] = setting.arguments;
    if (!first) return { ...step, kind: "configuration", place, text: "The configuration does not set it." };
    if (setting.isDirect) {
      const definition = { ...first, slot: slotOf(node, first), hasChanged: true };
      // One member of an argument that holds a secret elsewhere has the plan's own marks, if it needs any.
      const isMember = first.selection.keys.length > 0 && !isAbsent(step.after) && !childrenOf(step.after);
      const after =
        step.after && !isMember && takesSecret(node, first) ? withMarks(step.after, maskedMark) : step.after;
      const explained = await tracer.explain({ ...step, after }, definition, focus);
      return explained ?? this.computedStep({ ...step, place }, object, focus);
    }
    const causes = await this.followArguments(object, block, focus);
    if (causes.length > 0) return { ...step, place, causes };
    if (focus === "unknown") return this.computedStep({ ...step, place }, object, focus);
    return { ...step, kind: "configuration", place, text: "These blocks are written here." };
  }

  /** Whether it is the provider that gives the attribute this value. */
  private async isComputed(block: Block | undefined, planned: Value | undefined): Promise<boolean> {
    if (!block || !planned || planned.kind === "null" || childrenOf(planned)?.size === 0) return false;
    const [first] = block.setting.arguments;
    if (!first || !block.setting.isDirect) return !first;
    const [given] = select([await this.planned.evaluate(first.expression, first.site)], first.selection).parts;
    return isAbsent(given) || (planned.kind === "unknown" && given !== undefined && isWhollyKnown(given));
  }

  private async computedStep(step: Step, object: PlannedObject, focus: Focus): Promise<Step> {
    const { change, address } = object;
    if (address.mode === "data" && !change) {
      const causes = await this.followBody(object, focus);
      return { ...step, kind: "data", text: "The data source gave it while the plan was made.", causes };
    }
    if (!change || change.action === "no-op" || (focus === "all" && step.before && isSameValue(step)))
      return { ...step, kind: "computed", text: "The provider gave it, and it stays as it is." };
    const causes = await this.explainChange(object);
    if (address.mode === "data")
      return { ...step, kind: "data", text: "It is known once the data source is read.", causes };
    const event = isReplacement(change) ? "replaced" : change.action === "create" ? "created" : "updated";
    const text = isKnown(step.after, whole)
      ? "The provider computes it."
      : `The provider computes it when the object is ${event}.`;
    return { ...step, kind: "computed", text, causes };
  }

  /** For all the arguments of a data source. */
  async followBody(object: PlannedObject, focus: Focus): Promise<Step[]> {
    const block = await this.blockOf(object, whole);
    return block ? this.followArguments(object, block, focus) : [];
  }

  /** For arguments that have no old value of their own to compare with, such as those in a set of blocks. */
  private followArguments(object: PlannedObject, { node, setting }: Block, focus: Focus): Promise<Step[]> {
    const { after: plannedObject } = this.objects.historyOf(object);
    return this.tracer.gather(setting.arguments, async (argument) => {
      const name = [formatInstance(object.address), ...argument.names].join(".");
      const value = await this.planned.evaluate(argument.expression, argument.site);
      if (focus === "unknown" && isWhollyKnown(value)) return [];
      // A mask that the state gave the argument shows only in the planned object.
      const [holder] = select([plannedObject], { keys: argument.names.slice(0, 1) }).parts;
      const isSecret = takesSecret(node, argument) || (holder !== undefined && isConfidential(holder));
      const after = isSecret ? withMarks(value, maskedMark) : value;
      const subject = argument.isForEach ? `${name}.for_each` : name;
      const step: Step = { kind: argument.isForEach ? "instances" : "attribute", subject, after };
      const explained = await this.tracer.explain(
        step,
        { ...argument, slot: slotOf(node, argument), hasChanged: false },
        focus,
      );
      return explained ? [explained] : [];
    });
  }

  private async blockOf({ address }: PlannedObject, selection: Selection): Promise<Block | undefined> {
    const location = await this.objects.locate(address);
    const node = location.kind === "found" ? location.node : undefined;
    if (!node?.schema) return undefined;
    const site = await this.planned.siteOf(node, location.module, address.key);
    const layout = layoutOf(node.resource.body, node.schema.block);
    return { node, setting: await findSetting(this.planned, layout, site, selection) };
  }
}

/** More changed places than a step lists causes. */
const MOST_EXAMINED = 100;

/** No value of the plan has a mark for a write-only argument, or for a backend's credentials that are not known yet. */
function takesSecret({ resource }: ResourceNode, { isSecret, expression }: Argument): boolean {
  return isSecret || configWithCredentials(resource) === expression;
}

function slotOf(node: ResourceNode, { names }: Argument): string {
  return [node.address, ...names].join(".");
}

function isSameValue({ before, after }: Step): boolean {
  return compare(before, after) === "same";
}
