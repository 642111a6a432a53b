// Terraform 1.16 gave `terraform_data` a `store` block, and with it every such object a member `store`, null or not.
// That member shows wherever the object is used whole:
//
//     triggers_replace = terraform_data.release
//
// To add it to all objects would replace this resource in every state from another release. So a resource has the
// member only if its configuration has the block, or one of its objects is stored with it.

import { absentBlocks } from "../../language/expressions/schema-type.js";
import type { Body } from "../../language/syntax/ast.js";
import { bodyShape, generatedType, readBody } from "../../language/syntax/body.js";
import { isJsonObject, parseJson } from "../../language/values/json.js";
import { objectValue, type Value } from "../../language/values/value.js";
import type { ResourceSchema } from "../../providers/provider.js";
import { remember } from "../collections.js";
import { configAddress, type ResourceAddress } from "../state/address.js";
import type { StoredObject } from "../state/state.js";
import type { Evaluator } from "./evaluator.js";

export function schemaForBody(schema: ResourceSchema | undefined, body: Body): ResourceSchema | undefined {
  if (!schema?.newer) return schema;
  const { block, schema: wider } = schema.newer;
  const { blocks } = readBody(body, bodyShape({ blocks: { [block]: 0, dynamic: 1 } }), [], { partial: true });
  return blocks.some((each) => generatedType(each) === block) ? wider : schema;
}

/** Chooses each resource's schema for one pass. A plan and its apply choose alike, as they start from the same objects. */
export class SchemaChoice {
  private readonly storedWith = new Map<ResourceSchema, ReadonlySet<string>>();

  constructor(private readonly evaluator: Evaluator) {}

  of(schema: ResourceSchema, address: ResourceAddress): ResourceSchema {
    const { newer } = schema;
    if (!newer) return schema;
    const { session, pass } = this.evaluator;
    const stored = remember(this.storedWith, schema, () => {
      const ofType = [...(pass.priorObjects?.values() ?? [])].filter((object) => object.address.type === address.type);
      return new Set(ofType.filter((object) => holds(object, newer.block)).map((each) => configAddress(each.address)));
    });
    const resource = configAddress(address);
    return stored.has(resource) || session.graph.resources.get(resource)?.schema === newer.schema
      ? newer.schema
      : schema;
  }
}

function holds({ attributes: { json } }: StoredObject, name: string): boolean {
  const parsed = json?.includes(`"${name}"`) ? parseJson(json) : null;
  return isJsonObject(parsed) && (parsed.get(name) ?? null) !== null;
}

/** A provider is not told which schema is in use, so an object that it upgrades, imports or moves may lack the block. */
export function withAllBlocks({ block }: ResourceSchema, object: Value): Value {
  if (object.kind !== "object" || object.entries.size === block.attributes.size + block.blocks.size) return object;
  const absent = Array.from(block.blocks, ([name, nested]) => [name, absentBlocks(nested)] as const);
  return objectValue([...absent, ...object.entries]);
}
