import {
  defaultOptions,
  dialectOf,
  followsUpgrade,
  type InputVariable,
  type RunOptions,
  type RunRecord,
} from "./run-record.js";
import { insertOwnRun, type NewRun } from "./runs.js";
import type { Transaction } from "./store.js";

interface Reason
  extends Pick<RunRecord, "operation" | "origin" | "createdBy">,
    Pick<RunOptions, "inheritance" | "message"> {
  /** A deployment's rules may approve the plan, or for a republication the plans of its readers. */
  readonly mayApprove: boolean;
  readonly variables?: readonly InputVariable[];
}

/** Queues a run of all of an applied run's configuration, as drift checks, upstream changes and republications need. */
export function insertRepetition(tx: Transaction, applied: RunRecord, reason: Reason): Promise<RunRecord> {
  return insertOwnRun(tx, repetitionOf(applied, reason));
}

export function repetitionOf(applied: RunRecord, reason: Reason): Omit<NewRun, "idempotency"> {
  const { operation, origin, createdBy, inheritance, message, mayApprove, variables = [] } = reason;
  const { bundlePath, directory, varFiles, parallelism, widensReads, labels, defer, deployment } = applied.options;
  const kept = { bundlePath, directory, varFiles, parallelism, widensReads, labels, defer, deployment };
  return {
    stateId: applied.stateId,
    bundleId: applied.bundleId,
    operation,
    speculative: origin.kind === "drift",
    autoApply: false,
    options: {
      ...defaultOptions,
      ...kept,
      dialect: dialectOf(applied),
      afterUpgrade: followsUpgrade(applied),
      inheritance,
      message,
    },
    author: { ...applied.author, mayApprove },
    origin,
    inputs: { variables, env: [] },
    createdBy,
  };
}
