import { formatModule, parseAddress } from "../../engine/state/address.js";
import { readStateDocument } from "../../engine/state/document-reader.js";
import type { State, StateEdit } from "../../engine/state/state.js";
import type { StackAddress } from "../../stacks/address.js";
import { Placement, splitState } from "../../stacks/component-state.js";
import { Refusal } from "../refusal.js";
import type { Services } from "../services.js";
import { readState } from "../store/revision-reads.js";
import type { StateVersion } from "../store/state-versions.js";
import type { Workspace } from "../store/workspaces.js";
import { changeState, type Editor } from "./changes.js";

// A state file holds one module's state, so a deployment's goes in and out one component at a time.

interface ComponentQuery {
  readonly deployment?: string | undefined;
  readonly component?: string | undefined;
}

/** Nothing for a request that concerns no stack. */
export function requestedComponent({ deployment, component }: ComponentQuery): StackAddress | undefined {
  if (deployment === undefined && component === undefined) return undefined;
  if (deployment === undefined || component === undefined) {
    throw new Refusal(
      "invalid_request",
      'A state file holds one component of one deployment, so "deployment" and "component" go together. The snapshot shows them all.',
    );
  }
  const parsed = parseAddress(component, true);
  if (
    parsed.kind === "module" &&
    parsed.module.at(-1)?.kind === "component" &&
    parsed.module.every(({ key }) => typeof key !== "number")
  ) {
    return parsed.module;
  }
  throw new Refusal(
    "invalid_address",
    '"component" is an address such as component.app or stack.region["eu"].component.app["a"].',
  );
}

export function componentState(state: State, component: StackAddress): State {
  const parts = splitState(state);
  const found = parts.get(formatModule(component));
  if (found !== undefined) return found.state;
  const others = [...parts.keys()].sort().slice(0, 20).join(", ") || "none";
  throw new Refusal(
    "state_not_found",
    `The deployment has no objects for ${formatModule(component)}. It has some for: ${others}.`,
  );
}

/** Replaces one component's objects. Throws StateError for a file that is not a state. */
export async function importComponent(
  services: Services,
  workspace: Workspace,
  editor: Editor,
  file: Buffer,
  { component, force }: { readonly component: StackAddress; readonly force: boolean },
): Promise<StateVersion> {
  const { state: sent } = readStateDocument(file);
  const current = splitState(await readState(services.store, workspace.state.id, workspace.state.version)).get(
    formatModule(component),
  );
  if (current !== undefined && !force) {
    throw new Refusal(
      "state_conflict",
      `The deployment already has objects for ${formatModule(component)}. To replace them, add force=true; the history keeps the old ones.`,
    );
  }
  const placement = new Placement(component, [...(current?.dependencies ?? [])].sort());
  const edits = [
    ...Array.from(
      current?.state.objects.keys() ?? [],
      (key): StateEdit => ({ kind: "remove", key: placement.name(key) }),
    ),
    ...Array.from(sent.objects.values(), (object): StateEdit => ({ kind: "put", object: placement.object(object) })),
  ];
  if (edits.length === 0) {
    throw new Refusal("invalid_state", "The file holds no objects, so there is nothing to import.");
  }
  return changeState(services, workspace, editor, () => ({ cause: "import", edits }));
}
