import type { Expression, ForExpression } from "./ast.js";
import { maxDepth, SyntaxFault, tooDeep } from "./fault.js";
import { formatRange, type Range, rangeBetween } from "./source.js";

/** A template as it is written: a flat run of text and sequences. */
export type Piece = TextPiece | Sequence;

interface TextPiece {
  readonly kind: "text";
  value: string;
  readonly range: Range;
}

interface Sequence {
  readonly kind: "sequence";
  readonly content: SequencePiece;
  readonly range: Range;
}

export type SequencePiece =
  | { readonly kind: "value"; readonly expression: Expression }
  | { readonly kind: "if"; readonly condition: Expression }
  | { readonly kind: "for"; readonly intro: Pick<ForExpression, "keyName" | "valueName" | "collection"> }
  | { readonly kind: "else" | "endif" | "endfor" };

/** Unicode's White_Space, which unlike `String.trim` has U+0085 and lacks U+FEFF. */
function isWhitespace(code: number): boolean {
  if (code < 128) return code === 32 || (code >= 9 && code <= 13);
  return /\p{White_Space}/u.test(String.fromCharCode(code));
}

export function stripWhitespace(text: string, side: "start" | "end"): string {
  let start = 0;
  let end = text.length;
  if (side === "start") while (start < end && isWhitespace(text.charCodeAt(start))) start++;
  else while (end > start && isWhitespace(text.charCodeAt(end - 1))) end--;
  return text.slice(start, end);
}

/** For `<<-`: removes the indentation that all lines share. Blank lines neither count nor change. */
export function removeIndentation(pieces: readonly Piece[]): void {
  const lineStarts: TextPiece[] = [];
  let shared = Number.POSITIVE_INFINITY;
  let atLineStart = true;
  for (const piece of pieces) {
    if (piece.kind !== "text") {
      if (atLineStart) return;
      continue;
    }
    const endsLine = piece.value.endsWith("\n");
    if (atLineStart) {
      const rest = stripWhitespace(piece.value, "start");
      if (rest !== "" || !endsLine) {
        shared = Math.min(shared, piece.value.length - rest.length);
        lineStarts.push(piece);
      }
    }
    atLineStart = endsLine;
  }
  for (const piece of lineStarts) {
    const rest = piece.value.slice(shared);
    // Indentation is counted in whole characters, so an accent on its last space goes with it.
    piece.value = /\p{Zs}/u.test(piece.value.charAt(shared - 1))
      ? rest.replace(/^[\p{M}\p{Emoji_Modifier}\u200c\u200d]+/u, "")
      : rest;
  }
}

/** Nests the pieces by their directives. `depth` is that of the template itself. */
export function assembleTemplate(pieces: readonly Piece[], range: Range, depth: number): Expression {
  const [only] = pieces;
  if (pieces.length === 1 && only?.kind === "sequence" && only.content.kind === "value") {
    return { kind: "interpolation", inner: only.content.expression, range };
  }
  const { parts, closer } = readParts({ pieces: pieces.values(), range }, depth);
  if (closer) {
    const detail = `No open directive matches this %{ ${closer.content.kind} }.`;
    throw new SyntaxFault(closer.range, "Unexpected template directive", detail);
  }
  return joined(parts, range);
}

interface Template {
  /** Those not yet read. */
  readonly pieces: Iterator<Piece>;
  readonly range: Range;
}

interface Parts {
  readonly parts: readonly Expression[];
  /** The `else`, `endif` or `endfor` that ended them. */
  readonly closer: Sequence | undefined;
}

function readParts(template: Template, depth: number): Parts {
  const parts: Expression[] = [];
  for (let next = template.pieces.next(); !next.done; next = template.pieces.next()) {
    const piece = next.value;
    if (piece.kind === "text") appendText(parts, piece);
    else if (piece.content.kind === "value") parts.push(piece.content.expression);
    else if (depth > maxDepth) throw tooDeep(piece.range);
    else if (piece.content.kind === "if") parts.push(readIf(piece, piece.content.condition, template, depth + 2));
    else if (piece.content.kind === "for") {
      const body = readParts(template, depth + 3);
      const range = closedRange(piece, body.closer, template.range, "endfor");
      const value = joined(body.parts, range);
      const { intro } = piece.content;
      const loop: ForExpression = {
        kind: "for",
        ...intro,
        key: undefined,
        value,
        condition: undefined,
        grouped: false,
        range,
      };
      parts.push({ kind: "template-join", loop, range });
    } else return { parts, closer: piece };
  }
  return { parts, closer: undefined };
}

function readIf(opening: Sequence, condition: Expression, template: Template, depth: number): Expression {
  const first = readParts(template, depth);
  const second =
    first.closer?.content.kind === "else" ? readParts(template, depth) : { parts: [], closer: first.closer };
  const range = closedRange(opening, second.closer, template.range, "endif");
  return {
    kind: "conditional",
    condition,
    whenTrue: joined(first.parts, range),
    whenFalse: joined(second.parts, range),
    range,
  };
}

function closedRange(
  opening: Sequence,
  closer: Sequence | undefined,
  template: Range,
  expected: "endif" | "endfor",
): Range {
  if (closer?.content.kind === expected) return rangeBetween(opening.range, closer.range);
  const detail = `The %{ ${opening.content.kind} } at ${formatRange(opening.range)} needs its %{ ${expected} }.`;
  throw new SyntaxFault(closer?.range ?? rangeBetween(opening.range, template), "Unclosed template directive", detail);
}

function appendText(parts: Expression[], { value, range }: TextPiece): void {
  const last = parts[parts.length - 1];
  // Adjacent ranges tell the previous line from an interpolated string literal.
  if (last?.kind === "string" && last.range.end === range.start) {
    parts[parts.length - 1] = { kind: "string", value: last.value + value, range: rangeBetween(last.range, range) };
  } else parts.push({ kind: "string", value, range });
}

function joined(parts: readonly Expression[], range: Range): Expression {
  const [first] = parts;
  if (!first) return { kind: "string", value: "", range };
  if (parts.length === 1 && first.kind === "string") return { kind: "string", value: first.value, range };
  return { kind: "template", parts, range };
}
