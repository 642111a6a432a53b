import { containsMark, maskedMark, unmarkDeep, withMarks } from "../../language/values/marks.js";
import { dynamicNull, dynamicValue } from "../../language/values/value.js";
import type { WorkspaceOutputs } from "../../providers/builtin/remote-state/backend.js";
import type { Plan } from "./plan.js";
import { decodeValues, encodeValues } from "./value-text.js";

/** The outputs that a state would have after a plan's apply. Parts of them may be unknown. */
export interface PlannedOutputs {
  readonly names: readonly (readonly [name: string, sensitive: boolean])[];
  /** From `encodeValues`, in the order of `names`. */
  readonly values: string;
}

/** With `withheld`, every output that changes is unknown. Each has the marks that it would have as a stored output. */
export function plannedOutputs({ outputChanges }: Plan, { withheld }: { readonly withheld: boolean }): PlannedOutputs {
  const kept = outputChanges.filter(({ after }) => after.kind !== "null");
  const values = kept.map(({ action, after }) => {
    const value = withheld && action !== "no-op" ? dynamicValue : unmarkDeep(after);
    return containsMark(after, "masked") ? withMarks(value, maskedMark) : value;
  });
  return { names: kept.map(({ name, afterSensitive }) => [name, afterSensitive]), values: encodeValues(values) };
}

export function readPlannedOutputs({ names, values }: PlannedOutputs): WorkspaceOutputs {
  const decoded = decodeValues(values);
  return new Map(names.map(([name, sensitive], at) => [name, { value: decoded[at] ?? dynamicNull, sensitive }]));
}
