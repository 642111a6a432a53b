import { findChangeset } from "../../store/changesets.js";
import type { BriefRun } from "../../store/run-record.js";
import { appliesSince } from "../../store/runs.js";
import type { Db } from "../../store/store.js";
import { type Answer, type Gate, held, passed, type Subject } from "./verdict.js";

/**
 * Holds a changeset's plan that would undo a newer configuration. A reader's turn can come days after its changeset
 * began, when its upstream is approved or the changeset is resumed, and a later merge may have been applied by then.
 */
export const newerApply: Gate = {
  name: "newer-apply",
  concerns: ({ origin, speculative }) => origin.kind === "changeset" && !speculative,
  async ask({ store, run }: Subject): Promise<Answer> {
    const sent = (await sentAt(store, run)) ?? run.createdAt;
    for (const applied of await appliesSince(store, run.stateId, sent)) {
      if (applied.bundleId === run.bundleId || ((await sentAt(store, applied)) ?? sent) <= sent) continue;
      return held(
        `The run ${applied.id} has applied a configuration that is newer than this changeset's, and this plan could ` +
          "undo that. Start a new changeset from the newest commit.",
      );
    }
    return passed;
  },
};

/** When the run's configuration came. Undefined if it only repeats an earlier run's. */
async function sentAt(db: Db, { origin, options, createdAt }: BriefRun): Promise<Date | undefined> {
  // Retention removes a changeset that has ended, while an older one may still wait.
  if (origin.kind === "changeset") return (await findChangeset(db, origin.changeset))?.createdAt ?? createdAt;
  return origin.kind === "request" && !options.inheritance?.fields.includes("bundle") ? createdAt : undefined;
}
