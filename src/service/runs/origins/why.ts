// Answers `plinth why` with two evaluations: one of the plan that was applied before, and one that compares with it.
import type { Chain } from "../../../engine/why/chain.js";
import type { Principal } from "../../principal.js";
import { Refusal } from "../../refusal.js";
import type { Services } from "../../services.js";
import type { Audit } from "../../store/audit.js";
import { findRunAppliedBefore } from "../../store/evaluations.js";
import { getRun } from "../../store/runs.js";
import { evaluate } from "./evaluations.js";

interface WhyQuestion {
  readonly principal: Principal;
  readonly runId: string;
  readonly address: string;
  readonly reveal: boolean;
}

export interface Explanation extends Chain {
  readonly comparedWith: string | null;
}

export async function explainChange(
  services: Services,
  { principal, runId, address, reveal }: WhyQuestion,
  signal: AbortSignal,
  audit: Audit,
): Promise<Explanation> {
  const run = await getRun(services.store, runId);
  if (run.options.deployment !== undefined)
    throw new Refusal("unsupported", "Only the plan of a root module is explained, and this is a stack's.");
  const common = { principal, reveal, expression: address };
  const earlier = await findRunAppliedBefore(services.store, run);
  const baseline =
    earlier &&
    (await evaluate(
      services,
      { ...common, subject: { runId: earlier.id }, tracing: { kind: "baseline" } },
      signal,
      undefined,
    ).catch((error: unknown) => {
      // Retention may have removed that plan, or its modules may be gone. The chain is then longer, and still true.
      if (error instanceof Refusal && !signal.aborted) return undefined;
      throw error;
    }));
  const json = await evaluate(
    services,
    { ...common, subject: { runId }, tracing: { kind: "why", baseline } },
    signal,
    audit,
  );
  const { steps, truncated }: Chain = JSON.parse(json);
  return { steps, truncated, comparedWith: earlier && baseline !== undefined ? earlier.id : null };
}
