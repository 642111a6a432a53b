import { type ProcessSettings, readProcessSettings } from "../agent/settings.js";
import { readInteger, readIntegers, readText, SettingError, type Variables } from "../base/setting-reader.js";
import { defaultOutputBytes } from "../protocol/event-bounds.js";
import { defaultProviderLogBytes } from "../protocol/provider-log.js";
import { readSignInSettings, type SignInSettings } from "./access/sign-in-settings.js";
import { readCorsOrigins, readWebhookHosts } from "./origins.js";
import { type PolicySettings, readPolicySettings } from "./policies/settings.js";
import { type CheckSettings, readCheckSettings } from "./runs/checks/settings.js";
import { longestTokenSeconds } from "./store/signing-keys.js";
import { readTrustedProxies } from "./trusted-proxies.js";

const megabyte = 1024 * 1024;
const defaultRetrySeconds = [5, 60, 300, 1800, 7200, 18_000, 36_000, 36_000];

export interface Settings extends ProcessSettings {
  /** Where others reach the API, without a slash at the end. It names the issuer of identity tokens. */
  readonly publicUrl: string;
  /** Otherwise `publicUrl` is only where this process listens. */
  readonly hasPublicUrl: boolean;
  /** Undefined if people cannot sign in. */
  readonly signIn: SignInSettings | undefined;
  /** Those of one person that have not ended. */
  readonly maxPersonalTokens: number;
  /** How long the token lasts that a CI job gets for its identity token. */
  readonly jobTokenSeconds: number;
  /** For each source address, in each process. */
  readonly maxExchangesPerMinute: number;
  /** For the issuer of a trust to give its keys. */
  readonly issuerTimeoutSeconds: number;
  /** The addresses and ranges whose forwarded headers are believed. */
  readonly trustedProxies: readonly string[];
  readonly identityTokenSeconds: number;
  /** Without one, the database is embedded. */
  readonly databaseUrl: string | undefined;
  readonly databaseConnections: number;
  /** Without one, the queue lives in the database. */
  readonly redisUrl: string | undefined;
  readonly adminToken: string | undefined;
  readonly encryptionKey: Buffer | undefined;
  /** The key before a rotation: what it protects is moved under `encryptionKey` at the start. */
  readonly previousEncryptionKey: Buffer | undefined;
  readonly leaseSeconds: number;
  readonly maxUploadBytes: number;
  readonly maxRequestBytes: number;
  /** As `countJsonValues` counts them. */
  readonly maxRequestValues: number;
  readonly maxStateValues: number;
  /** Of PBKDF2, for one import of an encrypted state. */
  readonly maxPassphraseIterations: number;
  /** For all the bodies that this process holds at once. */
  readonly maxBodiesBytes: number;
  readonly requestTimeoutSeconds: number;
  /** For all the variables of one workspace or variable set. */
  readonly maxVariablesBytes: number;
  /** For the sensitive ones among them. */
  readonly maxSecretsBytes: number;
  readonly maxRunOptionsBytes: number;
  /** For each process that checks an uploaded bundle or an expression. */
  readonly inspectionMemoryMegabytes: number;
  /** How much of its provisioners' output a run keeps. */
  readonly maxOutputBytes: number;
  readonly maxProviderLogBytes: number;
  /** For the diffs in one review. */
  readonly maxReviewBytes: number;
  /** For each token, in each process. */
  readonly maxRequestsPerMinute: number;
  /** Of the large replies that clients have yet to read, in each process. */
  readonly maxUnreadReplyBytes: number;
  /** How long a client may take nothing of its reply. */
  readonly replyStallSeconds: number;
  /** How long a request may wait for a thread that decodes large plans and states. */
  readonly decodeWaitSeconds: number;
  /** How long a stock CLI's write of its state may wait for room for its body, and again for a thread. */
  readonly stateSaveWaitSeconds: number;
  /** 0 keeps everything. */
  readonly retentionDays: number;
  /** The origins whose pages may call the API. */
  readonly corsOrigins: readonly string[];
  /** The origins that webhooks and outside checks may be sent to. */
  readonly webhookHosts: readonly string[];
  readonly webhookTimeoutSeconds: number;
  /** The pause after each failed attempt. A delivery that has used them all has failed. */
  readonly webhookRetrySeconds: readonly number[];
  /** How many scheduled checks may be unfinished at once, in the whole service. */
  readonly maxDriftChecks: number;
  readonly policies: PolicySettings;
  readonly checks: CheckSettings;
}

/** Throws SettingError. */
export function readSettings(env: Variables = process.env): Settings {
  const ofProcess = readProcessSettings(env);
  const { host, port, runner } = ofProcess;
  const longestPhase = Math.min(runner.timeoutSeconds + runner.cancelGraceSeconds, longestTokenSeconds);
  const uploadMegabytes = readInteger(env, "PLINTH_MAX_UPLOAD_MB", 256);
  const requestMegabytes = readInteger(env, "PLINTH_MAX_REQUEST_MB", 32);
  // A form holds both. One token gets half of the budget, and the next half of the rest.
  const largestBody = uploadMegabytes + requestMegabytes;
  const publicUrl = readPublicUrl(env) ?? `http://${host.includes(":") ? `[${host}]` : host}:${port}`;
  const settings: Settings = {
    ...ofProcess,
    publicUrl,
    signIn: readSignInSettings(env, publicUrl),
    maxPersonalTokens: readInteger(env, "PLINTH_MAX_PERSONAL_TOKENS", 100),
    hasPublicUrl: readPublicUrl(env) !== undefined,
    jobTokenSeconds: readInteger(env, "PLINTH_JOB_TOKEN_SECONDS", 3600, 1, 43_200),
    maxExchangesPerMinute: readInteger(env, "PLINTH_MAX_EXCHANGES_PER_MINUTE", 600),
    issuerTimeoutSeconds: readInteger(env, "PLINTH_ISSUER_TIMEOUT_SECONDS", 10, 1, 300),
    trustedProxies: readTrustedProxies(env),
    identityTokenSeconds: readInteger(env, "PLINTH_IDENTITY_TOKEN_SECONDS", longestPhase, 60, longestTokenSeconds),
    databaseUrl: readUrl(env, "DATABASE_URL", ["postgres", "postgresql"]),
    databaseConnections: readInteger(env, "PLINTH_DATABASE_CONNECTIONS", 10, 2),
    redisUrl: readUrl(env, "REDIS_URL", ["redis", "rediss", "redis+sentinel", "rediss+sentinel"]),
    adminToken: readText(env, "PLINTH_ADMIN_TOKEN"),
    encryptionKey: readKey(env, "PLINTH_ENCRYPTION_KEY"),
    previousEncryptionKey: readKey(env, "PLINTH_PREVIOUS_ENCRYPTION_KEY"),
    leaseSeconds: readInteger(env, "PLINTH_LEASE_SECONDS", 30),
    maxUploadBytes: uploadMegabytes * megabyte,
    maxRequestBytes: requestMegabytes * megabyte,
    maxRequestValues: readInteger(env, "PLINTH_MAX_REQUEST_VALUES", 1_000_000),
    maxStateValues: readInteger(env, "PLINTH_MAX_STATE_VALUES", 6_000_000),
    maxPassphraseIterations: readInteger(env, "PLINTH_MAX_PASSPHRASE_ITERATIONS", 5_000_000),
    maxBodiesBytes: readInteger(env, "PLINTH_MAX_BODIES_MB", 4 * largestBody, 2 * largestBody) * megabyte,
    requestTimeoutSeconds: readInteger(env, "PLINTH_REQUEST_TIMEOUT_SECONDS", 60, 1, 86_400),
    maxVariablesBytes: readInteger(env, "PLINTH_MAX_VARIABLES_MB", 32) * megabyte,
    maxRunOptionsBytes: readInteger(env, "PLINTH_MAX_RUN_OPTIONS_KB", 256) * 1024,
    maxSecretsBytes: readInteger(env, "PLINTH_MAX_SECRETS_KB", 1024) * 1024,
    inspectionMemoryMegabytes: readInteger(env, "PLINTH_INSPECTION_MEMORY_MB", 512, 32),
    maxOutputBytes: readInteger(env, "PLINTH_MAX_OUTPUT_MB", defaultOutputBytes / megabyte, 1, 64) * megabyte,
    maxProviderLogBytes:
      readInteger(env, "PLINTH_MAX_PROVIDER_LOG_MB", defaultProviderLogBytes / megabyte, 1, 256) * megabyte,
    maxReviewBytes: readInteger(env, "PLINTH_MAX_REVIEW_KB", 4096, 1, 65_536) * 1024,
    maxRequestsPerMinute: readInteger(env, "PLINTH_MAX_REQUESTS_PER_MINUTE", 3_000_000),
    maxUnreadReplyBytes: readInteger(env, "PLINTH_MAX_UNREAD_REPLIES_MB", 4096) * megabyte,
    replyStallSeconds: readInteger(env, "PLINTH_REPLY_STALL_SECONDS", 60),
    decodeWaitSeconds: readInteger(env, "PLINTH_DECODE_WAIT_SECONDS", 30, 1, 3600),
    stateSaveWaitSeconds: readInteger(env, "PLINTH_STATE_SAVE_WAIT_SECONDS", 600, 1, 86_400),
    retentionDays: readInteger(env, "PLINTH_RETENTION_DAYS", 90, 0, 36_500),
    corsOrigins: readCorsOrigins(env),
    webhookHosts: readWebhookHosts(env),
    webhookTimeoutSeconds: readInteger(env, "PLINTH_WEBHOOK_TIMEOUT_SECONDS", 15, 1, 300),
    webhookRetrySeconds: readIntegers(env, "PLINTH_WEBHOOK_RETRY_SECONDS", 1, 604_800) ?? defaultRetrySeconds,
    maxDriftChecks: readInteger(env, "PLINTH_MAX_DRIFT_CHECKS", 2, 0, 10_000),
    policies: readPolicySettings(env),
    checks: readCheckSettings(env),
  };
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

/** By the name of the setting, in its unit. */
export function limitsOf({ runner, ...settings }: Settings): Record<string, number> {
  return {
    PLINTH_MAX_UPLOAD_MB: settings.maxUploadBytes / megabyte,
    PLINTH_MAX_REQUEST_MB: settings.maxRequestBytes / megabyte,
    PLINTH_MAX_REQUEST_VALUES: settings.maxRequestValues,
    PLINTH_MAX_STATE_VALUES: settings.maxStateValues,
    PLINTH_MAX_PASSPHRASE_ITERATIONS: settings.maxPassphraseIterations,
    PLINTH_MAX_BODIES_MB: settings.maxBodiesBytes / megabyte,
    PLINTH_REQUEST_TIMEOUT_SECONDS: settings.requestTimeoutSeconds,
    PLINTH_MAX_VARIABLES_MB: settings.maxVariablesBytes / megabyte,
    PLINTH_MAX_RUN_OPTIONS_KB: settings.maxRunOptionsBytes / 1024,
    PLINTH_MAX_SECRETS_KB: settings.maxSecretsBytes / 1024,
    PLINTH_INSPECTION_MEMORY_MB: settings.inspectionMemoryMegabytes,
    PLINTH_MAX_REQUESTS_PER_MINUTE: settings.maxRequestsPerMinute,
    PLINTH_MAX_OUTPUT_MB: settings.maxOutputBytes / megabyte,
    PLINTH_MAX_PROVIDER_LOG_MB: settings.maxProviderLogBytes / megabyte,
    PLINTH_MAX_REVIEW_KB: settings.maxReviewBytes / 1024,
    PLINTH_MAX_UNREAD_REPLIES_MB: settings.maxUnreadReplyBytes / megabyte,
    PLINTH_REPLY_STALL_SECONDS: settings.replyStallSeconds,
    PLINTH_DECODE_WAIT_SECONDS: settings.decodeWaitSeconds,
    PLINTH_STATE_SAVE_WAIT_SECONDS: settings.stateSaveWaitSeconds,
    PLINTH_MAX_PERSONAL_TOKENS: settings.maxPersonalTokens,
    PLINTH_MAX_EXCHANGES_PER_MINUTE: settings.maxExchangesPerMinute,
    PLINTH_ISSUER_TIMEOUT_SECONDS: settings.issuerTimeoutSeconds,
    PLINTH_POLICY_TIMEOUT_SECONDS: settings.policies.timeoutSeconds,
    PLINTH_POLICY_MEMORY_MB: settings.policies.memoryMegabytes,
    PLINTH_POLICY_OUTPUT_MB: settings.policies.outputMegabytes,
    PLINTH_POLICY_PROCESSES: settings.policies.processes,
    PLINTH_CHECK_REQUEST_SECONDS: settings.checks.requestSeconds,
    PLINTH_CHECK_TIMEOUT_SECONDS: settings.checks.timeoutSeconds,
    PLINTH_CHECK_MAX_SECONDS: settings.checks.maxSeconds,
    PLINTH_MAX_UNPACKED_MB: runner.sources.limits.unpackedBytes / megabyte,
    PLINTH_MAX_BUNDLE_FILES: runner.sources.limits.files,
    PLINTH_MAX_NESTING: runner.engineLimits.nesting,
    PLINTH_MAX_MODULE_DEPTH: runner.engineLimits.moduleDepth,
    PLINTH_MAX_MODULE_CALLS: runner.engineLimits.moduleCalls,
    PLINTH_MAX_QUERY_RESULTS: runner.engineLimits.queryResults,
    PLINTH_MAX_INSTANCES: runner.engineLimits.instances,
    PLINTH_RUN_TIMEOUT_SECONDS: runner.timeoutSeconds,
    PLINTH_PLAN_CANCEL_SECONDS: runner.planCancelSeconds,
    PLINTH_RUN_MEMORY_MB: runner.memoryMegabytes,
    PLINTH_MAX_CACHE_MB: runner.sources.cacheBytes / megabyte,
  };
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

function readPublicUrl(env: Variables): string | undefined {
  const text = readUrl(env, "PLINTH_PUBLIC_URL", ["https", "http"]);
  if (text !== undefined && (!URL.canParse(text) || /[?#@]/.test(text))) {
    throw new SettingError("PLINTH_PUBLIC_URL must be a URL without a user, a query or a fragment.");
  }
  return text?.replace(/\/+$/, "");
}

function readUrl(env: Variables, name: string, schemes: readonly string[]): string | undefined {
  const text = readText(env, name);
  if (text !== undefined && !schemes.some((scheme) => text.startsWith(`${scheme}://`))) {
    throw new SettingError(`${name} must start with ${schemes.map((scheme) => `${scheme}://`).join(" or ")}.`);
  }
  return text;
}
