// The table at the end of a move.
import type { Run } from "../../client/schema.js";
import { compareText } from "../../language/values/text.js";
import { printList } from "../show/records.js";
import { print, printNote } from "../terminal.js";
import type { Failure } from "./roots.js";

export type Result = {
  /** Null for a root that failed before it had a name. */
  readonly workspace: string | null;
  readonly directory: string;
  readonly state: "imported" | "pushed" | "up to date" | "newer in Plinth" | "newer in the backend" | "none" | "failed";
  readonly plan: {
    readonly runId: string;
    readonly status: Run["status"];
    readonly hasChanges: boolean;
    readonly summary: Run["summary"];
  } | null;
  readonly error: string | null;
};

export function failed(failure: Failure): Result {
  return { ...failure, state: "failed", plan: null };
}

export function printFailures(failures: readonly Pick<Result, "workspace" | "directory" | "error">[]): void {
  for (const { workspace, directory, error } of failures) {
    if (error !== null)
      printNote(`\n${workspace === null ? directory : `${workspace} (${directory})`}: ${error}`, "red");
  }
}

/** Also sets the exit code. */
export function printResults(
  flags: { readonly json?: boolean; readonly out?: boolean; readonly detailedExitcode?: boolean },
  unsorted: readonly Result[],
): void {
  const results = unsorted.toSorted((a, b) => compareText(a.directory, b.directory));
  const failures = results.filter(({ error }) => error !== null).length;
  if (!flags.json) {
    printFailures(results);
    print("");
  }
  printList(flags, results, "There is nothing to move.", {
    workspace: ({ workspace }) => workspace,
    directory: ({ directory }) => directory,
    state: ({ state }) => state,
    ...(!flags.out && { plan: planCell, run: ({ plan }: Result) => plan?.runId }),
  });
  if (failures > 0 && !flags.json)
    printNote(`\n${failures} of ${results.length} failed. Mend that and run the command again.`, "red");
  const hasChanges = results.some(({ plan }) => plan?.hasChanges);
  process.exitCode = failures > 0 ? 1 : flags.detailedExitcode && hasChanges ? 2 : 0;
}

function planCell({ plan, state, error }: Result): string | undefined {
  if (!plan) return state !== "failed" && error !== null ? "failed" : undefined;
  if (plan.status !== "planned") return plan.status;
  if (!plan.hasChanges) return "no changes";
  const { add, change, destroy } = plan.summary;
  return `changes: ${add} to add, ${change} to change, ${destroy} to destroy`;
}
