// `plinth migrate --out`: pushes each workspace's state to the backend that its root names. Plinth is not changed.
import type { Client } from "../../client/client.js";
import type { Workspace } from "../../client/schema.js";
import { OPENTOFU_REGISTRY } from "../../engine/state/address.js";
import { formatAddress } from "../../providers/backends/address.js";
import { take, unless } from "../client/replies.js";
import { CommandError } from "../command-error.js";
import type { MigrateFlags } from "../commands/migrate.js";
import { confirm } from "../questions.js";
import { onStopSignal } from "../signals.js";
import { print, printNote } from "../terminal.js";
import type { StateFile } from "./backends/old-backend.js";
import { replacedBy } from "./moves.js";
import type { Scope } from "./repository.js";
import { failed, printFailures, printResults, type Result } from "./results.js";
import type { RootBackend } from "./root-backend.js";
import { backendOf, type Entry, failureOf, loadEntry, type Repository } from "./roots.js";
import { sharesState, wholeAddresses } from "./sources.js";
import { openStateFile, refuseIfRetired, whichIsNewer } from "./state-files.js";

interface Push {
  readonly entry: Entry;
  readonly backend: RootBackend;
  readonly cliWorkspace: string;
  /** What the user is asked about. Undefined if there is nothing to push. */
  readonly step: string | undefined;
  readonly state: Result["state"];
}

export async function moveOut(client: Client, { repository, directories }: Scope, flags: MigrateFlags): Promise<void> {
  const entries = repository.manifest.workspaces.filter(({ directory }) => directories.includes(directory));
  if (entries.length === 0)
    throw new CommandError("No plinth.yaml lists a root here, so there is nothing to move out.");
  const results: Result[] = [];
  const pushes: Push[] = [];
  for (const entry of entries) {
    try {
      pushes.push(await prepare(client, repository, entry));
    } catch (error) {
      results.push(failed(failureOf(entry.name, entry.directory, error)));
    }
  }
  const steps = pushes.flatMap(({ entry, step }) => (step ? `${entry.name} (${entry.directory})\n  ${step}` : []));
  if (!flags.json) print(steps.length > 0 ? steps.join("\n") : "There is nothing to push.");
  if (steps.length > 0) {
    if (!flags.autoApprove) printFailures(results);
    await confirm(flags, "\nPush these states, with their secrets, to their backends?");
  }

  let stopped = false;
  const restoreSignals = onStopSignal((count) => {
    if (count > 1) process.exit(1);
    stopped = true;
    printNote("\nStopping once this backend is unlocked. Ctrl-C again leaves its lock behind.");
  });
  for (const each of pushes) {
    const { name, directory } = each.entry;
    try {
      if (stopped && each.step) throw new CommandError("The command was stopped before this push.");
      const state = each.step ? await push(client, each) : each.state;
      results.push({ workspace: name, directory, state, plan: null, error: null });
    } catch (error) {
      results.push(failed(failureOf(name, directory, error)));
    }
  }
  restoreSignals();
  printResults(flags, results);
}

async function prepare(client: Client, repository: Repository, entry: Entry): Promise<Push> {
  const workspace = await unless("workspace_not_found", settledWorkspace(client, entry.name));
  if (!workspace) {
    throw new CommandError(`There is no workspace ${entry.name}. If it is retired, remove its entry from plinth.yaml.`);
  }
  const backend = await backendOf(repository, entry, await loadEntry(repository, entry));
  const cliWorkspace = backend.soleWorkspace ?? workspace.terraformWorkspace;
  if (!backend.soleWorkspace && (entry.terraformWorkspace ?? cliWorkspace) !== cliWorkspace) {
    throw new CommandError(
      `terraform.workspace is "${cliWorkspace}" in the workspace, but plinth.yaml says "${entry.terraformWorkspace}".`,
    );
  }
  const file = await backend.read(cliWorkspace);
  const state = await outcome(client, workspace, file);
  // A push that was cut off may have left the table's digest behind, which the stock CLIs would stumble over.
  if (state !== "pushed" && !(state === "up to date" && backend.keepsDigest)) {
    return { entry, backend, cliWorkspace, state, step: undefined };
  }
  backend.refuseIfEncrypted(file);
  const addresses = wholeAddresses(backend.addresses(cliWorkspace));
  const [target] = addresses.map(formatAddress);
  const [origin] = replacedBy(workspace);
  const step = [
    state === "pushed"
      ? `push its state to ${target}, ${file ? `over serial ${file.serial}` : "which has none"}`
      : `renew the digest of ${target}`,
    ...(origin && !sharesState({ addresses }, { addresses: [origin] })
      ? [`although it came from ${formatAddress(origin)}`]
      : []),
  ].join("\n  ");
  return { entry, backend, cliWorkspace, state, step };
}

/** Otherwise objects exist that the state does not have yet. */
async function settledWorkspace(client: Client, name: string): Promise<Workspace> {
  const [applying] = await take(
    client.items("listWorkspaceRuns", { params: { name }, query: { status: "applying" } }),
    1,
  );
  if (applying) throw new CommandError(`The run ${applying.id} is applying. Wait for its end.`);
  const workspace = await client.call("getWorkspace", { params: { name } });
  if (workspace.openDoubts === 0) return workspace;
  throw new CommandError(`Some operations are in doubt. Resolve them first: plinth doubts list -w ${name}`);
}

async function outcome(client: Client, workspace: Workspace, file: StateFile | undefined): Promise<Result["state"]> {
  const newer = await whichIsNewer(client, workspace, file);
  if (newer === "neither") return file ? "up to date" : "none";
  if (newer === "backend") return "newer in the backend";
  if (file) await refuseIfRetired(client, workspace, file);
  return "pushed";
}

/** Decides again, now that the backend is locked. */
async function push(client: Client, { entry: { name }, backend, cliWorkspace }: Push): Promise<Result["state"]> {
  let state: Result["state"] = "none";
  await backend.update(cliWorkspace, async (current) => {
    const workspace = await settledWorkspace(client, name);
    state = await outcome(client, workspace, current);
    if (state !== "pushed") return undefined;
    // `tofu show` fails on providers that the state files under Terraform's registry.
    const registry = current?.bytes.includes(`provider[\\"${OPENTOFU_REGISTRY}/`) ? OPENTOFU_REGISTRY : undefined;
    const query = { version: workspace.stateVersion ?? undefined, registry } as const;
    return openStateFile(Buffer.from(await client.text("exportState", { params: { name }, query })));
  });
  return state;
}
