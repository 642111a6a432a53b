/**
 * What a list shows of a run's outcome. An outcome can take megabytes, so this is stored beside it, and whatever reads
 * many runs reads only this. For most runs nothing that the API shows is missing from it. Past 8 KB it is `abridged`:
 * it keeps the counts and each gate's status, and the start of each list.
 */
import type { DeploymentReport } from "../../protocol/deployment.js";
import { boundDiagnostics } from "../../protocol/diagnostic-bounds.js";
import { boundReasons } from "../../protocol/result-bounds.js";
import { firstWithin, jsonBytes, shorten } from "../../protocol/sizes.js";
import type { RunOutcome } from "./run-record.js";

export interface BriefOutcome
  extends Pick<
    RunOutcome,
    | "hasChanges"
    | "changesOutputs"
    | "summary"
    | "unread"
    | "diagnostics"
    | "inDoubt"
    | "doubtCount"
    | "providers"
    | "gates"
    | "approvals"
    | "wantedBy"
    | "nextRun"
    | "operations"
    | "estimate"
    | "tests"
    | "timings"
  > {
  /** Set if the plan leaves work for another round. */
  readonly remaining?: object | undefined;
  readonly deployment?: Pick<DeploymentReport, "approval"> | undefined;
  readonly abridged?: boolean;
}

const wholeBytes = 8 * 1024;
const listBytes = 1024;
const textBytes = 384;
const diagnosticBudget = { count: 10, bytes: 3 * 1024 };

export function briefOf(outcome: RunOutcome): BriefOutcome {
  const { hasChanges, summary, diagnostics, inDoubt, doubtCount, providers, gates, nextRun, tests, timings } = outcome;
  const approval = outcome.deployment?.approval;
  const whole: BriefOutcome = {
    ...{ hasChanges, summary, diagnostics, inDoubt, doubtCount, providers, gates, nextRun, tests, timings },
    changesOutputs: outcome.changesOutputs,
    unread: outcome.unread,
    approvals: outcome.approvals,
    wantedBy: outcome.wantedBy,
    operations: outcome.operations,
    estimate: outcome.estimate,
    remaining: outcome.remaining && {},
    deployment: approval && { approval },
  };
  if (jsonBytes(whole) <= wholeBytes) return whole;
  const cut = (text: string): string => shorten(text, textBytes);
  return {
    ...whole,
    abridged: true,
    diagnostics: boundDiagnostics(
      diagnostics,
      diagnosticBudget,
      ({ snippet, ...diagnostic }) => ({
        ...diagnostic,
        summary: cut(diagnostic.summary),
        detail: cut(diagnostic.detail),
        ...(diagnostic.address !== undefined && { address: cut(diagnostic.address) }),
      }),
      "GET /v1/runs/{id} has more.",
    ),
    inDoubt: firstWithin(inDoubt, listBytes),
    doubtCount: doubtCount ?? inDoubt.length,
    providers: firstWithin(providers, listBytes),
    gates: gates?.map((verdict) => ({ ...verdict, message: cut(verdict.message) })),
    tests: tests && { ...tests, remaining: firstWithin(tests.remaining, listBytes) },
    deployment: approval && { approval: { ...approval, reasons: boundReasons(approval.reasons, listBytes) } },
  };
}
