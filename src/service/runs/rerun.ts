/**
 * Plans an earlier run's configuration again.
 *
 * A rerun is its caller's own request, and gives them nothing that a new request could not. Ada has applied with
 * `-var size=2 -var password=…`, from a CI job and with an override. When Bob reruns that:
 *
 * - he gets the bundle, as anybody with `plan` can by its id, and `size`, which he can read in the plan;
 * - he gets `password` only if `secrets` lets him read that too, since his own `env` could send it anywhere;
 * - the new plan has no verified source, no approval and no override, and every gate is asked anew.
 */
import { hasTargetsOrExcludes } from "../../engine/run-options.js";
import { Secrets } from "../../providers/redaction/secrets.js";
import { can } from "../access/can.js";
import type { Principal, PrincipalRef } from "../principal.js";
import { Refusal } from "../refusal.js";
import type { Services } from "../services.js";
import type { Audit } from "../store/audit.js";
import {
  dialectOf,
  followsUpgrade,
  type InputVariable,
  type RunInputs,
  type RunOptions,
  type RunRecord,
} from "../store/run-record.js";
import { getRun } from "../store/runs.js";
import type { Store } from "../store/store.js";
import { getWorkspace } from "../store/workspaces.js";
import type { Asker } from "../views/line.js";
import { withCodeFrom } from "./admin-only.js";
import { keptInputs, variablesOfPlan } from "./origins/repeated-inputs.js";
import { secretsOf } from "./saved-plans.js";
import { authorOf, submitRun } from "./submit.js";

export interface Rerun {
  readonly principal: Principal;
  /** For reading the earlier plan. */
  readonly asker: Asker;
  readonly speculative: boolean | undefined;
  readonly message: string | undefined;
  /** They win over the earlier run's. */
  readonly inputs: RunInputs;
  readonly idempotencyKey: string | undefined;
}

/** The new plan always waits for a request to apply it. */
export async function rerun(
  services: Services,
  runId: string,
  asked: Rerun,
  audit: Audit<RunRecord>,
): Promise<RunRecord> {
  const { store } = services;
  const { principal } = asked;
  const earlier = await runToRepeat(store, runId);
  const { bundleId, author, workspace } = earlier;
  if (bundleId === null) {
    throw new Refusal(
      "bundle_not_found",
      "The run's bundle has been removed after PLINTH_RETENTION_DAYS. Upload it again.",
    );
  }
  const submission = {
    bundleId,
    operation: "plan",
    autoApply: false,
    speculative: asked.speculative ?? earlier.speculative,
    options: { ...optionsOf(earlier), message: asked.message ?? `Plans the run ${earlier.id.slice(0, 8)} again` },
    inputs: await inputsFor(store, earlier, asked),
    author: {
      ...withCodeFrom(authorOf(principal), author.admin),
      // A job's commit says nothing of a bundle that the job did not send.
      source: undefined,
      mayApply: can(principal, "apply", workspace),
      coauthors: coauthorsOf(earlier).filter(({ id }) => id !== principal.id),
    },
    createdBy: principal.name,
    idempotencyKey: asked.idempotencyKey,
  } as const;
  return submitRun(services, await getWorkspace(store, workspace), submission, audit);
}

/** A drift check stands for the apply that it checked. Its own inputs would fix stored variables at their old values. */
async function runToRepeat(store: Store, runId: string): Promise<RunRecord> {
  const run = await getRun(store, runId);
  const { operation, options, origin } = run;
  if (operation !== "plan" || options.query || options.generateConfig) {
    throw new Refusal(
      "invalid_request",
      "A validation, a test, a query and a plan that generates configuration cannot be planned again. Start a new run.",
    );
  }
  return origin.kind === "drift" ? getRun(store, origin.appliedRun) : run;
}

/** Work that has not been applied in full stays that of those who sent it, whoever plans it again. */
function coauthorsOf({ status, author, options, outcome }: RunRecord): PrincipalRef[] {
  const isWhole = options.mode === "normal" && !hasTargetsOrExcludes(options) && outcome.summary.defer === 0;
  if (status === "applied" && isWhole) return [];
  const coauthors = [...(author.coauthors ?? []), ...(author.principal ? [author.principal] : [])];
  return [...new Map(coauthors.map((coauthor) => [coauthor.id, coauthor])).values()];
}

/**
 * What an applied run was asked besides its configuration, such as to replace an object, has been done. So its rerun is
 * an ordinary plan of the whole, which repairs drift or reverts. Any other run is tried again as it was.
 */
function optionsOf(earlier: RunRecord): Partial<RunOptions> {
  const { bundlePath, directory, varFiles, labels, deployment, defer, parallelism, widensReads } = earlier.options;
  const { mode, targets, excludes, replace, invoke, forget, refresh, upgrade, afterUpgrade } = earlier.options;
  return {
    ...{ bundlePath, directory, varFiles, labels, dialect: dialectOf(earlier) },
    ...(deployment !== undefined && { deployment }),
    // A preview defers because of its changeset, and not because anybody asked.
    ...(defer && earlier.origin.kind !== "changeset" && { defer }),
    ...(!widensReads && { parallelism }),
    ...(earlier.status === "applied"
      ? { afterUpgrade: followsUpgrade(earlier) }
      : { mode, targets, excludes, replace, invoke, forget, refresh, upgrade, afterUpgrade }),
  };
}

async function inputsFor(store: Store, earlier: RunRecord, { principal, asker, inputs }: Rerun): Promise<RunInputs> {
  const planned = await variablesOfPlan(store, asker, earlier);
  const { variables, missing } = await keptInputs(store, earlier, planned, "rerun", inputs);
  const remedy = `which the command does with \`plinth runs rerun ${earlier.id.slice(0, 8)}\` and -var or --env`;
  if (missing.length > 0) {
    throw new Refusal(
      "inputs_not_kept",
      `The run had inputs of its own that are not kept: ${missing.join(", ")}. Give them again, ${remedy}.`,
    );
  }

  const secrets = new Secrets();
  for (const text of (await secretsOf(store, earlier)).texts) secrets.add(text);
  const isMasked = ({ name, text }: InputVariable): boolean =>
    planned?.get(name)?.sensitive === true || secrets.hide(text) !== text;
  // Not even the author is excepted: every job of a repository is the same principal, whichever branch it runs on.
  const [mayRead, mayReveal] = [
    can(principal, "read", earlier.workspace),
    can(principal, "secrets", earlier.workspace),
  ];
  const unreadable = variables.filter((variable) => !mayRead || (isMasked(variable) && !mayReveal));
  if (unreadable.length > 0) {
    const scopes = unreadable.some(isMasked) ? 'the scopes "read" and "secrets"' : 'the scope "read"';
    const names = unreadable.map(({ name }) => `"${name}"`).join(", ");
    throw new Refusal(
      "forbidden",
      `These variables of the earlier run can be used again only with ${scopes}: ${names}. ` +
        `You can give their values yourself, ${remedy}.`,
    );
  }
  return { ...inputs, variables: [...variables, ...inputs.variables] };
}
