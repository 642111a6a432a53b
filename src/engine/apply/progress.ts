import type { Environment } from "../environment.js";
import type { Work } from "../evaluate/work.js";
import type { EngineEvent } from "../observer.js";
import { operationKind } from "../pace/durations.js";
import type { ResourceChange } from "../plan/plan.js";
import { formatInstance } from "../state/address.js";
import { afterFailure, type OperationStatus } from "./status.js";

const WORDS = {
  create: ["Creating", "Creation"],
  update: ["Modifying", "Modification"],
  delete: ["Destroying", "Destruction"],
  read: ["Reading", "Read"],
} as const;

interface Subject {
  readonly work: Work;
  readonly change: ResourceChange;
  readonly status: () => OperationStatus;
}

/** Brackets an operation with its events, and notes how long it took if it succeeds. */
export async function withProgress<T>(
  { observer, durationLog, signal }: Environment,
  { work, change, status }: Subject,
  action: keyof typeof WORDS,
  operation: () => Promise<T>,
): Promise<T> {
  const [doing, deed] = WORDS[action];
  const address = formatInstance(change.address);
  const started = performance.now();
  const say = (type: EngineEvent["type"], text: string): void =>
    observer.event({ type, address, action, message: `${work.address}: ${text}` });
  const after = (): string => `after ${Math.round((performance.now() - started) / 1000)}s`;
  say("apply_start", `${doing}...`);
  try {
    const result = await operation();
    work.stopIfFailed();
    durationLog?.add(operationKind(action, change), performance.now() - started);
    say("apply_complete", `${deed} complete ${after()}`);
    return result;
  } catch (error) {
    const end = afterFailure(status(), work, signal.aborted);
    if (end === "not_started") say("apply_skipped", `${deed} not started`);
    else if (end === "tainted") say("apply_errored", `Object created, but tainted ${after()}`);
    else say("apply_errored", `${deed} ${end === "in_doubt" ? "in doubt" : "errored"} ${after()}`);
    throw error;
  }
}
