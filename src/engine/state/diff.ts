import {
  isJsonArray,
  isJsonObject,
  type Json,
  type JsonInput,
  parseJson,
  stringifyJson,
} from "../../language/values/json.js";
import { attributeStep, formatPath, indexStep, keyStep, type Path } from "../../language/values/path.js";
import { compareText } from "../../language/values/text.js";
import { compareInstances, formatInstance, formatProvider } from "./address.js";
import { inChunks, jsonArray } from "./chunks.js";
import { type PathTree, pathTree, type View } from "./masking.js";
import type { State, StoredObject, StoredOutput } from "./state.js";
import {
  isCovered,
  isSensitiveOutput,
  maskJson,
  readAttributes,
  sensitivePathsOf,
  sensitiveShape,
  treeBelow,
} from "./stored-values.js";

/** `before` or `after` is absent where there was nothing. */
export type ValueChange = {
  readonly before: Json | undefined;
  readonly after: Json | undefined;
  /** Whether either side is or holds a sensitive value. */
  readonly sensitive: boolean;
  /** For a side that is masked only in part: its shape, with true at each part that is null because it is hidden. */
  readonly beforeHidden?: Json | undefined;
  readonly afterHidden?: Json | undefined;
};

/**
 * `{"resources": [{address, deposed?, action, tainted?, attributes: [{path, ...ValueChange}], metadata}], "outputs":
 * [{name, action, ...ValueChange}]}`. What is equal in both states is left out, so a caller may drop it too.
 */
export function writeStateDiff(before: State, after: State, view: View): Iterable<string> {
  return inChunks(diffPieces(before, after, view));
}

function* diffPieces(before: State, after: State, view: View): Generator<string> {
  yield '{"resources":';
  yield* jsonArray(objectChanges(before, after, view), stringifyJson);
  yield ',"outputs":';
  yield* jsonArray(outputChanges(before.outputs, after.outputs, view), stringifyJson);
  yield "}";
}

function actionOf(before: unknown, after: unknown): string {
  if (before === undefined) return "added";
  return after === undefined ? "removed" : "changed";
}

function* objectChanges(before: State, after: State, view: View): Generator<JsonInput> {
  const all = [...new Map([...before.objects, ...after.objects])];
  all.sort(([, a], [, b]) => compareInstances(a.address, b.address) || compareText(a.deposed ?? "", b.deposed ?? ""));
  for (const [key, { address, deposed }] of all) {
    const [old, now] = [before.objects.get(key), after.objects.get(key)];
    const attributes =
      old?.attributes.json !== undefined && old.attributes.json === now?.attributes.json
        ? []
        : attributeChanges(old, now, view);
    const metadata = old && now ? changedMetadata(old, now) : [];
    if (old && now && attributes.length === 0 && metadata.length === 0) continue;
    const tainted = now?.tainted || undefined;
    yield { address: formatInstance(address), deposed, action: actionOf(old, now), tainted, attributes, metadata };
  }
}

/** By their names in a state file. Only the names are reported, since private data and identities can hold secrets. */
const METADATA: Readonly<Record<string, (object: StoredObject) => string | number | boolean>> = {
  provider: (object) => formatProvider(object.provider),
  status: (object) => object.tainted,
  schema_version: (object) => object.attributes.version,
  sensitive_attributes: (object) =>
    object.sensitivePaths
      .map((path) => formatPath(path))
      .sort()
      .join("\n"),
  identity: (object) => object.identity?.json ?? "",
  private: (object) => object.private,
  dependencies: (object) => object.dependencies.toSorted().join("\n"),
  create_before_destroy: (object) => object.createBeforeDestroy,
  skip_destroy: (object) => object.skipDestroy ?? false,
  unknown_fields: (object) => JSON.stringify(object.unknownFields ?? null),
};

export function changedMetadata(before: StoredObject, after: StoredObject): string[] {
  return Object.entries(METADATA)
    .filter(([, read]) => read(before) !== read(after))
    .map(([name]) => name);
}

export type AttributeChange = ValueChange & { readonly path: string };

/** `alsoSensitive` are paths to treat as sensitive though neither side does. */
export function attributeChanges(
  before: StoredObject | undefined,
  after: StoredObject | undefined,
  view: View,
  alsoSensitive: readonly Path[] = [],
): AttributeChange[] {
  const [old, now] = [before, after].map((object) =>
    object ? readAttributes(object.attributes) : new Map<string, Json>(),
  );
  // A value that is sensitive in one state is hidden in both.
  const tree = pathTree(
    [
      before && old ? sensitivePathsOf(before, old, view) : [],
      after && now ? sensitivePathsOf(after, now, view) : [],
      alsoSensitive,
    ].flat(),
  );
  const changes: AttributeChange[] = [];
  const visit = (left: Json | undefined, right: Json | undefined, path: Path, paths: PathTree | undefined): void => {
    const covered = isCovered(left ?? null, paths) || isCovered(right ?? null, paths);
    if (!covered && isJsonObject(left) && isJsonObject(right)) {
      for (const key of [...new Set([...left.keys(), ...right.keys()])].sort(compareText)) {
        const step = /^[A-Za-z_][\w-]*$/.test(key) ? attributeStep(key) : keyStep(key);
        visit(left.get(key), right.get(key), [...path, step], treeBelow(paths, key));
      }
    } else if (!covered && isJsonArray(left) && isJsonArray(right) && left.length === right.length) {
      for (const [index, element] of left.entries()) {
        visit(element, right[index], [...path, indexStep(index)], treeBelow(paths, index));
      }
    } else if (stringifyJson(left ?? null) !== stringifyJson(right ?? null)) {
      changes.push({ path: formatPath(path), ...valueChange(left, right, covered ? pathTree([[]]) : paths, view) });
    }
  };
  visit(old, now, [], tree);
  return changes;
}

function valueChange(
  before: Json | undefined,
  after: Json | undefined,
  paths: PathTree | undefined,
  view: View,
): ValueChange {
  const show = (json: Json | undefined): Json | undefined =>
    json === undefined || view.reveal ? json : maskJson(json, paths);
  const hiddenIn = (json: Json | undefined): Json | undefined => {
    const shape = json === undefined || view.reveal || paths === undefined ? false : sensitiveShape(json, paths);
    return typeof shape === "boolean" ? undefined : shape;
  };
  return {
    before: show(before),
    after: show(after),
    sensitive: paths !== undefined,
    beforeHidden: hiddenIn(before),
    afterHidden: hiddenIn(after),
  };
}

function* outputChanges(
  before: readonly StoredOutput[],
  after: readonly StoredOutput[],
  view: View,
): Generator<JsonInput> {
  const byName = (outputs: readonly StoredOutput[]): Map<string, StoredOutput> =>
    new Map(outputs.map((output) => [output.name, output]));
  const [olds, nows] = [byName(before), byName(after)];
  for (const name of [...new Set([...olds.keys(), ...nows.keys()])].sort(compareText)) {
    const [old, now] = [olds.get(name), nows.get(name)];
    if (old?.valueJson === now?.valueJson && old?.typeJson === now?.typeJson && old?.sensitive === now?.sensitive) {
      continue;
    }
    const paths = [old, now].some((output) => output && isSensitiveOutput(output, view)) ? pathTree([[]]) : undefined;
    yield {
      name,
      action: actionOf(old, now),
      ...valueChange(old && parseJson(old.valueJson), now && parseJson(now.valueJson), paths, view),
    };
  }
}
