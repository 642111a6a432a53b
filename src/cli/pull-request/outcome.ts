// A changeset in one line, for the comment's heading and the commit's status.
import { failuresOf } from "../../client/gates.js";
import type { Changeset } from "../../client/schema.js";
import { counted } from "../../engine/render/lines.js";
import type { CommitStatus } from "./host.js";

export type Member = Changeset["runs"][number];

export function hasFailed(member: Member): boolean {
  return member.status === "failed" || failuresOf(member).length > 0;
}

export function total({ runs }: Changeset, verb: "add" | "change" | "destroy"): number {
  return runs.reduce((sum, { summary }) => sum + summary[verb], 0);
}

/**
 * A job sets its status for the last time, and nobody changes it when an approval comes. So a preview that needs
 * approvals has succeeded, and an apply that still waits has not.
 */
export function outcomeOf(changeset: Changeset): Pick<CommitStatus, "state" | "description"> {
  const { status, runs, operation } = changeset;
  const workspaces = (matches: (member: Member) => boolean): string =>
    counted(runs.filter(matches).length, "workspace");
  const noun = operation === "plan" ? "Plan" : "Apply";
  if (!changeset.settled) return { state: "running", description: operation === "plan" ? "Planning" : "Applying" };
  if (status === "canceled") return { state: "failure", description: `${noun} canceled` };
  // As for the exit code, a gate of a reader outside the repository stops nothing here.
  if (runs.some((member) => hasFailed(member) && (member.role !== "outside" || status === "failed"))) {
    return { state: "failure", description: `${noun} failed in ${workspaces(hasFailed)}` };
  }
  if (status === "failed") return { state: "failure", description: `${noun} failed` };
  if (status === "waiting") {
    const description = `Apply waits for a person in ${workspaces((member) => member.status === "waiting")}`;
    return { state: "failure", description };
  }
  const changes = (member: Member): boolean => member.hasChanges || member.summary.defer > 0;
  if (!runs.some(changes)) {
    const where = runs.length > 0 ? `No changes in ${workspaces(() => true)}` : "No workspace is affected";
    return { state: "success", description: changeset.hidden > 0 ? "No changes that this job may read" : where };
  }
  const [add, change, destroy] = [total(changeset, "add"), total(changeset, "change"), total(changeset, "destroy")];
  const counts =
    operation === "plan"
      ? `Plan: ${add} to add, ${change} to change, ${destroy} to destroy`
      : `Applied: ${add} added, ${change} changed, ${destroy} destroyed`;
  return { state: "success", description: `${counts} in ${workspaces(changes)}` };
}
