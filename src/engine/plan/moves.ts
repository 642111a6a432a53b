import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { formatRange, type Range } from "../../language/syntax/source.js";
import { remember } from "../collections.js";
import type { Configuration, Endpoint, ModuleNode } from "../config/configuration.js";
import { components } from "../order.js";
import { formatKey, formatWithinModule, type InstanceAddress, type InstanceKey } from "../state/address.js";

/** One level of an address: `module.NAME`, or the resource at its end. */
export interface Segment {
  readonly label: string;
  /** `ANY` matches every key and keeps it. */
  readonly key: InstanceKey | typeof ANY;
}

export const ANY = Symbol("any key");

export interface Move {
  /** Both start with the path of the declaring module, and end in `ANY` when a whole block moves. */
  readonly from: readonly Segment[];
  readonly to: readonly Segment[];
  /** Absent for a move that adding or removing `count` implies. */
  readonly range: Range | undefined;
}

export function segmentsOf(
  module: InstanceAddress["module"],
  resource: Endpoint["resource"] | InstanceAddress,
): Segment[] {
  const segments = module.map(({ name, key }): Segment => ({ label: `module.${name}`, key }));
  return resource ? [...segments, { label: formatWithinModule(resource), key: resource.key }] : segments;
}

export function formatSegments(segments: readonly Segment[]): string {
  return segments.map(({ label, key }) => label + (key === ANY ? "" : formatKey(key))).join(".");
}

export function anyInstanceOf(tree: ModuleNode): Segment[] {
  return tree.path.map((name) => ({ label: `module.${name}`, key: ANY }));
}

/** Whether some address matches both patterns as far as the shorter one goes. */
function overlap(a: readonly Segment[], b: readonly Segment[]): boolean {
  return a.every(({ label, key }, depth) => {
    const other = b[depth];
    return !other || (other.label === label && (key === other.key || key === ANY || other.key === ANY));
  });
}

/** The `moved` blocks of the whole tree, in the order in which they apply. Blocks that contradict each other are errors. */
export function declaredMoves(configuration: Configuration, diagnostics: Diagnostic[]): Move[] {
  const moves = configuration.modules.flatMap((tree) =>
    tree.module.moved.map(({ from, to, range }): Move => {
      const ends = [from, to].map(({ module, resource }) => [...anyInstanceOf(tree), ...segmentsOf(module, resource)]);
      const whole = ends.every((end) => end.at(-1)?.key === undefined);
      const [source = [], target = []] = ends.map((end) =>
        end.map((segment, depth): Segment => (whole && depth === end.length - 1 ? { ...segment, key: ANY } : segment)),
      );
      return { from: source, to: target, range };
    }),
  );
  reportAmbiguity(moves, diagnostics);

  // The deeper source goes first, so that a resource can leave a module that is itself moved.
  moves.sort((a, b) => b.from.length - a.from.length);
  const feeders = moves.map((move) =>
    moves.flatMap((other, index) =>
      other !== move && other.to.length === move.from.length && overlap(other.to, move.from) ? [index] : [],
    ),
  );
  return components(feeders).flatMap((members) => {
    const group = members.flatMap((member) => moves[member] ?? []);
    if (group.length === 1) return group;
    const places = group.flatMap(({ range }) => (range ? [formatRange(range)] : [])).sort();
    const detail = `The moved blocks at ${places.join(", ")} form a loop, so an object has no final address.`;
    diagnostics.push(errorAt(group[0]?.range, "Cycle among moved blocks", detail));
    return [];
  });
}

function reportAmbiguity(moves: readonly Move[], diagnostics: Diagnostic[]): void {
  const seen = { from: new Map<string, Move>(), to: new Map<string, Move>() };
  const name = (end: readonly Segment[]): string => `${formatSegments(end)} ${end.at(-1)?.key === ANY}`;
  for (const move of moves) {
    if (name(move.from) === name(move.to)) {
      const detail = `This block moves ${formatSegments(move.from)} to where it already is.`;
      diagnostics.push(errorAt(move.range, "Redundant moved block", detail));
    }
    for (const [end, opposite] of [
      ["from", "to"],
      ["to", "from"],
    ] as const) {
      const first = remember(seen[end], name(move[end]), () => move);
      if (!first.range || name(first[opposite]) === name(move[opposite])) continue;
      const detail = `The block at ${formatRange(first.range)} already moves ${formatSegments(first.from)} to ${formatSegments(first.to)}. An object can have only one source and one destination.`;
      diagnostics.push(errorAt(move.range, "Ambiguous moved blocks", detail));
    }
  }
}
