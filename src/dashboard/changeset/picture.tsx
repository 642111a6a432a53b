import type { VNode } from "preact";
import { fallsShort } from "../../base/apply-result.js";
import { edgePath, layOut, type Placed } from "../graph/layout.js";
import { shorten } from "../graph/shapes.js";
import type { Vertex } from "../graph/vertices.js";
import { runLink, workspaceLink } from "../router.js";
import { describeRunCounts } from "../run/result.js";
import { countSymbols } from "../run/status.js";
import { type Member, memberLook } from "./looks.js";

/** Each workspace stands to the right of those that it reads. */
export function Picture({ members }: { members: readonly Member[] }): VNode {
  const vertices = new Map(
    members.map(({ workspace }, index): [string, Vertex] => [
      workspace,
      { key: workspace, kind: "workspace", module: "", members: [index], after: new Set() },
    ]),
  );
  for (const { workspace, after } of members) {
    for (const upstream of after.flatMap((name) => vertices.get(name) ?? []))
      vertices.get(workspace)?.after.add(upstream);
  }
  const { width, height, nodes, edges } = layOut([...vertices.values()]);
  return (
    <section class="card">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <section class="graph" aria-label="Workspaces, upstream first" tabIndex={0}>
        <svg role="none" width={width} height={height}>
          <path class="edges" d={edges.map(edgePath).join("")} />
          {nodes.flatMap((placed) =>
            placed.vertex.members
              .flatMap((index) => members[index] ?? [])
              .map((member) => <Box key={member.workspace} placed={placed} member={member} />),
          )}
        </svg>
      </section>
    </section>
  );
}

function Box({ placed: { x, y, width, height }, member }: { placed: Placed; member: Member }): VNode {
  const { workspace, runId, summary, after } = member;
  const look = memberLook(member);
  const label = [
    `${workspace}: ${look.label}`,
    describeRunCounts(member),
    after.length > 0 && `reads ${after.join(", ")}`,
  ]
    .filter(Boolean)
    .join(", ");
  const loses = member.status === "planned" && summary.destroy > 0;
  return (
    <a
      class="node"
      href={runId ? runLink(runId) : workspaceLink(workspace)}
      aria-label={label}
      data-tone={loses ? "bad" : look.tone}
    >
      <title>{label}</title>
      <g transform={`translate(${x} ${y})`}>
        <rect class="fill" width={width} height={height} rx="7" />
        <rect class="border" width={width} height={height} rx="7" />
        <text class="name" x="10" y="17">
          {shorten(workspace, 20)}
        </text>
        <text x="10" y="32">
          {look.label}
        </text>
        <text class="tally" x={width - 8} y="32">
          {shorten(fallsShort(member) ? `${member.result?.done} done` : countSymbols(summary), 23 - look.label.length)}
        </text>
      </g>
    </a>
  );
}
