import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Run } from "../../index.js";
import { Dialog } from "../components/dialog.js";
import { useMay } from "../permissions.js";
import { useSignedIn } from "../sign-in-context.js";
import { useApprovalOffer } from "./approval.js";
import { ApprovalDialog } from "./approval-dialog.js";
import { PlanAgain } from "./plan-again.js";
import { sendApproval } from "./send-approval.js";
import { needsApproval } from "./status.js";

type Question = "approve" | "discard" | "cancel" | "kill";

/** The buttons that decide a run's fate, for whoever may press them. The service judges each request, and its refusal is shown as it is. */
export function Decisions({ run, onDecided }: { run: Run; onDecided: () => void }): VNode {
  const { client, token } = useSignedIn();
  const [question, setQuestion] = useState<Question | undefined>(undefined);
  const params = { runId: run.id };
  const close = (): void => setQuestion(undefined);
  // Even a refusal is news of the run: it may have gone stale, or been decided by someone else.
  const decide = (request: Promise<unknown>): Promise<unknown> => request.finally(onDecided);
  const approve = (): Promise<unknown> => decide(sendApproval(client, run.id, token.principal.id));
  const discard = (): Promise<unknown> => decide(client.call("discardRun", { params }));
  const cancel = (force: boolean): Promise<unknown> => decide(client.call("cancelRun", { params, body: { force } }));
  const offer = useApprovalOffer(run);
  const may = useMay();
  const isApproved = run.approvedBy !== null || run.approvals.length > 0;
  const changesObjects = run.autoApply || isApproved || run.realChanges === true;
  const mayStop = may("plan", run.workspace) && (!changesObjects || may("apply", run.workspace));
  const isOrdinaryPlan = run.operation === "plan" && !run.query && !run.generateConfig;

  return (
    <>
      {offer.kind === "none" ? (
        offer.reason && <span class="muted small">{offer.reason}</span>
      ) : (
        <button type="button" class="button primary" onClick={() => setQuestion("approve")}>
          {offer.kind === "applies" ? "Approve and apply" : "Approve"}
        </button>
      )}
      {/* Last, so that a click meant for "Cancel run" just as the plan ends approves nothing. */}
      {needsApproval(run) && mayStop && (
        <button type="button" class="button" onClick={() => setQuestion("discard")}>
          Discard
        </button>
      )}
      {!run.settled && mayStop && (
        <button type="button" class="button" onClick={() => setQuestion(run.cancelRequested ? "kill" : "cancel")}>
          {run.cancelRequested ? "Force stop" : "Cancel run"}
        </button>
      )}
      {run.finishedAt !== null && run.bundle !== null && isOrdinaryPlan && (
        <PlanAgain workspace={run.workspace} runId={run.id} label="Plan again" />
      )}
      {question === "approve" && <ApprovalDialog run={run} offer={offer} perform={approve} onClose={close} />}
      {question === "discard" && (
        <Dialog title="Discard this plan?" confirm={{ label: "Discard", perform: discard }} onClose={close}>
          <p>It can then no longer be applied. No object changes.</p>
        </Dialog>
      )}
      {question === "cancel" && (
        <Dialog
          title="Cancel this run?"
          confirm={{ label: "Cancel run", perform: () => cancel(false) }}
          onClose={close}
        >
          <p>Nothing new starts. Operations in flight end and are recorded, and what is done stays done.</p>
        </Dialog>
      )}
      {question === "kill" && (
        <Dialog
          title="Stop this run by force?"
          confirm={{ label: "Force stop", danger: true, perform: () => cancel(true) }}
          onClose={close}
        >
          <p>Operations in flight are killed. Their outcome is then in doubt, and someone must resolve each.</p>
        </Dialog>
      )}
    </>
  );
}
