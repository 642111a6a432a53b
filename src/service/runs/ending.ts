import { hasTargetsOrExcludes } from "../../engine/run-options.js";
import { warningAt } from "../../language/syntax/diagnostic.js";
import { type DiagnosticDocument, toDocument } from "../../language/syntax/diagnostic-document.js";
import { boundDiagnostic } from "../../protocol/diagnostic-bounds.js";
import { firstWithin } from "../../protocol/sizes.js";
import { rememberBackend } from "../backends/applied-backend.js";
import { nextHeader, publish } from "../state/publish.js";
import { raiseDoubts } from "../store/doubts.js";
import { inheritOtherReads, keepEarlierReads } from "../store/output-reads.js";
import { nextVersionHasChanges } from "../store/revision-writes.js";
import type { OperationInDoubt, RunOutcome, RunRecord } from "../store/run-record.js";
import { type StateRecord, setLastApplied } from "../store/states.js";
import type { Transaction } from "../store/store.js";
import { moveRun, type UngatedStatus } from "./lifecycle.js";
import { auditEndOfApply } from "./rules/audit.js";
import { testOutcome } from "./tests.js";

/** For the lists of objects in an outcome. The routes of doubts and of test results have them whole. */
const mostListBytes = 1024 * 1024;

/** A phase repeats the warnings of the one before, and each is kept once. */
export function withDiagnostics(outcome: RunOutcome, added: readonly DiagnosticDocument[]): RunOutcome {
  const known = new Set(outcome.diagnostics.map(identityOf));
  const fresh = added.filter((diagnostic) => !known.has(identityOf(diagnostic)));
  return { ...outcome, diagnostics: [...outcome.diagnostics, ...fresh.map(boundDiagnostic)] };
}

/** Without the code, which the warnings of a plan that an earlier release made do not have. */
function identityOf({ severity, summary, detail, address, range }: DiagnosticDocument): string {
  return JSON.stringify([severity, summary, detail, address, range]);
}

/**
 * Ends a run for good, whoever does it. An apply's journal becomes a version, if it changed anything or left anything
 * in doubt. The caller holds the state and the run.
 */
export async function endRun(
  tx: Transaction,
  state: StateRecord,
  run: RunRecord,
  status: UngatedStatus,
  outcome: RunOutcome = run.outcome,
): Promise<RunRecord> {
  if (run.operation === "test") {
    return moveRun(tx, run, { status, outcome: await testOutcome(tx, run, outcome, mostListBytes) });
  }
  if (run.status !== "applying") return moveRun(tx, run, { status, outcome });

  const inDoubt = await raiseDoubts(tx, run);
  const nextVersion = { stateId: state.id, version: state.version + 1 };
  const changed = inDoubt.length > 0 || (await nextVersionHasChanges(tx, nextVersion));
  if (changed) {
    const createdBy = run.approvedBy ?? run.createdBy;
    await publish(tx, state, await nextHeader(tx, state), { cause: "apply", runId: run.id, createdBy });
  }
  if (changed || status === "applied") {
    await inheritReads(tx, state, run, status);
    await setLastApplied(tx, state.id, run.id);
    await rememberBackend(tx, run);
  }
  const publishedVersion = changed ? nextVersion.version : undefined;
  const ended = await moveRun(tx, run, { status, outcome: withDoubts(outcome, inDoubt), publishedVersion });
  await auditEndOfApply(tx, ended);
  return ended;
}

function withDoubts(outcome: RunOutcome, doubts: readonly OperationInDoubt[]): RunOutcome {
  const inDoubt = firstWithin(doubts, mostListBytes);
  if (inDoubt.length === doubts.length) return { ...outcome, inDoubt };
  const detail = `${doubts.length} operations are in doubt, and "inDoubt" names ${inDoubt.length}. \`plinth doubts list\` names them all.`;
  const note = toDocument(warningAt(undefined, "too_many_doubts", "Too many operations in doubt", detail));
  return { ...withDiagnostics(outcome, [note]), inDoubt, doubtCount: doubts.length };
}

/** Where the apply has not brought objects into line with other workspaces' outputs, the last one's readings stand. */
async function inheritReads(tx: Transaction, state: StateRecord, run: RunRecord, status: UngatedStatus): Promise<void> {
  const previous = state.lastAppliedRunId;
  if (previous === null) return;
  if (run.options.mode === "refresh-only") await keepEarlierReads(tx, run.id, previous);
  if (status !== "applied" || hasTargetsOrExcludes(run.options) || run.options.invoke?.length)
    await inheritOtherReads(tx, run.id, previous);
}
