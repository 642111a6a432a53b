import { SyntaxFault } from "./fault.js";
import type { Scanner } from "./scanner.js";

const HINTS: ReadonlyMap<string, string> = new Map([
  ["'", "Strings are written in double quotes."],
  ["`", "Strings are written in double quotes, or over several lines as a heredoc (<<EOT)."],
  ["“", 'Replace the curly quotes with straight ones (").'],
  ["”", 'Replace the curly quotes with straight ones (").'],
  [";", "Arguments and blocks are separated by line breaks, and items by commas."],
  ["&", "There are no bitwise operators; the logical one is &&."],
  ["|", "There are no bitwise operators; the logical one is ||."],
  ["$", "A ${ … } sequence belongs inside a string. Outside one, write the expression alone."],
  ["\uFFFD", "The file must be encoded as UTF-8."],
]);

/** The fault for a token that the grammar does not allow. It never quotes a name or a number, which may be secret. */
export function unexpected(scanner: Scanner, summary: string, expected: string): SyntaxFault {
  const token = scanner.peek();
  const subject = scanner.peekRange();
  if (token !== "invalid") {
    const hint =
      scanner.text.startsWith("<<", scanner.start - 1) || scanner.text.startsWith("<<", scanner.start)
        ? " A heredoc starts with <<NAME at the very end of a line."
        : "";
    return new SyntaxFault(subject, summary, `Expected ${expected}, but found ${describeToken(scanner)}.${hint}`);
  }
  const text = scanner.tokenText();
  if (text.startsWith("/*")) {
    const opening = scanner.range(scanner.start, scanner.start + 2);
    return new SyntaxFault(opening, "Unterminated comment", "This comment has no closing */.");
  }
  const code = (text.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  const detail = HINTS.get(text) ?? `The character U+${code} has no meaning outside a string or a comment.`;
  return new SyntaxFault(subject, "Invalid character", detail);
}

function describeToken(scanner: Scanner): string {
  const token = scanner.peek();
  switch (token) {
    case "end":
      return "the end of the text";
    case "newline":
      return "the end of the line";
    case '"':
      return "a string";
    case "name":
    case "number":
    case "heredoc":
      return `a ${token}`;
    default:
      return `"${token}"`;
  }
}
