import { type ObjectType, type Type, types } from "../values/type.js";
import {
  emptyObject,
  emptyTuple,
  listValue,
  mapValue,
  nullValue,
  type ObjectValue,
  orderedObjectValue,
  orderedSetValue,
  type Value,
} from "../values/value.js";
import type { AttributeSchema, BlockSchema, NestedAttributes, NestedBlockSchema } from "./schema.js";

function remembering<Key extends object, Result>(compute: (key: Key) => Result): (key: Key) => Result {
  const results = new WeakMap<Key, Result>();
  return (key) => {
    let result = results.get(key);
    if (result === undefined) {
      result = compute(key);
      results.set(key, result);
    }
    return result;
  };
}

/** The type of a block's value. */
export const impliedType: (schema: BlockSchema) => ObjectType = remembering((schema) =>
  types.object([
    ...Array.from(schema.attributes, ([name, { type }]) => [name, type] as const),
    ...Array.from(schema.blocks, ([name, nested]) => [name, nestedBlockType(nested)] as const),
  ]),
);

/** Blocks that may differ in type cannot be a list or a map, so they are a tuple or an object: of dynamic type. */
export function nestedBlockType({ nesting, block }: NestedBlockSchema): Type {
  const type = impliedType(block);
  if (nesting === "single" || nesting === "group") return type;
  return type.hasDynamic && nesting !== "set" ? types.dynamic : types[nesting](type);
}

/** The value of a block with nothing in it: null attributes and no nested blocks. */
export const emptyValue: (schema: BlockSchema) => ObjectValue = remembering((schema) => {
  const type = impliedType(schema);
  const entries = new Map<string, Value>();
  for (const [name, inner] of type.attributes) {
    const nested = schema.blocks.get(name);
    entries.set(name, nested === undefined ? nullValue(inner) : absentBlocks(nested));
  }
  return orderedObjectValue(entries, type);
});

/** The value of a nested block type of which there are no blocks. */
export function absentBlocks({ nesting, block }: NestedBlockSchema): Value {
  const type = impliedType(block);
  switch (nesting) {
    case "single":
      return nullValue(type);
    case "group":
      return emptyValue(block);
    case "list":
      return type.hasDynamic ? emptyTuple : listValue(type, []);
    case "set":
      return orderedSetValue(type, []);
    case "map":
      return type.hasDynamic ? emptyObject : mapValue(type, []);
  }
}

/** What an argument is converted to: its type, in which nested attributes that need no value may be left out. */
export function argumentConstraint({ type, nested }: AttributeSchema): Type {
  return nested === undefined ? type : nestedConstraint(nested);
}

const nestedConstraint: (nested: NestedAttributes) => Type = remembering(({ nesting, attributes }) => {
  const object = types.object(
    Array.from(attributes, ([name, attribute]) => [name, argumentConstraint(attribute)]),
    [...attributes].filter(([, { required }]) => !required).map(([name]) => name),
  );
  return nesting === "single" ? object : types[nesting](object);
});

/** The schema by which the objects of a list or set attribute are written as blocks, which older providers expect. */
export const blockFormOf: (element: ObjectType) => BlockSchema = remembering((element) => {
  const flags = {
    required: false,
    optional: true,
    computed: false,
    sensitive: false,
    writeOnly: false,
    deprecated: false,
  };
  const attributes = new Map(
    Array.from(element.attributes, ([name, type]) => [name, { type, nested: undefined, ...flags }]),
  );
  return { attributes, blocks: new Map(), deprecated: false };
});
