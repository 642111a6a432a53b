import { atEnd } from "../engine/apply/status.js";
import type { LateResult } from "../protocol/messages.js";
import type { BatchItem } from "../protocol/phase.js";
import { hasCode } from "../protocol/transport.js";
import type { Lease } from "./lease.js";

/**
 * Gets what a runner reports into the service, exactly once.
 *
 * Batch 7 holds the result of creating a database. The service commits it, and is killed before it replies. The
 * recorder sends batch 7 again until some API process answers, and that one sees by the number that it is stored.
 *
 * If the lease has been lost meanwhile, the service refuses the batch, and the create is in doubt. The recorder then
 * hands the result in as a late one, so that the database can be adopted instead of being made twice.
 */
export class Recorder {
  private unstored: LateResult[] = [];
  private batches = 0;

  constructor(private readonly lease: Lease) {}

  /** Resolves once the items are durable, waiting out an outage. Rejects if the lease is lost. */
  async record(items: readonly BatchItem[]): Promise<void> {
    const batch = { number: ++this.batches, items };
    try {
      await this.whileLeased(() => this.lease.send("record", batch));
    } catch (error) {
      this.setAside(items);
      if (hasCode(error, "lease_lost")) await this.handInLateResults();
      throw error;
    }
  }

  /** Waits until the run has ended, since only then has it doubts to keep them with. */
  async handInLateResults(): Promise<void> {
    if (this.unstored.length === 0) return;
    await this.lease.send("lateResults", { results: this.unstored }).catch((error: unknown) => {
      // That means that no doubt is waiting for them: only the reply to an earlier message was lost.
      if (!hasCode(error, "lease_lost")) throw error;
    });
    this.unstored = [];
  }

  private setAside(items: readonly BatchItem[]): void {
    for (const item of items) {
      if (item.kind !== "journal" || item.entry.kind !== "result") continue;
      const { operation, edits, progress = [] } = item.entry;
      const move = progress.filter((each) => each.kind === "operation").find((each) => each.operation === operation);
      // A provider that was stopped half way may report nothing though it made something, so that settles no doubt.
      if (edits.length > 0) this.unstored.push({ operation, edits, status: atEnd(move?.to ?? "done") });
    }
  }

  /** A process can be paused between a commit and its reply. An old answer must not let an operation start. */
  private async whileLeased(write: () => Promise<object>): Promise<void> {
    const renew = (): Promise<object> => this.lease.send("heartbeat", {});
    for (let step = write; ; step = renew) {
      const askedAt = Date.now();
      await step();
      if (Date.now() - askedAt < this.lease.claim.leaseSeconds * 750) return;
    }
  }
}
