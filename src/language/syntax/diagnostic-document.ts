import type { Diagnostic, ShownValue } from "./diagnostic.js";
import { categoryOf, type DiagnosticCategory } from "./diagnostic-codes.js";
import { lineAt, type Range, type SourceFile } from "./source.js";

export interface PositionDocument {
  readonly line: number;
  readonly column: number;
  readonly byte: number;
}

export interface SnippetDocument {
  /** The header of the top-level block around the code. */
  readonly context: string | null;
  readonly code: string;
  readonly start_line: number;
  /** In bytes of `code`. */
  readonly highlight_start_offset: number;
  readonly highlight_end_offset: number;
  readonly values: readonly ShownValue[];
}

/** A diagnostic in the form of `tofu validate -json`, with a code and its category added. */
export interface DiagnosticDocument {
  readonly severity: "error" | "warning";
  /** Text, since an agent of a later release may know more codes. */
  readonly code: string;
  readonly category: DiagnosticCategory;
  readonly summary: string;
  readonly detail: string;
  readonly address?: string;
  readonly range?: { readonly filename: string; readonly start: PositionDocument; readonly end: PositionDocument };
  readonly snippet?: SnippetDocument;
}

/** How much source a snippet shows on each side of the subject's start. Generated files can be one huge line. */
export const SNIPPET_REACH = 1000;

export function toDocument(diagnostic: Diagnostic): DiagnosticDocument {
  const { severity, code, summary, detail, address, subject } = diagnostic;
  const category = categoryOf(code);
  const document = { severity, code, category, summary, detail, ...(address === undefined ? {} : { address }) };
  if (!subject) return document;
  const { file } = subject;
  const range = { filename: file.name, start: position(file, subject.start), end: position(file, subject.end) };
  return file.confidential ? { ...document, range } : { ...document, range, snippet: snippet(subject, diagnostic) };
}

export function formatDiagnostic(document: DiagnosticDocument): string {
  const { range, snippet } = document;
  const place: string[] = [];
  if (document.address) place.push(`  with ${document.address},`);
  if (range) {
    const within = snippet?.context ? `, in ${snippet.context}` : "";
    place.push(`  on ${range.filename} line ${range.start.line}${within}${snippet ? ":" : ""}`);
  }
  if (snippet) {
    for (const [index, line] of snippet.code.split(/\r?\n/).entries()) {
      place.push(`${String(snippet.start_line + index).padStart(4)}: ${line}`);
    }
    for (const { traversal, statement } of snippet.values) place.push(`    │ ${traversal} ${statement}`);
  }
  const heading = `${document.severity === "error" ? "Error" : "Warning"}: ${document.summary}`;
  return [heading, place.join("\n"), document.detail].filter((part) => part !== "").join("\n\n");
}

const asciiFiles = new WeakMap<SourceFile, boolean>();

function position(file: SourceFile, offset: number): PositionDocument {
  const line = lineAt(file, offset);
  const ascii = asciiFiles.get(file) ?? Buffer.byteLength(file.text) === file.text.length;
  asciiFiles.set(file, ascii);
  if (ascii) return { line: line.number, column: offset - line.start + 1, byte: offset };
  const before = file.text.slice(line.start, offset).replace(/[\p{M}\uFEFF]/gu, "");
  return { line: line.number, column: [...before].length + 1, byte: Buffer.byteLength(file.text.slice(0, offset)) };
}

function snippet(subject: Range, { context, values = [] }: Diagnostic): SnippetDocument {
  const { file } = subject;
  const around = context?.file === file ? context : subject;
  const first = lineAt(file, Math.min(around.start, subject.start));
  const last = lineAt(file, Math.max(around.end - 1, subject.end - 1, subject.start));
  const start = Math.max(first.start, subject.start - SNIPPET_REACH);
  const end = Math.min(last.end, subject.start + SNIPPET_REACH);
  const bytesTo = (offset: number): number => Buffer.byteLength(file.text.slice(start, Math.min(offset, end)));
  return {
    context: enclosingHeader(subject),
    code: file.text.slice(start, end),
    start_line: lineAt(file, start).number,
    highlight_start_offset: bytesTo(subject.start),
    highlight_end_offset: bytesTo(subject.end),
    values,
  };
}

function enclosingHeader({ file, start }: Range): string | null {
  const section = file.outline?.findLast((candidate) => candidate.start <= start);
  return section && start < section.end ? file.text.slice(section.start, section.headerEnd) : null;
}
