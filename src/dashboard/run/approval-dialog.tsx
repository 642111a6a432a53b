import type { VNode } from "preact";
import type { Review, Run } from "../../index.js";
import { Badge } from "../components/badge.js";
import { plannedLooks } from "../components/change-list.js";
import { Dialog } from "../components/dialog.js";
import { Loaded } from "../components/loaded.js";
import { Notice } from "../components/notice.js";
import { describeError } from "../errors.js";
import { formatNumber, quantity } from "../format.js";
import { useLoad } from "../requests.js";
import { runLink } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";
import type { ApprovalOffer } from "./approval.js";
import { verdictLooks } from "./gates.js";
import { VerifiedSource } from "./source.js";
import { describeCounts } from "./status.js";

const namedLosses = 8;

type Planned = Pick<Run, "id" | "summary" | "gates">;

function losesObjects({ summary }: Planned): boolean {
  return summary.destroy + summary.forget > 0;
}

interface Props {
  readonly run: Run;
  readonly offer: ApprovalOffer;
  readonly perform: () => Promise<unknown>;
  readonly onClose: () => void;
}

/** The last look at a plan: what it loses, what its gates say, and what its list of changes does not show. */
export function ApprovalDialog({ run, offer, perform, onClose }: Props): VNode {
  const isHeld = run.gates.some(({ status }) => status === "held");
  const danger = isHeld || losesObjects(run);
  const applies = offer.kind === "applies";
  const verb = applies ? "Apply" : "Approve";
  const title = isHeld ? `${verb} a plan that is held?` : "Approve this plan?";
  const label = danger ? `${verb} anyway` : applies ? "Approve and apply" : "Approve";
  return (
    <Dialog title={losesObjects(run) ? lossTitle(run) : title} confirm={{ label, danger, perform }} onClose={onClose}>
      <p>
        This is a plan for <strong>{[run.workspace, run.deployment].filter(Boolean).join(" / ")}</strong>:{" "}
        {describeCounts(run.summary) || "no change to objects"}.{" "}
        {applies
          ? "Your approval starts the apply."
          : "It is applied as soon as its gates allow, with no further question."}
      </p>
      <VerifiedSource source={run.source} />
      <PlanToApprove run={run} onFollow={onClose} />
    </Dialog>
  );
}

/** `onFollow` is called when one of its links is. */
export function PlanToApprove({ run, onFollow }: { run: Planned; onFollow?: () => void }): VNode {
  return (
    <>
      <ReviewSummary runId={run.id} onFollow={onFollow} />
      {losesObjects(run) && <Losses run={run} />}
      <GateNotices gates={run.gates.filter(({ status }) => status !== "passed" && status !== "pending")} />
    </>
  );
}

export function GateNotices({ gates }: Pick<Run, "gates">): VNode {
  return (
    <>
      {gates.map(({ name, status, message }) => {
        const { label, tone, icon = "info" } = verdictLooks[status];
        return (
          <Notice key={name} tone={tone} icon={icon} title={`${label}: ${name}`}>
            <p class="prose">{message}</p>
          </Notice>
        );
      })}
    </>
  );
}

/** A harmless list of changes can hide a provisioner, so the way to the review comes before the button. */
function ReviewSummary({ runId, onFollow }: { runId: string; onFollow: (() => void) | undefined }): VNode {
  const { client } = useSignedIn();
  const { value: review, error } = useLoad(
    (signal) => client.call("getReview", { params: { runId }, query: { diff: false, reveal: false }, signal }),
    [],
  );
  const isDoubtful = error !== undefined || (review !== undefined && review.commands?.length !== 0);
  return (
    <>
      {review?.newerRun && (
        <Notice tone="warn" icon="info" title="A newer plan waits too">
          <p>
            Applying this one makes it stale.{" "}
            <a href={runLink(review.newerRun)} onClick={onFollow}>
              Open the newer plan
            </a>
          </p>
        </Notice>
      )}
      <Notice
        tone={isDoubtful ? "warn" : "plain"}
        icon="search"
        title={review ? commandsOf(review) : error ? "The review could not be loaded" : "Loading the review"}
      >
        <p>
          {review ? differencesOf(review) : error && describeError(error)}{" "}
          <a href={runLink(runId, "review")} onClick={onFollow}>
            Read the review
          </a>
        </p>
      </Notice>
    </>
  );
}

function commandsOf({ commands }: Review): string {
  if (commands === null) return "Which commands it runs is not known";
  return commands.length === 0 ? "It runs no command" : `It runs ${quantity(commands.length, "command")}`;
}

function differencesOf({ base, files, providers, modules }: Review): string {
  if (base.status !== "compared") return "There is no earlier apply to compare it with.";
  const counts = Object.entries({ file: files, provider: providers, module: modules }).flatMap(([noun, { length }]) =>
    length > 0 ? quantity(length, noun) : [],
  );
  return counts.length > 0
    ? `Changed since the last apply: ${counts.join(", ")}.`
    : "No file, provider or module has changed since the last apply.";
}

function lossTitle({ summary: { destroy, forget } }: Run): string {
  if (destroy === 0) return `Forget ${quantity(forget, "object")}?`;
  return `Destroy ${quantity(destroy, "object")}${forget > 0 ? ` and forget ${formatNumber(forget)}` : ""}?`;
}

function Losses({ run }: { run: Planned }): VNode {
  const { client } = useSignedIn();
  const request = { params: { runId: run.id }, query: { diff: false, limit: namedLosses } };
  const loading = useLoad((signal) => client.call("listChanges", { ...request, signal }), []);
  const { destroy, forget } = run.summary;
  const total = destroy + forget;
  return (
    <>
      <p>
        {destroy > 0 && " What it destroys cannot be brought back from the state's history."}
        {forget > 0 && " What it forgets goes on existing, unmanaged."}
      </p>
      <Loaded loading={loading} what="the changes">
        {({ items }) => (
          <ul class="losses">
            {items.slice(0, total).map(({ action, address, deposed }) => (
              <li key={`${deposed} ${address}`}>
                <Badge {...plannedLooks[action]} />
                <code>{address}</code>
              </li>
            ))}
            {total > items.length && <li class="muted">and {formatNumber(total - items.length)} more</li>}
          </ul>
        )}
      </Loaded>
    </>
  );
}
