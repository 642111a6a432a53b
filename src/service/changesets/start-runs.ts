// Queues the runs of the members whose turn has come.
import { defaultDialect } from "../../engine/dialect.js";
import { matchesAny } from "../patterns.js";
import { withCodeFrom } from "../runs/admin-only.js";
import { repeatedInputs } from "../runs/origins/repeated-inputs.js";
import { sharesWith } from "../runs/shared-outputs.js";
import type { ChangesetRecord, Member, Root } from "../store/changeset-record.js";
import { findChangeset, readChangesetInputs } from "../store/changesets.js";
import { repetitionOf } from "../store/repetitions.js";
import { type ChangesetOrigin, defaultOptions, type RunInputs } from "../store/run-record.js";
import { getRun, type NewRun } from "../store/runs.js";
import type { Store } from "../store/store.js";
import { findWorkspaces, type Workspace } from "../store/workspaces.js";
import { isUnfinished, stopsReaders } from "./order.js";

export type MemberRun = Omit<NewRun, "idempotency">;

export function isStarting({ status, runId }: Member): boolean {
  return status === "running" && runId === undefined;
}

/** By workspace: the run to insert, or a sentence that says why there can be none. This may decode plans. */
export async function prepareRuns(store: Store, changeset: ChangesetRecord): Promise<Map<string, MemberRun | string>> {
  const prepared = new Map<string, MemberRun | string>();
  const { members, reviewed } = changeset;
  const starting = members.filter(isStarting);
  if (starting.length === 0) return prepared;
  const found = await findWorkspaces(
    store,
    members.map(({ workspace }) => workspace),
  );
  const workspaces = new Map(found.map((workspace) => [workspace.name, workspace]));
  const inputs = await readChangesetInputs(store, changeset.id);
  const previews = reviewed === undefined ? [] : ((await findChangeset(store, reviewed))?.members ?? []);
  for (const member of starting) {
    const { workspace: name, root } = member;
    const workspace = workspaces.get(name);
    const origin = originOf(changeset, member, workspaces, previews);
    if (workspace === undefined) prepared.set(name, "There is no such workspace.");
    else if (root === undefined) prepared.set(name, await outsideRun(store, changeset, workspace, origin));
    else if (inputs === undefined || changeset.bundleId === null) prepared.set(name, "The bundle is no longer stored.");
    else prepared.set(name, ownRun(changeset, workspace, root, origin, inputs));
  }
  return prepared;
}

function originOf(
  { id, operation, members, reviewed, author }: ChangesetRecord,
  { workspace: name }: Member,
  workspaces: ReadonlyMap<string, Workspace>,
  previews: readonly Member[],
): ChangesetOrigin {
  const sharing = members.filter(({ workspace }) => {
    const upstream = workspaces.get(workspace);
    return workspace !== name && upstream !== undefined && sharesWith(upstream, name);
  });
  const planned = sharing.flatMap(({ workspace, status, runId, changesOutputs }) =>
    operation === "plan" && status === "planned" && changesOutputs && runId ? [[workspace, runId] as const] : [],
  );
  const preview = previews.find(({ workspace, root, status }) => workspace === name && root && status === "planned");
  return {
    kind: "changeset",
    changeset: id,
    // A member that has failed counts too, so that a reader which nobody knew of is blocked like any other.
    pending: sharing.filter((member) => isUnfinished(member) || stopsReaders(member)).map(({ workspace }) => workspace),
    planned,
    withheld: !matchesAny(author.workspaces, name),
    review: reviewed === undefined ? undefined : { run: preview?.runId ?? null },
  };
}

function ownRun(
  changeset: ChangesetRecord,
  { name, state, settings }: Workspace,
  { directory, varFiles }: Root,
  origin: ChangesetOrigin,
  inputs: RunInputs,
): MemberRun {
  const { operation, options, author, appliesIn, bundleId, createdBy } = changeset;
  const widensReads = options.parallelism === undefined;
  return {
    stateId: state.id,
    bundleId,
    operation: "plan",
    speculative: operation === "plan",
    autoApply: operation === "apply",
    options: {
      ...defaultOptions,
      ...options,
      directory,
      varFiles,
      widensReads,
      ...deferralFor(origin),
      dialect: settings.dialect ?? defaultDialect,
    },
    author: { ...author, mayApply: matchesAny(appliesIn, name) },
    origin,
    inputs,
    createdBy,
  };
}

/** It gets none of the changeset's inputs, and runs as its own last apply's author, as a run trigger's plan does. */
async function outsideRun(
  store: Store,
  { options: { refresh = true, message = "" }, author, createdBy }: ChangesetRecord,
  { state }: Workspace,
  origin: ChangesetOrigin,
): Promise<MemberRun | string> {
  if (state.lastAppliedRunId === null) return "Nothing has been applied there yet, so there is no bundle to preview.";
  const applied = await getRun(store, state.lastAppliedRunId);
  const { variables, problem } = await repeatedInputs(store, applied, "outputs");
  if (problem !== undefined) return problem.detail;
  const run = repetitionOf(applied, { operation: "plan", origin, createdBy, message, mayApprove: false, variables });
  return {
    ...run,
    speculative: true,
    options: { ...run.options, refresh, ...deferralFor(origin) },
    author: { ...withCodeFrom(run.author, author.admin), mayApply: false },
  };
}

/** An unknown output can leave a `count` or a provider's configuration unknown, which is no mistake of the reader's. */
function deferralFor({ planned }: ChangesetOrigin): { defer?: true } {
  return planned.length > 0 ? { defer: true } : {};
}
