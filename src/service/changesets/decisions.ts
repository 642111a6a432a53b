// What a request can do to a changeset that exists.
import { isDeepStrictEqual } from "node:util";
import { authorize, can, describe, somewhere } from "../access/can.js";
import { isAuthor, type Principal } from "../principal.js";
import { Refusal } from "../refusal.js";
import { changeRun } from "../runs/change-run.js";
import { approveRun } from "../runs/decisions.js";
import { refuseFailed } from "../runs/gates/gate.js";
import { listed } from "../runs/gates/verdict.js";
import { awaits, hasApproved, objectionTo, withApprovalOf } from "../runs/rules/approvals.js";
import { advance } from "../runs/rules/waiting-plans.js";
import type { Services } from "../services.js";
import type { Audit } from "../store/audit.js";
import type { ChangesetRecord, Member } from "../store/changeset-record.js";
import { holdChangeset, reopenChangeset } from "../store/changesets.js";
import { type BriefRun, inputNames, type RunInputs, type RunRecord } from "../store/run-record.js";
import { findBriefRuns } from "../store/runs.js";
import { inTransaction } from "../store/store.js";
import { isUnfinished, stopsReaders } from "./order.js";

/** A preview's approval starts nothing. It passes to the plan that the preview covers, when that is applied. */
export function isApprovable({ root }: Member, run: BriefRun, principal: Principal): boolean {
  if (root === undefined || run.status !== "planned" || !can(principal, "apply", run.workspace)) return false;
  if (!run.speculative) {
    return (
      run.outcome.hasChanges && awaits(run, principal) && !run.outcome.gates?.some(({ status }) => status === "failed")
    );
  }
  return (
    principal.kind !== "job" &&
    !isAuthor(run, principal) &&
    !hasApproved(run, principal) &&
    !objectionTo(run, principal)
  );
}

/** Approves `runIds`, or without them all that the principal can. Nothing is approved if one of `runIds` cannot be. */
export async function approveChangeset(
  services: Services,
  changeset: ChangesetRecord,
  principal: Principal,
  runIds: readonly string[] | undefined,
  auditIn: (workspace: string) => Audit<RunRecord>,
): Promise<void> {
  if (changeset.stop !== undefined) throw wrongStatus(changeset, "it was canceled, and cannot be approved");
  const members = changeset.members.filter(({ root, workspace }) => root && can(principal, "read", workspace));
  const runs = await findBriefRuns(
    services.store,
    members.flatMap(({ runId }) => runId ?? []),
  );
  const all = members.flatMap((member) => {
    const run = runs.get(member.runId ?? "");
    return run ? [{ run, approvable: isApprovable(member, run, principal) }] : [];
  });
  const unknown = runIds?.find((id) => !runs.has(id));
  if (unknown !== undefined) throw new Refusal("run_not_found", `The changeset has no run "${unknown}" to approve.`);
  const named = all.filter(({ run }) => runIds?.includes(run.id) ?? true);
  const wanted = named.filter(({ approvable }) => approvable);
  // A request may be a repeat of one whose reply was lost.
  const refused = named.filter(({ run, approvable }) => !approvable && !hasApproved(run, principal));
  if (runIds ? refused.length > 0 : wanted.length === 0 && refused.length === named.length) {
    refuseApproval(changeset, principal, refused.find(({ run }) => run.status === "planned")?.run);
  }
  for (const { run } of wanted) {
    const audit = auditIn(run.workspace);
    if (!run.speculative) await approveRun(services, run.id, principal, { variables: [], env: [] }, audit);
    else {
      await changeRun(
        services,
        run.id,
        (tx, _state, held) =>
          advance(tx, held, { ...held.outcome, approvals: withApprovalOf(held, principal) }, undefined),
        audit,
      );
    }
  }
}

function refuseApproval(changeset: ChangesetRecord, principal: Principal, run: BriefRun | undefined): never {
  if (run !== undefined) {
    authorize(principal, "apply", run.workspace);
    if (!run.speculative) refuseFailed(run.outcome.gates);
    const objection = objectionTo(run, principal);
    if (objection !== undefined) throw objection;
    if (run.speculative && isAuthor(run, principal)) {
      throw new Refusal("self_approval", `A preview is approved by others, and ${describe(principal)} is its author.`);
    }
    if (run.speculative) throw new Refusal("forbidden", "A CI job cannot approve a preview.");
  }
  throw wrongStatus(changeset, "none of its plans waits for an approval");
}

/** Starts nothing more, and asks its runs to stop. */
export function cancelChangeset(
  { store }: Services,
  id: string,
  principal: Principal,
  audit: Audit<ChangesetRecord>,
): Promise<ChangesetRecord> {
  return inTransaction(
    store,
    async (tx) => {
      const changeset = await holdChangeset(tx, id);
      authorizeFor(principal, changeset, changeset.members.filter(isUnfinished));
      if (changeset.stop !== undefined) return changeset;
      if (changeset.finishedAt !== null) throw wrongStatus(changeset, "it has ended, and there is nothing to cancel");
      return reopenChangeset(tx, { ...changeset, stop: { by: principal.name } });
    },
    audit,
  );
}

/** Plans again the members that failed, and then those that they blocked. What has been applied stays as it is. */
export function resumeChangeset(
  { store }: Services,
  id: string,
  principal: Principal,
  inputs: RunInputs,
  audit: Audit<ChangesetRecord>,
): Promise<ChangesetRecord> {
  return inTransaction(
    store,
    async (tx) => {
      const changeset = await holdChangeset(tx, id);
      const { operation, members, stop, finishedAt, bundleId } = changeset;
      const again = members.filter(stopsReaders);
      authorizeFor(principal, changeset, again);
      if (operation === "plan") throw wrongStatus(changeset, "a preview is not resumed. Plan again");
      if (again.length === 0 || (stop !== undefined && finishedAt === null)) {
        throw wrongStatus(changeset, "it has nothing to resume now");
      }
      if (bundleId === null) throw wrongStatus(changeset, "its bundle has been removed. Start a new one");
      const isGiven = inputs.variables.length + inputs.env.length > 0;
      if (isGiven || finishedAt !== null) requireSameInputs(changeset, principal, inputs);
      const reset = members.map((member): Member => {
        if (!again.includes(member)) return member;
        return { ...member, status: "pending", runId: undefined, detail: undefined, cycle: undefined };
      });
      const kept = isGiven || finishedAt !== null ? inputs : undefined;
      return reopenChangeset(tx, { ...changeset, members: reset, stop: undefined }, kept);
    },
    audit,
  );
}

/** The runs remain the first author's. Whoever else could give them inputs could then approve their own work. */
function requireSameInputs(changeset: ChangesetRecord, principal: Principal, inputs: RunInputs): void {
  const namesOf = ({ variables, env }: ChangesetRecord["ownInputs"]): string =>
    listed([...variables.map((name) => `var.${name}`), ...env].sort());
  const [had, given] = [changeset.ownInputs, inputNames(inputs)];
  const isSame = (["variables", "env"] as const).every((kind) =>
    isDeepStrictEqual(new Set(had[kind]), new Set(given[kind])),
  );
  if (namesOf(had) !== "" && !isAuthor(changeset, principal)) {
    throw new Refusal(
      "forbidden",
      "The changeset had inputs of its own, which only its author may give again. Start a new one.",
    );
  }
  if (isSame) return;
  throw new Refusal(
    "invalid_request",
    `A resume takes the inputs that the changeset had, and no others: ${namesOf(had) || "none"}.`,
    "The changeset was given values that are not kept, so it cannot be resumed from here. Start a new one.",
  );
}

function authorizeFor(principal: Principal, { operation }: ChangesetRecord, members: readonly Member[]): void {
  authorize(principal, operation, somewhere);
  for (const { workspace, root } of members) if (root) authorize(principal, operation, workspace);
}

function wrongStatus({ status }: ChangesetRecord, consequence: string): Refusal {
  return new Refusal("wrong_changeset_status", `The changeset is ${status}: ${consequence}.`);
}
