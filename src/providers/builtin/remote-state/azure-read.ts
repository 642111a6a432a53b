import type { Readable } from "node:stream";
import { BlobServiceClient, type ContainerClient, RestError } from "@azure/storage-blob";
import { HttpError } from "../../../base/http-error.js";
import { DEFAULT_WORKSPACE } from "../../backends/kinds.js";
import { findCloud } from "./azure-cloud.js";
import { blobAccess } from "./azure-credentials.js";
import { AzureHttp, UNUSED_PROXY } from "./azure-http.js";
import { type BackendRequest, CLOUD_RETRIES, unreadableState } from "./backend.js";
import { openCloudClient } from "./cloud-client.js";
import type { StateReader } from "./state-outputs.js";

export function readFromAzure<Result>(request: BackendRequest, read: StateReader<Result>): Promise<Result | undefined> {
  return withContainer(request, async (container) => {
    try {
      // The library resumes a body that is cut off, if the blob has not changed meanwhile.
      const options = { maxRetryRequests: CLOUD_RETRIES.retries };
      const { readableStreamBody } = await container.getBlobClient(blobName(request)).download(0, undefined, options);
      return await read(readableStreamBody as Readable);
    } catch (error) {
      if (error instanceof RestError && error.code === "BlobNotFound") return undefined;
      throw error;
    }
  });
}

export function blobName({ config, workspace }: BackendRequest): string {
  return `${config.string("key")}${workspace === DEFAULT_WORKSPACE ? "" : `env:${workspace}`}`;
}

/** Turns what Azure's libraries throw into a Refusal. */
export async function withContainer<Result>(
  request: BackendRequest,
  use: (container: ContainerClient) => Promise<Result>,
): Promise<Result> {
  const http = await openCloudClient(request);
  try {
    return await use(await openContainer(request, new AzureHttp(http, request.signal)));
  } catch (error) {
    if (error instanceof HttpError) throw unreadableState(`The request failed: ${error.message}.`);
    if (!(error instanceof RestError)) throw error;
    // Azure's own message can quote the signature.
    const code = error.code ? ` (${error.code})` : "";
    throw unreadableState(`Blob Storage answered with HTTP status ${error.statusCode}${code}.`);
  } finally {
    await http.close();
  }
}

async function openContainer(request: BackendRequest, http: AzureHttp): Promise<ContainerClient> {
  const { config } = request;
  const cloud = await findCloud(request, http);
  const { credential, sasToken = "" } = await blobAccess(request, cloud, http);
  const url = new URL(`https://${config.string("storage_account_name")}.blob.${cloud.storageSuffix}`);
  url.search = sasToken;
  const options = { httpClient: http.forStorage, proxyOptions: UNUSED_PROXY, retryOptions: { maxTries: 1 } };
  return new BlobServiceClient(url.href, credential, options).getContainerClient(config.string("container_name") ?? "");
}
