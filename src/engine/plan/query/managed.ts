import { stringifyJson } from "../../../language/values/json.js";
import { valueToJson } from "../../../language/values/json-value.js";
import { unmarkDeep } from "../../../language/values/marks.js";
import type { Value } from "../../../language/values/value.js";
import { appendTo } from "../../collections.js";
import type { Served } from "../../evaluate/provider-instances.js";
import { storedIdentity, storedValue } from "../../objects/stored.js";
import { attributeOf } from "../../objects/traverse.js";
import { objectKey } from "../../state/address.js";
import type { StoredObject } from "../../state/state.js";

/**
 * Tells which of the objects that a provider lists are in the state.
 *
 * A stored identity decides. An object that an older provider wrote has none, but mostly has attributes of the same names:
 *
 *     identity   { name = "logs", region = "eu-west-1", account_id = "123" }
 *     stored     { name = "logs", region = "eu-west-1", … }
 *
 * These match, because they agree in all that an import requires, and differ in nothing that both have.
 */
export class ManagedObjects {
  /** The objects of the type that can be matched in neither way. */
  readonly unrecognizable: string[] = [];
  private readonly required: readonly string[];
  private readonly optional: readonly string[];
  private readonly candidates = new Map<string, { readonly address: string; readonly identity: Value }[]>();

  constructor(objects: Iterable<StoredObject>, { connected, type, schema }: Served) {
    const attributes = [...(schema.identity?.block.attributes ?? [])];
    this.required = attributes.flatMap(([name, { required }]) => (required ? name : []));
    this.optional = attributes.flatMap(([name, { required }]) => (required ? [] : name));
    for (const object of objects) {
      const { address, deposed, provider } = object;
      if (address.mode !== "managed" || address.type !== type || provider.source !== connected.address.source) continue;
      const isCurrent = object.identity?.version === schema.identity?.version;
      const identity = (isCurrent && storedIdentity(object, schema)) || unmarkDeep(storedValue(object, schema));
      const key = objectKey(address, deposed);
      if (identity.kind !== "object" || this.required.some((name) => textOf(identity, name) === "null")) {
        this.unrecognizable.push(key);
      } else appendTo(this.candidates, this.keyOf(identity), { address: key, identity });
    }
  }

  addressOf(listed: Value): string | undefined {
    const agrees = (stored: Value, name: string): boolean => {
      const texts = [textOf(stored, name), textOf(listed, name)];
      return texts[0] === texts[1] || texts.includes("null");
    };
    const candidates = this.candidates.get(this.keyOf(listed));
    return candidates?.find(({ identity }) => this.optional.every((name) => agrees(identity, name)))?.address;
  }

  private keyOf(identity: Value): string {
    return this.required.map((name) => textOf(identity, name)).join();
  }
}

function textOf(identity: Value, name: string): string {
  const value = attributeOf(identity, name);
  return value.kind === "null" ? "null" : stringifyJson(valueToJson(value));
}
