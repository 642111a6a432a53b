import type { Journal } from "../../engine/apply/journal.js";
import type { JournalEntry, Observer } from "../../engine/observer.js";
import type { State, StateEdit } from "../../engine/state/state.js";
import { Placement } from "../component-state.js";
import { type ComponentPlan, interimDependencies, isIncomplete, type StackPlan } from "../plan/stack-plan.js";

/** What turns the stored state into `prior`: every component's refresh, and the dependencies that are new. */
export function priorEdits({ root, components }: StackPlan, prior: State): StateEdit[] {
  const keys = components.flatMap((component) => {
    const { address, plan, storedDependencies } = component;
    const placement = new Placement(address);
    const rewritten =
      interimDependencies(component).length > storedDependencies.length ? plan.priorState.objects.keys() : [];
    return Array.from(new Set([...plan.priorStateChanges, ...rewritten]), (key) => placement.name(key));
  });
  return root.priorStateChanges.concat(keys).map((key) => {
    const object = prior.objects.get(key);
    return object ? { kind: "put", object } : { kind: "remove", key };
  });
}

/** Drops the dependencies that a component no longer has, once it has been applied in full. */
export function settledDependencyEdits(component: ComponentPlan, { objects }: State): StateEdit[] {
  const { address, plan, dependencies } = component;
  if (plan.mode !== "normal" || isIncomplete(component)) return [];
  if (interimDependencies(component).length === dependencies.length) return [];
  const placement = new Placement(address, dependencies);
  return Array.from(objects.values(), (object) => ({ kind: "put", object: placement.object(object) }));
}

/** Writes a component's journal into the deployment's. A component's own outputs are not stored. */
export function componentRecorder(
  journal: Journal,
  component: ComponentPlan,
  firstOperation: number,
): Observer["record"] {
  const placement = new Placement(component.address, interimDependencies(component));
  const placeEdit = (edit: StateEdit): StateEdit | [] => {
    if (edit.kind === "put") return { kind: "put", object: placement.object(edit.object) };
    return edit.kind === "remove" ? { kind: "remove", key: placement.name(edit.key) } : [];
  };
  const place = (entry: JournalEntry): JournalEntry => {
    switch (entry.kind) {
      case "edit":
        return { ...entry, edits: entry.edits.flatMap(placeEdit) };
      case "intent":
        return { ...entry, operation: firstOperation + entry.operation, address: placement.name(entry.address) };
      case "result":
        return { ...entry, operation: firstOperation + entry.operation, edits: entry.edits.flatMap(placeEdit) };
    }
  };
  return (entry) => {
    const moves = entry.progress?.filter((each) => each.kind === "operation") ?? [];
    const progress = moves.map((move) => ({ ...move, operation: firstOperation + move.operation }));
    const placed = { ...place(entry), progress };
    if (placed.kind !== "edit" || placed.edits.length > 0 || progress.length > 0) journal.write(placed);
    return journal.durable();
  };
}
