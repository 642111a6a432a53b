import { maskedStrings } from "../../engine/objects/masks.js";
import type { Plan } from "../../engine/plan/plan.js";
import { type ShownCommand, showCommand } from "../../engine/render/commands.js";
import { allCommands } from "../../engine/render/invocations.js";
import { isJsonArray, isJsonObject, type Json, parseJson } from "../../language/values/json.js";
import { isConfidential, maskedMark, withMarks } from "../../language/values/marks.js";
import { decodeSavedPlan, type ReadablePlan } from "../../protocol/saved-plan.js";
import { type Pins, pinsOf } from "./pins.js";

/** What a review takes from a saved plan. */
export interface PlanFacts {
  /** Undefined if an earlier release saved the plan. */
  readonly commands: readonly ShownCommand[] | undefined;
  readonly pins: Pins;
  /** The paths in the bundle that were written or removed while planning. */
  readonly writtenFiles: readonly string[];
  /** The texts of its sensitive variables, and the constants that its masked JSON leaves out of the configuration. */
  readonly secrets: readonly string[];
}

export async function planFacts(plan: ReadablePlan, saved: Buffer): Promise<PlanFacts> {
  const written = [...decodeSavedPlan(saved).files].filter(([, { kind }]) => kind !== "directory");
  return {
    commands: allCommands(plan)?.map(showCommand),
    pins: await pinsOf(saved),
    writtenFiles: written.map(([path]) => String(path)),
    secrets: [...new Set([plan, ...(plan.components ?? [])].flatMap(secretsOf))],
  };
}

function secretsOf({ variables, configuration }: Plan): string[] {
  const secrets = [...variables.values()]
    .filter(isConfidential)
    .flatMap((value) => [...maskedStrings(withMarks(value, maskedMark))]);
  if (configuration.revealed === configuration.masked) return secrets;
  const collect = (revealed: Json | undefined, masked: Json | undefined): void => {
    if (typeof revealed === "string" && revealed !== masked) secrets.push(revealed);
    if (isJsonArray(revealed)) {
      for (const [at, item] of revealed.entries()) collect(item, isJsonArray(masked) ? masked[at] : undefined);
    } else if (isJsonObject(revealed)) {
      for (const [name, member] of revealed) {
        // A module's source is masked in part instead, so that the reader still sees where the module comes from.
        const isSource = name === "source" && revealed.has("module");
        if (!isSource && name !== "references") collect(member, isJsonObject(masked) ? masked.get(name) : undefined);
      }
    }
  };
  collect(parseJson(configuration.revealed), parseJson(configuration.masked));
  return secrets;
}
