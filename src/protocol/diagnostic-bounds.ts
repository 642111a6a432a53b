// One mistake can give a diagnostic for each instance, and its author chooses how long the message is.
import { warningAt } from "../language/syntax/diagnostic.js";
import { type DiagnosticDocument, toDocument } from "../language/syntax/diagnostic-document.js";
import { jsonBytes, shorten } from "./sizes.js";

/** For a list of diagnostics. */
export interface Budget {
  readonly count: number;
  readonly bytes: number;
}

export const phaseBudget: Budget = { count: 1000, bytes: 1024 * 1024 };

/** What the service accepts. It leaves room for the runner's note and the agent's own diagnostic, so it cuts neither. */
export const acceptedBudget: Budget = { count: phaseBudget.count + 10, bytes: phaseBudget.bytes + 64 * 1024 };

export const longestDetail = 16 * 1024;
const longestLine = 1024;
const mostValues = 20;
const longestAddress = 4 * 1024;

/** Shortens each text. Secrets must be hidden already. */
export function boundDiagnostic({ snippet, ...document }: DiagnosticDocument): DiagnosticDocument {
  const { summary, detail, address, range } = document;
  const context = snippet?.context == null ? null : shorten(snippet.context, longestLine);
  const values = (snippet?.values ?? []).slice(0, mostValues).map(({ traversal, statement }) => ({
    traversal: shorten(traversal, longestLine),
    statement: shorten(statement, longestLine),
  }));
  return {
    ...document,
    summary: shorten(summary, longestLine),
    detail: shorten(detail, longestDetail),
    ...(address !== undefined && { address: shorten(address, longestAddress) }),
    ...(range && { range: { ...range, filename: shorten(range.filename, longestLine) } }),
    // The highlight's offsets would not fit shortened code.
    ...(snippet && jsonBytes(snippet.code) <= longestDetail && { snippet: { ...snippet, context, values } }),
  };
}

type Ranked = Pick<DiagnosticDocument, "severity">;

/**
 * Keeps the first errors and then the first warnings of some lists, as many as the budget allows for all together.
 * Each list keeps its order, and ends with a note if it lost any.
 *
 * `prepare` makes a document and hides its secrets. That is slow, so it is spared those that are left out.
 */
export function boundDiagnosticLists<Item extends Ranked>(
  lists: readonly (readonly Item[])[],
  budget: Budget,
  prepare: (item: Item) => DiagnosticDocument,
  advice = "Mend the others, and run again to see them.",
): DiagnosticDocument[][] {
  const all = lists.flat().map((item, place) => ({ item, place }));
  const kept = new Map<number, DiagnosticDocument>();
  let bytes = 0;
  for (const { item, place } of all.sort((a, b) => Number(isError(b.item)) - Number(isError(a.item)))) {
    const document = boundDiagnostic(prepare(item));
    bytes += jsonBytes(document) + 1;
    if (bytes > budget.bytes || kept.size === budget.count) break;
    kept.set(place, document);
  }
  let place = 0;
  return lists.map((list) => {
    const documents = list.map(() => kept.get(place++));
    const leftOut = list.filter((_, index) => documents[index] === undefined);
    const shown = documents.filter((document) => document !== undefined);
    return leftOut.length === 0 ? shown : [...shown, noteOf(leftOut, advice)];
  });
}

export function boundDiagnostics<Item extends Ranked>(
  list: readonly Item[],
  budget: Budget,
  prepare: (item: Item) => DiagnosticDocument,
  advice?: string,
): DiagnosticDocument[] {
  return boundDiagnosticLists([list], budget, prepare, advice).flat();
}

function isError({ severity }: Ranked): boolean {
  return severity === "error";
}

function noteOf(leftOut: readonly Ranked[], advice: string): DiagnosticDocument {
  const errors = leftOut.filter(isError).length;
  const counts = Object.entries({ error: errors, warning: leftOut.length - errors })
    .filter(([, count]) => count > 0)
    .map(([noun, count]) => `${count} ${noun}${count === 1 ? "" : "s"}`);
  const detail = `${counts.join(" and ")} ${leftOut.length === 1 ? "is" : "are"} left out. ${advice}`;
  return toDocument(warningAt(undefined, "too_many_diagnostics", "Too many diagnostics", detail));
}
