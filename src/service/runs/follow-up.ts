import type { PhaseResult } from "../../runner/messages.js";
import type { RunOutcome, RunRecord } from "../store/run-record.js";
import { readInputs } from "../store/runs.js";
import type { StateRecord } from "../store/states.js";
import type { Transaction } from "../store/store.js";
import { settleDeployment } from "./deployments.js";
import { queueNextRound } from "./rounds.js";

/** Queues the runs that follow from a successful apply. Call it before the run ends, which erases its inputs. */
export async function followUp(
  tx: Transaction,
  state: StateRecord,
  run: RunRecord,
  result: PhaseResult,
): Promise<Pick<RunOutcome, "nextRun" | "downstreamRuns">> {
  const publication = result.deployment?.publication;
  const inputs = (publication ?? run.outcome.remaining) && (await readInputs(tx, run.id));
  if (inputs === undefined) return {};
  return {
    nextRun: run.stopRequest === null ? await queueNextRound(tx, run, inputs) : undefined,
    downstreamRuns: publication && (await settleDeployment(tx, state, run, { inputs, publication })),
  };
}
