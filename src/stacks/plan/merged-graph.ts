import { appendTo, remember } from "../../engine/collections.js";
import { reachable } from "../../engine/order.js";
import type { Step } from "../../engine/plan/plan.js";
import { blockOf } from "../address.js";
import { destructionOrder } from "./destruction-order.js";
import type { StackPlan } from "./stack-plan.js";

/** The components' graphs as one, in the order that the apply keeps. It is for showing, with `mergedPlan`'s changes. */
export function mergedGraph({ components }: StackPlan): Step[] {
  // These first steps stand for the end of each component, and then for that of the dependents of each block.
  const destruction = destructionOrder(components);
  const steps: (Step & { after: number[] })[] = destruction.map(({ after }, index) => ({
    kind: "join",
    label: "",
    after: index < components.length ? [] : [...after],
  }));
  const addJoin = (after: readonly number[]): number => steps.push({ kind: "join", label: "", after: [...after] }) - 1;

  const staying = new Map<string, number[]>();
  for (const [index, { address, plan }] of components.entries()) {
    if (plan.mode !== "destroy") appendTo(staying, blockOf(address), index);
  }
  const allStaying = addJoin([...staying.values()].flat());
  const blockEnds = new Map<string, number>();
  const endOf = (block: string): number => remember(blockEnds, block, () => addJoin(staying.get(block) ?? []));

  const dependenciesOf = (block: string): readonly string[] =>
    components[staying.get(block)?.[0] ?? -1]?.dependencies ?? [];

  let firstChange = 0;
  for (const [index, { plan, dependencies }] of components.entries()) {
    const start = addJoin(
      plan.mode === "destroy"
        ? [allStaying, ...(destruction[index]?.after ?? [])]
        : nearest(dependencies, dependenciesOf).map(endOf),
    );
    const offset = steps.length;
    const { first, last } = outermostOperations(plan.graph);
    for (const [position, step] of plan.graph.entries()) {
      const after = first.has(position) ? [start] : step.after.map((target) => target + offset);
      steps.push(
        step.kind !== "operation" ? { ...step, after } : { ...step, change: step.change + firstChange, after },
      );
    }
    const ends = last.size === 0 ? [start] : Array.from(last, (position) => position + offset);
    steps[index] = { kind: "join", label: "", after: ends };
    firstChange += plan.changes.length;
  }
  return steps;
}

/** A component lists its indirect dependencies too. Leaves out those that another one implies. */
function nearest(blocks: readonly string[], dependenciesOf: (block: string) => readonly string[]): string[] {
  const implied = new Set<string>();
  const kept: string[] = [];
  for (const block of blocks.toSorted((a, b) => dependenciesOf(b).length - dependenciesOf(a).length)) {
    if (implied.has(block)) continue;
    kept.push(block);
    for (const dependency of dependenciesOf(block)) implied.add(dependency);
  }
  return kept;
}

/** The operations that wait for no other, and those that no other waits for. */
function outermostOperations(graph: readonly Step[]): { first: Set<number>; last: Set<number> } {
  const operations = [...graph.keys()].filter((position) => graph[position]?.kind === "operation");
  const waiters = new Map<number, number[]>();
  for (const [position, { after }] of graph.entries()) for (const target of after) appendTo(waiters, target, position);
  function unreached(next: (position: number) => readonly number[]): Set<number> {
    const reached = reachable(operations.flatMap(next), next);
    return new Set(operations.filter((position) => !reached.has(position)));
  }
  return {
    first: unreached((position) => waiters.get(position) ?? []),
    last: unreached((position) => graph[position]?.after ?? []),
  };
}
