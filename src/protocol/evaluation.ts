/** Makes a validation evaluate one expression instead, for the console. */
export interface Evaluation {
  /** For "why", the address to explain. */
  readonly expression: string;
  /** For `plinth why`, in place of the expression's value. "baseline" gives what "why" then compares a later plan with. */
  readonly tracing?: { readonly kind: "baseline" } | { readonly kind: "why"; readonly baseline: string | undefined };
  /** What resources are read from. "plan" needs the request's `savedPlan`. */
  readonly against: "state" | "plan";
  readonly mayReadSecrets: boolean;
  /** The result shows what is sensitive in it. */
  readonly reveal: boolean;
  /** Texts that are secret wherever they stand. */
  readonly secrets: readonly string[];
}

/** For the answer's JSON. */
export const mostEvaluatedBytes = 4 * 1024 * 1024;
