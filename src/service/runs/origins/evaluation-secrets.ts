/**
 * Chooses the secrets that an evaluation's runner is told to hide.
 *
 * It runs on the pool that plans, beside the providers of whoever asks. That pool must never get an apply-only
 * variable, nor a retired secret, which may have been one. So it is told of those only where the state or the plan that
 * it is given holds them anyway. The service itself looks for the rest in the answer.
 */

import { decodeVersion } from "../../state/documents.js";
import { secretTexts } from "../../state/views.js";
import type { Store } from "../../store/store.js";
import { searchableTexts } from "../../store/variable-texts.js";
import { variablesOfWorkspace } from "../../store/variables.js";
import type { Workspace } from "../../store/workspaces.js";
import { withDecoded } from "../../views/decoded.js";
import type { Asker } from "../../views/line.js";
import { ifPlanKept, withSavedPlan } from "../saved-plans.js";

export interface EvaluationSecrets {
  readonly told: readonly string[];
  readonly withheld: readonly string[];
}

/** The runner is given `version` of the state, and the plan of the run `runId` if that is still kept. */
export async function evaluationSecrets(
  store: Store,
  asker: Asker,
  workspace: Workspace,
  { version, runId }: { readonly version: number; readonly runId: string | undefined },
): Promise<EvaluationSecrets> {
  const variables = await variablesOfWorkspace(store, workspace.id, workspace.name);
  const told = new Set(
    variables.filter(({ sensitive, applyOnly }) => sensitive && !applyOnly).flatMap(searchableTexts),
  );
  const others = (await secretTexts(store, workspace)).filter((secret) => !told.has(secret));
  if (others.length > 0 && version > 0) {
    const state = decodeVersion(store, asker, workspace, version);
    for (const secret of await withDecoded(state, (reader) => reader.call("quoted", others))) told.add(secret);
  }
  if (others.length > 0 && runId !== undefined) {
    const inPlan = await ifPlanKept(withSavedPlan(store, asker, runId, (plan) => plan.call("quoted", others)));
    for (const secret of inPlan ?? []) told.add(secret);
  }
  return { told: [...told], withheld: others.filter((secret) => !told.has(secret)) };
}
