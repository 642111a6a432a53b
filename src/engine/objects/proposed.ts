import type { BlockSchema } from "../../language/expressions/schema.js";
import { valueKey } from "../../language/values/set.js";
import { isSequence, nullValue, unknownValue, type Value } from "../../language/values/value.js";
import { childAt } from "../../language/values/walk.js";
import { sameValue } from "./same-value.js";
import { involves, isSingle, type Member, type Nested, type Shape, shapeOf } from "./shape.js";
import { attributeOf, childCount, childrenOf, mapMembers, replaceChildren } from "./traverse.js";

/** The configuration, with the prior value in each computed attribute that it leaves null. */
export function proposedNewState(block: BlockSchema, prior: Value, config: Value): Value {
  return proposeObject(shapeOf(block), prior, config);
}

/** What is known of a data source that cannot be read yet. Computed attributes inside sets stay null. */
export function plannedDataValue(block: BlockSchema, config: Value): Value {
  return proposeObject(shapeOf(block), unknownValue(config.type), config);
}

function proposeObject(shape: Shape, prior: Value, config: Value): Value {
  if (prior.kind === "null" || !shape.contains.computed) return config;
  return mapMembers(shape, config, (configured, member, name) => {
    if (!involves(member, "computed")) return configured;
    const before = attributeOf(prior, name);
    if (member.attribute?.computed && configured.kind === "null") {
      return wasRemoved(member, before) ? configured : before;
    }
    return member.nested === undefined ? configured : proposeNested(member.nested, before, configured);
  });
}

/** A prior value that holds what only a user can set came from a configuration that has since dropped it. */
function wasRemoved({ attribute, nested }: Member, prior: Value): boolean {
  return attribute?.optional === true && nested !== undefined && holdsConfiguredValue(nested, prior);
}

function holdsConfiguredValue(nested: Nested, value: Value): boolean {
  const objects = isSingle(nested) ? [value] : Array.from(childrenOf(value), ([, object]) => object);
  return objects.some((object) => {
    if (object.kind !== "object") return false;
    for (const [name, member] of nested.shape.members) {
      const child = attributeOf(object, name);
      if (child.kind === "null") continue;
      if (!member.attribute?.computed || (member.nested && holdsConfiguredValue(member.nested, child))) return true;
    }
    return false;
  });
}

function proposeNested(nested: Nested, prior: Value, config: Value): Value {
  if (isSingle(nested)) return proposeObject(nested.shape, prior, config);
  if (nested.nesting === "set") return proposeSet(nested.shape, prior, config);
  return replaceChildren(config, (configured, selector) => {
    const before = prior.kind === "unknown" ? unknownValue(configured.type) : childAt(prior, selector);
    return proposeObject(nested.shape, before ?? nullValue(configured.type), configured);
  });
}

/** Set elements have no keys, so each is paired with the first unused prior element that it could have produced. */
function proposeSet(shape: Shape, prior: Value, config: Value): Value {
  if (!isSequence(prior) || !shape.contains.computed) return config;
  const unused = new Map<string, Set<Value>>();
  for (const element of prior.elements) {
    const key = configuredPart(shape, element);
    unused.set(key, (unused.get(key) ?? new Set<Value>()).add(element));
  }
  return replaceChildren(config, (configured) => {
    const candidates = unused.get(configuredPart(shape, configured));
    for (const candidate of candidates ?? []) {
      if (!couldProduce(shape, configured, candidate)) continue;
      candidates?.delete(candidate);
      return proposeObject(shape, candidate, configured);
    }
    return configured;
  });
}

function configuredPart(shape: Shape, object: Value): string {
  let key = "";
  for (const [name, member] of shape.members) {
    if (!involves(member, "computed")) key += `${valueKey(attributeOf(object, name))};`;
  }
  return key;
}

function couldProduce(shape: Shape, config: Value, prior: Value): boolean {
  if (config.kind !== "object" || prior.kind !== "object") return sameValue(config, prior);
  for (const [name, member] of shape.members) {
    if (!memberCouldProduce(member, attributeOf(config, name), attributeOf(prior, name))) return false;
  }
  return true;
}

function memberCouldProduce({ attribute, nested }: Member, config: Value, prior: Value): boolean {
  // Inside a set nothing tells which parts of a further set are computed, so it has to be equal as a whole.
  if (config.type.kind === "set") return sameValue(config, prior);
  if (attribute?.computed && config.kind === "null") return true;
  if (nested === undefined) return sameValue(config, prior);
  if (isSingle(nested)) return couldProduce(nested.shape, config, prior);
  if (config.kind !== prior.kind || childCount(config) !== childCount(prior)) return false;
  for (const [selector, element] of childrenOf(config)) {
    const before = childAt(prior, selector);
    if (before === undefined || !couldProduce(nested.shape, element, before)) return false;
  }
  return true;
}
