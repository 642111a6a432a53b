/**
 * Answers the console. An expression is a user's code, so it is evaluated where plans are: in a runner, on the
 * workspace's own pool. For that it travels as a validation that no list shows, and that is deleted once it has answered.
 */

import { distinctiveTexts, quotesSecret } from "../../../engine/state/secret-texts.js";
import { formatDiagnostic } from "../../../language/syntax/diagnostic-document.js";
import type { Evaluation } from "../../../protocol/evaluation.js";
import { can } from "../../access/can.js";
import type { Principal } from "../../principal.js";
import { Refusal } from "../../refusal.js";
import type { Services } from "../../services.js";
import type { Audit } from "../../store/audit.js";
import { listDeployments } from "../../store/deployments.js";
import { deleteEvaluations, findConfiguringRun } from "../../store/evaluations.js";
import { readWholePlan } from "../../store/plans.js";
import { poolFor } from "../../store/pools.js";
import { repetitionOf } from "../../store/repetitions.js";
import { defaultOptions, type EvaluationOrigin, type RunRecord } from "../../store/run-record.js";
import { getRun, insertOwnRun, type NewRun } from "../../store/runs.js";
import { getState } from "../../store/states.js";
import { inTransaction, type Store } from "../../store/store.js";
import { getWorkspace, type Workspace } from "../../store/workspaces.js";
import type { Asker } from "../../views/line.js";
import { refuseIfNoWorkerWouldRun, withCodeFrom } from "../admin-only.js";
import { changeRun } from "../change-run.js";
import { stopRun } from "../decisions.js";
import { withSavedPlan } from "../saved-plans.js";
import { authorOf } from "../submit.js";
import { waitForRun } from "../waiting.js";
import { evaluationSecrets } from "./evaluation-secrets.js";
import { repeatedInputs } from "./repeated-inputs.js";

const longestSeconds = 60;

export interface Question extends Pick<Evaluation, "expression" | "reveal" | "tracing"> {
  readonly principal: Principal;
  /** A workspace's state, or a run's saved plan. */
  readonly subject: { readonly workspace: string } | { readonly runId: string };
}

/** Gives the answer as JSON text. Throws a Refusal that holds the expression's errors. */
export async function evaluate(
  services: Services,
  question: Question,
  signal: AbortSignal,
  audit: Audit | undefined,
): Promise<string> {
  const { store, queue } = services;
  const { asked, withheld } = await evaluationOf(store, question);
  function checked(text: string): string {
    if (question.reveal || !quotesSecret(text, distinctiveTexts(withheld))) return text;
    throw new Refusal("evaluation_failed", "The answer holds a secret of the workspace, so it is not shown.");
  }
  const { id } = await inTransaction(store, (tx) => insertOwnRun(tx, asked), audit);
  queue.wake(id);
  try {
    const { status, outcome, finishedAt } = await waitForRun(services, id, longestSeconds, signal);
    if (outcome.evaluated !== undefined) return checked(outcome.evaluated);
    if (finishedAt !== null) {
      const errors = outcome.diagnostics.filter(({ severity }) => severity === "error").map(formatDiagnostic);
      throw new Refusal("evaluation_failed", checked(errors.join("\n\n")) || `The evaluation was ${status}.`);
    }
    await changeRun(services, id, async (tx, state, run) =>
      run.finishedAt ? run : stopRun(tx, state, run, { force: true }),
    );
    const cause = status === "queued" ? "No agent of the workspace was free for" : "The expression took more than";
    throw new Refusal("evaluation_failed", `${cause} ${longestSeconds} seconds.`);
  } finally {
    await deleteEvaluations(store, id);
  }
}

async function evaluationOf(
  store: Store,
  { subject, principal, expression, reveal, tracing }: Question,
): Promise<{ readonly asked: Omit<NewRun, "idempotency">; readonly withheld: readonly string[] }> {
  const planned = "runId" in subject ? await getRun(store, subject.runId) : undefined;
  const workspace = await getWorkspace(store, "runId" in subject ? (planned?.workspace ?? "") : subject.workspace);
  await refuseStack(store, workspace, planned);
  const source = planned ?? (await findConfiguringRun(store, workspace.state));
  // This refuses a run that has no plan.
  if (planned) await withSavedPlan(store, askerFor(planned), planned.id, async () => {});
  const given = { version: planned ? (planned.baseVersion ?? 0) : workspace.state.version, runId: source?.id };
  const { told, withheld } = await evaluationSecrets(store, askerFor(source ?? workspace), workspace, given);
  const origin: EvaluationOrigin = {
    ...{ kind: "evaluation", expression, reveal, secrets: told },
    ...(tracing && { tracing }),
    against: planned ? "plan" : "state",
    sourceRun: source?.id,
    // A chain shows keys, branches and source, which no mark could hide. So it reads secrets only to reveal them.
    mayReadSecrets: can(principal, "secrets", workspace.name) && (reveal || !tracing),
  };
  const author = source ? withCodeFrom(authorOf(principal), source.author.admin) : authorOf(principal);
  const { name, state, settings } = workspace;
  await refuseIfNoWorkerWouldRun(
    store,
    { workspace: name, state, author, readsState: false },
    poolFor(settings, false),
  );
  const common = { operation: "validate", origin, createdBy: principal.name } as const;
  if (source === undefined) {
    const nothing = { bundleId: null, options: defaultOptions, inputs: { variables: [], env: [] } };
    const asked = { ...common, ...nothing, stateId: state.id, speculative: false, autoApply: false, author };
    return { asked, withheld };
  }
  if (source.bundleId === null)
    throw new Refusal(
      "plan_not_found",
      "The run's bundle has been removed after PLINTH_RETENTION_DAYS.",
      "The run's files are no longer kept.",
    );
  const { variables } = planned ? { variables: [] } : await repeatedInputs(store, source, "drift");
  const repetition = repetitionOf(source, { ...common, message: "", mayApprove: false, variables });
  return { asked: { ...repetition, author }, withheld };
}

async function refuseStack(store: Store, { id, state }: Workspace, planned: RunRecord | undefined): Promise<void> {
  const hasDeployments = async (): Promise<boolean> =>
    (await listDeployments(store, id, { limit: 1 })).items.length > 0;
  if (planned ? planned.options.deployment !== undefined : state.version === 0 && (await hasDeployments())) {
    throw new Refusal("unsupported", "The console evaluates in a root module, and this is a stack.");
  }
}

function askerFor({ id }: Pick<RunRecord, "id">): Asker {
  return { principalId: `console of ${id}`, waitSeconds: 30 };
}

/** What the runner needs besides a validation's inputs. */
export async function evaluationInputs(
  store: Store,
  { expression, against, mayReadSecrets, reveal, tracing, sourceRun, secrets: told }: EvaluationOrigin,
): Promise<{ readonly evaluation: Evaluation; readonly savedPlan?: Buffer; readonly upgrade?: true }> {
  const savedPlan = sourceRun === undefined ? undefined : await readWholePlan(store, sourceRun);
  if (against === "plan" && savedPlan === undefined) throw new Error("The run's plan is no longer stored.");
  // The plan knows which constants of the configuration end up in sensitive places.
  const facts =
    !mayReadSecrets &&
    sourceRun &&
    savedPlan &&
    (await withSavedPlan(store, askerFor({ id: sourceRun }), sourceRun, (plan) => plan.call("reviewFacts")));
  const secrets = [...told, ...(facts ? facts.secrets : [])];
  // `upgrade` keeps the lock file from overruling the plan's own providers.
  return {
    evaluation: { expression, against, mayReadSecrets, reveal, secrets, ...(tracing && { tracing }) },
    ...(savedPlan && { savedPlan, upgrade: true }),
  };
}

/** The version of the state that an evaluation reads. */
export async function versionToEvaluate(
  store: Store,
  stateId: string,
  { against, sourceRun }: EvaluationOrigin,
): Promise<number> {
  if (against === "plan" && sourceRun !== undefined) return (await getRun(store, sourceRun)).baseVersion ?? 0;
  return (await getState(store, stateId)).version;
}
