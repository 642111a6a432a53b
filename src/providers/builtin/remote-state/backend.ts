import type { Type } from "../../../language/values/type.js";
import type { Value } from "../../../language/values/value.js";
import { type Arguments, argumentPath, Refusal } from "../../arguments.js";
import type { RunContext } from "../../run-context.js";

export interface WorkspaceOutput {
  readonly value: Value;
  readonly sensitive: boolean;
}

export interface RemoteStateOptions extends RunContext {
  /** The `local` backend reads only below these directories. */
  readonly readableDirectories: readonly string[];
  /** Undefined if the workspace has no state. It throws an error, whose message is shown, to refuse. */
  readWorkspaceOutputs?(name: string): Promise<ReadonlyMap<string, WorkspaceOutput> | undefined>;
}

export const DEFAULT_WORKSPACE = "default";

/** How long a backend waits for a server that sends nothing. */
export const SILENCE_LIMIT_MS = 60_000;

export interface BackendRequest {
  readonly config: Arguments;
  readonly workspace: string;
  readonly options: RemoteStateOptions;
  readonly signal: AbortSignal;
}

export interface Backend {
  /** Every argument is optional here. Those that matter only for writing or locking are accepted and unused. */
  readonly arguments: Readonly<Record<string, Type>>;
  /** Throws Refusal if an argument is missing or unsupported. */
  check?(config: Arguments, options: RemoteStateOptions): void;
  /** The root module's outputs, or undefined if there is no state. */
  read(request: BackendRequest): Promise<ReadonlyMap<string, Value> | undefined>;
}

export function invalidConfig(detail: string): Refusal {
  return new Refusal("Invalid backend configuration", detail, argumentPath("config"));
}

export function unreadableState(detail: string): Refusal {
  return new Refusal("Cannot read the remote state", detail);
}

/** The same type for each of the names, which are separated by white space. */
export function allOfType(type: Type, names: string): Record<string, Type> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, type]));
}
