import { rawEqualsIgnoringMarks } from "../../language/values/equality.js";
import { pathKey } from "../../language/values/path.js";
import { isWhollyKnown, type Value } from "../../language/values/value.js";
import type { ObjectReply, RemoteObject, Reply, ResourceSchema } from "../../providers/provider.js";
import { withAllBlocks } from "../evaluate/newer-blocks.js";
import type { Served } from "../evaluate/provider-instances.js";
import type { Work } from "../evaluate/work.js";
import { writeOnlyProblems } from "../objects/flagged-paths.js";
import { infinityProblems } from "../objects/infinity.js";
import { maskLike } from "../objects/masks.js";
import { normalizeLegacyObject } from "../objects/normalize.js";
import {
  markAsStored,
  markSensitive,
  type StoredContent,
  storedContent,
  storedIdentity,
  storedMarks,
} from "../objects/stored.js";
import { dropUndeclaredAttributes } from "../objects/undeclared.js";
import type { Observer } from "../observer.js";
import { configAddress, formatInstance, type InstanceAddress, type ProviderAddress } from "../state/address.js";
import type { StoredObject } from "../state/state.js";
import type { Draft } from "./draft.js";

/** An object that exists, in the provider's present schema. */
export interface Existing {
  readonly stored: StoredObject;
  readonly remote: RemoteObject;
  /** The remote value with its sensitive marks. */
  readonly marked: Value;
  /** A read has given another value than the stored one. */
  readonly hasDrifted?: boolean;
  /**
   * The schema calls something sensitive that the state does not. A refresh records that. Without one it takes an
   * update, as in OpenTofu.
   */
  readonly hasNewMarks?: boolean;
}

/** Holds an object from a provider to the rules for one that exists, and gives it in normal form. */
export function checkedObject(work: Work, schema: ResourceSchema, object: RemoteObject): RemoteObject {
  const { block } = schema;
  const problems = [...writeOnlyProblems(block, object.value), ...infinityProblems(object.value)];
  const value =
    object.value.kind === "null" ? object.value : normalizeLegacyObject(block, withAllBlocks(schema, object.value));
  if (!isWhollyKnown(value)) problems.push({ path: [], message: "holds an unknown value" });
  work.blameProvider("provider_invalid_object", "Provider produced an invalid object", problems);
  work.stopIfFailed();
  return value === object.value ? object : { ...object, value };
}

/** A read that started before the planner came to its object. */
export interface EarlyRead {
  readonly upgraded: RemoteObject;
  reply(): Promise<ObjectReply | undefined>;
}

/** If the provider has a lane, the caller has a place in it. Nothing if the run is canceled while the read waits. */
export function sendRead(
  { connected, type, meta, lane }: Served,
  current: RemoteObject,
): Promise<ObjectReply | undefined> {
  const call = (): Promise<ObjectReply> => connected.provider.read(type, current, meta);
  return lane ? lane.read(type, call) : call();
}

/** For other calls that ask the cloud something: one that fails because reads were wide is made once more. */
export async function besideReads<R extends Reply>(work: Work, { lane }: Served, call: () => Promise<R>): Promise<R> {
  return lane ? ((await lane.cloud.make(call)) ?? work.cancel()) : call();
}

function readNow(served: Served, current: RemoteObject): Promise<ObjectReply | undefined> {
  const { lane } = served;
  return lane ? lane.places.run(() => sendRead(served, current)) : sendRead(served, current);
}

export async function readObject(
  work: Work,
  served: Served,
  current: RemoteObject,
  observer: Observer,
  early?: EarlyRead,
): Promise<RemoteObject> {
  const { address } = work;
  observer.event({ type: "refresh_start", address, message: `${address}: Refreshing state...` });
  const reply = work.accept((await (early?.reply() ?? readNow(served, current))) ?? work.cancel());
  observer.event({ type: "refresh_complete", address, message: `${address}: Refresh complete` });
  return checkedObject(work, served.schema, { ...reply.object, identity: reply.object.identity ?? current.identity });
}

/**
 * Upgrades a stored object and, with an observer to tell, reads it afresh. The draft's prior state and drift follow.
 * Gives nothing if the object is gone.
 */
export async function loadObject(
  work: Work,
  served: Served,
  draft: Draft,
  original: StoredObject,
  refreshing: Observer | undefined,
  early?: EarlyRead,
): Promise<Existing | undefined> {
  const { schema, connected } = served;
  const { address, deposed } = original;
  const previousAddress = draft.previousAddress(address, deposed);
  const upgraded = early?.upgraded ?? (await inPresentSchema(work, served, draft, original));
  const before = markAsStored(schema.block, upgraded.value, original);
  work.protect(before);
  const remote = refreshing ? await readObject(work, served, upgraded, refreshing, early) : upgraded;
  const gone = remote.value.kind === "null";
  const drifted = remote.value !== upgraded.value && !rawEqualsIgnoringMarks(remote.value, upgraded.value);
  const marked = drifted
    ? maskLike(before, markSensitive(schema.block, remote.value, original.sensitivePaths))
    : before;

  if (deposed === undefined && (drifted || previousAddress)) {
    const action = gone ? "delete" : drifted ? "update" : "no-op";
    const rest = { private: "", replacePaths: [], unknownCauses: [] };
    draft.drift.push({
      address,
      previousAddress,
      provider: connected.address,
      schema,
      action,
      before,
      after: marked,
      ...rest,
    });
  }
  if (gone) {
    draft.drop(address, deposed);
    return undefined;
  }
  const stored = keep(draft, connected.address, original, storedContent(schema, { ...remote, value: marked }));
  const recorded = new Set(refreshing ? [] : original.sensitivePaths.map(pathKey));
  const hasNewMarks = !refreshing && stored.sensitivePaths.some((path) => !recorded.has(pathKey(path)));
  return { stored, remote, marked, hasDrifted: drifted, hasNewMarks };
}

/** Takes the object without a call, and keeps its text. `remote` is what that text stands for. */
export function takeAsStored(
  { schema, connected }: Served,
  draft: Draft,
  original: StoredObject,
  remote: RemoteObject,
): Existing {
  const marked = markAsStored(schema.block, remote.value, original);
  const { attributes, identity } = original;
  const content = { attributes, identity, private: original.private, ...storedMarks(marked) };
  return { stored: keep(draft, connected.address, original, content), remote, marked };
}

function keep(draft: Draft, provider: ProviderAddress, original: StoredObject, content: StoredContent): StoredObject {
  const { address, deposed, dependencies, tainted, createBeforeDestroy, skipDestroy, unknownFields } = original;
  const stored = {
    address,
    deposed,
    provider,
    ...content,
    // The schema's paths are among the sensitive ones now. An empty list replaces an import's "unknown".
    providerSensitive: original.providerSensitive && [],
    maskedPaths: content.maskedPaths ?? (original.maskedPaths && []),
    dependencies,
    tainted,
    createBeforeDestroy,
    skipDestroy,
    unknownFields,
  };
  draft.put(stored);
  return stored;
}

/** Has the provider upgrade the object, or convert it if it was moved from another type. */
export function inPresentSchema(work: Work, served: Served, draft: Draft, stored: StoredObject): Promise<RemoteObject> {
  const from = draft.previousAddress(stored.address, stored.deposed);
  // To gain or lose a key while the provider's source changes is no move between providers, as of OpenTofu 1.12.5.
  const renamed = from && configAddress(from) !== configAddress(stored.address);
  const retyped =
    renamed && (from.type !== stored.address.type || stored.provider.source !== served.connected.address.source);
  return retyped ? moveObject(work, served, stored, from) : upgradeObject(work, served, stored);
}

async function upgradeObject(
  work: Work,
  { connected, type, schema }: Served,
  stored: StoredObject,
): Promise<RemoteObject> {
  const { provider } = connected;
  const refuseNewer = (what: string, version: number, known: number): void => {
    if (version <= known) return;
    const detail = `The ${what} of ${work.address} has version ${version}, but this version of ${work.provider} knows only up to ${known}. Use the newer provider that wrote it.`;
    work.fail("object_from_newer_provider", "Object written by a newer provider", detail);
  };
  let { attributes } = stored;
  refuseNewer("schema", attributes.version, schema.version);
  if (attributes.version === schema.version && attributes.json !== undefined) {
    attributes = { version: attributes.version, json: dropUndeclaredAttributes(schema.block, attributes.json) };
  }
  const { value } = work.accept(await provider.upgradeState(type, attributes));
  if (value.kind === "null") {
    work.blameProvider("provider_lost_object", "Provider lost an object", [
      { path: [], message: "is null after its upgrade" },
    ]);
    work.stopIfFailed();
  }

  let identity: Value | undefined;
  if (stored.identity && schema.identity) {
    refuseNewer("identity", stored.identity.version, schema.identity.version);
    const current = stored.identity.version === schema.identity.version;
    identity = current
      ? storedIdentity(stored, schema)
      : work.accept(await provider.upgradeIdentity(type, stored.identity)).value;
  }
  return checkedObject(work, schema, { value, private: stored.private, identity });
}

async function moveObject(
  work: Work,
  served: Served,
  stored: StoredObject,
  from: InstanceAddress,
): Promise<RemoteObject> {
  const { connected, type, schema } = served;
  if (!connected.factory.schema.movesState) {
    const detail = `The provider ${work.provider} cannot turn ${formatInstance(from)} into a ${type}. Remove the object from the state and import it instead.`;
    work.fail("provider_cannot_move", "Unsupported move between resource types", detail);
  }
  const source = { sourceProvider: stored.provider.source, sourceType: from.type, private: stored.private };
  const reply = await connected.provider.move({
    ...source,
    state: stored.attributes,
    identity: stored.identity,
    targetType: type,
  });
  const { object } = work.accept(reply);
  if (object.value.kind === "null") {
    work.blameProvider("provider_lost_object", "Provider lost an object", [
      { path: [], message: "is null after its move" },
    ]);
  }
  return checkedObject(work, schema, object);
}
