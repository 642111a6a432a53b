import { failuresOf } from "../../client/gates.js";
import type { Run } from "../../index.js";
import { useMay } from "../permissions.js";
import { useSignedIn } from "../sign-in-context.js";
import { needsApproval } from "./status.js";

/** `applies`: this approval is the last thing that the plan lacks. `counts`: it goes on waiting afterwards. */
export type ApprovalOffer =
  { readonly kind: "applies" | "counts" } | { readonly kind: "none"; readonly reason: string | undefined };

/**
 * What the user's approval would do to a plan, by the table of docs/rules.md. It decides only what is offered.
 *
 * A rule asks for two approvals from `platform`, and Ada has given one. Another member gets `applies`. Ada, the author
 * and anybody outside the team get `none`, each with their reason.
 */
export function useApprovalOffer(run: Run): ApprovalOffer {
  const { principal, teams } = useSignedIn().token;
  const mayApply = useMay()("apply", run.workspace);
  const none = (reason?: string): ApprovalOffer => ({ kind: "none", reason });
  if (!needsApproval(run)) return none();
  // An approval asks again a gate that could not answer, which is the only way for a built-in one to fail.
  if (failuresOf(run).some(({ enforcement, unanswered }) => enforcement && !unanswered))
    return none("It cannot be approved while a gate has failed.");
  if (!mayApply) return none("Approving needs the apply scope in this workspace.");

  const lacking = run.gates.flatMap(({ approvals, enforcement }) =>
    approvals && enforcement !== "advisory" && approvals.given < approvals.required ? [approvals] : [],
  );
  const hasApproved = run.approvals.some((approval) => approval.principal.id === principal.id);
  if (hasApproved && (lacking.length > 0 || run.checking)) return none("You have approved it.");
  const helped = lacking.filter((rule) => rule.teams.length === 0 || rule.teams.some((team) => teams.includes(team)));
  if (lacking.length > 0) {
    if (run.author?.id === principal.id) return none("You are its author, so others must approve it.");
    if (run.coauthors.some(({ id }) => id === principal.id))
      return none("You sent its configuration, so others must approve it.");
    if (principal.kind === "job") return none("A CI job cannot approve it.");
    if (helped.length === 0) return none("You are in none of the teams whose approval it lacks.");
  }
  const isLast = helped.length === lacking.length && lacking.every(({ given, required }) => given + 1 === required);
  return { kind: isLast && !run.checking ? "applies" : "counts" };
}
