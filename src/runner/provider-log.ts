import { longestLogPart } from "../protocol/provider-log.js";
import type { AgentChannel } from "./calls.js";
import type { Redactor } from "./redactor.js";

/** Short enough that the log of a run which hangs, or is killed, shows what it was doing. */
const sendAfterMs = 500;

/**
 * Sends the providers' log to the agent. It never holds up or fails a run: if lines come faster than they are stored,
 * the oldest that wait are dropped, as the service would drop them anyway.
 */
export class ProviderLog {
  private waiting: string[] = [];
  private waitingLength = 0;
  private dropped = 0;
  private parts = 0;
  private timer: NodeJS.Timeout | undefined;
  private sending = Promise.resolve();

  constructor(
    private readonly agent: AgentChannel,
    private readonly redactor: Redactor,
    private readonly mostBytes: number,
  ) {}

  readonly add = (line: string): void => {
    this.waiting.push(line);
    this.waitingLength += line.length;
    if (this.waitingLength > 2 * this.mostBytes) this.dropped += this.take(this.mostBytes).length;
    this.timer ??= setTimeout(() => this.flush(), sendAfterMs).unref();
  };

  /** Resolves once all lines so far have been sent. */
  flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.sending = this.sending.then(() => this.sendWaiting());
    return this.sending;
  }

  private async sendWaiting(): Promise<void> {
    for (let left = this.waiting.length; left > 0 && this.waiting.length > 0; ) {
      const note = this.dropped > 0 ? [`(${this.dropped} lines came too fast, and are left out.)`] : [];
      this.dropped = 0;
      const lines = this.take(longestLogPart / 2);
      left -= lines.length;
      // Secrets are hidden first, since half of one would no longer be found.
      const text = `${this.redactor.text([...note, ...lines].join("\n")).slice(0, longestLogPart - 1)}\n`;
      await this.agent.call("providerLog", { number: ++this.parts, text }).catch(() => {});
    }
  }

  /** The oldest lines that fit in `length`, and at least one. */
  private take(length: number): string[] {
    let taken = 0;
    const end = this.waiting.findIndex((line, index) => {
      if (index > 0 && taken + line.length + index > length) return true;
      taken += line.length;
      return false;
    });
    this.waitingLength -= taken;
    return this.waiting.splice(0, end < 0 ? this.waiting.length : end);
  }
}
