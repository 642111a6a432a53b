import type { StateEdit } from "../../engine/state/state.js";
import { Refusal } from "../refusal.js";
import { type Page, type PageRequest, toPage } from "./page.js";
import type { OperationInDoubt, RunRecord } from "./run-record.js";
import { firstRow, rows, type Session, type Transaction } from "./store.js";

export type Resolution = "dismissed" | "adopted";

export interface Doubt {
  readonly id: string;
  readonly runId: string;
  readonly address: string;
  readonly deposed: string | null;
  readonly action: string;
  /** The worker reported the result after it had lost the run. */
  readonly hasLateResult: boolean;
  readonly resolution: Resolution | null;
  readonly resolvedBy: string | null;
  readonly resolvedAt: Date | null;
  readonly createdAt: Date;
}

const columns = `id, run_id as "runId", address, deposed, action, late_result is not null as "hasLateResult", resolution,
  resolved_by as "resolvedBy", resolved_at as "resolvedAt", created_at as "createdAt"`;

/** Turns the run's intents without a result into doubts. The caller holds the run. */
export async function raiseDoubts(tx: Transaction, run: RunRecord): Promise<OperationInDoubt[]> {
  const found = await rows<Pick<Doubt, "address" | "action" | "deposed">>(
    tx,
    `insert into doubts (state_id, run_id, operation, address, deposed, action)
     select $2, run_id, operation, address, deposed, action from run_operations
     where run_id = $1 and finished_at is null order by operation
     returning address, action, deposed`,
    [run.id, run.stateId],
  );
  return found.map(({ address, action, deposed }) => ({ address, action, ...(deposed === null ? {} : { deposed }) }));
}

export async function keepLateResult(
  session: Session,
  runId: string,
  operation: number,
  edits: readonly StateEdit[],
): Promise<void> {
  await rows(session, "update doubts set late_result = $3 where run_id = $1 and operation = $2", [
    runId,
    operation,
    session.keyring.sealJson(edits),
  ]);
}

/** Oldest first. */
export async function listDoubts(
  session: Session,
  stateId: string,
  { resolved }: { readonly resolved: boolean },
  page: PageRequest,
): Promise<Page<Doubt>> {
  const found = await rows<Doubt>(
    session,
    `select ${columns} from doubts where state_id = $1 and (resolution is not null) = $2 and id > $3 order by id limit $4`,
    [stateId, resolved, page.after ?? 0, page.limit + 1],
  );
  return toPage(
    found,
    page,
    (doubt) => doubt.id,
    (doubt) => doubt,
  );
}

/** Settles an open doubt. `lateEdits` is its late result, if it has one; `sinceVersion` is what its run published. */
export async function settleDoubt(
  tx: Transaction,
  stateId: string,
  id: string,
  resolution: Resolution,
  resolvedBy: string,
): Promise<{ doubt: Doubt; lateEdits: StateEdit[] | undefined; sinceVersion: number }> {
  const row = await firstRow<Doubt & { late_result: Buffer | null; since: number }>(
    tx,
    `update doubts set resolution = $3, resolved_by = $4, resolved_at = now()
     where state_id = $1 and id = $2 and resolution is null
     returning ${columns}, late_result, (select published_version from runs where id = run_id) as since`,
    [stateId, id, resolution, resolvedBy],
  );
  if (row === undefined) {
    throw new Refusal("doubt_not_found", `This workspace has no open doubt ${id}. It may have been resolved already.`);
  }
  const { late_result, since, ...doubt } = row;
  return { doubt, lateEdits: late_result ? tx.keyring.openJson(late_result) : undefined, sinceVersion: since };
}
