import { decodeText } from "../../base/text-bytes.js";
import {
  isJsonArray,
  isJsonObject,
  type Json,
  JsonNumber,
  JsonSyntaxError,
  parseJson,
  stringifyJson,
} from "../../language/values/json.js";
import { typeFromJson, valueFromJson } from "../../language/values/json-value.js";
import { attributeStep, indexStep, keyStep, type Path, type PathStep, ValueError } from "../../language/values/path.js";
import { normalizeText } from "../../language/values/text.js";
import type { RawState } from "../../providers/provider.js";
import {
  type InstanceKey,
  type ModuleAddress,
  objectKey,
  type ProviderAddress,
  parseAddress,
  parseProvider,
  type ResourceAddress,
} from "./address.js";
import { Fields } from "./document-fields.js";
import {
  type CheckResult,
  type State,
  StateError,
  type StoredObject,
  type StoredOutput,
  type UnknownEntry,
} from "./state.js";
import { describeFields, KNOWN_FIELDS } from "./unknown-fields.js";

/** A state file, format version 4. */
export interface StateDocument {
  readonly lineage: string;
  readonly serial: number;
  readonly state: State;
  /** The `terraform_version` of a file that was read: that of the last CLI to write it, for whatever reason. */
  readonly cliVersion?: string | undefined;
}

/**
 * Throws StateError. Fields that this release does not know are kept, as unknown-fields.ts explains. `checkText` sees the
 * text before it is parsed, and may throw to refuse it.
 */
export function readStateDocument(bytes: Uint8Array, checkText?: (text: string) => void): StateDocument {
  const text = documentText(bytes);
  checkText?.(text);
  const root = new Fields(parseDocument(text), "");
  requireVersion4(root);
  const objects = new Map<string, StoredObject>();
  const resources: UnknownEntry[] = [];
  for (const resource of root.objects("resources")) {
    const found = readResource(resource);
    if (found.length === 0) resources.push(...keptWhole(resource, unknownInResource(resource)));
    for (const object of found) {
      const key = objectKey(object.address, object.deposed);
      if (objects.has(key)) throw new StateError(`The state is not valid: it holds ${key} twice.`);
      objects.set(key, object);
    }
  }
  const outputs = root.object("outputs");
  const results = root.objects("check_results").map((check) => ({ check, unknown: unknownInCheck(check) }));
  const checks = results.flatMap(({ check, unknown }) => keptWhole(check, unknown));
  const fields = root.others(KNOWN_FIELDS.document);
  return {
    lineage: root.optionalString("lineage") ?? "",
    serial: root.wholeNumber("serial"),
    cliVersion: root.optionalString("terraform_version"),
    state: {
      objects,
      outputs: outputs.names().map((name) => readOutput(name, outputs.object(name))),
      checks: results.flatMap(({ check, unknown }) => (unknown.length === 0 ? readCheck(check) : [])),
      ...(fields.length + resources.length + checks.length > 0 && { unknownParts: { fields, resources, checks } }),
    },
  };
}

function keptWhole(entry: Fields, descriptions: readonly string[]): UnknownEntry[] {
  return descriptions.length === 0 ? [] : [{ json: entry.text(), descriptions }];
}

function unknownInResource(resource: Fields): string[] {
  const fields = resource.objects("instances").flatMap((instance) => instance.others(KNOWN_FIELDS.instance));
  const name = `${resource.string("type")}.${resource.string("name")}`;
  return describeFields([...resource.others(KNOWN_FIELDS.resource), ...fields], `the resource ${name}`);
}

function notText(options?: ErrorOptions): StateError {
  const problem = "The state is not text in UTF-8, or in UTF-16 with a byte order mark.";
  return new StateError(`${problem} Send the output of \`tofu state pull\`.`, options);
}

function documentText(bytes: Uint8Array): string {
  try {
    return decodeText(bytes, { fatal: true });
  } catch (cause) {
    throw notText({ cause });
  }
}

function parseDocument(text: string): Json {
  if (!/\S/.test(text)) throw new StateError("The state is empty. Send the output of `tofu state pull`.");
  try {
    return parseJson(text);
  } catch (error) {
    if (!(error instanceof JsonSyntaxError)) throw error;
    // UTF-16 without its mark passes for UTF-8 in which every other character is NUL.
    throw text.includes("\0") ? notText() : new StateError(`The state is not valid JSON: ${error.message}.`);
  }
}

function requireVersion4(root: Fields): void {
  if (root.json("encrypted_data") !== undefined) {
    throw new StateError(
      "The state is encrypted by OpenTofu. Import it with `plinth state push` or the header State-Passphrase, or send the output of `tofu state pull`.",
    );
  }
  if (root.json("version") === undefined) {
    const what = root.json("format_version") === undefined ? 'has no "version"' : "is the output of `show -json`";
    throw new StateError(`This document ${what}, so it is not a state file. Send the output of \`tofu state pull\`.`);
  }
  const version = root.wholeNumber("version");
  if (version === 4) return;
  const remedy = version < 4 ? " Upgrade it with an apply in Terraform 0.13 first." : "";
  throw new StateError(`The state has format version ${version}, and only version 4 is supported.${remedy}`);
}

const NAME = /^[\p{ID_Start}_][\p{ID_Continue}-]*$/u;

function readName(fields: Fields, name: string): string {
  const text = fields.string(name);
  return NAME.test(text) ? text : fields.refuse(name, "is not an identifier");
}

function readModule(resource: Fields): ModuleAddress {
  const text = resource.optionalString("module");
  if (!text) return [];
  const parsed = parseAddress(text);
  return parsed.kind === "module" ? parsed.module : resource.refuse("module", "is not the address of a module");
}

function readProvider(fields: Fields): ProviderAddress | undefined {
  const text = fields.optionalString("provider");
  if (!text) return undefined;
  const legacy = /(^|\.)provider\.|\/-\//.test(text);
  const problem = legacy
    ? "has the form of Terraform 0.12; upgrade the state with an apply in Terraform 0.13 first"
    : "is not the address of a provider";
  return parseProvider(text) ?? fields.refuse("provider", problem);
}

function readResource(fields: Fields): StoredObject[] {
  const mode = fields.oneOf("mode", ["managed", "data", "ephemeral"]);
  // Some releases of OpenTofu list ephemeral resources, which mean nothing after their run.
  if (mode === "ephemeral") return [];
  const resource: ResourceAddress = {
    module: readModule(fields),
    mode,
    type: readName(fields, "type"),
    name: readName(fields, "name"),
  };
  const sharedProvider = readProvider(fields);
  const resourceFields = fields.others(KNOWN_FIELDS.resource);
  return fields.objects("instances").map((instance): StoredObject => {
    const unknownFields = { resource: resourceFields, instance: instance.others(KNOWN_FIELDS.instance) };
    const key = readKey(instance);
    const provider = readProvider(instance) ?? sharedProvider ?? fields.refuse("provider", "is missing");
    const deposed = instance.optionalString("deposed") || undefined;
    if (deposed !== undefined && !/^\w{8}$/.test(deposed)) {
      instance.refuse("deposed", "must be eight letters or digits");
    }
    const identity = instance.json("identity");
    // Both CLIs store the paths that a schema calls sensitive from 1.9 on, but "terraform_version" proves nothing: a
    // new CLI that only edits an old file, or pulls it, adds its version and no paths. The built-in resource has none.
    const trusted = mode === "managed" && resource.type === "terraform_data";
    return {
      address: key === undefined ? resource : { ...resource, key },
      ...(deposed !== undefined && { deposed }),
      provider,
      attributes: readAttributes(instance),
      ...(identity !== undefined && {
        identity: { version: instance.wholeNumber("identity_schema_version"), json: stringifyJson(identity) },
      }),
      private: readPrivate(instance),
      sensitivePaths: instance.list("sensitive_attributes", readPath),
      ...(!trusted && { providerSensitive: "unknown" as const }),
      dependencies: instance.strings("dependencies"),
      tainted: Boolean(instance.optionalString("status")) && instance.oneOf("status", ["tainted"]) === "tainted",
      createBeforeDestroy: instance.flag("create_before_destroy"),
      ...(instance.flag("skip_destroy") && { skipDestroy: true }),
      ...(resourceFields.length + unknownFields.instance.length > 0 && { unknownFields }),
    };
  });
}

function readKey(instance: Fields): InstanceKey {
  const key = instance.json("index_key");
  if (key === undefined) return undefined;
  return typeof key === "string" ? normalizeText(key) : instance.wholeNumber("index_key");
}

function readPrivate(instance: Fields): string {
  const text = instance.optionalString("private") ?? "";
  return /^[A-Za-z0-9+/]*={0,2}$/.test(text) && text.length % 4 === 0
    ? text
    : instance.refuse("private", "must be base64");
}

function readAttributes(instance: Fields): RawState {
  const version = instance.wholeNumber("schema_version");
  const json = instance.json("attributes");
  if (isJsonObject(json)) return { version, json: stringifyJson(json) };
  if (json !== undefined || instance.json("attributes_flat") === undefined) {
    instance.refuse("attributes", "must be an object");
  }
  const flat = instance.object("attributes_flat");
  return { version, flat: flat.names().map((name) => [name, flat.optionalString(name) ?? ""]) };
}

/** A step into a set names the element by its value. The path ends before it, which covers the whole set. */
function readPath(json: Json, place: string): Path {
  if (!isJsonArray(json)) throw new StateError(`The state is not valid: ${place} must be an array.`);
  const steps = json.map((step, index) => readStep(new Fields(step, `${place}[${index}]`)));
  const end = steps.indexOf(undefined);
  return steps.slice(0, end < 0 ? undefined : end).filter((step) => step !== undefined);
}

function readStep(step: Fields): PathStep | undefined {
  // A path that is half understood could show what it was meant to hide.
  for (const [name] of step.others(KNOWN_FIELDS.pathStep)) step.refuse(name, "is not a field that Plinth knows");
  if (step.oneOf("type", ["get_attr", "index"]) === "get_attr") {
    return attributeStep(step.optionalString("value") ?? "");
  }
  const key = step.object("value").json("value");
  if (typeof key === "string") return keyStep(key);
  const index = key instanceof JsonNumber ? Number(key.text) : -1;
  return Number.isSafeInteger(index) && index >= 0 ? indexStep(index) : undefined;
}

function readOutput(name: string, fields: Fields): StoredOutput {
  const value = fields.json("value") ?? null;
  const type = fields.json("type") ?? fields.refuse("type", "is missing");
  try {
    valueFromJson(value, typeFromJson(type));
  } catch (error) {
    if (error instanceof ValueError) fields.refuse("value", "does not have the stated type");
    throw error;
  }
  const deprecated = fields.optionalString("deprecated");
  const unknownFields = fields.others(KNOWN_FIELDS.output);
  return {
    name,
    valueJson: stringifyJson(value),
    typeJson: stringifyJson(type),
    sensitive: fields.flag("sensitive"),
    ...(deprecated && { deprecated }),
    ...(unknownFields.length > 0 && { unknownFields }),
  };
}

const CHECK_KINDS = new Map<string, CheckResult["kind"]>([
  ["resource", "resource"],
  ["output", "output_value"],
  ["check", "check"],
  ["var", "var"],
]);
const STATUSES = ["pass", "fail", "error", "unknown"] as const;

function unknownInCheck(check: Fields): string[] {
  const owner = `the check result of ${check.string("config_addr")}`;
  const kind = check.string("object_kind");
  if (!CHECK_KINDS.has(kind)) return [`the kind ${JSON.stringify(kind)} of ${owner}`];
  const fields = check.objects("objects").flatMap((instance) => instance.others(KNOWN_FIELDS.checkedObject));
  return describeFields([...check.others(KNOWN_FIELDS.check), ...fields], owner);
}

function readCheck(fields: Fields): CheckResult {
  const kind = CHECK_KINDS.get(fields.string("object_kind")) ?? fields.refuse("object_kind", "is not known");
  const instances = fields.objects("objects").map((instance) => ({
    address: instance.string("object_addr"),
    status: instance.oneOf("status", STATUSES),
    problems: instance.strings("failure_messages"),
  }));
  return { kind, address: fields.string("config_addr"), status: fields.oneOf("status", STATUSES), instances };
}
