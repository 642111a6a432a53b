import { type Diagnostic, errorAt } from "./diagnostic.js";
import type { Range } from "./source.js";

/** How deep a tree may be. Everything that walks one relies on this to stay within the stack. */
export const MAX_DEPTH = 500;

/** Unwinds a parser to the place where it can recover. It never leaves this directory. */
export class SyntaxFault extends Error {
  readonly diagnostic: Diagnostic;

  constructor(
    readonly subject: Range,
    summary: string,
    detail: string,
  ) {
    super(summary);
    this.diagnostic = errorAt(subject, summary, detail);
  }
}

export function tooDeep(subject: Range): SyntaxFault {
  const detail = `Blocks and expressions can nest ${MAX_DEPTH} levels deep. Move a part into a local value.`;
  return new SyntaxFault(subject, "Nesting is too deep", detail);
}

export function asFault(error: unknown): SyntaxFault {
  if (error instanceof SyntaxFault) return error;
  throw error;
}
