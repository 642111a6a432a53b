import { Refusal } from "../refusal.js";
import { findVersion, type StateVersion } from "../store/state-versions.js";
import type { Session } from "../store/store.js";
import type { Workspace } from "../store/workspaces.js";

/** A published version; by default the current one. */
export async function getVersion(
  session: Session,
  { name, state }: Workspace,
  version: number = state.version,
): Promise<StateVersion> {
  const found = await findVersion(session, state.id, version);
  if (found !== undefined) return found;
  throw new Refusal(
    "state_not_found",
    state.version === 0
      ? `The workspace "${name}" has no state yet. Apply a run, or import a state.`
      : `The state of "${name}" has no version ${version}. Its newest is ${state.version}.`,
  );
}
