import { mkdirSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { isRunning } from "./process.js";

/** Takes a lock between processes, unless a living one holds it. The link's target is the holder's id. */
export function tryLock(path: string): boolean {
  mkdirSync(dirname(path), { recursive: true });
  try {
    symlinkSync(String(process.pid), path);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  try {
    if (!isRunning(Number(readlinkSync(path)))) unlock(path);
  } catch {
    // The holder let go in the meantime.
  }
  return false;
}

export function unlock(path: string): void {
  rmSync(path, { force: true });
}

/** Blocks the thread until the lock is free. */
export function withLock(path: string, work: () => void): void {
  while (!tryLock(path)) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
  try {
    work();
  } finally {
    unlock(path);
  }
}
