import type { RunEvent } from "../../client/operations.js";
import type { Run } from "../../client/schema.js";
import { type StyledLine, showStatus } from "../terminal.js";

const SPINNER = [..."⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"];
const FRAME_MS = 125;
const MOST_SHOWN = 10;

const PHASES: Partial<Record<Run["status"], string>> = {
  validating: "Validating",
  planning: "Planning",
  applying: "Applying",
  testing: "Testing",
};

/** The lines at the foot of a terminal that say what a run is doing now. */
export class LiveProgress {
  private readonly started = Date.now();
  private readonly timer = setInterval(() => showStatus(this.lines()), FRAME_MS).unref();
  /** By action and address. The deposed objects of one instance share both. */
  private readonly inFlight = new Map<string, { readonly message: string; readonly since: number }[]>();
  private readonly counts = { refreshed: 0, done: 0, failed: 0 };
  private waiting: string | undefined;

  constructor(private run: Run) {}

  update(run: Run, waiting: string | undefined): void {
    this.run = run;
    this.waiting = waiting;
  }

  /** Returns whether the event needs no line of its own. */
  absorb({ type, address, action, message }: RunEvent): boolean {
    this.waiting = undefined;
    const key = `${action} ${address}`;
    const alike = this.inFlight.get(key) ?? [];
    if (type === "apply_start" || type === "action_start")
      this.inFlight.set(key, [...alike, { message, since: Date.now() }]);
    if (type === "refresh_complete") this.counts.refreshed++;
    if (/^(apply|action)_(complete|errored|skipped)$/.test(type)) {
      if (alike.length > 1) alike.shift();
      else this.inFlight.delete(key);
      if (type.endsWith("_errored")) this.counts.failed++;
      else if (type.endsWith("_complete") && action !== "read") this.counts.done++;
    }
    return type === "apply_start" || type.startsWith("refresh_");
  }

  stop(): void {
    clearInterval(this.timer);
    showStatus([]);
  }

  private lines(): StyledLine[] {
    const operations = [...this.inFlight.values()].flat();
    const spinner = SPINNER[Math.floor(Date.now() / FRAME_MS) % SPINNER.length];
    const more = operations.length - MOST_SHOWN;
    return [
      { text: `${spinner} ${this.headline(operations.length)} (${elapsed(this.started)})`, style: "cyan" },
      ...(this.waiting ? [{ text: `  ${this.waiting}` }] : []),
      ...operations
        .slice(0, MOST_SHOWN)
        .map(({ message, since }) => ({ text: `${elapsed(since).padStart(7)}  ${message}` })),
      ...(more > 0 ? [{ text: `${"".padStart(7)}  and ${more} more` }] : []),
    ];
  }

  private headline(inFlight: number): string {
    const { status, summary, operation } = this.run;
    const { refreshed, done, failed } = this.counts;
    const total = summary.add + summary.change + summary.destroy + (summary.invoke ?? 0);
    const isApply = operation === "plan" && (status === "applying" || (total > 0 && done + failed + inFlight > 0));
    const parts = [
      isApply ? `${done} of ${total} done` : refreshed > 0 && `${refreshed} refreshed`,
      inFlight > 0 && `${inFlight} in flight`,
      failed > 0 && `${failed} failed`,
    ].filter(Boolean);
    const phase = isApply ? "Applying" : (PHASES[status] ?? (this.waiting ? "Waiting" : "Starting"));
    return parts.length > 0 ? `${phase}: ${parts.join(", ")}` : phase;
  }
}

function elapsed(since: number): string {
  const seconds = Math.floor((Date.now() - since) / 1000);
  return seconds < 60 ? `${seconds}s` : `${Math.floor(seconds / 60)}m${seconds % 60}s`;
}
