import { randomBytes } from "node:crypto";
import { startAgent } from "../agent/start.js";
import { type Defer, withCleanup } from "../base/clean-up.js";
import { openLog } from "../base/log.js";
import { SettingError } from "../base/setting-reader.js";
import { messageOf } from "../base/thrown.js";
import { withCheckedReports } from "./api/agents/checked-reports.js";
import { startChangesetFollower } from "./automation/changeset-follower.js";
import { startCheckSender } from "./automation/check-sender.js";
import { startRuleFollower } from "./automation/rule-follower.js";
import { startScheduler } from "./automation/scheduler.js";
import { startWebhookSender } from "./automation/webhook-sender.js";
import { migrateData } from "./data-migrations/migrate.js";
import { inProcessTransport } from "./dispatch/in-process.js";
import { openQueue } from "./dispatch/queue.js";
import { startSweeper } from "./dispatch/sweeper.js";
import { adminTokenFile, encryptionKeyFile, keptSecret } from "./kept-secret.js";
import { Metrics } from "./metrics.js";
import type { Services } from "./services.js";
import { parseKey, type Settings } from "./settings.js";
import { openDatabase } from "./store/database.js";
import { openKeyring } from "./store/keys.js";
import { listenForNotices } from "./store/notices.js";
import { isOutage } from "./store/outage.js";
import { installAdminToken, newSecret } from "./store/tokens.js";
import { repeat } from "./upkeep/repeat.js";
import { startRetention } from "./upkeep/retention.js";
import { startSessionUpkeep } from "./upkeep/sessions.js";

export interface WorkerHandle {
  readonly metrics: Metrics;
  /** Takes no new work, lets the runs in progress end, and releases everything. */
  close(): Promise<void>;
}

export interface ServiceHandle extends WorkerHandle {
  readonly url: string;
  readonly adminToken: string;
  /** Where the token is kept, unless it came from the settings. */
  readonly adminTokenFile: string | undefined;
}

/** Starts the API, and a worker unless `settings.workers` is 0. Throws SettingError for what the operator must fix. */
export function startService(settings: Settings): Promise<ServiceHandle> {
  return withCleanup(async (defer) => {
    const { buildApp } = await import("./api/app.js");
    const services = await openServices(settings, defer);
    const tokenFile = adminTokenFile(settings.dataDirectory);
    const adminToken = settings.adminToken ?? keptSecret(tokenFile, newSecret);
    await installAdminToken(services.store, adminToken, { replace: settings.adminToken !== undefined });

    const app = await buildApp(services);
    defer(() => app.close());
    await app.listen({ host: settings.host, port: settings.port }).catch((cause: Error) => {
      const address = `${settings.host}:${settings.port}`;
      throw new SettingError(`Cannot listen on ${address} (${cause.message}). Set HOST or PORT.`, { cause });
    });
    defer(startCheckSender(services, settings.hasPublicUrl ? settings.publicUrl : app.listeningOrigin));
    const sweeper = await startSweeper(services, "agents");
    defer(() => sweeper.close());
    // Closed before the API, so that clients can follow the runs that are draining.
    if (settings.workers > 0) await addWorker(services, defer);
    return {
      metrics: services.metrics,
      url: app.listeningOrigin,
      adminToken,
      adminTokenFile: settings.adminToken === undefined ? tokenFile : undefined,
    };
  }).catch(explainOutage);
}

/** Starts a worker without the API. Throws SettingError for what the operator must fix. */
export function startWorker(settings: Settings): Promise<WorkerHandle> {
  return withCleanup(async (defer) => {
    if (settings.databaseUrl === undefined) {
      throw new SettingError("A separate worker needs DATABASE_URL: the embedded database serves only one process.");
    }
    if (settings.workers === 0) throw new SettingError("A worker needs PLINTH_WORKERS to be at least 1.");
    const services = await openServices(settings, defer);
    defer(startCheckSender(services, settings.hasPublicUrl ? settings.publicUrl : undefined));
    await addWorker(services, defer);
    return { metrics: services.metrics };
  }).catch(explainOutage);
}

function explainOutage(cause: unknown): never {
  if (!isOutage(cause)) throw cause;
  throw new SettingError(`The database failed during the start: ${messageOf(cause).replace(/\.$/, "")}.`, { cause });
}

async function openServices(settings: Settings, defer: Defer): Promise<Services> {
  const log = openLog(settings.logLevel);
  const database = await openDatabase(settings, log);
  defer(() => database.close());
  const keyring = await openKeyring(database.pool, masterKey(settings), settings.previousEncryptionKey);
  const store = { pool: database.pool, keyring };
  await migrateData(store, log);
  const notices = await listenForNotices(database.newClient, log);
  defer(() => notices.close());
  if (settings.databaseUrl !== undefined) {
    defer(repeat(settings.leaseSeconds, log, "could not check that notices arrive", () => notices.verify(store.pool)));
  }
  const queue = openQueue(settings, database, store, log);
  defer(() => queue.close());

  const services: Services = { settings, log, metrics: new Metrics(store), store, notices, queue };
  const sweeper = await startSweeper(services, "workers");
  defer(() => sweeper.close());
  if (settings.retentionDays > 0) defer(startRetention(services));
  // Also with no issuer, since there may have been one.
  defer(startSessionUpkeep(services));
  defer(startScheduler(services));
  defer(startRuleFollower(services));
  defer(startChangesetFollower(services));
  // A process that may send nowhere leaves the deliveries to those that may.
  if (settings.webhookHosts.length > 0) defer(startWebhookSender(services));
  return services;
}

async function addWorker(services: Services, defer: Defer): Promise<void> {
  const { settings, log, metrics } = services;
  const transport = withCheckedReports(inProcessTransport(services));
  await startAgent({ transport, settings, log, registry: metrics.registry }, defer);
}

function masterKey({ encryptionKey, dataDirectory }: Settings): Buffer {
  if (encryptionKey !== undefined) return encryptionKey;
  const file = encryptionKeyFile(dataDirectory);
  const text = keptSecret(file, () => randomBytes(32).toString("base64"));
  return parseKey(text, file);
}
