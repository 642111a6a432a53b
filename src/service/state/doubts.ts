import { Refusal } from "../refusal.js";
import { markPlansStale } from "../runs/lifecycle.js";
import type { Services } from "../services.js";
import type { Audit } from "../store/audit.js";
import { type Doubt, setObjectId, settleDoubt } from "../store/doubts.js";
import { keyOf } from "../store/revision-codec.js";
import { revisedKeys } from "../store/revision-reads.js";
import type { StateVersion } from "../store/state-versions.js";
import { holdState } from "../store/states.js";
import { inTransaction } from "../store/store.js";
import type { Workspace } from "../store/workspaces.js";
import { changeState, type Editor } from "./changes.js";
import { holdIdleState } from "./locks.js";

/** Says that the state is right as it is, and drops an adoption by id. */
export function dismissDoubt(
  { store }: Services,
  workspace: Workspace,
  id: string,
  by: string,
  audit: Audit,
): Promise<Doubt> {
  return inTransaction(
    store,
    async (tx) => {
      const state = await holdState(tx, workspace.state.id);
      const { doubt } = await settleDoubt(tx, state.id, id, "dismissed", by);
      // They would still import the object.
      if (doubt.objectId !== null) await markPlansStale(tx, state.id);
      return doubt;
    },
    audit,
  );
}

/** Has the next plan import the object that a create made. Only its provider, inside a run, can read that object. */
export function adoptById(
  { store }: Services,
  workspace: Workspace,
  id: string,
  objectId: string,
  editor: Omit<Editor, "audit">,
  audit: Audit,
): Promise<Doubt> {
  return inTransaction(
    store,
    async (tx) => {
      const state = await holdIdleState(tx, workspace.state.id, editor.lockId);
      const { doubt, isOccupied } = await setObjectId(tx, state.id, id, objectId, editor.principal.name);
      if (doubt.action === "invoke") {
        throw new Refusal(
          "nothing_to_adopt",
          "An action makes no object. Find out whether it ran, then dismiss this doubt.",
        );
      }
      if (doubt.action !== "create") {
        throw new Refusal(
          "nothing_to_adopt",
          `Only a create is adopted by id. Dismiss this doubt: the next refresh shows what came of the ${doubt.action}.`,
        );
      }
      if (isOccupied) {
        throw new Refusal(
          "state_conflict",
          `The state already has an object at ${doubt.address}. If that is the one, dismiss the doubt. If it is the ` +
            "one that was being replaced, first move it to an address that is not configured; the next plan deletes it.",
        );
      }
      // They would create the object a second time.
      await markPlansStale(tx, state.id);
      return doubt;
    },
    audit,
  );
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
    const { doubt, lateEdits, sinceVersion } = await settleDoubt(tx, stateId, id, "adopted", editor.principal.name);
    const remedy = 'If a create made an object, adopt it with its "id". Otherwise dismiss the doubt.';
    if (lateEdits === undefined) {
      throw new Refusal("nothing_to_adopt", `No result ever came for ${doubt.action} ${doubt.address}. ${remedy}`);
    }
    const [overtaken] = await revisedKeys(tx, stateId, [version, sinceVersion], lateEdits.map(keyOf));
    if (overtaken !== undefined) {
      throw new Refusal("state_conflict", `${overtaken} has changed in the state since the run ended. ${remedy}`);
    }
    return { cause: "adopt", edits: lateEdits };
  });
}
