import type { BlockSchema } from "../../language/expressions/schema.js";
import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import { convert } from "../../language/values/convert.js";
import {
  containsMark,
  ephemeralMark,
  markPaths,
  pathsWithMark,
  sensitiveMark,
  unmarkDeep,
} from "../../language/values/marks.js";
import { formatPath } from "../../language/values/path.js";
import { types } from "../../language/values/type.js";
import { dynamicValue, type Value } from "../../language/values/value.js";
import { valueAtPath } from "../../language/values/walk.js";
import type { ActionTrigger } from "../config/actions.js";
import { nullWriteOnly, schemaSensitivePaths, writeOnlyPaths } from "../objects/flagged-paths.js";
import { configProblems } from "../objects/plan-validity.js";
import { formatKey } from "../state/address.js";
import { useDeprecated } from "./deprecations.js";
import type { Evaluator } from "./evaluator.js";
import type { Member, ModuleInstance } from "./instances.js";
import type { ActionNode, TriggersNode } from "./nodes.js";
import type { Connected } from "./provider-instances.js";
import { InstanceScope } from "./scope.js";
import { Work } from "./work.js";

/** One declared instance of an action, with the steps that every pass takes on it. */
export class ActionInstance {
  readonly text: string;

  constructor(
    private readonly evaluator: Evaluator,
    readonly node: ActionNode,
    readonly module: ModuleInstance,
    readonly member: Member,
  ) {
    this.text = module.qualify(node.action.key) + formatKey(member.instanceKey);
  }

  get scope(): InstanceScope {
    return new InstanceScope(this.evaluator, this.module, this.member);
  }

  newWork(): Work {
    return new Work(this.text, this.node.action);
  }

  async connect(work: Work): Promise<Connected> {
    const { providers } = this.evaluator;
    return providers.connectFor(await providers.select(this, work), work);
  }

  /**
   * The configuration, for one value of `caller`. All that is secret in it is marked, which includes what the schema calls
   * sensitive or write-only.
   */
  async decode(work: Work, schema: BlockSchema, caller: Value): Promise<Value> {
    const { action, namespace } = this.node;
    const decoded = await this.scope.withSelf(caller).decode(action.body, schema, work.diagnostics);
    work.stopIfFailed();
    const used = useDeprecated(decoded, namespace, action.range, work.diagnostics);
    // A mark on an argument that is not set would hide the action's output for nothing.
    const sensitive = schemaSensitivePaths(schema, used).filter((path) => valueAtPath(used, path)?.kind !== "null");
    const config = markPaths(markPaths(used, sensitive, sensitiveMark), writeOnlyPaths(schema, used), ephemeralMark);
    work.protect(config);
    for (const path of pathsWithMark(nullWriteOnly(schema, config), "ephemeral")) {
      const detail = `The value of "${formatPath(path.slice(0, 1))}" is ephemeral, but it would be stored in the plan. Only a write-only argument takes such a value.`;
      work.error("ephemeral_not_allowed", "Ephemeral value not allowed", detail, work.rangeOf(path));
    }
    for (const { path, message } of configProblems(schema, unmarkDeep(config))) {
      work.error("invalid_argument", "Invalid argument", `${formatPath(path)} ${message}.`, work.rangeOf(path));
    }
    work.stopIfFailed();
    return config;
  }
}

/** Works out an action's instances. Their arguments are left until something invokes them, except in a validation. */
export async function evaluateAction(
  evaluator: Evaluator,
  node: ActionNode,
  module: ModuleInstance,
  diagnostics: Diagnostic[],
): Promise<void> {
  const { known, members } = await evaluator.expand(node, node.action.repetition, module, diagnostics);
  const instances = members.map((member) => new ActionInstance(evaluator, node, module, member));
  if (evaluator.pass.name === "validate") {
    for (const instance of instances) await inspectAction(evaluator, instance);
  } else if (known) {
    module.actions ??= new Map();
    module.actions.set(node, new Map(instances.map((instance) => [instance.member.instanceKey, instance])));
  } else if (evaluator.pass.defers) evaluator.postpone(node);
}

async function inspectAction(evaluator: Evaluator, instance: ActionInstance): Promise<void> {
  const { session, providers } = evaluator;
  const { node } = instance;
  const work = instance.newWork();
  await evaluator.perform(node, work, async () => {
    const factory = session.environment.providers.get(node.action.providerSource) ?? work.skip();
    work.provider = node.action.providerSource;
    const config = await instance.decode(work, node.schema ?? work.skip(), dynamicValue);
    const provider = await session.providers.unconfigured(factory);
    work.accept(await provider.validateActionConfig(node.action.type, unmarkDeep(config)));
    if (node.provider?.key) await providers.select(instance, work);
  });
}

/** Looks for mistakes in a resource's triggers, whether or not they will fire. */
export async function inspectTriggers(evaluator: Evaluator, node: TriggersNode, module: ModuleInstance): Promise<void> {
  const { resource } = node.owner;
  for (const trigger of resource.actionTriggers) {
    const work = new Work(module.qualify(resource.key), trigger);
    await evaluator.perform(node, work, () => isMet(trigger, new InstanceScope(evaluator, module), work));
  }
}

/** Whether the trigger's condition holds. Nothing if that is not known yet. As in Terraform, null is false. */
export async function isMet(
  { condition }: ActionTrigger,
  scope: InstanceScope,
  work: Work,
): Promise<boolean | undefined> {
  if (!condition) return true;
  const value = await scope.evaluate(condition, work.diagnostics);
  work.stopIfFailed();
  if (containsMark(value, "ephemeral")) {
    const detail = "The condition is ephemeral, but the plan has to say which actions it invokes.";
    work.fail("ephemeral_not_allowed", "Ephemeral value not allowed", detail, condition.range);
  }
  const conversion = convert(unmarkDeep(value), types.bool);
  if (!conversion.ok) {
    return work.fail("invalid_condition", "Invalid condition", "The condition must be true or false.", condition.range);
  }
  const { value: met } = conversion;
  return met.kind === "unknown" ? undefined : met.kind === "bool" && met.value;
}
