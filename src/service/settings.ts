import { resolve } from "node:path";
import { type RunnerSettings, readRunnerSettings } from "../runner/settings.js";
import { readChoice, readInteger, readText, SettingError, type Variables } from "../sources/setting-reader.js";

const logLevels = ["trace", "debug", "info", "warn", "error", "silent"] as const;
const megabyte = 1024 * 1024;

export interface Settings {
  readonly host: string;
  /** 0 takes any free port. */
  readonly port: number;
  /** Without one, the database is embedded. */
  readonly databaseUrl: string | undefined;
  readonly databaseConnections: number;
  /** Without one, the queue lives in the database. */
  readonly redisUrl: string | undefined;
  readonly dataDirectory: string;
  readonly adminToken: string | undefined;
  readonly encryptionKey: Buffer | undefined;
  /** The key before a rotation: what it protects is moved under `encryptionKey` at the start. */
  readonly previousEncryptionKey: Buffer | undefined;
  /** How many runs this process works on at once. */
  readonly workers: number;
  readonly leaseSeconds: number;
  readonly maxUploadBytes: number;
  readonly maxRequestBytes: number;
  readonly logLevel: (typeof logLevels)[number];
  readonly runner: RunnerSettings;
}

/** Throws SettingError. */
export function readSettings(env: Variables = process.env): Settings {
  const dataDirectory = resolve(readText(env, "PLINTH_DATA_DIR") ?? ".plinth");
  const settings: Settings = {
    host: readText(env, "HOST") ?? "127.0.0.1",
    port: readInteger(env, "PORT", 8080, 0),
    databaseUrl: readUrl(env, "DATABASE_URL", ["postgres", "postgresql"]),
    databaseConnections: readInteger(env, "PLINTH_DATABASE_CONNECTIONS", 10, 2),
    redisUrl: readUrl(env, "REDIS_URL", ["redis", "rediss"]),
    dataDirectory,
    adminToken: readText(env, "PLINTH_ADMIN_TOKEN"),
    encryptionKey: readKey(env, "PLINTH_ENCRYPTION_KEY"),
    previousEncryptionKey: readKey(env, "PLINTH_PREVIOUS_ENCRYPTION_KEY"),
    workers: readInteger(env, "PLINTH_WORKERS", 4, 0),
    leaseSeconds: readInteger(env, "PLINTH_LEASE_SECONDS", 30),
    maxUploadBytes: readInteger(env, "PLINTH_MAX_UPLOAD_MB", 256) * megabyte,
    maxRequestBytes: readInteger(env, "PLINTH_MAX_REQUEST_MB", 32) * megabyte,
    logLevel: readChoice(env, "PLINTH_LOG_LEVEL", logLevels) ?? "info",
    runner: readRunnerSettings(env, dataDirectory),
  };
  if (settings.port > 65535) throw new SettingError(`PORT must be at most 65535, not ${settings.port}.`);
  if (settings.adminToken !== undefined && !/^[!-~]+$/.test(settings.adminToken)) {
    throw new SettingError("PLINTH_ADMIN_TOKEN must be printable ASCII without spaces.");
  }
  if (settings.databaseUrl !== undefined && settings.encryptionKey === undefined) {
    throw new SettingError(
      "PLINTH_ENCRYPTION_KEY is required with DATABASE_URL. Make one with `openssl rand -base64 32`, and keep it safe.",
    );
  }
  return settings;
}

/** `origin` names the setting or file in the error. */
export function parseKey(text: string, origin: string): Buffer {
  if (!/^[\w+/-]{43}=?$/.test(text)) {
    throw new SettingError(`${origin} must be 32 bytes in base64, as \`openssl rand -base64 32\` prints them.`);
  }
  return Buffer.from(text, "base64");
}

function readKey(env: Variables, name: string): Buffer | undefined {
  const text = readText(env, name);
  return text === undefined ? undefined : parseKey(text, name);
}

function readUrl(env: Variables, name: string, schemes: readonly string[]): string | undefined {
  const text = readText(env, name);
  if (text !== undefined && !schemes.some((scheme) => text.startsWith(`${scheme}://`))) {
    throw new SettingError(`${name} must start with ${schemes.map((scheme) => `${scheme}://`).join(" or ")}.`);
  }
  return text;
}
