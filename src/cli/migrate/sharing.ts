// Works out who reads whom, and from that each workspace's `replaces` and `shareOutputsWith`.
import type { Workspace } from "../../client/schema.js";
import { didYouMean } from "../../language/syntax/suggest.js";
import { type BackendAddress, formatAddress, placeOf } from "../../providers/backends/address.js";
import { DEFAULT_WORKSPACE } from "../../providers/backends/kinds.js";
import { matchesAny } from "../../service/patterns.js";
import { type Move, replacedBy } from "./moves.js";
import { type Read, readsOf } from "./reads.js";
import type { Scope } from "./repository.js";
import { failureOf, loadEntry } from "./roots.js";
import { sharesState } from "./sources.js";

export interface Sharing {
  /** The readers of each workspace, by name. */
  readonly readers: ReadonlyMap<string, readonly string[]>;
  /** For the moves whose workspaces have no `replaces` yet. */
  readonly replaces: ReadonlyMap<string, BackendAddress>;
  readonly notes: readonly string[];
}

export async function findSharing(
  scope: Scope,
  moves: readonly Move[],
  workspaces: ReadonlyMap<string, Workspace>,
): Promise<Sharing> {
  const { manifest } = scope.repository;
  const moving = moves.map(({ entry }) => entry.name);
  const reads = [
    ...moves.map(
      ({ entry, loaded, cliWorkspace }) => [entry.name, readsOf(loaded, entry.directory, cliWorkspace)] as const,
    ),
    ...(await earlierReads(scope, workspaces)),
  ].flatMap(([reader, found]) => found.map((read) => ({ ...read, reader })));

  const fresh = moves.filter(({ workspace }) => !workspace?.replaces);
  const upstreams = [
    ...Array.from(workspaces.values(), (each) => ({ name: each.name, addresses: replacedBy(each) })),
    ...fresh.map(({ entry, addresses }) => ({ name: entry.name, addresses })),
  ];
  const own = [...moving, ...manifest.workspaces.map(({ name }) => name).filter((name) => workspaces.has(name))];
  const readers = new Map<string, string[]>();
  const notes = new Set<string>();
  for (const read of reads) {
    const { reader, block, addresses } = read;
    const [address] = addresses;
    // A hosted backend's name is taken for that of a workspace here.
    const name =
      upstreams.find((each) => sharesState(read, each))?.name ??
      own.find((each) => address && each === placeOf(address).name);
    if (name === reader || (name === undefined && !moving.includes(reader))) continue;
    if (name !== undefined) readers.set(name, [...new Set([...(readers.get(name) ?? []), reader])]);
    else if (address) notes.add(`${reader} reads ${formatAddress(address)}, which no workspace replaces.`);
    else {
      notes.add(
        `Only a plan can tell which state ${block} of ${reader} reads. If it is one of these, add ${reader} to its "shareOutputsWith" in plinth.yaml.`,
      );
    }
  }
  const known = [...workspaces.keys(), ...moving, ...manifest.workspaces.map(({ name }) => name)];
  for (const { entry } of moves) {
    for (const name of entry.shareOutputsWith.filter((each) => !each.includes("*") && !known.includes(each))) {
      const fact = `The "shareOutputsWith" of ${entry.name} has ${name}, which is no workspace and no entry.`;
      notes.add(`${fact}${didYouMean(name, known)}`);
    }
  }
  return { readers, replaces: new Map(fresh.flatMap((move) => addressToReplace(move, reads))), notes: [...notes] };
}

/** Those of the listed roots that were moved before, and lie outside the directory of this move. */
async function earlierReads(
  { repository, directories }: Scope,
  workspaces: ReadonlyMap<string, Workspace>,
): Promise<(readonly [string, Read[]])[]> {
  const reads: (readonly [string, Read[]])[] = [];
  for (const entry of repository.manifest.workspaces) {
    const workspace = workspaces.get(entry.name);
    if (!workspace || directories.includes(entry.directory)) continue;
    // Its errors are for its own plans to report.
    const loaded = await loadEntry(repository, entry).catch((error) => void failureOf(null, entry.directory, error));
    if (loaded)
      reads.push([entry.name, readsOf(loaded, entry.directory, workspace.terraformWorkspace ?? DEFAULT_WORKSPACE)]);
  }
  return reads;
}

/**
 * A block may take its endpoint from the environment while its readers write theirs out, or the reverse. A run may
 * lack that environment, so the spelling is chosen that the readers have written.
 */
function addressToReplace(move: Move, reads: readonly Read[]): [string, BackendAddress][] {
  const written = reads.filter((read) => sharesState(read, move)).map(({ addresses }) => addresses.slice(0, 1));
  const suitsAll = (address: BackendAddress): boolean =>
    written.every((addresses) => sharesState({ addresses }, { addresses: [address] }));
  const address = move.addresses.find(suitsAll) ?? move.addresses.at(-1);
  return address ? [[move.entry.name, address]] : [];
}

/** Those of `wanted` that `patterns` does not cover. */
export function lacking(patterns: readonly string[], wanted: readonly string[]): string[] {
  const added: string[] = [];
  for (const name of wanted) if (!matchesAny([...patterns, ...added], name)) added.push(name);
  return added;
}
