// A saved plan with its configuration, as the asker may see them.
import { references } from "../../language/expressions/references.js";
import type { Resolution } from "../../language/expressions/scope.js";
import type { Expression, Traversal } from "../../language/syntax/ast.js";
import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import { isConfidential, maskedMark, unmarkDeep, withMarks } from "../../language/values/marks.js";
import { dynamicValue, integerValue, isMapping, stringValue, type Value } from "../../language/values/value.js";
import type { Repetition } from "../config/configuration.js";
import type { InputValue } from "../config/inputs.js";
import { consolePass } from "../console/evaluate.js";
import { ConsoleObjects } from "../console/objects.js";
import { readerFor } from "../console/secrecy.js";
import type { Environment } from "../environment.js";
import { Evaluator } from "../evaluate/evaluator.js";
import { type Member, type ModuleInstance, soleMember } from "../evaluate/instances.js";
import type { CallNode, Node } from "../evaluate/nodes.js";
import { InstanceScope } from "../evaluate/scope.js";
import { Session } from "../evaluate/session.js";
import type { Plan } from "../plan/plan.js";
import type { InstanceKey } from "../state/address.js";
import { distinctiveTexts, secretFinder } from "../state/secret-texts.js";
import type { Selection } from "./selection.js";

export interface PlannedOptions {
  readonly plan: Plan;
  readonly inputs: ReadonlyMap<string, InputValue>;
  /** Without it no secret is read, as in the console of someone who may not see any. */
  readonly reveal: boolean;
  readonly secrets: readonly string[];
}

/** Where an expression is evaluated: an instance of a block, with the names that loops around it bind. */
export interface Site {
  readonly module: ModuleInstance;
  readonly member: Member;
  /** The block whose `count` or `for_each` gives `member`. */
  readonly block?: Node | undefined;
  readonly names?: ReadonlyMap<string, BoundName>;
}

export interface BoundName {
  readonly value: Value;
  /** Where a part of the value comes from. */
  origin(selection: Selection): readonly Part[];
}

/** A part of an expression's value. */
export interface Part {
  readonly expression: Expression;
  readonly site: Site;
  readonly selection: Selection;
}

export function siteIn(module: ModuleInstance): Site {
  return { module, member: soleMember };
}

export function repetitionOf(node: Node): Repetition {
  if (node.kind === "resource") return node.resource.repetition;
  return node.kind === "call" ? node.call.repetition : { kind: "single" };
}

export class Planned {
  readonly plan: Plan;
  readonly reveal: boolean;
  readonly evaluator: Evaluator;
  /** Makes each secret unknown and masked, or if they are revealed takes their marks off. */
  readonly shown: (value: Value) => Value;
  /** Whether a text that carries no marks, such as source code, must stay hidden. */
  readonly quotesSecret: (text: string) => boolean;

  private constructor(session: Session, { plan, inputs, reveal, secrets }: PlannedOptions) {
    const { environment } = session;
    const read = readerFor(secrets, { mayRead: reveal });
    const quotes = secretFinder(distinctiveTexts(secrets));
    const objects = new ConsoleObjects(plan.priorState, plan);
    this.plan = plan;
    this.reveal = reveal;
    this.evaluator = new Evaluator(session, consolePass(environment, { inputs, plan }, objects, read));
    this.shown = reveal ? unmarkDeep : read;
    this.quotesSecret = (text) => !reveal && (quotes(text) || environment.holdsSecret?.(text) === true);
  }

  /** The plan has reported the configuration's mistakes. What fails here is unknown, and its error is dropped. */
  static async use<T>(
    environment: Environment,
    options: PlannedOptions,
    task: (planned: Planned) => Promise<T>,
  ): Promise<T> {
    const session = new Session(environment);
    return (await session.run(() => task(new Planned(session, options)))).result;
  }

  async evaluate(expression: Expression, site: Site, diagnostics: Diagnostic[] = []): Promise<Value> {
    for (const { traversal } of references(expression).traversals) {
      const binding = site.module.namespace.bindings.get(traversal);
      if (binding?.kind === "node") await this.evaluator.demand(binding.node);
      if (binding?.kind !== "module") continue;
      const { call, outputs } = binding;
      await this.evaluator.checkAll([call, ...(typeof outputs === "object" ? [outputs] : call.child.outputs.values())]);
    }
    return this.shown(await new SiteScope(this.evaluator, site).evaluate(expression, diagnostics));
  }

  /** Of a variable, a local or an output. */
  async valueOf(node: Node, module: ModuleInstance): Promise<Value> {
    await this.evaluator.demand(node);
    return this.shown(module.values.get(node) ?? dynamicValue);
  }

  /** One placeholder, if they are unknown or come from a secret. */
  async instancesOf(call: CallNode, caller: ModuleInstance): Promise<readonly ModuleInstance[]> {
    await this.evaluator.demand(call);
    return caller.calls.get(call)?.modules ?? [];
  }

  /** The key is taken from the instance's address, so that it is known even if the `for_each` is hidden. */
  async siteOf(block: Node, module: ModuleInstance, instanceKey: InstanceKey): Promise<Site> {
    const repetition = repetitionOf(block);
    if (repetition.kind === "single" || instanceKey === undefined) return { ...siteIn(module), block };
    const key = typeof instanceKey === "number" ? integerValue(instanceKey) : stringValue(instanceKey);
    const collection = await this.evaluate(repetition.expression, siteIn(module));
    const missing = isConfidential(collection) ? withMarks(dynamicValue, maskedMark) : dynamicValue;
    const element = isMapping(collection) ? collection.entries.get(String(instanceKey)) : undefined;
    return {
      module,
      block,
      member: { instanceKey, key, value: collection.kind === "set" ? key : (element ?? missing) },
    };
  }
}

class SiteScope extends InstanceScope {
  private readonly names: Site["names"];

  constructor(evaluator: Evaluator, { module, member, names }: Site) {
    super(evaluator, module, member);
    this.names = names;
  }

  override resolve(traversal: Traversal): Resolution {
    const bound = this.names?.get(traversal.root);
    return bound ? { value: bound.value, stepsUsed: 0 } : super.resolve(traversal);
  }
}
