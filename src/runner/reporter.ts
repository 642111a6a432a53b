import { setImmediate } from "node:timers/promises";
import type { EngineEvent, JournalEntry, Observer } from "../engine/observer.js";
import { boundEvent } from "../protocol/event-bounds.js";
import type { BatchItem } from "../protocol/phase.js";
import type { AgentChannel } from "./calls.js";
import { type Line, OutputWindow } from "./output-window.js";
import type { Redactor } from "./redactor.js";

/** Nothing waits for the news of a refresh, so many can share a commit. */
const refreshDelayMs = 100;

/** Enough to be worth a commit, and few enough that the agent can store one group while the next is made. */
const itemsPerGroup = 600;

/** Sends what the engine reports to the agent as soon as the engine pauses, so that a crash loses none of it. */
export class Reporter implements Observer {
  private next: { readonly items: BatchItem[]; readonly stored: Promise<void> } | undefined;
  private refreshes: BatchItem[] = [];
  private refreshTimer: NodeJS.Timeout | undefined;
  private readonly output: OutputWindow;
  private group = { items: 0, previous: Promise.resolve(), start: Promise.resolve() };

  constructor(
    private readonly agent: AgentChannel,
    private readonly redactor: Redactor,
    maxOutputBytes: number,
    private readonly onRefusal: () => void,
  ) {
    this.output = new OutputWindow(maxOutputBytes, (line) => this.add(this.itemOf(line)));
  }

  event(event: EngineEvent): void {
    const line = { time: Date.now(), event };
    if (event.type === "provision_progress" || event.type === "action_progress") {
      this.output.add(line);
      return;
    }
    if (/^(provision|action)_(complete|errored)$/.test(event.type)) this.output.catchUp();
    const item = this.itemOf(line);
    if (event.type === "refresh_start" || event.type === "refresh_complete") {
      this.refreshes.push(item);
      this.refreshTimer ??= setTimeout(() => this.releaseRefreshes(), refreshDelayMs);
    } else {
      this.add(item);
    }
  }

  record(entry: JournalEntry): Promise<void> {
    return this.add({ kind: "journal", entry });
  }

  /** Pauses after each group until it is sent, and the one before it is stored. */
  pace(): Promise<void> {
    const { items, previous } = this.group;
    if (items >= itemsPerGroup) {
      const stored = this.next?.stored.catch(() => {}) ?? Promise.resolve();
      this.group = { items: 0, previous: stored, start: this.sent().then(() => previous) };
    }
    return this.group.start;
  }

  /** Resolves once the item is durable. */
  send(item: BatchItem): Promise<void> {
    return this.add(item);
  }

  /** Resolves once all that was reported is on its way. The agent stores it before it ends the phase. */
  finish(): Promise<void> {
    void this.output.release();
    return this.sent();
  }

  /** As `finish`, but output that is being held back stays so. */
  async sent(): Promise<void> {
    this.releaseRefreshes();
    await setImmediate();
    await this.agent.flushed();
  }

  /** Secrets are hidden first, since half of one would no longer be found. */
  private itemOf({ time, event }: Line): BatchItem {
    return { kind: "event", time, event: boundEvent(this.redactor.event(event)) };
  }

  private releaseRefreshes(): void {
    const items = this.refreshes;
    this.refreshes = [];
    clearTimeout(this.refreshTimer);
    this.refreshTimer = undefined;
    for (const item of items) this.add(item);
  }

  private add(item: BatchItem): Promise<void> {
    if (this.refreshes.length > 0) this.releaseRefreshes();
    if (!this.next) {
      this.next = { items: [], stored: setImmediate().then(() => this.flush()) };
      this.next.stored.catch(this.onRefusal);
    }
    this.group.items++;
    this.next.items.push(item);
    return this.next.stored;
  }

  private async flush(): Promise<void> {
    const { items = [] } = this.next ?? {};
    this.next = undefined;
    await this.agent.call("record", { items });
  }
}
