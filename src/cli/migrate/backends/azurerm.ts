import { RestError } from "@azure/storage-blob";
import { DEFAULT_WORKSPACE } from "../../../providers/backends/kinds.js";
import { blobName, readFromAzure, withContainer } from "../../../providers/builtin/remote-state/azure-read.js";
import { readStateBytes } from "../../../providers/builtin/remote-state/state-outputs.js";
import { lockedError, namesBetween, newLock, type OldBackend, thenUnlock } from "./old-backend.js";

const UNTIL_RELEASED = -1;

export const oldBackend: OldBackend = {
  list: (request) =>
    withContainer(request, async (container) => {
      const prefix = `${request.config.string("key")}env:`;
      const blobs: string[] = [];
      for await (const { name } of container.listBlobsFlat({ prefix })) blobs.push(name);
      return [DEFAULT_WORKSPACE, ...namesBetween(blobs, prefix, "")];
    }),

  read: (request) => readFromAzure(request, readStateBytes),

  /** The lock is a lease on the blob, with its description in the blob's metadata. */
  update: (request, update) =>
    withContainer(request, async (container) => {
      const blob = container.getBlockBlobClient(blobName(request));
      const blobHTTPHeaders = { blobContentType: "application/json" };
      if (!(await blob.exists())) {
        // There is nothing to lease. The condition refuses the write if a CLI has made the blob meanwhile.
        const next = await update(undefined);
        if (next)
          await blob.upload(next.bytes, next.bytes.length, { blobHTTPHeaders, conditions: { ifNoneMatch: "*" } });
        return;
      }
      const lock = newLock(`${container.containerName}/${blob.name}`);
      const lease = blob.getBlobLeaseClient(lock.id);
      await lease.acquireLease(UNTIL_RELEASED).catch((error: unknown) => {
        throw error instanceof RestError && error.statusCode === 409 ? lockedError(`a lease on ${blob.name}`) : error;
      });
      const conditions = { leaseId: lock.id };
      const write = async (): Promise<void> => {
        const { terraformlockid: _stale, ...metadata } = (await blob.getProperties()).metadata ?? {};
        await blob.setMetadata(
          { ...metadata, terraformlockid: Buffer.from(lock.json).toString("base64") },
          { conditions },
        );
        try {
          const next = await update(await readFromAzure(request, readStateBytes));
          if (!next) return;
          const snapshots = request.config.bool("snapshot") ?? request.options.env.ARM_SNAPSHOT === "true";
          if (snapshots) await blob.createSnapshot({ conditions });
          await blob.upload(next.bytes, next.bytes.length, { blobHTTPHeaders, metadata, conditions });
        } finally {
          await blob.setMetadata(metadata, { conditions });
        }
      };
      await thenUnlock(lock.id, write, () => lease.releaseLease());
    }),
};
