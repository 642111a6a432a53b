/**
 * Markdown that every host renders alike, within a size.
 *
 * Text that a user can choose goes only into a code span or a code block. Backslashes would not do: the hosts find
 * `@name` and `#12` in the rendered text, everywhere but in code.
 */
import { delimiterFor, escapeControls } from "../../engine/render/lines.js";

const MOST_SPAN_CHARACTERS = 500;

/** Also for a table's cell. Renderers disagree about `\|` after a backslash, so a bar is written as its escape. */
export function code(text: string): string {
  const whole = escapeControls(text).replaceAll("|", "\\u007c") || " ";
  const safe = whole.length > MOST_SPAN_CHARACTERS ? `${cut(whole, MOST_SPAN_CHARACTERS)}…` : whole;
  const ticks = delimiterFor(safe, 1);
  return safe.includes("`") ? `${ticks} ${safe} ${ticks}` : ticks + safe + ticks;
}

/** Each line is indented, since GitLab takes one that starts with `/` for a command. */
export function codeBlock(text: string, mostCharacters: number): string {
  const lines = text.trimEnd().split("\n");
  const body = shortened(lines.map((line) => ` ${escapeControls(line)}`).join("\n"), mostCharacters);
  const fence = delimiterFor(body, 3);
  return `${fence}text\n${body}\n${fence}`;
}

/** For the lines of a code block. */
export function shortened(text: string, mostCharacters: number): string {
  return text.length <= mostCharacters ? text : `${cut(text, mostCharacters)}…\n (the rest is in the dashboard)`;
}

/** Never between the halves of a surrogate pair. */
function cut(text: string, length: number): string {
  return text.slice(0, length).replace(/\p{Cs}$/u, "");
}

export function link(label: string, url: string): string {
  return `[${label}](<${url}>)`;
}

export interface Entry {
  /** With its line ends. */
  readonly text: string;
  /** Where there is no room for all, the lowest ranks stay. */
  readonly rank: number;
  /** Its place among those of its rank. By default, that in its section. */
  readonly turn?: number;
}

/** It is left out if none of its entries stays. */
export interface Section {
  readonly opening: string;
  readonly entries: readonly Entry[];
  /** How many entries there are that were not even read. */
  readonly unread?: number;
  /** Given a paragraph on the entries that are missing, or "". */
  readonly closing: (missing: string) => string;
}

const missingNote = (count: number): string => `\n${count} more not shown here.\n`;

/**
 * Joins `top` and as many of the sections' entries as fit in `bytes`, and ends with `ifCut` if any is left out.
 *
 * Within a rank the sections take turns: the first entry of each, then the second of each. So one huge plan does not
 * crowd out the others.
 */
export function fitted(top: string, sections: readonly Section[], ifCut: string, bytes: number): string {
  const size = Buffer.byteLength;
  const candidates = sections.flatMap((section) =>
    section.entries.map((entry, index) => ({ section, entry, turn: entry.turn ?? index })),
  );
  candidates.sort((a, b) => a.entry.rank - b.entry.rank || a.turn - b.turn);
  const opened = new Set<Section>();
  const kept = new Set<Entry>();
  let left = bytes - size(top) - size(ifCut);
  for (const { section, entry } of candidates) {
    const frame = opened.has(section) ? "" : section.opening + section.closing(missingNote(1e9));
    const cost = size(frame) + size(entry.text);
    if (cost > left) continue;
    left -= cost;
    opened.add(section);
    kept.add(entry);
  }
  const texts = sections
    .filter((section) => opened.has(section))
    .map(({ opening, entries, unread = 0, closing }) => {
      const shown = entries.filter((entry) => kept.has(entry));
      const missing = entries.length - shown.length + unread;
      return opening + shown.map(({ text }) => text).join("") + closing(missing > 0 ? missingNote(missing) : "");
    });
  const isCut = kept.size < candidates.length || sections.some(({ unread }) => unread);
  return top + texts.join("") + (isCut ? ifCut : "");
}
