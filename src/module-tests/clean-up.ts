import { operationOf } from "../engine/config/actions.js";
import type { Configuration } from "../engine/config/configuration.js";
import { apply, plan } from "../engine/engine.js";
import { appendDiagnostics, type Diagnostic } from "../language/syntax/diagnostic.js";
import type { PreparedRun } from "./prepare.js";
import { remainingObjects } from "./results.js";
import { isReal, type ScratchState } from "./scratch-state.js";

export interface AppliedRun {
  readonly prepared: PreparedRun;
  readonly scratch: ScratchState;
}

/**
 * Destroys each state with the last run that applied to it, the latest first. Real objects that this run only mocked
 * fall to the last one that had their real provider. Gives the errors.
 */
export async function cleanUp(applied: readonly AppliedRun[]): Promise<Diagnostic[]> {
  const diagnostics: Diagnostic[] = [];
  const tried = new Map<ScratchState, Set<string>>();
  for (const { prepared, scratch } of applied.toReversed()) {
    const earlier = tried.get(scratch);
    const due = scratch.real.filter(
      ({ key, object }) => object && isReal(object, prepared.mocks) && !earlier?.has(key),
    );
    tried.set(scratch, new Set([...(earlier ?? []), ...due.map(({ key }) => key)]));
    if (due.length > 0 || (!earlier && provisionsOnDestroy(prepared.environment.configuration))) {
      appendDiagnostics(diagnostics, await destroy(prepared, scratch));
    }
  }
  const remaining = [...tried.keys()].flatMap(({ real }) => real);
  if (remaining.length > 0) diagnostics.push(remainingObjects(remaining));
  return diagnostics.filter(({ severity }) => severity === "error");
}

function provisionsOnDestroy({ modules }: Configuration): boolean {
  return modules.some(({ module }) =>
    [...module.resources.values()].some(
      ({ provisioners, actionTriggers }) =>
        provisioners.some(({ when }) => when === "destroy") ||
        actionTriggers.some(({ events }) => events.map(operationOf).includes("delete")),
    ),
  );
}

async function destroy(
  { inputs, mocks, ...prepared }: PreparedRun,
  scratch: ScratchState,
): Promise<readonly Diagnostic[]> {
  // A canceled test still cleans up after itself.
  const environment = { ...prepared.environment, signal: new AbortController().signal };
  const everything = { targets: [], excludes: [], replace: [], refresh: true, forget: false };
  const planned = await plan(environment, { ...everything, mode: "destroy", state: scratch.seenWith(mocks), inputs });
  if (!planned.plan) return planned.diagnostics;
  const observer = scratch.journal(planned.plan, mocks);
  const { state, diagnostics } = await apply({ ...environment, observer }, { plan: planned.plan, inputs });
  scratch.latest = state;
  return diagnostics;
}
