import type { Plan } from "../plan.js";
import { type SecretTest, withholdSecrets, withholdSecretsIn } from "./literal.js";

/** For secrets that are known only once the plan is made, or that a variable has become since. */
export function withholdLateSecrets(
  { generated, lists }: Plan,
  holdsSecret: SecretTest,
): Pick<Plan, "generated" | "lists"> {
  return {
    ...(generated && {
      generated: generated.map((block) => ({
        ...block,
        body: withholdSecretsIn(block.body, holdsSecret),
        identity: block.identity && withholdSecrets(block.identity, holdsSecret),
      })),
    }),
    ...(lists && {
      lists: lists.map((list) => ({
        ...list,
        results: list.results.map((result) => ({
          ...result,
          displayName: withholdSecrets(result.displayName, holdsSecret),
          identity: withholdSecrets(result.identity, holdsSecret),
          object: result.object && withholdSecrets(result.object, holdsSecret),
        })),
      })),
    }),
  };
}
