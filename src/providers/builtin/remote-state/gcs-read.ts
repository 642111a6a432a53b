// Google's storage library cannot be given an HTTP client, and takes its proxy and credentials from this process. So
// only the tokens come from a library of Google's, and the one request for the object is made here.
import { createHash } from "node:crypto";
import { posix } from "node:path";
import { HttpError, StatusError } from "../../../base/http-error.js";
import { withRetries } from "../../../base/http-retry.js";
import {
  type BackendRequest,
  CLOUD_RETRIES,
  envSetting,
  invalidConfig,
  readFileOrText,
  unreadableState,
} from "./backend.js";
import { openCloudClient } from "./cloud-client.js";
import { gcsEnvironmentEndpoint } from "./gcs.js";
import { googleHeaders } from "./google-credentials.js";
import type { StateReader } from "./state-outputs.js";

export async function readFromGcs<Result>(
  request: BackendRequest,
  read: StateReader<Result>,
): Promise<Result | undefined> {
  const { signal } = request;
  const url = bucketUrl(
    request,
    `/${encodeURIComponent(objectName(request, `${request.workspace}.tfstate`))}?alt=media`,
  );
  const http = await openCloudClient(request);
  try {
    const headers = { ...(await encryptionHeaders(request)), ...(await googleHeaders(request, http)) };
    return await withRetries(CLOUD_RETRIES, signal, async () => {
      const response = await http.send({ url, headers, signal });
      if (response.status === 200) return read(response.body);
      response.discard();
      if (response.status === 404) return undefined;
      throw new StatusError(response);
    });
  } catch (error) {
    if (error instanceof StatusError) {
      const advice = error.status === 400 ? ' If the state has an "encryption_key", give that one.' : "";
      throw unreadableState(`Cloud Storage answered with HTTP status ${error.status}.${advice}`);
    }
    throw error instanceof HttpError ? unreadableState(`The request failed: ${error.message}.`) : error;
  } finally {
    await http.close();
  }
}

export function objectName({ config }: BackendRequest, file: string): string {
  return posix.join(config.string("prefix") ?? "", file).replace(/^\//, "");
}

/** The address of the bucket's objects, followed by `rest`. */
export function bucketUrl({ config, options }: BackendRequest, rest: string, api = "/storage/v1"): URL {
  const endpoint =
    config.setting("storage_custom_endpoint") ?? gcsEnvironmentEndpoint(options) ?? "https://storage.googleapis.com";
  if (!/^https?:\/\//.test(endpoint) || !URL.canParse(endpoint)) {
    throw invalidConfig('"storage_custom_endpoint" must be an HTTP or HTTPS URL.');
  }
  const bucket = encodeURIComponent(config.string("bucket") ?? "");
  // An endpoint is written with the API's path, as `/storage/v1/` or `/storage/v1/b`.
  return new URL(`${api}/b/${bucket}/o${rest}`, endpoint);
}

export async function encryptionHeaders(request: BackendRequest): Promise<Record<string, string>> {
  const given = request.config.setting("encryption_key") ?? envSetting(request, "GOOGLE_ENCRYPTION_KEY");
  if (given === undefined) return {};
  const key = Buffer.from(await readFileOrText(given, request), "base64");
  if (key.length !== 32) throw invalidConfig('"encryption_key" must be 32 bytes in base64.');
  return {
    "x-goog-encryption-algorithm": "AES256",
    "x-goog-encryption-key": key.toString("base64"),
    "x-goog-encryption-key-sha256": createHash("sha256").update(key).digest("base64"),
  };
}
