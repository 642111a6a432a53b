import { appendTo } from "../../engine/collections.js";
import { addYieldingEdges, reachable } from "../../engine/order.js";
import type { Step } from "../../engine/plan/plan.js";
import { blockOf } from "../address.js";
import { type ComponentPlan, isIncomplete } from "./stack-plan.js";

/**
 * Step `i` is component `i`, and one that is destroyed waits for those that depend or depended on it. The steps after
 * those are joins, one for each block. Components that stay are applied before any is destroyed, so they wait for nothing.
 */
export function destructionOrder(components: readonly ComponentPlan[]): Step[] {
  const edges = components.map((): number[] => []);
  const blocks = new Map<string, number[]>();
  for (const [index, { address }] of components.entries()) appendTo(blocks, blockOf(address), index);
  const dependentsOf = new Map<string, number>();
  for (const [block, members] of blocks) {
    const join = edges.push([]) - 1;
    dependentsOf.set(block, join);
    for (const member of members) if (components[member]?.plan.mode === "destroy") edges[member]?.push(join);
  }
  // The configuration may have turned a dependency round. What the objects were made with counts for more.
  const yielding = components.flatMap(({ dependencies, storedDependencies }, to) =>
    [dependencies, storedDependencies].flatMap((names, strength) =>
      names.flatMap((name) => dependentsOf.get(name) ?? []).map((from) => ({ from, to, strength })),
    ),
  );
  addYieldingEdges(edges, yielding);
  return edges.map((targets, change): Step => {
    const after = [...new Set(targets)];
    return change < components.length
      ? { kind: "operation", action: "delete", change, after }
      : { kind: "join", label: "", after };
  });
}

/** A component is not destroyed while one that depends on it has work left, since that may still be using it. */
export function postponeBlockedDestructions(components: readonly ComponentPlan[]): ComponentPlan[] {
  const followers = new Map<number, number[]>();
  for (const [index, { after }] of destructionOrder(components).entries()) {
    for (const earlier of after) appendTo(followers, earlier, index);
  }
  const incomplete = components.flatMap((component, index) => (isIncomplete(component) ? index : []));
  const blocked = reachable(
    incomplete.flatMap((index) => followers.get(index) ?? []),
    (index) => followers.get(index) ?? [],
  );
  return components.map((component, index) => {
    const { plan, postponed } = component;
    if (plan.mode !== "destroy" || !(postponed || blocked.has(index))) return component;
    const previews = plan.changes.map((change) => ({ reason: "deferred_prereq" as const, change }));
    return {
      ...component,
      postponed: true,
      plan: { ...plan, changes: [], deferred: [...plan.deferred, ...previews], graph: [] },
    };
  });
}
