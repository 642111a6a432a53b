import type { VNode } from "preact";
import type { Workspace } from "../../index.js";
import { Badge, type Look } from "../components/badge.js";
import { Failure } from "../components/dialog.js";
import { Notice } from "../components/notice.js";
import { Ago } from "../components/time.js";
import { useMay } from "../permissions.js";
import { useAction } from "../requests.js";
import { type Place, runLink } from "../router.js";
import { describeCounts } from "../run/status.js";
import { useSignedIn } from "../sign-in-context.js";

type Drift = NonNullable<Workspace["drift"]>;

export const driftLooks: Readonly<Record<Drift["status"], Look>> = {
  clean: { label: "In sync", tone: "plain", icon: "check" },
  drifted: { label: "Drifted", tone: "swap", icon: "warning" },
  failed: { label: "Check failed", tone: "bad", icon: "cross" },
};

export function DriftStatus({ drift }: { drift: Drift | null }): VNode {
  if (drift === null) return <span class="muted">–</span>;
  return (
    <a href={runLink(drift.run)} title={`Checked at ${new Date(drift.checkedAt).toLocaleString()}`}>
      <Badge {...driftLooks[drift.status]} />
    </a>
  );
}

/** With `named`, the title says which deployment it is about. */
export function DriftNotice({ drift, named }: { drift: Drift | null; named: boolean }): VNode | null {
  if (drift?.status !== "drifted" && drift?.status !== "failed") return null;
  const title = drift.status === "failed" ? "The drift check failed" : "The real objects have drifted";
  const counts = describeCounts(drift.summary);
  const remedy = counts === "" ? "Its plan changes no object, only outputs or data sources" : `Its plan has ${counts}`;
  return (
    <Notice
      tone={driftLooks[drift.status].tone}
      icon="warning"
      title={named ? `${title} in ${drift.deployment}` : title}
    >
      <p>
        Checked <Ago time={drift.checkedAt} />
        {drift.status === "drifted" && `. ${remedy}`}. <a href={runLink(drift.run)}>See the check</a>
      </p>
    </Notice>
  );
}

/** Starts a drift check, and goes to its run. */
export function CheckDrift({ place: { name, deployment } }: { place: Place }): VNode | null {
  const { client } = useSignedIn();
  const action = useAction();
  if (!useMay()("plan", name)) return null;
  async function check(): Promise<void> {
    const { id } = await client.call("checkDrift", { params: { name }, query: { deployment } });
    location.assign(runLink(id));
  }
  return (
    <>
      <button type="button" class="button" aria-disabled={action.busy} onClick={() => action.start(check)}>
        Check for drift
      </button>
      <Failure title="The check did not start" action={action} />
    </>
  );
}
