import type { VNode } from "preact";
import type { Tone } from "../components/badge.js";
import { type IconName, iconPaths } from "../components/icon.js";
import { formatNumber } from "../format.js";
import { type Frame, frameTitleHeight, type Placed } from "./layout.js";
import type { GraphNode } from "./vertices.js";

export const progressLooks = {
  waiting: { label: "Not started", tone: "plain" },
  running: { label: "In progress", tone: "busy" },
  done: { label: "Done", tone: "good" },
  failed: { label: "Failed", tone: "bad" },
} as const;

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
  readonly onExpand: () => void;
  readonly onPoint: (pointed: boolean) => void;
}

export function NodeShape({ placed, members, onExpand, onPoint }: NodeProps): VNode | null {
  const { vertex, x, y, width, height } = placed;
  const [node] = members;
  if (node === undefined) return null;
  if (vertex.kind === "join") return <circle class="join" cx={x + width / 2} cy={y + height / 2} r={width / 2} />;

  const sum = (field: "operations" | "running" | "completed" | "failed"): number =>
    members.reduce((total, member) => total + member[field], 0);
  const [operations, completed] = [sum("operations"), sum("completed")];
  const progress =
    sum("failed") > 0 ? "failed" : completed >= operations ? "done" : sum("running") > 0 ? "running" : "waiting";
  const isModule = vertex.kind === "module";
  const name = isModule ? moduleName(vertex.module) : `${node.action} ${node.address}`;
  const label = `${name}: ${progressLooks[progress].label.toLowerCase()}, ${completed} of ${operations} done`;
  const dot = node.resource.lastIndexOf(".");
  const [title, subtitle] = isModule
    ? [name.replaceAll(/\b(module|component)\./g, ""), vertex.module.startsWith("component.") ? "component" : "module"]
    : [node.resource.slice(dot + 1), node.resource.slice(0, dot)];
  const isPartial = progress !== "done" && (progress !== "waiting" || completed > 0);
  const tally = operations === 1 ? "" : `${isPartial ? `${formatNumber(completed)}/` : "×"}${formatNumber(operations)}`;
  return (
    // biome-ignore lint/a11y/noStaticElementInteractions: its role is among the spread attributes.
    <g
      class={`node ${progress}`}
      transform={`translate(${x} ${y})`}
      data-tone={progressLooks[progress].tone}
      data-row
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
      <text x="28" y="32">
        {shorten(subtitle, 21 - tally.length)}
      </text>
      <text class="tally" x={width - 8} y="32">
        {tally}
      </text>
      {progress !== "waiting" && (
        <Glyph name={({ done: "check", failed: "cross", running: "clock" } as const)[progress]} x={width - 22} y={5} />
      )}
    </g>
  );
}
