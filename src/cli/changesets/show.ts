// The parts of a changeset, as text.
import { failuresOf, holdsOf } from "../../client/gates.js";
import type { Changeset } from "../../client/schema.js";
import { counted, escapeControls } from "../../engine/render/lines.js";
import { printList } from "../show/records.js";
import { changeCounts, changesOrResult } from "../show/run.js";
import { print, printNote, type StyledLine } from "../terminal.js";
import type { Row } from "./news.js";

export function changesetLink(url: string, { id }: Pick<Changeset, "id">): string {
  return `${url}/#/changesets/${id}`;
}

/** Why each workspace is there. Those with the same reasons share a heading. */
export function reasonLines(rows: readonly Row[]): StyledLine[] {
  const groups = new Map<string, string[]>();
  for (const { workspace, reasons } of rows) {
    const text = reasons.map((reason) => `  ${escapeControls(reason)}`).join("\n");
    groups.set(text, [...(groups.get(text) ?? []), workspace]);
  }
  const lines = [...groups].flatMap(([text, names]): StyledLine[] => [
    { text: names.join(", "), style: "bold" },
    ...(text === "" ? [] : [{ text }]),
  ]);
  return lines.length > 0 ? [...lines, { text: "" }] : [];
}

/** The closing table, and what is left to do. */
export function printEnding(changeset: Changeset): void {
  const { id, status, runs, leftOut, hidden } = changeset;
  print("");
  if (runs.length === 0 && hidden === 0) print("No workspace is affected.");
  if (runs.length > 0) {
    printList({}, runs, "", {
      workspace: (row) => row.workspace,
      status: (row) => row.status,
      changes: changesText,
      after: (row) => row.after.join(", "),
      note: noteOn,
    });
    print("");
  }
  for (const { workspace, detail } of runs) if (detail !== "") print(`${workspace}: ${detail}`);
  if (leftOut.length > 0) print(`Left out, since what they read would not change: ${leftOut.join(", ")}.`);
  if (hidden > 0) print(`Also affected: ${counted(hidden, "workspace")} that you may not read.`, "yellow");
  const hasFailed = status === "failed" || status === "canceled";
  print(
    `Changeset ${id} ${hasFailed ? (status === "failed" ? "has failed" : "was canceled") : `is ${status}`}.`,
    hasFailed ? "red" : "bold",
  );
  for (const step of nextSteps(changeset)) printNote(step);
}

export function hasChanges({ runs }: Changeset): boolean {
  return runs.some((row) => row.hasChanges || row.summary.defer > 0);
}

/** Whether a preview has come out so that it can be applied. */
export function isSound({ status, runs }: Changeset): boolean {
  return status === "planned" && runs.every((row) => row.role === "outside" || failuresOf(row).length === 0);
}

function changesText(row: Row): string | undefined {
  if (row.hasChanges)
    return Object.values(row.summary).some((count) => count > 0) ? changesOrResult(row, changeCounts) : "outputs";
  if (row.summary.defer > 0) return "not known yet";
  return ["planned", "waiting", "applied"].includes(row.status) ? "none" : undefined;
}

function noteOn(row: Row): string {
  const counts = {
    imported: row.summary.import,
    moved: row.summary.move,
    forgotten: row.summary.forget,
    deferred: row.summary.defer,
  };
  return [
    ...(row.role === "outside" ? ["outside this changeset's files"] : row.role === "reader" ? ["reader"] : []),
    ...Object.entries(counts).flatMap(([word, count]) => (count > 0 ? `${count} ${word}` : [])),
    ...(row.status === "applied" ? [] : holdsOf(row).map(({ name, status }) => `${name}: ${status}`)),
  ].join("; ");
}

function nextSteps({ id, operation, status, supersededBy, runs }: Changeset): string[] {
  if (supersededBy !== null) return [`A newer commit has taken its place, with the changeset ${supersededBy}.`];
  const waiting = runs.filter((row) => row.status === "waiting");
  const approvable = waiting.filter((row) => failuresOf(row).length === 0);
  return [
    ...runs.flatMap((row) =>
      failuresOf(row).map(({ name, overridable }) => {
        const remedy = ` With the scope "override", excuse it: plinth runs override ${row.runId} ${name} -reason TEXT`;
        return `${row.workspace} cannot be applied, since it has failed: ${name}.${overridable && operation === "apply" ? remedy : ""}`;
      }),
    ),
    ...approvable.map(
      ({ workspace, runId }) => `${workspace} waits. If its plan is right, approve it: plinth runs apply ${runId}`,
    ),
    ...(approvable.length > 1 ? [`Or approve them all: plinth changesets approve ${id}`] : []),
    ...(waiting.length > 0 ? [`To drop what waits: plinth changesets cancel ${id}`] : []),
    ...(operation === "apply" && (status === "failed" || status === "canceled")
      ? [`To go on with what was not applied: plinth changesets resume ${id}`]
      : []),
  ];
}
