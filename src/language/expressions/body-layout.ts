import type { Attribute, Block, Body, Expression } from "../syntax/ast.js";
import { type BodyShape, bodyShape, generatedType, ignoredInOverride, readBody } from "../syntax/body.js";
import { type Diagnostic, errorAt } from "../syntax/diagnostic.js";
import type { Range } from "../syntax/source.js";
import { staticKeyword } from "../syntax/static.js";
import { didYouMean } from "../syntax/suggest.js";
import { PairMemo } from "../values/memo.js";
import type { Type } from "../values/type.js";
import type { BlockSchema, NestedBlockSchema } from "./schema.js";
import { argumentConstraint, blockFormOf } from "./schema-type.js";

/** A body matched against a schema: all of decoding that needs no values, done once for all instances. */
export interface BodyLayout {
  readonly schema: BlockSchema;
  readonly range: Range;
  readonly arguments: ReadonlyMap<string, ArgumentLayout>;
  /** The block types that the body uses or must use. */
  readonly groups: ReadonlyMap<string, BlockGroup>;
  /** Required arguments that the body lacks. */
  readonly missing: readonly string[];
  readonly diagnostics: readonly Diagnostic[];
}

export interface ArgumentLayout {
  readonly attribute: Attribute;
  readonly constraint: Type;
}

export interface BlockGroup {
  readonly schema: NestedBlockSchema;
  /** The blocks stand for the elements of an attribute, which is null if there are none. */
  readonly forAttribute: boolean;
  readonly blocks: BlockLayout[];
}

export interface BlockLayout {
  readonly range: Range;
  readonly content: BodyLayout;
  readonly label: string | undefined;
  readonly dynamic: DynamicLayout | undefined;
}

export interface DynamicLayout {
  readonly forEach: Expression;
  readonly iterator: string;
  readonly label: Expression | undefined;
}

const layouts = new PairMemo<Body, BlockSchema, BodyLayout>();

export function layoutOf(body: Body, schema: BlockSchema): BodyLayout {
  return layouts.get(body, schema) ?? layouts.set(body, schema, arrange(body, schema));
}

const notRequired = { required: false };

function arrange(body: Body, schema: BlockSchema): BodyLayout {
  const diagnostics: Diagnostic[] = [];
  const asBlocks = attributesWrittenAsBlocks(body, schema);
  const blockTypes = new Map([...schema.blocks, ...asBlocks]);
  const names = [...schema.attributes.keys()].filter((name) => !asBlocks.has(name));
  const shape: BodyShape = {
    attributes: new Map(names.map((name) => [name, notRequired])),
    blocks: new Map(Array.from(blockTypes, ([name, { nesting }]) => [name, nesting === "map" ? 1 : 0])).set(
      "dynamic",
      1,
    ),
  };
  const content = readBody(body, shape, diagnostics, { partial: true });
  const unexpected: Diagnostic[] = [];
  readBody(content.remainder, shape, unexpected);
  for (const problem of unexpected) {
    diagnostics.push(body.kind === "merged" && body.isOverride ? ignoredInOverride(problem) : problem);
  }

  const given = new Map<string, ArgumentLayout>();
  for (const [name, attribute] of content.attributes) {
    const declared = schema.attributes.get(name);
    if (declared !== undefined) given.set(name, { attribute, constraint: argumentConstraint(declared) });
  }

  const groups = new Map<string, BlockGroup>();
  for (const [name, nested] of blockTypes) {
    groups.set(name, { schema: nested, forAttribute: asBlocks.has(name), blocks: [] });
  }
  for (const block of content.blocks) {
    const name = generatedType(block);
    const group = groups.get(name);
    if (group === undefined) {
      const detail = `There is no block type "${name}" here.${didYouMean(name, blockTypes.keys())}`;
      diagnostics.push(errorAt(block.labelRanges[0], "unexpected_block", "Unsupported block type", detail));
      continue;
    }
    const layout =
      block.type === "dynamic" ? arrangeDynamic(block, group.schema, diagnostics) : arrangeStatic(block, group.schema);
    if (layout !== undefined) group.blocks.push(layout);
  }
  for (const [name, group] of groups) if (group.blocks.length === 0 && group.schema.minItems === 0) groups.delete(name);

  const missing = names.filter((name) => schema.attributes.get(name)?.required && !given.has(name));
  return { schema, range: body.range, arguments: given, groups, missing, diagnostics };
}

/** Older providers declare some nested blocks as attributes that hold a list or set of objects. Either form is right. */
function attributesWrittenAsBlocks(body: Body, schema: BlockSchema): Map<string, NestedBlockSchema> {
  const found = new Map<string, NestedBlockSchema>();
  if (usesNewerFeatures(schema)) return found;
  for (const [name, { type }] of schema.attributes) {
    if ((type.kind !== "list" && type.kind !== "set") || type.element.kind !== "object") continue;
    const shape = { attributes: new Map([[name, notRequired]]), blocks: new Map([[name, 0]]).set("dynamic", 1) };
    const { attributes, blocks } = readBody(body, shape, [], { partial: true });
    if (attributes.size === 0 && blocks.some((block) => generatedType(block) === name)) {
      found.set(name, { nesting: "list", block: blockFormOf(type.element), minItems: 0, maxItems: 0 });
    }
  }
  return found;
}

function usesNewerFeatures({ attributes, blocks }: BlockSchema): boolean {
  for (const { nested, type } of attributes.values()) if (nested !== undefined || type.hasDynamic) return true;
  for (const { nesting } of blocks.values()) if (nesting === "map" || nesting === "group") return true;
  return false;
}

function arrangeStatic({ body, range, labels }: Block, nested: NestedBlockSchema): BlockLayout {
  return { range, content: layoutOf(body, nested.block), label: labels[0], dynamic: undefined };
}

const dynamicShape = bodyShape({ required: ["for_each"], optional: ["iterator"], blocks: { content: 0 } });
const labelledDynamicShape = bodyShape({
  required: ["for_each", "labels"],
  optional: ["iterator"],
  blocks: { content: 0 },
});

function arrangeDynamic(block: Block, nested: NestedBlockSchema, diagnostics: Diagnostic[]): BlockLayout | undefined {
  const refuse = (range: Range, detail: string): undefined => {
    diagnostics.push(errorAt(range, "invalid_dynamic_block", "Invalid dynamic block", detail));
  };
  const shape = nested.nesting === "map" ? labelledDynamicShape : dynamicShape;
  const { attributes, blocks } = readBody(block.body, shape, diagnostics);
  const forEach = attributes.get("for_each")?.expression;
  const labels = attributes.get("labels")?.expression;
  if (forEach === undefined || (labels === undefined && nested.nesting === "map")) return undefined;

  const named = attributes.get("iterator")?.expression;
  const iterator = named === undefined ? generatedType(block) : staticKeyword(named);
  if (iterator === undefined) return refuse(named?.range ?? block.range, "The iterator is one name, without quotes.");
  const [label, ...moreLabels] = labels?.kind === "tuple" ? labels.items : [];
  if (labels !== undefined && (label === undefined || moreLabels.length > 0)) {
    return refuse(labels.range, "These blocks take one label, so write one expression in brackets.");
  }
  const [content, another] = blocks;
  if (content === undefined || another !== undefined) {
    return refuse(another?.range ?? block.body.range, 'A dynamic block holds exactly one "content" block.');
  }
  return {
    range: block.range,
    content: layoutOf(content.body, nested.block),
    label: undefined,
    dynamic: { forEach, iterator, label },
  };
}
