import { hasTargetsOrExcludes } from "../../../engine/run-options.js";
import { withDeployment } from "../../store/deployments.js";
import { dialectOf } from "../../store/run-record.js";
import { getRun } from "../../store/runs.js";
import { getWorkspace } from "../../store/workspaces.js";
import { type Answer, type Gate, held, passed, type Subject } from "./verdict.js";

/**
 * Holds a plan that removes objects if the state was made in another dialect.
 *
 * `logs.tofu` declares a bucket, and the workspace's dialect is changed to `terraform`, which does not read that file.
 * The next plan deletes the bucket, though no file has changed. Before the first apply, the workspace's dialect is taken
 * for that of its imported state.
 *
 * A plan with targets, or a refresh, is held whatever it changes. It may leave the bucket out, and its apply would make
 * the new dialect the one that later plans are compared with.
 */
export const otherDialect: Gate = {
  name: "other-dialect",
  async ask({ store, run, hasChanges, plan }: Subject): Promise<Answer> {
    const workspace = await getWorkspace(store, run.workspace);
    const { state } = await withDeployment(store, workspace, run.options.deployment, { create: false });
    const own = dialectOf(run);
    const chosen = workspace.settings.dialect ?? own;
    const applied =
      state.lastAppliedRunId === null ? undefined : dialectOf(await getRun(store, state.lastAppliedRunId));
    const others = [
      ...(chosen === own ? [] : [`the workspace's is "${chosen}"`]),
      ...(applied === undefined || applied === own ? [] : [`that of the last apply was "${applied}"`]),
    ];
    if (others.length === 0) return passed;
    const message = `The run's dialect is "${own}", but ${others.join(", and ")}.`;
    if ((applied ?? chosen) === own) return { status: "advisory", message };
    if (run.baseVersion !== 0 && (run.options.mode === "refresh-only" || hasTargetsOrExcludes(run.options))) {
      return held(`${message} The plan does not show all that this changes. Plan the whole configuration first.`);
    }
    if (!hasChanges || !(await (await plan()).call("losesObjects"))) return { status: "advisory", message };
    return held(`${message} The plan removes objects. Check that no .tofu file or "removed" block is the cause.`);
  },
};
