// One object of a state: its attributes, its relations and its history.
import { addressOfKey, deposedOfKey, objectKey, parseAddress } from "../../engine/state/address.js";
import type { View } from "../../engine/state/masking.js";
import { Refusal } from "../refusal.js";
import { keysStartingWith, listRevisions, type RevisionFacts, readRevisions } from "../store/object-revisions.js";
import { invalidCursor, type Page, type PageRequest } from "../store/page.js";
import { findVersions, type StateVersion } from "../store/state-versions.js";
import type { Store } from "../store/store.js";
import type { Workspace } from "../store/workspaces.js";
import { decodeInTurn, iterateDecoded, type Loan, withDecoded } from "../views/decoded.js";
import type { Asker } from "../views/line.js";
import type { ObjectChange, ObjectReader } from "../views/object-reader.js";
import type { RelationPage, RelationQuery } from "../views/object-relations.js";
import { decodeVersion } from "./documents.js";
import { endOf, type TrailStart, type TrailStep, walkTrail } from "./object-trail.js";

export interface ObjectName {
  readonly deployment?: string | undefined;
  readonly address: string;
  readonly deposed?: string | undefined;
}

/** An object that has been found, and who is to read it. */
export interface ObjectReading {
  readonly store: Store;
  readonly asker: Asker;
  readonly workspace: Workspace;
  readonly view: View;
  /** Its revision in the current version, or else its last. */
  readonly newest: RevisionFacts;
}

export interface HistoryEntry extends ObjectChange {
  readonly action: TrailStep["action"];
  readonly stateVersion: StateVersion;
}

/** A page of history ends early once its revisions are this large. */
const pageBytes = 2 * 1024 * 1024;
const mostDeposedKeys = 100;

/** Throws a Refusal if no version of the state has held the object. */
export async function findObject(store: Store, workspace: Workspace, name: ObjectName): Promise<RevisionFacts> {
  const parsed = parseAddress(name.address, name.deployment !== undefined);
  if (parsed.kind !== "resource") {
    const problem = parsed.kind === "invalid" ? parsed.problem : "It names a whole module or component.";
    const hint =
      /^(stack|component)\./.test(name.address) && !name.deployment ? " In a stack, name the deployment." : "";
    throw new Refusal("invalid_address", `${name.address} is not the address of an instance. ${problem}${hint}`);
  }
  const { id, version } = workspace.state;
  const key = objectKey(parsed.resource, name.deposed);
  const [newest] = await listRevisions(store, id, key, version, 1);
  if (newest !== undefined) return newest;
  const [instance] = await keysStartingWith(store, id, version, `${key}[`, 1);
  const [near] = instance ? [instance] : await keysStartingWith(store, id, version, `${key} `, 1);
  const hint = near === undefined ? "" : ` It has ${near}.`;
  throw new Refusal("state_not_found", `The state of "${workspace.name}" has never held ${key}.${hint}`);
}

export async function* objectDocument(reading: ObjectReading, deployment: string | undefined): AsyncGenerator<string> {
  const { store, workspace, newest, view } = reading;
  const { id, version } = workspace.state;
  const end = newest.to <= version ? await endOf(store, id, newest) : undefined;
  const deposed = await keysStartingWith(store, id, version, `${addressOfKey(newest.key)} (`, mostDeposedKeys);
  const more = {
    workspace: workspace.name,
    deployment,
    version: lastVersionOf(reading),
    removedIn: end?.version ?? null,
    movedTo: end?.after ? { address: addressOfKey(end.after.key), deposed: deposedOfKey(end.after.key) ?? null } : null,
    deposedKeys: deposed.flatMap((key) => deposedOfKey(key) ?? []),
  };
  yield* iterateDecoded(
    () => decodeRevisions(reading, [newest]),
    (reader) => reader.iterate("document", view, more),
  );
}

/** As of the last version that held the object. Dependencies are encrypted with their objects, so this reads all of it. */
export function listObjectRelations(reading: ObjectReading, query: Omit<RelationQuery, "key">): Promise<RelationPage> {
  const { store, asker, workspace, newest, view } = reading;
  return withDecoded(decodeVersion(store, asker, workspace, lastVersionOf(reading)), (state) =>
    state.call("relations", { ...query, key: newest.key }, view),
  );
}

/** Newest first. Only the revisions of this page are read. */
export async function listObjectHistory(
  reading: ObjectReading,
  { limit, after, diff }: PageRequest & { readonly diff: boolean },
): Promise<Page<HistoryEntry>> {
  const { store, workspace, newest, view } = reading;
  const { id, version } = workspace.state;
  const steps: TrailStep[] = [];
  let next: string | null = null;
  let bytes = 0;
  for await (const step of walkTrail(store, id, readCursor(after, version) ?? { key: newest.key, version })) {
    const last = steps.at(-1);
    if (last !== undefined && (steps.length === limit || bytes > pageBytes)) {
      next = cursorAfter(last);
      break;
    }
    steps.push(step);
    bytes += (step.before ?? step.after)?.bytes ?? 0;
  }

  const revisions = [newest];
  const placeOf = (revision: RevisionFacts | undefined): number | undefined => {
    if (revision === undefined) return undefined;
    const known = revisions.findLastIndex(({ key, from }) => key === revision.key && from === revision.from);
    return known >= 0 ? known : revisions.push(revision) - 1;
  };
  const pairs = steps.map((step) => ({ after: placeOf(step.after), before: placeOf(step.before) }));
  const changes = await withDecoded(decodeRevisions(reading, revisions), (reader) =>
    reader.call("changes", pairs, view, diff),
  );
  const versions = await findVersions(
    store,
    id,
    steps.map((step) => step.version),
  );
  const items = steps.flatMap(({ action, version }, index) => {
    const [change, stateVersion] = [changes[index], versions.get(version)];
    return change && stateVersion ? { action, stateVersion, ...change } : [];
  });
  return { items, next };
}

function lastVersionOf({ workspace, newest }: ObjectReading): number {
  return Math.min(workspace.state.version, newest.to - 1);
}

function decodeRevisions(
  { store, asker, workspace }: ObjectReading,
  revisions: readonly RevisionFacts[],
): Promise<Loan<ObjectReader>> {
  async function* parts(): AsyncGenerator<Buffer> {
    yield* await readRevisions(store, workspace.state.id, revisions);
  }
  const bytes = revisions.reduce((sum, revision) => sum + revision.bytes, 0);
  return decodeInTurn(asker, workspace.name, "object", [{ bytes, parts: parts() }]);
}

function cursorAfter({ version, before, after }: TrailStep): string {
  return Buffer.from(`${version - 1} ${(before ?? after)?.key}`).toString("base64url");
}

/** A cursor past the published version would show what an apply is still writing. */
function readCursor(cursor: string | undefined, published: number): TrailStart | undefined {
  if (cursor === undefined) return undefined;
  const [, version, key] = /^(\d{1,10}) (.+)$/s.exec(Buffer.from(cursor, "base64url").toString()) ?? [];
  if (key !== undefined && Number(version) <= published) return { key, version: Number(version) };
  throw invalidCursor();
}
