import type { Plan } from "../../engine/plan/plan.js";
import { summarizePlan } from "../../engine/render/summary.js";
import { formatModule } from "../../engine/state/address.js";
import { type Diagnostic, hasErrors } from "../../language/syntax/diagnostic.js";
import { convert } from "../../language/values/convert.js";
import { types } from "../../language/values/type.js";
import {
  containsMarks,
  emptyTuple,
  integerValue,
  objectValue,
  stringValue,
  trueValue,
  tupleValue,
  type Value,
} from "../../language/values/value.js";
import type { StackPlan } from "../plan/stack-plan.js";
import type { Deployment } from "./declarations.js";
import { type DeploymentEnvironment, DeploymentEvaluator } from "./evaluator.js";

export interface Approval {
  readonly approved: boolean;
  /** One for each check that did not pass. */
  readonly reasons: readonly string[];
}

export interface Round {
  readonly plan: StackPlan;
  readonly warnings: readonly Diagnostic[];
  /** How many rounds came before it. */
  readonly replans: number;
}

/** Nothing for a deployment without rules. A check that cannot be evaluated does not pass. */
export async function judgePlan(
  environment: DeploymentEnvironment,
  deployment: Deployment,
  round: Round,
): Promise<Approval | undefined> {
  if (deployment.rules.length === 0) return undefined;
  const context = contextOf(deployment, round);
  const reasons: string[] = [];
  for (const { condition, reason } of deployment.rules.flatMap(({ checks }) => checks)) {
    const evaluator = new DeploymentEvaluator(environment, context);
    const holds = convert(await evaluator.evaluate(condition), types.bool);
    if (holds.ok && holds.value.kind === "bool" && holds.value.value && !hasErrors(evaluator.diagnostics)) continue;
    const text = await evaluator.evaluate(reason);
    const problem = evaluator.diagnostics.find(({ severity }) => severity === "error");
    if (problem) reasons.push(`A check cannot be evaluated. ${problem.summary}: ${problem.detail}`);
    else reasons.push(text.kind === "string" && !containsMarks(text) ? text.value : "A check does not pass.");
  }
  return { approved: reasons.length === 0, reasons };
}

function record(fields: Readonly<Record<string, Value>>): Value {
  return objectValue(Object.entries(fields));
}

function contextOf({ name }: Deployment, { plan: { root, components }, warnings, replans }: Round): Value {
  const messages = warnings.map(({ summary, detail }) =>
    record({ summary: stringValue(summary), detail: stringValue(detail) }),
  );
  return record({
    operation: stringValue("plan"),
    success: trueValue,
    errors: emptyTuple,
    warnings: tupleValue(messages),
    plan: record({
      mode: stringValue(root.mode),
      applyable: trueValue,
      replans: integerValue(replans),
      deployment: record({ deployment_name: stringValue(name) }),
      changes: countChanges(components.map(({ plan }) => plan)),
      component_changes: objectValue(
        components.map(({ address, plan }) => [formatModule(address), countChanges([plan])]),
      ),
    }),
  });
}

/** Forgetting counts as removing: a rule that guards against losing objects means both. */
function countChanges(plans: readonly Plan[]): Value {
  const counts = { add: 0, change: 0, import: 0, remove: 0, move: 0 };
  for (const { summary } of plans.map(summarizePlan)) {
    counts.add += summary.add;
    counts.change += summary.change;
    counts.import += summary.import;
    counts.remove += summary.destroy + summary.forget;
    counts.move += summary.move;
  }
  const total = Object.values(counts).reduce((sum, count) => sum + count);
  return objectValue(Object.entries({ ...counts, total }).map(([key, count]) => [key, integerValue(count)]));
}
