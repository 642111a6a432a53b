import type { VNode } from "preact";
import type { Run } from "../../index.js";
import { Notice } from "./notice.js";
import { Slices } from "./paging.js";

export type Diagnostic = Run["diagnostics"][number];

interface Props {
  readonly diagnostics: readonly Diagnostic[];
  /** What the address calls the page of these, as in `Slices`. */
  readonly name?: string;
}

export function Diagnostics({ diagnostics, name }: Props): VNode | null {
  if (diagnostics.length === 0) return null;
  const errorsFirst = diagnostics.toSorted((a, b) => Number(b.severity === "error") - Number(a.severity === "error"));
  return (
    <section class="diagnostics" aria-label="Diagnostics">
      <Slices name={name} items={errorsFirst} size={5}>
        {(slice) => slice.map((diagnostic, index) => <One key={index} {...diagnostic} />)}
      </Slices>
    </section>
  );
}

function One({ severity, summary, detail, address, range, snippet }: Diagnostic): VNode {
  const place = [range && `${range.filename}:${range.start.line}`, address ?? snippet?.context]
    .filter(Boolean)
    .join(" · ");
  const isError = severity === "error";
  return (
    <Notice
      tone={isError ? "bad" : "warn"}
      icon={isError ? "error" : "warning"}
      title={`${isError ? "Error" : "Warning"}: ${summary}`}
    >
      {detail && <p class="prose">{detail}</p>}
      {(place || snippet) && (
        <figure class="snippet">
          <figcaption>{place}</figcaption>
          {snippet && <Snippet {...snippet} />}
        </figure>
      )}
      {snippet && snippet.values.length > 0 && (
        <pre class="value">
          {snippet.values.map(({ traversal, statement }) => `${traversal} ${statement}`).join("\n")}
        </pre>
      )}
    </Notice>
  );
}

function Snippet(snippet: NonNullable<Diagnostic["snippet"]>): VNode {
  // The offsets count bytes of UTF-8.
  const bytes = new TextEncoder().encode(snippet.code);
  const part = (start: number, end?: number): string => new TextDecoder().decode(bytes.subarray(start, end));
  const { highlight_start_offset: start, highlight_end_offset: end } = snippet;
  const numbers = snippet.code.split("\n").map((_, index) => snippet.start_line + index);
  return (
    <div>
      <pre class="muted" aria-hidden="true">
        {numbers.join("\n")}
      </pre>
      <pre>
        {part(0, start)}
        <mark>{part(start, end)}</mark>
        {part(end)}
      </pre>
    </div>
  );
}
