/**
 * Follows one object back through the versions of a state.
 *
 * Revisions are stored by address, and a move is stored as one address ending and another beginning. So where an
 * address begins, the trail looks for the same object among the addresses that ended in that version:
 *
 *     version    2 ─── 5 ─── 7 ─── 9
 *     t.old      ●─────●─────┤            id i-1      2 added, 5 changed
 *     t.new                  ●─────●───   id i-1      7 moved, 9 changed
 *
 * The same object has the same type and id. Where ids are missing or shared, it must have the same attributes. A guess
 * is never made between two candidates. This needs no record of the move, so it also finds those that a stock CLI made.
 */
import { addressOfKey } from "../../engine/state/address.js";
import type { StoredObject } from "../../engine/state/state.js";
import {
  journaledActions,
  listAlikeRevisions,
  listRevisions,
  type RevisionFacts,
  readRevisions,
} from "../store/object-revisions.js";
import type { Db } from "../store/store.js";

export const objectActions = ["added", "changed", "replaced", "moved", "deposed", "removed"] as const;

/** What one version did to the object. It has `before` unless it added it, and `after` unless it removed it. */
export interface TrailStep {
  readonly version: number;
  readonly action: (typeof objectActions)[number];
  readonly before?: RevisionFacts | undefined;
  readonly after?: RevisionFacts | undefined;
}

/** Where a trail starts: at the object under this key in this version, or at the last one that was there. */
export interface TrailStart {
  readonly key: string;
  readonly version: number;
}

const revisionsPerRead = 64;

// To compare attributes is to decrypt every candidate, on the main thread.
const mostCandidates = 1000;
const mostCandidateBytes = 2 * 1024 * 1024;

/** Newest first. */
export async function* walkTrail(db: Db, stateId: string, start: TrailStart): AsyncGenerator<TrailStep> {
  let { key, version } = start;
  let known: RevisionFacts[] = [];
  for (let isFirst = true; ; isFirst = false) {
    known = known.filter((revision) => revision.key === key && revision.from <= version);
    if (known.length < 2) known = await listRevisions(db, stateId, key, version, revisionsPerRead);
    const [revision, older] = known;
    if (revision === undefined) return;
    if (revision.to <= version) {
      const end = await endOf(db, stateId, revision);
      // An earlier holder of the address that has moved on took its history along.
      if (end.action === "moved" && !isFirst) return;
      yield end;
      version = end.version - 1;
      continue;
    }
    const previous = older?.to === revision.from ? older : undefined;
    // An object that was removed and put back within one version has two rows, and did not change.
    if (previous?.contentDigest !== revision.contentDigest) {
      const step = await beginningOf(db, stateId, revision, previous);
      yield step;
      if (step.action === "added" && previous !== undefined) return;
      key = step.before?.key ?? key;
    }
    version = revision.from - 1;
  }
}

/** How the last revision under a key came to an end. */
export async function endOf(db: Db, stateId: string, before: RevisionFacts): Promise<TrailStep> {
  const after = await findCounterpart(db, stateId, before, before.to);
  return { version: before.to, action: after ? kindOfMove(before, after) : "removed", before, after };
}

/** `previous` was under the same key in the version before. */
async function beginningOf(
  db: Db,
  stateId: string,
  after: RevisionFacts,
  previous: RevisionFacts | undefined,
): Promise<TrailStep> {
  const version = after.from;
  if (previous?.idDigest === after.idDigest) {
    // Many ids are names, which a replacement keeps.
    const actions = await journaledActions(db, stateId, version, after.key);
    const isReplaced = actions.includes("create") && actions.includes("delete");
    return { version, action: isReplaced ? "replaced" : "changed", before: previous, after };
  }
  const origin = await findCounterpart(db, stateId, after, version);
  if (origin !== undefined) return { version, action: kindOfMove(origin, after), before: origin, after };
  if (previous === undefined || (await endOf(db, stateId, previous)).action === "moved") {
    return { version, action: "added", after };
  }
  // An id that has become sensitive has no digest, and a data source's id may change at every read.
  const isReplaced = after.managed && previous.idDigest !== null && after.idDigest !== null;
  return { version, action: isReplaced ? "replaced" : "changed", before: previous, after };
}

function kindOfMove(before: RevisionFacts, after: RevisionFacts): "deposed" | "moved" {
  return addressOfKey(after.key) === before.key ? "deposed" : "moved";
}

/** The same object under another key, on the other side of `version`, which began or ended `revision`. */
async function findCounterpart(
  db: Db,
  stateId: string,
  revision: RevisionFacts,
  version: number,
): Promise<RevisionFacts | undefined> {
  let alike = await listAlikeRevisions(db, stateId, version, revision, mostCandidates + 1);
  if (alike.length > mostCandidates) return undefined;
  // A key that is there on both sides belongs to an object that stayed.
  const byKey = new Map<string, number>();
  for (const { key } of alike) byKey.set(key, (byKey.get(key) ?? 0) + 1);
  alike = alike.filter(({ key }) => byKey.get(key) === 1);
  const began = (each: RevisionFacts): boolean => each.from === version;
  if (alike.every(began) || !alike.some(began)) return undefined;
  if (revision.idDigest === null || alike.length > 2) alike = await withSameAttributes(db, stateId, revision, alike);
  const [before, after] = [alike.find((each) => !began(each)), alike.find(began)];
  if (alike.length !== 2 || before === undefined || after === undefined) return undefined;
  // A block that is renamed without `moved` has its object deleted and made again, perhaps with the same id.
  if ((await journaledActions(db, stateId, version, after.key)).includes("create")) return undefined;
  return began(revision) ? before : after;
}

/** Those of `candidates` that have the attributes of `revision`, which is among them. */
async function withSameAttributes(
  db: Db,
  stateId: string,
  revision: RevisionFacts,
  candidates: readonly RevisionFacts[],
): Promise<RevisionFacts[]> {
  if (candidates.reduce((sum, { bytes }) => sum + bytes, 0) > mostCandidateBytes) return [];
  const attributes = (await readRevisions(db, stateId, candidates)).map((json) => {
    const { attributes }: StoredObject = JSON.parse(json.toString());
    return attributes.json ?? JSON.stringify(attributes.flat);
  });
  const wanted = attributes[candidates.findIndex(({ key }) => key === revision.key)];
  return candidates.filter((_, index) => attributes[index] === wanted);
}
