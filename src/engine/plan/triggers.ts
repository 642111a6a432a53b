import { rangeText } from "../../language/syntax/source.js";
import { convert } from "../../language/values/convert.js";
import { rawEqualsIgnoringMarks } from "../../language/values/equality.js";
import { toSafeInteger } from "../../language/values/number.js";
import { attributeStep, indexStep, keyStep, type PathStep, stepSelector } from "../../language/values/path.js";
import { types } from "../../language/values/type.js";
import { valueAtPath } from "../../language/values/walk.js";
import type { ReplaceTrigger } from "../config/configuration.js";
import { triggerProblem } from "../evaluate/binding.js";
import type { ResourceInstance } from "../evaluate/resource-instance.js";
import type { Work } from "../evaluate/work.js";
import { formatKey } from "../state/address.js";
import type { Draft } from "./draft.js";
import type { ResourceChange } from "./plan.js";

/** The first `replace_triggered_by` entry that fires, as it is written. */
export async function firedTrigger(work: Work, draft: Draft, instance: ResourceInstance): Promise<string | undefined> {
  for (const trigger of instance.node.resource.replaceTriggeredBy) {
    if (await fires(work, draft, instance, trigger)) return rangeText(trigger.expression.range);
  }
  return undefined;
}

function alters({ action, deposed }: ResourceChange): boolean {
  const replaces =
    action === "delete-then-create" || action === "create-then-delete" || action === "forget-then-create";
  return deposed === undefined && (action === "update" || replaces);
}

async function fires(work: Work, draft: Draft, instance: ResourceInstance, trigger: ReplaceTrigger): Promise<boolean> {
  const steps: PathStep[] = [];
  for (const step of trigger.steps) steps.push(await pathStep(work, instance, step));
  const node = instance.node.namespace.resources.get(trigger.resource) ?? work.skip();
  const group = draft.changesOf(node).get(instance.module.text);
  const [first] = steps;
  const key = first && first.kind !== "attribute" ? stepSelector(first) : undefined;
  const path = key === undefined ? steps : steps.slice(1);
  const change = group?.current.get(key);
  if (!group || (first && !change)) {
    const detail = `${trigger.resource}${formatKey(key)} is not in this plan, so it cannot trigger a replacement.`;
    work.fail("invalid_replace_trigger", "Invalid replace_triggered_by reference", detail, trigger.expression.range);
  }
  if (!first || !change) return group.pending.some(alters);
  if (!alters(change)) return false;
  if (path.length === 0) return true;
  const problem = triggerProblem(trigger, node);
  if (problem) work.fail(problem.code, problem.summary, problem.detail, problem.subject);
  const [before, after] = [valueAtPath(change.before, path), valueAtPath(change.after, path)];
  return before && after ? !rawEqualsIgnoringMarks(before, after) : before !== after;
}

async function pathStep(
  work: Work,
  { scope }: ResourceInstance,
  step: ReplaceTrigger["steps"][number],
): Promise<PathStep> {
  if (step.kind === "attribute") return attributeStep(step.name);
  const key = await scope.evaluate(step.key, work.diagnostics);
  work.stopIfFailed();
  const index = key.kind === "number" ? toSafeInteger(key.value) : undefined;
  if (index !== undefined) return indexStep(index);
  const text = convert(key, types.string);
  if (text.ok && text.value.kind === "string" && !key.marks.sensitive) return keyStep(text.value.value);
  return work.fail(
    "invalid_replace_trigger",
    "Invalid replace_triggered_by key",
    "The key must be a known string or number, and not sensitive.",
    step.key.range,
  );
}
