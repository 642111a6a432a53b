import type { BlockSchema } from "../../language/expressions/schema.js";
import { type Path, type PathStep, stepSelector } from "../../language/values/path.js";
import { normalizeText, sortedByKey } from "../../language/values/text.js";
import { nullValue, orderedMapValue, type Value } from "../../language/values/value.js";
import { childAt } from "../../language/values/walk.js";
import { type Shape, shapeOf } from "./shape.js";
import { mapMembers, mapObjects, mapOrObject, replaceChildren } from "./traverse.js";

export type IgnoredChanges = readonly Path[] | "all";

/** The configuration with prior values in the ignored places. Without a prior object nothing is ignored. */
export function applyIgnoreChanges(block: BlockSchema, prior: Value, config: Value, ignored: IgnoredChanges): Value {
  if (ignored === "all" && prior.kind !== "null") return asConfiguration(shapeOf(block), prior);
  return restoreIgnored(prior, config, ignored);
}

/** The same for the plan of a provider on the legacy SDK, which may have changed ignored values again. */
export function restoreIgnored(prior: Value, value: Value, ignored: IgnoredChanges): Value {
  if (prior.kind === "null") return value;
  if (ignored === "all") return prior;
  return ignored.reduce((result, path) => restore(prior, result, path), value);
}

/** Providers refuse a configuration that sets what only they compute. The proposal brings those values back. */
function asConfiguration(shape: Shape, object: Value): Value {
  if (!shape.contains.computed) return object;
  return mapMembers(shape, object, (value, { attribute, nested }) => {
    if (attribute?.computed && !attribute.optional) return nullValue(value.type);
    return nested === undefined ? value : mapObjects(nested, value, (inner) => asConfiguration(nested.shape, inner));
  });
}

/** A path that leads nowhere on either side ignores nothing, except that a map's key may come and go. */
function restore(prior: Value, value: Value, path: Path): Value {
  const [step, ...rest] = path;
  if (step === undefined) return prior;
  if (step.kind === "key" && rest.length === 0) return restoreKey(prior, value, normalizeText(step.key));
  const before = follow(prior, step);
  if (before === undefined || follow(value, step) === undefined) return value;
  return replaceChildren(value, (child, key) => (key === stepSelector(step) ? restore(before, child, rest) : child));
}

/** Unlike in expressions, `.a` does not reach into a map here, nor `["a"]` into an object. */
function follow(value: Value, step: PathStep): Value | undefined {
  const applies =
    step.kind === "index"
      ? value.kind === "list" || value.kind === "tuple"
      : value.kind === (step.kind === "key" ? "map" : "object");
  return applies ? childAt(value, stepSelector(step)) : undefined;
}

function restoreKey(prior: Value, value: Value, key: string): Value {
  // The reference implementations ignore the whole of anything else that a final key is applied to.
  if (value.type.kind !== "map") return prior;
  const before = childAt(prior, key);
  if (value.kind === "unknown" || before === childAt(value, key)) return value;
  const entries = new Map(value.kind === "map" ? value.entries : []);
  if (before === undefined) entries.delete(key);
  else entries.set(key, before);
  return entries.size === 0 ? orderedMapValue(value.type.element, entries) : mapOrObject(sortedByKey(entries));
}
