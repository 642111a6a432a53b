import { warningAt } from "../../language/syntax/diagnostic.js";
import { toDocument } from "../../language/syntax/diagnostic-document.js";
import { rulesMayApprove } from "../store/output-reads.js";
import { setSubject } from "../store/run-moves.js";
import { dialectOf, followsUpgrade, isRepeatable, type RunOptions, type RunRecord } from "../store/run-record.js";
import { getRun } from "../store/runs.js";
import type { StateRecord } from "../store/states.js";
import type { Transaction } from "../store/store.js";
import { withCodeFrom } from "./admin-only.js";
import { endRun, withDiagnostics } from "./ending.js";

/** For a run without a bundle of its own. `directory` is the one that it names, if any. */
export function takenWithBundle(
  last: RunRecord,
  directory: string | undefined,
): Pick<RunOptions, "bundlePath" | "afterUpgrade"> {
  return { bundlePath: last.options.bundlePath, afterUpgrade: followsUpgrade(last, directory) };
}

/**
 * An apply may have ended while the run was queued. What the run took from the apply before that one is taken again,
 * or its plan would undo the newer. Undefined if that ends the run. The caller holds the state and the run.
 */
export async function followLastApply(
  tx: Transaction,
  state: StateRecord,
  run: RunRecord,
): Promise<RunRecord | undefined> {
  const { inheritance } = run.options;
  if (inheritance === undefined || state.lastAppliedRunId === null || state.lastAppliedRunId === inheritance.from) {
    return run;
  }
  const last = await getRun(tx, state.lastAppliedRunId);
  const { fields } = inheritance;
  const byUpstream = run.origin.kind === "upstream";
  if (byUpstream && !isRepeatable(last)) {
    const detail = `The run ${last.id} applied a destroy while this one was queued, and this one would undo it.`;
    const warning = toDocument(warningAt(undefined, "deployment_destroyed", "The deployment was destroyed", detail));
    await endRun(tx, state, run, "discarded", withDiagnostics(run.outcome, [warning]));
    return undefined;
  }
  const ownDirectory = fields.includes("directory") ? undefined : run.options.directory;
  const options = {
    ...run.options,
    ...(fields.includes("bundle") && takenWithBundle(last, ownDirectory)),
    ...(fields.includes("directory") && { directory: last.options.directory }),
    ...(fields.includes("varFiles") && { varFiles: last.options.varFiles }),
    ...(fields.includes("dialect") && { dialect: dialectOf(last) }),
    inheritance: { fields, from: last.id },
  };
  const mayApprove = run.author.mayApprove && (!byUpstream || (await rulesMayApprove(tx, last.id)));
  const bundleId = fields.includes("bundle") ? last.bundleId : run.bundleId;
  const author = fields.includes("bundle") ? withCodeFrom(run.author, last.author.admin) : run.author;
  // Nobody asked for a run that an upstream change has started, so it is the work of whoever sent its bundle.
  const sender = byUpstream && { principal: last.author.principal, source: last.author.source };
  return setSubject(tx, run.id, bundleId, {
    options,
    author: { ...author, ...sender, mayApprove },
    origin: run.origin,
  });
}
