import type { Diagnostic } from "../language/syntax/diagnostic.js";
import type { DiagnosticCode } from "../language/syntax/diagnostic-codes.js";
import { applyPlan } from "./apply/apply-plan.js";
import type { ApplyOptions, ApplyResult, Environment, PlanOptions, PlanResult, QueryOptions } from "./environment.js";
import { Session } from "./evaluate/session.js";
import { makePlan, validateConfiguration } from "./plan/make-plan.js";
import type { Plan } from "./plan/plan.js";
import { makeQuery } from "./plan/query/make-query.js";
import { maskQuotedSecrets } from "./plan/quoted-secrets.js";
import { remoteSecrets } from "./plan/remote-secrets.js";

/** The CLIs' validation passes these and their plan does not. A plan may yet generate an import's resource. */
const LEFT_TO_PLANS: readonly DiagnosticCode[] = [
  "ambiguous_moves",
  "import_without_resource",
  "invalid_moved_block",
  "move_cycle",
];

/** Finds the mistakes that hold for any inputs and any state. No provider is configured. */
export async function validate(environment: Environment): Promise<readonly Diagnostic[]> {
  const session = new Session(environment);
  const { diagnostics } = await session.run(() => validateConfiguration(session));
  return diagnostics.map((each) => (LEFT_TO_PLANS.includes(each.code) ? { ...each, severity: "warning" } : each));
}

/** Validates, refreshes and plans. It changes no object and records nothing. */
export function plan(environment: Environment, options: PlanOptions): Promise<PlanResult> {
  return maskedPlan(environment, (session) => makePlan(session, options));
}

/** Runs the `list` blocks of a configuration that was loaded with its query files. Their results are in the plan. */
export function query(environment: Environment, options: QueryOptions): Promise<PlanResult> {
  return maskedPlan(environment, (session) => makeQuery(session, options));
}

async function maskedPlan(
  environment: Environment,
  make: (session: Session) => Promise<Plan | undefined>,
): Promise<PlanResult> {
  const session = new Session(environment);
  const { result, diagnostics } = await session.run(() => make(session));
  if (session.failed || !result) return { plan: undefined, diagnostics };
  return { plan: maskQuotedSecrets(result, remoteSecrets(result, environment.configuration)), diagnostics };
}

/** Runs a plan's execution graph, recording every step with the environment's observer. */
export async function apply(environment: Environment, options: ApplyOptions): Promise<ApplyResult> {
  const session = new Session(environment, options.plan);
  const { result, diagnostics } = await session.run(() => applyPlan(session, options));
  return { state: result, diagnostics };
}
