import type { Body } from "../syntax/ast.js";
import { appendDiagnostics, type Diagnostic, errorAt } from "../syntax/diagnostic.js";
import type { Range } from "../syntax/source.js";
import { inferSequence } from "../values/collection.js";
import { convert } from "../values/convert.js";
import { noMarks, unionAllMarks, withMarks } from "../values/marks.js";
import { type Type, types, withoutOptional } from "../values/type.js";
import {
  dynamicValue,
  mapValue,
  objectValue,
  orderedObjectValue,
  tupleValue,
  unknownValue,
  type Value,
} from "../values/value.js";
import { type BlockGroup, type BodyLayout, layoutOf } from "./body-layout.js";
import { conversionProblem } from "./coerce.js";
import { type BlockInstance, expandBlocks } from "./dynamic-block.js";
import { evaluateWhole } from "./evaluate.js";
import { type Frame, removeRepeats, rootFrame } from "./frame.js";
import type { BlockSchema } from "./schema.js";
import { absentBlocks, argumentConstraint, emptyValue, impliedType, nestedBlockType } from "./schema-type.js";
import type { Scope } from "./scope.js";

export interface DecodeOptions {
  /** Values for top-level arguments that the body does not set. Other names are ignored. */
  readonly fallbacks?: ReadonlyMap<string, Value> | undefined;
}

/** The body's value: an object that conforms to `impliedType(schema)`, in which whatever failed is unknown. */
export function decodeBody(
  body: Body,
  schema: BlockSchema,
  scope: Scope,
  diagnostics: Diagnostic[],
  { fallbacks }: DecodeOptions = {},
): Value {
  const start = diagnostics.length;
  const frame = rootFrame(scope, diagnostics);
  const own: Diagnostic[] = [];
  const value = decodeLayout(layoutOf(body, schema), { frame, marks: noMarks, unknown: false }, own, fallbacks);
  appendDiagnostics(diagnostics, own);
  removeRepeats(diagnostics, start);
  return value;
}

type Setting = Pick<BlockInstance, "frame" | "marks" | "unknown">;

function decodeLayout(
  layout: BodyLayout,
  setting: Setting,
  diagnostics: Diagnostic[],
  fallbacks?: ReadonlyMap<string, Value>,
): Value {
  const { schema } = layout;
  const { frame, marks } = setting;
  appendDiagnostics(diagnostics, layout.diagnostics);
  for (const name of layout.missing) {
    if (fallbacks?.has(name)) continue;
    diagnostics.push(
      errorAt(layout.range, "missing_argument", "Missing required argument", `This block needs a value for "${name}".`),
    );
  }

  const entries = new Map(emptyValue(schema).entries);
  for (const [name, value] of fallbacks ?? []) {
    const declared = schema.attributes.get(name);
    if (declared === undefined || layout.arguments.has(name) || layout.groups.has(name)) continue;
    entries.set(name, fitArgument(name, value, argumentConstraint(declared), layout.range, frame, diagnostics));
  }
  for (const [name, { attribute, constraint }] of layout.arguments) {
    const value = setting.unknown ? dynamicValue : evaluateWhole(attribute.expression, frame, diagnostics);
    entries.set(
      name,
      withMarks(fitArgument(name, value, constraint, attribute.expression.range, frame, diagnostics), marks),
    );
  }
  for (const [name, group] of layout.groups) {
    const instances = expandBlocks(group.blocks, frame, setting.unknown, diagnostics);
    const value = decodeGroup(name, group, instances, layout.range, diagnostics);
    const attribute = group.forAttribute ? schema.attributes.get(name) : undefined;
    if (attribute === undefined) entries.set(name, value);
    else if (instances.length > 0) {
      entries.set(name, fitArgument(name, value, attribute.type, layout.range, frame, diagnostics));
    }
  }
  return orderedObjectValue(entries, impliedType(schema));
}

function fitArgument(
  name: string,
  value: Value,
  type: Type,
  range: Range,
  frame: Frame,
  diagnostics: Diagnostic[],
): Value {
  const result = convert(value, type);
  if (result.ok) return result.value;
  const detail = `The value for "${name}" is not suitable: ${conversionProblem(result.error, frame)}.`;
  diagnostics.push(errorAt(range, "unsuitable_type", "Incorrect attribute value type", detail));
  return unknownValue(withoutOptional(type));
}

function decodeGroup(
  name: string,
  { schema, forAttribute }: BlockGroup,
  instances: readonly BlockInstance[],
  parent: Range,
  diagnostics: Diagnostic[],
): Value {
  const values = instances.map((instance) => decodeLayout(instance.block.content, instance, diagnostics));
  const { nesting } = schema;
  const isSingle = nesting === "single" || nesting === "group";
  // Where there is at most one block, or blocks stand for an attribute, only their arguments are unknown.
  if (!isSingle && !forAttribute && instances.some(({ unknown }) => unknown)) {
    return unknownValue(nestedBlockType(schema));
  }
  if (nesting !== "map" && nesting !== "group") checkAtLeast(name, schema.minItems, instances, parent, diagnostics);
  if (nesting !== "map") checkAtMost(name, isSingle ? 1 : schema.maxItems, instances, diagnostics);

  const [first] = values;
  if (first === undefined) return absentBlocks(schema);
  if (isSingle) return first;
  const type = impliedType(schema.block);
  if (nesting === "map") {
    const entries = byLabel(name, instances, values, diagnostics);
    const marks = unionAllMarks(instances.flatMap(({ labelMarks }) => labelMarks ?? []));
    return withMarks(type.hasDynamic ? objectValue(entries) : mapValue(type, entries), marks);
  }
  if (nesting === "list" && type.hasDynamic) return tupleValue(values);
  const collection = inferSequence(nesting, values, type);
  return (
    collection ?? fitDiffering(name, tupleValue(values), parent, diagnostics) ?? unknownValue(nestedBlockType(schema))
  );
}

/** Blocks in a set can differ in type where they have arguments of any type. */
function fitDiffering(name: string, blocks: Value, parent: Range, diagnostics: Diagnostic[]): Value | undefined {
  const result = convert(blocks, types.set(types.dynamic));
  if (result.ok) return result.value;
  const detail = `An argument must have the same type in every "${name}" block.`;
  diagnostics.push(errorAt(parent, "inconsistent_types", `Inconsistent types in ${name} blocks`, detail));
  return undefined;
}

function blockCount(count: number, name: string): string {
  return `${count} "${name}" block${count === 1 ? "" : "s"}`;
}

function checkAtLeast(
  name: string,
  least: number,
  instances: readonly BlockInstance[],
  parent: Range,
  diagnostics: Diagnostic[],
): void {
  if (instances.length >= least) return;
  diagnostics.push(
    errorAt(parent, "missing_block", `Too few ${name} blocks`, `There must be at least ${blockCount(least, name)}.`),
  );
}

function checkAtMost(name: string, most: number, instances: readonly BlockInstance[], diagnostics: Diagnostic[]): void {
  const excess = most === 0 ? undefined : instances[most];
  if (excess === undefined) return;
  const detail = `There may be at most ${blockCount(most, name)}.`;
  diagnostics.push(errorAt(excess.block.range, "too_many_blocks", `Too many ${name} blocks`, detail));
}

function byLabel(
  name: string,
  instances: readonly BlockInstance[],
  values: readonly Value[],
  diagnostics: Diagnostic[],
): Map<string, Value> {
  const entries = new Map<string, Value>();
  for (const [index, { label = "", block }] of instances.entries()) {
    if (!entries.has(label)) entries.set(label, values[index] ?? dynamicValue);
    else
      diagnostics.push(
        errorAt(block.range, "duplicate_block", `Duplicate ${name} block`, "An earlier block has the same label."),
      );
  }
  return entries;
}
