import { randomUUID } from "node:crypto";
import { impliedType } from "../../language/expressions/schema-type.js";
import { rawEquals } from "../../language/values/equality.js";
import { isJsonObject, type Json, JsonSyntaxError, parseJson } from "../../language/values/json.js";
import { valueFromJson } from "../../language/values/json-value.js";
import { type Path, ValueError } from "../../language/values/path.js";
import { unknownNotNull } from "../../language/values/refinements.js";
import { types } from "../../language/values/type.js";
import {
  dynamicNull,
  objectValue,
  orderedObjectValue,
  stringValue,
  unknownValue,
  type Value,
} from "../../language/values/value.js";
import { childAt } from "../../language/values/walk.js";
import { Arguments, argumentPath, Refusal } from "../arguments.js";
import type { ImportTarget, MoveRequest, RawState, ResourceSchema } from "../provider.js";
import { attribute, block } from "../schema-builder.js";
import { applyStore, planStore, storeSchema, withTypedVersion } from "./data-store.js";

export const DATA_TYPE = "terraform_data";

const ATTRIBUTES = {
  id: attribute(types.string, "computed"),
  input: attribute(types.dynamic, "optional"),
  output: attribute(types.dynamic, "computed"),
  triggers_replace: attribute(types.dynamic, "optional"),
};
const withStore: ResourceSchema = { version: 0, identity: undefined, block: block(ATTRIBUTES, { store: storeSchema }) };

export const dataSchema: ResourceSchema = {
  version: 0,
  identity: undefined,
  block: block(ATTRIBUTES),
  newer: { block: "store", schema: withStore },
};

const NULL_RESOURCE_TYPE = types.object([
  ["id", types.string],
  ["triggers", types.map(types.string)],
]);
const NEW_ID = unknownNotNull(types.string);

function dataValue(id: Value, input: Value, output: Value, triggers: Value): Value {
  const entries = new Map<string, Value>();
  entries.set("id", id).set("input", input).set("output", output).set("triggers_replace", triggers);
  return orderedObjectValue(entries);
}

interface Planned {
  readonly value: Value;
  readonly requiresReplace: Path[];
}

function addStore(object: Value, store: Value): Value {
  return object.kind === "object" ? objectValue([...object.entries, ["store", store]]) : object;
}

export function planData(prior: Value, proposed: Value, config: Value): Planned {
  const planned = planAttributes(prior, proposed);
  const configured = childAt(config, "store");
  if (!configured) return planned;
  const store = planStore(new Arguments(prior).value("store"), configured);
  const replaces = store.requiresReplace && prior.kind !== "null";
  return {
    value: addStore(planned.value, store.value),
    requiresReplace: replaces ? [...planned.requiresReplace, argumentPath("store")] : planned.requiresReplace,
  };
}

function planAttributes(prior: Value, proposed: Value): Planned {
  if (proposed.kind === "null") return { value: proposed, requiresReplace: [] };
  const before = new Arguments(prior);
  const after = new Arguments(proposed);
  const input = after.value("input");
  const triggers = after.value("triggers_replace");
  if (prior.kind === "null" || !rawEquals(before.value("triggers_replace"), triggers)) {
    const value = dataValue(NEW_ID, input, input.kind === "null" ? input : unknownValue(input.type), triggers);
    return { value, requiresReplace: prior.kind === "null" ? [] : [argumentPath("triggers_replace")] };
  }
  if (rawEquals(before.value("input"), input)) return { value: proposed, requiresReplace: [] };
  return { value: dataValue(after.value("id"), input, unknownValue(input.type), triggers), requiresReplace: [] };
}

export function applyData(planned: Value, config: Value): Value {
  if (planned.kind === "null") return planned;
  const plan = new Arguments(planned);
  const id = plan.value("id").kind === "unknown" ? stringValue(randomUUID()) : plan.value("id");
  const output = plan.value(plan.value("output").kind === "unknown" ? "input" : "output");
  const applied = dataValue(id, plan.value("input"), output, plan.value("triggers_replace"));
  const store = childAt(planned, "store");
  return store ? addStore(applied, applyStore(store, new Arguments(config).value("store"))) : applied;
}

export function upgradeData(state: RawState): Value {
  return readStored(state, (json) => {
    const store = isJsonObject(json) ? json.get("store") : undefined;
    if (!isJsonObject(json) || store === undefined) return valueFromJson(json, impliedType(dataSchema.block));
    return valueFromJson(new Map(json).set("store", withTypedVersion(store)), impliedType(withStore.block));
  });
}

export function importData(target: ImportTarget): Value {
  if (!("id" in target))
    throw new Refusal(
      "provider_cannot_import",
      "Import by identity is not supported",
      `Import ${DATA_TYPE} by its id.`,
    );
  return dataValue(stringValue(target.id), dynamicNull, dynamicNull, dynamicNull);
}

export function moveToData({ sourceProvider, sourceType, state }: MoveRequest): Value {
  if (sourceType !== "null_resource" || !sourceProvider.endsWith("/hashicorp/null")) {
    const detail = `Only a null_resource of hashicorp/null can become ${DATA_TYPE}, not ${sourceType} of ${sourceProvider}.`;
    throw new Refusal("provider_cannot_move", "Unsupported move", detail);
  }
  const source = new Arguments(readStored(state, (json) => valueFromJson(json, NULL_RESOURCE_TYPE)));
  const triggers = source.value("triggers");
  // An object, which is what the same braces give in `triggers_replace`: a map would force a replacement.
  const asWritten = triggers.kind === "map" ? objectValue(triggers.entries) : dynamicNull;
  return dataValue(source.value("id"), dynamicNull, dynamicNull, asWritten);
}

function readStored({ json }: RawState, read: (json: Json) => Value): Value {
  const summary = "Invalid stored object";
  if (json === undefined)
    throw new Refusal("invalid_stored_object", summary, "Its attributes are in the flat form of very old states.");
  try {
    return read(parseJson(json));
  } catch (error) {
    if (error instanceof ValueError || error instanceof JsonSyntaxError) {
      throw new Refusal("invalid_stored_object", summary, `${error.message}.`);
    }
    throw error;
  }
}
