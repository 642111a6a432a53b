import { readFile } from "node:fs/promises";
import type { RetryPolicy } from "../../../base/http-retry.js";
import { type Proxies, readProxies } from "../../../base/proxies.js";
import type { Variables } from "../../../base/setting-reader.js";
import { messageOf } from "../../../base/thrown.js";
import type { DiagnosticCode } from "../../../language/syntax/diagnostic-codes.js";
import type { Type } from "../../../language/values/type.js";
import type { Value } from "../../../language/values/value.js";
import { type Arguments, argumentPath, Refusal } from "../../arguments.js";
import type { BackendAddress } from "../../backends/address.js";
import type { EncryptedState, StateKeys } from "../../backends/encrypted-state.js";
import { localPath, type RunContext } from "../../run-context.js";

export interface WorkspaceOutput {
  readonly value: Value;
  readonly sensitive: boolean;
}

export type WorkspaceOutputs = ReadonlyMap<string, WorkspaceOutput>;

/** Which state a file is a copy of, and how new a copy. */
export interface StateHeader {
  readonly lineage: string;
  readonly serial: number;
}

/** Why a state that was read is, or may be, a copy that a workspace has left behind. */
export interface OldCopy {
  readonly severity: "error" | "warning";
  readonly detail: string;
}

/** What the service knows of the states that have moved from a backend into its workspaces. */
export interface MovedStates {
  /** The outputs of the workspace that replaces one of `addresses`, the earlier first. It throws to refuse. */
  readReplacement(addresses: readonly BackendAddress[]): Promise<WorkspaceOutputs | undefined>;
  /** `quotable` is the address without what the environment adds. It is absent if a secret is part of it. */
  findOldCopy(address: BackendAddress, header: StateHeader, quotable?: BackendAddress): Promise<OldCopy | undefined>;
}

export interface RemoteStateOptions extends RunContext {
  /** The `local` backend reads only below these directories. */
  readonly readableDirectories: readonly string[];
  /** Undefined if the workspace has no state. It throws an error, whose message is shown, to refuse. */
  readWorkspaceOutputs?(name: string): Promise<WorkspaceOutputs | undefined>;
  /** Absent where there is no service to ask, as in `plinth check`. */
  readonly movedStates?: MovedStates;
  /** From the configuration's `encryption` block and from `TF_ENCRYPTION`. */
  readonly stateKeys?: StateKeys | undefined;
  /** Is told the credentials of a backend and the secret outputs of its state, so that no message repeats them. */
  conceal?(secret: Value, kind: "credential" | "output"): void;
}

export interface RemoteState {
  /** The root module's. */
  readonly outputs: ReadonlyMap<string, Value>;
  /** Absent for a workspace, and for a file that has none. */
  readonly header?: StateHeader | undefined;
}

/** How long a backend waits for a server that sends nothing. */
export const SILENCE_LIMIT_MS = 60_000;

/** For the backends that have no argument about retries. */
export const CLOUD_RETRIES: RetryPolicy = { retries: 4, firstWaitMs: 250, longestWaitMs: 20_000 };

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
  /** Those of `arguments` that are refused unless they are empty or false, or a workspace replaces the state. */
  readonly unsupportedArguments?: readonly string[];
  /** The settings that name the state, and that the run's environment can give in place of `config`. */
  environmentSettings?(options: RemoteStateOptions): Readonly<Record<string, string | undefined>>;
  /** Undefined if there is no state. */
  read(request: BackendRequest): Promise<RemoteState | EncryptedState | undefined>;
}

export function invalidConfig(detail: string, code: DiagnosticCode = "invalid_backend_configuration"): Refusal {
  return new Refusal(code, "Invalid backend configuration", detail, argumentPath("config"));
}

export function unreadableState(detail: string, code: DiagnosticCode = "remote_state_unreadable"): Refusal {
  return new Refusal(code, "Cannot read the remote state", detail);
}

/** From the run's environment, which has the agent's proxies unless it sets its own. Throws Refusal. */
export function proxiesOf(env: Variables): Proxies {
  try {
    return readProxies(env);
  } catch (error) {
    throw invalidConfig(messageOf(error));
  }
}

/** The first of these variables that the run sets. A library's own lookups would read this process's environment. */
export function envSetting({ options }: BackendRequest, ...names: readonly string[]): string | undefined {
  return names.map((name) => options.env[name]).find(Boolean);
}

/** For a setting that is either a secret or the path of a file that holds it. A failure to read would quote it. */
export function readFileOrText(given: string, { options }: BackendRequest): Promise<string> {
  return readFile(localPath(given, options), "utf8").catch(() => given);
}

/** The same type for each of the names, which are separated by white space. */
export function allOfType(type: Type, names: string): Record<string, Type> {
  return Object.fromEntries(names.split(/\s+/).map((name) => [name, type]));
}
