// The revisions of single objects. Nothing here reads the rest of the state, or the versions that left an object alone.
import { Refusal } from "../refusal.js";
import { digestKey, type ObjectRow, objectColumns, openObject } from "./revision-codec.js";
import { current } from "./revision-writes.js";
import { type Db, oneRow, rows } from "./store.js";

/** What a revision's row says without being decrypted. It is part of the versions from `from` up to, but not including, `to`. */
export interface RevisionFacts {
  readonly key: string;
  readonly from: number;
  readonly to: number;
  readonly type: string;
  readonly managed: boolean;
  /** A digest in hex, as `contentDigest` is. Null for an object with no id, or a sensitive one. */
  readonly idDigest: string | null;
  readonly contentDigest: string;
  readonly bytes: number;
}

const factColumns = `key, from_version as "from", to_version as "to", type, managed, encode(id_digest, 'hex') as "idDigest",
  encode(content_digest, 'hex') as "contentDigest", octet_length(content) as bytes`;

/** Those under `key` that began in `version` or before, newest first. */
export function listRevisions(
  db: Db,
  stateId: string,
  key: string,
  version: number,
  limit: number,
): Promise<RevisionFacts[]> {
  const ofObject = `select ${factColumns} from state_revisions
    where state_id = $1 and key_digest = $2 and from_version <= $3 and type is not null`;
  // One index has the current revision, and another the rest.
  return rows<RevisionFacts>(
    db,
    `(${ofObject} and to_version = ${current})
     union all (${ofObject} and to_version < ${current} order by from_version desc limit $4)
     order by "from" desc limit $4`,
    [stateId, digestKey(key), version, limit],
  );
}

/** The revisions with the type and the id of `like` that `version` began or ended. */
export function listAlikeRevisions(
  db: Db,
  stateId: string,
  version: number,
  like: RevisionFacts,
  limit: number,
): Promise<RevisionFacts[]> {
  const [sameId, id] = like.idDigest === null ? ["is null", []] : ["= decode($6, 'hex')", [like.idDigest]];
  return rows<RevisionFacts>(
    db,
    `select ${factColumns} from state_revisions
     where state_id = $1 and to_version >= $2 and $2 in (from_version, to_version)
       and type = $3 and managed = $4 and id_digest ${sameId} limit $5`,
    [stateId, version, like.type, like.managed, limit, ...id],
  );
}

/** The JSON of each revision's object, in the same order. */
export async function readRevisions(db: Db, stateId: string, revisions: readonly RevisionFacts[]): Promise<Buffer[]> {
  // An apply may have replaced a revision since it was listed, so it is looked for by the version that began it.
  const ofRevision = `select ${objectColumns} from state_revisions
    where state_id = $1 and key_digest = decode(digest, 'hex') and from_version = version`;
  const found = await rows<ObjectRow>(
    db,
    `select found.* from unnest($2::text[], $3::integer[]) with ordinality as given (digest, version, position),
       lateral (${ofRevision} and to_version = ${current} union all ${ofRevision} and to_version < ${current}) as found
     order by position`,
    [stateId, revisions.map(({ key }) => digestKey(key).toString("hex")), revisions.map(({ from }) => from)],
  );
  if (found.length < revisions.length) throw new Refusal("workspace_not_found", "The workspace has just been deleted.");
  return found.map((row) => openObject(db.keyring, row));
}

/** The keys of the objects in `version` whose own start with `prefix`. */
export async function keysStartingWith(
  db: Db,
  stateId: string,
  version: number,
  prefix: string,
  limit: number,
): Promise<string[]> {
  const { keys } = await oneRow<{ keys: string[] }>(
    db,
    `select array(
       select key from state_revisions
       where state_id = $1 and to_version > $2 and from_version <= $2 and starts_with(key, $3) order by key limit $4
     ) as keys`,
    [stateId, version, prefix, limit],
  );
  return keys;
}

/** What the apply that made `version` set out to do at an address. Empty once retention has removed its journal. */
export async function journaledActions(db: Db, stateId: string, version: number, address: string): Promise<string[]> {
  const found = await rows<{ action: string }>(
    db,
    `select action from run_operations
     where run_id = (select run_id from state_versions where state_id = $1 and version = $2)
       and address = $3 and deposed is null`,
    [stateId, version, address],
  );
  return found.map(({ action }) => action);
}
