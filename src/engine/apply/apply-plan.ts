import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { isWhollyKnown } from "../../language/values/value.js";
import type { ApplyOptions } from "../environment.js";
import { conditionsOf } from "../evaluate/check-log.js";
import type { Evaluator } from "../evaluate/evaluator.js";
import { UNLISTED_SUMMARY, unlistedDetail } from "../evaluate/listed-commands.js";
import type { Graph, Node, OutputNode } from "../evaluate/nodes.js";
import { makesAssumption } from "../evaluate/outputs.js";
import { showRoot } from "../evaluate/root-view.js";
import { parseTargets, Selection } from "../evaluate/selection.js";
import type { Session } from "../evaluate/session.js";
import { dueCommands } from "../plan/commands.js";
import { invokeRequests } from "../plan/invocation-planner.js";
import { storedOutput } from "../plan/output-changes.js";
import type { Plan, PlanMode } from "../plan/plan.js";
import { configAddress, formatInstance, objectKey } from "../state/address.js";
import type { State, StateEdit, StoredOutput } from "../state/state.js";
import { Applier } from "./applier.js";
import { Invoker } from "./invoker.js";
import { Journal } from "./journal.js";
import { evaluatePartialOutputs } from "./partial-outputs.js";
import { runGraph } from "./schedule.js";
import { outputProgress } from "./status.js";

/** Gives the state that the apply leaves, whether or not it succeeded. */
export async function applyPlan(session: Session, options: ApplyOptions): Promise<State> {
  const { plan } = options;
  const { graph, environment } = session;
  session.report([...refusals(session, options), ...unlistedCommands(session, plan)]);
  if (session.failed) return plan.priorState;

  const journal = new Journal(environment.observer, plan.priorState);
  const priorEdits = plan.priorStateChanges.map((key): StateEdit => {
    const object = plan.priorState.objects.get(key);
    return object ? { kind: "put", object } : { kind: "remove", key };
  });
  if (priorEdits.length > 0) journal.write({ kind: "edit", edits: priorEdits, progress: [{ kind: "prior state" }] });

  const applier = new Applier(session, journal, options);
  const invoker = new Invoker(applier.evaluator, journal, applier.applied, plan);
  const succeeded = new Set<number>();
  await runGraph(plan.graph, async (step, index) => {
    if (step.kind === "invocation") {
      const invocation = plan.invocations?.[step.invocation];
      return invocation !== undefined && invoker.run(invocation, index);
    }
    const change = plan.changes[step.change];
    if (change !== undefined && (await applier.run(step.action, change, index))) succeeded.add(index);
    return succeeded.has(index);
  });
  invoker.reportLeftOut(succeeded);

  const { evaluator } = applier;
  const selection = new Selection(
    graph,
    parseTargets(plan.targets, "targets", []),
    parseTargets(plan.excludes, "excludes", []),
    plan.priorState.objects.values(),
    invokeRequests(graph, plan.invoke ?? [], []).map(({ node }) => node),
  );
  const postponed = postponedNodes(graph, plan);
  // The plan may have taken in an output for the sake of an object that it then found gone.
  const planned = new Set<Node | undefined>(plan.outputChanges.map(({ name }) => graph.root.outputs.get(name)));
  const usable = (node: Node): boolean => (selection.nodes.has(node) || planned.has(node)) && !postponed.has(node);
  const outcomes = graph.nodes.filter((node) => usable(node) && isOutcome(node, plan.mode));
  await evaluator.checkAll(outcomes);
  const partial = selection.partial && plan.mode === "normal" && postponed.size === 0;
  const unplanned = partial ? await evaluatePartialOutputs(applier, plan, selection, journal.state) : [];
  await showRoot(evaluator, usable);
  const checks = plan.mode === "normal" ? evaluator.checks.results(graph) : plan.checks;
  const edits = plan.mode === "destroy" ? unusedData(journal.state, selection) : [];
  const { outputs, written } = finalOutputs(plan, evaluator, unplanned);
  if (JSON.stringify(outputs) !== JSON.stringify(plan.priorState.outputs)) edits.push({ kind: "outputs", outputs });
  if (JSON.stringify(checks) !== JSON.stringify(plan.priorState.checks)) edits.push({ kind: "checks", checks });
  const progress = outputProgress(plan, written);
  if (edits.length > 0 || progress) journal.write({ kind: "edit", edits, progress });
  await journal.durable();
  return journal.state;
}

/** The blocks with deferred work, and all that depends on them. None of it is evaluated until a later round. */
function postponedNodes(graph: Graph, { deferred }: Plan): ReadonlySet<Node> {
  const postponed = new Set<Node>(
    deferred.flatMap(({ change }) => graph.resources.get(configAddress(change.address)) ?? []),
  );
  if (postponed.size === 0) return postponed;
  for (const node of graph.ordered) {
    if (node.dependencies.some((dependency) => postponed.has(dependency))) postponed.add(node);
  }
  return postponed;
}

/** What is evaluated even if no operation needs it. An ephemeral resource is opened only for what reads it. */
function isOutcome(node: Node, mode: PlanMode): boolean {
  if (mode !== "normal") return mode === "refresh-only" && node.kind === "output" && conditionsOf(node).length > 0;
  if (node.kind === "resource" && node.resource.mode === "ephemeral") return false;
  if (node.kind === "local" && makesAssumption(node.local.expression)) return true;
  if (node.kind === "output" && makesAssumption(node.output.expression)) return true;
  return conditionsOf(node).length > 0 || (node.kind === "output" && !node.namespace.call);
}

function refusals({ graph }: Session, { plan, inputs }: ApplyOptions): Diagnostic[] {
  const problems = plan.ephemeralVariables
    .filter((name) => !inputs.has(name))
    .map((name) => {
      const detail = `The ephemeral variable "${name}" was set for the plan, so the apply needs a value for it too.`;
      return errorAt(
        graph.root.variables.get(name)?.range,
        "missing_variable_value",
        "No value for required variable",
        detail,
      );
    });
  const covered = new Set(plan.graph.flatMap((step) => (step.kind === "operation" ? step.change : [])));
  if (plan.changes.some(({ action }, index) => action !== "no-op" && !covered.has(index))) {
    problems.push(
      errorAt(
        undefined,
        "plan_without_graph",
        "The plan has no execution graph",
        "Only its graph can apply a plan's changes. Plan again.",
      ),
    );
  }
  return problems;
}

/** Each command is checked again as it runs. To look first keeps such a plan from being applied in part. */
function unlistedCommands(session: Session, plan: Plan): Diagnostic[] {
  const { commands } = session;
  if (!commands) return [];
  return dueCommands(session, plan).flatMap(({ change, owner, when, block }) => {
    const address = formatInstance(change.address);
    if (commands.has(address, when, block)) return [];
    const detail = unlistedDetail(address, block, "is not in the plan");
    return [{ ...errorAt(owner.range, "command_not_planned", UNLISTED_SUMMARY, detail), address }];
  });
}

/** An output that could not be evaluated keeps its old value, unless the plan knew the new one. */
function finalOutputs(
  plan: Plan,
  evaluator: Evaluator,
  unplanned: readonly OutputNode[],
): { outputs: StoredOutput[]; written: Set<string> } {
  const written = new Set<string>();
  const { root } = evaluator;
  const outputs = new Map(plan.priorState.outputs.map((output) => [output.name, output]));
  const planned = new Map(plan.outputChanges.map(({ name, after }) => [name, after]));
  for (const name of [...planned.keys(), ...unplanned.map(({ output }) => output.name)]) {
    const node = root.namespace.outputs.get(name);
    const after = planned.get(name);
    let value = plan.mode === "normal" && node ? root.values.get(node) : after;
    if (node && evaluator.failed(node)) {
      value = plan.mode === "normal" && after && isWhollyKnown(after) ? after : undefined;
    }
    if (!value) continue;
    written.add(name);
    const stored = storedOutput(name, value, node?.output.sensitive ?? false, node?.output.deprecated);
    if (stored) outputs.set(name, { ...stored, unknownFields: outputs.get(name)?.unknownFields });
    else outputs.delete(name);
  }
  return { outputs: [...outputs.values()].sort((a, b) => (a.name < b.name ? -1 : 1)), written };
}

/** A destroy drops the data sources that it covers, once no remaining object depends on them. */
function unusedData({ objects }: State, selection: Selection): StateEdit[] {
  const needed = new Set([...objects.values()].flatMap(({ dependencies }) => dependencies));
  return [...objects.values()]
    .filter(({ address }) => address.mode === "data" && selection.names(address) && !needed.has(configAddress(address)))
    .map(({ address }) => ({ kind: "remove", key: objectKey(address) }));
}
