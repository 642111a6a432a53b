import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { once } from "node:events";
import { type AddressInfo, createServer, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

export interface Finished {
  /** Null when a signal ended the process. */
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface ProcessOptions extends Pick<SpawnOptions, "cwd" | "env" | "uid" | "gid"> {
  /** What ends the process if the test's own process dies first. */
  readonly orphanSignal?: "KILL" | "QUIT" | "TERM";
}

/** A child process that cannot outlive the test's. */
export class TestProcess {
  readonly child: ChildProcess;
  readonly finished: Promise<Finished>;
  stdout = "";
  stderr = "";
  running = true;

  constructor(command: string, args: readonly string[], options: ProcessOptions = {}) {
    this.child = spawn(command, args, options);
    this.child.stdout?.setEncoding("utf8").on("data", (text: string) => {
      this.stdout += text;
    });
    this.child.stderr?.setEncoding("utf8").on("data", (text: string) => {
      this.stderr += text;
    });
    this.child.on("error", (error) => {
      this.stderr += error.message;
    });
    const dismiss = whenOrphaned(["kill", "-s", options.orphanSignal ?? "KILL", String(this.pid)]);
    this.finished = new Promise((resolve) => {
      this.child.on("close", (code) => {
        this.running = false;
        dismiss();
        resolve({ code, stdout: this.stdout, stderr: this.stderr });
      });
    });
  }

  get pid(): number {
    return this.child.pid ?? Number.NaN;
  }

  get output(): string {
    return this.stdout + this.stderr;
  }

  /** Polls until `check` holds. Fails with the process's output if it exits first. */
  async until(description: string, check: () => boolean | Promise<boolean>): Promise<void> {
    await waitFor(description, async () => {
      const wasRunning = this.running;
      if (await check()) return true;
      if (!wasRunning) throw new Error(`The process exited before ${description}:\n${this.output}`);
      return false;
    });
  }

  stop(signal: NodeJS.Signals = "SIGTERM"): Promise<Finished> {
    this.child.kill(signal);
    return this.finished;
  }
}

/** Runs a program to its end, whatever its exit code. */
export function run(command: string, args: readonly string[], options: ProcessOptions = {}): Promise<Finished> {
  const started = new TestProcess(command, args, options);
  started.child.stdin?.end();
  return started.finished;
}

/** Runs a program that must succeed, and returns its standard output. */
export async function runChecked(
  command: string,
  args: readonly string[],
  options: ProcessOptions = {},
): Promise<string> {
  const { code, stdout, stderr } = await run(command, args, options);
  if (code !== 0) throw new Error(`${command} ${args.join(" ")} exited with ${code}:\n${stdout}${stderr}`);
  return stdout;
}

/**
 * Runs a command when this process ends, unless dismissed first. Vitest kills its workers, so exit handlers
 * would not run; a shell that waits for the end of its input does.
 */
export function whenOrphaned(command: readonly string[]): () => void {
  const watcher = spawn("sh", ["-c", 'read -r _ || "$@"', "sh", ...command], {
    detached: true,
    stdio: ["pipe", "ignore", "ignore"],
  });
  watcher.unref();
  (watcher.stdin as Socket).unref();
  return () => watcher.stdin.end("\n");
}

export function isRunning(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** Polls until `check` gives something truthy, and returns that. */
export async function waitFor<T>(
  description: string,
  check: () => T | Promise<T>,
  limitSeconds = 150,
): Promise<NonNullable<T>> {
  const deadline = Date.now() + limitSeconds * 1000;
  while (Date.now() < deadline) {
    const result = await check();
    if (result) return result;
    await sleep(50);
  }
  throw new Error(`Waited ${limitSeconds} s in vain until ${description}.`);
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}
