import type { Type } from "../values/type.js";

/** What a block may hold. Providers and provisioners describe their configuration with it. */
export interface BlockSchema {
  readonly attributes: ReadonlyMap<string, AttributeSchema>;
  readonly blocks: ReadonlyMap<string, NestedBlockSchema>;
  readonly deprecated: boolean;
}

export interface AttributeSchema {
  /** The type of the attribute's value; with `nested`, the type that it implies. */
  readonly type: Type;
  readonly nested: NestedAttributes | undefined;
  readonly required: boolean;
  readonly optional: boolean;
  readonly computed: boolean;
  readonly sensitive: boolean;
  readonly writeOnly: boolean;
  readonly deprecated: boolean;
}

export interface NestedAttributes {
  readonly nesting: "single" | "list" | "set" | "map";
  readonly attributes: ReadonlyMap<string, AttributeSchema>;
}

export interface NestedBlockSchema {
  readonly nesting: "single" | "group" | "list" | "set" | "map";
  readonly block: BlockSchema;
  readonly minItems: number;
  /** Zero means no limit. */
  readonly maxItems: number;
}
