import type { Plan } from "../../engine/plan/plan.js";
import { sensitiveMark, withMarks } from "../../language/values/marks.js";
import { readPlan } from "../../runner/saved-plan.js";
import { Refusal } from "../refusal.js";
import { readChunks } from "../store/chunks.js";
import { getRun } from "../store/runs.js";
import type { Store } from "../store/store.js";

/** The plan for reading: variables that were stored as sensitive are marked, though the apply does not see them so. */
export async function loadPlan(store: Store, runId: string): Promise<Plan> {
  const saved = await readChunks(store, "plan_chunks", runId);
  // Read second: the outcome is committed with the plan.
  const { status, outcome } = await getRun(store, runId);
  if (saved === undefined) {
    throw new Refusal(
      "plan_not_found",
      `The run is ${status} and has no plan. A run has one from when it is planned until PLINTH_RETENTION_DAYS after its end.`,
    );
  }
  const plan = readPlan(saved);
  const variables = new Map(plan.variables);
  for (const name of outcome.sensitiveVariables) {
    const value = variables.get(name);
    if (value !== undefined) variables.set(name, withMarks(value, sensitiveMark));
  }
  return { ...plan, variables };
}
