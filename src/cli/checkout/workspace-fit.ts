import type { Variables } from "../../base/setting-reader.js";
import type { Client } from "../../client/client.js";
import { LARGEST_PAGE, take, unless } from "../client/replies.js";
import { CommandError } from "../command-error.js";
import type { ManifestEntry } from "../repository/manifest.js";
import { describeContradiction, selections } from "./cli-workspace.js";
import type { LocalConfiguration } from "./local-configuration.js";
import { describeStatesLeftBehind, localStates } from "./local-state.js";

/** Stops a plan if the stock CLIs, run in the same directory, would use another state or `terraform.workspace`. */
export async function checkWorkspaceFits(
  client: Client,
  name: string,
  configuration: LocalConfiguration,
  env: Variables,
  entry?: ManifestEntry,
): Promise<void> {
  // A stack has neither.
  if (configuration.root.kind === "stack") return;
  const selected = await selections(configuration, env, entry?.terraformWorkspace);
  const states = await localStates(configuration, env);
  if (selected.length + states.length === 0) return;
  const workspace = await unless("workspace_not_found", client.call("getWorkspace", { params: { name } }));
  const problem =
    describeStatesLeftBehind(states, selected[0]?.name, name, workspace, entry !== undefined) ??
    (await describeContradiction(configuration, selected, name, workspace));
  if (problem === undefined) return;
  const isNew = !workspace || workspace.stateVersion === null;
  const near = isNew ? await nearNames(client, name) : [];
  // The remedies create the workspace or give it a state. After either, the gate `near-name` no longer sees a typo.
  const doubts = [
    ...(workspace ? [] : [`There is no workspace ${name}.`]),
    ...(near.length > 0 ? [`The name ${name} is one typo from ${near.join(", ")}.`] : []),
  ];
  const origin = entry ? `its name on line ${entry.line} of plinth.yaml` : "-w";
  throw new CommandError(
    doubts.length > 0 ? `${doubts.join(" ")} Check ${origin} before you go on.\n${problem}` : problem,
  );
}

async function nearNames(client: Client, name: string): Promise<string[]> {
  const { isOneTypoFrom } = await import("../../service/runs/gates/near-name.js");
  const workspaces = await take(client.items("listWorkspaces", { query: { limit: LARGEST_PAGE } }));
  return workspaces.map((other) => other.name).filter((other) => isOneTypoFrom(name, other));
}
