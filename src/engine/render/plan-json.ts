import { stringifyJson } from "../../language/values/json.js";
import { typeToJson } from "../../language/values/json-value.js";
import { containsMark } from "../../language/values/marks.js";
import { stepSelector } from "../../language/values/path.js";
import { compareText } from "../../language/values/text.js";
import { isWhollyKnown, stringValue, type Value } from "../../language/values/value.js";
import { REFERENCE_VERSION } from "../../language/version.js";
import { type GeneratedBlock, writeResourceBlock } from "../plan/generate/write.js";
import { hiddenPaths } from "../plan/hidden-paths.js";
import type { Action, DeferredChange, OutputChange, Plan, ResourceChange } from "../plan/plan.js";
import { hasTargetsOrExcludes } from "../run-options.js";
import { formatInstance, formatModule, objectKey } from "../state/address.js";
import { writeChecks } from "../state/checks-json.js";
import { inChunks, jsonArray, jsonObject, member } from "../state/chunks.js";
import { maskChecks, maskType, type View } from "../state/masking.js";
import { instanceMembers, writeModuleTree } from "../state/module-tree.js";
import { writeSnapshot } from "../state/snapshot.js";
import type { State } from "../state/state.js";
import { stateSecrets } from "../state/stored-values.js";
import { dueInvocations, invocationJson } from "./invocations.js";
import {
  markIfQuoting,
  maskableDrift,
  masksAsSensitive,
  outputInView,
  outputWithHiddenMarked,
  secretsIn,
  secretsOf,
  visibleReplacePaths,
  withHiddenMarked,
} from "./secrets.js";
import { movedFrom, summarizePlan } from "./summary.js";
import { knownJson, sensitiveJson, unknownJson } from "./value-json.js";

/** The document that `tofu show -json` prints for a saved plan. */
export function writePlanJson(plan: Plan, view: View): Iterable<string> {
  return inChunks(planPieces(plan, view));
}

function* planPieces(plan: Plan, view: View): Generator<string> {
  yield `{"format_version":"1.2","terraform_version":"${REFERENCE_VERSION}"`;
  if (plan.variables.size > 0) yield member("variables", variablesJson(plan, view));

  yield ',"planned_values":{';
  const outputs = plan.outputChanges
    .map((output) => outputInView(output, view))
    .sort((a, b) => compareText(a.name, b.name));
  const kept = outputs.filter(({ action }) => action !== "delete");
  if (kept.length > 0) {
    yield `"outputs":${jsonObject(kept.map((output) => [output.name, plannedOutputJson(output, view)]))},`;
  }
  yield '"root_module":';
  const remaining = plan.changes.filter(
    ({ action, deposed }) => action !== "delete" && action !== "forget" && deposed === undefined,
  );
  yield* writeModuleTree(remaining, (change) => plannedResourceMembers(change, view));
  yield "}";

  yield* listMember("resource_drift", view.reveal ? plan.drift : maskableDrift(plan), (change) =>
    resourceChangeJson(change, view),
  );
  const generated = new Map(plan.generated?.map((block) => [`${block.type}.${block.name}`, block]));
  yield* listMember("resource_changes", plan.changes, (change) =>
    resourceChangeJson(change, view, change.importing && generated.get(formatInstance(change.address))),
  );
  yield* listMember("deferred_changes", plan.deferred, (deferred) => deferredJson(deferred, view));
  yield* listMember("action_invocations", dueInvocations(plan), (invocation) => invocationJson(invocation, view));
  if (outputs.length > 0) {
    yield member("output_changes", jsonObject(outputs.map((output) => [output.name, outputChangeJson(output, view)])));
  }
  if (plan.priorState.objects.size > 0 || plan.priorState.outputs.length > 0) {
    yield ',"prior_state":';
    yield* writeSnapshot(view.reveal ? { ...plan.priorState, checks: [] } : maskablePriorState(plan), view);
  }
  yield member("configuration", view.reveal ? plan.configuration.revealed : plan.configuration.masked);
  if (plan.checks.length > 0) {
    yield ',"checks":';
    yield* writeChecks(view.reveal ? plan.checks : maskChecks(plan.checks, () => planSecrets(plan)));
  }
  const complete = plan.stack?.complete ?? (plan.deferred.length === 0 && !hasTargetsOrExcludes(plan));
  const applyable = plan.stack !== undefined || summarizePlan(plan).hasChanges;
  yield `,"timestamp":${JSON.stringify(plan.timestamp)},"applyable":${applyable},"complete":${complete},"errored":false}`;
}

function* listMember<T>(name: string, items: readonly T[], write: (item: T) => string): Generator<string> {
  if (items.length === 0) return;
  yield `,"${name}":`;
  yield* jsonArray(items, write);
}

function variablesJson(plan: Plan, view: View): string {
  const entries = [...plan.variables].sort(([a], [b]) => compareText(a, b));
  return jsonObject(
    entries.map(([name, given]) => {
      const value = masksAsSensitive(given);
      const masked = !view.reveal && containsMark(value, "sensitive");
      return [name, `{"value":${knownJson(value, view) ?? "null"}${masked ? ',"sensitive":true' : ""}}`];
    }),
  );
}

function plannedOutputJson(output: OutputChange, view: View): string {
  const { after } = view.reveal ? output : outputWithHiddenMarked(output);
  if (!isWhollyKnown(after)) return `{"sensitive":${output.afterSensitive}}`;
  const type = stringifyJson(typeToJson(after.type));
  const shownType = view.reveal || !containsMark(after, "sensitive") ? type : maskType(type);
  return `{"sensitive":${output.afterSensitive},"type":${shownType},"value":${knownJson(after, view)}}`;
}

function outputChangeJson(output: OutputChange, view: View): string {
  const { before, after } = view.reveal ? output : outputWithHiddenMarked(output);
  // As in the CLI, an output that is sensitive on one side is reported so on both.
  const sensitive = output.beforeSensitive || output.afterSensitive;
  return (
    `{"actions":["${output.action}"]${member("before", knownJson(before, view))}${member("after", knownJson(after, view))}` +
    `,"after_unknown":${isWhollyKnown(after) ? "false" : unknownJson(after, view)}` +
    `,"before_sensitive":${sensitive},"after_sensitive":${sensitive}}`
  );
}

function unmarkedJson(value: Value | undefined, change: ResourceChange, view: View): string | undefined {
  if (value === undefined || value.kind === "null") return undefined;
  return knownJson(view.reveal ? value : markIfQuoting(value, change), view);
}

function plannedResourceMembers(change: ResourceChange, view: View): string {
  const { after } = view.reveal ? change : withHiddenMarked(change);
  const values = knownJson(after, view);
  const identity = unmarkedJson(change.afterIdentity, change, view);
  return (
    `${instanceMembers(change.address, change.provider)},"schema_version":${change.schema.version}` +
    `${member("values", values === "{}" ? undefined : values)},"sensitive_values":${sensitiveJson(after)}` +
    (identity === undefined
      ? ""
      : `,"identity_schema_version":${change.schema.identity?.version ?? 0},"identity":${identity}`)
  );
}

function deferredJson({ reason, change }: DeferredChange, view: View): string {
  return `{"reason":"${reason}","resource_change":${resourceChangeJson(change, view)}}`;
}

/** One item of `resource_changes`. */
function resourceChangeJson(change: ResourceChange, view: View, generated?: GeneratedBlock): string {
  const { address } = change;
  const causes = change.unknownCauses.length === 0 ? undefined : change.unknownCauses;
  return (
    `{"address":${JSON.stringify(formatInstance(address))}` +
    member("previous_address", JSON.stringify(movedFrom(change))) +
    member("module_address", JSON.stringify(formatModule(address.module) || undefined)) +
    instanceMembers(address, change.provider) +
    member("deposed", JSON.stringify(change.deposed)) +
    member("change", changeJson(change, view, generated)) +
    member("action_reason", JSON.stringify(change.reason)) +
    member("triggered_by", JSON.stringify(change.triggeredBy)) +
    `${member("unknown_causes", JSON.stringify(causes))}}`
  );
}

function actionsJson(action: Action): string {
  return `["${action.replace("-then-", '","')}"]`;
}

function changeJson(change: ResourceChange, view: View, generated: GeneratedBlock | undefined): string {
  const { before, after } = view.reveal ? change : withHiddenMarked(change);
  const paths = (view.reveal ? change.replacePaths : visibleReplacePaths(change)).map((path) =>
    JSON.stringify(path.map(stepSelector)),
  );
  return (
    `{"actions":${actionsJson(change.action)}` +
    member("before", knownJson(before, view)) +
    member("after", knownJson(after, view)) +
    member("after_unknown", isWhollyKnown(after) ? "{}" : unknownJson(after, view)) +
    member("before_sensitive", sensitiveJson(before)) +
    member("after_sensitive", sensitiveJson(after)) +
    member("replace_paths", paths.length === 0 ? undefined : `[${[...new Set(paths)].join(",")}]`) +
    member("importing", importingJson(change, view)) +
    member("generated_config", generated && JSON.stringify(writeResourceBlock(generated))) +
    member("before_identity", unmarkedJson(change.beforeIdentity, change, view)) +
    `${member("after_identity", unmarkedJson(change.afterIdentity, change, view))}}`
  );
}

function importingJson(change: ResourceChange, view: View): string | undefined {
  const target = change.importing;
  if (target === undefined) return undefined;
  const [name, value] = "id" in target ? ["id", stringValue(target.id)] : ["identity", target.identity];
  if (!isWhollyKnown(value)) return '{"unknown":true}';
  return `{"${name}":${unmarkedJson(value, change, view) ?? "null"}}`;
}

/** The prior state repeats each change's old value, so it hides whatever the change does. */
function maskablePriorState(plan: Plan): State {
  const objects = new Map(plan.priorState.objects);
  for (const change of plan.changes.concat(plan.deferred.map((deferred) => deferred.change))) {
    const key = objectKey(change.address, change.deposed);
    const object = objects.get(key);
    const paths = hiddenPaths(change);
    if (object === undefined || paths.length === 0) continue;
    objects.set(key, { ...object, sensitivePaths: object.sensitivePaths.concat(paths) });
  }
  const hidden = new Set(
    plan.outputChanges
      .map((output) => outputInView(output, { reveal: false }))
      .filter((output) => output.beforeSensitive || output.afterSensitive)
      .map(({ name }) => name),
  );
  const outputs = plan.priorState.outputs.map((output) =>
    hidden.has(output.name) ? { ...output, sensitive: true } : output,
  );
  return { objects, outputs, checks: [] };
}

function* planSecrets(plan: Plan): Generator<string> {
  for (const value of plan.variables.values()) yield* secretsIn(value);
  for (const change of plan.changes) yield* secretsOf(change);
  yield* stateSecrets(plan.priorState);
}
