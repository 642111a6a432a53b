// Whose approval counts.

import { can, describe } from "../../access/can.js";
import { isAuthor, type Principal, refOf } from "../../principal.js";
import { Refusal } from "../../refusal.js";
import type { BriefRun, RunRecord } from "../../store/run-record.js";
import type { Approval, Verdict } from "../../store/verdicts.js";

type Authored = Pick<RunRecord, "author" | "createdBy">;

/** A CI job never counts, since whoever can push a workflow could start a second job to approve the first. */
export function countsFor(
  run: Authored,
  approvers: readonly string[],
  { principal, teams }: Pick<Approval, "principal" | "teams">,
): boolean {
  if (isAuthor(run, principal) || principal.kind === "job") return false;
  return approvers.length === 0 || teams.some((team) => approvers.includes(team));
}

/** The verdicts of the rules that ask for approvals, and can stop the plan. */
export function askingForApprovals(gates: readonly Verdict[] = []): (Verdict & Required<Pick<Verdict, "approvals">>)[] {
  return gates.flatMap(({ approvals, ...verdict }) =>
    approvals && verdict.enforcement !== "advisory" ? [{ ...verdict, approvals }] : [],
  );
}

export function lacksApprovals(gates: readonly Verdict[] = []): boolean {
  return askingForApprovals(gates).some(({ approvals }) => approvals.given < approvals.required);
}

/** Why an approval from `principal` would bring the plan no nearer to its apply. */
export function objectionTo(run: BriefRun, principal: Principal): Refusal | undefined {
  const short = askingForApprovals(run.outcome.gates).filter(({ approvals }) => approvals.given < approvals.required);
  const [first] = short;
  if (first === undefined) return undefined;
  if (short.some(({ approvals }) => countsFor(run, approvals.teams, { principal, teams: principal.teams }))) {
    return undefined;
  }
  const rule = `The rule "${first.name}" needs`;
  if (isAuthor(run, principal)) {
    return new Refusal(
      "self_approval",
      `${rule} approvals from others, and ${describe(principal)} is this run's author.`,
    );
  }
  if (principal.kind === "job") return new Refusal("forbidden", `${rule} approvals, and a CI job cannot give one.`);
  const teams = first.approvals.teams.join(" or ");
  return new Refusal("forbidden", `${rule} approvals from members of ${teams}, and ${describe(principal)} is not one.`);
}

export function hasApproved({ outcome }: BriefRun, { id }: Principal): boolean {
  return outcome.approvals?.some(({ principal }) => principal.id === id) ?? false;
}

/** The run's approvals with that of `principal`, who has one at most. Throws if it would count for nothing. */
export function withApprovalOf(run: RunRecord, principal: Principal): readonly Approval[] {
  const { approvals = [] } = run.outcome;
  const objection = objectionTo(run, principal);
  // A request may be a repeat of one whose reply was lost.
  if (objection !== undefined && hasApproved(run, principal) && !isAuthor(run, principal)) return approvals;
  if (objection !== undefined) throw objection;
  const others = approvals.filter((approval) => approval.principal.id !== principal.id);
  return [...others, { principal: refOf(principal), teams: principal.teams, time: new Date().toISOString() }];
}

/** Whether `principal` can move a waiting plan on, by an approval or an override. */
export function awaits(run: BriefRun, principal: Principal): boolean {
  const { gates = [], wantedBy } = run.outcome;
  const failed = gates.filter(({ status }) => status === "failed");
  if (failed.length > 0)
    return failed.every(({ overridable }) => overridable) && can(principal, "override", run.workspace);
  if (!can(principal, "apply", run.workspace)) return false;
  return lacksApprovals(gates)
    ? !hasApproved(run, principal) && objectionTo(run, principal) === undefined
    : wantedBy === undefined;
}
