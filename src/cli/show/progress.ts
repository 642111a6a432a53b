import type { RunEvent } from "../../client/operations.js";
import type { Run } from "../../client/schema.js";
import { type StyledLine, showStatus } from "../terminal.js";
import { elapsed, endsOperation, InFlight } from "./in-flight.js";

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
  private readonly inFlight = new InFlight();
  private readonly counts = { refreshed: 0, done: 0, failed: 0 };
  private waiting: string | undefined;

  constructor(private run: Run) {}

  update(run: Run, waiting: string | undefined): void {
    this.run = run;
    this.waiting = waiting;
  }

  /** Returns whether the event needs no line of its own. */
  absorb(event: RunEvent): boolean {
    const { type, action } = event;
    this.waiting = undefined;
    this.inFlight.note(event);
    if (type === "refresh_complete") this.counts.refreshed++;
    if (endsOperation(type) && type.endsWith("_errored")) this.counts.failed++;
    if (endsOperation(type) && type.endsWith("_complete") && action !== "read") this.counts.done++;
    return type === "apply_start" || type.startsWith("refresh_");
  }

  stop(): void {
    clearInterval(this.timer);
    showStatus([]);
  }

  private lines(): StyledLine[] {
    const { operations } = this.inFlight;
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
