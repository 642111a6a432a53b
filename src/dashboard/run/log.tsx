import type { VNode } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Run } from "../../index.js";
import type { Tone } from "../components/badge.js";
import { Empty } from "../components/notice.js";
import { Search } from "../components/search.js";
import { useViewport } from "../components/viewport.js";
import { useFilters } from "../filters.js";
import { quantity } from "../format.js";
import type { Activity } from "./live-run.js";
import { type LogLine, logLines } from "./log-lines.js";

const lineHeight = 22;
const spareLines = 20;
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: "medium", hourCycle: "h23" });

export function Log({ run, activity: { events, caughtUp } }: { run: Run; activity: Activity }): VNode {
  const { settled } = run;
  // A short apply may begin and end between two readings of a plan that waits.
  const hadEnded = useRef(run.finishedAt !== null).current;
  const live = !settled || (run.finishedAt !== null && !hadEnded);
  const lines = useMemo(() => logLines(run, events, caughtUp), [run, events, events.length, caughtUp]);
  const [{ search = "" }, setFilters] = useFilters("search");
  const wanted = search.toLowerCase();
  const matching = wanted === "" ? lines : lines.filter(({ message }) => message.toLowerCase().includes(wanted));
  return (
    <section class="card">
      <div class="bar row">
        <Search label="Filter the log" value={search} onSearch={(text) => setFilters({ search: text })} />
        <span class="muted small push">{quantity(matching.filter(({ type }) => type).length, "event")}</span>
      </div>
      {matching.length > 0 ? (
        <Lines key={wanted} events={matching} live={live} />
      ) : lines.length > 0 ? (
        <Empty icon="search" title="No event matches" />
      ) : settled && caughtUp ? (
        <Empty icon="dash" title="This run has no events" />
      ) : (
        <Empty icon="spinner" title="Waiting for events" />
      )}
    </section>
  );
}

/** Only the lines in view are in the document. A live log keeps to its end until the reader scrolls away. */
function Lines({ events, live }: { events: readonly LogLine[]; live: boolean }): VNode {
  const { ref, top, height, measure } = useViewport();
  const place = useRef({ pinned: live, top: 0 }).current;
  // The log of a plan that waits may be open when its apply starts.
  useLayoutEffect(() => {
    if (live) place.pinned = true;
  }, [live]);
  useLayoutEffect(() => {
    if (place.pinned) ref.current?.scrollTo({ top: ref.current.scrollHeight });
  }, [events.length, live]);

  function scrolled({ currentTarget: box }: { currentTarget: HTMLElement }): void {
    measure();
    // More lines may have come before a scroll to the end is reported, so only a move upwards is the reader's.
    if (box.scrollTop + box.clientHeight >= box.scrollHeight - lineHeight) place.pinned = true;
    else if (box.scrollTop < place.top) place.pinned = false;
    place.top = box.scrollTop;
  }

  const first = Math.max(0, Math.floor(top / lineHeight) - spareLines);
  const shown = events.slice(first, Math.ceil((top + height) / lineHeight) + spareLines);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it.
    <section ref={ref} class="log" aria-label="Log" tabIndex={0} onScroll={scrolled}>
      <div style={{ height: `${events.length * lineHeight}px`, paddingTop: `${first * lineHeight}px` }}>
        {shown.map(({ time, type = "", tone, message }, index) => (
          <pre
            key={first + index}
            class={tone && "milestone"}
            data-tone={tone ?? toneOf(type)}
            style={{ lineHeight: `${lineHeight}px` }}
          >
            <time dateTime={time}>{clock.format(new Date(time))}</time>
            {message.replaceAll(/[\r\n]+/g, " ↵ ")}
          </pre>
        ))}
      </div>
    </section>
  );
}

function toneOf(type: string): Tone | undefined {
  if (type.endsWith("_errored")) return "bad";
  if (type === "output_omitted") return "warn";
  return type === "apply_complete" || type === "action_complete" ? "good" : undefined;
}
