// How a plan's invocations are shown: as lines, as members of the plan JSON, and as the commands of a review.
import { stringifyJson } from "../../language/values/json.js";
import { valueToJson } from "../../language/values/json-value.js";
import { isConfidential, isMasked, unmarkDeep } from "../../language/values/marks.js";
import { formatNumber } from "../../language/values/number.js";
import { quoteText } from "../../language/values/text.js";
import { isMapping, isSequence, isWhollyKnown, nullValue, type Value } from "../../language/values/value.js";
import { formatAction, type Invocation } from "../plan/invocation.js";
import type { CommandPart, Plan, PlannedCommand } from "../plan/plan.js";
import { objectKey } from "../state/address.js";
import { member } from "../state/chunks.js";
import type { View } from "../state/masking.js";
import { compareObjects } from "./compare-values.js";
import type { Line } from "./lines.js";
import { DifferencePrinter } from "./print-difference.js";
import { masksAsSensitive } from "./secrets.js";
import { knownJson, sensitiveJson, unknownJson } from "./value-json.js";

/** Those that the apply runs. */
export function dueInvocations({ invocations = [] }: Pick<Plan, "invocations">): Invocation[] {
  return invocations.filter(({ deferred }) => !deferred);
}

export function invocationHeadline({ address }: Invocation): string {
  return `${formatAction(address)} will be invoked`;
}

/** `code` sets off an address. */
export function explainInvocation({ cause }: Invocation, code: (text: string) => string = (text) => text): string {
  if (!cause) return "the run asks for it";
  const policy = cause.onFailure ? `, with on_failure = ${cause.onFailure}` : "";
  return `on ${cause.event} of ${code(objectKey(cause.resource, cause.deposed))}${policy}`;
}

/** A headline and the reason as comments, then the action as a block. */
export function invocationLines(invocation: Invocation, view: View): Line[] {
  const comments = [invocationHeadline(invocation), `(${explainInvocation(invocation)})`];
  return comments.map((text): Line => ({ depth: 0, symbol: "#", text })).concat(actionLines(invocation, view));
}

export function actionLines(invocation: Invocation, view: View): Line[] {
  const { address, schema, writeOnly } = invocation;
  const lines: Line[] = [];
  const printer = new DifferencePrinter(lines);
  const after = configInView(invocation, view);
  printer.begin(0, "!", `action ${quoteText(address.type)} ${quoteText(address.name)} `);
  printer.value(compareObjects({ before: nullValue(after.type), after }, schema, [], view), {
    depth: 0,
    showUnchanged: false,
  });
  if (writeOnly.length > 0)
    lines.push({ depth: 0, symbol: "#", text: `(write-only, and not shown: ${writeOnly.join(", ")})` });
  return lines;
}

function configInView({ config }: Invocation, { reveal }: View): Value {
  return reveal ? config : masksAsSensitive(config);
}

/** One item of `action_invocations`. */
export function invocationJson(invocation: Invocation, view: View): string {
  const { address, provider, cause } = invocation;
  const config = configInView(invocation, view);
  const trigger = cause && {
    triggering_resource_address: objectKey(cause.resource),
    action_trigger_event: cause.event.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase()),
    action_trigger_block_index: cause.block,
    actions_list_index: cause.position,
    on_failure: cause.onFailure,
  };
  return (
    `{"address":${JSON.stringify(formatAction(address))}` +
    member("type", JSON.stringify(address.type)) +
    member("name", JSON.stringify(address.name)) +
    member("config_values", knownJson(config, view)) +
    member("config_sensitive", sensitiveJson(config)) +
    member("config_unknown", unknownJson(config, view)) +
    member("provider_name", JSON.stringify(provider.source)) +
    `${trigger ? member("lifecycle_action_trigger", JSON.stringify(trigger)) : member("invoke_action_trigger", "{}")}}`
  );
}

/**
 * All that a plan may run. Unknown if an earlier release saved it. The entries of actions are made here, from the very
 * values that the apply is held to, so no plan can invoke an action and leave it out of this list.
 */
export function allCommands({
  commands,
  invocations = [],
}: Pick<Plan, "commands" | "invocations">): readonly PlannedCommand[] | undefined {
  return commands?.concat(invocations.map(commandOf));
}

function commandOf({ address, config, sources, writeOnly, cause, deferred, file, line }: Invocation): PlannedCommand {
  const written = new Map(sources);
  const shown = [...(isMapping(config) ? config.entries : [])].flatMap(([name, value]): [string, CommandPart[]][] => {
    if (value.kind === "null") return writeOnly.includes(name) ? [[name, [{ kind: "sensitive" }]]] : [];
    const source = isWhollyKnown(value) || isConfidential(value) ? undefined : written.get(name);
    if (source !== undefined) return [[name, [{ kind: "unknown", source }]]];
    return [[name, value.kind === "string" && !isConfidential(value) ? [value.value] : partsOf(value, name)]];
  });
  const triggeredBy: typeof shown = cause ? [["(triggered by)", [objectKey(cause.resource, cause.deposed)]]] : [];
  return {
    address: formatAction(address),
    kind: "action",
    when: cause?.event ?? "invoke",
    ...(deferred && { deferred }),
    ...{ file, line, position: 0, arguments: [...shown, ...triggeredBy] },
  };
}

/** As JSON, but for the parts that are secret or unknown. */
function partsOf(value: Value, name: string): CommandPart[] {
  const between = (items: readonly CommandPart[][]): CommandPart[] =>
    items.flatMap((item, at) => (at > 0 ? [", ", ...item] : item));
  if (value.marks.sensitive || isMasked(value.marks)) return [{ kind: "sensitive" }];
  if (value.kind === "unknown") return [{ kind: "unknown", source: `a part of ${name}` }];
  if (value.kind === "number") return [formatNumber(value.value)];
  if (isSequence(value)) return ["[", ...between(value.elements.map((element) => partsOf(element, name))), "]"];
  if (!isMapping(value)) return [stringifyJson(valueToJson(unmarkDeep(value)))];
  const entries = Array.from(value.entries, ([key, entry]) => [`${JSON.stringify(key)}: `, ...partsOf(entry, name)]);
  return ["{", ...between(entries), "}"];
}
