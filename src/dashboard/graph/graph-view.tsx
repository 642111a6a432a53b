import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { Run } from "../../index.js";
import { Icon } from "../components/icon.js";
import { Loaded } from "../components/loaded.js";
import { Empty } from "../components/notice.js";
import { Search } from "../components/search.js";
import { useViewport } from "../components/viewport.js";
import { formatNumber } from "../format.js";
import { useLoad } from "../requests.js";
import { paceOfOutcomes } from "../run/result.js";
import { useSignedIn } from "../sign-in-context.js";
import { type Box, type Edge, edgePath, layOut } from "./layout.js";
import { useGraphSearch } from "./search.js";
import { FrameShape, NodeShape, progressLooks } from "./shapes.js";
import { type GraphNode, toVertices, type Vertex } from "./vertices.js";

/** Modules start collapsed, the largest first, until about this many nodes are left. */
const readableNodes = 60;
const mostEdges = 1500;
/** How far beyond the visible part things are drawn, so that the focus can move there. */
const overscan = 250;
const zoom = { least: 0.5, leastByItself: 0.75, most: 1.5, step: 0.125 };

export function GraphView({ run }: { run: Run }): VNode {
  const { client } = useSignedIn();
  const loading = useLoad((signal) => client.call("getGraph", { params: { runId: run.id }, signal }), [run.status], {
    refresh: paceOfOutcomes(run),
  });
  return (
    <section class="card">
      <Loaded loading={loading} what="the graph">
        {({ nodes }) =>
          nodes.length > 0 ? <Picture nodes={nodes} /> : <Empty icon="dash" title="This plan has no operations" />
        }
      </Loaded>
    </section>
  );
}

function moduleSizes(nodes: readonly GraphNode[]): Map<string, number> {
  const sizes = new Map<string, number>();
  for (const { action, module } of nodes) if (action !== "join") sizes.set(module, (sizes.get(module) ?? 0) + 1);
  return sizes;
}

function collapsedAtFirst(nodes: readonly GraphNode[]): ReadonlySet<string> {
  const sizes = moduleSizes(nodes);
  const collapsed = new Set<string>();
  let left = sizes.size > 1 ? nodes.length : 0;
  for (const [module, size] of [...sizes].sort(([, a], [, b]) => b - a)) {
    if (left <= readableNodes) break;
    collapsed.add(module);
    left -= size - 1;
  }
  return collapsed;
}

function Picture({ nodes }: { nodes: readonly GraphNode[] }): VNode {
  const [collapsed, setCollapsed] = useState(() => collapsedAtFirst(nodes));
  const [chosenScale, setScale] = useState<number | undefined>(undefined);
  const [pointed, setPointed] = useState<Vertex | undefined>(undefined);
  // Only the progress of a run's nodes changes, never their order.
  const layout = useMemo(() => layOut(toVertices(nodes, collapsed)), [collapsed]);
  const viewport = useViewport();
  const scale = chosenScale ?? Math.max(zoom.leastByItself, Math.min(1, (viewport.width - 16) / layout.width));

  // A module's shape is replaced when it is toggled, and the view and the focus follow it to its new place.
  const toggled = useRef<string | undefined>(undefined);
  function toggle(module: string): void {
    toggled.current = module;
    setPointed(undefined);
    setCollapsed(
      new Set(collapsed.has(module) ? [...collapsed].filter((each) => each !== module) : [...collapsed, module]),
    );
  }
  useLayoutEffect(() => {
    const shapes = [...(viewport.ref.current?.querySelectorAll<SVGElement>("[data-module]") ?? [])];
    shapes.find((shape) => shape.dataset.module === toggled.current)?.focus();
  }, [layout]);

  // A match is brought into view in two steps: its module opens, and the new layout then has its place.
  const { text, matches, current, position, search, next } = useGraphSearch(nodes);
  const shown = useRef<number | undefined>(undefined);
  useLayoutEffect(() => {
    if (current === undefined) shown.current = undefined;
    const module = nodes[current ?? -1]?.module;
    if (current === undefined || module === undefined || shown.current === current) return;
    toggled.current = undefined;
    if (collapsed.has(module)) return setCollapsed(new Set([...collapsed].filter((each) => each !== module)));
    const [box, placed] = [viewport.ref.current, layout.nodes.find(({ vertex }) => vertex.members.includes(current))];
    if (!box || !placed || viewport.width === 0) return;
    shown.current = current;
    box.scrollTo((placed.x + placed.width / 2) * scale - box.clientWidth / 2, placed.y * scale - box.clientHeight / 2);
  }, [current, layout, viewport.width]);
  function foundOf({ members }: Vertex): "current" | "match" | "other" | undefined {
    if (text === "") return undefined;
    if (members.includes(current ?? -1)) return "current";
    return members.some((index) => matches.has(index)) ? "match" : "other";
  }

  const inView = ({ x, y, width, height }: Box): boolean =>
    (x + width) * scale > viewport.left - overscan &&
    x * scale < viewport.left + viewport.width + overscan &&
    (y + height) * scale > viewport.top - overscan &&
    y * scale < viewport.top + viewport.height + overscan;
  const edges = layout.edges.filter(({ from, to }) => inView(from) || inView(to));
  const trace = (chosen: readonly Edge[]): string => chosen.slice(0, mostEdges).map(edgePath).join("");
  const zoomBy = (steps: number): void =>
    setScale(Math.max(zoom.least, Math.min(zoom.most, scale + steps * zoom.step)));

  return (
    <>
      <div class="bar row">
        <Search label="Search the graph" value={text} onSearch={search} />
        {text !== "" && (
          <span class="muted small" role="status">
            {matches.size > 0 ? `${formatNumber(position + 1)} of ${formatNumber(matches.size)}` : "No node matches"}
          </span>
        )}
        {matches.size > 1 && (
          <button type="button" class="button" onClick={next}>
            Next match
          </button>
        )}
        <button
          type="button"
          class="button quiet push"
          onClick={() => {
            toggled.current = undefined;
            setCollapsed(new Set(collapsed.size > 0 ? [] : moduleSizes(nodes).keys()));
          }}
        >
          {collapsed.size > 0 ? "Expand modules" : "Collapse modules"}
        </button>
        <button type="button" class="button quiet" aria-label="Zoom out" title="Zoom out" onClick={() => zoomBy(-1)}>
          <Icon name="dash" />
        </button>
        <button type="button" class="button quiet" aria-label="Zoom in" title="Zoom in" onClick={() => zoomBy(1)}>
          <Icon name="plus" />
        </button>
      </div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it. */}
      <section ref={viewport.ref} class="graph" aria-label="Execution graph" tabIndex={0} onScroll={viewport.measure}>
        <svg
          role="none"
          width={layout.width * scale}
          height={layout.height * scale}
          viewBox={`0 0 ${layout.width} ${layout.height}`}
        >
          {layout.frames
            .filter((frame) => inView(frame) || frame.module === toggled.current)
            .map((frame) => (
              <FrameShape key={frame.module} frame={frame} onCollapse={() => toggle(frame.module)} />
            ))}
          <path class="edges" d={trace(edges.filter(({ from, to }) => from.x < to.x))} />
          <path class="edges back" d={trace(edges.filter(({ from, to }) => from.x >= to.x))} />
          <path
            class="edges pointed"
            d={trace(edges.filter(({ from, to }) => from.vertex === pointed || to.vertex === pointed))}
          />
          {layout.nodes
            .filter(
              (placed) =>
                inView(placed) || (placed.vertex.kind === "module" && placed.vertex.module === toggled.current),
            )
            .map((placed) => (
              <NodeShape
                key={placed.vertex.key}
                placed={placed}
                members={placed.vertex.members.flatMap((index) => nodes[index] ?? [])}
                found={foundOf(placed.vertex)}
                onExpand={() => toggle(placed.vertex.module)}
                onPoint={(isPointed) => setPointed(isPointed ? placed.vertex : undefined)}
              />
            ))}
        </svg>
      </section>
      <ul class="bar row legend" aria-label="Legend">
        {Object.values(progressLooks).map(({ label, tone }) => (
          <li key={label} data-tone={tone}>
            {label}
          </li>
        ))}
      </ul>
    </>
  );
}
