import { createHash } from "node:crypto";
import { posix } from "node:path";
import {
  DeleteObjectCommand,
  type ObjectCannedACL,
  PutObjectCommand,
  type PutObjectCommandInput,
  paginateListObjectsV2,
  type S3Client,
  S3ServiceException,
} from "@aws-sdk/client-s3";
import { DEFAULT_WORKSPACE } from "../../../providers/backends/kinds.js";
import type { BackendRequest } from "../../../providers/builtin/remote-state/backend.js";
import {
  type AwsAccess,
  endpointOf,
  readFromS3,
  stateObject,
  withS3,
  workspaceKeyPrefix,
} from "../../../providers/builtin/remote-state/s3-client.js";
import { readStateBytes } from "../../../providers/builtin/remote-state/state-outputs.js";
import { lockedError, namesBetween, newLock, type OldBackend, thenUnlock } from "./old-backend.js";

export const oldBackend: OldBackend = {
  list: (request) =>
    withS3(request, async (client) => {
      const { Bucket, Key } = stateObject({ ...request, workspace: DEFAULT_WORKSPACE });
      const prefix = workspaceKeyPrefix(request);
      const Prefix = prefix === "" ? "" : posix.join(prefix, "/");
      const names = [DEFAULT_WORKSPACE];
      for await (const { Contents = [] } of paginateListObjectsV2({ client }, { Bucket, Prefix })) {
        const keys = Contents.flatMap((object) => object.Key ?? []);
        names.push(...namesBetween(keys, Prefix, posix.join("/", Key)));
      }
      return names;
    }),

  read: (request) => readFromS3(request, readStateBytes),

  update: (request, update) =>
    withS3(request, (client, access) =>
      underLockFile(request, client, () =>
        underTableLock(request, access, async () => {
          const current = await readFromS3(request, readStateBytes);
          const next = await update(current);
          if (next)
            await client.send(new PutObjectCommand({ ...objectToPut(request, "state_tags"), Body: next.bytes }));
          return next?.bytes ?? current;
        }),
      ),
    ),
};

function objectToPut(request: BackendRequest, tagsArgument: string): PutObjectCommandInput {
  const { config } = request;
  const object = stateObject(request);
  const SSEKMSKeyId = config.setting("kms_key_id");
  const tags = config.stringEntries(tagsArgument);
  const encrypts = config.bool("encrypt") === true && object.SSECustomerKey === undefined;
  return {
    ...object,
    ContentType: "application/json",
    ACL: config.setting("acl") as ObjectCannedACL | undefined,
    Tagging: tags.length > 0 ? String(new URLSearchParams(tags)) : undefined,
    ...(encrypts && { ServerSideEncryption: SSEKMSKeyId ? "aws:kms" : "AES256", SSEKMSKeyId }),
  };
}

async function underLockFile(request: BackendRequest, client: S3Client, work: () => Promise<void>): Promise<void> {
  if (!request.config.bool("use_lockfile")) return work();
  const object = objectToPut(request, "lock_tags");
  const { Bucket } = object;
  const Key = `${object.Key}.tflock`;
  const lock = newLock(`${Bucket}/${object.Key}`);
  await client.send(new PutObjectCommand({ ...object, Key, Body: lock.json, IfNoneMatch: "*" })).catch((error) => {
    const isTaken = error instanceof S3ServiceException && [409, 412].includes(error.$metadata.httpStatusCode ?? 0);
    throw isTaken ? lockedError(`the object ${Key}`) : error;
  });
  await thenUnlock(lock.id, work, () => client.send(new DeleteObjectCommand({ Bucket, Key })));
}

/**
 * The table also has the MD5 digest of the state, and the CLIs refuse a state that does not match it. `work` gives
 * what the bucket holds afterwards. Its digest is stored even if nothing was pushed, which mends a push that was cut off.
 */
async function underTableLock(
  request: BackendRequest,
  access: AwsAccess,
  work: () => Promise<Buffer | undefined>,
): Promise<void> {
  const TableName = request.config.setting("dynamodb_table");
  if (TableName === undefined) return void (await work());
  const { ConditionalCheckFailedException, DynamoDB } = await import("@aws-sdk/client-dynamodb");
  const table = new DynamoDB({ ...access, endpoint: endpointOf(request, "dynamodb", "dynamodb_endpoint") });
  const { Bucket, Key } = stateObject(request);
  const path = `${Bucket}/${Key}`;
  const lock = newLock(path);
  const Item = { LockID: { S: path }, Info: { S: lock.json } };
  await table.putItem({ TableName, Item, ConditionExpression: "attribute_not_exists(LockID)" }).catch((error) => {
    throw error instanceof ConditionalCheckFailedException ? lockedError(`an item of the table ${TableName}`) : error;
  });
  const workAndDigest = async (): Promise<void> => {
    const held = await work();
    if (!held) return;
    const Digest = { S: createHash("md5").update(held).digest("hex") };
    await table.putItem({ TableName, Item: { LockID: { S: `${path}-md5` }, Digest } });
  };
  await thenUnlock(lock.id, workAndDigest, () => table.deleteItem({ TableName, Key: { LockID: Item.LockID } }));
}
