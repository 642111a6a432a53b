import type { VNode } from "preact";
import { fallsShort } from "../../base/apply-result.js";
import type { Reply, Run } from "../../index.js";
import { Notice } from "../components/notice.js";
import { shortId } from "../format.js";
import { useMay } from "../permissions.js";
import { pace, useLoad } from "../requests.js";
import { runLink, workspaceLink } from "../router.js";
import { useSignedIn } from "../sign-in-context.js";
import { Result } from "./result.js";
import { needsApproval, statusLooks } from "./status.js";

const waitingTitles: Partial<Record<Reply<"getWaiting">["reason"], string>> = {
  lock: "Waiting for a lock",
  earlier_run: "Waiting for an earlier run",
  no_worker: "Waiting for a worker",
  workers_busy: "Waiting for a free worker",
  pool_excludes_workspace: "Its pool does not admit this workspace",
  no_agent: "Waiting for an agent",
  pool_busy: "Waiting for a free agent",
};

/** These do not pass unless someone acts. */
const stuckReasons: readonly Reply<"getWaiting">["reason"][] = ["no_worker", "no_agent", "pool_excludes_workspace"];

/** What the status alone does not say. */
export function RunNotices({ run }: { run: Run }): VNode {
  const { status, approval, trigger } = run;
  const may = useMay();
  return (
    <>
      {(status === "queued" || status === "apply_queued") && <Waiting runId={run.id} />}
      {run.cancelRequested && !run.settled && (
        <Notice tone="warn" icon="clock" title="Stopping" role="status">
          <p>{whoStopped(run)} Nothing new starts. The run ends when the operations in flight have.</p>
        </Notice>
      )}
      {run.finishedAt !== null && <Ending run={run} />}
      {status === "stale" && (
        <Notice icon="info" title="This plan can no longer be applied">
          <p>The state has changed since it was made. Plan again.</p>
        </Notice>
      )}
      {needsApproval(run) && approval && !approval.approved && approval.reasons.length > 0 && (
        <Notice tone="warn" icon="pause" title="The deployment's rules did not approve this plan">
          <p class="prose">{approval.reasons.join("\n")}</p>
        </Notice>
      )}
      {trigger?.kind === "outputs" && (
        <Notice icon="info" title="Started because outputs that it reads have changed">
          <p class="row">
            {trigger.upstreams.map(({ workspace }) => (
              <a
                key={workspace}
                href={may("read", workspace) ? workspaceLink(workspace, undefined, "outputs") : undefined}
              >
                {workspace}
              </a>
            ))}
          </p>
        </Notice>
      )}
      {(run.nextRun !== null || (!run.complete && needsApproval(run))) && (
        <Notice tone="busy" icon="info" title="This plan leaves work for another round">
          {run.nextRun === null ? (
            <p>What is deferred is planned after the apply.</p>
          ) : (
            <p>
              <a href={runLink(run.nextRun)}>Go to round {run.round + 1}</a>
            </p>
          )}
        </Notice>
      )}
    </>
  );
}

function whoStopped({ cancels }: Run): string {
  return cancels.map(({ by, force }) => (force ? `Stopped by force by ${by}.` : `Canceled by ${by}.`)).join(" ");
}

/** How far an apply got that did not do all of its plan, and who stopped the run. */
function Ending({ run }: { run: Run }): VNode | null {
  const who = run.status === "canceled" ? whoStopped(run) : "";
  if (!fallsShort(run)) return who === "" ? null : <Notice icon="info" title={who} />;
  const tone = statusLooks[run.status].tone === "bad" ? "bad" : "warn";
  return (
    <Notice tone={tone} icon="warning" title="The apply did not do all that was planned" role="status">
      <p>
        <Result run={run} />. {who}
      </p>
    </Notice>
  );
}

function Waiting({ runId }: { runId: string }): VNode | null {
  const { client } = useSignedIn();
  const { value } = useLoad((signal) => client.call("getWaiting", { params: { runId }, signal }), [], {
    refresh: 2 * pace.live,
  });
  const title = value && waitingTitles[value.reason];
  if (!title) return null;
  return (
    <Notice tone={stuckReasons.includes(value.reason) ? "warn" : "busy"} icon="clock" title={title} role="status">
      <p>
        {value.runId ? value.message.replace(value.runId, shortId(value.runId)) : value.message}{" "}
        {value.runId && <a href={runLink(value.runId)}>See that run</a>}
      </p>
    </Notice>
  );
}
