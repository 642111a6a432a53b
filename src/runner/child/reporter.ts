import type { EngineEvent, JournalEntry, Observer } from "../../engine/observer.js";
import type { BatchItem } from "../messages.js";
import type { WorkerChannel } from "../protocol.js";
import type { Redactor } from "../redactor.js";

/** In characters. A command can print faster than any database stores. */
const mostUnstoredOutput = 16 * 1024 * 1024;
const costOfALine = 200;

/** Sends what the engine reports to the worker as soon as the engine pauses, so that a crash loses none of it. */
export class Reporter implements Observer {
  private next: { readonly items: BatchItem[]; readonly stored: Promise<void>; output: number } | undefined;
  private unstoredOutput = 0;
  private dropping = false;

  constructor(
    private readonly worker: WorkerChannel,
    private readonly redactor: Redactor,
    private readonly onRefusal: () => void,
  ) {}

  event(event: EngineEvent): void {
    const output = event.type === "provision_progress" ? event.message.length + costOfALine : 0;
    const tooMuch = output > 0 && this.unstoredOutput > mostUnstoredOutput;
    if (tooMuch && this.dropping) return;
    if (output > 0) this.dropping = tooMuch;
    const shown = tooMuch
      ? { ...event, message: "(Some output is left out here: it came too fast to be stored.)" }
      : event;
    this.add({ kind: "event", time: Date.now(), event: this.redactor.event(shown) }, output);
  }

  record(entry: JournalEntry): Promise<void> {
    return this.add({ kind: "journal", entry }, 0);
  }

  /** Resolves once all that was reported is on its way. The worker stores it before it ends the phase. */
  sent(): Promise<void> {
    return new Promise((resolve) => setImmediate(resolve));
  }

  private add(item: BatchItem, output: number): Promise<void> {
    if (!this.next) {
      this.next = { items: [], output: 0, stored: this.sent().then(() => this.flush()) };
      this.next.stored.catch(this.onRefusal);
    }
    this.next.items.push(item);
    this.next.output += output;
    this.unstoredOutput += output;
    return this.next.stored;
  }

  private async flush(): Promise<void> {
    const { items = [], output = 0 } = this.next ?? {};
    this.next = undefined;
    await this.worker.call("record", { items });
    this.unstoredOutput -= output;
  }
}
