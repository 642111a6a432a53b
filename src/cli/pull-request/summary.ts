/**
 * A changeset as Markdown, for a pull request's comment and for `-markdown`.
 *
 * Everybody who can see the pull request reads it. So of a reader outside the repository it gives counts, the names of
 * gates and a link, and nothing that could quote that workspace's values: no diff, address, message or error.
 */
import { describeResult, fallsShort } from "../../base/apply-result.js";
import { messageOf } from "../../base/thrown.js";
import type { Client } from "../../client/client.js";
import type { Changeset } from "../../client/schema.js";
import { counted, delimiterFor, escapeControls } from "../../engine/render/lines.js";
import { changesetLink } from "../changesets/show.js";
import { diagnosticLine } from "../show/run.js";
import { code, codeBlock, type Entry, fitted, link, type Section, shortened } from "./markdown.js";
import { hasFailed, type Member, outcomeOf, total } from "./outcome.js";
import { type Change, type PlanExcerpt, readExcerpts } from "./plan-excerpt.js";

export interface SummaryOptions {
  /** By default, well within a comment on GitHub. */
  readonly bytes?: number;
  /** What the choice of roots has noticed, as plain text. */
  readonly notes?: readonly string[];
  /** Paragraphs of Markdown to stand below the heading. */
  readonly remarks?: readonly string[];
}

type Excerpts = ReadonlyMap<string, PlanExcerpt>;

/** What stays when there is no room for all. The lowest comes first. */
const RANK = { alarmingRow: 0, loss: 1, obstacle: 1, row: 2, deferred: 3, lossDiff: 4, reason: 5, diff: 6 };
const MOST_MESSAGE_CHARACTERS = 3_000;
const MOST_DIFF_CHARACTERS = 6_000;

export async function changesetMarkdown(
  client: Client,
  changeset: Changeset,
  options: SummaryOptions = {},
): Promise<string> {
  return formatSummary(client.url, changeset, await readExcerpts(client, changeset), options);
}

export function formatSummary(
  serviceUrl: string,
  changeset: Changeset,
  excerpts: Excerpts,
  { bytes = 63_000, notes = [], remarks = [] }: SummaryOptions,
): string {
  const members = changeset.runs.toSorted((a, b) => urgency(a) - urgency(b));
  const inside = members.filter(({ role }) => role !== "outside");
  const planned = inside.flatMap((member) => {
    const excerpt = excerpts.get(member.workspace);
    return excerpt ? [{ member, excerpt }] : [];
  });
  const sections = [
    table(serviceUrl, members),
    list("Notes", RANK.obstacle, notes.map(code)),
    changeList("Destructive changes", RANK.loss, planned, "losses"),
    paragraphs("Errors", inside.flatMap(errorsOf)),
    paragraphs("Gates", members.flatMap(verdictsOf)),
    changeList("Deferred until the workspaces upstream are applied", RANK.deferred, planned, "deferred"),
    whyChosen(members, changeset.leftOut),
    ...planned.map(({ member, excerpt }) => foldedPlan(member, excerpt)),
  ];
  const page = changesetLink(serviceUrl, changeset);
  const top = [...heading(changeset, page), ...remarks].map((paragraph) => `${paragraph}\n\n`).join("");
  return fitted(top, sections, `This is cut to fit. ${link("The changeset", page)} has all of it.\n`, bytes);
}

/** For a job that has no changeset to show. `title` is Markdown. */
export function failureMarkdown(title: string, error: unknown): string {
  return `### ${title}\n\n${codeBlock(messageOf(error), MOST_MESSAGE_CHARACTERS)}\n`;
}

export function shortCommit(commit: string): string {
  return code(commit.slice(0, 12));
}

function loses({ summary }: Member): boolean {
  return summary.destroy + summary.forget > 0;
}

/** Otherwise upstream first, as the service lists them. */
function urgency(member: Member): number {
  if (loses(member)) return 0;
  if (hasFailed(member) || member.status === "waiting") return 1;
  return member.hasChanges || member.summary.defer > 0 ? 2 : 3;
}

function heading(changeset: Changeset, page: string): string[] {
  const { operation, refresh, hidden, pullRequest, source } = changeset;
  const destroyed = total(changeset, "destroy");
  const kind = refresh === true ? "" : refresh === "minimal" ? " (minimal plan)" : " (without a refresh)";
  const facts = [
    link(operation === "plan" ? "Review and approve in Plinth" : "Open in Plinth", page),
    pullRequest && `Commit ${shortCommit(pullRequest.commit)}`,
    source && `Verified source ${code(`${source.repository} ${source.ref} ${source.commit.slice(0, 12)}`)}`,
  ];
  return [
    `### ${outcomeOf(changeset).description}${kind}`,
    operation === "plan" && destroyed > 0 && `> **This change destroys ${counted(destroyed, "object")}.**`,
    refresh === "minimal" && "Only the objects that would change were read, so drift may be missing.",
    refresh === false && "No object was read, so drift is missing.",
    hidden > 0 && `**It also affects ${counted(hidden, "workspace")} that cannot be shown here.**`,
    facts.filter(Boolean).join(" · "),
  ].filter((paragraph) => paragraph !== false);
}

const plainClosing = (missing: string): string => `${missing}\n`;

function table(serviceUrl: string, members: readonly Member[]): Section {
  const entries = members.map((member): Entry => {
    const { workspace, runId, role, summary, gates } = member;
    const name = runId === null ? code(workspace) : link(code(workspace), `${serviceUrl}/#/runs/${runId}`);
    const verdicts = gates.filter(isWorthShowing).map((gate) => `${code(gate.name)} ${verdictWords(gate)}`);
    const cells = [
      role === "outside" ? `${name} (outside this repository)` : name,
      resultOf(member),
      summary.add,
      summary.change,
      summary.destroy > 0 ? `**${summary.destroy}**` : 0,
      verdicts.join(", "),
    ];
    return { text: `| ${cells.join(" | ")} |\n`, rank: urgency(member) < 2 ? RANK.alarmingRow : RANK.row };
  });
  const opening = "| Workspace | Result | Add | Change | Destroy | Gates |\n|---|---|--:|--:|--:|---|\n";
  return { opening, entries, closing: plainClosing };
}

const RESULTS: Readonly<Record<Member["status"], string>> = {
  pending: "not started",
  running: "running",
  planned: "planned",
  waiting: "**waits for a person**",
  applied: "applied",
  failed: "**failed**",
  blocked: "blocked by a failure upstream",
  canceled: "canceled",
};

function resultOf(member: Member): string {
  const { status, hasChanges, summary } = member;
  if (fallsShort(member)) return `${RESULTS[status]}: ${describeResult(member)}`;
  const isIdle = (status === "planned" || status === "applied") && !hasChanges && summary.defer === 0;
  const others = (["forget", "import", "move", "invoke", "defer"] as const).filter((verb) => summary[verb]);
  return [isIdle ? "no changes" : RESULTS[status], ...others.map((verb) => `${summary[verb]} to ${verb}`)].join(", ");
}

type Verdict = Member["gates"][number];

/** Every rule's verdict, and those of the built-in gates that have something to say. */
function isWorthShowing({ status, enforcement }: Verdict): boolean {
  return status !== "passed" || enforcement !== undefined;
}

function verdictWords({ status, approvals }: Verdict): string {
  const words = approvals ? `${status} (${approvals.given} of ${counted(approvals.required, "approval")})` : status;
  return status === "failed" || status === "held" ? `**${words}**` : words;
}

/** The message of the gate `as-reviewed` has a line for each thing that differs from the review. */
function verdictsOf({ workspace, role, gates }: Member): string[] {
  if (role === "outside") return [];
  return gates
    .filter(
      ({ status, message, approvals }) => status !== "passed" && message !== "" && !(approvals && status === "pending"),
    )
    .map((gate) => {
      const lead = `${code(workspace)}: ${code(gate.name)} ${verdictWords(gate)}`;
      return `${lead}\n\n${codeBlock(gate.message, MOST_MESSAGE_CHARACTERS)}`;
    });
}

function errorsOf({ workspace, status, detail, diagnostics }: Member): string[] {
  const errors = diagnostics.filter(({ severity }) => severity === "error").map((each) => diagnosticLine(each).text);
  const text = [...(status === "failed" && detail !== "" ? [detail] : []), ...errors].join("\n");
  return text === "" ? [] : [`${code(workspace)}\n\n${codeBlock(text, MOST_MESSAGE_CHARACTERS)}`];
}

function paragraphs(title: string, texts: readonly string[]): Section {
  const entries = texts.map((text) => ({ text: `${text}\n\n`, rank: RANK.obstacle }));
  return { opening: `#### ${title}\n\n`, entries, closing: plainClosing };
}

function list(title: string, rank: number, texts: readonly string[]): Section {
  const entries = texts.map((text) => ({ text: `- ${text}\n`, rank }));
  return { opening: `#### ${title}\n\n`, entries, closing: plainClosing };
}

function changeList(
  title: string,
  rank: number,
  planned: readonly { readonly member: Member; readonly excerpt: PlanExcerpt }[],
  kind: "losses" | "deferred",
): Section {
  let unread = 0;
  const entries = planned.flatMap(({ member, excerpt }) => {
    const { counts } = excerpt.first;
    unread +=
      (kind === "losses" ? counts.delete + counts.replace + counts.forget : counts.defer) - excerpt[kind].length;
    return excerpt[kind].map((change, turn) => {
      const why = change.reasons.length > 0 ? `: ${code(change.reasons.join("; "))}` : "";
      return { text: `- ${code(member.workspace)}: ${verbOf(change)} ${code(change.address)}${why}\n`, rank, turn };
    });
  });
  return { opening: `#### ${title}\n\n`, entries, unread, closing: plainClosing };
}

function verbOf({ action, plannedAction, destructive, deposed }: Change): string {
  if (action === "defer") return plannedAction.replaceAll("-", " ");
  const verb = action === "delete" ? "destroy" : action;
  return `${destructive ? `**${verb}**` : verb}${deposed ? " a deposed object of" : ""}`;
}

function whyChosen(members: readonly Member[], leftOut: readonly string[]): Section {
  const texts = [
    ...members.map(({ workspace, role, status, reasons, detail }) => {
      const said = role === "outside" || status === "failed" || detail === "" ? reasons : [...reasons, detail];
      return `${code(workspace)}${said.length > 0 ? ": " : ""}${said.map(code).join(", ")}`;
    }),
    ...leftOut.map((workspace) => `${code(workspace)} is left out: what it reads would not change`),
  ];
  return {
    ...list("", RANK.reason, texts),
    opening: "<details><summary>Why these workspaces</summary>\n\n",
    closing: (missing) => `${missing}\n</details>\n\n`,
  };
}

/** A diff is coloured by its first column. */
const SYMBOLS = { add: "+", remove: "-", change: "!", same: " ", note: " " };

function foldedPlan({ workspace, summary }: Member, { first }: PlanExcerpt): Section {
  const entries = first.items.map((change): Entry => {
    const lines = [
      ...[change.headline, ...change.reasons].map((text) => `# ${text}`),
      ...change.lines.map(({ kind, text }) => `${SYMBOLS[kind]} ${text}`),
    ];
    const text = `${shortened(lines.map(escapeControls).join("\n"), MOST_DIFF_CHARACTERS)}\n\n`;
    return { text, rank: change.destructive ? RANK.lossDiff : RANK.diff };
  });
  const fence = delimiterFor(entries.map(({ text }) => text).join(""), 3);
  // A workspace's name has nothing that HTML would read.
  const title = `<code>${workspace}</code>: ${summary.add} to add, ${summary.change} to change, ${summary.destroy} to destroy`;
  return {
    opening: `<details><summary>${title}</summary>\n\n${fence}diff\n`,
    entries,
    unread: first.total - first.items.length,
    closing: (missing) => `${fence}\n${missing}\n</details>\n\n`,
  };
}
