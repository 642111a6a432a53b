import { type Diagnostic, errorAt, warningAt } from "../../language/syntax/diagnostic.js";
import { placeOf } from "../../language/syntax/source.js";
import { sensitiveMark, withMarks } from "../../language/values/marks.js";
import type { Value } from "../../language/values/value.js";
import { describeConfiguration } from "../config/describe.js";
import type { Environment, PlanOptions } from "../environment.js";
import { CheckLog } from "../evaluate/check-log.js";
import { Evaluator } from "../evaluate/evaluator.js";
import { showRoot } from "../evaluate/root-view.js";
import { parseTargets, Selection } from "../evaluate/selection.js";
import { Session } from "../evaluate/session.js";
import { validation } from "../evaluate/validate.js";
import { hasTargetsOrExcludes, optionConflicts } from "../run-options.js";
import { compareInstances, formatInstance } from "../state/address.js";
import { applyMoves } from "./apply-moves.js";
import { listCommands } from "./commands.js";
import { Draft } from "./draft.js";
import { buildExecutionGraph } from "./execution-graph.js";
import { byTypeAndName } from "./generate/generate-block.js";
import { invokeRequests, planInvocations } from "./invocation-planner.js";
import { withInvocationSteps } from "./invocation-steps.js";
import {
  movesAmbiguousAcrossModules,
  movesOfMode,
  movesOutsideSelection,
  sourcesStillDeclared,
} from "./move-checks.js";
import { declaredMoves, type Move } from "./moves.js";
import { outputChanges } from "./output-changes.js";
import type { Plan, PlanMode, ResourceChange } from "./plan.js";
import { Planner } from "./planner.js";
import { changesOfSkipDestroy } from "./removals.js";

/** Checks the whole configuration for any inputs. */
export async function validateConfiguration(session: Session): Promise<void> {
  const diagnostics: Diagnostic[] = [];
  declaredMoves(session.environment.configuration, diagnostics);
  session.report(diagnostics);
  await validateBlocks(session);
}

function validateBlocks(session: Session): Promise<unknown> {
  return new Evaluator(session, validation).checkAll(new Selection(session.graph, [], []).nodes);
}

/**
 * A plan from start to end: validate the configuration, rename stored objects as `moved` blocks say, have the `Planner`
 * decide each change, and order the changes in an execution graph. Gives nothing if a step before the last has an
 * error.
 */
export async function makePlan(session: Session, options: PlanOptions): Promise<Plan | undefined> {
  const { environment, graph } = session;
  const { state, mode } = options;
  const diagnostics = optionConflicts(options).map((detail) =>
    errorAt(undefined, "conflicting_run_options", "Conflicting run options", detail),
  );
  const targets = parseTargets(options.targets, "targets", diagnostics);
  const excludes = parseTargets(options.excludes, "excludes", diagnostics);
  const replace = replaceRequests(options, diagnostics);
  session.gzips.lookIn(state);
  const requests = invokeRequests(graph, options.invoke ?? [], diagnostics);
  const contradictions: Diagnostic[] = [];
  const moves = declaredMoves(environment.configuration, contradictions);
  await validateBlocks(session);
  if (contradictions.length > 0 && !session.failed) session.report(await movesStillDeclared(session, options, moves));
  session.report(contradictions);
  const moved = applyMoves(environment.configuration, state, moves, diagnostics);
  const selection = new Selection(
    graph,
    targets,
    excludes,
    moved.objects.values(),
    requests.map(({ node }) => node),
  );
  session.report([...diagnostics, ...movesOfMode(moved), ...movesOutsideSelection(moved, selection)]);
  if (session.failed) return undefined;

  const draft = new Draft(state, moved);
  const timestamp = planTimestamp();
  let trial: Promise<ReadonlySet<string>> | undefined;
  const unchanged = (): Promise<ReadonlySet<string>> => (trial ??= unchangedInstances(session, options));
  const planner = new Planner(session, draft, options, { selection, replace, timestamp, unchanged });
  await planner.planAll();
  const { evaluator } = planner;
  session.report([...sourcesStillDeclared(evaluator, moves), ...movesAmbiguousAcrossModules(evaluator, moves)]);
  await showRoot(evaluator, (node) => selection.nodes.has(node));
  if (session.failed) return undefined;

  const ordered = draft.changes.sort((a, b) => byAddress(a.change, b.change));
  const changes = ordered.map(({ change }) => change);
  const priorState = { ...state, objects: draft.objects };
  const notices = planNotices(changes, replace, selection);
  const steps = buildExecutionGraph(graph, ordered, { state: priorState, destroying: mode === "destroy" }, notices);
  const invocations = await planInvocations(evaluator, draft, { graph: steps, changes }, requests);
  const allSteps = withInvocationSteps(graph, { graph: steps, changes, mode }, invocations, notices);
  session.report(notices);
  const blockedMoves = moved.blocked.filter(({ object }) => priorState.objects.has(object));
  const skipDestroyChanges = changesOfSkipDestroy(draft);
  const planned = { graph: steps, changes, priorState };
  const commands = await listCommands(evaluator, draft, planned, { ...options, selection });
  return {
    mode,
    timestamp,
    targets: options.targets,
    excludes: options.excludes,
    ...savedVariables(environment, options),
    changes,
    deferred: draft.deferred.sort((a, b) => byAddress(a.change, b.change)),
    drift: reportedDrift(draft.drift, mode),
    outputChanges: outputChanges(evaluator, state.outputs, mode, selection),
    checks: (mode === "destroy" ? destroyChecks(evaluator, selection) : evaluator.checks).results(graph),
    priorState,
    priorStateChanges: draft.changedKeys(),
    ...(blockedMoves.length > 0 && { blockedMoves }),
    ...(skipDestroyChanges.length > 0 && { skipDestroyChanges }),
    ...(environment.configuration.backend && { backend: environment.configuration.backend }),
    commands,
    ...(draft.generated.length > 0 && { generated: draft.generated.sort(byTypeAndName) }),
    ...(invocations.length > 0 && { invocations }),
    ...(requests.length > 0 && { invoke: options.invoke }),
    ...(options.refresh === "minimal" && { unread: draft.unread }),
    ...(session.gzips.kept.length > 0 && { keptGzips: session.gzips.kept }),
    functionResults: session.functions.digests,
    configuration: describeConfiguration(environment.configuration, {
      provider: (source) => environment.providers.get(source)?.schema.config,
      resource: (source, resourceMode, type) => {
        const schema = environment.providers.get(source)?.schema.resource(resourceMode, type);
        return (schema?.newer?.schema ?? schema)?.block;
      },
      resourceVersion: (source, resourceMode, type) =>
        environment.providers.get(source)?.schema.resource(resourceMode, type)?.version,
      action: (source, type) => environment.providers.get(source)?.schema.action(type),
      provisioner: (type) => environment.provisioners.get(type)?.schema,
    }),
    graph: allSteps,
  };
}

/** For a trial plan, made only to answer a question. Its events and diagnostics do not reach the user. */
function hiddenSession({ environment, limiter }: Session): Session {
  const { embedder, observer } = environment;
  return new Session({
    ...environment,
    observer: { event: () => {}, record: (entry) => observer.record(entry) },
    limiter,
    embedder: embedder && {
      provider: embedder.provider?.bind(embedder),
      standIn: embedder.standIn?.bind(embedder),
      outputsOf: embedder.outputsOf?.bind(embedder),
    },
  });
}

/**
 * A `moved` block whose source is still declared is often the cause of a cycle or an ambiguity, and it takes an
 * evaluation to find. Other errors of that evaluation may come from the moves that could not be made, so they are dropped.
 */
async function movesStillDeclared(outer: Session, options: PlanOptions, moves: readonly Move[]): Promise<Diagnostic[]> {
  const session = hiddenSession(outer);
  const { state } = options;
  const draft = new Draft(state, applyMoves(outer.environment.configuration, state, moves, []));
  const planner = new Planner(
    session,
    draft,
    { ...options, mode: "normal", refresh: false },
    {
      selection: new Selection(
        session.graph,
        parseTargets(options.targets, "targets", []),
        parseTargets(options.excludes, "excludes", []),
      ),
      replace: new Set(),
      timestamp: planTimestamp(),
      unchanged: async () => new Set(),
    },
  );
  await session.run(() => planner.planAll());
  return sourcesStillDeclared(planner.evaluator, moves);
}

export function planTimestamp(): string {
  return new Date().toISOString().replace(/\.\d+Z$/, "Z");
}

/** Makes a normal plan as a trial. If it fails, no instance counts as unchanged. */
async function unchangedInstances(outer: Session, options: PlanOptions): Promise<ReadonlySet<string>> {
  const session = hiddenSession(outer);
  const { result } = await session.run(() => makePlan(session, { ...options, mode: "normal", forget: false }));
  return new Set(result?.changes.flatMap(({ action, address }) => (action === "no-op" ? formatInstance(address) : [])));
}

function byAddress(a: ResourceChange, b: ResourceChange): number {
  return compareInstances(a.address, b.address) || (a.deposed ?? "").localeCompare(b.deposed ?? "");
}

/** A move counts as drift only in a refresh-only plan, which has no other place for it. */
function reportedDrift(drift: readonly ResourceChange[], mode: PlanMode): ResourceChange[] {
  if (mode === "destroy") return [];
  return drift.filter(({ action }) => mode === "refresh-only" || action !== "no-op").sort(byAddress);
}

function replaceRequests({ replace }: PlanOptions, diagnostics: Diagnostic[]): ReadonlySet<string> {
  const addresses = parseTargets(replace, "replace", diagnostics).flatMap(({ resource }) => {
    if (resource?.mode === "managed") return [formatInstance(resource)];
    diagnostics.push(
      errorAt(
        undefined,
        "invalid_address",
        'Invalid address in "replace"',
        "Only an instance of a managed resource can be replaced.",
      ),
    );
    return [];
  });
  return new Set(addresses);
}

function planNotices(
  changes: readonly ResourceChange[],
  replace: ReadonlySet<string>,
  selection: Selection,
): Diagnostic[] {
  const notices: Diagnostic[] = [];
  const unmatched = new Set(replace);
  if (replace.size > 0) {
    for (const { address } of changes) unmatched.delete(formatInstance(address));
  }
  for (const address of unmatched) {
    const detail = `The plan has no instance ${address}, so nothing is replaced for it. A block with count or for_each needs an instance's key.`;
    notices.push(warningAt(undefined, "nothing_to_replace", "Nothing to replace", detail));
  }
  if (hasTargetsOrExcludes(selection)) {
    const detail =
      "The run has targets or excludes, so the plan may leave out changes that the configuration asks for.";
    notices.push(warningAt(undefined, "partial_plan", "The plan is partial", detail));
  }
  return notices;
}

export function savedVariables(
  { configuration }: Environment,
  { inputs }: Pick<PlanOptions, "inputs">,
): Pick<Plan, "variables" | "variableOrigins" | "ephemeralVariables"> {
  const variables = new Map<string, Value>();
  const ephemeralVariables: string[] = [];
  for (const [name, variable] of configuration.root.module.variables) {
    const value = inputs.get(name)?.value ?? variable.default;
    if (variable.ephemeral && inputs.has(name)) ephemeralVariables.push(name);
    if (value && !variable.ephemeral) variables.set(name, variable.sensitive ? withMarks(value, sensitiveMark) : value);
  }
  const variableOrigins = Array.from(inputs, ([name, { origin, range }]) => ({
    name,
    origin,
    ...(range && { place: placeOf(range) }),
  }));
  return { variables, variableOrigins, ephemeralVariables };
}

/** Conditions say nothing about what is being destroyed, so only the outputs that go are listed, as unknown. */
function destroyChecks(evaluator: Evaluator, selection: Selection): CheckLog {
  const checks = new CheckLog();
  if (selection.partial) return checks;
  for (const node of evaluator.root.namespace.outputs.values()) checks.expect(node, [node.address]);
  return checks;
}
