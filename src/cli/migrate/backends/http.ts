import { createHash } from "node:crypto";
import { DEFAULT_WORKSPACE } from "../../../providers/backends/kinds.js";
import type { BackendRequest } from "../../../providers/builtin/remote-state/backend.js";
import { credentialHeaders, openClients, readOverHttp } from "../../../providers/builtin/remote-state/http-read.js";
import { readAddress, setting } from "../../../providers/builtin/remote-state/http-settings.js";
import { readStateBytes } from "../../../providers/builtin/remote-state/state-outputs.js";
import { CommandError } from "../../command-error.js";
import { lockedError, newLock, type OldBackend, thenUnlock } from "./old-backend.js";
import { type Answer, exchange } from "./requests.js";

const LOCKED = [409, 423];

export const oldBackend: OldBackend = {
  list: async () => [DEFAULT_WORKSPACE],

  read,

  async update(request, update) {
    const { config, options } = request;
    const given = (name: string): string | undefined => setting(config, options, name);
    const [lockUrl, unlockUrl] = ["lock_address", "unlock_address"].map((name) => {
      const text = given(name);
      if (text !== undefined && !URL.canParse(text)) throw new CommandError(`"${name}" must be a URL.`);
      return text === undefined ? undefined : new URL(text);
    });
    const { own, others } = openClients(request);
    const send = (purpose: string, url: URL, method: string, body: Buffer | string): Promise<Answer> => {
      const md5 = createHash("md5").update(body).digest("base64");
      const headers = { "content-type": "application/json", "content-md5": md5, ...credentialHeaders(request) };
      return exchange(own, purpose, { url, method, headers, body }, url === lockUrl ? LOCKED : []);
    };
    const lock = newLock("");
    const write = async (): Promise<void> => {
      const next = await update(await read(request));
      const url = readAddress(config, options);
      if (lockUrl) url.searchParams.set("ID", lock.id);
      if (next) await send("store the state", url, given("update_method") ?? "POST", next.bytes);
    };
    try {
      if (!lockUrl) return await write();
      const { status } = await send("lock the state", lockUrl, given("lock_method") ?? "LOCK", lock.json);
      if (LOCKED.includes(status)) throw lockedError(`another client of ${lockUrl.host}`);
      await thenUnlock(lock.id, write, async () => {
        if (unlockUrl) await send("unlock the state", unlockUrl, given("unlock_method") ?? "UNLOCK", lock.json);
      });
    } finally {
      await Promise.all([own.close(), others.close()]);
    }
  },
};

async function read(request: BackendRequest): Promise<Buffer | undefined> {
  if (request.workspace !== DEFAULT_WORKSPACE) throw new CommandError('The "http" backend has no CLI workspaces.');
  return readOverHttp(request, readStateBytes);
}
