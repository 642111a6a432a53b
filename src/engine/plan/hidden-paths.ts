// Where a masked view of a plan hides the values of a change.
import { pathsWithMark } from "../../language/values/marks.js";
import type { Path } from "../../language/values/path.js";
import { copiedPaths } from "../state/masking.js";
import type { ResourceChange } from "./plan.js";

export function onEitherSide(
  { before, after }: Pick<ResourceChange, "before" | "after">,
  kind: "sensitive" | "masked",
): Path[] {
  const paths = pathsWithMark(before, kind);
  return before === after ? paths : paths.concat(pathsWithMark(after, kind));
}

/** What a masked view hides that is not sensitive on either side. */
export function alsoHidden(change: ResourceChange): Path[] {
  return onEitherSide(change, "masked").concat(copiedPaths(change.address, onEitherSide(change, "sensitive")));
}

/** What a masked view hides on both sides: a value that becomes sensitive is often the same as it was. */
export function hiddenPaths(change: ResourceChange): Path[] {
  return onEitherSide(change, "sensitive").concat(alsoHidden(change));
}
