import type { VNode } from "preact";
import type { Item } from "../../index.js";
import { Badge, type Look } from "../components/badge.js";
import { Notice } from "../components/notice.js";
import { formatNumber } from "../format.js";
import { runLink } from "../router.js";
import { awaitingLook, describeCounts, runLook, runTitle } from "../run/status.js";
import { DriftNotice, driftLooks } from "./drift.js";

/** A workspace tells all this too. */
export type Deployment = Item<"listDeployments">;

function statusLook(status: Deployment["status"], run: NonNullable<Deployment["statusRun"]>): Look {
  if (status === "drifted") return driftLooks.drifted;
  if (status === "needs_approval") return awaitingLook;
  // Unlike a canceled plan, it has left the work half done.
  return status === "canceled" ? { label: "Apply canceled", tone: "warn", icon: "warning" } : runLook(run);
}

/** Links to the run that the status comes from. */
export function Status({ of: { status, statusRun, latestRun } }: { of: Deployment }): VNode {
  if (statusRun === null) return <span class="muted">{latestRun ? "Not applied" : "No runs"}</span>;
  return (
    <a href={runLink(statusRun.id)} title={statusRun.deployment ? `In ${statusRun.deployment}` : undefined}>
      <Badge {...statusLook(status, statusRun)} />
    </a>
  );
}

/** What stands beside a name in a list. */
export function Marks({ of: { lock, openDoubts, adoptedDoubts } }: { of: Deployment }): VNode {
  const unknown = openDoubts - adoptedDoubts;
  return (
    <>
      {lock && <Badge label="Locked" tone="plain" icon="lock" />}
      {unknown > 0 && <Badge label={`${formatNumber(unknown)} in doubt`} tone="bad" icon="warning" />}
      {adoptedDoubts > 0 && <Badge label={`${formatNumber(adoptedDoubts)} adopted`} tone="busy" icon="clock" />}
    </>
  );
}

/** With `named`, each says which deployment it is about. */
export function StatusNotices({ of, named }: { of: Deployment; named: boolean }): VNode {
  const { awaitingApproval: waiting, drift } = of;
  return (
    <>
      {waiting && (
        <Notice tone="warn" icon="pause" title={`A plan needs approval${named ? ` in ${of.name}` : ""}`}>
          <p>
            {runTitle(waiting)}: {describeCounts(waiting.summary) || "no change to objects"}.{" "}
            <a href={runLink(waiting.id)}>Review the plan</a>
          </p>
        </Notice>
      )}
      <DriftNotice drift={drift} named={named} />
    </>
  );
}
