// Plans each moved root, to show whether Plinth finds what the stock CLI left. Nothing is applied.
import { join, posix, relative, resolve } from "node:path";
import { Limiter } from "../../base/limiter.js";
import type { Client } from "../../client/client.js";
import type { Run } from "../../client/schema.js";
import { placeOf } from "../../providers/backends/address.js";
import { ArchiveError } from "../../sources/bundles/archive.js";
import { listDirectory } from "../../sources/bundles/pack.js";
import { Upload } from "../checkout/upload.js";
import { readNamedFile } from "../files.js";
import { diagnosticLine } from "../show/run.js";
import { prepareSubmission, type Submission } from "../submission.js";
import type { Result } from "./results.js";
import { failureOf } from "./roots.js";
import type { Source } from "./sources.js";

const PLANS_AT_ONCE = 4;

type Outcome = Pick<Result, "plan" | "error">;

/** `env` is as for the flag `--env`. The outcomes are by workspace. */
export async function planAll(
  client: Client,
  root: string,
  moved: readonly Source[],
  env: string[] | undefined,
): Promise<Map<string, Outcome>> {
  const outcomes = new Map<string, Outcome>();
  const fail = (name: string, error: unknown): void => {
    const message = error instanceof ArchiveError ? error.message : failureOf(name, "", error).error;
    outcomes.set(name, { plan: null, error: message });
  };
  const submissions = new Map<string, Omit<Submission, "upload">>();
  for (const { name, directory, varFiles } of moved.map(({ entry }) => entry)) {
    const files = varFiles.map((file) => ({ file: join(root, directory, file) }));
    await prepareSubmission(
      join(root, directory),
      { root, env, var: files, message: "plinth migrate" },
      process.env,
    ).then(
      ({ configuration, request }) => submissions.set(name, { configuration, request }),
      (error: unknown) => fail(name, error),
    );
  }
  if (submissions.size === 0) return outcomes;
  const upload = await uploadWithoutStates(root, moved, [...submissions.values()]);
  upload.printNotes({ inFull: false });
  let packed: Promise<Blob> | undefined;

  await new Limiter(PLANS_AT_ONCE).each([...submissions], async ([name, { configuration, request }]) => {
    try {
      await upload.check(configuration, { withTests: false });
      packed ??= upload.pack().then((bytes) => new Blob([bytes]));
      const { id } = await client.call("createRun", {
        params: { name },
        headers: { "idempotency-key": crypto.randomUUID() },
        form: { options: { ...request, speculative: true }, bundle: await packed },
      });
      for await (const update of client.follow(id))
        if ("settled" in update) outcomes.set(name, outcomeOf(update.settled));
    } catch (error) {
      fail(name, error);
    }
  });
  return outcomes;
}

/** An upload leaves out the listed roots' states by itself, but does not know of those that a `-backend-config` names. */
function uploadWithoutStates(
  root: string,
  moved: readonly Source[],
  submissions: readonly Pick<Submission, "configuration">[],
): Promise<Upload> {
  const states = moved
    .flatMap(({ addresses }) => addresses.filter(({ backend }) => backend === "local"))
    .map((address) => relative(root, resolve(root, placeOf(address).path ?? "")));
  const listing = listDirectory(root);
  const entries = [...listing.entries].filter(([path]) => !states.includes(path.replace(/(\.\d+)?\.backup$/, "")));
  const paths = moved.flatMap(({ entry }) => entry.varFiles.map((file) => posix.join(entry.directory, file)));
  return Upload.of(
    { ...listing, entries: new Map(entries) },
    submissions.map(({ configuration }) => configuration),
    new Map(paths.map((path) => [path, readNamedFile(join(root, path), "The variable file")])),
  );
}

function outcomeOf({ id, status, hasChanges, summary, diagnostics }: Run): Outcome {
  const plan = { runId: id, status, hasChanges: hasChanges ?? false, summary };
  if (status === "planned") return { plan, error: null };
  const errors = diagnostics.filter(({ severity }) => severity === "error").map((each) => diagnosticLine(each).text);
  const remedy = diagnostics.some(({ code }) => code === "missing_variable_value")
    ? ['If you give this root a -var-file, list that file under its "varFiles" in plinth.yaml.']
    : [];
  return { plan, error: [`The plan ended as "${status}".`, ...errors, ...remedy].join("\n").trimEnd() };
}
