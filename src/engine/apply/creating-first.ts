import type { Graph } from "../evaluate/nodes.js";
import { reachable } from "../order.js";
import type { Plan, Step } from "../plan/plan.js";
import { configAddress } from "../state/address.js";

/**
 * The steps whose objects are stored with `create_before_destroy`: those that set it or replace in that order, and all
 * that they wait for because of references. So if `b` sets it and reads `a[0]`, `a[0]` stores it and `a[1]` does not.
 */
export function stepsCreatingFirst(graph: Graph, { graph: steps, changes }: Plan): ReadonlySet<number> {
  const setting = [...graph.resources.values()].filter(({ resource }) => resource.createBeforeDestroy);
  const blocks = new Set(setting.map(({ address }) => address));
  const createsFirst = (step: Step | undefined): boolean => {
    const writes = step?.kind === "operation" && (step.action === "create" || step.action === "update");
    const change = writes && changes[step.change];
    if (!change) return false;
    return change.action === "create-then-delete" || (blocks.size > 0 && blocks.has(configAddress(change.address)));
  };
  return reachable(
    [...steps.keys()].filter((index) => createsFirst(steps[index])),
    (index) => {
      const step = steps[index];
      // What a delete waits for follows from the state, and what an invocation does from its action's references.
      return !step || step.kind === "invocation" || (step.kind === "operation" && step.action === "delete")
        ? []
        : step.after;
    },
  );
}
