import { type Principal, refOf } from "../principal.js";
import { InvalidField, Refusal } from "../refusal.js";
import type { Services } from "../services.js";
import type { Audit } from "../store/audit.js";
import type { RunRecord } from "../store/run-record.js";
import { getRun } from "../store/runs.js";
import { writerOf } from "../views/line.js";
import { changeRun } from "./change-run.js";
import { checkWaiting } from "./decisions.js";
import { failuresOf } from "./rules/verdicts.js";
import { changeRuling, judgeAgain } from "./rules/waiting-plans.js";

/** Excuses the present failures of one rule, in one plan. It is no approval, and starts no apply by itself. */
export async function overrideGate(
  services: Services,
  runId: string,
  principal: Principal,
  { gate, reason, message }: { readonly gate: string; readonly reason: string; readonly message?: string },
  audit: Audit,
): Promise<RunRecord> {
  if (reason.trim() === "")
    throw new InvalidField("reason", 'An override needs a "reason".', "Say why this failure is excused.");
  const waiting = await getRun(services.store, runId);
  checkWaiting(waiting);
  await judgeAgain(services, writerOf(services.settings, principal.id), waiting);
  return changeRun(
    services,
    runId,
    async (tx, _state, run) => {
      checkWaiting(run);
      const { gates = [], rulings = [] } = run.outcome;
      const [verdict, ruling] = [gates.find(({ name }) => name === gate), rulings.find(({ name }) => name === gate)];
      if (verdict === undefined) {
        const names = gates.map(({ name }) => name).join(", ");
        throw new Refusal("gate_not_found", `The run has no gate "${gate}". Its gates are: ${names}.`);
      }
      // The request may be a repeat of one whose reply was lost.
      if (verdict.override !== undefined) return run;
      if (verdict.status !== "failed") {
        throw new Refusal(
          "not_overridable",
          `The gate "${gate}" is ${verdict.status}. Only a failure can be overridden.`,
        );
      }
      if (!verdict.overridable || ruling === undefined) {
        throw new Refusal(
          "gate_failed",
          `The gate "${gate}" is mandatory, so it cannot be overridden. ${verdict.message}`,
        );
      }
      if (message !== undefined && message !== verdict.message) {
        throw new Refusal("gate_failed", `The verdict of "${gate}" has changed. Read it again: ${verdict.message}`);
      }
      const override = {
        principal: refOf(principal),
        reason,
        time: new Date().toISOString(),
        covers: failuresOf(ruling),
      };
      return changeRuling(tx, run, { ...ruling, override });
    },
    audit,
  );
}
