import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Badge, type Look } from "./badge.js";
import { Diff, type DiffLine } from "./diff.js";
import { Icon } from "./icon.js";

interface Props {
  readonly look: Look;
  readonly address: string;
  /** What the apply made of it. */
  readonly outcome?: Look | undefined;
  readonly reasons: string;
  readonly lines: readonly DiffLine[];
  readonly startsOpen: boolean;
  readonly objectLink?: string | undefined;
  /** The page that has its causes. */
  readonly whyLink?: string | undefined;
}

/** One object's change, in a plan or between two states. Its diff is in the document only while it is open. */
export function Change({ look, address, outcome, reasons, lines, startsOpen, objectLink, whyLink }: Props): VNode {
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
      {objectLink && (
        <a class="change-link" href={objectLink}>
          Object
        </a>
      )}
      {whyLink && (
        <a class="change-link" href={whyLink} aria-label={`Why ${address} changes`}>
          Why?
        </a>
      )}
      {open && <Diff lines={lines} />}
    </article>
  );
}
