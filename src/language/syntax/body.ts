import type { Attribute, Block, Body, MergedBody, NativeBody } from "./ast.js";
import { type Diagnostic, errorAt } from "./diagnostic.js";
import { jsonAttributes, splitJsonBody } from "./json-body.js";
import type { Range } from "./source.js";
import { didYouMean } from "./suggest.js";

/** What a reader expects in a body. A `BlockSchema`'s attributes fit as they are. */
export interface BodyShape {
  readonly attributes: ReadonlyMap<string, { readonly required: boolean }>;
  /** Block types, each with its number of labels. */
  readonly blocks: ReadonlyMap<string, number>;
}

export interface BodyContent {
  readonly attributes: ReadonlyMap<string, Attribute>;
  /** In source order. */
  readonly blocks: readonly Block[];
  /** What the shape does not name. */
  readonly remainder: Body;
}

export function bodyShape(shape: {
  readonly required?: readonly string[];
  readonly optional?: readonly string[];
  readonly blocks?: Readonly<Record<string, number>>;
}): BodyShape {
  const attributes = new Map<string, { required: boolean }>();
  for (const name of shape.required ?? []) attributes.set(name, { required: true });
  for (const name of shape.optional ?? []) attributes.set(name, { required: false });
  return { attributes, blocks: new Map(Object.entries(shape.blocks ?? {})) };
}

export function emptyBody(range: Range): NativeBody {
  return { kind: "native", attributes: new Map(), blocks: [], range };
}

export function mergeBodies(base: Body, override: Body, { isOverride = false } = {}): MergedBody {
  return { kind: "merged", base, override, isOverride, range: base.range };
}

/** The CLIs pass over an argument or a block that they do not know, once its block has an override. */
export function ignoredInOverride(unexpected: Diagnostic): Diagnostic {
  const detail = `${unexpected.detail} As in the CLIs, it is ignored because the block has an override.`;
  return { ...unexpected, severity: "warning", detail };
}

/**
 * Picks out what the shape names and adds problems to `diagnostics`. Anything else in the body is an error, unless
 * `partial` leaves it for another reader.
 */
export function readBody(
  body: Body,
  shape: BodyShape,
  diagnostics: Diagnostic[],
  { partial = false }: { readonly partial?: boolean } = {},
): BodyContent {
  const content = split(body, shape, diagnostics);
  for (const [name, { required }] of shape.attributes) {
    if (required && !content.attributes.has(name)) {
      diagnostics.push(
        errorAt(body.range, "missing_argument", "Missing required argument", `This block needs a value for "${name}".`),
      );
    }
  }
  if (!partial) reportUnexpected(content.remainder, shape, diagnostics);
  return content;
}

/** For a body whose argument names are the user's choice, and which holds no blocks. */
export function readAttributes(body: Body, diagnostics: Diagnostic[]): ReadonlyMap<string, Attribute> {
  switch (body.kind) {
    case "native": {
      const [block] = body.blocks;
      if (block) {
        const detail = `Only arguments belong here. To set one, write ${block.type} = { … }.`;
        diagnostics.push(errorAt(block.typeRange, "unexpected_block", `Unexpected "${block.type}" block`, detail));
      }
      return body.attributes;
    }
    case "json":
      return jsonAttributes(body.properties, diagnostics);
    case "merged":
      return new Map([...readAttributes(body.base, diagnostics), ...readAttributes(body.override, diagnostics)]);
  }
}

function split(body: Body, shape: BodyShape, diagnostics: Diagnostic[]): BodyContent {
  switch (body.kind) {
    case "native":
      return splitNative(body, shape, diagnostics);
    case "json":
      return splitJsonBody(body, shape, diagnostics);
    case "merged":
      return splitMerged(body, shape, diagnostics);
  }
}

function splitNative(body: NativeBody, shape: BodyShape, diagnostics: Diagnostic[]): BodyContent {
  const attributes = new Map<string, Attribute>();
  const otherAttributes = new Map<string, Attribute>();
  for (const [name, attribute] of body.attributes) {
    (shape.attributes.has(name) ? attributes : otherAttributes).set(name, attribute);
  }
  const blocks: Block[] = [];
  const otherBlocks: Block[] = [];
  for (const block of body.blocks) {
    const labelCount = shape.blocks.get(block.type);
    if (labelCount === undefined) otherBlocks.push(block);
    else if (labelCount === block.labels.length) blocks.push(block);
    else diagnostics.push(wrongLabelCount(block, labelCount));
  }
  const remainder: Body = { kind: "native", attributes: otherAttributes, blocks: otherBlocks, range: body.range };
  return { attributes, blocks, remainder };
}

/** An override's arguments replace those of the same name, and its blocks replace all blocks of their type. */
function splitMerged(body: MergedBody, shape: BodyShape, diagnostics: Diagnostic[]): BodyContent {
  const base = split(body.base, shape, diagnostics);
  const override = split(body.override, shape, diagnostics);
  const replaced = new Set(override.blocks.map(generatedType));
  return {
    attributes: new Map([...base.attributes, ...override.attributes]),
    blocks: base.blocks.filter((block) => !replaced.has(generatedType(block))).concat(override.blocks),
    remainder: mergeBodies(base.remainder, override.remainder, body),
  };
}

export function generatedType(block: Block): string {
  return block.type === "dynamic" ? (block.labels[0] ?? block.type) : block.type;
}

function wrongLabelCount(block: Block, expected: number): Diagnostic {
  const count = ["no labels", "one label", "two labels"][expected] ?? `${expected} labels`;
  const extra = block.labelRanges[expected];
  return {
    ...errorAt(
      extra ?? block.range,
      "wrong_label_count",
      extra ? "Too many labels" : "Missing label",
      `"${block.type}" blocks take ${count}.`,
    ),
    context: block.range,
  };
}

function reportUnexpected(body: Body, shape: BodyShape, diagnostics: Diagnostic[]): void {
  switch (body.kind) {
    case "native":
      for (const { name, nameRange } of body.attributes.values()) {
        const hint = shape.blocks.has(name)
          ? ` It is a block type: write ${name} { … } with no equals sign.`
          : didYouMean(name, shape.attributes.keys());
        diagnostics.push(
          errorAt(
            nameRange,
            "unexpected_argument",
            "Unsupported argument",
            `There is no argument "${name}" here.${hint}`,
          ),
        );
      }
      for (const { type, typeRange } of body.blocks) {
        const hint = shape.attributes.has(type)
          ? ` It is an argument: write ${type} = … with an equals sign.`
          : didYouMean(type, shape.blocks.keys());
        diagnostics.push(
          errorAt(
            typeRange,
            "unexpected_block",
            "Unsupported block type",
            `There is no block type "${type}" here.${hint}`,
          ),
        );
      }
      return;
    case "json":
      for (const { name, nameRange } of body.properties) {
        const hint = didYouMean(name, [...shape.attributes.keys(), ...shape.blocks.keys()]);
        const detail = `There is no argument or block type "${name}" here.${hint}`;
        diagnostics.push(errorAt(nameRange, "unexpected_argument", "Unsupported property", detail));
      }
      return;
    case "merged":
      reportUnexpected(body.base, shape, diagnostics);
      reportUnexpected(body.override, shape, diagnostics);
  }
}
