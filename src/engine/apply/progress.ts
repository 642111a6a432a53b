import type { Work } from "../evaluate/work.js";
import type { Observer } from "../observer.js";

const WORDS = {
  create: ["Creating", "Creation"],
  update: ["Modifying", "Modification"],
  delete: ["Destroying", "Destruction"],
  read: ["Reading", "Read"],
} as const;

/** Brackets an operation with its events. */
export async function withProgress<T>(
  observer: Observer,
  work: Work,
  address: string,
  action: keyof typeof WORDS,
  operation: () => Promise<T>,
): Promise<T> {
  const [doing, deed] = WORDS[action];
  const started = performance.now();
  const end = (type: "apply_complete" | "apply_errored", outcome: string): void => {
    const seconds = Math.round((performance.now() - started) / 1000);
    observer.event({ type, address, action, message: `${work.address}: ${deed} ${outcome} after ${seconds}s` });
  };
  observer.event({ type: "apply_start", address, action, message: `${work.address}: ${doing}...` });
  try {
    const result = await operation();
    work.stopIfFailed();
    end("apply_complete", "complete");
    return result;
  } catch (error) {
    end("apply_errored", "errored");
    throw error;
  }
}
