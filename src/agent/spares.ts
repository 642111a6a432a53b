import { withinTime } from "../base/time-limit.js";
import { watchIdleTime } from "./idle-watch.js";
import { RunnerProcess } from "./runner-process.js";
import type { RunnerSettings } from "./runner-settings.js";
import type { Sandbox } from "./sandbox/sandbox.js";

/** A run has the processors to itself for so long. One that takes longer is most likely waiting for a cloud. */
const rightOfWayMs = 5000;
/** A run's start is all computing, so the spare that it took is replaced only after that, if another is left. */
const startMs = 500;
/** Time for a finished run to be stored and for its client to be told. */
const settleMs = 100;
/** Warming costs far more than it saves, so it is done only with time that nobody else wants. */
const idleMs = 1000;
const reviewMs = 60_000;
const stepLimitMs = 10_000;
/** Later rounds cost as much as these, and make a run hardly any faster. */
const warmingRounds = 12;

interface Spare {
  readonly runner: RunnerProcess;
  rounds: number;
}

/** Starts runners, and keeps some ready ahead of need. None is ever given out twice. */
export class Spares {
  private readonly idle: Spare[] = [];
  private readonly all = new Set<RunnerProcess>();
  private readonly withRightOfWay = new Set<RunnerProcess>();
  /** See runner/loader.ts. */
  private compileCache: Buffer | undefined;
  private readonly starting = new Set<RunnerProcess>();
  private readonly review = setInterval(() => this.tend(), reviewMs).unref();
  private activity: "busy" | "settled" | "idle" = "busy";
  private mayWarm = false;
  private calming: NodeJS.Timeout[] = [];
  private roomCheck: NodeJS.Timeout | undefined;
  private tending: Promise<void> | undefined;
  private closed = false;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly settings: RunnerSettings,
    first: RunnerProcess,
  ) {
    this.track(first);
    this.keep(first);
    this.calmDown();
  }

  async take(): Promise<RunnerProcess> {
    return this.lend(this.idle.shift()?.runner ?? (await this.start()));
  }

  async close(): Promise<void> {
    this.closed = true;
    clearInterval(this.review);
    // A spare is left to finish its step, which may have files to remove.
    const lent = [...this.all].filter((runner) => !this.idle.some((spare) => spare.runner === runner));
    for (const runner of lent) runner.kill();
    await this.tending;
    for (const runner of this.all) runner.kill();
    await Promise.all(Array.from(this.all, (runner) => runner.released));
  }

  private lend(runner: RunnerProcess): RunnerProcess {
    if (this.activity === "idle") for (const spare of this.idle) spare.runner.channel.call("pause", {}).catch(() => {});
    this.activity = "busy";
    this.mayWarm = false;
    for (const timer of this.calming) clearTimeout(timer);
    this.starting.add(runner);
    withinTime(startMs, runner.ended).then(() => {
      this.starting.delete(runner);
      if (runner.running) this.tend();
    });
    this.withRightOfWay.add(runner);
    withinTime(rightOfWayMs, runner.ended).then(() => {
      this.withRightOfWay.delete(runner);
      if (this.withRightOfWay.size === 0) this.calmDown();
    });
    this.tend();
    return runner;
  }

  private calmDown(): void {
    const become = (activity: "settled" | "idle"): void => {
      this.activity = activity;
      this.tend();
    };
    this.calming = [setTimeout(become, settleMs, "settled").unref(), setTimeout(become, idleMs, "idle").unref()];
    this.awaitRoom();
  }

  /** Other programs may want the processors even while this agent has no run. */
  private awaitRoom(): void {
    const hadRoom = watchIdleTime();
    clearTimeout(this.roomCheck);
    this.roomCheck = setTimeout(() => {
      if (this.closed || this.activity === "busy") return;
      this.mayWarm = hadRoom();
      if (this.mayWarm) this.tend();
      else this.awaitRoom();
    }, idleMs).unref();
  }

  private tend(): void {
    this.tending ??= this.prepareAll().finally(() => {
      this.tending = undefined;
    });
  }

  /** One short step at a time, so that a run which arrives meanwhile soon has the machine to itself. */
  private async prepareAll(): Promise<void> {
    try {
      for (let step = this.nextStep(); step; step = this.nextStep()) await withinTime(stepLimitMs, step);
    } catch {
      // The next run starts a runner of its own, and reports it if that fails too.
    }
  }

  private nextStep(): Promise<void> | undefined {
    if (this.closed) return undefined;
    // Without one at hand, runs that follow each other closely would each wait for a runner to load.
    const hasTime = this.activity !== "busy" || (this.starting.size === 0 && this.withRightOfWay.size > 0);
    const enough = hasTime ? this.settings.spares : Math.min(this.settings.spares, 1);
    if (this.idle.length < enough) return this.load();
    if (this.activity !== "idle") return undefined;
    for (const spare of this.idle) {
      if (spare.rounds > 0 && !this.compileCache) return this.takeCompileCache(spare);
      // The round that gives the compile cache has paid for itself after a few runs, so it is made on a busy machine too.
      if ((this.mayWarm || !this.compileCache) && spare.rounds < warmingRounds) return this.warm(spare);
    }
    return undefined;
  }

  private async load(): Promise<void> {
    const runner = await this.start();
    this.keep(runner);
    await runner.channel.call("greet", { paths: [] });
  }

  private async takeCompileCache(spare: Spare): Promise<void> {
    const { compileCache } = await spare.runner.channel.call("compiled", {});
    // Every later runner runs this code, so it must not come from one that a run has had meanwhile.
    if (this.idle.includes(spare)) this.compileCache = compileCache;
  }

  private async warm(spare: Spare): Promise<void> {
    await spare.runner.channel.call("warm", {});
    // A round that a run has cut short has left functions uncompiled.
    if (this.activity === "idle") spare.rounds++;
  }

  private keep(runner: RunnerProcess): void {
    const spare: Spare = { runner, rounds: 0 };
    this.idle.push(spare);
    runner.channel.closed.then(() => {
      if (this.idle.includes(spare)) this.idle.splice(this.idle.indexOf(spare), 1);
    });
  }

  private async start(): Promise<RunnerProcess> {
    const runner = this.closed
      ? undefined
      : await RunnerProcess.start(this.sandbox, this.settings.memoryMegabytes, this.compileCache);
    if (runner) this.track(runner);
    if (runner && !this.closed) return runner;
    runner?.kill();
    throw new Error("The agent is stopping.");
  }

  private track(runner: RunnerProcess): void {
    this.all.add(runner);
    runner.released.then(() => this.all.delete(runner));
  }
}
