import { type Dialect, defaultDialect } from "../../engine/dialect.js";
import { type AskedOptions, optionConflicts } from "../../engine/run-options.js";
import { isServiceAdmin, workspacesFor } from "../access/can.js";
import { type Principal, refOf } from "../principal.js";
import { Refusal } from "../refusal.js";
import type { Services } from "../services.js";
import type { Audit } from "../store/audit.js";
import { hasBundle } from "../store/bundles.js";
import { withDeployment } from "../store/deployments.js";
import { poolFor } from "../store/pools.js";
import {
  type Author,
  defaultOptions,
  dialectOf,
  inheritable,
  type RunInputs,
  type RunOptions,
  type RunRecord,
} from "../store/run-record.js";
import { findRepeat, getRun, insertRun, type NewRun } from "../store/runs.js";
import { inTransaction, type Store, type Transaction } from "../store/store.js";
import type { Workspace } from "../store/workspaces.js";
import { refuseIfNoWorkerWouldRun, withCodeFrom } from "./admin-only.js";
import { takenWithBundle } from "./inheritance.js";

export interface Submission {
  readonly bundleId: string | undefined;
  readonly operation: RunRecord["operation"];
  readonly autoApply: boolean;
  readonly speculative: boolean;
  /** Only what the request gave. */
  readonly options: Partial<RunOptions>;
  readonly inputs: RunInputs;
  readonly author: Author;
  readonly createdBy: string;
  /** That of the stock CLI that asks. */
  readonly callerDialect?: Dialect | undefined;
  readonly via?: "remote backend" | undefined;
  readonly idempotencyKey: string | undefined;
}

/** What `principal` is as the author of a run that may approve nothing and create nothing by itself. */
export function authorOf(principal: Principal): Author {
  return {
    principal: refOf(principal),
    source: principal.source,
    workspaces: workspacesFor(principal, "plan"),
    admin: isServiceAdmin(principal),
    mayApprove: false,
    realChanges: false,
  };
}

export function refuseConflictingOptions(asked: AskedOptions): void {
  const [conflict] = optionConflicts(asked);
  if (conflict !== undefined) throw new Refusal("invalid_request", conflict);
}

/** Queues a run, or gives the one that an earlier request with the same idempotency key made. */
export async function submitRun(
  { store, queue, settings }: Services,
  workspace: Workspace,
  submission: Submission,
  audit: Audit<RunRecord>,
): Promise<RunRecord> {
  refuseLargeOptions(submission, settings.maxRunOptionsBytes);
  const { state } = await withDeployment(store, workspace, submission.options.deployment, { create: true });
  const last = state.lastAppliedRunId === null ? undefined : await getRun(store, state.lastAppliedRunId);
  const bundleId = await chooseBundle(store, workspace, submission.bundleId, last);
  const inherited = last && { directory: last.options.directory, varFiles: last.options.varFiles };
  const key = submission.idempotencyKey;
  const idempotency = key === undefined ? undefined : { key, digest: digestOf(store, submission) };

  const ownDialect = chooseDialect(submission, workspace);
  const dialect = ownDialect ?? (last && dialectOf(last));
  const given = { ...submission.options, bundle: submission.bundleId, dialect: ownDialect };
  const fields = inheritable.filter((field) => given[field] === undefined);
  const inheritance = { from: state.lastAppliedRunId, fields };
  const withBundle = last && fields.includes("bundle") && takenWithBundle(last, submission.options.directory);
  const widensReads = submission.options.parallelism === undefined;
  const options = {
    ...defaultOptions,
    ...inherited,
    ...withBundle,
    ...submission.options,
    // It brings no object into line with its configuration, so nothing may take it for a whole apply.
    ...(submission.options.invoke?.length ? { mode: "refresh-only" as const } : {}),
    dialect,
    widensReads,
    inheritance,
  };
  const origin = { kind: "request", via: submission.via } as const;
  // A job's commit says nothing of a bundle that the job did not send.
  const author = fields.includes("bundle")
    ? { ...withCodeFrom(submission.author, last?.author.admin), source: undefined }
    : submission.author;
  const readsState = submission.operation === "plan";
  const pools = new Set([poolFor(workspace.settings, author.realChanges)]);
  if (submission.autoApply) pools.add(poolFor(workspace.settings, true));
  for (const pool of pools) {
    await refuseIfNoWorkerWouldRun(store, { workspace: workspace.name, state, author, readsState }, pool);
  }
  const asked = { ...submission, stateId: state.id, bundleId, options, author, origin, idempotency };
  const run = await inTransaction(store, (tx) => insertOrFindRun(tx, asked), audit);
  if (run.status === "queued") queue.wake(run.id);
  return run;
}

/** Undefined if the dialect comes with the bundle that was last applied. */
function chooseDialect({ options, callerDialect, bundleId }: Submission, { settings }: Workspace): Dialect | undefined {
  return options.dialect ?? settings.dialect ?? callerDialect ?? (bundleId === undefined ? undefined : defaultDialect);
}

/** These are read whenever the run is, in lists too. The values of its inputs are stored apart from them. */
export function refuseLargeOptions({ options, inputs }: Pick<Submission, "options" | "inputs">, most: number): void {
  const names = [inputs.variables.map(({ name }) => name), inputs.env.map(([name]) => name)];
  if (JSON.stringify([options, names]).length <= most) return;
  throw new Refusal(
    "request_too_large",
    `The run's options, with the names of its variables, take more than ${most / 1024} KB. Name fewer targets, or raise PLINTH_MAX_RUN_OPTIONS_KB.`,
  );
}

async function insertOrFindRun(tx: Transaction, asked: NewRun): Promise<RunRecord> {
  const { stateId, idempotency } = asked;
  const run = (await insertRun(tx, asked)) ?? (idempotency && (await findRepeat(tx, stateId, idempotency)));
  if (run !== undefined) return run;
  throw new Refusal(
    "idempotency_conflict",
    "This Idempotency-Key was already used for a different request in this workspace. Use a new key.",
  );
}

async function chooseBundle(
  store: Store,
  workspace: Workspace,
  requested: string | undefined,
  last: RunRecord | undefined,
): Promise<string> {
  const upload = `POST an archive to /v1/workspaces/${workspace.name}/bundles`;
  if (requested === undefined) {
    if (last?.bundleId) return last.bundleId;
    throw new Refusal("bundle_required", `Nothing has been applied here yet, so the run needs a "bundle". ${upload}.`);
  }
  if (await hasBundle(store, workspace.id, requested)) return requested;
  throw new Refusal("bundle_not_found", `The workspace "${workspace.name}" has no bundle ${requested}. ${upload}.`);
}

/** Digests are stored, so what goes into one must not change between releases. */
function digestOf(store: Store, submission: Submission): Buffer {
  const { bundleId, operation, autoApply, speculative, options, inputs } = submission;
  const { mayApprove, realChanges } = submission.author;
  const asked = { ...options, ...(mayApprove && { mayApprove }), ...(operation === "test" && { realChanges }) };
  const sortedOptions = Object.entries(asked).sort(([a], [b]) => (a < b ? -1 : 1));
  return store.keyring.digest(JSON.stringify([bundleId, operation, autoApply, speculative, sortedOptions, inputs]));
}
