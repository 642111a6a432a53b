import type {
  AttributeSchema,
  BlockSchema,
  NestedAttributes,
  NestedBlockSchema,
} from "../language/expressions/schema.js";
import { sortedByKey } from "../language/values/text.js";
import { type Type, types } from "../language/values/type.js";

type Flag = "required" | "optional" | "computed" | "sensitive" | "writeOnly";

export function attribute(type: Type, ...flags: readonly Flag[]): AttributeSchema {
  return {
    type,
    nested: undefined,
    required: flags.includes("required"),
    optional: flags.includes("optional"),
    computed: flags.includes("computed"),
    sensitive: flags.includes("sensitive"),
    writeOnly: flags.includes("writeOnly"),
    deprecated: false,
  };
}

export function nestedAttributesType({ nesting, attributes }: NestedAttributes): Type {
  const object = types.object(Array.from(attributes, ([name, { type }]) => [name, type]));
  return nesting === "single" ? object : types[nesting](object);
}

export function block(
  attributes: Readonly<Record<string, AttributeSchema>>,
  blocks: Readonly<Record<string, NestedBlockSchema>> = {},
): BlockSchema {
  return {
    attributes: sortedByKey(Object.entries(attributes)),
    blocks: sortedByKey(Object.entries(blocks)),
    deprecated: false,
  };
}
