// Plans each moved root, to show whether Plinth finds what the stock CLI left. Nothing is applied.
import { join } from "node:path";
import { Limiter } from "../../base/limiter.js";
import type { Client } from "../../client/client.js";
import type { Run } from "../../client/schema.js";
import { ArchiveError } from "../../sources/bundles/archive.js";
import { diagnosticLine } from "../show/run.js";
import { prepareSubmission } from "../submission.js";
import type { Result } from "./results.js";
import { type Entry, failureOf } from "./roots.js";

/** Each holds a packed copy of the repository until it is sent. */
const PLANS_AT_ONCE = 4;

type Outcome = Pick<Result, "plan" | "error">;

/** `env` is as for the flag `--env`. */
export function planAll(
  client: Client,
  root: string,
  entries: readonly Entry[],
  env: string[] | undefined,
): Promise<Outcome[]> {
  const limiter = new Limiter(PLANS_AT_ONCE);
  let notesPrinted = false;

  async function plan({ name, directory, varFiles }: Entry): Promise<Run> {
    const files = varFiles.map((file) => ({ file: join(root, directory, file) }));
    const flags = { root, env, var: files, message: "plinth migrate" };
    const { configuration, upload, request } = await prepareSubmission(join(root, directory), flags, process.env);
    await upload.check(configuration, { withTests: false });
    const bundle = new Blob([await upload.pack()]);
    // They are about the repository, and so the same for every root.
    if (!notesPrinted) upload.printNotes({ inFull: false });
    notesPrinted = true;
    const { id } = await client.call("createRun", {
      params: { name },
      headers: { "idempotency-key": crypto.randomUUID() },
      form: { options: { ...request, speculative: true }, bundle },
    });
    for await (const update of client.follow(id)) if ("settled" in update) return update.settled;
    throw new Error("The events ended without the settled run.");
  }

  return Promise.all(
    entries.map((entry) =>
      limiter
        .run(() => plan(entry))
        .then(outcomeOf, (error: unknown) => ({
          plan: null,
          error: error instanceof ArchiveError ? error.message : failureOf(entry.name, entry.directory, error).error,
        })),
    ),
  );
}

function outcomeOf({ id, status, hasChanges, summary, diagnostics }: Run): Outcome {
  const plan = { runId: id, status, hasChanges: hasChanges ?? false, summary };
  if (status === "planned") return { plan, error: null };
  const errors = diagnostics.filter(({ severity }) => severity === "error").map((each) => diagnosticLine(each).text);
  return { plan, error: [`The plan ended as "${status}".`, ...errors].join("\n").trimEnd() };
}
