import type { DiagnosticDocument } from "../../language/syntax/diagnostic-document.js";
import { nextHeader, publish } from "../state/publish.js";
import { raiseDoubts } from "../store/doubts.js";
import { draftHasChanges } from "../store/revision-writes.js";
import { moveRun } from "../store/run-moves.js";
import type { RunOutcome, RunRecord, RunStatus } from "../store/run-record.js";
import { type StateRecord, setLastApplied } from "../store/states.js";
import type { Transaction } from "../store/store.js";

/** A phase repeats the warnings of the one before, and each is kept once. */
export function withDiagnostics(outcome: RunOutcome, added: readonly DiagnosticDocument[]): RunOutcome {
  const known = new Set(outcome.diagnostics.map((diagnostic) => JSON.stringify(diagnostic)));
  const fresh = added.filter((diagnostic) => !known.has(JSON.stringify(diagnostic)));
  return { ...outcome, diagnostics: [...outcome.diagnostics, ...fresh] };
}

/**
 * Ends a run for good, whoever does it. An apply's journal becomes a version, if it changed anything or left anything
 * in doubt. The caller holds the state and the run.
 */
export async function endRun(
  tx: Transaction,
  state: StateRecord,
  run: RunRecord,
  status: RunStatus,
  outcome: RunOutcome = run.outcome,
): Promise<RunRecord> {
  if (run.status !== "applying") return moveRun(tx, run.id, { status, final: true, outcome });

  const inDoubt = await raiseDoubts(tx, run);
  const draft = { stateId: state.id, version: state.version + 1 };
  const changed = inDoubt.length > 0 || (await draftHasChanges(tx, draft));
  if (changed) {
    const createdBy = run.approvedBy ?? run.createdBy;
    await publish(tx, state, await nextHeader(tx, state), { cause: "apply", runId: run.id, createdBy });
  }
  if (changed || status === "applied") await setLastApplied(tx, state.id, run.id);
  const publishedVersion = changed ? draft.version : undefined;
  return moveRun(tx, run.id, { status, final: true, outcome: { ...outcome, inDoubt }, publishedVersion });
}
