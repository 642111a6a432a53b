// How a changeset that is being followed is shown: as text for people, or as JSON lines for programs.
import type { Client } from "../../client/client.js";
import type { RunEvent } from "../../client/operations.js";
import type { Changeset } from "../../client/schema.js";
import { stringifyJson } from "../../language/values/json.js";
import { printTrouble } from "../report.js";
import { InFlight } from "../show/in-flight.js";
import { eventLine, gateLines, planLines } from "../show/run.js";
import { isTerminal, print, printJsonText, printLines, printNote, type StyledLine, showStatus } from "../terminal.js";
import { type News, NewsReader, type Row } from "./news.js";
import { changesetLink, printEnding, reasonLines } from "./show.js";

export interface ChangesetReport {
  started(changeset: Changeset): void;
  /** Shows what has happened since the last call. */
  progress(changeset: Changeset): Promise<void>;
  awaitsApproval(changeset: Changeset): void;
  /** The changeset is settled, or is no longer followed. */
  resting(): void;
  finished(changeset: Changeset): void;
}

export const silentReport: ChangesetReport = {
  started() {},
  async progress() {},
  awaitsApproval() {},
  resting() {},
  finished() {},
};

/** `before` is what the user knows already: the preview of this apply, or the same changeset at an earlier time. */
export function changesetReport(
  { json }: { readonly json?: boolean },
  client: Client,
  before?: Changeset,
): ChangesetReport {
  return json ? jsonReport(client, before) : textReport(client, before);
}

function jsonReport(client: Client, before: Changeset | undefined): ChangesetReport {
  const reader = new NewsReader(client, { format: "json", wantsPlan: () => true }, before);
  const printAs = (type: string, document: string, row?: Row): void => {
    const place = row ? `"workspace":${stringifyJson(row.workspace)},"runId":${stringifyJson(row.runId)},` : "";
    printJsonText(`{"type":"${type}",${place}"${type}":${document.replaceAll("\n", "")}}`);
  };
  const printChangeset = (changeset: Changeset): void => printAs("changeset", stringifyJson(changeset));
  return {
    ...silentReport,
    started: printChangeset,
    async progress(changeset) {
      for await (const { row, plan, events, waiting, hasEnded } of reader.read(changeset)) {
        if (waiting !== undefined) printAs("waiting", stringifyJson(waiting), row);
        if (plan !== undefined) printAs("plan", plan, row);
        for (const event of events) printAs("event", stringifyJson(event), row);
        if (hasEnded) printAs("result", stringifyJson(row), row);
      }
    },
    finished: printChangeset,
  };
}

function textReport(client: Client, before: Changeset | undefined): ChangesetReport {
  // A plan that its preview covers says nothing new, unless that had deferred a part.
  const covered = before?.operation === "plan" ? before.runs.filter(({ summary }) => summary.defer === 0) : [];
  const wantsPlan = ({ workspace, status, hasChanges, summary }: Row): boolean =>
    (hasChanges || summary.defer > 0) && (status === "waiting" || !covered.some((row) => row.workspace === workspace));
  const reader = new NewsReader(client, { format: "text", wantsPlan }, before);
  const explained = new Set(before?.runs.map(({ workspace }) => workspace));
  const inFlight = new Map<string, InFlight>();
  const remind = ({ row: { workspace, status }, events }: News): void => {
    const operations = inFlight.get(workspace) ?? new InFlight();
    for (const event of events) operations.note(event);
    // A run that has lost its worker never ends its operations.
    if (status !== "running") return void inFlight.delete(workspace);
    inFlight.set(workspace, operations);
    for (const text of operations.reminders()) print(`${workspace}: ${text}`);
  };
  let saidApproval = false;
  return {
    started(changeset) {
      print(`Changeset ${changeset.id}`, "bold");
      print(`${changesetLink(client.url, changeset)}\n`, "dim");
    },
    async progress(changeset) {
      // A reader is uncertain until it has a run: it is left out if its inputs would not change.
      const unexplained = changeset.runs.filter(
        ({ workspace, role, status }) => !explained.has(workspace) && (role === "chosen" || status !== "pending"),
      );
      for (const { workspace } of unexplained) explained.add(workspace);
      printLines(reasonLines(unexplained));
      for await (const news of reader.read(changeset)) {
        printNews(news);
        if (!isTerminal(process.stdout)) remind(news);
      }
      if (isTerminal(process.stdout)) showStatus([{ text: statusText(changeset), style: "cyan" }]);
    },
    awaitsApproval({ id }) {
      if (!saidApproval) print(`Waiting for approval: plinth changesets approve ${id}`);
      saidApproval = true;
    },
    resting: () => showStatus([]),
    finished: printEnding,
  };
}

function printNews({ row, plan, events, waiting, hasEnded, run }: News): void {
  const { workspace, status } = row;
  if (waiting !== undefined) print(`${workspace}: Waiting: ${waiting}`);
  const gates = hasEnded && status !== "applied" ? gateLines(row) : [];
  const hasTrouble = run !== undefined && run.diagnostics.length + run.inDoubt.length > 0;
  if (plan !== undefined || gates.length > 0) printLines([heading(workspace), ...gates]);
  if (plan !== undefined) printLines([...planLines(plan), { text: "" }]);
  printLines(events.map((event) => prefixed(workspace, event)));
  if (!hasTrouble) return;
  // Standard error may be read apart from the plans.
  printNote(`In ${workspace}:\n`, "bold");
  printTrouble(run);
}

function heading(workspace: string): StyledLine {
  return { text: `── ${workspace} ──\n`, style: "bold" };
}

function prefixed(workspace: string, event: RunEvent): StyledLine {
  const { text, style } = eventLine(event);
  return { text: text.replace(/^/gm, `${workspace}: `), style };
}

function statusText({ runs }: Changeset): string {
  const ended = runs.filter(({ status }) => status !== "pending" && status !== "running");
  const running = runs.filter(({ runStatus }) => runStatus === "planning" || runStatus === "applying");
  const names = running.length > 0 ? ` Running: ${running.map(({ workspace }) => workspace).join(", ")}` : "";
  return `${ended.length} of ${runs.length} workspaces done.${names}`;
}
