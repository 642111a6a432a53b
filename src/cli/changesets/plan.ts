import type { Changeset } from "../../client/schema.js";
import { connect } from "../client/connection.js";
import { writeNamedFile } from "../files.js";
import { changesetMarkdown } from "../pull-request/summary.js";
import { printNote } from "../terminal.js";
import type { ChangesetFlags } from "./flags.js";
import { submitChangeset } from "./follow.js";
import { type PreparedChangeset, prepareChangeset } from "./prepare.js";
import { changesetReport } from "./report.js";
import { hasChanges, isSound } from "./show.js";

/** `plinth plan --all` and `--changed-since`. */
export async function planChangeset(directory: string, flags: ChangesetFlags): Promise<void> {
  const { markdown } = flags;
  // Emptied first, so that no failure leaves an earlier plan there to be taken for this one.
  if (markdown !== undefined) writeNamedFile(markdown, "", "The plan");
  const client = connect();

  async function conclude(changeset: Changeset, { notes }: PreparedChangeset): Promise<void> {
    if (markdown !== undefined)
      writeNamedFile(markdown, await changesetMarkdown(client, changeset, { notes }), "The plan");
    if (isSound(changeset) && hasChanges(changeset) && !flags.json) {
      printNote(`To apply what it shows: plinth apply --reviewed ${changeset.id}`);
    }
    process.exitCode = !isSound(changeset) ? 1 : flags.detailedExitcode && hasChanges(changeset) ? 2 : 0;
  }

  if (flags.comment)
    return (await import("../pull-request/plan.js")).planPullRequest(client, directory, flags, conclude);
  const prepared = await prepareChangeset(client, directory, flags);
  const report = changesetReport(flags, client);
  await conclude(await submitChangeset(client, prepared, { operation: "plan" }, { report }), prepared);
}
