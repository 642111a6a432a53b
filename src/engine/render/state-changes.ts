import { metadataRemarks } from "../../base/metadata-remarks.js";
import { isJsonArray, isJsonObject, type Json, parseJson, stringifyJson } from "../../language/values/json.js";
import { formatInstance, formatModule, objectKey } from "../state/address.js";
import { type ValueChange, writeStateDiff } from "../state/diff.js";
import type { State, StoredObject, StoredOutput } from "../state/state.js";
import { type ChangeQuery, type DiffLine, diffLine, type ListedChange } from "./change-list.js";
import { subjectOf } from "./explain.js";
import { escapeControls } from "./lines.js";
import { shownSides, UNCOMPARED_NOTE, valueChangeOf } from "./shown-sides.js";
import { holdsLines, storedLines } from "./stored-lines.js";

// The differences of two states in the form of a plan's changes. They are read from the diff document, which alone
// decides what is masked.

const OUTCOMES = { create: "was added", update: "changed", delete: "was removed" } as const;

function membersOf(json: Json | undefined, name: string): readonly Json[] {
  const list = isJsonObject(json) ? json.get(name) : undefined;
  return isJsonArray(list) ? list : [];
}

function compare(before: Partial<State>, after: Partial<State>, query: ChangeQuery): Json {
  const empty: State = { objects: new Map(), outputs: [], checks: [] };
  return parseJson([...writeStateDiff({ ...empty, ...before }, { ...empty, ...after }, query)].join(""));
}

function stateOf(object: StoredObject | undefined): Partial<State> {
  return object ? { objects: new Map([[objectKey(object.address, object.deposed), object]]) } : {};
}

/** At least one side exists. */
export function describeObjectChange(
  { before, after }: { readonly before: StoredObject | undefined; readonly after: StoredObject | undefined },
  query: ChangeQuery,
): ListedChange {
  const object = after ?? before;
  if (object === undefined) throw new RangeError("The object is in neither state.");
  const action = before === undefined ? "create" : after === undefined ? "delete" : "update";
  const [difference] = membersOf(compare(stateOf(before), stateOf(after), query), "resources");
  return {
    ...listed(formatInstance(object.address), subjectOf(object), action),
    module: formatModule(object.address.module),
    deposed: object.deposed,
    tainted: after?.tainted || undefined,
    reasons: metadataRemarks(membersOf(difference, "metadata").map(String), object.tainted),
    lines: membersOf(difference, "attributes").flatMap((attribute) => valueLines(attribute, "path", query)),
  };
}

export function describeOutputChanges(
  before: readonly StoredOutput[],
  after: readonly StoredOutput[],
  query: ChangeQuery,
): ListedChange[] {
  return membersOf(compare({ outputs: before }, { outputs: after }, query), "outputs")
    .filter(isJsonObject)
    .map((output) => {
      const address = `output.${output.get("name")}`;
      const action = output.has("before") ? (output.has("after") ? "update" : "delete") : "create";
      return { ...listed(address, address, action), action: "output", lines: valueLines(output, "name", query) };
    });
}

function listed(address: string, subject: string, action: keyof typeof OUTCOMES): ListedChange {
  return {
    address,
    module: "",
    action,
    plannedAction: action,
    destructive: false,
    imported: false,
    headline: escapeControls(`${subject} ${OUTCOMES[action]}`),
    reasons: [],
    forcesReplacement: [],
    lines: [],
  };
}

function valueLines(change: Json, labelMember: string, { reveal, diff }: ChangeQuery): DiffLine[] {
  if (!diff || !isJsonObject(change)) return [];
  return valueChangeLines(String(change.get(labelMember)), valueChangeOf(change), reveal);
}

/** The sides are masked already, unless they are revealed. */
export function valueChangeLines(label: string, change: ValueChange, reveal: boolean): DiffLine[] {
  const { before, after, uncompared } = shownSides(change, { reveal });
  if (holdsLines(before) || holdsLines(after)) {
    const lines = storedLines(label, before, after).map(diffLine);
    return uncompared ? [...lines, { kind: "note", text: UNCOMPARED_NOTE }] : lines;
  }
  const line = (kind: DiffLine["kind"], value: Json | undefined): DiffLine[] =>
    value === undefined ? [] : [{ kind, text: escapeControls(`${label} = ${stringifyJson(value)}`) }];
  return [...line("remove", before), ...line("add", after)];
}
