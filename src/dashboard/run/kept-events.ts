import type { RunEvent } from "../../index.js";

/** In characters. A page that follows a run live also gets the output that the service later leaves out. */
const mostOutput = 16 * 1024 * 1024;
const costOfALine = 100;

function sizeOf({ type, message }: RunEvent): number {
  return type === "provision_progress" || type === "action_progress" || type === "output_omitted"
    ? message.length + costOfALine
    : 0;
}

/** The events that a page holds: every one but the middle of a very long output. */
export class KeptEvents {
  events: RunEvent[] = [];
  private output = 0;

  constructor(private readonly limit = mostOutput) {}

  add(event: RunEvent): void {
    this.events.push(event);
    this.output += sizeOf(event);
    if (this.output > this.limit) this.dropMiddle();
  }

  /** Leaves half of the limit, so that this is seldom needed. */
  private dropMiddle(): void {
    const [endOfStart, startOfEnd] = [this.limit / 4, this.output - this.limit / 4];
    const kept: RunEvent[] = [];
    let offset = 0;
    for (const event of this.events) {
      const size = sizeOf(event);
      offset += size;
      if (size === 0 || offset <= endOfStart || offset > startOfEnd) kept.push(event);
      else if (kept.at(-1)?.type !== "output_omitted") {
        const message = "(Output is left out here. `plinth runs events` prints all that the service has kept.)";
        kept.push({ seq: event.seq, time: event.time, type: "output_omitted", address: "", message });
      }
    }
    this.events = kept;
    this.output = kept.reduce((sum, event) => sum + sizeOf(event), 0);
  }
}
