/**
 * What a changeset's run gets when it reads another member's outputs.
 *
 * The order of a changeset rests on what its members read before, so it can be wrong: a pull request may add a
 * `terraform_remote_state`. Say that `app` and `network` start together, and `app` then asks for `network`:
 *
 *     the read is recorded and refused  →  app's run is discarded  →  network is planned  →  app is planned again
 *
 * So no plan stands that was made from outputs which the changeset was still going to change.
 */
import { warningAt } from "../../../language/syntax/diagnostic.js";
import { type DiagnosticDocument, toDocument } from "../../../language/syntax/diagnostic-document.js";
import type { SharedOutputs } from "../../../protocol/phase.js";
import { upstreamsOfRuns } from "../../store/readers.js";
import type { BriefRun, RunRecord } from "../../store/run-record.js";
import { getRun } from "../../store/runs.js";
import type { Db, Store } from "../../store/store.js";
import type { Asker } from "../../views/line.js";
import { secretsOf, withSavedPlan } from "../saved-plans.js";

/** Undefined if the run is to read the state's own outputs. */
export async function outputsInChangeset(
  store: Store,
  { id, origin }: RunRecord,
  upstream: string,
): Promise<SharedOutputs | undefined> {
  if (origin.kind !== "changeset") return undefined;
  if (origin.pending.includes(upstream)) return { refusal: `The changeset has yet to deal with "${upstream}".` };
  const [, previewId] = origin.planned.find(([name]) => name === upstream) ?? [];
  if (previewId === undefined) return undefined;
  const secrets = await secretsOf(store, await getRun(store, previewId));
  const asker: Asker = { principalId: `run ${id}`, waitSeconds: 30 };
  const view = { withheld: origin.withheld === true };
  return {
    planned: await withSavedPlan(store, asker, previewId, (plan) => plan.call("plannedOutputs", view, secrets)),
  };
}

/** Those of `read` for which the run came too early. */
export function readTooEarly({ origin }: Pick<BriefRun, "origin">, read: readonly string[]): string[] {
  return origin.kind === "changeset" ? read.filter((name) => origin.pending.includes(name)) : [];
}

/** The warning with which to discard a run that came too early. Undefined for any other. */
export async function cameTooEarly(db: Db, run: RunRecord): Promise<DiagnosticDocument | undefined> {
  if (run.origin.kind !== "changeset" || run.origin.pending.length === 0) return undefined;
  const early = readTooEarly(run, (await upstreamsOfRuns(db, [run.id])).get(run.id) ?? []);
  if (early.length === 0) return undefined;
  const detail = `It reads the outputs of ${early.join(", ")}, which its changeset may change. Another run takes its place.`;
  return toDocument(warningAt(undefined, "plan_out_of_date", "The plan came before its upstream's", detail));
}
