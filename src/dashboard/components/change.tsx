import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { Item } from "../../index.js";
import { quantity } from "../format.js";
import { Badge, type Look } from "./badge.js";
import { Icon } from "./icon.js";

type DiffLine = Item<"listChanges">["lines"][number];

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

interface Props {
  readonly look: Look;
  readonly address: string;
  /** What the apply made of it. */
  readonly outcome?: Look | undefined;
  readonly reasons: string;
  readonly lines: readonly DiffLine[];
  readonly startsOpen: boolean;
}

/** One object's change, in a plan or between two states. Its diff is in the document only while it is open. */
export function Change({ look, address, outcome, reasons, lines, startsOpen }: Props): VNode {
  const [open, setOpen] = useState(startsOpen);
  return (
    <article class="change" aria-label={`${look.label} ${address}`}>
      <button type="button" aria-expanded={open} onClick={() => setOpen(!open)} data-row>
        <Icon name={open ? "down" : "right"} />
        <Badge {...look} />
        <span>
          <code>{address}</code>
          <span class="reasons">{reasons}</span>
        </span>
        {outcome && (
          <span class="outcome">
            <Badge {...outcome} />
          </span>
        )}
      </button>
      {open && <Diff lines={lines} />}
    </article>
  );
}

function Diff({ lines }: { lines: readonly DiffLine[] }): VNode {
  const [limit, setLimit] = useState(firstLines);
  const hidden = lines.length - limit;
  return (
    <div class="diff">
      {lines.length === 0 && <pre class="note">No attribute differs.</pre>}
      {lines.slice(0, limit).map(({ kind, text }, index) => (
        <pre key={index} class={kind} data-tone={lineLooks[kind].tone}>
          <b>{lineLooks[kind].symbol}</b>
          {text.endsWith(forcing) ? [text.slice(0, -forcing.length), <em key="forcing">{forcing}</em>] : text}
        </pre>
      ))}
      {hidden > 0 && (
        <button type="button" class="button" onClick={() => setLimit(limit + moreLines)}>
          Show more ({quantity(hidden, "line")} left)
        </button>
      )}
    </div>
  );
}
