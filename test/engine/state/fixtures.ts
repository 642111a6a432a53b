import { type InstanceAddress, objectKey, parseAddress } from "../../../src/engine/state/address.js";
import { emptyState, type State, type StoredObject } from "../../../src/engine/state/state.js";
import { attributeStep, indexStep, type Path } from "../../../src/language/values/path.js";

export const provider = { module: [], source: "registry.opentofu.org/acme/thing" };

export function instance(text: string): InstanceAddress {
  const parsed = parseAddress(text);
  if (parsed.kind !== "resource") throw new Error(`${text} is not the address of a resource.`);
  return parsed.resource;
}

export function path(...steps: (string | number)[]): Path {
  return steps.map((step) => (typeof step === "number" ? indexStep(step) : attributeStep(step)));
}

export function stored(address: string, attributes: object = {}, more: Partial<StoredObject> = {}): StoredObject {
  return {
    address: instance(address),
    provider,
    attributes: { version: 0, json: JSON.stringify(attributes) },
    private: "",
    sensitivePaths: [],
    dependencies: [],
    tainted: false,
    createBeforeDestroy: false,
    ...more,
  };
}

export function stateOf(objects: readonly StoredObject[], more: Partial<State> = {}): State {
  return {
    ...emptyState,
    objects: new Map(objects.map((object) => [objectKey(object.address, object.deposed), object])),
    ...more,
  };
}

export function joined(chunks: Iterable<string>): string {
  return [...chunks].join("");
}
