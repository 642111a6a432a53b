import type { Command } from "commander";
import { matches } from "../../base/wildcards.js";
import type { Client } from "../../client/client.js";
import type { Changeset } from "../../client/schema.js";
import { addChangesetFlags, type ChangesetFlags, collectWorkspacePatterns } from "../changesets/flags.js";
import { changesetLink, isSound, printEnding, reasonLines } from "../changesets/show.js";
import { clientCommand, withApplyFlags } from "../client/command.js";
import { connect } from "../client/connection.js";
import { LARGEST_PAGE, take } from "../client/replies.js";
import { CommandError } from "../command-error.js";
import { wholeNumber } from "../flags.js";
import { checkPlanFlagsAreGiven } from "../plan-flags.js";
import { checkApprovable } from "../questions.js";
import { printFields, printList, printResult, shortened, shortTime } from "../show/records.js";
import { diagnosticLine, gateLines, verifiedSource } from "../show/run.js";
import { addInputFlags, freshInputs } from "../submission.js";
import { print, printJson, printLines } from "../terminal.js";

interface ListFlags extends ChangesetFlags {
  readonly pullRequest?: number;
  readonly commit?: string;
  readonly limit: number;
}

/** Also gives `plan` and `apply` their flags for a changeset. Selection loads the parser, so it is imported late. */
export function addChangesetCommands(program: Command): void {
  for (const command of program.commands) {
    if (command.name() === "plan") addChangesetFlags(command, plan);
    if (command.name() === "apply") addChangesetFlags(command, apply);
  }
  const changesets = program.command("changesets").description("list, approve, stop and resume changesets");
  clientCommand(changesets, "list", "list changesets, newest first")
    .option("-w, --workspace <name>", "only those with this workspace")
    .option("--pull-request <number>", "only those of this pull request", wholeNumber)
    .option("--commit <hash>", "only those of this commit of a pull request")
    .option("--limit <count>", "how many", wholeNumber, 20)
    .action(list);
  clientCommand(changesets, "show <id>", "show a changeset's workspaces, and why each is there or waits").action(show);
  clientCommand(changesets, "watch <id>", "print its plans, and follow it to its end; Ctrl-C leaves it running").action(
    watch,
  );
  withApplyFlags(
    collectWorkspacePatterns(clientCommand(changesets, "approve <id>", "show its plans, ask, and approve them")),
  )
    .option("-w, --workspace <patterns>", "only the plans of these workspaces")
    .action(approve);
  clientCommand(
    changesets,
    "cancel <id>",
    "start nothing more, and stop its runs once their operations in flight end",
  ).action(cancel);
  addInputFlags(clientCommand(changesets, "resume <id>", "go on with an apply that failed or was canceled")).action(
    resume,
  );
}

async function plan(directory: string, flags: ChangesetFlags): Promise<void> {
  const { planChangeset } = await import("../changesets/plan.js");
  await planChangeset(directory, flags);
}

async function apply(directory: string, flags: ChangesetFlags, command: Command): Promise<void> {
  checkPlanFlagsAreGiven(command, flags, process.env);
  const { applyChangeset } = await import("../changesets/apply.js");
  await applyChangeset(directory, flags);
}

async function list({ workspace, pullRequest, commit, limit, json }: ListFlags): Promise<void> {
  const query = { workspace, pullRequest, commit, limit: Math.min(limit, LARGEST_PAGE) };
  printList(
    { json },
    await take(connect().items("listChangesets", { query }), limit),
    "There are no such changesets.",
    {
      id: (each) => each.id,
      kind: (each) => each.operation,
      status: (each) => each.status,
      workspaces: (each) => shortened(each.workspaces.join(", ")),
      "pull request": (each) => each.pullRequest?.number,
      created: (each) => shortTime(each.createdAt),
      by: (each) => each.createdBy,
      message: (each) => shortened(each.message),
    },
  );
}

async function show(changesetId: string, flags: ChangesetFlags): Promise<void> {
  const client = connect();
  const changeset = await client.call("getChangeset", { params: { changesetId } });
  if (flags.json) return printJson(changeset);
  const { pullRequest, refresh } = changeset;
  printFields({
    Changeset: changeset.id,
    Link: changesetLink(client.url, changeset),
    Kind: changeset.operation,
    Refresh: refresh === true ? undefined : refresh || "off",
    Reviewed: changeset.reviewed,
    "Pull request": pullRequest && `${pullRequest.repository} #${pullRequest.number} at ${pullRequest.commit}`,
    "Verified source": verifiedSource(changeset),
    Message: changeset.message,
    Created: `${shortTime(changeset.createdAt)} by ${changeset.createdBy}`,
    Finished: shortTime(changeset.finishedAt),
  });
  for (const row of changeset.runs) {
    const approvers = row.approvals.map(({ principal }) => principal.name).join(", ");
    print("");
    printLines(reasonLines([row]).slice(0, -1));
    if (row.runId !== null) print(`  Run ${row.runId}${approvers && `, approved by ${approvers}`}`, "dim");
    printLines([...gateLines(row), ...row.diagnostics.map(diagnosticLine)]);
  }
  printEnding(changeset);
}

async function watch(changesetId: string, flags: ChangesetFlags): Promise<void> {
  const client = connect();
  await follow(client, flags, () => client.call("getChangeset", { params: { changesetId } }), { owns: false });
}

async function approve(changesetId: string, flags: ChangesetFlags): Promise<void> {
  checkApprovable(flags, "A changeset");
  const client = connect();
  const params = { changesetId };
  const found = await client.call("getChangeset", { params });
  const isWanted = (name: string): boolean => flags.workspacePatterns?.some((each) => matches(each, name)) ?? true;
  const rows = found.runs.filter(({ approvable, workspace }) => approvable && isWanted(workspace));
  if (rows.length === 0) {
    const show = `\`plinth changesets show ${found.id}\``;
    const why =
      found.operation === "plan"
        ? `Its author, ${found.createdBy}, cannot approve a preview, nor can a CI job. Others need the scope "apply", and approve once. ${show} says who has.`
        : `${show} says what each waits for.`;
    throw new CommandError(`The changeset is ${found.status}, and has no such plan that you can approve. ${why}`);
  }
  if (!flags.autoApprove) {
    const { changesetReport } = await import("../changesets/report.js");
    const { askToApply } = await import("../changesets/approval.js");
    const report = changesetReport(flags, client);
    await report.progress({ ...found, runs: rows });
    report.resting();
    if (!(await askToApply(client, rows, "Approve"))) throw new CommandError("Not approved, so nothing was changed.");
  }
  // Only those that were shown: another may have come to wait meanwhile.
  const body = { runs: rows.flatMap(({ runId }) => runId ?? []) };
  const approved = await client.call("approveChangeset", { params, body, repeatable: true });
  if (approved.operation === "apply")
    return follow(client, flags, async () => approved, { owns: false, before: found });
  printResult(flags, approved, `Approved: ${rows.map(({ workspace }) => workspace).join(", ")}.`);
}

async function cancel(changesetId: string, flags: ChangesetFlags): Promise<void> {
  const changeset = await connect().call("cancelChangeset", { params: { changesetId }, repeatable: true });
  const stopping = `The changeset is stopping. Follow it with: plinth changesets watch ${changeset.id}`;
  printResult(flags, changeset, changeset.settled ? `The changeset is ${changeset.status}.` : stopping);
}

async function resume(changesetId: string, flags: ChangesetFlags): Promise<void> {
  const client = connect();
  const params = { changesetId };
  const body = freshInputs(flags, process.env);
  const before = await client.call("getChangeset", { params });
  await follow(client, flags, () => client.call("resumeChangeset", { params, body }), { owns: true, before });
}

/** What had ended in the changeset `before` is not shown again. */
async function follow(
  client: Client,
  flags: ChangesetFlags,
  first: () => Promise<Changeset>,
  { owns, before }: { readonly owns: boolean; readonly before?: Changeset },
): Promise<void> {
  const { ChangesetFollower } = await import("../changesets/follow.js");
  const { changesetReport } = await import("../changesets/report.js");
  const report = changesetReport(flags, client, before);
  const changeset = await new ChangesetFollower(client, { report, wait: flags.wait }, owns).follow(first);
  process.exitCode = changeset.status === "applied" || isSound(changeset) ? 0 : 1;
}
