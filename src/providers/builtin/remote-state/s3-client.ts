import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { posix } from "node:path";
import type { Readable } from "node:stream";
import { GetObjectCommand, NoSuchKey, S3Client } from "@aws-sdk/client-s3";
import { awsRequestHandler } from "../../../base/aws-request-handler.js";
import { HttpClient } from "../../../base/http-client.js";
import { HttpError } from "../../../base/http-error.js";
import { withRetries } from "../../../base/http-retry.js";
import { DEFAULT_WORKSPACE } from "../../backends/kinds.js";
import { localPath } from "../../run-context.js";
import { awsCredentials, type ClientSettings, sharedFiles } from "./aws-credentials.js";
import { environmentEndpoint } from "./aws-endpoint.js";
import { type BackendRequest, envSetting, invalidConfig, proxiesOf, unreadableState } from "./backend.js";
import type { StateReader } from "./state-outputs.js";

/** What a client of any AWS service needs, but for its endpoint. */
export type AwsAccess = ClientSettings & { readonly credentials: ReturnType<typeof awsCredentials> };

export async function withS3<Result>(
  request: BackendRequest,
  use: (client: S3Client, access: AwsAccess) => Promise<Result>,
): Promise<Result> {
  const { config } = request;
  const http = await openHttpClient(request);
  try {
    const shared = clientSettings(request, http);
    const access = {
      ...shared,
      ...sharedFiles(request),
      credentials: awsCredentials(request, {
        ...shared,
        region: config.setting("sts_region") ?? shared.region,
        endpoint: endpointOf(request, "sts", "sts_endpoint"),
      }),
    };
    const checksums = config.bool("skip_s3_checksum") ? "WHEN_REQUIRED" : "WHEN_SUPPORTED";
    const client = new S3Client({
      ...access,
      endpoint: endpointOf(request, "s3", "endpoint"),
      forcePathStyle: config.bool("use_path_style") ?? config.bool("force_path_style"),
      requestChecksumCalculation: checksums,
      responseChecksumValidation: checksums,
      // Our HTTP client refuses this header.
      expectContinueHeader: false,
    });
    return await use(client, access);
  } finally {
    await http.close();
  }
}

export function readFromS3<Result>(request: BackendRequest, read: StateReader<Result>): Promise<Result | undefined> {
  const { signal } = request;
  const policy = { retries: attemptsOf(request) - 1, firstWaitMs: 250, longestWaitMs: 20_000 };
  return withS3(request, (client) =>
    withRetries(policy, signal, async () => {
      const { Body } = await client.send(new GetObjectCommand(stateObject(request)), { abortSignal: signal });
      return read(Body as Readable);
    }),
  ).catch((error: unknown) => {
    if (error instanceof NoSuchKey) return undefined;
    throw error instanceof HttpError ? unreadableState(`The download failed: ${error.message}.`) : error;
  });
}

/** The part of a command that names the state, and opens it if it has a key of the customer's. */
export function stateObject(request: BackendRequest): {
  Bucket: string;
  Key: string;
  SSECustomerKey?: string;
} {
  const { config, workspace } = request;
  const key = config.string("key") ?? "";
  const customerKey = config.setting("sse_customer_key") ?? envSetting(request, "AWS_SSE_CUSTOMER_KEY");
  return {
    Bucket: config.string("bucket") ?? "",
    Key: workspace === DEFAULT_WORKSPACE ? key : posix.join(workspaceKeyPrefix(request), workspace, key),
    ...(customerKey !== undefined && {
      SSECustomerAlgorithm: "AES256",
      SSECustomerKey: customerKey,
      SSECustomerKeyMD5: createHash("md5").update(customerKey, "base64").digest("base64"),
    }),
  };
}

export function workspaceKeyPrefix({ config }: BackendRequest): string {
  return config.string("workspace_key_prefix") ?? "env:";
}

function attemptsOf({ config }: BackendRequest): number {
  return config.integer("max_retries") || 5;
}

async function openHttpClient(request: BackendRequest): Promise<HttpClient> {
  const { config, options } = request;
  const env = { ...options.env };
  // Each of these arguments takes the place of the variable of its name.
  for (const name of ["http_proxy", "https_proxy", "no_proxy"]) {
    const value = config.setting(name);
    if (value !== undefined) Object.assign(env, { [name]: value, [name.toUpperCase()]: "" });
  }
  const bundle = config.setting("custom_ca_bundle") ?? envSetting(request, "AWS_CA_BUNDLE");
  const ca = bundle === undefined ? undefined : await readFile(localPath(bundle, options));
  return new HttpClient({ proxies: proxiesOf(env), tls: { ca, rejectUnauthorized: config.bool("insecure") !== true } });
}

function clientSettings(request: BackendRequest, http: HttpClient): ClientSettings {
  const { config } = request;
  const region = config.setting("region") ?? envSetting(request, "AWS_REGION", "AWS_DEFAULT_REGION");
  if (region === undefined) throw invalidConfig('The "s3" backend needs a "region", or AWS_REGION in the run\'s env.');
  return {
    region,
    defaultsMode: "legacy",
    maxAttempts: attemptsOf(request),
    retryMode: config.setting("retry_mode") ?? "standard",
    useFipsEndpoint: config.bool("use_fips_endpoint") ?? false,
    useDualstackEndpoint: config.bool("use_dualstack_endpoint") ?? false,
    requestHandler: awsRequestHandler(http),
  };
}

export function endpointOf(request: BackendRequest, service: string, olderArgument: string): string | undefined {
  const endpoint =
    request.config.nested("endpoints").setting(service) ??
    request.config.setting(olderArgument) ??
    environmentEndpoint(request.options.env, service);
  return endpoint === undefined || endpoint.includes("://") ? endpoint : `https://${endpoint}`;
}
