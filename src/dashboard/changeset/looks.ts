import type { Changeset, ChangesetSummary } from "../../index.js";
import type { Look } from "../components/badge.js";

export type Member = Changeset["runs"][number];

export const changesetLooks: Readonly<Record<Changeset["status"], Look>> = {
  planning: { label: "Planning", tone: "busy", icon: "spinner" },
  planned: { label: "Planned", tone: "plain", icon: "check" },
  applying: { label: "Applying", tone: "busy", icon: "spinner" },
  waiting: { label: "Needs approval", tone: "warn", icon: "pause" },
  applied: { label: "Applied", tone: "good", icon: "check" },
  failed: { label: "Failed", tone: "bad", icon: "cross" },
  canceled: { label: "Canceled", tone: "plain", icon: "dash" },
};

const memberLooks: Readonly<Record<Member["status"], Look>> = {
  pending: { label: "Not started", tone: "plain", icon: "clock" },
  running: { label: "In progress", tone: "busy", icon: "spinner" },
  planned: changesetLooks.planned,
  waiting: changesetLooks.waiting,
  applied: changesetLooks.applied,
  failed: changesetLooks.failed,
  blocked: { label: "Blocked", tone: "warn", icon: "dash" },
  canceled: changesetLooks.canceled,
};

export function memberLook({ status, hasChanges, summary, gates }: Member): Look {
  const isPlanned = status === "planned" || status === "waiting";
  if (isPlanned && gates.some((gate) => gate.status === "failed"))
    return { ...memberLooks.failed, label: "Gate failed" };
  if (status === "planned" && !hasChanges && summary.defer === 0)
    return { ...memberLooks.planned, label: "No changes" };
  return memberLooks[status];
}

type Named = Pick<ChangesetSummary, "operation" | "refresh" | "message" | "pullRequest">;

export function changesetKind({ operation, refresh }: Named): string {
  return operation === "apply" ? "Apply" : refresh === "minimal" ? "Minimal preview" : "Preview";
}

export function changesetTitle(changeset: Named): string {
  const { message, pullRequest } = changeset;
  const subject = pullRequest ? ` of ${pullRequest.repository}#${pullRequest.number}` : "";
  return message.trim().split("\n", 1)[0] || changesetKind(changeset) + subject;
}
