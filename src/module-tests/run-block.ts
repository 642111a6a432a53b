import { apply, plan } from "../engine/engine.js";
import type { Environment, RootView } from "../engine/environment.js";
import { compileGraph } from "../engine/evaluate/graph.js";
import type { ResourceNode } from "../engine/evaluate/nodes.js";
import type { Plan } from "../engine/plan/plan.js";
import { removedBlocks } from "../engine/plan/removed.js";
import { configAddress, formatInstance } from "../engine/state/address.js";
import { type Diagnostic, errorAt, hasErrors } from "../language/syntax/diagnostic.js";
import { objectValue, type Value } from "../language/values/value.js";
import { BUILTIN_PROVIDER } from "../providers/provider.js";
import { type AssertionResults, applyExpectations, checkAssertions, isCheckFailure } from "./conditions.js";
import type { Mocks } from "./mocks.js";
import type { PreparedRun } from "./prepare.js";
import type { TestStatus } from "./results.js";
import { isReal, type ScratchState } from "./scratch-state.js";
import type { RunBlock } from "./test-file.js";

export interface RunOutcome {
  readonly status: TestStatus;
  readonly diagnostics: readonly Diagnostic[];
  /** An object, for `run.NAME`. */
  readonly outputs?: Value | undefined;
}

export interface RunSetting {
  readonly prepared: PreparedRun;
  readonly scratch: ScratchState;
  readonly realChangesRefused: string | undefined;
  /** Called before the apply begins, since there may be something to clean up from then on. */
  readonly applying: (hasRealChanges: boolean) => Promise<void>;
}

/** Plans, applies if the run says so, and judges the result. */
export async function executeRun(run: RunBlock, setting: RunSetting): Promise<RunOutcome> {
  const { prepared, scratch } = setting;
  const { environment, inputs, mocks } = prepared;
  let seen: (AssertionResults & { readonly outputs: Value }) | undefined;
  const inspect = async (root: RootView): Promise<void> => {
    const outputs = objectValue(root.outputs);
    const names = new Map([...prepared.names, ["output", outputs]]);
    seen = { ...(await checkAssertions(run.asserts, root, names)), outputs };
  };
  const inspected: Environment = { ...environment, embedder: { ...environment.embedder, inspect } };
  const conclude = (found: readonly Diagnostic[]): RunOutcome => {
    if (hasErrors(found)) return { status: "error", diagnostics: found };
    if (!seen) {
      const detail = "The expected failure came before anything was evaluated, so the assertions cannot be checked.";
      const problems =
        run.asserts.length > 0 ? [errorAt(run.range, "early_expected_failure", "Assertions not checked", detail)] : [];
      return { status: problems.length > 0 ? "error" : "pass", diagnostics: [...found, ...problems] };
    }
    const { failures, problems, outputs } = seen;
    const status = hasErrors(problems) ? "error" : failures.length > 0 ? "fail" : "pass";
    return { status, diagnostics: [...found, ...problems, ...failures], outputs };
  };

  const options = { ...run.options, state: scratch.seenWith(mocks), inputs, excludes: [], forget: false };
  const planned = await plan(run.command === "plan" ? inspected : environment, options);
  if (run.command === "plan") {
    return conclude(applyExpectations(run.expectedFailures, planned.diagnostics, planned.plan?.checks ?? []));
  }
  if (!planned.plan) {
    return { status: "error", diagnostics: [...planned.diagnostics, ...plannedTooEarly(run, planned.diagnostics)] };
  }
  const real = firstRealChange(planned.plan, prepared);
  const refused = refusals(run, planned.plan, real, setting.realChangesRefused);
  if (refused.length > 0) return { status: "error", diagnostics: refused };

  await setting.applying(real !== undefined);
  const observer = scratch.journal(planned.plan, mocks);
  const applied = await apply({ ...inspected, observer }, { plan: planned.plan, inputs });
  scratch.latest = applied.state;
  // The apply evaluates the check blocks again, and only its verdict counts.
  const warnings = planned.diagnostics.filter((diagnostic) => !isCheckFailure(diagnostic));
  return conclude(applyExpectations(run.expectedFailures, [...warnings, ...applied.diagnostics], []));
}

function plannedTooEarly({ expectedFailures, range }: RunBlock, found: readonly Diagnostic[]): Diagnostic[] {
  if (expectedFailures.length === 0 || hasErrors(applyExpectations(expectedFailures, found, []))) return [];
  const detail = "The expected failure came in the plan, so there is nothing to apply. Set command = plan.";
  return [errorAt(range, "early_expected_failure", "Expected failure before the apply", detail)];
}

function refusals(
  { range }: RunBlock,
  { changes }: Plan,
  realChange: string | undefined,
  realChangesRefused: string | undefined,
): Diagnostic[] {
  const imported = changes.find(({ importing }) => importing);
  if (imported) {
    const detail = `The plan imports ${formatInstance(imported.address)}, and the clean-up would destroy that object, which the test did not create. Use command = plan.`;
    return [errorAt(range, "import_in_test", "A test cannot apply an import", detail)];
  }
  if (realChange === undefined || realChangesRefused === undefined) return [];
  return [
    errorAt(range, "real_changes_not_allowed", "Real changes are not allowed", `${realChange}. ${realChangesRefused}`),
  ];
}

/**
 * A clause that names the first change which reaches outside the test, if there is one. The objects that the plan leaves
 * out count too, since the clean-up destroys them with this run's configuration.
 */
function firstRealChange({ changes, priorState }: Plan, { environment, mocks }: PreparedRun): string | undefined {
  const graph = compileGraph(environment);
  const removedBlockFor = removedBlocks(graph);
  for (const object of [...changes, ...priorState.objects.values()]) {
    const { address, provider } = object;
    const node = graph.resources.get(configAddress(address));
    const block = node?.resource ?? removedBlockFor(address)?.block;
    if (block?.provisioners.length) return `${formatInstance(address)} has a provisioner`;
    // A terraform_data object is nothing but its entry in the state.
    if (isReal(object, mocks) && provider.source !== BUILTIN_PROVIDER) {
      return `${formatInstance(address)} is neither mocked nor overridden`;
    }
    const action = node && firstRealAction(node, mocks);
    if (action) return `${node.address} triggers ${action}, whose provider is not mocked`;
  }
  return undefined;
}

/** A trigger counts whatever its events are, since the clean-up destroys the object. */
function firstRealAction({ resource, namespace }: ResourceNode, mocks: Mocks): string | undefined {
  return resource.actionTriggers
    .flatMap(({ actions }) => actions)
    .find(({ action }) => {
      const provider = namespace.actions.get(action)?.provider?.node;
      return provider && !mocks.replaces({ ...provider, module: provider.namespace.tree.path });
    })?.action;
}
