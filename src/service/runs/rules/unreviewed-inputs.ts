/**
 * Keeps out of an apply the inputs that come after its plan.
 *
 * A new name in `env`, such as `BASH_ENV`, runs code that nobody has reviewed and no CI job has sent, and so can a
 * provider's argument. Such a name can come with an approval, or as a variable of the workspace, which an apply reads
 * when it starts. `TF_LOG` is no exception, since a log can hold the apply's credentials. A new value for a name
 * that the plan had is let through, since credentials expire.
 */
import type { Principal } from "../../principal.js";
import { Refusal } from "../../refusal.js";
import type { Rule } from "../../store/rules.js";
import type { RunInputs, RunRecord } from "../../store/run-record.js";
import type { Variable } from "../../store/variables.js";
import { listed } from "../gates/verdict.js";
import { askingForApprovals, countsFor } from "./approvals.js";
import { acceptsSource } from "./findings.js";

/** Only somebody whose approval counts for a rule may renew values under it, and so never the author. */
export function refuseUnreviewedInputs(
  run: RunRecord,
  rules: readonly Rule[],
  principal: Principal,
  fresh: RunInputs,
): void {
  const { variables, env } = run.options.ownInputs;
  for (const rule of rules) {
    const asksApprovals = rule.approvals > 0;
    if (rule.enforcement === "advisory" || (!asksApprovals && acceptsSource(rule, principal.source))) continue;
    const mayRenew = !asksApprovals || countsFor(run, rule.approvers, { principal, teams: principal.teams });
    const unreviewed = [
      ...fresh.variables.map(({ name }) => name).filter((name) => !mayRenew || !variables.includes(name)),
      ...fresh.env.map(([name]) => name).filter((name) => !mayRenew || !env.includes(name)),
      ...(fresh.providerInputs === undefined ? [] : ["providerInputs"]),
    ];
    if (unreviewed.length === 0) continue;
    const why = asksApprovals
      ? "asks for approvals, so an apply takes nothing that its approvers have not seen"
      : "asks for a verified source, so an apply takes nothing new from any other";
    throw new Refusal(
      "forbidden",
      `The rule "${rule.name}" ${why}: ${listed(unreviewed)}. ` +
        'Store credentials for the apply as "applyOnly" variables, or use a cloud identity.',
    );
  }
}

/** Whoever has `admin` for `*` could change the rule instead, so their variables pass. */
export function refuseLaterVariables(run: RunRecord, stored: readonly Variable[]): void {
  const [rule] = askingForApprovals(run.outcome.gates);
  const later = stored.filter(({ byAdmin, addedAt = 0 }) => !byAdmin && addedAt > run.createdAt.getTime());
  if (rule === undefined || later.length === 0) return;
  throw new Refusal(
    "forbidden",
    `The rule "${rule.name}" asks for approvals, and the workspace has variables that are newer than this run, which ` +
      `its approvers may not have seen: ${listed(later.map(({ key }) => key))}. Plan again.`,
  );
}
