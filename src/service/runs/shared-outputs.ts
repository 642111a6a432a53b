import type { StoredOutput } from "../../engine/state/state.js";
import { isSensitiveOutput } from "../../engine/state/stored-values.js";
import type { SharedOutputs } from "../../protocol/phase.js";
import { shellWord } from "../../providers/shell-word.js";
import { matchesAny } from "../patterns.js";
import { stateView } from "../state/views.js";
import { currentOutputs, type OutputsKind, recordRead } from "../store/output-reads.js";
import type { RunRecord } from "../store/run-record.js";
import type { Store } from "../store/store.js";
import { findWorkspace, type Workspace } from "../store/workspaces.js";
import { outputsInChangeset } from "./origins/changeset-reads.js";

export function sharesWith({ name, settings }: Workspace, reader: string): boolean {
  return name === reader || matchesAny(settings.shareOutputsWith, reader);
}

/** The command does not spell out the other readers, since one may be added before it is run, and would be dropped. */
export function howToShare(name: string, reader: string): string {
  return (
    `Add "${reader}" to its "shareOutputsWith". The flag replaces the whole list, so repeat the readers that ` +
    `\`plinth workspace show ${shellWord(name)}\` lists: ` +
    `plinth workspace update ${shellWord(name)} --share-outputs-with ${reader},<others>`
  );
}

/** What a run may see of the workspace `name`. */
export async function sharedOutputs(store: Store, run: RunRecord, name: string): Promise<SharedOutputs> {
  const reader = run.workspace;
  const workspace = name.includes("\0") ? undefined : await findWorkspace(store, name);
  // One answer for both cases, so that a run cannot find out which workspaces exist.
  if (workspace === undefined || !sharesWith(workspace, reader)) {
    return {
      refusal: `No workspace "${name}" shares its outputs with "${reader}". ${howToShare(name, reader)}`,
    };
  }
  const outputs = await readAndRecord(store, run, workspace, "state");
  const inChangeset = await outputsInChangeset(store, run, name);
  if (inChangeset !== undefined) return inChangeset;
  if (workspace.state.version === 0) return { refusal: `The workspace "${name}" has no state yet. Apply it first.` };
  // An output that quotes a sensitive variable has no stored mask until the workspace's next apply.
  const view = await stateView(store, workspace, false);
  return {
    outputs: outputs.map((output) =>
      !output.sensitive && isSensitiveOutput(output, view) ? { ...output, masked: true } : output,
    ),
  };
}

/** What the stack in the workspace `name` publishes. Throws an error for the run to show if that is not shared with it. */
export async function sharedPublication(store: Store, run: RunRecord, name: string): Promise<StoredOutput[]> {
  const reader = run.workspace;
  const workspace = name === reader || name.includes("\0") ? undefined : await findWorkspace(store, name);
  // One answer for all cases, so that a run cannot find out which workspaces exist.
  if (workspace === undefined || !sharesWith(workspace, reader)) {
    throw new Error(`No other workspace "${name}" shares its outputs with "${reader}". ${howToShare(name, reader)}`);
  }
  return readAndRecord(store, run, workspace, "published");
}

/** A plan records what it reads. That orders changesets, and has a run that is applied planned again when that changes. */
async function readAndRecord(
  store: Store,
  run: RunRecord,
  upstream: Workspace,
  kind: OutputsKind,
): Promise<StoredOutput[]> {
  const current = await currentOutputs(store, upstream, kind);
  if (run.operation === "plan" && run.origin.kind !== "drift" && upstream.name !== run.workspace) {
    // In a stack, any plan that would bring objects into line serves instead of one made for the change.
    const answers = kind === "state" ? run.origin.kind === "outputs" : run.options.mode !== "refresh-only";
    await recordRead(store, run, current, answers && !run.speculative && run.status === "planning");
  }
  return current.outputs;
}
