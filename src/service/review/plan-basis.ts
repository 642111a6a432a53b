import { posix } from "node:path";
import type { Plan } from "../../engine/plan/plan.js";
import { isJsonObject, type Json, parseJson } from "../../language/values/json.js";
import { type Pins, pinsOf } from "./pins.js";
import type { Usage } from "./used-files.js";

/** The code that a plan would apply with, besides its root module. */
export interface PlanBasis extends Pick<Usage, "modules" | "runsCommands"> {
  readonly pins: Pins;
}

export async function basisOf({ configuration, commands = [] }: Plan, saved: Buffer): Promise<PlanBasis> {
  const modules = localModules(member(parseJson(configuration.revealed), "root_module"), ".");
  return { pins: await pinsOf(saved), modules: [...new Set(modules)], runsCommands: commands.length > 0 };
}

function member(json: Json | undefined, name: string): Json | undefined {
  return isJsonObject(json) ? json.get(name) : undefined;
}

/** What a fetched module calls by a relative path is inside its own package, which is pinned. */
function* localModules(module: Json | undefined, directory: string): Generator<string> {
  const calls = member(module, "module_calls");
  for (const call of isJsonObject(calls) ? calls.values() : []) {
    const source = member(call, "source");
    if (typeof source !== "string" || !/^\.\.?[/\\]/.test(source)) continue;
    const called = posix.join(directory, source.replaceAll("\\", "/"));
    yield called;
    yield* localModules(member(call, "module"), called);
  }
}
