import { Refusal } from "../refusal.js";

const minute = 60_000;

export class TooManyRequests extends Refusal {
  constructor(
    detail: string,
    readonly retryAfterSeconds: number,
  ) {
    super("too_many_requests", detail, "There were too many requests. Try again in a minute.");
  }
}

/** Counts in this process alone, so that a request costs no round trip. */
export class RateLimit {
  private counts = new Map<string, number>();
  private minuteEnds = 0;

  constructor(
    private readonly perMinute: number,
    private readonly refusal = `The token has passed the limit of ${perMinute} requests a minute. Use ?wait= instead ` +
      "of polling, or raise PLINTH_MAX_REQUESTS_PER_MINUTE.",
  ) {}

  /** Throws TooManyRequests. */
  admit(sender: string, now = performance.now()): void {
    if (now >= this.minuteEnds) {
      this.counts = new Map();
      this.minuteEnds = now + minute;
    }
    const count = (this.counts.get(sender) ?? 0) + 1;
    if (count > this.perMinute) throw new TooManyRequests(this.refusal, Math.ceil((this.minuteEnds - now) / 1000));
    this.counts.set(sender, count);
  }
}
