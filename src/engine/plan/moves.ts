import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { formatRange, type Range } from "../../language/syntax/source.js";
import { remember } from "../collections.js";
import type { Configuration, ModuleNode } from "../config/configuration.js";
import { dormantWarning } from "../evaluate/dormant.js";
import { ANY, formatSegments, patternName, type Segment, segmentsOf, wholeBlock } from "./address-tree.js";
import { orderMoves } from "./move-order.js";

export interface Move {
  /**
   * Both start with the path of the declaring module, whose keys are `ANY`, and end in `ANY` when a whole block moves.
   * An object keeps the keys that `ANY` matches.
   */
  readonly from: readonly Segment[];
  readonly to: readonly Segment[];
  /** How many segments the path of the declaring module has. */
  readonly declaredAt: number;
  /** Absent for a move that adding or removing `count` implies. */
  readonly range: Range | undefined;
}

/** The `moved` blocks of the whole tree, in the order in which they apply. Blocks that contradict each other are errors. */
export function declaredMoves(configuration: Configuration, diagnostics: Diagnostic[]): Move[] {
  const moves = configuration.modules.flatMap((tree) => {
    const declaring = tree.path.map((name): Segment => ({ label: `module.${name}`, key: ANY }));
    return tree.module.moved.map(({ from, to, range }): Move => {
      const ends = [from, to].map(({ module, resource }) => [...declaring, ...segmentsOf(module, resource)]);
      const whole = ends.every((end) => end.at(-1)?.key === undefined);
      const [source = [], target = []] = whole ? ends.map(wholeBlock) : ends;
      return { from: source, to: target, declaredAt: declaring.length, range };
    });
  });
  // Blocks in a module that has no instance contradict nothing, so those wait for `movesAmbiguousAcrossModules`.
  const uncertain = new Set(
    configuration.modules.filter(mayHaveNoInstance).flatMap(({ module }) => module.moved.map(({ range }) => range)),
  );
  const contradictions: Diagnostic[] = [];
  reportAmbiguity(moves, contradictions);
  for (const problem of contradictions) {
    diagnostics.push(problem.subject && uncertain.has(problem.subject) ? dormantWarning(problem) : problem);
  }

  return orderMoves(moves).flatMap((group) => {
    if (group.length === 1) return group;
    for (const { from, to, range } of group) {
      const detail = `The move of ${formatSegments(from)} to ${formatSegments(to)} is one of ${group.length} that each have to wait for another, so an object has no final address. Either they form a loop, or one of them names a moved module or resource by both its old and its new address.`;
      diagnostics.push(errorAt(range, "move_cycle", "Cycle among moved blocks", detail));
    }
    return [];
  });
}

function mayHaveNoInstance({ call, parent }: ModuleNode): boolean {
  return call !== undefined && parent !== undefined && (call.repetition.kind !== "single" || mayHaveNoInstance(parent));
}

export function reportAmbiguity(moves: readonly Move[], diagnostics: Diagnostic[]): void {
  const seen = { from: new Map<string, Move>(), to: new Map<string, Move>() };
  for (const move of moves) {
    if (patternName(move.from) === patternName(move.to)) {
      const detail = `This block moves ${formatSegments(move.from)} to where it already is.`;
      diagnostics.push(errorAt(move.range, "invalid_moved_block", "Redundant moved block", detail));
    }
    for (const [end, opposite] of [
      ["from", "to"],
      ["to", "from"],
    ] as const) {
      const first = remember(seen[end], patternName(move[end]), () => move);
      if (!first.range || patternName(first[opposite]) === patternName(move[opposite])) continue;
      const detail = `The block at ${formatRange(first.range)} already moves ${formatSegments(first.from)} to ${formatSegments(first.to)}. An object can have only one source and one destination.`;
      diagnostics.push(errorAt(move.range, "ambiguous_moves", "Ambiguous moved blocks", detail));
    }
  }
}
