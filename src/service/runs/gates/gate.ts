import { longestDetail } from "../../../protocol/diagnostic-bounds.js";
import { shorten } from "../../../protocol/sizes.js";
import { Refusal } from "../../refusal.js";
import { isOutage } from "../../store/outage.js";
import type { RunInputs, RunOutcome, RunRecord } from "../../store/run-record.js";
import type { Transaction } from "../../store/store.js";
import type { Authority, Verdict } from "../../store/verdicts.js";
import { moveRun } from "../lifecycle.js";
import { asReviewed } from "./as-reviewed.js";
import { blockedMove } from "./blocked-move.js";
import { doubts } from "./doubts.js";
import { nearName } from "./near-name.js";
import { newerApply } from "./newer-apply.js";
import { nothingSurvives } from "./nothing-survives.js";
import { otherDialect } from "./other-dialect.js";
import { otherRoot } from "./other-root.js";
import { restored } from "./restored.js";
import { stillInUse } from "./still-in-use.js";
import type { Gate, Subject } from "./verdict.js";

/**
 * The one way from a saved plan to its apply.
 *
 * A run with `autoApply` is given an empty `main.tf`. Its plan deletes everything, as the CLIs' plan does, and stays
 * as it is. But the gate `nothing-survives` answers `held`, so the run stops at `planned` until a person approves it.
 *
 * It takes two steps, because a large plan is slow to decode. `askGates` runs before the state is locked, and
 * `queueApply` weighs the verdicts under the lock.
 */

const builtInGates: readonly Gate[] = [
  doubts,
  otherRoot,
  nothingSurvives,
  nearName,
  blockedMove,
  stillInUse,
  restored,
  otherDialect,
  newerApply,
  asReviewed,
];

export function isBuiltInGate(name: string): boolean {
  return builtInGates.some((gate) => gate.name === name);
}

/** The verdicts of the built-in gates. `../rules` has those of an administrator's rules. */
export async function askGates(subject: Subject): Promise<Verdict[]> {
  const verdicts: Verdict[] = [];
  for (const gate of builtInGates.filter(({ concerns }) => concerns?.(subject.run) ?? true)) {
    const verdict = await verdictOf(gate, subject);
    // A message names addresses, which can be of any length.
    verdicts.push({ ...verdict, message: shorten(verdict.message, longestDetail) });
  }
  return verdicts;
}

async function verdictOf({ name, ask }: Gate, subject: Subject): Promise<Verdict> {
  try {
    return { name, ...(await ask(subject)) };
  } catch (error) {
    // The caller tries again once the database is back.
    if (isOutage(error)) throw error;
    return { name, status: "failed", message: `The gate could not answer: ${(error as Error).message}` };
  }
}

/** What `moveRun` needs in order to queue an apply. Only `queueApply` makes one. */
export interface Clearance {
  readonly approvedBy: string | undefined;
  /** A plan that has waited joins the end of the line. Any other keeps its place. */
  readonly takesNewTurn: boolean;
  readonly inputs: RunInputs | undefined;
}

/** For each verdict, what gets a plan past it. */
const passage: Readonly<Record<Verdict["status"], "anything" | "approval" | "nothing">> = {
  passed: "anything",
  advisory: "anything",
  overridden: "anything",
  held: "approval",
  pending: "nothing",
  failed: "nothing",
};

/** The verdicts that keep a plan from being applied automatically. */
export function obstacles(verdicts: readonly Verdict[] = []): Verdict[] {
  return verdicts.filter(({ status }) => passage[status] !== "anything");
}

/** Queues the apply if the verdicts allow it, and otherwise gives undefined. The caller holds the state and the run. */
export async function queueApply(
  tx: Transaction,
  run: RunRecord,
  outcome: RunOutcome & { readonly gates: readonly Verdict[] },
  authority: Authority,
  inputs?: RunInputs,
): Promise<RunRecord | undefined> {
  const approval = authority.kind === "approval" ? authority : undefined;
  if (obstacles(outcome.gates).some(({ status }) => !approval || passage[status] === "nothing")) return undefined;
  const clearance: Clearance = {
    approvedBy: authority.kind === "deployment rules" ? authority.kind : approval?.by,
    takesNewTurn: run.status === "planned",
    inputs,
  };
  return moveRun(tx, run, { status: "apply_queued", clearance, outcome });
}

/** No approval gets a plan past a gate that has failed, so none is recorded. */
export function refuseFailed(verdicts: readonly Verdict[] = []): void {
  const reasons = verdicts.flatMap(({ name, status, message, overridable }) =>
    status === "failed" ? [`${name}${overridable ? " (can be overridden)" : ""}: ${message}`] : [],
  );
  if (reasons.length > 0) throw new Refusal("gate_failed", `The plan cannot be applied. ${reasons.join(" ")}`);
}
