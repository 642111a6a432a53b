import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { movesBetweenModes } from "../config/blocks/refactoring.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import type { ModuleInstance } from "../evaluate/instances.js";
import type { Selection } from "../evaluate/selection.js";
import { formatInstance } from "../state/address.js";
import { ANY, formatSegments, type Segment, segmentsOf } from "./address-tree.js";
import type { MovedState } from "./apply-moves.js";
import { type Move, reportAmbiguity } from "./moves.js";

/** A move cannot be made in part: the state would hold an object at an address that nothing has planned. */
export function movesOutsideSelection({ objects, previous }: MovedState, selection: Selection): Diagnostic[] {
  const addresses = [...previous].flatMap(([key, from]) => [from, objects.get(key)?.address ?? from]);
  const missing = new Set(addresses.filter((address) => !selection.names(address)).map(formatInstance));
  if (missing.size === 0) return [];
  const detail = `These have moved, so the run's targets or excludes must not leave them out: ${[...missing].sort().join(", ")}.`;
  return [errorAt(undefined, "moves_left_out", "Moved instances are left out", detail)];
}

/** A block that moves a data source to a resource, or back, is refused once it has an object to move. */
export function movesOfMode({ objects, previous }: MovedState): Diagnostic[] {
  return [...previous].flatMap(([key, from]) =>
    objects.get(key)?.address.mode === from.mode
      ? []
      : { ...movesBetweenModes(undefined), address: formatInstance(from) },
  );
}

/** A `moved` block says that its source is gone from the configuration. */
export function sourcesStillDeclared(evaluator: Evaluator, moves: readonly Move[]): Diagnostic[] {
  return moves
    .filter(({ from }) => declares(evaluator, evaluator.root, from))
    .map(({ from, to, range }) => {
      const detail = `This block moves ${formatSegments(from)} to ${formatSegments(to)}, but the configuration still declares ${formatSegments(from)}.`;
      return errorAt(range, "moved_still_declared", "Moved object still exists", detail);
    });
}

/**
 * A module's own `a → b` and its caller's `module.m[0].a → c` contradict each other, but only if `module.m[0]` is
 * declared, which takes an evaluation to know.
 */
export function movesAmbiguousAcrossModules(evaluator: Evaluator, moves: readonly Move[]): Diagnostic[] {
  const perInstance = moves.flatMap((move) =>
    moduleInstances(evaluator.root, move.from.slice(0, move.declaredAt)).map(({ address }): Move => {
      const inInstance = (end: readonly Segment[]): Segment[] => [
        ...segmentsOf(address, undefined),
        ...end.slice(move.declaredAt),
      ];
      return { ...move, from: inInstance(move.from), to: inInstance(move.to) };
    }),
  );
  const diagnostics: Diagnostic[] = [];
  reportAmbiguity(perInstance, diagnostics);
  return diagnostics;
}

function moduleInstances(module: ModuleInstance, [segment, ...rest]: readonly Segment[]): ModuleInstance[] {
  if (!segment) return [module];
  const call = module.namespace.calls.get(segment.label.slice("module.".length));
  const instances = call && module.calls.get(call);
  return instances?.expansion.known ? instances.modules.flatMap((child) => moduleInstances(child, rest)) : [];
}

function declares(evaluator: Evaluator, module: ModuleInstance, [segment, ...rest]: readonly Segment[]): boolean {
  if (!segment) return true;
  const { label, key } = segment;
  const resource = module.namespace.resources.get(label);
  if (resource) {
    const group = evaluator.groupsOf(resource).find((candidate) => candidate.module === module);
    if (!group?.expansion.known) return false;
    return key === ANY || group.instances.some(({ address }) => address.key === key);
  }
  const call = label.startsWith("module.") ? module.namespace.calls.get(label.slice("module.".length)) : undefined;
  const instances = call && module.calls.get(call);
  if (!instances?.expansion.known) return false;
  if (key === ANY && rest.length === 0) return true;
  return instances.modules.some(
    (child) => (key === ANY || child.address.at(-1)?.key === key) && declares(evaluator, child, rest),
  );
}
