import type { BlockSchema } from "../../language/expressions/schema.js";
import { knownEquality } from "../../language/values/equality.js";
import { type Path, pathKey, stepSelector } from "../../language/values/path.js";
import { dynamicNull, dynamicValue, type Value } from "../../language/values/value.js";
import { childAt } from "../../language/values/walk.js";
import type { Problem } from "./problem.js";
import { flaggedPrefix, shapeOf } from "./shape.js";

export interface Replacement {
  readonly paths: readonly Path[];
  readonly problems: readonly Problem[];
}

/** Of the paths that a provider says force a replacement, those that change. Providers also list ones that do not. */
export function filterRequiresReplace(
  block: BlockSchema,
  prior: Value,
  planned: Value,
  candidates: readonly Path[],
): Replacement {
  const paths = new Map<string, Path>();
  const problems: Problem[] = [];
  if (prior.kind !== "null") {
    for (const path of candidates) {
      const before = valueAt(prior, path);
      const after = valueAt(planned, path);
      if (before === undefined && after === undefined) {
        problems.push({ path, message: "is said to force a replacement, but does not exist" });
      } else if (
        knownEquality(after ?? dynamicNull, before ?? dynamicNull) !== true ||
        // A write-only attribute is null on both sides, so only the provider can tell.
        flaggedPrefix(shapeOf(block), path, "writeOnly") !== undefined
      ) {
        paths.set(pathKey(path), path);
      }
    }
  }
  return { paths: [...paths.values()], problems };
}

function valueAt(root: Value, path: Path): Value | undefined {
  let value: Value | undefined = root;
  for (const step of path) {
    if (value.kind === "unknown") return dynamicValue;
    // An element of a set has no name, so the set stands for it.
    if (value.kind === "set") return value;
    value = childAt(value, stepSelector(step));
    if (value === undefined) return undefined;
  }
  return value;
}
