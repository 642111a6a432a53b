import { containsMark, markPaths, pathsWithMark, sensitiveMark, withMarks } from "../../language/values/marks.js";
import { formatNumber } from "../../language/values/number.js";
import { type Path, pathStartsWith } from "../../language/values/path.js";
import { isMapping, isSequence, type Value } from "../../language/values/value.js";
import type { OutputChange, Plan, ResourceChange } from "../plan/plan.js";
import { objectKey } from "../state/address.js";
import { copiedPaths, quotesSecret } from "../state/masking.js";

export interface Sides {
  readonly before: Value;
  readonly after: Value;
}

function markBoth({ before, after }: Sides, paths: readonly Path[]): Sides {
  return { before: markPaths(before, paths, sensitiveMark), after: markPaths(after, paths, sensitiveMark) };
}

function sensitiveOnEitherSide({ before, after }: Sides): Path[] {
  const paths = pathsWithMark(before, "sensitive");
  return before === after ? paths : paths.concat(pathsWithMark(after, "sensitive"));
}

/** What a masked view hides on both sides: a value that becomes sensitive is often the same as it was. */
export function hiddenPaths(change: ResourceChange): Path[] {
  const paths = sensitiveOnEitherSide(change);
  return paths.concat(copiedPaths(change.address, paths));
}

export function withHiddenMarked(change: ResourceChange): Sides {
  return markBoth(change, hiddenPaths(change));
}

/** For a diff, which itself hides what is sensitive on one side and says that the marks change. */
export function withCopiesMarked(change: ResourceChange): Sides {
  return markBoth(change, copiedPaths(change.address, sensitiveOnEitherSide(change)));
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

export function outputWithHiddenMarked(output: OutputChange): Sides {
  if (!output.beforeSensitive && !output.afterSensitive) return markBoth(output, sensitiveOnEitherSide(output));
  return { before: withMarks(output.before, sensitiveMark), after: withMarks(output.after, sensitiveMark) };
}

/** The keys inside a sensitive value are secret too, so a path stops where it enters one. */
export function visibleReplacePaths(change: ResourceChange): Path[] {
  if (change.replacePaths.length === 0) return [];
  const hidden = hiddenPaths(change).sort((a, b) => a.length - b.length);
  return change.replacePaths.map((path) => hidden.find((prefix) => pathStartsWith(path, prefix)) ?? path);
}

/** The text of each sensitive string and number, or with `all` of every one. */
export function* secretsIn(value: Value, all = false): Generator<string> {
  if (!all && !containsMark(value, "sensitive")) return;
  const sensitive = all || value.marks.sensitive;
  if (value.kind === "string") yield value.value;
  else if (value.kind === "number") yield formatNumber(value.value);
  else if (isSequence(value)) for (const element of value.elements) yield* secretsIn(element, sensitive);
  else if (isMapping(value)) for (const entry of value.entries.values()) yield* secretsIn(entry, sensitive);
}

export function secretsOf({ before, after }: Sides): string[] {
  return [...secretsIn(before), ...secretsIn(after)];
}

/** An identity has no marks, but is made from its object's attributes. Marks it if it repeats a sensitive one. */
export function markIfQuoting(value: Value, change: ResourceChange): Value {
  const secrets = secretsOf(change);
  if (secrets.length === 0) return value;
  return [...secretsIn(value, true)].some((text) => quotesSecret(text, secrets))
    ? withMarks(value, sensitiveMark)
    : value;
}
