import { JsonNumber } from "../../language/values/json.js";
import type { ResourceMode } from "../../providers/provider.js";
import { formatInstance, formatModule } from "./address.js";
import { pathTree } from "./masking.js";
import type { StoredObject } from "./state.js";
import { isCovered, readAttributes, sensitivePathsOf, treeBelow } from "./stored-values.js";

/** What a list of resources says about one object. None of it is sensitive. */
export interface ResourceEntry {
  readonly address: string;
  readonly deposed: string | null;
  /** Empty for the root module. */
  readonly module: string;
  readonly mode: ResourceMode;
  readonly type: string;
  readonly name: string;
  /** The provider's source address. */
  readonly provider: string;
  /** Null if the object has no id, or a sensitive one. */
  readonly id: string | null;
  readonly tainted: boolean;
}

export function resourceEntry(object: StoredObject): ResourceEntry {
  const { module, mode, type, name } = object.address;
  return {
    address: formatInstance(object.address),
    deposed: object.deposed ?? null,
    module: formatModule(module),
    mode,
    type,
    name,
    provider: object.provider.source,
    id: visibleId(object),
    tainted: object.tainted,
  };
}

function visibleId(object: StoredObject): string | null {
  const attributes = readAttributes(object.attributes);
  const tree = pathTree(sensitivePathsOf(object, attributes, { reveal: false }));
  if (tree.ends || isCovered(null, treeBelow(tree, "id"))) return null;
  const id = attributes.get("id");
  if (id instanceof JsonNumber) return id.text;
  return typeof id === "string" ? id : null;
}
