// The `store` block of `terraform_data` keeps a value in the state that may be ephemeral:
//
//     store {
//       input     = ephemeral.random_password.db.result
//       sensitive = true
//       version   = 1
//     }
//
// `input` is write-only. The apply copies it to `sensitive_output`, or without `sensitive` to `output`. It does so again
// when `version` changes or, if there is no version, whenever `input` differs from the copy.

import type { NestedBlockSchema } from "../../language/expressions/schema.js";
import { convert } from "../../language/values/convert.js";
import { knownEquality } from "../../language/values/equality.js";
import { isJsonObject, type Json } from "../../language/values/json.js";
import { impliedValue, typeToJson } from "../../language/values/json-value.js";
import { types } from "../../language/values/type.js";
import { dynamicNull, dynamicValue, objectValue, unknownValue, type Value } from "../../language/values/value.js";
import { Arguments } from "../arguments.js";
import { attribute, block } from "../schema-builder.js";

export const storeSchema: NestedBlockSchema = {
  nesting: "single",
  minItems: 0,
  maxItems: 0,
  block: block({
    input: attribute(types.dynamic, "optional", "writeOnly"),
    output: attribute(types.dynamic, "computed"),
    replace: attribute(types.bool, "optional"),
    sensitive: attribute(types.bool, "optional"),
    sensitive_output: attribute(types.dynamic, "computed", "sensitive"),
    version: attribute(types.dynamic, "optional"),
  }),
};

function withMembers(store: Value, members: Readonly<Record<string, Value>>): Value {
  return store.kind === "object" ? objectValue([...store.entries, ...Object.entries(members)]) : store;
}

/** The copy in the one of the two outputs that `sensitive` picks. */
function outputs(config: Arguments, copy: Value): Record<string, Value> {
  if (config.value("sensitive").kind === "unknown") return { output: dynamicValue, sensitive_output: dynamicValue };
  const sensitive = config.bool("sensitive") === true;
  return { output: sensitive ? dynamicNull : copy, sensitive_output: sensitive ? copy : dynamicNull };
}

/** `1` and `"1"` are one version, so that the type in which a state holds it never renews a password. */
function isSameVersion(stored: Value, configured: Value): boolean {
  const converted = convert(configured, stored.type);
  return stored.kind !== "null" && converted.ok && knownEquality(stored, converted.value) === true;
}

/** `prior` is null for a new object, or one that had no block. */
export function planStore(prior: Value, store: Value): { readonly value: Value; readonly requiresReplace: boolean } {
  if (store.kind !== "object") return { value: store, requiresReplace: false };
  const [before, config] = [new Arguments(prior), new Arguments(store)];
  const input = config.value("input");
  const wasSensitive = before.bool("sensitive") === true;
  const copy = before.value(wasSensitive ? "sensitive_output" : "output");
  const isPinned = config.has("version") && isSameVersion(before.value("version"), config.value("version"));
  const stays = prior.kind !== "null" && (config.has("version") ? isPinned : knownEquality(copy, input) === true);
  const value = withMembers(store, {
    input: dynamicNull,
    version: (isPinned ? before : config).value("version"),
    ...outputs(config, stays ? copy : unknownValue(input.type)),
  });
  const moves = config.value("sensitive").kind === "unknown" || wasSensitive !== (config.bool("sensitive") === true);
  // A `replace` that is not known yet may turn out true, and an apply cannot turn an update into a replacement.
  const replaces = config.has("replace") && config.bool("replace") !== false;
  return { value, requiresReplace: replaces && (!stays || moves) };
}

export function applyStore(planned: Value, store: Value): Value {
  const [plan, config] = [new Arguments(planned), new Arguments(store)];
  const copies = ["output", "sensitive_output"].some((name) => plan.value(name).kind === "unknown");
  return copies ? withMembers(planned, outputs(config, config.value("input"))) : planned;
}

/** Terraform's documentation gives `version` no type, so a stored one is read with or without its type beside it. */
export function withTypedVersion(store: Json): Json {
  const version = isJsonObject(store) ? (store.get("version") ?? null) : null;
  if (!isJsonObject(store) || version === null || isJsonObject(version)) return store;
  const typed = new Map<string, Json>().set("value", version).set("type", typeToJson(impliedValue(version).type));
  return new Map(store).set("version", typed);
}
