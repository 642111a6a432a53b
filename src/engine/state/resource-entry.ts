import { JsonNumber } from "../../language/values/json.js";
import { memberText } from "../../language/values/json-scan.js";
import type { RawState, ResourceMode } from "../../providers/provider.js";
import { formatInstance, formatModule } from "./address.js";
import { pathTree } from "./masking.js";
import { quotesSecret } from "./secret-texts.js";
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

/** An id that quotes one of `secrets` is left out too. */
export function resourceEntry(object: StoredObject, secrets: readonly string[] = []): ResourceEntry {
  const id = visibleId(object);
  const { module, mode, type, name } = object.address;
  return {
    address: formatInstance(object.address),
    deposed: object.deposed ?? null,
    module: formatModule(module),
    mode,
    type,
    name,
    provider: object.provider.source,
    id: id !== null && quotesSecret(id, secrets) ? null : id,
    tainted: object.tainted,
  };
}

/** Null if the object has no id, or a sensitive one. Throws JsonSyntaxError for attributes that nest too deeply. */
export function visibleId(object: StoredObject): string | null {
  // The paths that depend on the attributes never name the id.
  const tree = pathTree(sensitivePathsOf(object, new Map(), { reveal: false }));
  if (tree.ends || isCovered(null, treeBelow(tree, "id"))) return null;
  const attributes = withoutBulk(object.attributes);
  // Every stored object comes this way, and the runtime's reader is exact for a plain string.
  const plain: unknown = attributes.json && JSON.parse(attributes.json)?.id;
  if (typeof plain === "string" && /^[ -~]+$/.test(plain)) return plain;
  const id = readAttributes(attributes).get("id");
  if (id instanceof JsonNumber) return id.text;
  return typeof id === "string" ? id : null;
}

const longestToParse = 64 * 1024;

/** Of large attributes, only the id. They are read on the service's main thread, and parsing them could take seconds. */
function withoutBulk(attributes: RawState): RawState {
  const { version, json } = attributes;
  if (json === undefined || json.length <= longestToParse) return attributes;
  const id = memberText(json, "id") ?? "null";
  return { version, json: id.length <= longestToParse || id.startsWith('"') ? `{"id":${id}}` : "{}" };
}
