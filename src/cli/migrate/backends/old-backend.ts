// The backend that a root's states are moved from, and that `--out` moves them back to.
import { randomUUID } from "node:crypto";
import { hostname } from "node:os";
import { messageOf } from "../../../base/thrown.js";
import type { BackendRequest } from "../../../providers/builtin/remote-state/backend.js";
import { CommandError } from "../../command-error.js";

export interface StateFile {
  readonly bytes: Buffer;
  /** In the backend. `bytes` never are. */
  readonly wasEncrypted?: boolean;
  readonly lineage: string;
  readonly serial: number;
}

/** Is given what the backend holds, and gives what it should hold, or undefined to leave it. It throws to refuse. */
export type Update = (current: Buffer | undefined) => Promise<StateFile | undefined>;

/** Only `update` writes anything, even a lock. */
export interface OldBackend {
  /** The CLI workspaces. The default one is among them wherever it can exist. */
  list(request: BackendRequest): Promise<string[]>;
  /** Undefined if there is no state. */
  read(request: BackendRequest): Promise<Buffer | undefined>;
  /** Reads and writes under the lock that the stock CLIs take. */
  update(request: BackendRequest, update: Update): Promise<void>;
}

/** A lock as the stock CLIs write it, so that they can name its holder and `force-unlock` it. */
export function newLock(path: string): { readonly id: string; readonly json: string } {
  const id = randomUUID();
  const Who = `plinth@${hostname()}`;
  const Created = new Date().toISOString();
  const lock = { ID: id, Operation: "plinth migrate --out", Info: "", Who, Version: "", Created, Path: path };
  return { id, json: JSON.stringify(lock) };
}

export function lockedError(lock: string): CommandError {
  return new CommandError(`The state is locked by ${lock}. Wait for its holder, or use \`tofu force-unlock\`.`);
}

/** Runs `work` under a lock that is already held. A lock that stays behind is an error, since it stops the CLIs. */
export async function thenUnlock(id: string, work: () => Promise<void>, unlock: () => Promise<unknown>): Promise<void> {
  const failure = await work().then(
    () => undefined,
    (error: unknown) => ({ error }),
  );
  await unlock().catch((cause: unknown) => {
    const before = failure ? messageOf(failure.error) : "The backend has the state.";
    const left = `Its lock was not released, so run \`tofu force-unlock ${id}\`: ${messageOf(cause)}`;
    throw new CommandError(`${before} ${left}`, { cause });
  });
  if (failure) throw failure.error;
}

/** The part of each name between `before` and `after`, where that can be a CLI workspace. */
export function namesBetween(names: readonly string[], before: string, after: string): string[] {
  return names
    .filter((name) => name.startsWith(before) && name.slice(before.length).endsWith(after))
    .map((name) => name.slice(before.length, name.length - after.length))
    .filter((name) => name !== "" && !name.includes("/"));
}
