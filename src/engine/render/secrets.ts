import {
  containsMark,
  isMasked,
  markPaths,
  noMarks,
  pathsWithMark,
  sensitiveMark,
  withMarks,
} from "../../language/values/marks.js";
import { formatNumber } from "../../language/values/number.js";
import { type Path, pathStartsWith } from "../../language/values/path.js";
import { isMapping, isSequence, type Value } from "../../language/values/value.js";
import { childAt } from "../../language/values/walk.js";
import { alsoHidden, hiddenPaths, onEitherSide } from "../plan/hidden-paths.js";
import type { OutputChange, Plan, ResourceChange } from "../plan/plan.js";
import { objectKey } from "../state/address.js";
import type { View } from "../state/masking.js";
import { quotesSecret } from "../state/secret-texts.js";

export interface Sides {
  readonly before: Value;
  readonly after: Value;
}

function markBoth({ before, after }: Sides, paths: readonly Path[]): Sides {
  return { before: markPaths(before, paths, sensitiveMark), after: markPaths(after, paths, sensitiveMark) };
}

export function withHiddenMarked(change: ResourceChange): Sides {
  return markBoth(change, hiddenPaths(change));
}

/** For a diff, which itself hides what is sensitive on one side and says that the marks change. */
export function withMasksMarked(change: ResourceChange): Sides {
  return markBoth(change, alsoHidden(change));
}

/** Drift repeats the old value of an object's change, so it hides whatever that change does. */
export function maskableDrift({ drift, changes }: Plan): readonly ResourceChange[] {
  if (drift.length === 0) return drift;
  const planned = new Map(changes.map((change) => [objectKey(change.address, change.deposed), change]));
  return drift.map((drifted) => {
    const change = planned.get(objectKey(drifted.address, drifted.deposed));
    return change === undefined ? drifted : { ...drifted, ...markBoth(drifted, hiddenPaths(change)) };
  });
}

/** A masked view reports an output as sensitive if any part of it is masked, as the views of the state do. */
export function outputInView(output: OutputChange, { reveal }: View): OutputChange {
  const masked = !reveal && (containsMark(output.before, "masked") || containsMark(output.after, "masked"));
  return masked ? { ...output, beforeSensitive: true, afterSensitive: true } : output;
}

export function outputWithHiddenMarked(output: OutputChange): Sides {
  if (!output.beforeSensitive && !output.afterSensitive) return markBoth(output, onEitherSide(output, "sensitive"));
  return { before: withMarks(output.before, sensitiveMark), after: withMarks(output.after, sensitiveMark) };
}

/** With a sensitive mark wherever it is masked, which is all that the writers of values look for. */
export function masksAsSensitive(value: Value): Value {
  return markPaths(value, pathsWithMark(value, "masked"), sensitiveMark);
}

/** The keys inside a sensitive value are secret too, so a path stops where it enters one. */
export function visibleReplacePaths(change: ResourceChange): Path[] {
  if (change.replacePaths.length === 0) return [];
  const hidden = hiddenPaths(change).sort((a, b) => a.length - b.length);
  return change.replacePaths.map((path) => hidden.find((prefix) => pathStartsWith(path, prefix)) ?? path);
}

/** The text of each sensitive or masked string and number, or with `all` of every one. */
export function* secretsIn(value: Value, all = false): Generator<string> {
  if (!all && !containsMark(value, "sensitive") && !containsMark(value, "masked")) return;
  const sensitive = all || value.marks.sensitive || isMasked(value.marks);
  if (value.kind === "string") yield value.value;
  else if (value.kind === "number") yield formatNumber(value.value);
  else if (isSequence(value)) for (const element of value.elements) yield* secretsIn(element, sensitive);
  else if (isMapping(value)) for (const entry of value.entries.values()) yield* secretsIn(entry, sensitive);
}

export function secretsOf({ before, after }: Sides): string[] {
  return [...secretsIn(before), ...secretsIn(after)];
}

/** An identity has no marks, but is made from its object's attributes. Marks it if it may repeat a secret one. */
export function markIfQuoting(value: Value, change: ResourceChange): Value {
  if (isMasked(childAt(change.before, "id")?.marks ?? noMarks)) return withMarks(value, sensitiveMark);
  const secrets = secretsOf(change);
  if (secrets.length === 0) return value;
  return [...secretsIn(value, true)].some((text) => quotesSecret(text, secrets))
    ? withMarks(value, sensitiveMark)
    : value;
}
