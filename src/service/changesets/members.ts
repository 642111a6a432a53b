// Works out which workspaces a new changeset has, and what each is thought to read.
import { appendTo } from "../../engine/collections.js";
import { authorize, can } from "../access/can.js";
import type { Principal } from "../principal.js";
import { Refusal } from "../refusal.js";
import { readingsOf } from "../runs/readers.js";
import { sharesWith } from "../runs/shared-outputs.js";
import type { ChangesetRecord, ChangesetTerms, Member, Root } from "../store/changeset-record.js";
import { currentOutputs } from "../store/output-reads.js";
import { type Reading, withUnknownReadings } from "../store/readers.js";
import type { Db } from "../store/store.js";
import { findWorkspaces, type Workspace } from "../store/workspaces.js";

/** One root of the repository. */
export interface Entry extends Root {
  readonly name: string;
  readonly onlyAsReader: boolean;
  readonly reasons: readonly string[];
}

export interface Selection {
  readonly principal: Principal;
  readonly operation: ChangesetTerms["operation"];
  readonly entries: readonly Entry[];
  readonly reviewed: ChangesetRecord | undefined;
}

/** What a member is thought to read. `isGuess` is for one that has never been applied, and only may. */
type Edge = Pick<Reading, "reader" | "upstream"> & { readonly isGuess?: boolean; readonly isBehind?: boolean };

/** The chosen workspaces, and all that read them, however indirectly. */
export async function findMembers(db: Db, selection: Selection): Promise<Member[]> {
  const { operation } = selection;
  const entries = usableEntries(selection);
  const listed = await findWorkspaces(db, [...entries.keys()]);
  const unplanned = await withUnknownReadings(db, [...entries.keys()]);
  const workspaces = new Map(listed.filter(({ name }) => !entries.get(name)?.onlyAsReader).map(byName));
  const edges = new Map<string, Edge[]>();
  for (let found = [...workspaces.values()]; found.length > 0; ) {
    const fresh = [...(await recordedEdges(db, selection, found)), ...guessedEdges(found, unplanned, entries)]
      // An apply leaves the readers outside to their own repositories and run triggers.
      .filter(({ reader }) => entries.has(reader) || operation === "plan");
    for (const edge of fresh) appendTo(edges, edge.reader, edge);
    const readers = fresh.map(({ reader }) => reader).filter((name) => !workspaces.has(name));
    found = await findWorkspaces(db, readers);
    for (const workspace of found) workspaces.set(workspace.name, workspace);
  }

  const members = Array.from(workspaces.keys(), (name) =>
    memberOf(name, entries.get(name), edges.get(name) ?? [], [...workspaces.values()]),
  );
  const missing = [...entries.values()].filter(({ name, onlyAsReader }) => !onlyAsReader && !workspaces.has(name));
  const detail = "There is no such workspace. An administrator's `plinth migrate` creates it, and imports its state.";
  return [
    ...members,
    ...missing.map((entry): Member => ({ ...memberOf(entry.name, entry, [], []), status: "failed", detail })),
  ];
}

function byName(workspace: Workspace): [string, Workspace] {
  return [workspace.name, workspace];
}

/** A reader in which the principal may not run the bundle counts as one outside the repository. */
function usableEntries({ principal, operation, entries, reviewed }: Selection): Map<string, Entry> {
  const previewed = new Set(
    reviewed?.members.flatMap(({ workspace, root, runId }) => (root && runId ? workspace : [])),
  );
  const usable = new Map<string, Entry>();
  const seen = new Set<string>();
  for (const entry of entries) {
    const { name, onlyAsReader } = entry;
    if (seen.has(name)) throw new Refusal("invalid_request", `"workspaces" lists "${name}" twice.`);
    seen.add(name);
    const lacking = (["plan", operation] as const).find((action) => !can(principal, action, name));
    if (lacking !== undefined && onlyAsReader) continue;
    if (lacking !== undefined) refuseEntry(principal, lacking, name);
    const isReviewed = onlyAsReader && previewed.has(name);
    usable.set(
      name,
      isReviewed ? { ...entry, onlyAsReader: false, reasons: ["The reviewed changeset plans it."] } : entry,
    );
  }
  return usable;
}

function refuseEntry(principal: Principal, action: "plan" | "apply", name: string): void {
  try {
    authorize(principal, action, name);
  } catch (error) {
    throw new Refusal("forbidden", `The changeset has the workspace "${name}". ${(error as Error).message}`);
  }
}

async function recordedEdges(
  db: Db,
  { operation, reviewed }: Selection,
  upstreams: readonly Workspace[],
): Promise<Edge[]> {
  const readings = (await readingsOf(db, upstreams))
    .filter(({ kind, isDeployment }) => kind === "state" && !isDeployment)
    .map((reading) => ({ ...reading, isGuess: !reading.isApplied }));
  if (operation === "plan" || reviewed !== undefined) return readings;
  // When a job that failed is run again, the upstream has been applied and changes nothing. Its reader is still due.
  const digests = new Map<string, Buffer>();
  for (const upstream of upstreams) digests.set(upstream.name, (await currentOutputs(db, upstream, "state")).digest);
  return readings.map(({ reader, upstream, isGuess, isApplied, appliedDigest }) => ({
    reader,
    upstream,
    isGuess,
    isBehind: isApplied && !(appliedDigest && digests.get(upstream)?.equals(appliedDigest)),
  }));
}

function guessedEdges(
  upstreams: readonly Workspace[],
  unplanned: readonly string[],
  entries: ReadonlyMap<string, Entry>,
): Edge[] {
  return unplanned
    .filter((reader) => entries.get(reader)?.onlyAsReader)
    .flatMap((reader) =>
      upstreams
        .filter((upstream) => upstream.name !== reader && sharesWith(upstream, reader))
        .map(({ name }) => ({ reader, upstream: name, isGuess: true })),
    );
}

function memberOf(name: string, entry: Entry | undefined, edges: readonly Edge[], all: readonly Workspace[]): Member {
  const known = { workspace: name, status: "pending", after: edges.map(({ upstream }) => upstream) } as const;
  // A configuration that has not changed reads what it read before.
  const reader = { ...known, reasons: [], expects: [], observed: !edges.some(({ isGuess }) => isGuess) };
  if (entry === undefined) return { ...reader, role: "outside" };
  const { directory, varFiles, paths, onlyAsReader, reasons } = entry;
  const root = { directory, varFiles, paths };
  if (onlyAsReader && !edges.some(({ isBehind }) => isBehind)) return { ...reader, role: "reader", root };
  const expects = all.filter((other) => other.name !== name && other.settings.shareOutputsWith.includes(name));
  return {
    ...known,
    role: "chosen",
    root,
    reasons: onlyAsReader ? ["It has not been applied with the outputs that it reads now."] : reasons,
    expects: expects.map((other) => other.name),
  };
}
