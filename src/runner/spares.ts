import { RunnerProcess } from "./runner-process.js";
import type { Sandbox } from "./sandbox/sandbox.js";
import type { RunnerSettings } from "./settings.js";

/** A short run ends before its replacement starts to compete with it for the processors. */
const refillDelayMs = 250;

/** Starts runners, and keeps some loaded ahead of need. None is ever given out twice. */
export class Spares {
  private readonly idle: RunnerProcess[] = [];
  private readonly all = new Set<RunnerProcess>();
  private timer: NodeJS.Timeout | undefined;
  private refilling: Promise<void> | undefined;
  private closed = false;

  constructor(
    private readonly sandbox: Sandbox,
    private readonly settings: RunnerSettings,
    first: RunnerProcess,
  ) {
    this.track(first);
    this.keep(first);
    this.refill();
  }

  async take(): Promise<RunnerProcess> {
    const spare = this.idle.shift();
    this.timer ??= setTimeout(() => this.refill(), refillDelayMs).unref();
    return spare ?? this.start();
  }

  refill(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.refilling ??= this.startMissing().finally(() => {
      this.refilling = undefined;
    });
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.timer);
    await this.refilling;
    for (const runner of this.all) runner.kill();
    await Promise.all(Array.from(this.all, (runner) => runner.released));
  }

  private async startMissing(): Promise<void> {
    try {
      while (this.idle.length < this.settings.spares) this.keep(await this.start());
    } catch {
      // The next run starts a runner of its own, and reports it if that fails too.
    }
  }

  private keep(runner: RunnerProcess): void {
    this.idle.push(runner);
    runner.channel.call("warm", {}).catch(() => runner.kill());
    runner.channel.closed.then(() => {
      if (this.idle.includes(runner)) this.idle.splice(this.idle.indexOf(runner), 1);
    });
  }

  private async start(): Promise<RunnerProcess> {
    const runner = this.closed ? undefined : await RunnerProcess.start(this.sandbox, this.settings.memoryMegabytes);
    if (runner) this.track(runner);
    if (runner && !this.closed) return runner;
    runner?.kill();
    throw new Error("The worker is stopping.");
  }

  private track(runner: RunnerProcess): void {
    this.all.add(runner);
    runner.released.then(() => this.all.delete(runner));
  }
}
