/**
 * Masks the copies of a plan's secrets that no expression leads to. An object that the plan deletes has no
 * configuration any more, and a refresh-only plan evaluates none, so marks cannot tell that an imported object holds
 * the value of a masked variable. Its text can.
 */

import { isJsonArray, isJsonObject, type Json, parseJson, stringifyJson } from "../../language/values/json.js";
import { maskedMark, unmarkDeep, withMarks } from "../../language/values/marks.js";
import { formatNumber } from "../../language/values/number.js";
import type { Value } from "../../language/values/value.js";
import { childAt, mapChildren } from "../../language/values/walk.js";
import { maskCredentials, REMOTE_STATE_TYPE } from "../../providers/builtin/remote-state/credentials.js";
import { maskedStrings, maskStrings } from "../objects/masks.js";
import { maskQuotes } from "../state/mask-quotes.js";
import { pathTree } from "../state/masking.js";
import { distinctiveTexts, secretFinder } from "../state/secret-texts.js";
import { backendCredentialPaths, coveredTexts, readAttributes } from "../state/stored-values.js";
import { withholdLateSecrets } from "./generate/late-secrets.js";
import type { Plan, PlannedCommand, ResourceChange } from "./plan.js";

/** The secrets are the masked inputs, the credentials of remote states, and `others`. */
export function maskQuotedSecrets(plan: Plan, others: readonly string[] = []): Plan {
  const inputs = [...plan.variables.values()].flatMap((value) => [...maskedStrings(value)]);
  const credentials = [...backendCredentials(plan)];
  const secrets = distinctiveTexts([...inputs, ...credentials, ...others]);
  if (secrets.length + credentials.length === 0) return plan;
  const quotes = secretFinder(secrets);
  // A credential is masked only once it is in a remote state's `config`, so even a short one is looked for in the
  // variables and constants that it may have come from.
  const quotesSource = secretFinder([...secrets, ...credentials]);
  const numbers = new Set(secrets.filter((secret) => /^-?[\d.]+$/.test(secret)));
  const mask = (value: Value, isSecret = quotes): Value => maskStrings(maskNumbers(value, numbers), isSecret);
  const maskSides = <Sides extends Pick<ResourceChange, "before" | "after">>(sides: Sides): Sides => {
    const before = mask(sides.before);
    return { ...sides, before, after: sides.after === sides.before ? before : mask(sides.after) };
  };
  const priorState = maskQuotes(plan.priorState, secrets);
  const changed = new Set(plan.priorStateChanges);
  for (const [key, object] of priorState.objects) if (object !== plan.priorState.objects.get(key)) changed.add(key);
  return {
    ...plan,
    ...withholdLateSecrets(plan, quotes),
    variables: new Map(Array.from(plan.variables, ([name, value]) => [name, mask(value, quotesSource)])),
    changes: plan.changes.map(maskSides),
    deferred: plan.deferred.map((deferred) => ({ ...deferred, change: maskSides(deferred.change) })),
    drift: plan.drift.map(maskSides),
    outputChanges: plan.outputChanges.map(maskSides),
    commands: plan.commands?.map((command) => maskCommand(command, quotesSource)),
    invocations: plan.invocations?.map((invocation) => ({
      ...invocation,
      config: mask(invocation.config, quotesSource),
      sources: invocation.sources.filter(([, text]) => !quotesSource(text)),
    })),
    // The apply stores outputs by comparing them with these, so they stay as they are stored.
    priorState: { ...priorState, outputs: plan.priorState.outputs },
    priorStateChanges: [...changed],
    configuration: { ...plan.configuration, masked: withoutConstants(plan.configuration.masked, quotesSource) },
  };
}

function maskCommand(command: PlannedCommand, quotes: (text: string) => boolean): PlannedCommand {
  const masked = command.arguments.map(([name, parts]) => {
    const shown = parts.map((part) => {
      const text = typeof part === "string" ? part : part.kind === "unknown" ? part.source : "";
      return quotes(text) ? ({ kind: "sensitive" } as const) : part;
    });
    return [name, shown] as const;
  });
  return { ...command, arguments: masked };
}

function maskNumbers(value: Value, numbers: ReadonlySet<string>): Value {
  if (numbers.size === 0) return value;
  if (value.kind === "number" && numbers.has(formatNumber(value.value))) return withMarks(value, maskedMark);
  return mapChildren(value, (child) => maskNumbers(child, numbers));
}

/** Such as a variable's default that is also a backend's password. */
function withoutConstants(configurationJson: string, quotes: (text: string) => boolean): string {
  const hide = (json: Json, isConstant: boolean): Json => {
    if (typeof json === "string") return isConstant && quotes(json) ? null : json;
    if (isJsonArray(json)) return json.map((element) => hide(element, isConstant));
    if (!isJsonObject(json)) return json;
    const holdsConstant = (name: string): boolean =>
      isConstant || ["constant_value", "default", "source"].includes(name);
    return new Map(Array.from(json, ([name, member]) => [name, hide(member, holdsConstant(name))]));
  };
  return stringifyJson(hide(parseJson(configurationJson), false));
}

/** Of the remote states that have been read, and of those that the apply will read. */
function* backendCredentials({ priorState, changes }: Plan): Generator<string> {
  for (const object of priorState.objects.values()) {
    if (object.address.type !== REMOTE_STATE_TYPE) continue;
    const attributes = readAttributes(object.attributes);
    yield* coveredTexts(attributes, pathTree(backendCredentialPaths(attributes)));
  }
  for (const { address, after } of changes) {
    const config = address.type === REMOTE_STATE_TYPE && childAt(after, "config");
    if (config) yield* maskedStrings(maskCredentials(unmarkDeep(config)));
  }
}
