import { isRunning, type Progress } from "../../src/engine/apply/status.js";
import type { Plan } from "../../src/engine/plan/plan.js";
import { ChangeList, type ListedChange } from "../../src/engine/render/change-list.js";
import { ApplyOutcomes } from "../../src/engine/render/outcomes.js";
import type { State } from "../../src/engine/state/state.js";
import { type Diagnostic, hasErrors } from "../../src/language/syntax/diagnostic.js";

interface Applied {
  readonly state: State;
  readonly diagnostics: readonly Diagnostic[];
}

/** Throws if the outcomes that an apply's journal gives to its changes contradict the state that it left. */
export function checkOutcomes(plan: Plan, progress: readonly Progress[], applied: Applied): void {
  const outcomes = new ApplyOutcomes(plan);
  outcomes.add(
    progress.map((each, index) => ({
      batch: index + 1,
      statuses: each.kind === "operation" ? { [each.to]: [each.operation] } : {},
      priorState: each.kind === "prior state",
      outputs: each.kind === "outputs" ? each.names : [],
    })),
  );
  const steps = plan.graph.flatMap(({ kind }, step) => (kind === "join" ? [] : outcomes.statusOfStep(step)));
  if (steps.some(isRunning)) throw new Error("An operation is still running after its apply.");
  if (applied.diagnostics.length === 0 && steps.some((status) => status !== "done")) {
    throw new Error(`A clean apply left operations undone: ${steps.join(", ")}.`);
  }
  const query = { reveal: false, diff: false, skip: 0, limit: Number.MAX_SAFE_INTEGER };
  for (const change of new ChangeList(plan).page(query, outcomes).items) {
    if (!agrees(change, applied)) {
      throw new Error(`The ${change.action} of ${change.address} is said to be ${change.outcome}, which is false.`);
    }
  }
}

function agrees({ action, address, deposed, outcome }: ListedChange, { state, diagnostics }: Applied): boolean {
  if (action === "defer") return outcome === "not_started";
  // A failed action or a check's failed read may be only a warning.
  const mayFallShort = action === "invoke" || action === "read" ? diagnostics.length > 0 : hasErrors(diagnostics);
  if (outcome !== "done" && !mayFallShort) return false;
  const object = state.objects.get(address);
  if (outcome === "tainted") return object?.tainted === true;
  if (action === "create" && outcome === "not_started") return object === undefined;
  if ((action === "create" || action === "replace") && outcome === "done") return object?.tainted === false;
  if ((action === "delete" || action === "forget") && !deposed) return (outcome === "done") === (object === undefined);
  return true;
}
