import type { ExpressionParser } from "./expression-parser.js";
import type { Scanner } from "./scanner.js";
import { heredocMarker, multiLineString } from "./template-parser.js";

/** The brace of a template sequence is told apart, since the quoted string goes on after it. */
type Opener = "(" | "[" | "{" | "${";

/**
 * Moves past a broken argument or block that starts at `start`: to the next line outside all of its brackets, or to
 * the brace that closes the enclosing block. It never stops before the token at fault, so parsing always advances.
 */
export function skipItem(parser: ExpressionParser, start: number): void {
  const { scanner } = parser;
  const fault = Math.max(scanner.start, start + 1);
  const open: Opener[] = [];
  let braces = 0;
  const skipString = (from: number): void => {
    const end = quotedTextEnd(scanner.text, from);
    const lineBreak = scanner.text.slice(from, end).indexOf("\n");
    if (lineBreak >= 0 && from >= fault) parser.report(multiLineString(scanner.range(from + lineBreak, end)));
    if (scanner.text[end - 1] === "{") {
      open.push("${");
      braces++;
    }
    scanner.resumeAt(end);
  };

  for (scanner.resumeAt(start); scanner.token !== "end"; ) {
    const { token } = scanner;
    const ended = (open.length === 0 && scanner.newlineAt >= 0) || (braces === 0 && token === "}");
    if (ended && scanner.start >= fault) return;
    if (token === '"') skipString(scanner.end);
    else if (token === "heredoc") scanner.resumeAt(heredocEnd(scanner));
    else if ((token === "}" || token === "~}") && braces > 0) {
      let opener = open.pop();
      while (opener === "(" || opener === "[") opener = open.pop();
      braces--;
      if (opener === "${") skipString(scanner.end);
      else scanner.advance();
    } else {
      const innermost = open[open.length - 1];
      if (token === "{") braces++;
      if (token === "(" || token === "[" || token === "{") open.push(token);
      else if ((token === ")" || token === "]") && (innermost === "(" || innermost === "[")) open.pop();
      scanner.advance();
    }
  }
}

/** Just past the closing quote or the opening of a sequence, whichever comes first. */
function quotedTextEnd(text: string, start: number): number {
  for (let at = start; at < text.length; at++) {
    const character = text[at];
    if (character === '"') return at + 1;
    if (character === "\\") at++;
    else if (character === "$" || character === "%") {
      if (text[at + 1] === "{") return at + 2;
      if (text[at + 1] === character && text[at + 2] === "{") at += 2;
    }
  }
  return text.length;
}

function heredocEnd(scanner: Scanner): number {
  const { text } = scanner;
  const marker = heredocMarker(scanner);
  for (let start = scanner.end, end = text.indexOf("\n", start); end >= 0; end = text.indexOf("\n", start)) {
    if (text.slice(start, end).trim() === marker) return end;
    start = end + 1;
  }
  return text.length;
}
