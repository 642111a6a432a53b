import { type Command, Option } from "commander";
import { describeResult, fallsShort } from "../../base/apply-result.js";
import { runStatuses } from "../../base/run-statuses.js";
import { failuresOf, holdsOf, missingApprovals } from "../../client/gates.js";
import type { Run } from "../../client/schema.js";
import { stringifyJson } from "../../language/values/json.js";
import { type ClientFlags, clientCommand, stateCommand, stateInput, withApplyFlags } from "../client/command.js";
import { connect } from "../client/connection.js";
import { LARGEST_PAGE, take } from "../client/replies.js";
import { whyWaiting } from "../client/waiting.js";
import { CommandError } from "../command-error.js";
import { wholeNumber } from "../flags.js";
import { checkApprovable } from "../questions.js";
import { printTrouble, reportFor } from "../report.js";
import { RunFollower, type WaitFlags } from "../run-follower.js";
import { planComment } from "../show/comment.js";
import { printFields, printList, printResult, shortened, shortTime } from "../show/records.js";
import { reviewLines } from "../show/review.js";
import {
  allCounts,
  changesOrResult,
  estimateLines,
  eventLine,
  gateLines,
  planLines,
  runLink,
  verifiedSource,
} from "../show/run.js";
import { addInputFlags, freshInputs, type SubmissionFlags } from "../submission.js";
import { printJson, printJsonText, printLines, printRaw } from "../terminal.js";
import { recheck, showChecks } from "./run-checks.js";
import { addRunTools } from "./run-tools.js";

interface ListFlags extends ClientFlags {
  readonly all?: boolean;
  readonly awaitingApproval?: boolean;
  readonly awaitingMe?: boolean;
  readonly status?: Run["status"];
  readonly limit: number;
}

interface PlanFlags extends ClientFlags {
  readonly markdown?: boolean;
  readonly showSensitive?: boolean;
}

interface ReviewFlags extends ClientFlags {
  readonly path?: string;
  readonly mask?: boolean;
}

const GOOD_ENDINGS: readonly Run["status"][] = ["validated", "planned", "applied", "tests_passed"];
const APPLICABLE: readonly Run["status"][] = ["queued", "planning", "planned"];

export function addRunsCommands(program: Command): void {
  const runs = program.command("runs").description("list, follow, approve and stop runs");
  stateCommand(runs, "list", "list runs, newest first")
    .option("--all", "of all workspaces, even if PLINTH_WORKSPACE is set")
    .option("--awaiting-approval", "only the plans that wait for someone to approve them")
    .addOption(new Option("--awaiting-me", "the plans that you can approve, in all workspaces").conflicts("deployment"))
    .addOption(new Option("--status <status>", "only those with this status").choices(runStatuses))
    .option("--limit <count>", "how many", wholeNumber, 20)
    .action(list);
  clientCommand(runs, "show <id>", "show a run, and why it waits").action(show);
  clientCommand(runs, "watch <id>", "follow a run to its end; Ctrl-C leaves it running").action(watch);
  clientCommand(runs, "events <id>", "print a run's events so far").action(events);
  clientCommand(runs, "plan <id>", "print a run's plan")
    .addOption(new Option("--markdown", "as a comment for a pull request").conflicts(["json", "showSensitive"]))
    .option("--show-sensitive", "do not mask sensitive values")
    .action(plan);
  clientCommand(runs, "review <id>", "print what an approver must know: the source's diff, commands and inputs")
    .option("--path <file>", "only this file's diff")
    .option("--mask", 'mask as for a reader without the scope "secrets"')
    .action(review);
  addInputFlags(
    withApplyFlags(clientCommand(runs, "apply <id>", "show a saved plan, ask for approval, and apply it")),
  ).action((id: string, flags: ClientFlags) => applySavedPlan(id, flags, { fromFile: false }));
  clientCommand(runs, "override <id> <gate>", "excuse the failure of an overridable rule, for this plan")
    .requiredOption("--reason <text>", "why, for the audit log")
    .action(override);
  clientCommand(runs, "checks <id>", "show what the plan's outside checks have found").action(showChecks);
  clientCommand(runs, "recheck <id> <gate>", "ask a failed outside check again").action(recheck);
  addRunTools(runs);
  clientCommand(runs, "discard <id>", "drop a plan, or a run that has not started").action(discard);
  clientCommand(runs, "cancel <id>", "stop a run once its operations in flight end")
    .option("--force", "kill those operations, which can leave them in doubt")
    .action(cancel);
}

async function list(flags: ListFlags): Promise<void> {
  const query = {
    status: flags.status,
    awaitingApproval: flags.awaitingApproval,
    limit: Math.min(flags.limit, LARGEST_PAGE),
  };
  if (flags.all && flags.deployment) throw new CommandError("A deployment belongs to one workspace. Leave out -all.");
  const runs =
    flags.all || flags.awaitingMe || !(flags.workspace || flags.deployment)
      ? connect().items("listRuns", { query: { ...query, awaitingMe: flags.awaitingMe } })
      : connect().items("listWorkspaceRuns", stateInput(flags, query));
  printList(flags, await take(runs, flags.limit), "There are no such runs.", {
    id: (run) => run.id,
    workspace: (run) => (run.deployment ? `${run.workspace}/${run.deployment}` : run.workspace),
    kind: kindOf,
    status: (run) => (run.held ? `${run.status} (held)` : run.status),
    changes: (run) => changesOrResult(run, allCounts),
    created: (run) => shortTime(run.createdAt),
    by: (run) => run.createdBy,
    message: (run) => shortened(run.message),
  });
}

function kindOf({ operation, mode, speculative, query, invoke }: Run): string {
  if (operation !== "plan") return operation;
  if (query) return "query";
  // An invocation's mode is refresh-only, which would suggest that it runs nothing.
  const kind = invoke.length > 0 ? "invoke" : mode === "normal" ? "plan" : mode;
  return `${kind}${speculative ? " (speculative)" : ""}`;
}

async function show(runId: string, flags: ClientFlags): Promise<void> {
  const client = connect();
  const run = await client.call("getRun", { params: { runId } });
  if (flags.json) return printJson(run);
  printFields({
    Run: run.id,
    Link: runLink(client.url, run),
    Workspace: run.workspace,
    Deployment: run.deployment,
    Kind: kindOf(run),
    Status: run.status,
    Waiting: await whyWaiting(client, run),
    [fallsShort(run) ? "Planned" : "Changes"]: run.hasChanges ? allCounts(run) : undefined,
    Result: describeResult(run),
    Refresh: run.refresh === true ? undefined : run.refresh || "off",
    Directory: run.directory,
    Dialect: run.dialect,
    Targets: run.targets.join(", "),
    Excludes: run.excludes.join(", "),
    Replace: run.replace.join(", "),
    Invoke: run.invoke.join(", "),
    "Verified source": verifiedSource(run),
    Message: run.message,
    Labels: Object.entries(run.labels)
      .map((label) => label.join("="))
      .join(", "),
    Created: `${shortTime(run.createdAt)} by ${run.createdBy}`,
    "Approved by": run.approvals.map(({ principal }) => principal.name).join(", ") || run.approvedBy,
    "Canceled by": run.canceledBy,
    Pool: run.pool,
    Finished: shortTime(run.finishedAt),
    "State version": run.stateVersion,
    "Next round": run.nextRun,
  });
  printLines(gateLines(run));
  printTrouble(run);
}

async function watch(runId: string, flags: ClientFlags): Promise<void> {
  const client = connect();
  const follower = new RunFollower(client, reportFor(flags, client.url));
  const { status } = await follower.join(await client.call("getRun", { params: { runId } }));
  process.exitCode = GOOD_ENDINGS.includes(status) ? 0 : 1;
}

async function events(runId: string, { json }: ClientFlags): Promise<void> {
  for await (const event of connect().items("listEvents", { params: { runId } })) {
    if (json) printJsonText(stringifyJson(event));
    else printLines([eventLine(event)]);
  }
}

async function plan(runId: string, { json, markdown, showSensitive }: PlanFlags): Promise<void> {
  const client = connect();
  const params = { runId };
  if (markdown) return printRaw(await planComment(client, await client.call("getRun", { params }), { planned: true }));
  const query = { format: json ? "json" : "text", reveal: showSensitive } as const;
  const document = await client.text("getPlan", { params, query });
  if (json) printJsonText(document);
  else {
    const run = await client.call("getRun", { params });
    printLines([...gateLines(run), ...planLines(document), ...estimateLines(run)]);
  }
}

async function review(runId: string, { json, path, mask }: ReviewFlags): Promise<void> {
  const query = { path, reveal: mask ? false : undefined };
  const found = await connect().call("getReview", { params: { runId }, query });
  if (json) return printJson(found);
  if (path !== undefined && found.files.length === 0) {
    throw new CommandError(`No file "${path}" differs from the last apply's. Leave out -path to see those that do.`);
  }
  printLines(reviewLines(found));
}

export async function applySavedPlan(
  runId: string,
  flags: ClientFlags & SubmissionFlags & WaitFlags,
  { fromFile }: { readonly fromFile: boolean },
): Promise<void> {
  if (!fromFile) checkApprovable(flags, "An apply");
  const client = connect();
  const run = await client.call("getRun", { params: { runId } });
  checkApplicable(run, flags);
  // A job applies the file that its last step wrote, whether or not anybody has read it, so a file gets no plan past a
  // hold. An id does, unless that plan is still being made.
  const firstApproved = fromFile ? holdsOf(run).length === 0 : !!flags.autoApprove && run.status === "planned";
  const options = { approval: flags, firstApproved, freshInputs: freshInputs(flags, process.env) };
  process.exitCode = applyExitCode(await new RunFollower(client, reportFor(flags, client.url), options).join(run));
}

/** A job that runs on every merge must not fail because nobody has approved a plan that changes nothing. */
export function applyExitCode(run: Run): number {
  const lacksOnlyApprovals = missingApprovals(run) > 0 && holdsOf(run).every(({ status }) => status === "pending");
  return run.status === "applied" || (run.status === "planned" && !run.hasChanges && lacksOnlyApprovals) ? 0 : 1;
}

function checkApplicable(run: Run, { workspace, deployment, wait }: ClientFlags & WaitFlags): void {
  // Whoever waits for the approval of others may come after it.
  const statuses = wait === undefined ? APPLICABLE : [...APPLICABLE, "apply_queued", "applying", "applied"];
  const obstacles: [boolean, string][] = [
    [!!workspace && workspace !== run.workspace, `it belongs to the workspace ${run.workspace}, not ${workspace}`],
    [!!deployment && deployment !== run.deployment, `it is not of the deployment ${deployment}`],
    [run.operation !== "plan", "it makes no plan"],
    [run.speculative, "its plan is speculative. Plan again with -save or -out"],
    [run.status === "stale", "the state has changed since its plan was made. Plan again"],
    [!statuses.includes(run.status), `it is ${run.status}`],
  ];
  const obstacle = obstacles.find(([applies]) => applies);
  if (obstacle) throw new CommandError(`The run ${run.id} cannot be applied: ${obstacle[1]}.`);
}

async function override(runId: string, gate: string, flags: ClientFlags & { readonly reason: string }): Promise<void> {
  const body = { gate, reason: flags.reason };
  const run = await connect().call("overrideGate", { params: { runId }, body, repeatable: true });
  const next = failuresOf(run).length > 0 ? "Another gate has failed too." : `To go on: plinth runs apply ${run.id}`;
  printResult(flags, run, `The gate ${gate} is overridden for this plan. ${next}`);
}

async function discard(runId: string, flags: ClientFlags): Promise<void> {
  const run = await connect().call("discardRun", { params: { runId }, repeatable: true });
  printResult(flags, run, "The run was discarded.");
}

async function cancel(runId: string, flags: ClientFlags & { readonly force?: boolean }): Promise<void> {
  const run = await connect().call("cancelRun", { params: { runId }, body: { force: flags.force }, repeatable: true });
  const stopping = `The run is stopping. Follow it with: plinth runs watch ${run.id}`;
  printResult(flags, run, run.settled ? "The run was canceled." : stopping);
}
