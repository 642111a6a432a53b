import type { ComponentChildren, VNode } from "preact";
import { fallsShort } from "../../base/apply-result.js";
import { estimateText } from "../../client/estimate.js";
import { failuresOf, missingApprovals } from "../../client/gates.js";
import type { Run } from "../../index.js";
import type { Look } from "../components/badge.js";
import { Icon } from "../components/icon.js";
import { formatNumber, quantity } from "../format.js";
import { versionLink } from "../router.js";
import type { Activity } from "./live-run.js";
import { describeCounts, hasPlan, needsApproval, statusLooks } from "./status.js";

interface Stage extends Omit<Look, "label"> {
  readonly label: ComponentChildren;
}

const done = { tone: "good", icon: "check" } as const;
const skipped = { tone: "plain", icon: "dash" } as const;
const notYet: Stage = { label: "Not started", tone: "plain", icon: "ring" };
const notReached: Stage = { ...skipped, label: "Not run" };

function isApproved(run: Run): boolean {
  const { status, approvedBy, autoApply, approval, cancelRequested } = run;
  if (run.applyStartedAt !== null) return true;
  if (approvedBy !== null || status === "apply_queued" || status === "applying" || status === "applied") return true;
  // An automatic approval names nobody. It shows in a worker having ended the run after its plan was made.
  const endedByWorker = status === "failed" || status === "interrupted" || cancelRequested;
  return (autoApply || approval?.approved === true) && hasPlan(run) && endedByWorker;
}

function planStage(run: Run, { events }: Activity): Stage {
  // A green tick beside "401 to add" would read as if they had been added.
  if (hasPlan(run) && run.settled && fallsShort(run)) {
    return { ...done, tone: "plain", label: `Planned ${describeCounts(run.summary) || "no change to objects"}` };
  }
  if (hasPlan(run))
    return { ...done, label: describeCounts(run.summary) || (run.hasChanges ? "No change to objects" : "No changes") };
  const look = statusLooks[run.status];
  return run.status === "planning" ? { ...look, label: events.at(-1)?.message ?? look.label } : look;
}

function waitingStage(run: Run): Stage {
  if (failuresOf(run).length > 0) return { label: "Stopped by a gate", tone: "bad", icon: "cross" };
  const missing = missingApprovals(run);
  if (missing === 0 && run.checking) return { label: "Waiting for a check", tone: "busy", icon: "spinner" };
  const wanted =
    missing === 0 ? "a decision" : quantity(missing, run.approvals.length > 0 ? "more approval" : "approval");
  return { label: `Waiting for ${wanted}`, tone: "warn", icon: "pause" };
}

function approvalStage(run: Run): Stage {
  // A stack's own rules, and the runs of earlier releases, have only `approvedBy`.
  const approvers = run.approvals.map(({ principal }) => principal.name).join(", ") || run.approvedBy;
  if (isApproved(run)) return { ...done, label: approvers === null ? "Automatic" : `By ${approvers}` };
  if (needsApproval(run)) return waitingStage(run);
  if (run.speculative) return { ...skipped, label: "A speculative plan is never applied" };
  if (run.status === "planned") return { ...skipped, label: "Nothing to approve" };
  if (!run.settled) return notYet;
  return hasPlan(run) ? statusLooks[run.status] : notReached;
}

function applyStage(run: Run): Stage {
  if (run.estimate && run.status === "planned") {
    return { ...(run.speculative ? notReached : notYet), label: `Would take ${estimateText(run.estimate)}` };
  }
  if (!isApproved(run)) return needsApproval(run) || !(run.settled || run.speculative) ? notYet : notReached;
  const look = statusLooks[run.status];
  if (run.status === "applying" && run.result) {
    const { done: completed, failed, inDoubt, notStarted, running = 0 } = run.result;
    const total = completed + failed + inDoubt + notStarted + running;
    const label = (
      <span class="progress">
        {formatNumber(completed)} of {formatNumber(total)}
        <progress aria-label="Operations done" value={completed} max={total} />
      </span>
    );
    return { ...look, label };
  }
  if (run.stateVersion === null) return look;
  const link = (
    <a href={versionLink(run.workspace, run.deployment, run.stateVersion)}>state version {run.stateVersion}</a>
  );
  return { ...look, label: [`${look.label}, making `, link] };
}

export function Stages({ run, activity }: { run: Run; activity: Activity }): VNode {
  const stages = { Plan: planStage(run, activity), Approval: approvalStage(run), Apply: applyStage(run) };
  return (
    <ol class="stages" aria-label="Progress">
      {Object.entries(stages).map(([name, { tone, icon = "ring", label }]) => (
        <li key={name} data-tone={tone}>
          <span class="disc">
            <Icon name={icon} />
          </span>
          <div>
            <strong>{name}</strong>
            <p class="muted small clamp">{label}</p>
          </div>
        </li>
      ))}
    </ol>
  );
}
