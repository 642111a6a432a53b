// `plinth migrate`: looks at everything, shows what it would do, asks, and only then changes anything.

import { relative } from "node:path";
import type { Client } from "../../client/client.js";
import type { Input } from "../../client/operations.js";
import type { Workspace } from "../../client/schema.js";
import { defaultDialect } from "../../engine/dialect.js";
import { counted } from "../../engine/render/lines.js";
import { type BackendAddress, formatAddress } from "../../providers/backends/address.js";
import { LARGEST_PAGE, take } from "../client/replies.js";
import { CommandError } from "../command-error.js";
import type { MigrateFlags } from "../commands/migrate.js";
import { writeNamedFile } from "../files.js";
import { confirm } from "../questions.js";
import { freshInputs } from "../submission.js";
import { print, printNote } from "../terminal.js";
import { planAll } from "./closing-plans.js";
import { completedManifest } from "./manifest-writer.js";
import { decideMoves, type Move, statedWorkspace } from "./moves.js";
import type { Scope } from "./repository.js";
import { failed, printFailures, printResults, type Result } from "./results.js";
import { failureOf } from "./roots.js";
import { findSharing, lacking, type Sharing } from "./sharing.js";
import { findSources } from "./sources.js";
import { whichIsNewer } from "./state-files.js";

type Settings = NonNullable<Input<"putWorkspace">["body"]>;

const SCOPES = ["admin", "read", "plan", "apply", "secrets"] as const;

export async function moveIn(client: Client, scope: Scope, flags: MigrateFlags): Promise<void> {
  const { manifest } = scope.repository;
  // An `--env` that is not set would otherwise fail only after the move.
  freshInputs(flags, process.env);
  await requireAdministrator(client);
  const listed = await take(client.items("listWorkspaces", { query: { limit: LARGEST_PAGE } }));
  const workspaces = new Map(listed.map((workspace) => [workspace.name, workspace]));
  const found = await findSources(scope, workspaces);
  const listedNames = manifest.workspaces.map(({ name }) => name);
  const { moves, failures: refused } = await decideMoves(client, found.sources, workspaces, listedNames);
  const failures = [...found.failures, ...refused];
  const sharing = await findSharing(scope, moves, workspaces);

  const entries = moves.map((move) => {
    const { name, shareOutputsWith } = move.entry;
    const readers = lacking(shareOutputsWith, sharing.readers.get(name) ?? []);
    return {
      ...move.entry,
      terraformWorkspace: statedWorkspace(move),
      shareOutputsWith: [...shareOutputsWith, ...readers],
    };
  });
  const text = completedManifest(manifest.path, entries);
  const wanted = new Map([
    ...sharing.readers,
    ...entries.map((entry) => [entry.name, entry.shareOutputsWith] as const),
  ]);
  // A workspace whose move has failed may not be the one that its name suggests.
  for (const { workspace } of refused) wanted.delete(workspace ?? "");
  const steps = [...new Set([...entries.map(({ name }) => name), ...wanted.keys()])].flatMap((name) => {
    const move = moves.find(({ entry }) => entry.name === name);
    const readers = lacking(workspaces.get(name)?.shareOutputsWith ?? [], wanted.get(name) ?? []);
    const lines = [
      ...(move ? describe(move, sharing) : []),
      ...(readers.length > 0 ? [`share its outputs with ${readers.join(", ")}`] : []),
    ];
    const heading = `${name} (${move?.entry.directory ?? "moved before"})`;
    return lines.length > 0 ? [heading, ...lines].join("\n  ") : [];
  });
  if (text !== undefined)
    steps.unshift(`${relative(".", manifest.path)}\n  ${listedNames.length > 0 ? "complete" : "write"} it`);

  if (!flags.json) print(steps.length > 0 ? steps.join("\n") : "There is nothing to change.");
  for (const note of [...found.notes, ...sharing.notes]) printNote(note, "yellow");
  if (steps.length > 0) {
    if (!flags.autoApprove) printFailures(failures);
    await confirm(flags, `\nMake these changes at ${client.url}? No backend is written to.`);
  }

  // First, so that a move that is cut off finds the same names the next time.
  if (text !== undefined) writeNamedFile(manifest.path, text, "The workspaces");
  const results = new Map<string, Result>();
  for (const move of moves) {
    const { name, directory } = move.entry;
    const result = await carryOut(client, move, sharing.replaces.get(name)).then(
      (state) => ({ workspace: name, directory, state, plan: null, error: null }),
      (error: unknown) => failed(failureOf(name, directory, error)),
    );
    results.set(name, result);
  }
  const isWell = (name: string): boolean => results.get(name)?.state !== "failed";
  for (const [name, readers] of wanted) {
    if (!isWell(name)) continue;
    await share(client, name, readers.filter(isWell)).catch((error: unknown) => {
      results.set(name, failed(failureOf(name, results.get(name)?.directory ?? "", error)));
    });
  }

  const moved = moves.filter(({ entry }) => isWell(entry.name));
  if (!flags.json && moved.length > 0) print(`\nPlanning ${counted(moved.length, "workspace")}. Nothing is applied.`);
  const outcomes = await planAll(client, manifest.root, moved, flags.env);
  const withPlans = Array.from(results, ([name, result]) => ({ ...result, ...outcomes.get(name) }));
  printResults(flags, [...withPlans, ...failures.map(failed)]);
}

/** The service checks each request too, but would refuse only half way through. */
async function requireAdministrator(client: Client): Promise<void> {
  const { grants } = await client.call("getOwnToken");
  const lacks = SCOPES.filter(
    (scope) => !grants.some((grant) => grant.actions.includes(scope) && grant.workspaces.includes("*")),
  );
  if (lacks.length === 0) return;
  throw new CommandError(
    `A move decides what workspaces may read, so it needs an administrator's token. This one lacks ${lacks.map((scope) => `"${scope}"`).join(", ")} for all workspaces ("*").`,
  );
}

/** Those that differ from the workspace's. */
function settingsFor({
  workspace,
  cliWorkspace,
  entry,
  loaded: { dialect },
}: Move): Pick<Settings, "terraformWorkspace" | "workingDirectory" | "dialect"> {
  // After the first move, the dialect is for the workspace's owners to choose.
  const isFirstMove = !workspace?.replaces && !workspace?.lastAppliedRun;
  const workingDirectory = entry.directory === "." ? "" : entry.directory;
  return {
    ...(cliWorkspace !== (workspace?.terraformWorkspace ?? "default") && { terraformWorkspace: cliWorkspace }),
    ...(workingDirectory !== (workspace?.workingDirectory ?? "") && { workingDirectory }),
    ...(isFirstMove && dialect && dialect !== (workspace?.dialect ?? defaultDialect) && { dialect }),
  };
}

function describe(move: Move, sharing: Sharing): string[] {
  const { workspace, newer, file, addresses, entry, listed } = move;
  const { terraformWorkspace, workingDirectory, dialect } = settingsFor(move);
  const replaces = sharing.replaces.get(entry.name);
  const [address] = addresses;
  const from = address ? formatAddress(address) : "its backend";
  return [
    !workspace && "create the workspace",
    workspace && workingDirectory !== undefined && `set its working directory to "${workingDirectory}"`,
    terraformWorkspace !== undefined && `set terraform.workspace to "${terraformWorkspace}"`,
    dialect !== undefined && `set its dialect to "${dialect}", as the lock file shows`,
    !listed && entry.varFiles.length > 0 && `plan it with ${entry.varFiles.join(", ")}`,
    newer === "backend" && `import serial ${file?.serial} from ${from}`,
    !workspace?.replaces && !workspace?.stateVersion && !file && `import nothing, since there is no state in ${from}`,
    replaces &&
      (newer === "backend" ? "answer the readers of that state" : `answer the readers of ${formatAddress(replaces)}`),
  ].filter((line) => typeof line === "string");
}

async function carryOut(client: Client, move: Move, replaces: BackendAddress | undefined): Promise<Result["state"]> {
  const params = { name: move.entry.name };
  const settings = settingsFor(move);
  const workspace: Workspace =
    move.workspace && Object.keys(settings).length === 0
      ? await client.call("getWorkspace", { params })
      : await client.call("putWorkspace", { params, body: settings });
  let { file, newer } = move;
  if (newer === "backend") {
    // Either side may have changed while the question waited.
    file = await move.backend?.read(move.cliWorkspace);
    newer = await whichIsNewer(client, workspace, file);
  }
  if (file && newer === "backend") await client.call("importState", { params, file: new Blob([file.bytes]) });
  // Only now, or the readers would be sent to a workspace without the state.
  if (replaces) {
    const { backend, config, workspace } = replaces;
    await client.call("putWorkspace", {
      params,
      body: { replaces: { backend, config, workspace } as Settings["replaces"] },
    });
  }
  if (newer === "neither") return file ? "up to date" : "none";
  return newer === "backend" ? "imported" : "newer in Plinth";
}

/** Readers are only ever added, since other repositories may have some. */
async function share(client: Client, name: string, readers: readonly string[]): Promise<void> {
  if (readers.length === 0) return;
  const { shareOutputsWith } = await client.call("getWorkspace", { params: { name } });
  const added = lacking(shareOutputsWith, readers);
  if (added.length === 0) return;
  await client.call("putWorkspace", { params: { name }, body: { shareOutputsWith: [...shareOutputsWith, ...added] } });
}
