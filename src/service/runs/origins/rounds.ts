import { errorAt } from "../../../language/syntax/diagnostic.js";
import type { DiagnosticDocument } from "../../../language/syntax/diagnostic-document.js";
import { toDocument } from "../../../language/syntax/diagnostic-document.js";
import type { RemainingWork } from "../../../protocol/phase.js";
import { inheritTurn } from "../../store/run-moves.js";
import {
  followsUpgrade,
  type Origin,
  type RunInputs,
  type RunRecord,
  roundOf,
  triggerOf,
} from "../../store/run-record.js";
import { getRun, insertOwnRun } from "../../store/runs.js";
import type { Transaction } from "../../store/store.js";

// A plan that defers work is one round. After its apply the service plans the next.

/** Ends rounds that take turns at deferring each other's work. */
const mostRounds = 100;

/** The error of a round that leaves what the one before it left. */
export async function lackOfProgress(
  tx: Transaction,
  run: RunRecord,
  remaining: RemainingWork | undefined,
): Promise<DiagnosticDocument | undefined> {
  if (remaining === undefined || run.origin.kind !== "round") return undefined;
  const { previousRun, round } = run.origin;
  const stuck = (await getRun(tx, previousRun)).outcome.remaining?.digest === remaining.digest;
  if (!stuck && round < mostRounds) return undefined;
  const cause = stuck
    ? "This round defers the same work as the one before it"
    : `Work is still deferred after ${mostRounds} rounds`;
  const detail = `${cause}, such as ${remaining.example}. Look for a count, a for_each or a provider configuration that every plan leaves unknown.`;
  return toDocument(
    errorAt(undefined, stuck ? "rounds_without_progress" : "too_many_rounds", "The rounds make no progress", detail),
  );
}

/** Queues the round after an applied run, if it left work, and gives its id. The caller holds the state. */
export async function queueNextRound(tx: Transaction, run: RunRecord, inputs: RunInputs): Promise<string | undefined> {
  const { remaining } = run.outcome;
  const { mode } = run.options;
  // A refresh creates nothing, so another would know no more.
  if (remaining === undefined || mode === "refresh-only") return undefined;
  const options = {
    ...run.options,
    replace: [...remaining.replace],
    upgrade: false,
    afterUpgrade: followsUpgrade(run),
    inheritance: undefined,
  };
  const origin: Origin = { kind: "round", round: roundOf(run) + 1, previousRun: run.id, trigger: triggerOf(run) };
  // A changeset's gates judge only its own runs, so what these have left waits for a person.
  const autoApply = run.autoApply && run.origin.kind !== "changeset";
  const next = await insertOwnRun(tx, { ...run, autoApply, options, origin, inputs });
  await inheritTurn(tx, next.id, run.id);
  return next.id;
}
