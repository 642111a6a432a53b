import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Item } from "../../index.js";
import { quantity } from "../format.js";
import { Copy } from "./copy.js";

export type DiffLine = Item<"listChanges">["lines"][number];

const lineLooks = {
  add: { symbol: "+", tone: "good" },
  remove: { symbol: "-", tone: "bad" },
  change: { symbol: "~", tone: "warn" },
  same: { symbol: " ", tone: undefined },
  note: { symbol: " ", tone: undefined },
} as const;

const forcing = "# forces replacement";
const firstLines = 60;
const moreLines = 1000;

export function Diff({ lines }: { lines: readonly DiffLine[] }): VNode {
  const [limit, setLimit] = useState(firstLines);
  const hidden = lines.length - limit;
  return (
    <div class="diff">
      {lines.length === 0 && <pre class="note">No attribute differs.</pre>}
      {lines.slice(0, limit).map((line, index) => (
        <Line key={index} {...line} />
      ))}
      {hidden > 0 && (
        <button type="button" class="button" onClick={() => setLimit(limit + moreLines)}>
          Show more ({quantity(hidden, "line")} left)
        </button>
      )}
    </div>
  );
}

function Line({ kind, text, texts }: DiffLine): VNode {
  const { symbol, tone } = lineLooks[kind];
  const line = (
    <pre class={kind} data-tone={tone}>
      <b>{symbol}</b>
      {text.endsWith(forcing) ? [text.slice(0, -forcing.length), <em key="forcing">{forcing}</em>] : text}
    </pre>
  );
  if (texts === undefined) return line;
  const { before, after } = texts;
  const differs = before !== undefined && after !== undefined && before !== after;
  return (
    <div class="with-copies" data-tone={tone}>
      {line}
      <span>
        {differs && <Copy text={before} label="Copy old" />}
        <Copy text={after ?? before ?? ""} label={differs ? "Copy new" : "Copy"} />
      </span>
    </div>
  );
}
