import type { JournalEntry, Observer } from "../observer.js";
import { objectKey } from "../state/address.js";
import type { State, StateEdit, StoredObject } from "../state/state.js";

/** The working state of an apply. Every change to it is handed to the observer, in order. */
export class Journal {
  readonly objects: Map<string, StoredObject>;
  private rest: Omit<State, "objects">;
  private latest: Promise<void> = Promise.resolve();
  private refusal: { readonly error: unknown } | undefined;

  constructor(
    private readonly observer: Observer,
    prior: State,
  ) {
    this.objects = new Map(prior.objects);
    this.rest = prior;
  }

  get state(): State {
    return { ...this.rest, objects: this.objects };
  }

  /** Does not wait, so that an operation can give up its place to the next and share a commit with it. */
  write(entry: JournalEntry): void {
    if (entry.kind !== "intent") for (const edit of entry.edits) this.edit(edit);
    const recorded = this.observer.record(entry).catch((error: unknown) => {
      this.refusal ??= { error };
    });
    this.latest = this.latest.then(() => recorded);
  }

  /** Resolves when all that has been written so far is durable, and throws if any of it was refused. */
  async durable(): Promise<void> {
    await this.latest;
    this.throwIfRefused();
  }

  /** As `durable`, but it always asks: work that has no intent must not start either once writes are refused. */
  confirm(): Promise<void> {
    this.write({ kind: "edit", edits: [] });
    return this.durable();
  }

  throwIfRefused(): void {
    if (this.refusal) throw this.refusal.error;
  }

  private edit(edit: StateEdit): void {
    switch (edit.kind) {
      case "put":
        this.objects.set(objectKey(edit.object.address, edit.object.deposed), edit.object);
        return;
      case "remove":
        this.objects.delete(edit.key);
        return;
      case "outputs":
        this.rest = { ...this.rest, outputs: edit.outputs };
        return;
      case "checks":
        this.rest = { ...this.rest, checks: edit.checks };
    }
  }
}
