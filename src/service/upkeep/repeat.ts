import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";

/** Does `work` now and then after each pause; a failure waits for the next time. The result stops it. */
export function repeat(
  seconds: number,
  log: Logger,
  failure: string,
  work: (stopping: AbortSignal) => Promise<void>,
): () => Promise<void> {
  const stopping = new AbortController();
  const { signal } = stopping;
  async function loop(): Promise<void> {
    while (!signal.aborted) {
      await work(signal).catch((error: unknown) => log.warn({ err: error }, failure));
      await sleep(seconds * 1000, undefined, { signal }).catch(() => undefined);
    }
  }
  const looping = loop();
  return () => {
    stopping.abort();
    return looping;
  };
}
