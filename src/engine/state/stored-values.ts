import {
  isJsonArray,
  isJsonObject,
  type Json,
  JsonNumber,
  type JsonObject,
  parseJson,
} from "../../language/values/json.js";
import { typeFromJson } from "../../language/values/json-value.js";
import { attributeStep, indexStep, type Path, ValueError } from "../../language/values/path.js";
import { normalizeText } from "../../language/values/text.js";
import { isCredential, REMOTE_STATE_TYPE } from "../../providers/builtin/remote-state/credentials.js";
import type { RawState } from "../../providers/provider.js";
import { copiedPaths, type PathTree, pathTree, STORE_SENSITIVE_OUTPUT, type View } from "./masking.js";
import { secretFinder } from "./secret-texts.js";
import type { State, StoredObject, StoredOutput } from "./state.js";

// Views of a state have no provider at hand, so they read stored attributes without a schema.

function describesType(json: Json | undefined): boolean {
  try {
    typeFromJson(json ?? null);
    return true;
  } catch (error) {
    if (error instanceof ValueError) return false;
    throw error;
  }
}

function looksWrapped(json: JsonObject): boolean {
  return json.size === 2 && json.has("value") && describesType(json.get("type"));
}

/** A dynamic attribute is stored as `{"value", "type"}`. A real object with those keys has them in sorted order. */
function unwrap(json: Json): Json {
  if (isJsonArray(json)) return json.map(unwrap);
  if (!isJsonObject(json)) return json;
  if (json.keys().next().value === "value" && looksWrapped(json)) return json.get("value") ?? null;
  return new Map(Array.from(json, ([key, member]) => [key, unwrap(member)]));
}

export function readAttributes({ json, flat }: RawState): JsonObject {
  if (json === undefined) return new Map(flat);
  const parsed = parseJson(json);
  return isJsonObject(parsed) ? new Map(Array.from(parsed, ([name, member]) => [name, unwrap(member)])) : new Map();
}

/** Whether the provider may call an attribute sensitive that no stored path names. */
function lacksProviderPaths({ providerSensitive, address }: StoredObject): boolean {
  return providerSensitive === "unknown" || (providerSensitive === undefined && address.mode !== "managed");
}

/**
 * A remote state that was read here says which of its outputs are secret. One that an earlier release stored does not,
 * so all of them are hidden, with the backend's credentials.
 */
function remoteStatePaths({ address, maskedPaths }: StoredObject, attributes: JsonObject): Path[] {
  if (address.type !== REMOTE_STATE_TYPE || maskedPaths !== undefined) return [];
  return [...backendCredentialPaths(attributes), [attributeStep("outputs")]];
}

/** An imported `terraform_data` is taken to have no sensitive attribute of its own, and this is the exception. */
function storePaths({ address }: StoredObject, attributes: JsonObject): Path[] {
  return address.type === "terraform_data" && isJsonObject(attributes.get("store")) ? [STORE_SENSITIVE_OUTPUT] : [];
}

/** For the attributes of a remote state. */
export function backendCredentialPaths(attributes: JsonObject): Path[] {
  return credentialPaths(attributes.get("config"), [attributeStep("config")]);
}

function credentialPaths(json: Json | undefined, path: Path): Path[] {
  if (!isJsonObject(json)) return [];
  return [...json].flatMap(([name, member]) => {
    const inner = [...path, attributeStep(name)];
    const secret = member !== null && isCredential(name, typeof member === "string" ? member : undefined);
    return secret ? [inner] : credentialPaths(member, inner);
  });
}

/** The path of each string and number that `quotes` picks, and of each object in which it picks a key. */
export function quotingPaths(root: Json, quotes: (text: string) => boolean): Path[] {
  const found: Path[] = [];
  const visit = (json: Json, path: Path): void => {
    if (typeof json === "string" || json instanceof JsonNumber) {
      if (quotes(typeof json === "string" ? json : json.text)) found.push(path);
    } else if (isJsonArray(json)) {
      for (const [index, element] of json.entries()) visit(element, [...path, indexStep(index)]);
    } else if (isJsonObject(json)) {
      if ([...json.keys()].some(quotes)) found.push(path);
      else for (const [name, member] of json) visit(member, [...path, attributeStep(name)]);
    }
  };
  visit(root, []);
  return found;
}

const finders = new WeakMap<readonly string[], (text: string) => boolean>();

function finderOf({ secrets }: View): ((text: string) => boolean) | undefined {
  if (secrets === undefined || secrets.length === 0) return undefined;
  const finder = finders.get(secrets) ?? secretFinder(secrets);
  finders.set(secrets, finder);
  return finder;
}

/** Whether a view reports the output as sensitive. A masked view does so for more than the state does. */
export function isSensitiveOutput({ sensitive, masked, valueJson }: StoredOutput, view: View): boolean {
  if (sensitive || view.reveal) return sensitive;
  const quotes = finderOf(view);
  return masked === true || (quotes !== undefined && quotingPaths(parseJson(valueJson), quotes).length > 0);
}

/** The paths that a view reports as sensitive. A masked view has more than the state does. */
export function sensitivePathsOf(object: StoredObject, attributes: JsonObject, view: View): readonly Path[] {
  const declared = Array.isArray(object.providerSensitive)
    ? object.sensitivePaths.concat(object.providerSensitive)
    : object.sensitivePaths;
  if (view.reveal) return declared;
  const quotes = finderOf(view);
  const paths = declared.concat(
    copiedPaths(object.address, declared),
    object.maskedPaths ?? [],
    storePaths(object, attributes),
    remoteStatePaths(object, attributes),
    quotes ? quotingPaths(attributes, quotes) : [],
  );
  // Paths do not fit the dotted names of a flat map.
  if (!lacksProviderPaths(object) && object.attributes.json !== undefined) return paths;
  const doubtful = [...attributes].filter(([name, member]) => name !== "id" && member !== null);
  return paths.concat(doubtful.map(([name]) => [attributeStep(name)]));
}

/** Whether the whole of `json` is sensitive. A path that does not fit its shape errs towards hiding. */
export function isCovered(json: Json, tree: PathTree | undefined): boolean {
  if (tree === undefined) return false;
  if (tree.ends || tree.below.size === 0) return tree.ends;
  if (isJsonArray(json)) return [...tree.below.keys()].some((selector) => typeof selector !== "number");
  return isJsonObject(json) && looksWrapped(json);
}

export function treeBelow(tree: PathTree | undefined, selector: string | number): PathTree | undefined {
  if (tree === undefined) return undefined;
  if (typeof selector === "number") return tree.below.get(selector);
  return tree.below.get(selector) ?? tree.below.get(normalizeText(selector));
}

export function maskJson(json: Json, tree: PathTree | undefined): Json {
  if (isCovered(json, tree)) return null;
  if (tree === undefined || tree.below.size === 0) return json;
  if (isJsonArray(json)) return json.map((element, index) => maskJson(element, treeBelow(tree, index)));
  if (!isJsonObject(json)) return json;
  return new Map(Array.from(json, ([key, member]) => [key, maskJson(member, treeBelow(tree, key))]));
}

/** The `sensitive_values` of `tofu show -json`. */
export function sensitiveShape(json: Json, tree: PathTree | undefined): Json {
  if (isCovered(json, tree)) return true;
  if (isJsonArray(json)) return json.map((element, index) => sensitiveShape(element, treeBelow(tree, index)));
  if (!isJsonObject(json)) return false;
  const shape = new Map<string, Json>();
  for (const [key, member] of json) {
    const inner = sensitiveShape(member, treeBelow(tree, key));
    if (inner !== false) shape.set(key, inner);
  }
  return shape;
}

/** The text of every string and number. */
export function* textsIn(json: Json): Generator<string> {
  if (typeof json === "string") yield json;
  else if (json instanceof JsonNumber) yield json.text;
  else if (isJsonArray(json) || isJsonObject(json)) for (const member of json.values()) yield* textsIn(member);
}

export function* coveredTexts(json: Json, tree: PathTree | undefined): Generator<string> {
  if (isCovered(json, tree)) yield* textsIn(json);
  else if (tree !== undefined && (isJsonArray(json) || isJsonObject(json))) {
    for (const [selector, member] of json.entries()) yield* coveredTexts(member, treeBelow(tree, selector));
  }
}

export function* stateSecrets({ objects, outputs }: State): Generator<string> {
  for (const object of objects.values()) {
    const attributes = readAttributes(object.attributes);
    yield* coveredTexts(attributes, pathTree(sensitivePathsOf(object, attributes, { reveal: false })));
  }
  for (const output of outputs) if (output.sensitive || output.masked) yield* textsIn(parseJson(output.valueJson));
}
