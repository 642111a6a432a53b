import { can } from "./access/can.js";
import { inspectUpload } from "./inspection/inspect.js";
import type { Principal } from "./principal.js";
import { Refusal } from "./refusal.js";
import { listed } from "./runs/gates/verdict.js";
import { readersOf } from "./runs/readers.js";
import type { Services } from "./services.js";
import { holdIdleState } from "./state/locks.js";
import type { Audit } from "./store/audit.js";
import { type Bundle, insertBundle } from "./store/bundles.js";
import { statesOfWorkspace } from "./store/deployments.js";
import { listDoubts } from "./store/doubts.js";
import { countManaged } from "./store/revision-reads.js";
import { findRunIn } from "./store/runs.js";
import { inTransaction, type Transaction } from "./store/store.js";
import { findTestWithObjects } from "./store/test-objects.js";
import { deleteWorkspaceRows, type Workspace } from "./store/workspaces.js";

/** Throws ArchiveError or a Refusal. `workspace` is asked for only once the archive is known to be good. */
export async function addBundle(
  { store, settings }: Services,
  principalId: string,
  archive: Buffer,
  workspace: () => Promise<Workspace>,
  audit?: Audit<Bundle>,
): Promise<{ bundle: Bundle; workspace: Workspace }> {
  const contents = await inspectUpload(settings, principalId, archive);
  const owner = await workspace();
  return { bundle: await insertBundle(store, owner.id, archive, contents, audit), workspace: owner };
}

/** Refuses while anything real could be forgotten with it, and without `force` while others read its outputs. */
export function deleteWorkspace(
  { store }: Services,
  workspace: Workspace,
  principal: Principal,
  { forgetTestObjects, force }: { readonly forgetTestObjects: boolean; readonly force: boolean },
  audit: Audit,
): Promise<void> {
  return inTransaction(
    store,
    async (tx) => {
      for (const state of await statesOfWorkspace(tx, workspace.id)) await requireEmpty(tx, workspace, state);
      const test = forgetTestObjects ? undefined : await findTestWithObjects(tx, workspace.state.id);
      if (test !== undefined) {
        throw new Refusal(
          "workspace_not_empty",
          `The test run ${test} left real objects, which its "tests.remaining" names. Once those of every test are destroyed, add forgetTestObjects=true.`,
        );
      }
      if (!force) await requireNoReaders(tx, workspace, principal);
      await deleteWorkspaceRows(tx, workspace.id);
    },
    audit,
  );
}

async function requireNoReaders(tx: Transaction, workspace: Workspace, principal: Principal): Promise<void> {
  const readers = await readersOf(tx, workspace);
  if (readers.length === 0) return;
  const named = readers.filter((name) => can(principal, "read", name));
  const hidden = readers.length > named.length ? [`${readers.length - named.length} that you may not read`] : [];
  throw new Refusal(
    "workspace_has_readers",
    `Other workspaces read the outputs of "${workspace.name}", and their plans would fail: ${listed([...hidden, ...named])}. ` +
      "Apply them without that read first, or add force=true.",
  );
}

async function requireEmpty(
  tx: Transaction,
  workspace: Workspace,
  { id, deployment }: { readonly id: string; readonly deployment: string },
): Promise<void> {
  const state = await holdIdleState(tx, id, undefined);
  const working = await findRunIn(tx, state.id, ["validating", "planning", "testing"]);
  if (working !== undefined) {
    throw new Refusal("workspace_busy", `The run ${working.id} is ${working.status}. Wait for it, or cancel it.`);
  }
  const managed = await countManaged(tx, state.id, state.version);
  if (managed > 0) {
    throw new Refusal(
      "workspace_not_empty",
      `The state of "${workspace.name}"${deployment && ` for the deployment "${deployment}"`} still holds resources (${managed}). Apply a run with "mode": "destroy" ` +
        'first; with "forget": true it leaves the real objects as they are.',
    );
  }
  if ((await listDoubts(tx, state.id, { resolved: false }, { limit: 1 })).items.length > 0) {
    throw new Refusal(
      "workspace_not_empty",
      `Operations are in doubt, so objects may exist. Resolve /v1/workspaces/${workspace.name}/doubts${deployment && `?deployment=${deployment}`} first.`,
    );
  }
}
