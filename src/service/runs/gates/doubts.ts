import { listDoubts } from "../../store/doubts.js";
import { type Answer, type Gate, held, listed, passed, type Subject } from "./verdict.js";

/** Holds a plan while an operation of an earlier run is in doubt, unless the plan imports the object that it made. */
export const doubts: Gate = {
  name: "doubts",
  async ask({ store, run, plan }: Subject): Promise<Answer> {
    const { items } = await listDoubts(store, run.stateId, { resolved: false }, { limit: Number.MAX_SAFE_INTEGER });
    const adopted = new Set(items.flatMap(({ address, objectId }) => (objectId === null ? [] : [address])));
    const changes = adopted.size === 0 ? [] : await (await plan()).call("changesAt", adopted);
    const imported = new Set(changes.flatMap((change) => (change.imported ? change.address : [])));
    const left = items.filter(({ address, objectId }) => objectId === null || !imported.has(address));
    if (left.length === 0) return passed;

    const named = left.map(
      ({ action, address, objectId }) =>
        `${action} ${address}${objectId === null ? "" : " (adopted, but this plan does not import it)"}`,
    );
    return held(
      `The state may not show what came of: ${listed(named)}. Check these objects, then adopt or dismiss each ` +
        "of the workspace's operations in doubt. Until then no run is applied automatically.",
    );
  },
};
