import { createInterface } from "node:readline";
import type { Api } from "./client/api.js";
import { moveRun, type Run, type RunEvent, RunFollower } from "./client/runs.js";
import type { Report } from "./report.js";
import { onStopSignal } from "./signals.js";

const SHOWN_PLAN_STATUSES: readonly Run["status"][] = ["planned", "applied"];

/** Accompanies one submitted run: shows its progress, asks for approval, and cancels it on Ctrl-C. */
export class RunSession {
  private readonly follower: RunFollower;
  private readonly interruption = new AbortController();
  private planShown = false;

  constructor(
    private readonly api: Api,
    private readonly id: string,
    private readonly report: Report,
    /** A test applies many plans, and keeps none. */
    private readonly hasPlan: boolean,
  ) {
    this.follower = new RunFollower(api, id, (event) => this.showEvent(event));
  }

  private get interrupted(): boolean {
    return this.interruption.signal.aborted;
  }

  /** Follows the run to its end. With `confirm`, a plan that waits is applied or discarded. */
  async follow({ confirm }: { readonly confirm: boolean }): Promise<Run> {
    const restoreSignals = onStopSignal((count) => this.interrupt(count));
    try {
      const run = await this.follower.untilSettled();
      if (SHOWN_PLAN_STATUSES.includes(run.status)) await this.showPlan();
      if (run.status !== "planned" || !confirm) return run;
      const approved = !this.interrupted && (!run.hasChanges || (await this.askForApproval(run)));
      await moveRun(this.api, this.id, approved ? "apply" : "discard");
      return await this.follower.untilSettled();
    } finally {
      restoreSignals();
    }
  }

  /** The first signal cancels, the second kills, and the third leaves the run to itself. */
  interrupt(count: number): void {
    if (count > 2) process.exit(1);
    this.interruption.abort();
    const force = count > 1;
    console.error(
      force ? "\nKilling the run." : "\nCanceling once the operations in flight end. Ctrl-C again kills them.",
    );
    moveRun(this.api, this.id, "cancel", { force }).catch((error: Error) => {
      console.error(`The run could not be canceled: ${error.message}`);
    });
  }

  private async showEvent(event: RunEvent): Promise<void> {
    // A run that applies itself does not stop in between, and its plan belongs before its first change.
    if (event.type === "apply_start" && event.action !== "read" && this.hasPlan) await this.showPlan();
    this.report.event(event);
  }

  private async showPlan(): Promise<void> {
    if (this.planShown) return;
    this.planShown = true;
    this.report.plan(await this.api.text(`/v1/runs/${this.id}/plan?format=${this.report.planFormat}`));
  }

  /** Anything but "yes", the end of the input included, is a no. */
  private async askForApproval({ workspace }: Run): Promise<boolean> {
    process.stdout.write(`Apply this plan in the workspace ${workspace}? Only "yes" approves it: `);
    const lines = createInterface({ input: process.stdin, terminal: false, signal: this.interruption.signal });
    const answer = await new Promise<string>((resolve) => lines.once("line", resolve).once("close", () => resolve("")));
    lines.close();
    console.log();
    return answer.trim() === "yes";
  }
}
