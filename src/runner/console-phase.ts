import type { InputValue } from "../engine/config/inputs.js";
import { evaluateInConsole } from "../engine/console/evaluate.js";
import { decodePlan } from "../engine/plan/codec.js";
import type { Plan } from "../engine/plan/plan.js";
import { maskQuotedSecrets } from "../engine/plan/quoted-secrets.js";
import { evaluatedJson } from "../engine/render/evaluated.js";
import { emptyState } from "../engine/state/state.js";
import { recordBaseline } from "../engine/why/baseline.js";
import { why } from "../engine/why/why.js";
import { appendDiagnostics, errorAt } from "../language/syntax/diagnostic.js";
import { noMarks, onlyMask, withMarks } from "../language/values/marks.js";
import { type Evaluation, mostEvaluatedBytes } from "../protocol/evaluation.js";
import type { ValidateRequest } from "../protocol/phase.js";
import { decodeSavedPlan } from "../protocol/saved-plan.js";
import type { Report } from "./calls.js";
import type { ConfigurationPhase } from "./configuration-phase.js";
import { shortestDeclaredSecret } from "./inputs.js";
import type { PhaseTools } from "./phase-tools.js";
import { restoreFiles } from "./written-files.js";

/** Against a state, a saved plan only says which providers and modules the configuration was used with. */
export async function runConsolePhase(
  tools: PhaseTools,
  configuration: ConfigurationPhase,
  { bundle, savedPlan }: ValidateRequest,
  { expression, against, mayReadSecrets, reveal, secrets, tracing }: Evaluation,
): Promise<Partial<Report> | undefined> {
  for (const secret of secrets) if (secret.length >= shortestDeclaredSecret) tools.redactor.add(secret);
  const saved = savedPlan && decodeSavedPlan(savedPlan);
  const stored = await tools.readState();
  const plan = saved && against === "plan" ? maskQuotedSecrets(decodePlan(saved.plan, stored), secrets) : undefined;
  const prepared = await configuration.prepare(
    emptyState,
    saved && { ...saved, variables: plan?.variables ?? new Map() },
  );
  if (!prepared) return undefined;
  if (saved) restoreFiles(tools.assignment.paths.bundle, saved.files);
  const { environment } = prepared;
  const inputs = plan ? plannedInputs(plan, prepared.inputs) : prepared.inputs;
  if (plan && tracing) {
    const options = { plan, inputs, reveal, secrets };
    if (tracing.kind === "baseline") return answerWith(tools, await recordBaseline(environment, options));
    const chain = await why(environment, { ...options, stored, address: expression, baseline: tracing.baseline });
    if ("steps" in chain) return answerWith(tools, JSON.stringify(chain));
    tools.diagnostics.push(chain);
    return undefined;
  }
  const { value, diagnostics } = await evaluateInConsole(environment, {
    ...{ expression, plan, inputs, mayReadSecrets, secrets },
    state: plan?.priorState ?? stored,
    withoutConfiguration: bundle.length === 0,
  });
  appendDiagnostics(tools.diagnostics, diagnostics);
  return answerWith(tools, evaluatedJson(value, { reveal }));
}

function answerWith(tools: PhaseTools, evaluated: string): Partial<Report> | undefined {
  if (Buffer.byteLength(evaluated) <= mostEvaluatedBytes) return { evaluated };
  const detail = `The value takes more than ${mostEvaluatedBytes / 1024 / 1024} MB. Ask for a part of it.`;
  tools.diagnostics.push(errorAt(undefined, "result_too_large", "The value is too large", detail));
  return undefined;
}

/** The plan may be older than the flag that makes a variable sensitive. */
function plannedInputs({ variables }: Plan, loaded: ReadonlyMap<string, InputValue>): Map<string, InputValue> {
  return new Map(
    Array.from(variables, ([name, value]) => [
      name,
      { value: withMarks(value, onlyMask(loaded.get(name)?.value.marks ?? noMarks)), origin: "the plan" },
    ]),
  );
}
