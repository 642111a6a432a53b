import type { VNode } from "preact";
import type { Tone } from "../components/badge.js";
import { type IconName, iconPaths } from "../components/icon.js";
import { outcomeLooks, runningLook } from "../components/outcome-looks.js";
import { formatNumber, quantity } from "../format.js";
import { type Frame, frameTitleHeight, type Placed } from "./layout.js";
import type { GraphNode } from "./vertices.js";

export const progressLooks = {
  waiting: outcomeLooks.not_started,
  running: runningLook,
  partly: outcomeLooks.partly,
  done: outcomeLooks.done,
  failed: outcomeLooks.failed,
  doubt: outcomeLooks.in_doubt,
} as const;

type Tally = Pick<GraphNode, "operations" | "running" | "completed" | "failed" | "inDoubt">;

function tallyOf(nodes: readonly GraphNode[]): Tally {
  const tally = { operations: 0, running: 0, completed: 0, failed: 0, inDoubt: 0 };
  for (const field of Object.keys(tally) as (keyof Tally)[]) for (const node of nodes) tally[field] += node[field];
  return tally;
}

/** The worst that any of its operations has come to. */
function progressOf({ operations, running, completed, failed, inDoubt }: Tally): keyof typeof progressLooks {
  if (inDoubt > 0) return "doubt";
  if (failed > 0) return "failed";
  if (completed >= operations) return "done";
  return running > 0 ? "running" : completed > 0 ? "partly" : "waiting";
}

const actionLooks: Readonly<Record<GraphNode["action"], { symbol: string; tone: Tone }>> = {
  create: { symbol: "+", tone: "good" },
  update: { symbol: "~", tone: "warn" },
  delete: { symbol: "−", tone: "bad" },
  forget: { symbol: "∅", tone: "swap" },
  read: { symbol: "←", tone: "plain" },
  invoke: { symbol: "!", tone: "warn" },
  join: { symbol: "", tone: "plain" },
};

function moduleName(module: string): string {
  return module === "" ? "root module" : module;
}

/** Keeps the end, which tells names apart better than their common start. */
export function shorten(text: string, room: number): string {
  const characters = [...text];
  return characters.length <= room ? text : `…${characters.slice(1 - room).join("")}`;
}

function Glyph({ name, x, y }: { name: IconName; x: number; y: number }): VNode {
  return <path class="icon" d={iconPaths[name]} transform={`translate(${x} ${y}) scale(0.875)`} />;
}

/** What makes a shape act as a button. */
function pressable(label: string, onPress: () => void): object {
  function onKeyDown(event: KeyboardEvent): void {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    onPress();
  }
  return { role: "button", tabindex: 0, "aria-label": label, onClick: onPress, onKeyDown };
}

export function FrameShape({ frame, onCollapse }: { frame: Frame; onCollapse: () => void }): VNode {
  const { module, x, y, width, height } = frame;
  const name = moduleName(module);
  return (
    <g class="frame" transform={`translate(${x} ${y})`}>
      <rect width={width} height={height} rx="10" />
      <g data-module={module} {...pressable(`Collapse ${name}`, onCollapse)}>
        <title>{name}</title>
        <rect x="4" y="3" width={width - 8} height={frameTitleHeight - 6} rx="6" />
        <Glyph name="down" x={9} y={7} />
        <text x="28" y="18">
          {shorten(name, Math.floor((width - 36) / 6.7))}
        </text>
      </g>
    </g>
  );
}

interface NodeProps {
  readonly placed: Placed;
  readonly members: readonly GraphNode[];
  /** Set while the graph is searched. */
  readonly found: "current" | "match" | "other" | undefined;
  readonly onExpand: () => void;
  readonly onPoint: (pointed: boolean) => void;
}

export function NodeShape({ placed, members, found, onExpand, onPoint }: NodeProps): VNode | null {
  const { vertex, x, y, width, height } = placed;
  const [node] = members;
  if (node === undefined) return null;
  if (vertex.kind === "join") return <circle class="join" cx={x + width / 2} cy={y + height / 2} r={width / 2} />;

  const counts = tallyOf(members);
  const { operations, completed } = counts;
  const progress = progressOf(counts);
  const isModule = vertex.kind === "module";
  const deletes = isModule ? tallyOf(members.filter(({ action }) => action === "delete")).operations : 0;
  const name = isModule ? moduleName(vertex.module) : `${node.action} ${node.address}`;
  const label = `${name}: ${progressLooks[progress].label.toLowerCase()}, ${completed} of ${operations} done${deletes > 0 ? `, holds ${quantity(deletes, "delete")}` : ""}`;
  const dot = node.resource.lastIndexOf(".");
  const [title, subtitle] = isModule
    ? [name.replaceAll(/\b(module|component)\./g, ""), vertex.module.startsWith("component.") ? "component" : "module"]
    : [node.resource.slice(dot + 1), node.resource.slice(0, dot)];
  const isPartial = progress !== "done" && progress !== "waiting";
  const tally = operations === 1 ? "" : `${isPartial ? `${formatNumber(completed)}/` : "×"}${formatNumber(operations)}`;
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: its role is among the spread attributes.
    <g
      class={`node ${progress}`}
      transform={`translate(${x} ${y})`}
      data-tone={progressLooks[progress].tone}
      data-row
      data-found={found}
      data-module={isModule ? vertex.module : undefined}
      {...(isModule ? pressable(`Expand ${label}`, onExpand) : { role: "img", tabindex: 0, "aria-label": label })}
      onPointerEnter={() => onPoint(true)}
      onPointerLeave={() => onPoint(false)}
      onFocus={() => onPoint(true)}
      onBlur={() => onPoint(false)}
    >
      <title>{label}</title>
      <rect class="ground" width={width} height={height} rx="7" />
      <rect class="fill" width={(width * completed) / operations} height={height} rx="7" />
      <rect class="border" width={width} height={height} rx="7" />
      {isModule ? (
        <Glyph name="right" x={8} y={13} />
      ) : (
        <text class="symbol" x="15" y="25" data-tone={actionLooks[node.action].tone}>
          {actionLooks[node.action].symbol}
        </text>
      )}
      <text class="name" x="28" y="17">
        {shorten(title, progress === "waiting" ? 18 : 16)}
      </text>
      <text x="28" y="32" class={deletes > 0 ? "deletes" : undefined} data-tone={deletes > 0 ? "bad" : undefined}>
        {shorten(deletes > 0 ? `− ${quantity(deletes, "delete")}` : subtitle, 21 - tally.length)}
      </text>
      <text class="tally" x={width - 8} y="32">
        {tally}
      </text>
      {progress !== "waiting" && <Glyph name={progressLooks[progress].icon} x={width - 22} y={5} />}
    </g>
  );
}
