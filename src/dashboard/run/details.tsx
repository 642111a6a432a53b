import type { VNode } from "preact";
import type { Run } from "../../index.js";
import { Facts } from "../components/table.js";
import { formatDuration, formatNumber, quantity } from "../format.js";
import { versionLink } from "../router.js";

function describeUnread({ count, oldestRead, withoutRead }: NonNullable<Run["unread"]>): string {
  return [
    quantity(count, "object"),
    oldestRead && `oldest last read ${new Date(oldestRead).toLocaleString()}`,
    withoutRead > 0 && `no read known for ${formatNumber(withoutRead)}`,
  ]
    .filter(Boolean)
    .join("; ");
}

export function Details({ run }: { run: Run }): VNode {
  const lines = (texts: readonly string[]): VNode | false =>
    texts.length > 0 && <pre class="value">{texts.join("\n")}</pre>;
  const version = (number: number | null): VNode | false =>
    number !== null && number > 0 && <a href={versionLink(run.workspace, run.deployment, number)}>Version {number}</a>;
  const options = [
    run.autoApply && "applies without approval",
    !run.refresh && "no refresh",
    run.refresh === "minimal" && "minimal refresh",
    run.upgrade && "upgrades providers",
    run.forget && "forgets in place of destroying",
    run.defer && "may defer",
    `parallelism ${run.parallelism}`,
    run.widensReads && "reads widen by themselves",
  ];
  const timings = Object.entries(run.timings).map(
    ([phase, steps]) =>
      `${phase}: ${Object.entries(steps)
        .map(([step, milliseconds]) => `${step} ${formatDuration(milliseconds)}`)
        .join(", ")}`,
  );
  return (
    <section class="card">
      <Facts
        facts={[
          ["ID", lines([run.id])],
          ["Message", run.message && <p class="prose">{run.message}</p>],
          ["Unchecked labels", lines(Object.entries(run.labels).map(([name, value]) => `${name} = ${value}`))],
          ["Created", `${new Date(run.createdAt).toLocaleString()} by ${run.createdBy}`],
          ["Approved by", run.approvals.map(({ principal }) => principal.name).join(", ") || run.approvedBy],
          ["Gates", lines(run.gates.map(({ name, status }) => `${name}: ${status}`))],
          ["Pool", run.pool],
          ["Finished", run.finishedAt && new Date(run.finishedAt).toLocaleString()],
          ["Planned from", version(run.baseVersion)],
          ["Resulting state", version(run.stateVersion)],
          ["Directory", lines([run.directory])],
          ["Dialect", run.dialect],
          ["Variable files", lines(run.varFiles)],
          ["Test directory", run.testDirectory],
          ["Test files", lines(run.filter ?? [])],
          ["Targets", lines(run.targets)],
          ["Excludes", lines(run.excludes)],
          ["Replaces", lines(run.replace)],
          ["Invokes", lines(run.invoke)],
          ["Options", options.filter(Boolean).join(", ")],
          ["Not read", run.unread && describeUnread(run.unread)],
          ["Providers", lines(run.providers.map(({ source, version }) => `${source} ${version}`))],
          ["Timings", lines(timings)],
        ]}
      />
    </section>
  );
}
