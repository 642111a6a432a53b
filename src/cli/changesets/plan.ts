import { connect } from "../client/connection.js";
import { printNote } from "../terminal.js";
import type { ChangesetFlags } from "./flags.js";
import { submitChangeset } from "./follow.js";
import { prepareChangeset } from "./prepare.js";
import { changesetReport } from "./report.js";
import { hasChanges, isSound } from "./show.js";

/** `plinth plan --all` and `--changed-since`. */
export async function planChangeset(directory: string, flags: ChangesetFlags): Promise<void> {
  const client = connect();
  const prepared = await prepareChangeset(client, directory, flags);
  const report = changesetReport(flags, client);
  const changeset = await submitChangeset(client, prepared, { operation: "plan" }, { report });
  if (isSound(changeset) && hasChanges(changeset) && !flags.json) {
    printNote(`To apply what it shows: plinth apply --reviewed ${changeset.id}`);
  }
  process.exitCode = !isSound(changeset) ? 1 : flags.detailedExitcode && hasChanges(changeset) ? 2 : 0;
}
