import type { Progress } from "../../engine/apply/status.js";
import type { StateEdit } from "../../engine/state/state.js";
import type { ScratchEntry } from "../../module-tests/environment.js";
import { defaultOutputBytes } from "../../protocol/event-bounds.js";
import { addProgressStep, tallyAfter } from "./apply-progress.js";
import { addEventSteps, packEvents, type StoredEvent } from "./events.js";
import { type Lease, renewedUntil } from "./leases.js";
import { noticeChannel } from "./notices.js";
import {
  addRevisionSteps,
  type NextVersion,
  type RevisionChanges,
  revisionChanges,
  writeChanges,
} from "./revision-writes.js";
import { Statement } from "./statement.js";
import { type Db, firstRow, inTransaction, type Store } from "./store.js";
import { addScratchSteps } from "./test-objects.js";

export interface Intent {
  readonly operation: number;
  readonly address: string;
  readonly deposed?: string | undefined;
  readonly action: string;
}

export interface JournalBatch {
  /** Rises from 1 under each lease. */
  readonly number: number;
  readonly edits: readonly StateEdit[];
  /** Of the operations that begin in this batch and do not end in it. */
  readonly intents: readonly Intent[];
  /** The operations that an earlier batch began, and whose results are among the edits. */
  readonly finished: readonly number[];
  readonly events: readonly StoredEvent[];
  /** Of an apply. */
  readonly progress?: readonly Progress[];
  /** Of a test. */
  readonly scratch?: readonly ScratchEntry[];
}

/**
 * Stores what a phase has reported since its last batch. `engine/apply/journal.ts` says what an apply reports, and
 * when. An apply that creates `db` and then `app` might send:
 *
 *     batch 1   intent: create db     adds an unfinished row to run_operations
 *     batch 2   result: db            finishes that row, and adds db to the state's next version
 *               intent: create app    adds another unfinished row
 *
 * If the agent dies now, whoever ends the run publishes that version, with `db` in it. The unfinished row makes `app` a
 * doubt. If only the reply to batch 2 is lost, the agent sends it again, and the run's `last_batch` shows that it is
 * stored.
 *
 * The rule: a batch is stored whole or not at all, at most once, and only while its sender has the lease. It is one
 * statement unless it is very large. Gives false if the lease is lost.
 */
export async function commitBatch(
  store: Store,
  lease: Lease,
  nextVersion: NextVersion,
  batch: JournalBatch,
  maxOutputBytes = defaultOutputBytes,
): Promise<boolean> {
  const parts = revisionChanges(store.keyring, batch.edits);
  const [first, second] = [parts.next().value, parts.next().value] as [RevisionChanges, RevisionChanges | undefined];
  const written =
    second === undefined
      ? await writeFenced(store, lease, nextVersion, batch, first, maxOutputBytes)
      : await inTransaction(store, async (tx) => {
          if (!(await writeFenced(tx, lease, nextVersion, batch, first, maxOutputBytes))) return false;
          await writeChanges(tx, nextVersion, second);
          for (const changes of parts) await writeChanges(tx, nextVersion, changes);
          return true;
        });
  if (written) return true;
  const text = "select 1 from runs where id = $1 and lease_id = $2 and last_batch = $3";
  return (await firstRow(store, text, [lease.runId, lease.id, batch.number])) !== undefined;
}

function writeFenced(
  db: Db,
  lease: Lease,
  nextVersion: NextVersion,
  { number, intents, finished, events, progress = [], scratch = [] }: JournalBatch,
  changes: RevisionChanges,
  maxOutputBytes: number,
): Promise<boolean> {
  const packed = packEvents(events);
  const statement = new Statement();
  const run = statement.parameter(lease.runId, "uuid");
  const batchNumber = statement.parameter(number, "integer");
  // Every other step writes only if this one matches the run. It also locks the run until the commit, so a sweeper that
  // ends the run either sees all of this batch, or has taken the lease first, and none of it is written.
  statement.with(
    "permit",
    `update runs set last_batch = ${batchNumber}, last_event = last_event + ${statement.parameter(events.length, "integer")},
       output_bytes = output_bytes + ${statement.parameter(packed.outputBytes, "bigint")},
       tally = ${tallyAfter(statement, progress)},
       lease_expires_at = ${renewedUntil(statement.parameter(lease.seconds, "integer"))}
     where id = ${run} and lease_id = ${statement.parameter(lease.id, "uuid")} and last_batch < ${batchNumber}
     returning last_event, output_bytes`,
  );
  addRevisionSteps(statement, nextVersion, changes);
  addProgressStep(statement, db.keyring, run, number, progress);
  addScratchSteps(statement, db.keyring, run, scratch);
  if (intents.length > 0) {
    const column = (field: keyof Intent, type: string): string =>
      statement.parameter(
        intents.map((intent) => intent[field]),
        `${type}[]`,
      );
    statement.with(
      "intents",
      `insert into run_operations (run_id, operation, address, deposed, action)
       select ${run}, * from unnest(${column("operation", "integer")}, ${column("address", "text")},
         ${column("deposed", "text")}, ${column("action", "text")})
       where exists (table permit)`,
    );
  }
  if (finished.length > 0) {
    statement.with(
      "results",
      `update run_operations set finished_at = now()
       where run_id = ${run} and operation = any(${statement.parameter(finished, "integer[]")}) and exists (table permit)`,
    );
  }
  if (events.length === 0) return statement.run(db, "table permit");
  addEventSteps(statement, db.keyring, run, packed, maxOutputBytes);
  return statement.run(db, `select pg_notify('${noticeChannel}', 'events:' || ${run}) from permit`);
}
