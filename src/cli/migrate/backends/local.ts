import { existsSync } from "node:fs";
import { mkdir, readdir, readFile, realpath, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { codeOf } from "../../../base/thrown.js";
import { DEFAULT_WORKSPACE } from "../../../providers/backends/kinds.js";
import type { BackendRequest } from "../../../providers/builtin/remote-state/backend.js";
import { lockedError, newLock, type OldBackend, thenUnlock } from "./old-backend.js";

const STATE_FILE = "terraform.tfstate";

export const oldBackend: OldBackend = {
  async list(request) {
    const folder = workspacesFolder(request);
    const entries = existsSync(folder) ? await readdir(folder, { withFileTypes: true }) : [];
    return [DEFAULT_WORKSPACE, ...entries.flatMap((entry) => (entry.isFile() ? [] : entry.name))];
  },

  read,

  async update(request, update) {
    const path = pathOf(request);
    await mkdir(dirname(path), { recursive: true });
    // The CLIs keep this file for as long as they hold the lock.
    const lockFile = join(dirname(path), `.${basename(path)}.lock.info`);
    const lock = newLock(path);
    await writeFile(lockFile, lock.json, { flag: "wx" }).catch((error: unknown) => {
      throw codeOf(error) === "EEXIST" ? lockedError(`the file ${basename(lockFile)}`) : error;
    });
    const write = async (): Promise<void> => {
      const current = await read(request);
      const next = await update(current);
      if (!next) return;
      if (current) await writeFile(`${path}.backup`, current, { mode: 0o600 });
      // A rename, so that a crash cannot leave half a state.
      const target = current ? await realpath(path) : path;
      await writeFile(`${target}.${lock.id}`, next.bytes, { mode: 0o600, flush: true });
      await rename(`${target}.${lock.id}`, target);
    };
    await thenUnlock(lock.id, write, () => rm(lockFile));
  },
};

async function read(request: BackendRequest): Promise<Buffer | undefined> {
  const bytes = await readFile(pathOf(request)).catch((error: unknown) => {
    if (codeOf(error) !== "ENOENT") throw error;
  });
  return bytes?.length ? bytes : undefined;
}

function workspacesFolder({ config, options }: BackendRequest): string {
  return resolve(options.workingDirectory, config.setting("workspace_dir") ?? `${STATE_FILE}.d`);
}

function pathOf(request: BackendRequest): string {
  const { config, workspace, options } = request;
  return workspace === DEFAULT_WORKSPACE
    ? resolve(options.workingDirectory, config.setting("path") ?? STATE_FILE)
    : join(workspacesFolder(request), workspace, STATE_FILE);
}
