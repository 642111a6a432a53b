import type { StopRequest } from "../../protocol/messages.js";
import { briefOf } from "./brief-outcome.js";
import { noticeChannel } from "./notices.js";
import { anyWebhook } from "./outbox.js";
import { type RunDocument, sealRunDocument } from "./run-document.js";
import type { BriefRun, RunInputs, RunOutcome, RunRecord, RunStatus } from "./run-record.js";
import { briefRunColumns, type RunRow, runColumns, toBriefRun, toRun } from "./runs.js";
import { oneRow, rows, type Transaction } from "./store.js";

// Changes of a run's status and of its place in the line. The caller holds the state.

export interface StatusWrite {
  readonly status: RunStatus;
  readonly keepsLease: boolean;
  /** The run can never move again, and its inputs are erased. */
  readonly ends: boolean;
  readonly outcome: RunOutcome | undefined;
  readonly publishedVersion: number | undefined;
  readonly approvedBy?: string | undefined;
  readonly takesNewTurn?: boolean;
  readonly inputs?: RunInputs | undefined;
}

/** For `moveRun` alone. Throws if the run's status is no longer the one in `from`. Wakes those who wait for the run. */
export async function writeStatus(
  tx: Transaction,
  from: BriefRun,
  write: StatusWrite,
): Promise<{ run: BriefRun; anyWebhook: boolean }> {
  const settles = write.ends || write.status === "planned";
  const { anyWebhook: hasWebhooks, ...row } = await oneRow<RunRow & { anyWebhook: boolean }>(
    tx,
    `with r as (
       update runs set status = $3, updated_at = now(),
         lease_id = case when $4 then lease_id end, lease_expires_at = case when $4 then lease_expires_at end,
         finished_at = case when $5 then now() end, inputs = case when not $5 then coalesce($6, inputs) end,
         outcome = coalesce($7, outcome), brief_outcome = coalesce($12, brief_outcome),
         has_changes = coalesce($8, has_changes), published_version = $9,
         approved_by = coalesce($10, approved_by), turn = case when $11 then nextval('run_turns') else turn end,
         apply_started_at = case when $3 = 'applying' then now() else apply_started_at end,
         tally = case when $3 = 'applying' then '{}' else tally end
       where id = $1 and status = $2 and finished_at is null returning *
     )
     select ${briefRunColumns}, ${anyWebhook} from r ${settles ? `, pg_notify('${noticeChannel}', 'settled:' || r.id)` : ""}`,
    [
      from.id,
      from.status,
      write.status,
      write.keepsLease,
      write.ends,
      write.inputs && tx.keyring.sealJson(write.inputs),
      write.outcome && tx.keyring.sealJson(write.outcome),
      write.outcome?.hasChanges,
      write.publishedVersion,
      write.approvedBy,
      write.takesNewTurn,
      write.outcome && tx.keyring.sealJson(briefOf(write.outcome)),
    ],
  );
  return { run: toBriefRun(tx, row), anyWebhook: hasWebhooks };
}

/** Gives a round its predecessor's place in the line, so that an older configuration never follows a newer one. */
export async function inheritTurn(tx: Transaction, id: string, previousId: string): Promise<void> {
  await rows(tx, "update runs set turn = (select turn from runs where id = $2) where id = $1", [id, previousId]);
}

export async function setOutcome(tx: Transaction, id: string, outcome: RunOutcome): Promise<void> {
  await rows(tx, "update runs set outcome = $2, brief_outcome = $3 where id = $1", [
    id,
    tx.keyring.sealJson(outcome),
    tx.keyring.sealJson(briefOf(outcome)),
  ]);
}

/** For new verdicts or approvals that leave the status as it is. Wakes those who wait for the run. */
export async function setStanding(
  tx: Transaction,
  run: RunRecord,
  outcome: RunOutcome,
  inputs: RunInputs | undefined,
): Promise<RunRecord> {
  const { updatedAt } = await oneRow<{ updatedAt: Date }>(
    tx,
    `with r as (
       update runs set outcome = $2, brief_outcome = $3, inputs = coalesce($4, inputs), updated_at = clock_timestamp()
       where id = $1 returning id, updated_at
     )
     select updated_at as "updatedAt" from r, pg_notify('${noticeChannel}', 'settled:' || r.id)`,
    [
      run.id,
      tx.keyring.sealJson(outcome),
      tx.keyring.sealJson(briefOf(outcome)),
      inputs && tx.keyring.sealJson(inputs),
    ],
  );
  return { ...run, outcome, updatedAt };
}

export async function clearApprover(tx: Transaction, id: string): Promise<void> {
  await rows(tx, "update runs set approved_by = null where id = $1", [id]);
}

export async function withdrawApproval(tx: Transaction, id: string): Promise<void> {
  await rows(tx, "update runs set auto_apply = false, approved_by = null where id = $1", [id]);
}

/** Notes who asked the run to stop. Of requests that repeat each other, only the first is kept. */
export async function addCancel(tx: Transaction, id: string, by: string, force: boolean): Promise<void> {
  await rows(
    tx,
    `update runs set cancels = cancels || jsonb_build_object('by', $2::text, 'time', now(), 'force', $3::boolean)
     where id = $1 and not cancels @> '[{"force": true}]' and ($3 or cancels = '[]')`,
    [id, by, force],
  );
}

export async function requestStop(tx: Transaction, id: string, request: StopRequest): Promise<RunRecord> {
  const row = await oneRow<RunRow>(
    tx,
    `with r as (
       update runs set stop_request = case when stop_request = 'kill' then 'kill' else $2 end, updated_at = now()
       where id = $1 returning *
     )
     select ${runColumns} from r, pg_notify('${noticeChannel}', 'stop:' || r.id)`,
    [id, request],
  );
  return toRun(tx, row);
}

/** Changes what a run is about, or whose it is. Its bundle and options must not change once its plan is made. */
export async function setSubject(
  tx: Transaction,
  id: string,
  bundleId: string | null,
  document: RunDocument,
): Promise<RunRecord> {
  const text = `update runs r set bundle_id = $2, options = $3 where id = $1 returning ${runColumns}`;
  return toRun(tx, await oneRow<RunRow>(tx, text, [id, bundleId, sealRunDocument(tx, document)]));
}
