// A state that the stock CLIs have left on this machine. A run never reads it, and would make all its objects again.
import { existsSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import type { Variables } from "../../base/setting-reader.js";
import type { Workspace } from "../../client/schema.js";
import { decodeFile } from "../../engine/config/files.js";
import { shellWord } from "../../providers/shell-word.js";
import { listNamedDirectory, readNamedFile } from "../files.js";
import { dataDirectoryOf } from "./cli-workspace.js";
import type { LocalConfiguration } from "./local-configuration.js";

export interface LocalState {
  readonly path: string;
  readonly cliWorkspace: string;
}

/** What is read of a state file, and of the record that `init` leaves. The files need not have this shape. */
interface StateDocument {
  readonly encrypted_data?: unknown;
  readonly resources?: readonly { readonly mode?: string; readonly instances?: readonly unknown[] }[];
  readonly version?: number;
  readonly backend?: { readonly type?: string; readonly config?: LocalSettings };
}

interface LocalSettings {
  readonly path?: string | null;
  readonly workspace_dir?: string | null;
}

const STATE_FILE = "terraform.tfstate";

/** The state files in the usual places, and in those that a `local` backend or its `-backend-config` names. */
export async function localStates(configuration: LocalConfiguration, env: Variables): Promise<LocalState[]> {
  const { directory } = configuration.root;
  const initialized = readDocument(join(dataDirectoryOf(configuration, env), STATE_FILE))?.backend;
  const settings: (LocalSettings | undefined)[] = [
    initialized?.type === "local" ? initialized.config : undefined,
    (await configuration.backend("local"))?.config,
    { path: STATE_FILE, workspace_dir: `${STATE_FILE}.d` },
  ];
  const places = (name: keyof LocalSettings): string[] => [
    ...new Set(settings.flatMap((each) => (typeof each?.[name] === "string" ? resolve(directory, each[name]) : []))),
  ];
  const named = places("workspace_dir")
    .filter((folder) => existsSync(folder) && statSync(folder).isDirectory())
    .flatMap((folder) =>
      listNamedDirectory(folder).map(({ name }) => ({ path: join(folder, name, STATE_FILE), cliWorkspace: name })),
    );
  return [...places("path").map((path) => ({ path, cliWorkspace: "default" })), ...named].filter(({ path }) =>
    isFile(path),
  );
}

/**
 * Why the first plan of a workspace must stop, if a local state holds objects. Once the workspace is known to stand for
 * one CLI workspace, the states of other named ones stop nothing. They are still offered, since the selection may be
 * left over from other work. `workspace` is undefined if the run would create it.
 */
export function describeStatesLeftBehind(
  states: readonly LocalState[],
  selected: string | undefined,
  name: string,
  workspace: Workspace | undefined,
  isListed: boolean,
): string | undefined {
  if (workspace && workspace.stateVersion !== null) return undefined;
  const setting = workspace?.terraformWorkspace ?? "default";
  const own = selected ?? (setting === "default" ? undefined : setting);
  const held = states.filter(({ path }) => mayHoldObjects(path));
  const state = held.find(({ cliWorkspace }) => [own ?? cliWorkspace, "default"].includes(cliWorkspace));
  if (!state) return undefined;

  const opening = `The workspace ${name} has no state, but`;
  // Unlike `state push`, a move also answers the state's readers, and refuses a state that another workspace has.
  if (isListed) {
    const file = held.find(({ cliWorkspace }) => cliWorkspace === (selected ?? setting)) ?? state;
    return [
      `${opening} ${describeFile(file)}. A plan would create them again.`,
      "An administrator's `plinth migrate` imports it. If the entry in plinth.yaml was renamed, give it its old name back.",
      "If this workspace is meant to start empty, move that file away.",
    ].join("\n");
  }

  const importOf = ({ path, cliWorkspace }: LocalState): string[] => {
    const flag = [setting, "default"].includes(cliWorkspace) ? "" : ` -terraform-workspace ${shellWord(cliWorkspace)}`;
    return [
      ...(workspace && flag === "" ? [] : [`  plinth workspace ${workspace ? "update" : "create"} ${name}${flag}`]),
      `  plinth state push ${shellWord(relative(".", path))} -w ${name}`,
    ];
  };
  const choices =
    held.length === 1
      ? [`${opening} ${describeFile(state)}. A plan would create them again. Import it:`, ...importOf(state)]
      : [
          `${opening} ${held.length} local states may be its own. A plan would create their objects again.`,
          "Import only the one that this workspace stands for.",
          ...held.flatMap((each) => [`${describeFile(each)}:`, ...importOf(each)]),
        ];
  return [
    ...choices,
    "Do not import a state that another workspace has already: both would own the same objects.",
    `If this workspace is meant to start empty, move ${held.length === 1 ? "that file" : "those files"} away.`,
  ].join("\n");
}

function describeFile({ path }: LocalState): string {
  const { version, encrypted_data: encrypted } = readDocument(path) ?? {};
  const holds =
    version === 4 ? "holds objects" : `${encrypted ? "is encrypted" : "cannot be read"}, and may hold objects`;
  return `"${relative(".", path)}" ${holds}`;
}

/** One that is damaged, encrypted or in an old format may. A migration to another backend leaves an empty file. */
function mayHoldObjects(path: string): boolean {
  if (statSync(path).size === 0) return false;
  const { version, resources = [] } = readDocument(path) ?? {};
  if (version !== 4 || !Array.isArray(resources)) return true;
  return resources.some((resource) => resource?.mode !== "data" && (resource?.instances?.length ?? 0) > 0);
}

function isFile(path: string): boolean {
  return existsSync(path) && statSync(path).isFile();
}

/** Undefined unless the file is there and is JSON. */
function readDocument(path: string): StateDocument | undefined {
  if (!isFile(path)) return undefined;
  const { text } = decodeFile(path, readNamedFile(path, "The state file"));
  try {
    return JSON.parse(text.trim());
  } catch {
    return undefined;
  }
}
