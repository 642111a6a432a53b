import { resolve } from "node:path";
import { proxyVariableNames, withBothSpellings } from "../base/proxy-variables.js";
import { readChoice, readInteger, readList, readPaths, type Variables } from "../base/setting-reader.js";
import { defaultLimits, type EngineLimits } from "../engine/limits.js";
import { type IsolationLevel, isolationLevels } from "../protocol/messages.js";
import { readSourceSettings, type SourceSettings } from "../sources/settings.js";

export interface RunnerSettings {
  readonly sources: SourceSettings;
  /** Hidden from runs. */
  readonly dataDirectory: string;
  /** The level that must be in force. Otherwise the strongest that works is taken, but with "required" never `none`. */
  readonly isolation: IsolationLevel | "required" | undefined;
  /** More that a run may read, such as the tools that its provisioners call. */
  readonly sandboxPaths: readonly string[];
  /** The agent's variables that every run's providers and provisioners get. */
  readonly passedEnv: Readonly<Record<string, string>>;
  readonly spares: number;
  readonly timeoutSeconds: number;
  readonly cancelGraceSeconds: number;
  /** For a canceled phase that has changed nothing. See `WindDown`. */
  readonly planCancelSeconds: number;
  readonly memoryMegabytes: number;
  readonly engineLimits: EngineLimits;
}

/** Four times Node's own stack, and half of what a process usually has. */
export const stackKilobytes = 3936;
const deepestNesting = 4 * defaultLimits.nesting;

// An operator who sets these means them for the providers too. A proxy's password is hidden from a run's output.
const alwaysPassed = ["CHECKPOINT_DISABLE", "AWS_EC2_METADATA_DISABLED", ...proxyVariableNames];

/** Throws SettingError. */
export function readRunnerSettings(env: Variables, dataDirectory: string): RunnerSettings {
  return {
    sources: readSourceSettings(env, dataDirectory),
    dataDirectory: resolve(dataDirectory),
    isolation: readChoice(env, "PLINTH_ISOLATION", [...isolationLevels, "required"] as const),
    sandboxPaths: readPaths(env, "PLINTH_SANDBOX_PATHS"),
    passedEnv: withBothSpellings(pick(env, [...alwaysPassed, ...readList(env, "PLINTH_PASS_ENV")])),
    spares: readInteger(env, "PLINTH_SPARE_RUNNERS", 2, 0),
    timeoutSeconds: readInteger(env, "PLINTH_RUN_TIMEOUT_SECONDS", 4 * 3600),
    cancelGraceSeconds: readInteger(env, "PLINTH_CANCEL_GRACE_SECONDS", 120),
    planCancelSeconds: readInteger(env, "PLINTH_PLAN_CANCEL_SECONDS", 5),
    memoryMegabytes: readInteger(env, "PLINTH_RUN_MEMORY_MB", 4096, 64),
    engineLimits: {
      nesting: readInteger(env, "PLINTH_MAX_NESTING", defaultLimits.nesting, 16, deepestNesting),
      moduleDepth: readInteger(env, "PLINTH_MAX_MODULE_DEPTH", defaultLimits.moduleDepth, 1, 1000),
      moduleCalls: readInteger(env, "PLINTH_MAX_MODULE_CALLS", defaultLimits.moduleCalls),
      queryResults: readInteger(env, "PLINTH_MAX_QUERY_RESULTS", defaultLimits.queryResults),
      instances: readInteger(env, "PLINTH_MAX_INSTANCES", defaultLimits.instances),
    },
  };
}

function pick(env: Variables, names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.flatMap((name) => (env[name] === undefined ? [] : [[name, env[name]]])));
}
