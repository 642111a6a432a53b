import { matchesAny } from "../patterns.js";
import { resultOf } from "./apply-progress.js";
import { noticeChannel } from "./notices.js";
import { type BriefRun, isSettled, triggerOf } from "./run-record.js";
import { type Db, rows, type Transaction } from "./store.js";
import type { Verdict } from "./verdicts.js";

export const eventTypes = [
  "run.planned",
  "run.needs_approval",
  "run.gate_failed",
  "run.applied",
  "run.failed",
  "run.interrupted",
  "run.canceled",
  "run.discarded",
  "run.stale",
  "run.validated",
  "run.tests_passed",
  "run.tests_failed",
  "state.version_created",
  "drift.detected",
  "drift.clean",
  "drift.failed",
] as const;
export type EventType = (typeof eventTypes)[number];

/** The type of a delivery that a request asked for, and that needs no subscription. */
export const testEventType = "webhook.test";

/** A column for a statement that runs anyway, which spares a service without webhooks the search for subscribers. */
export const anyWebhook = `exists (select from webhooks where enabled) as "anyWebhook"`;

/** Queues a delivery for each webhook that wants the event. They are sent if, and once, the transaction commits. */
export async function announce(tx: Transaction, stateId: string, type: EventType, data: object): Promise<void> {
  const found = await rows<{ id: string; patterns: string[]; workspace: string; deployment: string }>(
    tx,
    `select id, workspaces as patterns, (select deployment from states where id = $1),
       (select name from workspaces where id = (select workspace_id from states where id = $1)) as workspace
     from webhooks where enabled and $2 = any(events)`,
    [stateId, type],
  );
  const subscribers = found.filter(({ patterns, workspace }) => matchesAny(patterns, workspace));
  const [first] = subscribers;
  if (first === undefined) return;
  const subject = { workspace: first.workspace, deployment: first.deployment || null };
  await queueDeliveries(
    tx,
    subscribers.map(({ id }) => id),
    type,
    { ...subject, ...data },
  );
}

/** Gives the ids of the deliveries. */
export async function queueDeliveries(
  db: Db,
  webhookIds: readonly string[],
  type: EventType | typeof testEventType,
  data: object,
): Promise<string[]> {
  const payload = JSON.stringify({ type, timestamp: new Date().toISOString(), data });
  // The lock skips a webhook that is being deleted, where the foreign key alone would fail the caller's transaction.
  const queued = await rows<{ id: string }>(
    db,
    `with queued as (
       insert into webhook_deliveries (webhook_id, type, payload)
       select id, $2, $3 from webhooks where id = any($1) for key share
       returning id
     )
     select id from queued, pg_notify('${noticeChannel}', 'webhooks')`,
    [webhookIds, type, db.keyring.seal(Buffer.from(payload))],
  );
  return queued.map(({ id }) => id);
}

/** Tells of a run that has settled. Diagnostics and addresses stay out, since they can quote values. */
export async function announceRun(tx: Transaction, run: BriefRun): Promise<void> {
  const type = eventTypes.find((candidate) => candidate === `run.${run.status}`);
  if (type === undefined || !isSettled(run)) return;
  const data = { run: runData(run) };
  await announce(tx, run.stateId, type, data);
  if (run.status !== "planned") return;
  const failed = run.outcome.gates?.filter(({ status }) => status === "failed") ?? [];
  if (failed.length > 0) await announceFailedGates(tx, run);
  const mayBeApplied = run.finishedAt === null && failed.every(({ overridable }) => overridable);
  if (!mayBeApplied || !run.outcome.hasChanges) return;
  const gates = gatesThatAre(["held", "pending", "failed"], run);
  await announce(tx, run.stateId, "run.needs_approval", { ...data, gates });
}

export async function announceFailedGates(tx: Transaction, run: BriefRun): Promise<void> {
  await announce(tx, run.stateId, "run.gate_failed", { run: runData(run), gates: gatesThatAre(["failed"], run) });
}

/** The gates' messages stay out, since they name addresses. */
function gatesThatAre(statuses: readonly Verdict["status"][], { outcome }: BriefRun): object[] {
  return (outcome.gates ?? []).flatMap(({ name, status }) => (statuses.includes(status) ? [{ name, status }] : []));
}

function runData(run: BriefRun): object {
  const { id, status, operation, speculative, createdBy, approvedBy } = run;
  const { mode, message, labels } = run.options;
  const trigger = triggerOf(run);
  const { hasChanges, summary, inDoubt, doubtCount } = run.outcome;
  return {
    id,
    status,
    operation,
    mode,
    speculative,
    hasChanges,
    summary,
    ...resultOf(run),
    inDoubt: doubtCount ?? inDoubt.length,
    stateVersion: run.publishedVersion,
    message,
    labels,
    source: run.author.source ?? null,
    trigger: trigger && { kind: trigger.kind, upstreams: trigger.upstreams },
    createdBy,
    approvedBy,
    canceledBy: run.cancels[0]?.by ?? null,
  };
}
