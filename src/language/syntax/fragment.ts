import type { Expression } from "./ast.js";
import type { Diagnostic } from "./diagnostic.js";
import { ExpressionParser } from "./expression-parser.js";
import { asFault } from "./fault.js";
import { Scanner } from "./scanner.js";
import type { Range } from "./source.js";
import { parseBareTemplate } from "./template-parser.js";
import { unexpected } from "./unexpected.js";

export interface ParsedExpression {
  /** An `invalid` node if there are diagnostics. */
  readonly expression: Expression;
  readonly diagnostics: readonly Diagnostic[];
}

/** Parses all of the scanner's text from `start` on as one expression or one template. */
export function parseFragment(
  kind: "expression" | "template",
  scanner: Scanner,
  start: number,
  depth: number,
): ParsedExpression {
  const parser = new ExpressionParser(scanner);
  parser.depth = depth;
  try {
    const expression = kind === "template" ? parseBareTemplate(parser, start) : wholeExpression(parser, start);
    if (parser.diagnostics.length === 0) return { expression, diagnostics: [] };
  } catch (error) {
    parser.report(asFault(error).diagnostic);
  }
  const range = scanner.range(0, scanner.text.length);
  return { expression: { kind: "invalid", diagnostics: [], range }, diagnostics: parser.diagnostics };
}

/** The template in the JSON string at `range`. Its errors wait in the node, since the text may never be evaluated. */
export function parseEmbeddedTemplate(text: string, range: Range, depth: number): Expression {
  const { expression, diagnostics } = parseFragment("template", embeddedScanner(text, range), 0, depth);
  return diagnostics.length === 0 ? expression : { kind: "invalid", diagnostics, range };
}

export function parseEmbeddedExpression(text: string, range: Range): Expression {
  const { expression, diagnostics } = parseFragment("expression", embeddedScanner(text, range), 0, 0);
  return diagnostics.length === 0 ? expression : { kind: "invalid", diagnostics, range };
}

/** Escapes make the text shorter than its source, so ranges may drift left, but they stay inside the string. */
function embeddedScanner(text: string, range: Range): Scanner {
  return new Scanner(range.file, text, range.start + 1);
}

function wholeExpression(parser: ExpressionParser, start: number): Expression {
  const { scanner } = parser;
  scanner.resumeAt(start);
  const expression = parser.expression();
  if (scanner.token !== "end") throw unexpected(scanner, "Extra text after expression", "nothing more");
  return expression;
}
