import { followersOf } from "../pace/longest-path.js";
import type { Step } from "../plan/plan.js";

type Operation = Exclude<Step, { kind: "join" }>;

/**
 * Runs each operation and invocation once all that it waits for has succeeded; what waits for a failure never runs. After an
 * exception nothing new starts, and it is thrown when the running operations have ended.
 */
export function runGraph(
  steps: readonly Step[],
  run: (operation: Operation, index: number) => Promise<boolean>,
): Promise<void> {
  const waiting = steps.map(({ after }) => after.length);
  const followers = followersOf(steps);

  return new Promise((resolve, reject) => {
    let running = 0;
    let crash: { readonly error: unknown } | undefined;
    const release = (index: number, ready: number[]): void => {
      for (const follower of followers[index] ?? []) {
        const left = (waiting[follower] ?? 0) - 1;
        waiting[follower] = left;
        if (left === 0) ready.push(follower);
      }
    };
    const start = (ready: number[]): void => {
      if (!crash) {
        for (const index of ready) {
          const step = steps[index];
          if (step && step.kind !== "join") void launch(step, index);
          else release(index, ready);
        }
      }
      if (running > 0) return;
      if (crash) reject(crash.error);
      else resolve();
    };
    const launch = async (operation: Operation, index: number): Promise<void> => {
      running++;
      const ready: number[] = [];
      try {
        if (await run(operation, index)) release(index, ready);
      } catch (error) {
        crash ??= { error };
      }
      running--;
      start(ready);
    };
    start([...steps.keys()].filter((index) => waiting[index] === 0));
  });
}
