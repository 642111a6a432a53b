import { hashInTurns } from "../../base/hash.js";
import { can, workspacesFor } from "../access/can.js";
import { inspectUpload } from "../inspection/inspect.js";
import type { Principal } from "../principal.js";
import { Refusal } from "../refusal.js";
import { refuseIfNoWorkerWouldRun } from "../runs/admin-only.js";
import { authorOf, refuseLargeOptions } from "../runs/submit.js";
import type { Services } from "../services.js";
import type { Audit } from "../store/audit.js";
import { insertSharedBundle } from "../store/bundles.js";
import type { ChangesetRecord, ChangesetTerms, Member } from "../store/changeset-record.js";
import { findChangeset, holdChangeset, insertChangeset, listChangesets, reopenChangeset } from "../store/changesets.js";
import { poolFor } from "../store/pools.js";
import { inputNames, type RunInputs } from "../store/run-record.js";
import { inTransaction, type Store, type Transaction } from "../store/store.js";
import { findWorkspaces } from "../store/workspaces.js";
import { type Entry, findMembers } from "./members.js";
import { requireVisible } from "./visibility.js";

export interface ChangesetSubmission
  extends Pick<ChangesetTerms, "operation" | "options" | "reviewed" | "pullRequest"> {
  readonly entries: readonly Entry[];
  readonly inputs: RunInputs;
  readonly idempotencyKey: string | undefined;
}

/** Stores a changeset, or gives the one that an earlier request with the same idempotency key made. */
export async function submitChangeset(
  { store, settings }: Services,
  principal: Principal,
  submission: ChangesetSubmission,
  archive: Buffer,
  audit: Audit<ChangesetRecord>,
): Promise<ChangesetRecord> {
  const { entries, inputs, idempotencyKey, ...asked } = submission;
  for (const { directory, varFiles } of entries) {
    refuseLargeOptions({ options: { ...asked.options, directory, varFiles }, inputs }, settings.maxRunOptionsBytes);
  }
  const reviewed = await findReviewed(store, principal, submission);
  const members = await findMembers(store, { principal, operation: asked.operation, entries, reviewed });
  const terms: ChangesetTerms = {
    ...asked,
    author: authorOf(principal),
    appliesIn: workspacesFor(principal, "apply"),
    createdBy: principal.name,
    ownInputs: inputNames(inputs),
  };
  await refuseWhatNoWorkerWouldRun(store, terms, members);
  const contents = await inspectUpload(settings, principal.id, archive);
  const sha256 = (await hashInTurns("sha256", archive)).toString("hex");
  const idempotency =
    idempotencyKey === undefined
      ? undefined
      : {
          keyDigest: store.keyring.digest(JSON.stringify([principal.id, idempotencyKey])),
          requestDigest: store.keyring.digest(JSON.stringify([sha256, submission])),
        };

  async function insert(tx: Transaction): Promise<ChangesetRecord> {
    const bundleId = await insertSharedBundle(tx, archive, { ...contents, sha256 });
    const changeset = await insertChangeset(tx, { terms, members, bundleId, inputs, idempotency });
    if (changeset === undefined) {
      throw new Refusal(
        "idempotency_conflict",
        "This Idempotency-Key was already used for another changeset. Use a new key.",
      );
    }
    await supersede(tx, principal, changeset);
    return changeset;
  }
  return inTransaction(store, insert, audit);
}

async function findReviewed(
  store: Store,
  principal: Principal,
  { operation, reviewed: id }: ChangesetSubmission,
): Promise<ChangesetRecord | undefined> {
  if (id === undefined) return undefined;
  if (operation !== "apply") throw new Refusal("invalid_request", '"reviewed" needs "operation": "apply".');
  const reviewed = requireVisible(principal, id, await findChangeset(store, id));
  if (reviewed.operation !== "plan") {
    throw new Refusal("invalid_request", `The changeset ${id} is an apply. "reviewed" names a preview.`);
  }
  if (reviewed.finishedAt === null) {
    throw new Refusal(
      "wrong_changeset_status",
      `The changeset ${id} is still being planned, so nobody has reviewed it.`,
    );
  }
  return reviewed;
}

async function refuseWhatNoWorkerWouldRun(
  store: Store,
  { operation, author }: ChangesetTerms,
  members: readonly Member[],
): Promise<void> {
  const chosen = members.filter(({ role }) => role === "chosen").map(({ workspace }) => workspace);
  for (const { name, state, settings } of await findWorkspaces(store, chosen)) {
    for (const pool of new Set([poolFor(settings, false), poolFor(settings, operation === "apply")])) {
      await refuseIfNoWorkerWouldRun(store, { workspace: name, state, author, readsState: true }, pool);
    }
  }
}

/** Cancels the earlier previews of the pull request's other commits, as far as the principal could by hand. */
async function supersede(tx: Transaction, principal: Principal, newer: ChangesetRecord): Promise<void> {
  const { id, operation, pullRequest, createdAt } = newer;
  if (pullRequest === undefined || operation !== "plan") return;
  const filter = {
    workspaces: ["*"],
    repository: pullRequest.repository,
    pullRequest: pullRequest.number,
    unfinished: true,
  };
  for (const other of (await listChangesets(tx, filter, { limit: 1000 })).items) {
    const isOlder = other.pullRequest?.commit !== pullRequest.commit && other.createdAt < createdAt;
    const mayCancel = other.members.every(
      ({ role, workspace }) => role !== "chosen" || can(principal, "plan", workspace),
    );
    if (other.operation !== "plan" || !isOlder || !mayCancel) continue;
    const held = await holdChangeset(tx, other.id);
    if (held.finishedAt === null) await reopenChangeset(tx, { ...held, stop: { supersededBy: id } });
  }
}
