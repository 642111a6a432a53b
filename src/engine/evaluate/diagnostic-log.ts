import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { withoutWokenWarnings } from "./dormant.js";

/** One mistake in a block with many instances is reported for this many of them. */
const REPEATS_SHOWN = 10;

export const canceledRun = errorAt(
  undefined,
  "run_canceled",
  "Run canceled",
  "The run was stopped before all of its work was done.",
);

/** The diagnostics of one pass, without repeats. */
export class DiagnosticLog {
  failed = false;
  private readonly entries: Diagnostic[] = [];
  private readonly addressesByMessage = new Map<string, Set<string | undefined>>();

  report(diagnostics: readonly Diagnostic[]): void {
    for (const diagnostic of diagnostics) {
      const { severity, summary, detail, subject, address } = diagnostic;
      this.failed ||= severity === "error";
      const message = `${subject?.file.name} ${subject?.start} ${summary} ${detail}`;
      const addresses = this.addressesByMessage.get(message) ?? new Set();
      if (addresses.has(address) || addresses.size >= (severity === "error" ? REPEATS_SHOWN : 1)) continue;
      this.addressesByMessage.set(message, addresses.add(address));
      this.entries.push(diagnostic);
    }
  }

  /** Nodes finish in no fixed order, but a reader wants the order of the files. */
  sorted(): Diagnostic[] {
    return withoutWokenWarnings(this.entries).sort(byPlace);
  }
}

function byPlace({ subject: a }: Diagnostic, { subject: b }: Diagnostic): number {
  if (!a || !b) return Number(!a) - Number(!b);
  return a.file.name === b.file.name ? a.start - b.start : a.file.name < b.file.name ? -1 : 1;
}
