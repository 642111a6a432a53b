import { isDeepStrictEqual } from "node:util";
import type { PlanOutcome, PlanOutline } from "../../protocol/phase.js";
import type { Services } from "../services.js";
import { listDoubts } from "../store/doubts.js";
import { rulesOf } from "../store/rules.js";
import type { RunRecord } from "../store/run-record.js";
import type { Db, Transaction } from "../store/store.js";
import type { Ruling, Verdict } from "../store/verdicts.js";
import { Decoded, inParts } from "../views/decoded.js";
import type { SavedPlanReader } from "../views/plan-reader.js";
import { type Forecast, forecastOf } from "./forecast.js";
import { askGates } from "./gates/gate.js";
import type { Subject } from "./gates/verdict.js";
import { examineAll } from "./rules/findings.js";
import { baseOfPlan, keepDecodedPlan } from "./saved-plans.js";

// What the service finds out about a plan before it locks the state.

export interface Judgement {
  /** Of the built-in gates. */
  readonly verdicts: readonly Verdict[];
  readonly rulings: readonly Ruling[];
  readonly rulesStamp: string | null;
  /** The addresses of the open doubts that had been adopted by id. */
  readonly adoptions: readonly string[];
  /** The plan creates one of those, since it was adopted while the plan was being made. */
  readonly createsAdopted: boolean;
}

export interface JudgedPlan extends PlanOutcome {
  readonly judgement: Judgement;
  readonly forecast: Forecast;
  /** Asked only for a changeset, whose readers are planned if it does. */
  readonly changesOutputs: boolean | undefined;
}

/**
 * Judges a plan that has just been made, and hands it to `save`, which gives undefined if it saves nothing. An outline
 * that is `trusted` spares the decoding of a plan without changes.
 */
export async function judgeNewPlan<Saved>(
  { store, settings }: Services,
  run: RunRecord,
  saved: Buffer,
  trusted: PlanOutline | undefined,
  save: (plan: JudgedPlan) => Promise<Saved | undefined>,
): Promise<Saved | undefined> {
  let decoding: Promise<Decoded<SavedPlanReader>> | undefined;
  // The run holds up its workspace's line and cannot be canceled here, so it takes a thread without waiting for a turn.
  // The agents' slots bound how many are judged at once.
  const plan: Subject["plan"] = () =>
    (decoding ??= baseOfPlan(store, run).then((base) => Decoded.from("plan", [inParts(saved), base])));
  let result: Saved | undefined;
  try {
    const { summary, hasChanges, backend, unread } = trusted ?? (await (await plan()).call("outline"));
    const adoptions = await adoptionsOf(store, run.stateId);
    const changes = adoptions.length === 0 ? [] : await (await plan()).call("changesAt", new Set(adoptions));
    const createsAdopted = changes.some(({ action, imported }) => action === "create" && !imported);
    const subject: Subject = { store, settings, run, hasChanges, backend, plan };
    // A query proposes no change, so there is nothing to judge.
    const { query } = run.options;
    const verdicts = query ? [] : await askGates(subject);
    // Nobody reads a drift check's verdicts, and it can never be applied.
    const { rules, stamp } =
      query || run.origin.kind === "drift" ? { rules: [], stamp: null } : await rulesOf(store, run.workspace);
    const rulings = await examineAll(rules, subject);
    const judgement = { verdicts, rulings, rulesStamp: stamp, adoptions, createsAdopted };
    result = await save({
      saved,
      summary,
      hasChanges,
      backend,
      unread,
      judgement,
      forecast: await forecastOf(subject),
      changesOutputs:
        run.origin.kind === "changeset" ? hasChanges && (await (await plan()).call("changesOutputs")) : undefined,
    });
    return result;
  } finally {
    // The gates have reported a plan that cannot be decoded.
    const decoded = await decoding?.catch(() => undefined);
    // Whoever follows the run asks for its plan next, and need not wait for a second decoding.
    if (decoded && result !== undefined) keepDecodedPlan(run.id, decoded);
    else decoded?.close();
  }
}

/** Whether an adoption has come between the plan and its saving. The caller holds the state. */
export async function missesAdoption(tx: Transaction, stateId: string, judgement: Judgement): Promise<boolean> {
  return judgement.createsAdopted || !isDeepStrictEqual(await adoptionsOf(tx, stateId), judgement.adoptions);
}

async function adoptionsOf(db: Db, stateId: string): Promise<string[]> {
  const { items } = await listDoubts(db, stateId, { resolved: false }, { limit: Number.MAX_SAFE_INTEGER });
  return items.flatMap(({ address, objectId }) => (objectId === null ? [] : [address]));
}
