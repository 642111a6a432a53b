import type { AttributeSchema, BlockSchema, NestedBlockSchema } from "../../language/expressions/schema.js";
import { type Path, stepSelector } from "../../language/values/path.js";

/** One view of blocks and of attributes with nested attributes, which most rules treat alike. */
export interface Shape {
  readonly members: ReadonlyMap<string, Member>;
  /** The flags that some attribute has, here or further in. */
  readonly contains: Readonly<Record<Flag, boolean>>;
}

export type Flag = "sensitive" | "writeOnly" | "computed";

export interface Member {
  /** Undefined for a block. */
  readonly attribute: AttributeSchema | undefined;
  /** Undefined for a plain attribute. */
  readonly nested: Nested | undefined;
}

export interface Nested {
  readonly nesting: NestedBlockSchema["nesting"];
  readonly shape: Shape;
}

interface Body {
  readonly attributes: BlockSchema["attributes"];
  readonly blocks?: BlockSchema["blocks"];
}

const shapes = new WeakMap<Body, Shape>();

export function shapeOf(body: Body): Shape {
  let shape = shapes.get(body);
  if (shape === undefined) {
    shape = buildShape(body);
    shapes.set(body, shape);
  }
  return shape;
}

function buildShape(body: Body): Shape {
  const members = new Map<string, Member>();
  for (const [name, attribute] of body.attributes) {
    const nested = attribute.nested && { nesting: attribute.nested.nesting, shape: shapeOf(attribute.nested) };
    members.set(name, { attribute, nested });
  }
  for (const [name, { nesting, block }] of body.blocks ?? []) {
    members.set(name, { attribute: undefined, nested: { nesting, shape: shapeOf(block) } });
  }
  const contains = (flag: Flag): boolean => [...members.values()].some((member) => involves(member, flag));
  return {
    members,
    contains: { sensitive: contains("sensitive"), writeOnly: contains("writeOnly"), computed: contains("computed") },
  };
}

/** Whether the member, or an attribute inside it, has the flag. */
export function involves({ attribute, nested }: Member, flag: Flag): boolean {
  return attribute?.[flag] === true || nested?.shape.contains[flag] === true;
}

/** Whether the value is one object rather than a collection of them. */
export function isSingle({ nesting }: Nested): boolean {
  return nesting === "single" || nesting === "group";
}

/** The path up to the first attribute on it that has the flag. */
export function flaggedPrefix(root: Shape, path: Path, flag: Flag): Path | undefined {
  let shape = root;
  for (let depth = 0; ; ) {
    const step = path[depth];
    const member = step && shape.members.get(String(stepSelector(step)));
    if (member?.attribute?.[flag]) return path.slice(0, depth + 1);
    if (member?.nested === undefined) return undefined;
    shape = member.nested.shape;
    depth += isSingle(member.nested) ? 1 : 2;
  }
}
