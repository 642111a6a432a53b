import type { CountedAction } from "../../base/apply-result.js";
import type { JournalEntry, Observer } from "../observer.js";
import { applyEdit, type WorkingState, workingCopy } from "../state/edits.js";
import type { State } from "../state/state.js";
import type { OperationStatus, StatusMove } from "./status.js";

/**
 * Records an apply as it goes, so that a crash at any moment loses no object. Creating `db`, and then `app`, which
 * refers to it, goes like this:
 *
 *     write the intent "create db"       and wait until it is durable
 *     the provider creates db
 *     write the result, which puts db    and wait until it is durable
 *     write the intent "create app"      and so on
 *
 * After a crash before the intent, nothing has happened. After the result, the state has `db`. Between the two, the
 * operation is in doubt: `db` may or may not exist, and the run says so.
 *
 * The rule: an intent is durable before its provider is called, and a result before anything that depends on it starts.
 * Once an entry is refused, as when the lease is lost, nothing more starts. Only a provider that declares
 * `changesOnlyState`, as that of `terraform_data` does, runs ahead of the commits.
 *
 * This class keeps the state as the entries leave it, and hands each entry to the `Observer`, in order. Its callers do
 * the waiting. The entries end up in Postgres through `service/store/journal.ts`.
 */
export class Journal {
  private readonly working: WorkingState;
  private readonly statuses = new Map<number, OperationStatus>();
  private latest: Promise<void> = Promise.resolve();
  private refusal: { readonly error: unknown } | undefined;

  constructor(
    private readonly observer: Observer,
    prior: State,
  ) {
    this.working = workingCopy(prior);
  }

  get state(): State {
    return this.working;
  }

  /**
   * Does not wait. So a finished operation can let the next one start, and its result shares a commit with that intent.
   */
  write(entry: JournalEntry): void {
    if (entry.kind !== "intent") for (const edit of entry.edits) applyEdit(this.working, edit);
    const recorded = this.observer.record(entry).catch((error: unknown) => {
      this.refusal ??= { error };
    });
    this.latest = this.latest.then(() => recorded);
  }

  statusOf(operation: number): OperationStatus {
    return this.statuses.get(operation) ?? "not_started";
  }

  /** Gives the `progress` for the next entry that is written. */
  move({ operation, action }: Pick<StatusMove, "operation" | "action">, to: OperationStatus): StatusMove[] {
    const from = this.statusOf(operation);
    this.statuses.set(operation, to);
    return [{ kind: "operation", operation, action, from, to }];
  }

  /** For a move that comes with no intent, result or edit. */
  writeStatus(step: { readonly operation: number; readonly action: CountedAction }, to: OperationStatus): void {
    if (to !== this.statusOf(step.operation)) this.write({ kind: "edit", edits: [], progress: this.move(step, to) });
  }

  /** Resolves when all that has been written so far is durable or refused. */
  get written(): Promise<void> {
    return this.latest;
  }

  /** Resolves when all that has been written so far is durable, and throws if any of it was refused. */
  async durable(): Promise<void> {
    await this.latest;
    this.throwIfRefused();
  }

  /**
   * As `durable`, but first writes an empty entry, to learn whether writes are still accepted. It is for work that has
   * no intent, such as a provisioner, which must not start either once the lease is lost.
   */
  confirm(): Promise<void> {
    this.write({ kind: "edit", edits: [] });
    return this.durable();
  }

  throwIfRefused(): void {
    if (this.refusal) throw this.refusal.error;
  }
}
