import { execFile } from "node:child_process";
import { promisify } from "node:util";

export interface Peaks {
  /** Resident megabytes of all the processes together, and of the largest one. */
  readonly totalMb: number;
  readonly largestMb: number;
}

/** Samples these processes and all below them while the task runs. */
export async function peakMemory(roots: readonly number[], task: () => Promise<void>): Promise<Peaks> {
  let [total, largest] = [0, 0];
  const timer = setInterval(async () => {
    const { stdout } = await promisify(execFile)("ps", ["-eo", "pid=,ppid=,rss="]);
    const rows = stdout.split("\n").map((row) => row.trim().split(/\s+/).map(Number));
    const family = new Set(roots);
    for (const member of family) for (const [pid = 0, parent] of rows) if (parent === member) family.add(pid);
    const sizes = rows.flatMap(([pid = 0, , kilobytes = 0]) => (family.has(pid) ? kilobytes : []));
    total = Math.max(
      total,
      sizes.reduce((sum, size) => sum + size, 0),
    );
    largest = Math.max(largest, ...sizes);
  }, 500);
  await task().finally(() => clearInterval(timer));
  return { totalMb: Math.round(total / 1024), largestMb: Math.round(largest / 1024) };
}
