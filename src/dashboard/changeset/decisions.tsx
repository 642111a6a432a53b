import type { VNode } from "preact";
import type { Changeset } from "../../index.js";
import { quantity } from "../format.js";
import { type Task, TaskDialog, useTasks } from "../forms/task.js";
import { useMay } from "../permissions.js";
import { PlanToApprove } from "../run/approval-dialog.js";
import { VerifiedSource } from "../run/source.js";
import { describeCounts } from "../run/status.js";
import { useSignedIn } from "../sign-in-context.js";
import type { Member } from "./looks.js";

/** The buttons that decide a changeset's fate, for whoever may press them. */
export function Decisions({ changeset, onDecided }: { changeset: Changeset; onDecided: () => void }): VNode {
  const { client, token } = useSignedIn();
  const may = useMay();
  const tasks = useTasks(onDecided);
  const { id, operation, runs, settled, finishedAt } = changeset;
  const params = { changesetId: id };
  const own = runs.filter(({ role }) => role !== "outside");
  const mayChange = (members: readonly Member[]): boolean =>
    members.every(({ workspace }) => may(operation, workspace));
  const mayCancel = token.actions.includes("plan") && mayChange(own);
  const approvable = runs.filter((member) => member.approvable);
  const stopped = own.filter(({ status }) => ["failed", "blocked", "canceled"].includes(status));

  const approve: Task = {
    label: operation === "plan" ? "Approve" : "Approve and apply",
    dialog: <Approval changeset={changeset} members={approvable} />,
  };
  const resume: Task = {
    label: "Resume",
    dialog: (
      <TaskDialog
        title="Resume this changeset?"
        label="Resume"
        perform={() => client.call("resumeChangeset", { params })}
      >
        <p>
          {stopped.map(({ workspace }) => workspace).join(", ")} will be planned again, and applied as far as the gates
          allow.
        </p>
      </TaskDialog>
    ),
  };
  const cancel: Task = {
    label: "Cancel",
    dialog: (
      <TaskDialog
        title="Cancel this changeset?"
        label="Cancel changeset"
        perform={() => client.call("cancelChangeset", { params })}
      >
        <p>Nothing new starts, and its waiting plans end. What is done stays done.</p>
      </TaskDialog>
    ),
  };
  return (
    <>
      {/* A preview is approved as a whole, so not before all of it can be read. */}
      {approvable.length > 0 && (settled || operation === "apply") && tasks.button(approve, { primary: true })}
      {operation === "apply" && settled && stopped.length > 0 && mayChange(stopped) && tasks.button(resume)}
      {finishedAt === null && mayCancel && tasks.button(cancel)}
      {tasks.dialog}
    </>
  );
}

/** It names the runs that it shows, so that a plan which is made meanwhile is not approved unseen. */
function Approval({ changeset, members }: { changeset: Changeset; members: readonly Member[] }): VNode {
  const { client } = useSignedIn();
  const plans = members.flatMap(({ runId, ...member }) => (runId ? [{ ...member, id: runId }] : []));
  const changing = plans.filter(({ hasChanges }) => hasChanges);
  const danger = plans.some(
    ({ summary, gates }) => summary.destroy + summary.forget > 0 || gates.some(({ status }) => status === "held"),
  );
  const request = { params: { changesetId: changeset.id }, body: { runs: plans.map(({ id }) => id) } };
  const others = changeset.runs.filter(
    ({ role, approvable, hasChanges }) => role !== "outside" && !approvable && hasChanges,
  );
  return (
    <TaskDialog
      title={`Approve the plans of ${quantity(plans.length, "workspace")}?`}
      label={danger ? "Approve anyway" : "Approve"}
      danger={danger}
      perform={() => client.call("approveChangeset", request)}
    >
      <p>
        {changeset.operation === "plan"
          ? "Nothing is applied now. Your approval counts for each later plan that does no more than these show."
          : "Each is applied as soon as its gates allow, and the workspaces that read it follow."}
        {changeset.operation === "plan" &&
          others.length > 0 &&
          ` This leaves out ${others.map(({ workspace }) => workspace).join(", ")}.`}
      </p>
      <VerifiedSource source={changeset.source} />
      {changing.map((plan) => (
        <section key={plan.id} class="stack" aria-label={plan.workspace}>
          <h3>
            {plan.workspace}: {describeCounts(plan.summary) || "no change to objects"}
          </h3>
          <PlanToApprove run={plan} />
        </section>
      ))}
    </TaskDialog>
  );
}
