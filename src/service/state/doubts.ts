import { Refusal } from "../refusal.js";
import type { Services } from "../services.js";
import { type Doubt, settleDoubt } from "../store/doubts.js";
import { keyOf } from "../store/revision-codec.js";
import { readStateExcept } from "../store/revision-reads.js";
import type { StateVersion } from "../store/state-versions.js";
import { inTransaction } from "../store/store.js";
import type { Workspace } from "../store/workspaces.js";
import { changeState, type Editor } from "./changes.js";

/** Says that the state is right as it is. */
export function dismissDoubt({ store }: Services, workspace: Workspace, id: string, by: string): Promise<Doubt> {
  return inTransaction(store, async (tx) => (await settleDoubt(tx, workspace.state.id, id, "dismissed", by)).doubt);
}

/** Puts the result that came too late into the state, unless that would overwrite newer work. */
export function adoptDoubt(
  services: Services,
  workspace: Workspace,
  id: string,
  editor: Editor,
): Promise<StateVersion> {
  const { id: stateId, version } = workspace.state;
  return changeState(services, workspace, editor, async (tx) => {
    const { doubt, lateEdits, sinceVersion } = await settleDoubt(tx, stateId, id, "adopted", editor.name);
    const remedy = "If the object exists, bring it in with an import block. Then dismiss the doubt.";
    if (lateEdits === undefined) {
      throw new Refusal("nothing_to_adopt", `No result ever came for ${doubt.action} ${doubt.address}. ${remedy}`);
    }
    const added = await readStateExcept(tx, stateId, version, sinceVersion);
    const dropped = await readStateExcept(tx, stateId, sinceVersion, version);
    const overtaken = lateEdits.map(keyOf).find((key) => added.objects.has(key) || dropped.objects.has(key));
    if (overtaken !== undefined) {
      throw new Refusal("state_conflict", `${overtaken} has changed in the state since the run ended. ${remedy}`);
    }
    return { cause: "adopt", edits: lateEdits };
  });
}
