// Which of some secrets a state or a plan holds, in any of the forms that a masked view looks for.
import type { Plan } from "../../engine/plan/plan.js";
import { distinctiveTexts, secretFinder } from "../../engine/state/secret-texts.js";
import type { State } from "../../engine/state/state.js";
import { quotingPaths, readAttributes } from "../../engine/state/stored-values.js";
import { parseJson } from "../../language/values/json.js";
import { formatNumber } from "../../language/values/number.js";
import { isMapping } from "../../language/values/value.js";
import { walk } from "../../language/values/walk.js";

export function quotedByState({ objects, outputs }: State, secrets: readonly string[]): string[] {
  return quoted(secrets, (look) => {
    for (const { attributes } of objects.values()) quotingPaths(readAttributes(attributes), look);
    for (const { valueJson } of outputs) quotingPaths(parseJson(valueJson), look);
  });
}

export function quotedByPlan(plan: Plan, secrets: readonly string[]): string[] {
  const { changes, deferred, drift, outputChanges, variables, priorState } = plan;
  const changing = [...changes, ...deferred.map(({ change }) => change), ...drift, ...outputChanges].filter(
    ({ action }) => action !== "no-op",
  );
  const inValues = quoted(secrets, (look) => {
    for (const value of [...variables.values(), ...changing.flatMap(({ before, after }) => [before, after])]) {
      walk(value, (part) => {
        if (part.kind === "string") look(part.value);
        if (part.kind === "number") look(formatNumber(part.value));
        if (isMapping(part)) for (const key of part.entries.keys()) look(key);
        return true;
      });
    }
  });
  return [...inValues, ...quotedByState(priorState, secrets)];
}

/** `search` calls `look` with every text. */
function quoted(secrets: readonly string[], search: (look: (text: string) => boolean) => void): string[] {
  const quotesAny = secretFinder(distinctiveTexts(secrets));
  const found = new Set<string>();
  search((text) => {
    if (quotesAny(text)) found.add(text);
    return false;
  });
  return secrets.filter((secret) => [...found].some(secretFinder(distinctiveTexts([secret]))));
}
