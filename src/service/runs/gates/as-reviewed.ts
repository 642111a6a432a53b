import { isDeepStrictEqual } from "node:util";
import { isAuthor } from "../../principal.js";
import { Refusal } from "../../refusal.js";
import { bundleInput } from "../../review/bundle-input.js";
import { pinChanges } from "../../review/pins.js";
import type { PlanBasis } from "../../review/plan-basis.js";
import { visibleName } from "../../review/visible.js";
import { findChangeset } from "../../store/changesets.js";
import type { ChangesetOrigin, RunRecord } from "../../store/run-record.js";
import { appliesSince, getRun } from "../../store/runs.js";
import type { Db } from "../../store/store.js";
import { variablesOfWorkspace } from "../../store/variables.js";
import type { Approval, Verdict } from "../../store/verdicts.js";
import { getWorkspace } from "../../store/workspaces.js";
import { Decoded, type Input } from "../../views/decoded.js";
import type { Asker } from "../../views/line.js";
import { stillStanding } from "../rules/approvers.js";
import { secretsOf, withSavedPlan } from "../saved-plans.js";
import { type Answer, type Gate, held, passed, type Subject } from "./verdict.js";

const mostDifferences = 40;

/**
 * Holds a plan of a changeset's apply unless the preview that people reviewed covers it. `engine/render/coverage.ts`
 * compares the changes. This adds all else that could make the apply do something that the review did not show.
 */
export const asReviewed: Gate = {
  name: "as-reviewed",
  concerns: ({ origin }) => origin.kind === "changeset" && origin.review !== undefined,
  async ask(subject: Subject): Promise<Answer> {
    const differences = await differencesFromReview(subject);
    if (differences.length === 0) return passed;
    const rest = differences.length > mostDifferences ? ["There are more."] : [];
    const lines = [...differences.slice(0, mostDifferences).map(visibleName), ...rest];
    // Nothing can go wrong in a plan without changes. It does not pass either, since it must not inherit approvals.
    if (!subject.hasChanges) return { status: "advisory", message: lines.join("\n") };
    return held(
      ["The plan differs from the reviewed one. Read it, and approve it if it is right.", ...lines].join("\n"),
    );
  },
};

/** The approvals of the preview that covers the run's plan. Its own author's never count, whoever applies. */
export async function inheritedApprovals(
  db: Db,
  run: RunRecord,
  verdicts: readonly Verdict[],
): Promise<Approval[] | undefined> {
  const previewId = reviewOf(run)?.run;
  if (!previewId || !verdicts.some(({ name, status }) => name === asReviewed.name && status === "passed"))
    return undefined;
  const preview = await getRun(db, previewId);
  const { approvals = [] } = preview.outcome;
  return stillStanding(
    db,
    approvals.filter(({ principal }) => !isAuthor(preview, principal)),
  );
}

function reviewOf({ origin }: Pick<RunRecord, "origin">): ChangesetOrigin["review"] {
  return origin.kind === "changeset" ? origin.review : undefined;
}

async function differencesFromReview(subject: Subject): Promise<string[]> {
  const { store, run } = subject;
  const previewId = reviewOf(run)?.run;
  if (!previewId) return ["The reviewed changeset has no plan of this workspace."];
  try {
    const preview = await getRun(store, previewId);
    if (preview.stateId !== run.stateId) return ["The reviewed plan is of an earlier workspace of this name."];
    const secrets = await secretsOf(store, preview);
    const asker: Asker = { principalId: `run ${run.id}`, waitSeconds: 60 };
    const reviewed = await withSavedPlan(store, asker, preview.id, (plan) => plan.call("asReviewed", secrets));
    const now = await (await subject.plan()).call("compareWith", reviewed.excerpt, await secretsOf(store, run), {
      most: mostDifferences + 1,
    });
    return [
      ...(await earlierUse(store, run, preview)),
      ...(await otherInputs(store, run, preview)),
      ...(await otherFiles(store, [preview, reviewed], [run, now])),
      ...otherPins(reviewed, now),
      ...now.uncovered,
    ];
  } catch (error) {
    if (!(error instanceof Refusal && ["run_not_found", "plan_not_found"].includes(error.code))) throw error;
    return ["The reviewed plan is no longer stored."];
  }
}

/** Otherwise last month's approval could bring back what has been changed since, as often as anyone liked. */
async function earlierUse(db: Db, run: RunRecord, preview: RunRecord): Promise<string[]> {
  const earlier = (await appliesSince(db, run.stateId, preview.createdAt)).find(
    (applied) => applied.status === "applied" && reviewOf(applied)?.run === preview.id,
  );
  return earlier ? [`The reviewed plan has been applied already, by the run ${earlier.id}.`] : [];
}

/**
 * A new name in `env`, such as `BASH_ENV`, can run code, and no plan shows that an ephemeral variable has left its
 * default. A new value is let through, since credentials expire.
 */
async function otherInputs(db: Db, run: RunRecord, preview: RunRecord): Promise<string[]> {
  const settings = (["directory", "varFiles", "dialect"] as const).filter(
    (name) => !isDeepStrictEqual(run.options[name], preview.options[name]),
  );
  const { id, name } = await getWorkspace(db, run.workspace);
  const added = (kind: "variables" | "env"): string[] =>
    run.options.ownInputs[kind].filter((each) => !preview.options.ownInputs[kind].includes(each));
  const newNames = [
    ...added("variables").map((each) => `var.${each}`),
    ...added("env"),
    ...(await variablesOfWorkspace(db, id, name))
      .filter(({ byAdmin, addedAt = 0 }) => !byAdmin && addedAt > preview.createdAt.getTime())
      .map(({ key }) => key),
  ];
  return [
    ...settings.map((setting) => `The run has another "${setting}" than at the review.`),
    ...newNames.map((key) => `${key} is set now, and was not at the review.`),
  ];
}

type Side = readonly [RunRecord, PlanBasis];

async function otherFiles(store: Subject["store"], ...sides: readonly [reviewed: Side, now: Side]): Promise<string[]> {
  const [[preview, reviewed], [run, now]] = sides;
  if (preview.bundleId === run.bundleId) return [];
  const inputs: Input[] = [];
  for (const { bundleId } of [run, preview]) {
    const input = await bundleInput(store, bundleId);
    if (input === undefined) return ["The reviewed bundle is no longer stored."];
    inputs.push(input);
  }
  const named = [await pathsOf(store, preview), await pathsOf(store, run)].filter((paths) => paths !== undefined);
  const usage = {
    modules: [...reviewed.modules, ...now.modules],
    varFiles: run.options.varFiles,
    paths: named.length > 0 ? named.flat() : undefined,
    runsCommands: now.runsCommands,
  };
  const sources = await Decoded.from("sources", inputs);
  const changed = await sources.call("usedChanges", run.options, preview.options, usage).finally(() => sources.close());
  return changed.map(({ path, status }) => `The file ${path} has been ${status} since the review.`);
}

async function pathsOf(db: Db, { origin, workspace }: RunRecord): Promise<readonly string[] | undefined> {
  const changeset = origin.kind === "changeset" ? await findChangeset(db, origin.changeset) : undefined;
  return changeset?.members.find((member) => member.workspace === workspace)?.root?.paths;
}

function otherPins({ pins: then }: PlanBasis, { pins: now }: PlanBasis): string[] {
  const changes = [
    ...pinChanges(then.providers, now.providers).map((change) => ({ ...change, kind: "provider" })),
    ...pinChanges(then.modules, now.modules).map((change) => ({ ...change, kind: "module" })),
  ];
  return changes.flatMap(({ kind, name, before, after }) => {
    if (after === null) return [];
    const versions = before?.version && before.version !== after.version;
    return `The ${kind} ${name} is ${versions ? `at ${after.version}, and was at ${before.version}` : "another package than"} at the review.`;
  });
}
