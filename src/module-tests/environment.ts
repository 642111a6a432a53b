import type { Environment } from "../engine/environment.js";
import type { EngineEvent } from "../engine/observer.js";
import type { StoredObject } from "../engine/state/state.js";
import type { Value } from "../language/values/value.js";
import type { RunResult } from "./results.js";

/** What a test needs from its caller. `providers` covers every module of the suite. */
export interface TestEnvironment extends Omit<Environment, "configuration" | "observer" | "embedder"> {
  readonly observer: TestObserver;
  /** When set, a run that would change a real object or run a provisioner is an error, and this says why. */
  readonly realChangesRefused?: string | undefined;
  /** Is shown each value whose marks the engine will not see, before anything could echo its sensitive parts. */
  conceal(value: Value): void;
}

/** A real object that a test made, or may have made. One with no `object` that is not `inDoubt` is gone. */
export interface ScratchEntry {
  readonly file: string;
  /** `.` for the root module; otherwise the helper's directory or source, or `state_key=KEY`. */
  readonly module: string;
  /** The instance's address, and its key if it is deposed. */
  readonly key: string;
  readonly object?: StoredObject | undefined;
  /** An operation was begun on it, and has no result. */
  readonly inDoubt: boolean;
}

export interface TestObserver {
  event(event: EngineEvent): void;
  /** Each entry replaces the one with its file, module and key. Resolves once they are durable. */
  record(entries: readonly ScratchEntry[]): Promise<void>;
  /** A file is about to change a real object or run a provisioner for the first time. It waits for the answer. */
  changesBegin(): Promise<void>;
  /** That file's clean-up is over. */
  changesEnded(): Promise<void>;
  runEnded(file: string, result: RunResult): void;
}
