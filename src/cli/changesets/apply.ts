import type { Client } from "../../client/client.js";
import type { Changeset } from "../../client/schema.js";
import { connect } from "../client/connection.js";
import { CommandError } from "../command-error.js";
import { checkApprovable } from "../questions.js";
import { print } from "../terminal.js";
import { askToApply } from "./approval.js";
import type { ChangesetFlags } from "./flags.js";
import { submitChangeset } from "./follow.js";
import { type PreparedChangeset, prepareChangeset } from "./prepare.js";
import { changesetReport } from "./report.js";
import { hasChanges, isSound } from "./show.js";

/** `plinth apply --all`, `--changed-since` and `--reviewed`. */
export async function applyChangeset(directory: string, flags: ChangesetFlags): Promise<void> {
  if (flags.comment) return (await import("../pull-request/apply.js")).applyPullRequest(connect(), directory, flags);
  const asks = flags.reviewed === undefined && !flags.autoApprove;
  if (asks) checkApprovable(flags, "An apply");
  const client = connect();
  const prepared = await prepareChangeset(client, directory, flags);
  const preview = asks ? await approvedPreview(client, prepared, flags) : undefined;
  if (preview && !hasChanges(preview)) return print("There is nothing to apply.");
  const extra = { operation: "apply", reviewed: preview?.id ?? flags.reviewed } as const;
  const report = changesetReport(flags, client, preview);
  const changeset = await submitChangeset(client, prepared, extra, { report, wait: flags.wait });
  process.exitCode = changeset.status === "applied" ? 0 : 1;
}

/** Throws unless the user agrees, or there is nothing to ask about. */
async function approvedPreview(client: Client, prepared: PreparedChangeset, flags: ChangesetFlags): Promise<Changeset> {
  const report = changesetReport(flags, client);
  const preview = await submitChangeset(client, prepared, { operation: "plan" }, { report });
  if (!isSound(preview))
    throw new CommandError("Nothing was applied. With -w, the other workspaces can go ahead alone.");
  if (!hasChanges(preview)) return preview;
  const rows = preview.runs.filter((row) => row.role !== "outside" && (row.hasChanges || row.summary.defer > 0));
  if (!(await askToApply(client, rows, "Apply"))) throw new CommandError("Not approved, so nothing was changed.");
  return preview;
}
