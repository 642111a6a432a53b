// Decides what a move in would do, and changes nothing.
import type { Client } from "../../client/client.js";
import type { Workspace } from "../../client/schema.js";
import { type BackendAddress, formatAddress, stateKey } from "../../providers/backends/address.js";
import { DEFAULT_WORKSPACE } from "../../providers/backends/kinds.js";
import { CommandError } from "../command-error.js";
import { type Failure, failureOf } from "./roots.js";
import { type Source, sharesState } from "./sources.js";
import { type Newer, whichIsNewer } from "./state-files.js";

export interface Move extends Source {
  /** Undefined if it is yet to be created. */
  readonly workspace: Workspace | undefined;
  readonly newer: Newer;
}

export function replacedBy({ replaces, terraformWorkspace }: Workspace): BackendAddress[] {
  if (replaces === null) return [];
  const config = Object.fromEntries(Object.entries(replaces.config).map(([name, value]) => [name, String(value)]));
  return [{ backend: replaces.backend, config, workspace: replaces.workspace ?? terraformWorkspace }];
}

export async function decideMoves(
  client: Client,
  sources: readonly Source[],
  workspaces: ReadonlyMap<string, Workspace>,
  listedNames: readonly string[],
): Promise<{ moves: Move[]; failures: Failure[] }> {
  const moves: Move[] = [];
  const failures: Failure[] = [];
  const isNew = ({ listed, file, entry }: Source): boolean =>
    !listed && !!file && !workspaces.get(entry.name)?.stateVersion;
  const others = [...workspaces.values()].filter(
    ({ name }) => !listedNames.includes(name) && !sources.some(({ entry }) => entry.name === name),
  );
  const holders = await holdersOfLineages(client, sources.some(isNew) ? others : []);
  for (const source of sources) {
    const { name, directory } = source.entry;
    const workspace = workspaces.get(name);
    try {
      refuseSecondOwner(source, sources, workspaces);
      const holder = isNew(source) ? holders.get(source.file?.lineage ?? "") : undefined;
      if (holder !== undefined) {
        throw new CommandError(
          `The workspace ${holder} has a state of the same lineage. If that is this root's, list the root under that name in plinth.yaml. If one only began as a copy of the other, list it under a new name.`,
        );
      }
      const newer = await whichIsNewer(client, workspace, source.file);
      if (workspace) refuseStranger(source, workspace);
      moves.push({ ...source, workspace, newer });
    } catch (error) {
      failures.push(failureOf(name, directory, error));
    }
  }
  return { moves, failures };
}

/** Of the workspaces that were moved by hand. One that replaces a state is known by that. */
async function holdersOfLineages(client: Client, workspaces: readonly Workspace[]): Promise<Map<string, string>> {
  const holders = new Map<string, string>();
  for (const { name, stateVersion, replaces } of workspaces) {
    if (stateVersion === null || replaces !== null) continue;
    const { lineage } = await client.call("getStateVersion", { params: { name, version: stateVersion } });
    holders.set(lineage, name);
  }
  return holders;
}

/** Two workspaces with one state would each delete what the other keeps. */
function refuseSecondOwner(
  source: Source,
  sources: readonly Source[],
  workspaces: ReadonlyMap<string, Workspace>,
): void {
  const { entry, addresses } = source;
  const state = addresses.map(formatAddress)[0];
  const owner = [...workspaces.values()].find((other) => sharesState(source, { addresses: replacedBy(other) }));
  if (owner?.name === entry.name) return;
  const twin = sources.find((other) => other !== source && sharesState(source, other));
  if (twin) {
    throw new CommandError(
      `${twin.entry.name}, in ${twin.entry.directory}, names the same state: ${state}. Give each entry in plinth.yaml its own "terraformWorkspace" or "backendConfig".`,
    );
  }
  if (!owner) return;
  throw new CommandError(
    `The workspace ${owner.name} has already taken over ${state}. If that is this root's, list the root under that name in plinth.yaml.`,
  );
}

/** A workspace of the same name may be another team's. */
function refuseStranger(source: Source, workspace: Workspace): void {
  const { listed, file, entry, cliWorkspace, addresses } = source;
  const hasState = workspace.stateVersion !== null;
  const [replaced] = replacedBy(workspace);
  const isSameState =
    (hasState && file !== undefined) || (replaced && addresses.map(stateKey).includes(stateKey(replaced)));
  if (!isSameState && replaced && file) {
    throw new CommandError(`The workspace ${entry.name} replaces another state: ${formatAddress(replaced)}.`);
  }
  const isInUse = hasState || replaced || !["", entry.directory].includes(workspace.workingDirectory);
  if (!isSameState && !listed && isInUse) {
    throw new CommandError(
      `The workspace ${entry.name} is in use, and nothing shows that it is this root's. List the root in plinth.yaml, under that name or another.`,
    );
  }
  if (workspace.terraformWorkspace !== cliWorkspace && workspace.lastAppliedRun !== null) {
    throw new CommandError(
      `terraform.workspace is "${workspace.terraformWorkspace}" in the workspace ${entry.name}, which has been applied with that, but the entry stands for "${cliWorkspace}". A change may replace objects, so make it with \`plinth workspace update\`.`,
    );
  }
}

/** As it is written in an entry. */
export function statedWorkspace({ cliWorkspace }: Source): string | undefined {
  return cliWorkspace === DEFAULT_WORKSPACE ? undefined : cliWorkspace;
}
