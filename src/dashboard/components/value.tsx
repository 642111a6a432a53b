import type { VNode } from "preact";
import { hasStrayReturn } from "../../base/line-endings.js";
import { escapeControls } from "../../engine/render/lines.js";
import { JsonNumber, type JsonValue, stringifyJson } from "../../index.js";
import { quantity } from "../format.js";
import { Copy } from "./copy.js";

interface Props {
  readonly value: JsonValue;
  /** Has the value's shape, and is true where the service has hidden it. */
  readonly hidden?: JsonValue | undefined;
}

/** A value as JSON, except that a string of several lines is shown as its lines. */
export function Value({ value, hidden }: Props): VNode {
  // Plain text is joined, so that a large value makes one node and not one for each of its parts.
  const pieces: (string | VNode)[] = [];
  let text = "";
  for (const piece of piecesOf(value, hidden, "")) {
    if (typeof piece === "string") text += piece;
    else {
      pieces.push(<pre class="value">{text.replace(/^,?\n/, "")}</pre>, piece);
      text = "";
    }
  }
  return (
    <div class="value-parts">
      {pieces}
      <pre class="value">{text.replace(/^,?\n/, "")}</pre>
    </div>
  );
}

/** The members of an array or an object. Undefined for anything else. */
export function membersOf(value: JsonValue | undefined): Map<string, JsonValue> | undefined {
  const isContainer = typeof value === "object" && value !== null && !(value instanceof JsonNumber);
  return isContainer ? new Map(Object.entries(value)) : undefined;
}

function* piecesOf(value: JsonValue, hidden: JsonValue | undefined, indent: string): Generator<string | VNode> {
  const members = membersOf(value);
  if (hidden === true) yield "(sensitive value)";
  else if (typeof value === "string" && value.includes("\n")) yield <Lines text={value} indent={indent.length} />;
  else if (members === undefined || members.size === 0) yield escapeControls(stringifyJson(value));
  else {
    const isArray = Array.isArray(value);
    const hiddenMembers = membersOf(hidden);
    let separator = isArray ? "[" : "{";
    for (const [key, member] of members) {
      yield `${separator}\n${indent}  ${isArray ? "" : `${escapeControls(stringifyJson(key))}: `}`;
      yield* piecesOf(member, hiddenMembers?.get(key), `${indent}  `);
      separator = ",";
    }
    yield `\n${indent}${isArray ? "]" : "}"}`;
  }
}

function Lines({ text, indent }: { text: string; indent: number }): VNode {
  // A stray carriage return stays in its line, where it is shown as an escape.
  const lines = text.split(hasStrayReturn(text) ? "\n" : /\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return (
    <figure class="lines" style={{ marginLeft: `${Math.min(indent, 8)}ch` }}>
      <figcaption class="row">
        <span class="muted small">
          {quantity(lines.length, "line")}
          {text.includes("\r\n") && (/(?<!\r)\n/.test(text) ? " · CRLF and LF" : " · CRLF")}
        </span>
        <Copy text={text} />
      </figcaption>
      <pre class="value">{lines.map(escapeControls).join("\n")}</pre>
    </figure>
  );
}
