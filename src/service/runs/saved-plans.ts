import type { ChangePage, ChangeQuery } from "../../engine/render/change-list.js";
import type { ApplyStage } from "../../engine/render/graph-picture.js";
import type { ProgressBatch } from "../../engine/render/outcomes.js";
import type { View } from "../../engine/state/masking.js";
import { Refusal } from "../refusal.js";
import { secretTexts } from "../state/views.js";
import { batchesPerRead, readProgress } from "../store/apply-progress.js";
import { measureFirstChunk, streamChunks } from "../store/chunks.js";
import { doubtsOf } from "../store/doubts.js";
import { readEventPart } from "../store/events.js";
import { planAttachments } from "../store/plans.js";
import { measureState, readStateParts } from "../store/revision-reads.js";
import type { RunRecord } from "../store/run-record.js";
import { getRun } from "../store/runs.js";
import type { Store } from "../store/store.js";
import { getWorkspace } from "../store/workspaces.js";
import { Decoded, type Input, type Loan, lendInTurn } from "../views/decoded.js";
import { KeptDecodings } from "../views/kept.js";
import type { Asker } from "../views/line.js";
import type { PlanFormat, PlannedVariable, PlanSecrets, SavedPlanReader, TalliedApply } from "../views/plan-reader.js";

/** By run. A saved plan never changes, and whoever reads one page of it soon wants another. */
const keptPlans = new KeptDecodings<SavedPlanReader>();

const eventsPerRead = 2000;

/** The state that the run's plan refers to. A state's versions are kept for as long as its workspace is. */
export async function baseOfPlan(store: Store, { stateId, baseVersion }: RunRecord): Promise<Input> {
  if (!baseVersion) return { bytes: 0, parts: [] };
  return { bytes: await measureState(store, stateId, baseVersion), parts: readStateParts(store, stateId, baseVersion) };
}

async function borrowPlan(
  store: Store,
  asker: Asker,
  runId: string,
): Promise<Loan<SavedPlanReader> & { run: RunRecord }> {
  const bytes = await measureFirstChunk(store, "plan_chunks", runId);
  // Read second: the outcome is committed with the plan.
  const run = await getRun(store, runId);
  const notFound = (): Refusal =>
    new Refusal(
      "plan_not_found",
      `The run is ${run.status} and has no plan. A run has one from when it is planned until PLINTH_RETENTION_DAYS after its end.`,
      "The run has no plan. It has not made one, or it is so old that its plan is no longer kept.",
    );
  if (bytes === undefined) throw notFound();
  async function* saved(): AsyncGenerator<Buffer> {
    const isWhole = yield* streamChunks(store, "plan_chunks", runId);
    if (!isWhole) throw notFound();
  }
  const inputs = [
    { bytes, parts: saved() },
    ...(await Promise.all([baseOfPlan(store, run), planAttachments(store, runId)])),
  ];
  // A kept plan takes a turn too. Otherwise the readers of three kept plans could have every thread for ever.
  const borrow = (): Promise<Loan<SavedPlanReader>> => keptPlans.borrow(runId, () => Decoded.from("plan", inputs));
  return { run, ...(await lendInTurn(asker, run.workspace, inputs, borrow)) };
}

export async function secretsOf(store: Store, { workspace, outcome }: RunRecord): Promise<PlanSecrets> {
  const texts = await secretTexts(store, await getWorkspace(store, workspace));
  return { variables: outcome.sensitiveVariables, texts };
}

/** Takes over a decoding of the run's plan, and closes it in time. */
export function keepDecodedPlan(runId: string, decoded: Decoded<SavedPlanReader>): void {
  keptPlans.keep(runId, decoded);
}

export async function withSavedPlan<Result>(
  store: Store,
  asker: Asker,
  runId: string,
  work: (decoded: Decoded<SavedPlanReader>) => Promise<Result>,
): Promise<Result> {
  const { decoded, giveBack } = await borrowPlan(store, asker, runId);
  return work(decoded).finally(giveBack);
}

export async function* planDocument(
  store: Store,
  asker: Asker,
  runId: string,
  format: PlanFormat,
  view: View,
): AsyncGenerator<string> {
  const { run, decoded, giveBack } = await borrowPlan(store, asker, runId);
  try {
    yield* decoded.iterate("document", format, view, await secretsOf(store, run));
  } finally {
    giveBack();
  }
}

/** The masked JSON of a plan that is decoded already, and may not be saved yet. */
export async function* maskedPlanJson(
  store: Store,
  run: RunRecord,
  decoded: Decoded<SavedPlanReader>,
): AsyncGenerator<string> {
  yield* decoded.iterate("document", "json", { reveal: false }, await secretsOf(store, run));
}

export async function listChanges(store: Store, asker: Asker, runId: string, query: ChangeQuery): Promise<ChangePage> {
  const { run, decoded, giveBack } = await borrowPlan(store, asker, runId);
  try {
    return await decoded.call("changes", query, await secretsOf(store, run), await followApply(store, run, decoded));
  } finally {
    giveBack();
  }
}

/** Brings the decoded plan up to date with its apply. While the plan is kept, each batch is read once. */
async function followApply(
  store: Store,
  run: RunRecord,
  decoded: Decoded<SavedPlanReader>,
): Promise<TalliedApply | undefined> {
  if (run.tally === null) return undefined;
  const apply = { hasEnded: run.finishedAt !== null, resolvedDoubts: run.resolvedDoubts };
  for (let batches: ProgressBatch[] = []; ; ) {
    batches = await readProgress(store, run.id, await decoded.call("addProgress", batches));
    if (batches.length === 0) return apply;
    // An apply that runs may add batches as fast as they are read.
    if (run.finishedAt === null && batches.length < batchesPerRead) {
      await decoded.call("addProgress", batches);
      return apply;
    }
  }
}

/** The variables whose values the plan has fixed. */
export async function plannedVariables(
  store: Store,
  asker: Asker,
  runId: string,
): Promise<Map<string, PlannedVariable>> {
  const { run, decoded, giveBack } = await borrowPlan(store, asker, runId);
  return decoded.call("variables", run.outcome.sensitiveVariables).finally(giveBack);
}

export async function* graphDocument(store: Store, asker: Asker, runId: string): AsyncGenerator<string> {
  const { run, decoded, giveBack } = await borrowPlan(store, asker, runId);
  try {
    const apply = await followApply(store, run, decoded);
    if (apply) return yield* decoded.iterate("graph", apply, run.lastEvent);
    // While the plan is kept, each event is read once, however often the graph is.
    for (let seen = await decoded.call("countEvents", []); seen < run.lastEvent; ) {
      const events = await readEventPart(store, runId, "lasting", seen, eventsPerRead);
      if (events.length === 0) break;
      seen = await decoded.call("countEvents", events);
    }
    yield* decoded.iterate("graphFromEvents", stageOf(run), doubtsOf(run));
  } finally {
    giveBack();
  }
}

function stageOf({ status, finishedAt }: RunRecord): ApplyStage {
  if (status === "applied") return "applied";
  return finishedAt === null ? "unfinished" : "stopped";
}

/** Undefined if the run has made no plan, or retention has removed it. */
export async function ifPlanKept<Result>(reading: Promise<Result>): Promise<Result | undefined> {
  try {
    return await reading;
  } catch (error) {
    if (error instanceof Refusal && error.code === "plan_not_found") return undefined;
    throw error;
  }
}
