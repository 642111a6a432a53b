import { listReadings, type Reading } from "../store/readers.js";
import type { Db } from "../store/store.js";
import { findWorkspaces, type Workspace } from "../store/workspaces.js";
import { sharesWith } from "./shared-outputs.js";

/** A reader from which the outputs have been taken away is none any more. */
export async function readingsOf(db: Db, upstreams: readonly Workspace[]): Promise<Reading[]> {
  const byName = new Map(upstreams.map((upstream) => [upstream.name, upstream]));
  return (await listReadings(db, { upstreams: [...byName.keys()] })).filter(({ upstream, reader }) => {
    const workspace = byName.get(upstream);
    return workspace !== undefined && sharesWith(workspace, reader);
  });
}

export async function readersOf(db: Db, workspace: Workspace): Promise<string[]> {
  return [...new Set((await readingsOf(db, [workspace])).map(({ reader }) => reader))];
}

export async function upstreamsOf(db: Db, { name }: Workspace): Promise<string[]> {
  const read = (await listReadings(db, { readers: [name] })).map(({ upstream }) => upstream);
  return (await findWorkspaces(db, read))
    .filter((upstream) => sharesWith(upstream, name))
    .map((upstream) => upstream.name);
}
