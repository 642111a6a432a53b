import { type Diagnostic, errorAt, warningAt } from "../../language/syntax/diagnostic.js";
import { formatRange, type Range } from "../../language/syntax/source.js";
import { remember } from "../collections.js";
import type { Configuration, Endpoint, ModuleNode, Repetition } from "../config/configuration.js";
import { components } from "../order.js";
import { formatKey, type InstanceAddress, type InstanceKey, objectKey } from "../state/address.js";
import type { State, StoredObject } from "../state/state.js";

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

export interface MovedState {
  readonly objects: ReadonlyMap<string, StoredObject>;
  /** By an object's new key, the address that it had. */
  readonly previous: ReadonlyMap<string, InstanceAddress>;
}

function resourceLabel({ mode, type, name }: Pick<InstanceAddress, "mode" | "type" | "name">): string {
  return mode === "managed" ? `${type}.${name}` : `${mode}.${type}.${name}`;
}

function segmentsOf(module: InstanceAddress["module"], resource: Endpoint["resource"] | InstanceAddress): Segment[] {
  const segments = module.map(({ name, key }): Segment => ({ label: `module.${name}`, key }));
  return resource ? [...segments, { label: resourceLabel(resource), key: resource.key }] : segments;
}

function addressOf(segments: readonly Segment[]): InstanceAddress {
  const keyOf = ({ key }: Segment): InstanceKey => (key === ANY ? undefined : key);
  const last = segments.at(-1) ?? { label: "", key: undefined };
  const [name = "", type = "", mode] = last.label.split(".").reverse();
  const module = segments.slice(0, -1).map((step) => ({ name: step.label.slice("module.".length), key: keyOf(step) }));
  return { module, mode: mode === "data" ? mode : "managed", type, name, key: keyOf(last) };
}

export function formatSegments(segments: readonly Segment[]): string {
  return segments.map(({ label, key }) => label + (key === ANY ? "" : formatKey(key))).join(".");
}

function anyInstanceOf(tree: ModuleNode): Segment[] {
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

/** Adding `count` to a block keeps its object as the first instance, and removing it does the reverse. */
function impliedMoves(configuration: Configuration, state: State, declared: readonly Move[]): Move[] {
  const labels = (segments: readonly Segment[]): string => segments.map(({ label }) => label).join(".");
  const mentioned = new Set(declared.flatMap(({ from, to }) => [labels(from), labels(to)]));
  const moves = new Map<string, Move>();
  for (const { address } of state.objects.values()) {
    let tree: ModuleNode | undefined = configuration.root;
    for (let depth = 0; tree && depth <= address.module.length; depth++) {
      const step: InstanceAddress["module"][number] | undefined = address.module[depth];
      const block = step ? tree.module.calls.get(step.name) : tree.module.resources.get(resourceLabel(address));
      const key = step ? step.key : address.key;
      if (block && impliesMove(block.repetition, key)) {
        const label = step ? `module.${step.name}` : resourceLabel(address);
        const from = [...anyInstanceOf(tree), { label, key }];
        const to = [...anyInstanceOf(tree), { label, key: key === 0 ? undefined : 0 }];
        if (!mentioned.has(labels(from))) moves.set(labels(from), { from, to, range: undefined });
      }
      tree = step && tree.children.get(step.name);
    }
  }
  return [...moves.values()].sort((a, b) => b.from.length - a.from.length);
}

function impliesMove({ kind }: Repetition, key: InstanceKey): boolean {
  return kind === "count" ? key === undefined : kind !== "for_each" && key === 0;
}

interface Traveller {
  readonly object: StoredObject;
  segments: readonly Segment[];
  /** Each move gets one try at an object. */
  readonly tried: Set<Move>;
}

export function applyMoves(
  configuration: Configuration,
  state: State,
  declared: readonly Move[],
  diagnostics: Diagnostic[],
): MovedState {
  const moves = [...declared, ...impliedMoves(configuration, state, declared)];
  if (moves.length === 0) return { objects: state.objects, previous: new Map() };
  const index = new TravellerIndex();
  const travellers = Array.from(state.objects.values(), (object): Traveller => {
    return { object, segments: segmentsOf(object.address.module, object.address), tried: new Set() };
  });
  for (const traveller of travellers) index.add(traveller);

  // A move inside a module may match only once the module itself has moved, so go round until nothing does.
  for (let moved = true; moved; ) {
    moved = false;
    for (const move of moves) moved = applyMove(move, index, diagnostics) || moved;
  }

  const objects = new Map<string, StoredObject>();
  const previous = new Map<string, InstanceAddress>();
  for (const { object, segments, tried } of travellers) {
    const address = tried.size > 0 ? addressOf(segments) : object.address;
    const key = objectKey(address, object.deposed);
    const stayed = key === objectKey(object.address, object.deposed);
    objects.set(key, stayed ? object : { ...object, address });
    if (!stayed) previous.set(key, object.address);
  }
  return { objects, previous };
}

function applyMove(move: Move, index: TravellerIndex, diagnostics: Diagnostic[]): boolean {
  const { from, to } = move;
  const whole = from.at(-1)?.key === ANY;
  const occupied = new Map<string, boolean>();
  let moved = false;
  for (const traveller of index.matching(from)) {
    if (traveller.tried.has(move)) continue;
    traveller.tried.add(move);
    const { segments } = traveller;
    const destination = to.map((segment, depth): Segment => {
      const kept = segments[depth === to.length - 1 ? from.length - 1 : depth];
      return segment.key === ANY ? { label: segment.label, key: kept?.key } : segment;
    });
    // A resource moves as a whole or not at all; a module call moves instance by instance.
    const claimed =
      whole && from.length === segments.length ? [...destination.slice(0, -1), ...to.slice(-1)] : destination;
    const name = formatSegments(claimed);
    const blocked = remember(occupied, name, () => {
      if (index.matching(claimed).length === 0) return false;
      const detail = `${formatSegments(segments.slice(0, from.length))} was not moved, because the state already has ${name}. What stays behind is destroyed unless a block declares it.`;
      diagnostics.push(warningAt(move.range, "Moved object's destination is occupied", detail));
      return true;
    });
    if (blocked) continue;
    index.relocate(traveller, [...destination, ...segments.slice(from.length)]);
    moved = true;
  }
  return moved;
}

/** A tree of addresses, so that a move costs only as much as the objects that it matches. */
class TravellerIndex {
  private readonly here = new Set<Traveller>();
  private readonly below = new Map<string, Map<Segment["key"], TravellerIndex>>();

  add(traveller: Traveller): void {
    this.leaf(traveller).here.add(traveller);
  }

  relocate(traveller: Traveller, segments: readonly Segment[]): void {
    this.leaf(traveller).here.delete(traveller);
    traveller.segments = segments;
    this.add(traveller);
  }

  /** Those at or under the pattern. */
  matching(pattern: readonly Segment[], depth = 0): Traveller[] {
    const segment = pattern[depth];
    if (!segment) {
      const children = [...this.below.values()].flatMap((byKey) => [...byKey.values()]);
      return [...this.here, ...children.flatMap((child) => child.matching(pattern, depth))];
    }
    const byKey = this.below.get(segment.label);
    const children = segment.key === ANY ? [...(byKey?.values() ?? [])] : [byKey?.get(segment.key)];
    return children.flatMap((child) => child?.matching(pattern, depth + 1) ?? []);
  }

  private leaf({ segments }: Traveller): TravellerIndex {
    return segments.reduce<TravellerIndex>((level, { label, key }) => {
      const byKey = remember(level.below, label, () => new Map<Segment["key"], TravellerIndex>());
      return remember(byKey, key, () => new TravellerIndex());
    }, this);
  }
}
