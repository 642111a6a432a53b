import type {
  AttributeSchema,
  BlockSchema,
  NestedAttributes,
  NestedBlockSchema,
} from "../../language/expressions/schema.js";
import { formatNumber } from "../../language/values/number.js";
import type { Path } from "../../language/values/path.js";
import { valueKey } from "../../language/values/set.js";
import { compareText, quoteText } from "../../language/values/text.js";
import { isMapping, isSequence, type Value } from "../../language/values/value.js";
import { type PathTree, pathTree, type View } from "../state/masking.js";
import { alignByPosition, alignSequences, alignSets, type Pairing } from "./align.js";
import { compareLines, isMultiLine } from "./compare-lines.js";
import { type Difference, type Edit, editOf, type NestedDifference } from "./difference.js";
import { decodeJsonContainer } from "./json-string.js";
import type { Sides } from "./secrets.js";

/** Undefined where there is no value at all, which is not the same as an explicit null. */
type Side = Value | undefined;

interface Place {
  readonly view: View;
  /** The paths below here that force a replacement. */
  readonly forcing: PathTree | undefined;
  /** Whether a schema gives the type. Without one the CLI prints maps as objects and sets as lists. */
  readonly typed: boolean;
}

type Compare = (before: Side, after: Side, place: Place) => Difference;

const FORCES_HERE = pathTree([[]]);

export function compareObjects(
  { before, after }: Sides,
  schema: BlockSchema,
  replacePaths: readonly Path[],
  view: View,
): Difference {
  const forcing = replacePaths.length === 0 ? undefined : pathTree(replacePaths);
  return compareBlock(present(before), present(after), { view, forcing, typed: true }, schema);
}

export function compareOutputs(before: Side, after: Side, view: View): Difference {
  return compareValues(before, after, { view, forcing: undefined, typed: false });
}

function present(value: Side): Side {
  return value?.kind === "null" ? undefined : value;
}

/** Older providers do not tell an empty string from null in a block, so the CLI shows neither. */
function nonBlank(value: Side): Side {
  return textOf(value) === "" && !value?.marks.sensitive ? undefined : present(value);
}

function enter(place: Place, selector: string | number | undefined): Place {
  return place.forcing === undefined
    ? place
    : { ...place, forcing: selector === undefined ? undefined : place.forcing.below.get(selector) };
}

const NO_ENTRIES: ReadonlyMap<string, Value> = new Map();

function entriesOf(value: Side): ReadonlyMap<string, Value> {
  return value !== undefined && isMapping(value) ? value.entries : NO_ENTRIES;
}

function elementsOf(value: Side): readonly Value[] {
  return value !== undefined && isSequence(value) ? value.elements : [];
}

function keysOf(before: Side, after: Side): string[] {
  return [...new Set([...entriesOf(before).keys(), ...entriesOf(after).keys()])].sort(compareText);
}

/** Deals with sensitive and unknown values, so that `compareKnown` sees neither. */
function guarded(before: Side, after: Side, place: Place, compareKnown: Compare): Difference {
  const inner = { ...place, forcing: undefined };
  const forcesReplacement = place.forcing !== undefined;
  if (!place.view.reveal && (before?.marks.sensitive || after?.marks.sensitive)) {
    const { edit } = guarded(before, after, { ...inner, view: { reveal: true } }, compareKnown);
    const notice = before && after && sensitivityNotice(before.marks.sensitive, after.marks.sensitive, edit);
    return { kind: "sensitive", notice, edit: notice === undefined ? edit : "update", forcesReplacement };
  }
  if (after?.kind === "unknown") {
    const to: Difference = { kind: "unknown", edit: "create" };
    if (before === undefined) return { ...to, forcesReplacement };
    return { kind: "transition", edit: "update", from: compareKnown(before, undefined, inner), to, forcesReplacement };
  }
  const difference = compareKnown(before, after, place);
  const hasParts = difference.kind === "sequence" || difference.kind === "mapping" || difference.kind === "block";
  const passedDown = difference.kind === "sequence" && !difference.ordered && difference.edit === "update";
  const endsHere = hasParts ? place.forcing?.ends === true && !passedDown : forcesReplacement;
  return endsHere ? { ...difference, forcesReplacement: true } : difference;
}

function sensitivityNotice(before: boolean, after: boolean, edit: Edit): string | undefined {
  if (before === after) return undefined;
  const change = after ? "becomes sensitive" : "stops being sensitive";
  return `Warning: this value ${change} with this change.${edit === "same" ? " The value is unchanged." : ""}`;
}

function compareValues(before: Side, after: Side, place: Place): Difference {
  return guarded(before, after, place, compareKnownValues);
}

function shapeOf(value: Value): string {
  if (isSequence(value)) return "sequence";
  return isMapping(value) ? "mapping" : value.kind;
}

function compareKnownValues(before: Side, after: Side, place: Place): Difference {
  if (before !== undefined && after !== undefined && shapeOf(before) !== shapeOf(after)) {
    return transition(before, after, place);
  }
  const value = after ?? before;
  if (value !== undefined && isSequence(value)) return compareSequences(before, after, place, compareValues);
  if (value !== undefined && isMapping(value)) return compareMappings(before, after, place, compareValues);
  if (value?.kind === "string") return compareStrings(before, after, place);
  return comparePrimitives(before, after);
}

function transition(before: Value, after: Value, place: Place): Difference {
  const inner = { ...place, forcing: undefined };
  return {
    kind: "transition",
    edit: "update",
    from: compareKnownValues(before, undefined, inner),
    to: compareKnownValues(undefined, after, inner),
  };
}

function literal(value: Side): string {
  if (value?.kind === "string") return quoteText(value.value);
  if (value?.kind === "number") return formatNumber(value.value);
  return value?.kind === "bool" ? String(value.value) : "null";
}

function comparePrimitives(before: Side, after: Side): Difference {
  if (before === undefined || after === undefined) {
    return { kind: "text", edit: editOf(before, after, []), text: literal(before ?? after) };
  }
  const [from, to] = [literal(before), literal(after)];
  return from === to
    ? { kind: "text", edit: "same", text: to }
    : { kind: "text", edit: "update", text: `${from} -> ${to}` };
}

function textOf(value: Side): string | undefined {
  return value?.kind === "string" ? value.value : undefined;
}

function compareStrings(before: Side, after: Side, place: Place): Difference {
  const [from, to] = [textOf(before), textOf(after)];
  const edit = editOf(before, after, [{ edit: from === to ? "same" : "update" }]);
  const hasLines = isMultiLine(from) || isMultiLine(to);
  const fromJson = from === undefined ? undefined : decodeJsonContainer(from);
  const toJson = from === to ? fromJson : to === undefined ? undefined : decodeJsonContainer(to);
  if (fromJson !== undefined || toJson !== undefined) {
    if (before && after && (fromJson === undefined || toJson === undefined)) return transition(before, after, place);
    return {
      kind: "json",
      edit,
      inner: compareValues(fromJson, toJson, { ...place, forcing: undefined, typed: false }),
      texts: hasLines ? { before: from, after: to } : undefined,
    };
  }
  return hasLines ? compareLines(from, to) : comparePrimitives(before, after);
}

function compareSequences(before: Side, after: Side, place: Place, compare: Compare, byPosition = false): Difference {
  const ordered = !place.typed || (after ?? before)?.kind !== "set";
  const elements = compareElements(
    before,
    after,
    place,
    compare,
    ordered ? (byPosition ? "position" : "order") : "set",
  );
  return { kind: "sequence", edit: editOf(before, after, elements), ordered, elements };
}

function compareElements(
  before: Side,
  after: Side,
  place: Place,
  compare: Compare,
  by: "position" | "order" | "set",
): Difference[] {
  const [old, now] = [elementsOf(before), elementsOf(after)];
  let pairings: Pairing[];
  if (by === "position" || before === after || old.length === 0 || now.length === 0) {
    pairings = alignByPosition(old.length, now.length);
  } else if (by === "set") pairings = alignSets(old.map(valueKey), now.map(valueKey));
  else pairings = joinEditedObjects(alignSequences(old.map(valueKey), now.map(valueKey)), old, now);
  return pairings.map(([left, right]) => {
    // A set's elements have no address, so each one that comes or goes is blamed for a replacement.
    const blamed =
      by === "set" && place.forcing !== undefined && before && after && (left === undefined || right === undefined);
    const inner = blamed
      ? { ...place, forcing: FORCES_HERE }
      : enter(place, by === "set" ? undefined : (right ?? left));
    return compare(left === undefined ? undefined : old[left], right === undefined ? undefined : now[right], inner);
  });
}

/** An object that is removed where another is added is more likely one that was edited. */
function joinEditedObjects(pairings: readonly Pairing[], old: readonly Value[], now: readonly Value[]): Pairing[] {
  const isObject = (value: Side): boolean => value !== undefined && isMapping(value);
  const joined: Pairing[] = [];
  // The place of the first removal in the current run that no addition has been joined to.
  let waiting = 0;
  for (const [left, right] of pairings) {
    const [removed, taken] = joined[waiting] ?? [];
    if (
      left === undefined &&
      right !== undefined &&
      removed !== undefined &&
      taken === undefined &&
      isObject(old[removed]) &&
      isObject(now[right])
    ) {
      joined[waiting++] = [removed, right];
      continue;
    }
    joined.push([left, right]);
    if (right !== undefined) waiting = joined.length;
  }
  return joined;
}

function compareMappings(before: Side, after: Side, place: Place, compare: Compare): Difference {
  const entries = new Map<string, Difference>();
  const isMap = (after ?? before)?.kind === "map";
  for (const key of keysOf(before, after)) {
    const [old, now] = [entriesOf(before).get(key), entriesOf(after).get(key)];
    if (place.typed && !isMap && present(old) === undefined && present(now) === undefined) continue;
    entries.set(key, compare(old, now, enter(place, key)));
  }
  const style = place.typed && isMap ? "map" : "object";
  return { kind: "mapping", edit: editOf(before, after, entries.values()), style, entries };
}

function compareAttributes(
  before: Side,
  after: Side,
  place: Place,
  schemas: ReadonlyMap<string, AttributeSchema>,
  ifSet: (value: Side) => Side,
): Map<string, Difference> {
  const attributes = new Map<string, Difference>();
  for (const name of (after && entriesOf(after).size > 0 ? entriesOf(after) : entriesOf(before)).keys()) {
    const schema = schemas.get(name);
    const keep = place.forcing?.below.has(name) ? present : ifSet;
    const [old, now] = [keep(entriesOf(before).get(name)), keep(entriesOf(after).get(name))];
    if (schema === undefined || (old === undefined && now === undefined)) continue;
    const inner = { ...enter(place, name), typed: schema.type.kind !== "dynamic" };
    const { nested } = schema;
    attributes.set(
      name,
      nested === undefined ? compareValues(old, now, inner) : compareNested(old, now, inner, nested),
    );
  }
  return attributes;
}

function compareNested(before: Side, after: Side, place: Place, { nesting, attributes }: NestedAttributes): Difference {
  const compareObject: Compare = (old, now, inner) =>
    guarded(old, now, inner, (left, right, known) => {
      if (left?.kind === "null" || right?.kind === "null") return compareKnownValues(left, right, known);
      const entries = compareAttributes(left, right, known, attributes, present);
      return { kind: "mapping", edit: editOf(left, right, entries.values()), style: "attributes", entries };
    });
  if (nesting === "single") return compareObject(before, after, place);
  return guarded(before, after, place, (left, right, known) =>
    nesting === "map"
      ? compareMappings(left, right, known, compareObject)
      : compareSequences(left, right, known, compareObject, true),
  );
}

function compareBlock(before: Side, after: Side, place: Place, schema: BlockSchema): Difference {
  return guarded(before, after, place, (old, now, known) => {
    const attributes = compareAttributes(old, now, known, schema.attributes, nonBlank);
    const blocks = [...schema.blocks]
      .sort(([a], [b]) => compareText(a, b))
      .flatMap(([name, nested]) =>
        compareBlocks(
          name,
          present(entriesOf(old).get(name)),
          present(entriesOf(now).get(name)),
          enter(known, name),
          nested,
        ),
      );
    const parts = [...attributes.values(), ...blocks.map(({ difference }) => difference)];
    return { kind: "block", edit: editOf(old, now, parts), attributes, blocks };
  });
}

/** All the blocks of one name. */
function compareBlocks(
  name: string,
  before: Side,
  after: Side,
  place: Place,
  { nesting, block }: NestedBlockSchema,
): NestedDifference[] {
  const isEmpty = (side: Side): boolean => side === undefined || (isSequence(side) && side.elements.length === 0);
  if (isEmpty(before) && isEmpty(after)) return [];
  const compareOne: Compare = (old, now, inner) => compareBlock(old, now, inner, block);
  const whole =
    nesting === "single" || nesting === "group"
      ? compareOne(before, after, place)
      : guarded(isEmpty(before) && after?.kind === "unknown" ? undefined : before, after, place, (old, now, known) =>
          nesting === "map"
            ? compareMappings(old, now, known, compareOne)
            : compareSequences(old, now, known, compareOne, true),
        );
  return separateBlocks(whole).map(([label, difference]) => {
    const blamed = whole.forcesReplacement === true && difference.edit !== "same";
    return { name, label, difference: blamed ? { ...difference, forcesReplacement: true } : difference };
  });
}

function separateBlocks(whole: Difference): (readonly [label: string | undefined, Difference])[] {
  if (whole.kind === "mapping") return [...whole.entries];
  if (whole.kind === "sequence") return whole.elements.flatMap(separateBlocks);
  if (whole.kind === "transition") return separateBlocks(whole.from).concat(separateBlocks(whole.to));
  return [[undefined, whole]];
}
