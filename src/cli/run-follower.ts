import { setTimeout as sleep } from "node:timers/promises";
import type { Client } from "../client/client.js";
import { ApiError, ConnectionError } from "../client/errors.js";
import { failuresOf, holdsOf, missingApprovals } from "../client/gates.js";
import type { Input, RunEvent } from "../client/operations.js";
import type { Run } from "../client/schema.js";
import { counted } from "../engine/render/lines.js";
import { placeOf } from "./client/command.js";
import { unless } from "./client/replies.js";
import { whyWaiting } from "./client/waiting.js";
import { CommandError } from "./command-error.js";
import { type ApprovalFlags, ask, mayAsk } from "./questions.js";
import type { Report } from "./report.js";
import { briefReviewLines } from "./show/review.js";
import { onStopSignal } from "./signals.js";
import { printLines, printNote } from "./terminal.js";

export interface WaitFlags {
  /** Seconds for which a plan that lacks approvals is followed further. */
  readonly wait?: number;
}

export interface FollowerOptions {
  /** Without it, a plan that waits for approval is left so. */
  readonly approval?: ApprovalFlags & WaitFlags;
  /** The first round's plan needs no question: it was approved by naming it. */
  readonly firstApproved?: boolean;
  readonly freshInputs?: Input<"applyRun">["body"];
}

const LOOK_MS = 1000;
const PLANNED_STATUSES: readonly Run["status"][] = ["planned", "applied"];

/** Accompanies a run and its later rounds: shows their progress, asks for approval, and cancels on Ctrl-C. */
export class RunFollower {
  private readonly interruption = new AbortController();
  private interruptions = 0;
  /** Only a run that this command has submitted or approved is canceled or discarded by it. */
  private owned = false;
  private runId: string | undefined;
  private lastEvent = 0;
  private planShown = false;

  constructor(
    private readonly client: Client,
    private readonly report: Report,
    private readonly options: FollowerOptions = {},
  ) {}

  /** Follows the run that `submit` makes. That run may exist before its id is known, so a signal is kept until then. */
  start(submit: () => Promise<Run>): Promise<Run> {
    this.owned = true;
    return this.accompany(submit);
  }

  join(run: Run): Promise<Run> {
    return this.accompany(async () => run);
  }

  private async accompany(first: () => Promise<Run>): Promise<Run> {
    const restoreSignals = onStopSignal(() => this.interrupt());
    try {
      let run = await first();
      this.report.started(run);
      run = await this.followRound(run, this.options.firstApproved ?? false);
      while (run.nextRun !== null) {
        run = await this.followRound(await this.client.call("getRun", { params: { runId: run.nextRun } }), false);
      }
      await this.showResults(run);
      return run;
    } catch (error) {
      const isAway = error instanceof ConnectionError || (error instanceof ApiError && error.status >= 500);
      if (!isAway || this.runId === undefined) throw error;
      const remedy = `The run may be going on. Follow it with: plinth runs watch ${this.runId}`;
      throw new CommandError(`${error.message} ${remedy}`, { cause: error });
    } finally {
      restoreSignals();
    }
  }

  private async followRound(given: Run, approved: boolean): Promise<Run> {
    this.runId = given.id;
    this.lastEvent = 0;
    this.planShown = false;
    if (this.interruptions > 0) this.cancel(given.id);
    // Whoever approves a finished plan is not shown the making of it.
    let run = await this.untilSettled(given, { quiet: given.status === "planned" && !!this.options.approval });
    if (PLANNED_STATUSES.includes(run.status)) await this.showPlan(run);
    const move = run.status === "planned" ? await this.decide(run, approved) : undefined;
    if (move !== undefined) {
      this.owned = true;
      const input = { params: { runId: run.id }, repeatable: true };
      const request =
        move === "apply"
          ? this.client.call("applyRun", { ...input, body: this.options.freshInputs })
          : this.client.call("discardRun", input);
      // A run that has moved on is no error: the request may be a repeat, or somebody else may have been quicker.
      run = await this.untilSettled((await unless("wrong_run_status", request)) ?? run, { quiet: false });
    }
    run = await this.untilApproved(run);
    this.report.finished(run);
    return run;
  }

  private async decide(run: Run, approved: boolean): Promise<"apply" | "discard" | undefined> {
    const { approval } = this.options;
    if (this.interruptions > 0) return run.speculative ? undefined : "discard";
    if (approval === undefined) return undefined;
    if (approved) return "apply";
    // Neither a "yes" nor a "no" should decide what is for others to decide.
    if (failuresOf(run).length > 0 || (this.owned && missingApprovals(run) > 0)) return undefined;
    const isHeld = holdsOf(run).length > 0;
    if (approval.autoApprove) return isHeld ? undefined : "apply";
    if (this.owned && !run.hasChanges && !isHeld) return "apply";
    if (!mayAsk(approval)) return undefined;
    await this.showReview(run);
    const place = placeOf({ workspace: run.workspace, deployment: run.deployment ?? undefined });
    const loss = run.summary.destroy > 0 ? `, and destroy ${counted(run.summary.destroy, "object")}` : "";
    if (await ask(`Apply this plan in ${place}${loss}?`, this.interruption.signal)) return "apply";
    return this.owned ? "discard" : undefined;
  }

  /** With `-wait`, stays with a plan while other people can still get it applied. */
  private async untilApproved(given: Run): Promise<Run> {
    const deadline = Date.now() + (this.options.approval?.wait ?? 0) * 1000;
    let run = given;
    while (
      run.status === "planned" &&
      Date.now() < deadline &&
      failuresOf(run).every(({ overridable }) => overridable)
    ) {
      run = await this.lookAgain(run, `The plan waits for approval: plinth runs apply ${run.id}`);
    }
    this.report.resting();
    return run.settled ? run : this.untilSettled(run, { quiet: false });
  }

  /** A settled run has no events to follow, so it is read again after a pause. */
  private async lookAgain(run: Run, waiting: string): Promise<Run> {
    this.report.working(run, waiting);
    await sleep(LOOK_MS);
    return this.client.call("getRun", { params: { runId: run.id } });
  }

  /** Also waits for outside checks, whose answer may start the apply. */
  private async untilSettled(given: Run, options: { readonly quiet: boolean }): Promise<Run> {
    let run = await this.followEvents(given, options);
    // A speculative plan has ended, so no cancel would end this wait.
    while (run.checking && this.interruptions === 0) {
      const asked = run.gates.filter(({ check }) => check?.status === "pending").map(({ name }) => name);
      const waiting =
        asked.length > 0 ? `An outside check has yet to answer: ${asked.join(", ")}.` : "A gate has yet to answer.";
      run = await this.lookAgain(run, waiting);
      if (!run.settled) run = await this.followEvents(run, { quiet: false });
    }
    this.report.resting();
    return run;
  }

  private async followEvents(run: Run, { quiet }: { readonly quiet: boolean }): Promise<Run> {
    const ended = new AbortController();
    this.report.working(run);
    const watching = this.watchStatus(run.id, ended.signal);
    try {
      for await (const update of this.client.follow(run.id, { after: this.lastEvent })) {
        if ("settled" in update) return update.settled;
        this.lastEvent = update.events.at(-1)?.seq ?? this.lastEvent;
        if (!quiet) await this.showEvents(run, update.events);
      }
      throw new Error("The events ended without the settled run.");
    } finally {
      ended.abort();
      await watching;
      this.report.resting();
    }
  }

  /** Events say neither which phase a run is in nor why it has not started. */
  private async watchStatus(runId: string, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      try {
        await sleep(LOOK_MS, undefined, { signal });
        const run = await this.client.call("getRun", { params: { runId }, signal });
        this.report.working(run, await whyWaiting(this.client, run, signal));
      } catch {
        // Following the events meets the same failure, and reports it.
      }
    }
  }

  private async showEvents(run: Run, events: readonly RunEvent[]): Promise<void> {
    // A run that applies itself does not stop in between, and its plan belongs before its first change.
    const first = events.findIndex(
      ({ type, action }) => (type === "apply_start" && action !== "read") || type === "action_start",
    );
    if (first < 0 || this.planShown || run.operation !== "plan") return this.report.events(events);
    this.report.events(events.slice(0, first));
    const applying = await this.client.call("getRun", { params: { runId: run.id } });
    this.report.working(applying);
    await this.showPlan(applying);
    this.report.events(events.slice(first));
  }

  private async showPlan(run: Run): Promise<void> {
    if (this.planShown) return;
    this.planShown = true;
    const request = this.client.text("getPlan", {
      params: { runId: run.id },
      query: { format: this.report.planFormat },
    });
    // The plan of an old run may have been dropped.
    const document = await unless("plan_not_found", request);
    if (document !== undefined) this.report.plan(document, run);
  }

  private async showReview({ id }: Run): Promise<void> {
    const review = await this.client.call("getReview", {
      params: { runId: id },
      query: { diff: false, reveal: false },
    });
    printLines(briefReviewLines(review, id));
  }

  private async showResults({
    id,
    status,
    tests,
    workspace,
    deployment,
    stateVersion,
    baseVersion,
  }: Run): Promise<void> {
    if (tests) this.report.tests(await this.client.text("getTestResults", { params: { runId: id } }));
    if (status !== "applied") return;
    // Of this run's own version: the next run in line may have changed the state already.
    const query = { deployment: deployment ?? undefined, version: stateVersion ?? (baseVersion || undefined) };
    const request = this.client.text("getOutputs", { params: { name: workspace }, query });
    const document = await unless("state_not_found", request);
    if (document !== undefined) await this.report.outputs(document);
  }

  /** The first signal cancels, the second kills, and the third leaves the run to itself. */
  private interrupt(): void {
    this.interruptions++;
    if (!this.owned || this.interruptions > (this.runId === undefined ? 1 : 2)) {
      this.report.resting();
      printNote(this.owned ? "\nLeaving. The run may be going on." : "\nThe run is left as it is.");
      process.exit(1);
    }
    this.interruption.abort();
    printNote(
      this.interruptions > 1
        ? "\nKilling the run."
        : "\nCanceling once the operations in flight end. Ctrl-C again kills them.",
    );
    if (this.runId !== undefined) this.cancel(this.runId);
  }

  private cancel(runId: string): void {
    const input = { params: { runId }, body: { force: this.interruptions > 1 }, repeatable: true };
    unless("wrong_run_status", this.client.call("cancelRun", input)).catch((error: Error) => {
      printNote(`The run could not be canceled: ${error.message}`);
    });
  }
}
