import type { BlockSchema } from "../../language/expressions/schema.js";
import { isJsonArray, isJsonObject, type Json, parseJson, stringifyJson } from "../../language/values/json.js";
import { isCollectionType, type Type } from "../../language/values/type.js";
import { isSingle, type Member, type Shape, shapeOf } from "./shape.js";

/**
 * Stored attributes without those that the schema no longer has. Providers remove attributes without raising the
 * schema's version, and then cannot read the old state. Throws JsonSyntaxError.
 */
export function dropUndeclaredAttributes(block: BlockSchema, text: string): string {
  const json = parseJson(text);
  const kept = pruneObject(shapeOf(block), json);
  return kept === json ? text : stringifyJson(kept);
}

function pruneObject(shape: Shape, json: Json): Json {
  return prune(json, (child, name) => {
    const member = shape.members.get(name);
    return member && pruneMember(member, child);
  });
}

function pruneMember({ attribute, nested }: Member, json: Json): Json {
  if (attribute !== undefined) return pruneByType(attribute.type, json);
  if (nested === undefined) return json;
  if (isSingle(nested)) return pruneObject(nested.shape, json);
  // Blocks with attributes of dynamic type are stored with their type, like any dynamic value.
  if (isJsonObject(json) && (nested.nesting !== "map" || isJsonArray(json.get("type")))) return json;
  return prune(json, (element) => pruneObject(nested.shape, element));
}

function pruneByType(type: Type, json: Json): Json {
  if (isCollectionType(type)) return prune(json, (element) => pruneByType(type.element, element));
  if (type.kind !== "object") return json;
  return prune(json, (child, name) => {
    const attribute = type.attributes.get(name);
    return attribute && pruneByType(attribute, child);
  });
}

/** Changes each child, and drops a member that becomes undefined. The result is the same JSON if nothing changes. */
function prune(json: Json, change: (child: Json, name: string) => Json | undefined): Json {
  if (isJsonArray(json)) {
    const elements = json.map((element) => change(element, "") ?? element);
    return elements.every((element, index) => element === json[index]) ? json : elements;
  }
  if (!isJsonObject(json)) return json;
  let members: Map<string, Json> | undefined;
  for (const [name, child] of json) {
    const changed = change(child, name);
    if (changed === child) continue;
    members ??= new Map(json);
    if (changed === undefined) members.delete(name);
    else members.set(name, changed);
  }
  return members ?? json;
}
