import type { VNode } from "preact";
import { Badge } from "../components/badge.js";
import { Diagnostics } from "../components/diagnostics.js";
import { PlaceLink } from "../components/place-link.js";
import { runLink } from "../router.js";
import { GateNotices } from "../run/approval-dialog.js";
import { RunCounts } from "../run/result.js";
import { type Member, memberLook } from "./looks.js";

/** One workspace of a changeset: why it is there, what it would do, and what stands in its way. */
export function MemberRow({ member }: { member: Member }): VNode {
  const { workspace, runId, role, reasons, detail, gates, approvals, diagnostics } = member;
  const notes = [
    ...reasons,
    role === "outside" && "It is outside this repository, and is only previewed.",
    approvals.length > 0 && `Approved by ${approvals.map(({ principal }) => principal.name).join(", ")}.`,
  ];
  return (
    <section class="bar gate" aria-label={workspace}>
      <span>
        <Badge {...memberLook(member)} />
      </span>
      <div class="stack">
        <div>
          <h3>
            <PlaceLink workspace={workspace} /> <RunCounts run={member} />
          </h3>
          <p class="muted">{notes.filter(Boolean).join(" ")}</p>
          {detail && <p class="prose">{detail}</p>}
        </div>
        <GateNotices gates={gates.filter(({ status }) => status !== "passed")} />
        <Diagnostics diagnostics={diagnostics.filter(({ severity }) => severity === "error")} />
      </div>
      <div class="row">
        {runId && (
          <a class="button" href={runLink(runId)} aria-label={`Open the run of ${workspace}`} data-row>
            Open the run
          </a>
        )}
      </div>
    </section>
  );
}
