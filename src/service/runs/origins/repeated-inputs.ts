import { isLogVariable } from "../../../base/log-variables.js";
import { errorAt } from "../../../language/syntax/diagnostic.js";
import type { DiagnosticDocument } from "../../../language/syntax/diagnostic-document.js";
import { toDocument } from "../../../language/syntax/diagnostic-document.js";
import { inputSetBy } from "../../../protocol/input-names.js";
import {
  type InputVariable,
  inputNames,
  type RunInputs,
  type RunRecord,
  type Trigger,
} from "../../store/run-record.js";
import type { Store } from "../../store/store.js";
import { variablesOfWorkspace } from "../../store/variables.js";
import { getWorkspace } from "../../store/workspaces.js";
import type { Asker } from "../../views/line.js";
import type { PlannedVariable } from "../../views/plan-reader.js";
import { ifPlanKept, plannedVariables } from "../saved-plans.js";

export interface RepeatedInputs {
  readonly variables: readonly InputVariable[];
  /** Set if something is gone, without which the plan could differ for no other reason. */
  readonly problem: DiagnosticDocument | undefined;
}

/**
 * The variables for planning an applied run's configuration again. Its own inputs were erased when it ended, but its
 * plan has the values that are not ephemeral. A drift check takes the other values from there too, so that a stored
 * variable that awaits its apply is no drift. Sensitive ones are read anew, since credentials are rotated.
 */
export async function repeatedInputs(store: Store, applied: RunRecord, kind: Trigger["kind"]): Promise<RepeatedInputs> {
  const planned = await variablesOfPlan(store, scheduler, applied);
  const { variables, missing } = await keptInputs(store, applied, planned, kind, { variables: [], env: [] });
  return { variables, problem: missing.length === 0 ? undefined : inputsAreGone(applied, missing) };
}

/** The same for a run that is given some inputs anew, which are then neither taken nor missed. */
export async function keptInputs(
  store: Store,
  applied: RunRecord,
  planned: PlannedVariables | undefined,
  kind: Trigger["kind"] | "rerun",
  given: RunInputs,
): Promise<{ readonly variables: readonly InputVariable[]; readonly missing: readonly string[] }> {
  const { id } = await getWorkspace(store, applied.workspace);
  const usable = (await variablesOfWorkspace(store, id, applied.workspace)).filter(({ applyOnly }) => !applyOnly);
  const env = usable.filter(({ kind }) => kind === "env");
  const storedEnv = new Set(env.map(({ key }) => key));
  const setByEnv = new Map(env.map((variable) => [inputSetBy(variable.key), variable]));
  const storedInputs = new Set(usable.flatMap(({ kind, key }) => (kind === "input" ? [key] : [])));

  const [had, fresh] = [applied.options.ownInputs, inputNames(given)];
  const own = {
    variables: had.variables.filter((name) => !fresh.variables.includes(name)),
    env: had.env.filter((name) => !fresh.env.includes(name) && !fresh.variables.includes(inputSetBy(name) ?? "")),
    providerInputs: had.providerInputs && !fresh.providerInputs,
  };
  // A stored input variable wins over `TF_VAR_`. So did a stored secret that has been deleted since.
  const lostToStored = (name: string): boolean =>
    storedInputs.has(name) || (applied.outcome.sensitiveVariables.includes(name) && !setByEnv.get(name)?.sensitive);
  const fromEnv = own.env.flatMap((name) => inputSetBy(name) ?? []);
  const ownNames = new Set([...own.variables, ...fromEnv.filter((name) => !lostToStored(name))]);

  const variables = [...(planned ?? [])].flatMap(([name, { json, sensitive }]): InputVariable[] =>
    json !== undefined && (ownNames.has(name) || (kind === "drift" && !sensitive))
      ? [
          {
            name,
            format: "json",
            text: json,
            ...(applied.outcome.sensitiveVariables.includes(name) && { sensitive: true }),
          },
        ]
      : [],
  );
  // What a plan lacks is ephemeral, and a stored value may stand in for it. Without a plan, it could be any variable. The
  // service's own runs then go on with what is stored, but whoever asks for a rerun can be told.
  const mayUseStored = planned !== undefined || kind !== "rerun";
  const missing = [
    ...[...ownNames]
      .filter((name) => !planned?.has(name) && !(mayUseStored && (storedInputs.has(name) || setByEnv.has(name))))
      .map((name) => `the variable "${name}"`),
    ...[...new Set(own.env)]
      .filter((name) => inputSetBy(name) === undefined && !storedEnv.has(name) && !isLogVariable(name))
      .map((name) => `the environment variable "${name}"`),
    ...(own.providerInputs ? ['"providerInputs"'] : []),
  ];
  return { variables, missing };
}

/** It asks for a thread as a token would. What it is refused is still due, so it asks again in its next round. */
const scheduler: Asker = { principalId: "scheduler", waitSeconds: 30 };

type PlannedVariables = ReadonlyMap<string, PlannedVariable>;

/** Undefined if the run made no plan, or retention has removed it. */
export function variablesOfPlan(store: Store, asker: Asker, run: RunRecord): Promise<PlannedVariables | undefined> {
  return ifPlanKept(plannedVariables(store, asker, run.id));
}

function inputsAreGone(applied: RunRecord, missing: readonly string[]): DiagnosticDocument {
  const detail =
    `The run ${applied.id} was planned with inputs of its own that are not kept: ${missing.join(", ")}. A plan ` +
    "without them could show changes that are not real. Store each as a variable of the workspace, or apply a run " +
    "that does without it.";
  return toDocument(errorAt(undefined, "inputs_not_kept", "The last apply cannot be repeated", detail));
}
