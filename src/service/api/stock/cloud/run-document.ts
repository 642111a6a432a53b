// A run in the CLI's terms. Its plan and its apply have the run's own id.

import { obstacles } from "../../../runs/gates/gate.js";
import { isChecking } from "../../../runs/rules/waiting-plans.js";
import type { RunRecord } from "../../../store/run-record.js";
import { type Document, link, type Resource } from "./json-api.js";

export type Phase = "plan" | "apply";

/** The CLI reads a saved plan only if its run's id starts with this. */
export const runPrefix = "run-";

/**
 * Stands for a locked workspace's current run. From one that is pending, the CLI tells its user that it waits for a
 * lock. A real run's id would not do: a CLI that asked about it would pass for that run's own.
 */
export const behindLock = "behind-a-lock";

export interface Standing {
  /** The run waits for a lock or for earlier runs. */
  readonly waitsItsTurn: boolean;
  readonly mayApply: boolean;
}

export function runDocument(run: RunRecord, { waitsItsTurn, mayApply }: Standing): Document {
  const unfinished = run.finishedAt === null;
  const undecided = unfinished && run.status === "planned" && !isHeldBack(run) && !isChecking(run);
  const attributes = {
    // Only "pending" makes the CLI say what it waits for, and honour -lock-timeout. It reads no log meanwhile.
    status: waitsItsTurn ? "pending" : statusOf(run),
    permissions: { "can-apply": mayApply },
    "has-changes": run.outcome.hasChanges,
    "is-destroy": run.options.mode === "destroy",
    "auto-apply": run.autoApply,
    actions: {
      "is-confirmable": undecided,
      "is-discardable": undecided,
      "is-cancelable": unfinished && (run.status !== "planned" || isChecking(run)),
    },
  };
  const relationships = {
    workspace: link("workspaces", run.workspace),
    plan: link("plans", run.id),
    apply: link("applies", run.id),
  };
  const workspace = { type: "workspaces", id: run.workspace, attributes: { name: run.workspace } };
  return {
    data: { type: "runs", id: runPrefix + run.id, attributes, relationships },
    included: [workspace, phaseResource(run, "plan")],
  };
}

export function phaseResource(run: RunRecord, phase: Phase, logUrl?: string): Resource {
  const succeeded = phase === "plan" ? run.outcome.planEnd !== undefined : run.status === "applied";
  const status = !isLogComplete(run, phase) ? "running" : succeeded ? "finished" : "errored";
  // This makes the CLI fetch the plan's JSON, and write the blocks in it to its file.
  const generated = phase === "plan" && succeeded && run.options.generateConfig && { "generated-configuration": true };
  const attributes = { status, "has-changes": run.outcome.hasChanges, "log-read-url": logUrl, ...generated };
  return { type: phase === "plan" ? "plans" : "applies", id: run.id, attributes };
}

/**
 * The phases that a log tells of. The CLI skips the apply's log of a run that has failed by the time it looks, so an
 * automatic apply is told of in the plan's.
 */
export function phasesInLog({ autoApply }: RunRecord, log: Phase): readonly Phase[] {
  if (!autoApply) return [log];
  return log === "plan" ? ["plan", "apply"] : [];
}

export function isLogComplete(run: RunRecord, log: Phase): boolean {
  return phasesInLog(run, log).every((phase) => hasEnded(run, phase));
}

export function hasEnded(run: RunRecord, phase: Phase): boolean {
  // The log ends with the verdicts, so it waits for them.
  if (isChecking(run)) return false;
  return run.finishedAt !== null || (phase === "plan" ? run.outcome.planEnd !== undefined : isHeldBack(run));
}

/**
 * A gate keeps it from being applied automatically. A CI job must fail then, and not wait for ever. Under the `remote`
 * backend, -auto-approve sends the same approval as a typed "yes", so there neither gets a plan past a gate.
 */
export function isHeldBack(run: RunRecord): boolean {
  if (run.status !== "planned" || run.speculative || isChecking(run)) return false;
  return run.autoApply || hasFailedForGood(run) || (usesRemoteBackend(run) && obstacles(run.outcome.gates).length > 0);
}

/** Nobody can get the plan past its gates, so the CLI fails as it does on a mandatory policy. */
export function hasFailedForGood({ outcome }: RunRecord): boolean {
  return outcome.gates?.some(({ status, overridable }) => status === "failed" && !overridable) ?? false;
}

export function usesRemoteBackend({ origin }: RunRecord): boolean {
  return origin.kind === "request" && origin.via === "remote backend";
}

/** The CLI exits with 0 unless the status is "errored" or "canceled", even if it has applied nothing. */
function statusOf(run: RunRecord): string {
  switch (run.status) {
    case "queued":
      return "plan_queued";
    case "planning":
    case "apply_queued":
    case "applying":
    case "applied":
    case "canceled":
      return run.status;
    case "validating":
    case "testing":
      return "planning";
    case "planned":
      if (isChecking(run)) return "planning";
      if (isHeldBack(run) || hasFailedForGood(run)) return "errored";
      return run.speculative ? "planned_and_finished" : "planned";
    case "validated":
    case "tests_passed":
      return "planned_and_finished";
    case "discarded":
      // The CLI takes "discarded" for a failure only while it waits for "yes".
      return run.outcome.hasChanges && !run.autoApply && run.approvedBy === null ? "discarded" : "canceled";
    case "failed":
    case "tests_failed":
    case "stale":
    case "interrupted":
      return "errored";
  }
}
