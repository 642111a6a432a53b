import { setImmediate as nextTurn } from "node:timers/promises";
import type { State, StoredObject, StoredOutput } from "../../engine/state/state.js";
import { joinState } from "../../runner/state-transfer.js";
import { likePatterns } from "../patterns.js";
import { Refusal } from "../refusal.js";
import { type Page, type PageRequest, toPage } from "./page.js";
import { checksKey, digestKey, outputsKey } from "./revision-codec.js";
import { firstRow, oneRow, rows, type Session } from "./store.js";

interface ContentRow {
  readonly key: string;
  readonly content: Buffer;
}

const inVersion = "state_id = $1 and to_version > $2 and from_version <= $2";
const rowsBetweenPauses = 1000;

/** Decrypts the rows, pausing now and then so that a large state does not hold up other requests. */
async function openRows<Item>(
  session: Session,
  found: readonly ContentRow[],
  decode: (content: Buffer) => Item,
): Promise<Omit<State, "objects"> & { readonly objects: Map<string, Item> }> {
  const objects = new Map<string, Item>();
  let outputs: State["outputs"] = [];
  let checks: State["checks"] = [];
  for (const [index, { key, content }] of found.entries()) {
    if (key === outputsKey) outputs = session.keyring.openJson(content);
    else if (key === checksKey) checks = session.keyring.openJson(content);
    else objects.set(key, decode(session.keyring.open(content)));
    if ((index + 1) % rowsBetweenPauses === 0) await nextTurn();
  }
  return { objects, outputs, checks };
}

function parseObject(content: Buffer): StoredObject {
  return JSON.parse(content.toString());
}

async function selectVersion(session: Session, stateId: string, version: number): Promise<ContentRow[]> {
  if (version === 0) return [];
  return rows<ContentRow>(session, `select key, content from state_revisions where ${inVersion}`, [stateId, version]);
}

/** Version 0 is the empty state. */
export async function readState(session: Session, stateId: string, version: number): Promise<State> {
  return openRows(session, await selectVersion(session, stateId, version), parseObject);
}

/** The state in the form that a runner takes. No object is parsed on the way. */
export async function readStateForRunner(session: Session, stateId: string, version: number): Promise<Buffer> {
  const state = await openRows(session, await selectVersion(session, stateId, version), (content) => content);
  return joinState(state.objects.values(), state);
}

/** The part of `version` that is not in `other`. */
export async function readStateExcept(
  session: Session,
  stateId: string,
  version: number,
  other: number,
): Promise<State> {
  const found = await rows<ContentRow>(
    session,
    `select key, content from state_revisions where ${inVersion} and not (to_version > $3 and from_version <= $3)`,
    [stateId, version, other],
  );
  return openRows(session, found, parseObject);
}

export async function readOutputs(session: Session, stateId: string, version: number): Promise<StoredOutput[]> {
  const row = await firstRow<{ content: Buffer }>(
    session,
    `select content from state_revisions where ${inVersion} and key_digest = $3`,
    [stateId, version, digestKey(outputsKey)],
  );
  return row === undefined ? [] : session.keyring.openJson(row.content);
}

/** Objects other than data sources. */
export async function countManaged(session: Session, stateId: string, version: number): Promise<number> {
  const text = `select count(*)::integer as count from state_revisions where ${inVersion} and managed`;
  return (await oneRow<{ count: number }>(session, text, [stateId, version])).count;
}

export interface ObjectFilter {
  /** Patterns of names. */
  readonly workspaces: readonly string[];
  readonly deployment?: string | undefined;
  readonly type?: string | undefined;
  /** A module instance's address; empty for the root module. */
  readonly module?: string | undefined;
  /** A source address, or its last one or two parts. */
  readonly provider?: string | undefined;
  readonly id?: string | undefined;
}

/** The objects of the published states, by workspace and address. */
export async function searchObjects(
  session: Session,
  filter: ObjectFilter,
  page: PageRequest,
): Promise<Page<{ workspace: string; deployment: string | undefined; object: StoredObject }>> {
  const idDigest = filter.id === undefined ? undefined : session.keyring.digest(filter.id);
  const found = await rows<ContentRow & { workspace: string; deployment: string }>(
    session,
    `select w.name as workspace, s.deployment, r.key, r.content
     from workspaces w
     join states s on s.workspace_id = w.id
     join state_revisions r on r.state_id = s.id and r.to_version > s.version and r.from_version <= s.version
     where w.name like any($1) and r.type is not null
       and ($2::text is null or r.type = $2)
       and ($3::text is null or r.module = $3)
       and ($4::text is null or right('/' || r.provider, length($4) + 1) = '/' || $4)
       and ($5::bytea is null or r.id_digest = $5)
       and ($10::text is null or s.deployment = $10)
       and w.name >= $6 and (w.name, s.deployment, r.key) > ($6, $7, $8)
     order by w.name, s.deployment, r.key limit $9`,
    [
      likePatterns(filter.workspaces),
      filter.type,
      filter.module,
      filter.provider,
      idDigest,
      ...readCursor(page.after),
      page.limit + 1,
      filter.deployment,
    ],
  );
  return toPage(
    found,
    page,
    (row) => Buffer.from(`${row.workspace} ${row.deployment} ${row.key}`).toString("base64url"),
    (row) => ({
      workspace: row.workspace,
      deployment: row.deployment || undefined,
      object: parseObject(session.keyring.open(row.content)),
    }),
  );
}

function readCursor(cursor: string | undefined): [workspace: string, deployment: string, key: string] {
  if (cursor === undefined) return ["", "", ""];
  const text = Buffer.from(cursor, "base64url").toString();
  const [workspace = "", deployment = "", ...key] = text.split(" ");
  if (key.length === 0 || text.includes("\0")) {
    throw new Refusal("invalid_request", 'The query parameter "after" must be the "next" of an earlier page.');
  }
  return [workspace, deployment, key.join(" ")];
}
