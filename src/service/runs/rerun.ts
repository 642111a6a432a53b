import { can } from "../access/can.js";
import { isAuthor, type Principal } from "../principal.js";
import { Refusal } from "../refusal.js";
import type { Services } from "../services.js";
import type { Audit } from "../store/audit.js";
import {
  dialectOf,
  followsUpgrade,
  inputNames,
  type RunInputs,
  type RunOptions,
  type RunRecord,
} from "../store/run-record.js";
import { getRun } from "../store/runs.js";
import type { Store } from "../store/store.js";
import { getWorkspace } from "../store/workspaces.js";
import { withCodeFrom } from "./admin-only.js";
import { keptInputs } from "./origins/repeated-inputs.js";
import { authorOf, submitRun } from "./submit.js";

export interface Rerun {
  readonly speculative: boolean | undefined;
  readonly message: string | undefined;
  /** They win over the earlier run's. */
  readonly inputs: RunInputs;
  readonly idempotencyKey: string | undefined;
}

/** Plans an earlier run's configuration again. The plan always waits for a request to apply it. */
export async function rerun(
  services: Services,
  runId: string,
  principal: Principal,
  asked: Rerun,
  audit: Audit<RunRecord>,
): Promise<RunRecord> {
  const { store } = services;
  const earlier = await getRun(store, runId);
  const { bundleId, origin, author, workspace } = earlier;
  if (bundleId === null) {
    throw new Refusal(
      "bundle_not_found",
      "The run's bundle has been removed after PLINTH_RETENTION_DAYS. Upload it again.",
    );
  }
  const isInUse = earlier.status === "applied" || origin.kind === "drift";
  const senders = isInUse ? [] : [...(author.senders ?? []), ...(author.principal ? [author.principal] : [])];
  const submission = {
    bundleId,
    operation: "plan",
    autoApply: false,
    speculative: asked.speculative ?? (earlier.speculative && !isInUse),
    options: {
      ...optionsOf(earlier, isInUse),
      message: asked.message ?? `Plans the run ${earlier.id.slice(0, 8)} again`,
    },
    inputs: await inputsFor(store, earlier, principal, asked.inputs),
    author: {
      // A job's commit says nothing of a bundle that the job did not send.
      ...{ ...withCodeFrom(authorOf(principal), author.admin), source: undefined },
      mayApply: can(principal, "apply", workspace),
      senders: [...new Map(senders.map((sender) => [sender.id, sender])).values()],
    },
    createdBy: principal.name,
    idempotencyKey: asked.idempotencyKey,
  } as const;
  return submitRun(services, await getWorkspace(store, workspace), submission, audit);
}

/**
 * What an applied run was asked besides its configuration, such as to replace an object, has been done. So its rerun is
 * an ordinary plan of the whole, which repairs drift or reverts. Any other run is tried again as it was.
 */
function optionsOf(earlier: RunRecord, isInUse: boolean): Partial<RunOptions> {
  const { bundlePath, directory, varFiles, labels, deployment, defer, parallelism, widensReads } = earlier.options;
  const { mode, targets, excludes, replace, forget, refresh, upgrade } = earlier.options;
  return {
    ...{ bundlePath, directory, varFiles, labels, dialect: dialectOf(earlier) },
    ...(deployment !== undefined && { deployment }),
    ...(defer && earlier.origin.kind !== "changeset" && { defer }),
    ...(!widensReads && { parallelism }),
    ...(isInUse
      ? { afterUpgrade: followsUpgrade(earlier) }
      : { mode, targets, excludes, replace, forget, refresh, upgrade }),
  };
}

async function inputsFor(store: Store, earlier: RunRecord, principal: Principal, given: RunInputs): Promise<RunInputs> {
  const { variables, missing } = await keptInputs(store, earlier, "outputs", given);
  if (missing.length > 0) {
    throw new Refusal(
      "inputs_not_kept",
      `The run had inputs of its own that are not kept: ${missing.join(", ")}. Give them again, or store them in the workspace.`,
    );
  }
  // An `env` of one's own can send a variable anywhere, as through a proxy.
  const names = inputNames(given);
  const addsCode = names.env.length + names.variables.length > 0 || names.providerInputs;
  if (
    variables.length > 0 &&
    addsCode &&
    !isAuthor(earlier, principal) &&
    !can(principal, "secrets", earlier.workspace)
  ) {
    const theirs = variables.map(({ name }) => name).join(", ");
    throw new Refusal(
      "forbidden",
      `To add inputs to another's variables needs the "secrets" scope. Give these too: ${theirs}.`,
    );
  }
  return { ...given, variables: [...variables, ...given.variables] };
}
