import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PGlite } from "@electric-sql/pglite";
import type { ClientConfig } from "pg";
import type { Logger } from "pino";
import { Bridge } from "./bridge.js";
import { lockDirectory } from "./directory-lock.js";
import { SyncedFiles } from "./synced-files.js";

export interface EmbeddedServer {
  readonly config: ClientConfig;
  close(): Promise<void>;
}

const serverSettings = [
  "fsync=on",
  // The default, fdatasync, does nothing in WebAssembly.
  "wal_sync_method=fsync",
  "max_wal_size=64MB",
  "min_wal_size=32MB",
  "search_path=public,bullmq",
];
const upkeepMilliseconds = 5 * 60_000;

export async function startEmbedded(dataDirectory: string, log: Logger): Promise<EmbeddedServer> {
  mkdirSync(dataDirectory, { recursive: true, mode: 0o700 });
  const unlock = lockDirectory(dataDirectory);
  const database = await openCluster(join(dataDirectory, "database"), log).catch((error: unknown) => {
    unlock();
    throw error;
  });
  const bridge = new Bridge(database);

  // Nothing runs in the background of PGlite: no autovacuum and no checkpointer.
  async function upkeep(): Promise<void> {
    const release = await bridge.acquire();
    try {
      await database.query("vacuum analyze");
      await database.query("checkpoint");
    } catch (error) {
      log.error({ err: error }, "could not vacuum the embedded database");
    } finally {
      release();
    }
  }
  const timer = setInterval(upkeep, upkeepMilliseconds).unref();

  return {
    // Everything is explicit, so that no PG* variable of the environment applies.
    config: { stream: () => bridge.connect(), user: "postgres", database: "postgres", ssl: false },
    async close(): Promise<void> {
      clearInterval(timer);
      await bridge.acquire();
      await database.close();
      unlock();
    },
  };
}

async function openCluster(directory: string, log: Logger): Promise<PGlite> {
  if (!existsSync(directory)) {
    log.info("creating the embedded database");
    // Under another name until it is whole, in case this process is killed.
    const draft = `${directory}.new`;
    rmSync(draft, { recursive: true, force: true });
    await (await PGlite.create(draft)).close();
    renameSync(draft, directory);
  }
  const startParams = [
    ...PGlite.defaultStartParams.filter((parameter) => parameter !== "-F"),
    ...serverSettings.flatMap((setting) => ["-c", setting]),
  ];
  return PGlite.create({ fs: new SyncedFiles(directory), startParams });
}
