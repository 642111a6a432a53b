import { existsSync } from "node:fs";
import { join } from "node:path";
import type { HttpClient } from "../../../base/http-client.js";
import { DEFAULT_WORKSPACE } from "../../../providers/backends/kinds.js";
import type { BackendRequest } from "../../../providers/builtin/remote-state/backend.js";
import { openCloudClient } from "../../../providers/builtin/remote-state/cloud-client.js";
import {
  bucketUrl,
  encryptionHeaders,
  objectName,
  readFromGcs,
} from "../../../providers/builtin/remote-state/gcs-read.js";
import { googleHeaders } from "../../../providers/builtin/remote-state/google-credentials.js";
import { readStateBytes } from "../../../providers/builtin/remote-state/state-outputs.js";
import { lockedError, namesBetween, newLock, type OldBackend, thenUnlock } from "./old-backend.js";
import { type Answer, exchange, jsonOf } from "./requests.js";

const EXISTS_ALREADY = 412;

interface Page {
  readonly items: readonly { readonly name: string }[];
  readonly nextPageToken: string;
}

export const oldBackend: OldBackend = {
  list: (request) =>
    withBucket(request, "read_only", async (http, headers) => {
      const prefix = objectName(request, "/");
      const names = [DEFAULT_WORKSPACE];
      const query = new URLSearchParams({ prefix, delimiter: "/" });
      for (;;) {
        const answer = await exchange(http, "list the states", { url: bucketUrl(request, `?${query}`), headers });
        const { items = [], nextPageToken } = jsonOf<Page>(answer, "the bucket's objects");
        const objects = items.map(({ name }) => name);
        names.push(...namesBetween(objects, prefix, ".tfstate"));
        if (!nextPageToken) return names;
        query.set("pageToken", nextPageToken);
      }
    }),

  read,

  update: (request, update) =>
    withBucket(request, "read_write", async (http, headers) => {
      const upload = (query: Record<string, string>, body: Buffer | string, more = {}): Promise<Answer> => {
        const url = bucketUrl(request, `?uploadType=media&${new URLSearchParams(query)}`, "/upload/storage/v1");
        const sent = {
          url,
          method: "POST",
          headers: { ...headers, ...more, "content-type": "application/json" },
          body,
        };
        return exchange(http, `store ${query.name}`, sent, query.ifGenerationMatch ? [EXISTS_ALREADY] : []);
      };
      const name = objectName(request, `${request.workspace}.tflock`);
      const locking = await upload({ name, ifGenerationMatch: "0" }, newLock(name).json);
      if (locking.status === EXISTS_ALREADY) throw lockedError(`the object ${name}`);
      // For the CLIs, the lock's id is the generation of its object.
      const { generation = "" } = jsonOf<{ generation: string }>(locking, "the lock");
      const write = async (): Promise<void> => {
        const next = await update(await read(request));
        const kmsKeyName =
          request.config.setting("kms_encryption_key") ?? request.options.env.GOOGLE_KMS_ENCRYPTION_KEY;
        const query = { name: objectName(request, `${request.workspace}.tfstate`), ...(kmsKeyName && { kmsKeyName }) };
        if (next) await upload(query, next.bytes, await encryptionHeaders(request));
      };
      const url = bucketUrl(request, `/${encodeURIComponent(name)}?ifGenerationMatch=${generation}`);
      await thenUnlock(generation, write, () => exchange(http, "unlock the state", { url, method: "DELETE", headers }));
    }),
};

function read(request: BackendRequest): Promise<Buffer | undefined> {
  return readFromGcs(withLogin(request), readStateBytes);
}

async function withBucket<Result>(
  request: BackendRequest,
  access: "read_only" | "read_write",
  use: (http: HttpClient, headers: Record<string, string>) => Promise<Result>,
): Promise<Result> {
  const http = await openCloudClient(request);
  try {
    return await use(http, await googleHeaders(withLogin(request), http, access));
  } finally {
    await http.close();
  }
}

/** Unlike a run, this command acts for whoever has run `gcloud auth application-default login` on this machine. */
function withLogin(request: BackendRequest): BackendRequest {
  const { env } = request.options;
  const folder = env.CLOUDSDK_CONFIG ?? join(env.APPDATA ?? join(env.HOME ?? "/", ".config"), "gcloud");
  const file = join(folder, "application_default_credentials.json");
  if (!existsSync(file)) return request;
  return { ...request, options: { ...request.options, env: { GOOGLE_APPLICATION_CREDENTIALS: file, ...env } } };
}
