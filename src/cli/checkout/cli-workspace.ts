// The stock CLIs' own workspace, whose name is their `terraform.workspace`. Here that value is a setting.
import { existsSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import { readText, type Variables } from "../../base/setting-reader.js";
import type { Workspace } from "../../client/schema.js";
import { decodeFile } from "../../engine/config/files.js";
import { readNamedFile } from "../files.js";
import type { LocalConfiguration } from "./local-configuration.js";

export interface Selection {
  readonly name: string;
  /** Such as `TF_WORKSPACE`. */
  readonly origin: string;
  /** How to take it back. */
  readonly remedy: string;
}

/** Where the stock CLIs keep what `init` and `workspace select` leave. */
export function dataDirectoryOf({ root }: LocalConfiguration, env: Variables): string {
  return resolve(root.directory, readText(env, "TF_DATA_DIR") ?? ".terraform");
}

/**
 * What would choose the CLI workspace in this directory. If there are two, the CLIs want them to agree. `listed` is the
 * one that plinth.yaml states.
 */
export async function selections(
  configuration: LocalConfiguration,
  env: Variables,
  listed?: string,
): Promise<Selection[]> {
  const variable = readText(env, "TF_WORKSPACE");
  const block = (await configuration.backend("cloud"))?.config["workspaces.name"];
  const stated = [
    ...(variable ? [{ name: variable, origin: "TF_WORKSPACE", remedy: "unset TF_WORKSPACE" }] : []),
    ...(block ? [{ name: block, origin: "the cloud block", remedy: "remove the cloud block" }] : []),
    ...(listed ? [{ name: listed, origin: "plinth.yaml", remedy: "correct its terraformWorkspace" }] : []),
  ];
  const file = join(dataDirectoryOf(configuration, env), "environment");
  if (stated.length > 0 || !existsSync(file)) return stated;
  const name = decodeFile(file, readNamedFile(file, "The selected workspace")).text.trim();
  // Selecting "default" only takes back an earlier choice.
  if (name === "" || name === "default") return [];
  return [{ name, origin: `\`workspace select\` (in ${relative(".", file)})`, remedy: "delete that file" }];
}

/**
 * With `count = terraform.workspace == "prod" ? 3 : 1` and `TF_WORKSPACE=prod`, the CLIs keep three objects. A workspace
 * whose setting is still "default" would delete two. `workspace` is undefined if the run would create it.
 */
export async function describeContradiction(
  configuration: LocalConfiguration,
  selected: readonly Selection[],
  name: string,
  workspace: Workspace | undefined,
): Promise<string | undefined> {
  const setting = workspace?.terraformWorkspace ?? "default";
  const other = selected.find((selection) => selection.name !== setting);
  if (!other) return undefined;
  const { describeWorkspaceRead } = await import("./workspace-reads.js");
  const read = describeWorkspaceRead(await configuration.load());
  if (read === undefined) return undefined;
  const command = `plinth workspace ${workspace ? "update" : "create"} ${name} -terraform-workspace ${other.name}`;
  // With a state, the other name is more likely left over from other work than the setting is wrong.
  const remedies =
    workspace && workspace.stateVersion !== null
      ? [
          `Check that -w names the workspace that you mean. If it does, ${other.remedy}.`,
          `Unless they were imported, its objects were made with "${setting}", so changing the setting may replace them.`,
          `Only if they were made with "${other.name}", run \`${command}\`, and read the next plan before you apply it.`,
        ]
      : [`If "${other.name}" is right, run \`${command}\`. If "${setting}" is, ${other.remedy}.`];
  return [
    `terraform.workspace is "${setting}" in the workspace ${name}, but ${other.origin} says "${other.name}".`,
    read,
    ...remedies,
  ].join("\n");
}
