/**
 * Follows a value back through the names that expressions use: locals, variables, outputs and `each`.
 *
 *     locals { name = "${var.team}-${var.env}" }
 *
 * If the baseline has another `local.name`, each influence is compared in turn, and only `var.env` differs. Had neither
 * differed, the expression itself would be the cause.
 *
 * The rule: a step is kept only if it is a cause or leads to one. So a value that merely might have changed, because
 * the baseline does not know it, is followed and then dropped if nothing turns up behind it.
 */
import { placeOf } from "../../language/syntax/source.js";
import { isConfidential } from "../../language/values/marks.js";
import { formatPath, type Path, stepSelector } from "../../language/values/path.js";
import { dynamicNull, isSequence, type Value } from "../../language/values/value.js";
import type { ModuleInstance } from "../evaluate/instances.js";
import type { CallNode, ContextName, Node, ResourceNode, VariableNode } from "../evaluate/nodes.js";
import type { InstanceKey } from "../state/address.js";
import { type Baseline, expressionOf, nameIn } from "./baseline.js";
import { limitStep, mostSteps, type Step } from "./chain.js";
import { excerptOf, narrow } from "./excerpt.js";
import { functionName, type Influence, Influences } from "./influences.js";
import { type Part, type Planned, repetitionOf, type Site, siteIn } from "./planned.js";
import {
  below,
  childrenOf,
  compare,
  isAbsent,
  isKnown,
  keyOf,
  type Selection,
  select,
  shape,
  whole,
  within,
} from "./selection.js";

/** Which influences to follow: those that are unknown, those that also differ from the baseline, or every one. */
export type Focus = "unknown" | "changed" | "all";

/** An argument, a local or the like, of which `selection` is to be explained. */
export interface Definition extends Part {
  /** The argument's name in the baseline. */
  readonly slot: string;
  /** The value is known to have changed, so there is a cause to be found. */
  readonly hasChanged: boolean;
}

type ResourceFollower = (
  node: ResourceNode,
  module: ModuleInstance,
  selection: Selection,
  focus: Focus,
) => Promise<Step[]>;

const MOST_CAUSES = 20;
const MOST_VISITS = 20_000;
const DEEPEST = 60;

export class Tracer {
  private readonly influences: Influences;
  /** Whether each question that was asked has led to a step. One that is still open counts as not. */
  private readonly asked = new Map<string, Step | undefined>();
  private kept = 0;
  private depth = 0;

  constructor(
    private readonly planned: Planned,
    readonly baseline: Baseline | undefined,
    private readonly followResource: ResourceFollower,
  ) {
    this.influences = new Influences(planned);
  }

  /** Answers each question once, and within the limits. Later it only points to the first answer. */
  async once(question: string, answer: () => Promise<Step | undefined>): Promise<Step[]> {
    if (this.asked.has(question)) {
      const first = this.asked.get(question);
      return first ? [{ kind: "repeated", subject: first.subject, text: "See above." }] : [];
    }
    if (this.kept >= mostSteps || this.asked.size >= MOST_VISITS || this.depth >= DEEPEST) return [limitStep];
    this.asked.set(question, undefined);
    this.depth++;
    const step = await answer();
    this.depth--;
    this.asked.set(question, step);
    if (step) this.kept++;
    return step ? [step] : [];
  }

  /** The causes that the items give, each once. */
  async gather<T>(items: Iterable<T>, causesOf: (item: T) => Promise<readonly Step[]>): Promise<Step[]> {
    const causes = new Map<string, Step>();
    for (const item of items) {
      for (const cause of await causesOf(item)) {
        if (cause === limitStep || causes.size === MOST_CAUSES) return [...causes.values(), limitStep];
        const key = cause.kind === "repeated" ? cause.subject : `${cause.subject} ${cause.kind} ${cause.place?.line}`;
        const isListed = cause.kind === "repeated" && [...causes.values()].some(({ subject }) => subject === key);
        if (!isListed && !causes.has(key)) causes.set(key, cause);
      }
    }
    return [...causes.values()];
  }

  /** A key can be a secret's text without any mark. */
  subjectAt(name: string, path: Path): string {
    const secret = path.findIndex((step) => this.planned.quotesSecret(String(stepSelector(step))));
    return formatPath(secret < 0 ? path : path.slice(0, secret), name);
  }

  /** Completes `step` with where its value is written and what it comes from. Nothing if it turns out not to matter. */
  async explain(step: Step, definition: Definition, focus: Focus): Promise<Step | undefined> {
    const { planned, baseline } = this;
    const { site, selection, slot, hasChanged } = definition;
    const { expression, depth } = narrow(definition.expression, selection.keys);
    const influences = await this.influences.of({ expression, site, selection: below(selection, depth) });
    const follow = (wanted: Focus): Promise<Step[]> => this.gather(influences, (each) => this.follow(each, wanted));
    let causes = await follow(focus);
    if (this.influences.exhausted && !causes.includes(limitStep)) causes.push(limitStep);

    const value = await planned.evaluate(expression, site);
    const isHidden = isConfidential(step.after ? planned.shown(step.after) : value);
    const isExact = depth === selection.keys.length && !selection.shapeOnly;
    const edited = isHidden ? undefined : baseline?.isEdited(slot, selection.keys.slice(0, depth), expression);
    const source = isConfidential(value) ? undefined : excerptOf(planned, expression, influences);
    const written = { ...step, place: placeOf(expression.range), source };
    if (causes.length > 0) {
      const text = focus === "changed" && edited && isExact ? "The expression is new or edited too." : step.text;
      return { ...written, text, causes };
    }
    if (focus === "unknown") return undefined;
    if (focus === "changed" && isHidden)
      return { ...written, kind: "sensitive", text: "It is sensitive, so it is not compared." };
    if (focus === "changed" && !hasChanged && !(edited && depth === selection.keys.length)) return undefined;
    if (focus === "changed" && !edited) {
      // Neither the expression nor a name in it differs. Files are not compared, and an apply may have been partial.
      causes = influences.flatMap((each) => (each.kind === "file" ? [this.functionStep(each)] : [])).slice(0, 1);
      if (causes.length > 0) return { ...written, causes };
      causes = await follow("all");
      if (causes.length > 0) return { ...written, causes, text: "None of these differs from the last applied plan." };
    }
    const [only, another] = influences;
    const place = only?.kind === "literal" && !another ? placeOf(only.expression.range) : written.place;
    const text = focus === "changed" && edited ? "It is new or edited here." : "It is written here.";
    return { ...written, kind: "configuration", place, text };
  }

  private async follow(influence: Influence, focus: Focus): Promise<Step[]> {
    if (influence.kind === "literal") return [];
    if (influence.kind !== "reference") {
      const isUnknown = influence.kind === "impure" && functionName(influence.expression) !== "plantimestamp";
      const matters = isUnknown || focus === "all" || (focus === "changed" && influence.kind === "impure");
      return matters ? [this.functionStep(influence)] : [];
    }
    const { expression, site } = influence;
    const binding = site.module.namespace.bindings.get(expression);
    if (!binding) return [];
    const selection = below(influence.selection, binding.steps);
    if (binding.kind === "module") return this.followModule(binding.call, site.module, selection, focus);
    if (binding.kind === "node") {
      return binding.node.kind === "resource"
        ? this.followResource(binding.node, site.module, selection, focus)
        : this.followName(binding.node, site.module, selection, focus);
    }
    const { block, member, module } = site;
    if (binding.name === "each.value" && block && member.value !== member.key)
      return this.followName(
        block,
        module,
        member.instanceKey === undefined ? whole : within([member.instanceKey], selection),
        focus,
      );
    if (focus !== "all") return [];
    const after = await this.planned.evaluate(expression, site);
    return [
      {
        kind: "context",
        subject: binding.name,
        text: contextText(binding.name),
        after,
        place: placeOf(expression.range),
      },
    ];
  }

  private functionStep({ kind, expression }: Extract<Influence, { kind: "impure" | "file" }>): Step {
    const name = functionName(expression);
    const step = { subject: `${name}()`, place: placeOf(expression.range) };
    if (kind === "file") return { ...step, kind, text: "It reads a file." };
    return {
      ...step,
      kind: "function",
      text: `It gives a new result in every ${name === "plantimestamp" ? "plan" : "apply"}.`,
    };
  }

  /** Which instances a resource or a module call has, or with `key` whether it has that one. */
  followInstances(block: Node, module: ModuleInstance, focus: Focus, key?: InstanceKey): Promise<Step[]> {
    const selection = typeof key === "string" ? within([key], shape) : shape;
    return this.followName(block, module, selection, focus);
  }

  /** Whether the baseline is sure that the block declared this instance. */
  hadInstance(block: Node, module: ModuleInstance, key: InstanceKey): boolean {
    const old = this.baseline?.valueOf(nameIn(module, block));
    if (old?.kind === "number") return Number(key) < Number(keyOf(old));
    if (old && isSequence(old)) return old.elements.some((element) => keyOf(element) === key);
    return old !== undefined && key !== undefined && childrenOf(old)?.has(key) === true;
  }

  private async followModule(call: CallNode, caller: ModuleInstance, given: Selection, focus: Focus): Promise<Step[]> {
    const isKeyed = ["count", "for_each"].includes(repetitionOf(call).kind);
    const [key] = isKeyed ? given.keys : [];
    const selection = isKeyed ? below(given) : given;
    const [name] = selection.keys;
    const modules = (await this.planned.instancesOf(call, caller)).filter(
      ({ address, placeholder }) => !placeholder && (key === undefined || String(address.at(-1)?.key) === String(key)),
    );
    const outputs = [...call.child.outputs.values()].filter(({ output }) => name === undefined || output.name === name);
    const read = name === undefined && selection.shapeOnly ? [] : modules;
    const asksForInstances = modules.length === 0 || (key === undefined && name === undefined);
    return [
      ...(asksForInstances ? await this.followInstances(call, caller, focus) : []),
      ...(await this.gather(read, (module) =>
        this.gather(outputs, (output) => this.followName(output, module, below(selection), focus)),
      )),
    ];
  }

  /** For a resource or a module call, the name stands for its `count`, `for_each` or `enabled`. */
  async followName(node: Node, module: ModuleInstance, wanted: Selection, focus: Focus): Promise<Step[]> {
    const { planned, baseline } = this;
    const expression = expressionOf(node);
    const isBlock = node.kind === "resource" || node.kind === "call";
    const value = await (isBlock
      ? expression && planned.evaluate(expression, siteIn(module))
      : planned.valueOf(node, module));
    if (!value) return [];
    const name = nameIn(module, node);
    const old = baseline?.valueOf(name);
    const { parts, path, selection } = select([value, old && planned.shown(old)], wanted);
    const [after, before] = parts;
    const verdict = compare(before, after, selection.shapeOnly);
    const known = isKnown(after, selection);
    if ({ unknown: known, changed: verdict === "same", all: after === undefined && !isBlock }[focus]) return [];

    const hasChanged = focus === "changed" && (verdict === "changed" || (isAbsent(before) && !known));
    const showsOld = baseline && verdict === "changed" && (old !== undefined || focus === "changed");
    const step: Step = {
      kind: isBlock ? "instances" : node.kind === "variable" ? "input" : node.kind === "output" ? "output" : "local",
      subject: this.subjectAt(name, path),
      // A value that was a secret is often the same as it was, so the old one is given for its mask.
      before: showsOld || (before && isConfidential(before)) ? (before ?? dynamicNull) : undefined,
      after: after ?? dynamicNull,
    };
    return this.once(JSON.stringify([name, selection, focus]), async () => {
      if (!expression) return node.kind === "variable" ? this.variableStep(step, node, focus) : undefined;
      const { caller } = module;
      const site: Site =
        node.kind === "variable" && caller
          ? { module: caller.module, member: caller.member, block: node.namespace.call }
          : siteIn(module);
      const explained = await this.explain(
        step,
        { expression, site, selection, slot: node.address, hasChanged },
        focus,
      );
      if (node.kind !== "variable" || explained?.kind !== "configuration" || isAbsent(after)) return explained;
      // What the call leaves null comes from the variable's default, or from that of an optional attribute.
      const [given] = select([await planned.evaluate(expression, site)], selection).parts;
      return isAbsent(given) ? this.variableStep(step, node, focus) : explained;
    });
  }

  /** Of a root variable, or of a module's variable that has its default. */
  private variableStep(step: Step, { variable, namespace }: VariableNode, focus: Focus): Step | undefined {
    if (focus === "unknown") return undefined;
    const { variableOrigins } = this.planned.plan;
    const given = namespace.call ? undefined : variableOrigins?.find(({ name }) => name === variable.name);
    const isRecorded = namespace.call !== undefined || variableOrigins !== undefined;
    const origin = given ? `It is set in ${given.origin}.` : "It has its default.";
    const sentences = [
      isRecorded ? origin : "This plan does not record where it was set.",
      ...(focus === "changed" && isHidden(step.after) ? ["It is sensitive, so it is not compared."] : []),
    ];
    return { ...step, kind: "variable", text: sentences.join(" "), place: given?.place ?? placeOf(variable.range) };
  }
}

function isHidden(value: Value | undefined): boolean {
  return value !== undefined && isConfidential(value);
}

function contextText(name: ContextName): string {
  return /^(count|each)\./.test(name) ? "It is this instance's key." : "The run gives it.";
}
