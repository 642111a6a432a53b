// The options of a run that cannot go together. The command asks before it uploads, the service before it queues a run,
// and the runner and the engine once they know the rest, such as whether the directory holds a stack.
import type { PlanMode, Refresh } from "./plan/plan.js";

/** Named as in the API. Each caller gives those that it knows. */
export interface AskedOptions {
  readonly operation?: "validate" | "plan" | "test";
  readonly mode?: PlanMode;
  /** Command lines have a flag for each mode, so they can ask for two. */
  readonly destroy?: boolean;
  readonly refreshOnly?: boolean;
  readonly minimalRefresh?: boolean;
  readonly refresh?: Refresh;
  readonly targets?: readonly unknown[];
  readonly excludes?: readonly unknown[];
  readonly replace?: readonly unknown[];
  readonly invoke?: readonly unknown[] | undefined;
  readonly forget?: boolean;
  readonly defer?: boolean;
  readonly autoApply?: boolean;
  readonly speculative?: boolean;
  readonly hold?: boolean;
  readonly generateConfig?: boolean | undefined;
  readonly query?: boolean | undefined;
  readonly filter?: readonly string[];
  readonly testDirectory?: string;
  readonly noTests?: boolean;
  readonly deployment?: string;
  readonly providerInputs?: unknown;
  /** The directory holds a stack. */
  readonly stack?: boolean;
}

/** Whether the run covers only a part of the configuration. */
export function hasTargetsOrExcludes({
  targets = [],
  excludes = [],
}: Pick<AskedOptions, "targets" | "excludes">): boolean {
  return targets.length + excludes.length > 0;
}

/** A sentence for each conflict, the most basic first. */
export function optionConflicts(asked: AskedOptions): string[] {
  const { operation = "plan", mode = "normal" } = asked;
  const given = {
    autoApply: asked.autoApply,
    speculative: asked.speculative,
    forget: asked.forget,
    mode: mode !== "normal",
    refresh: (asked.refresh ?? true) !== true,
    targets: Boolean(asked.targets?.length),
    excludes: Boolean(asked.excludes?.length),
    replace: Boolean(asked.replace?.length),
    invoke: Boolean(asked.invoke?.length),
    defer: asked.defer,
    deployment: asked.deployment !== undefined,
  };
  const notForStacks = {
    targets: given.targets,
    excludes: given.excludes,
    replace: given.replace,
    invoke: given.invoke,
    providerInputs: asked.providerInputs !== undefined,
    generateConfig: asked.generateConfig,
    query: asked.query,
  };
  const looksOnly = asked.query ? "query" : asked.generateConfig ? "generateConfig" : undefined;
  const isSaved = given.autoApply || asked.hold || asked.speculative === false;
  const table: Row[] = [
    [asked.destroy && asked.refreshOnly, "-destroy cannot be used with -refresh-only."],
    [asked.minimalRefresh && asked.refresh === false, "-minimal-refresh cannot be used with -refresh=false."],
    ...Object.entries(given).map(
      ([name, isGiven]): Row => [
        operation === "test" && isGiven,
        `A test takes no "${name}": its run blocks say what to plan and apply.`,
      ],
    ),
    [operation !== "test" && asked.filter !== undefined, '"filter" needs "operation": "test".'],
    [
      operation === "plan" && asked.testDirectory !== undefined,
      '"testDirectory" needs "operation": "test" or "validate".',
    ],
    [operation !== "validate" && asked.noTests, '"noTests" needs "operation": "validate".'],
    [asked.hold && given.autoApply, 'A held plan waits for approval. Leave out "hold" or "autoApply".'],
    [
      given.autoApply && given.speculative,
      'A speculative plan is never applied. Leave out "autoApply" or "speculative".',
    ],
    [operation === "validate" && given.autoApply, 'A validation has nothing to apply. Leave out "autoApply".'],
    [
      operation === "validate" && (given.mode || given.replace || hasTargetsOrExcludes(asked)),
      'A validation checks the whole configuration. Leave out "mode", "targets", "excludes" and "replace".',
    ],
    [looksOnly && operation !== "plan", `"${looksOnly}" needs "operation": "plan".`],
    [asked.query && isSaved, "A query changes nothing, so it cannot be saved or applied."],
    [
      asked.generateConfig && isSaved,
      "A plan that generates configuration cannot be saved or applied, since the next plan of the same files would delete what it imports. Generate the file, and then plan with it.",
    ],
    ...Object.entries(given).map(
      ([name, isGiven]): Row => [asked.query && isGiven && name !== "speculative", `A query takes no "${name}".`],
    ),
    [
      asked.generateConfig && (given.mode || given.replace || given.invoke || given.defer),
      '"generateConfig" needs the mode "normal", and takes no "replace", "invoke" or "defer".',
    ],
    [operation === "validate" && given.invoke, 'A validation invokes nothing. Leave out "invoke".'],
    [
      given.invoke && given.targets,
      'Plinth does not support "targets" with "invoke", which in Terraform 1.16 chooses the action\'s "caller".',
    ],
    [
      given.invoke &&
        (mode === "destroy" || given.replace || given.excludes || given.defer || asked.refresh === "minimal"),
      '"invoke" plans no change of an object. Leave out "destroy", "replace", "excludes", "defer" and a minimal refresh.',
    ],
    [given.forget && mode !== "destroy", '"forget" needs "mode": "destroy".'],
    [
      mode === "refresh-only" && given.refresh && !given.invoke,
      `The mode "refresh-only" cannot go with "refresh": ${JSON.stringify(asked.refresh)}.`,
    ],
    [given.mode && given.replace, `"replace" needs the mode "normal", not "${mode}".`],
    [given.targets && given.excludes, '"targets" and "excludes" cannot be used together.'],
    ...Object.entries(notForStacks).map(
      ([name, isGiven]): Row => [asked.stack && isGiven, `A run of a stack cannot take "${name}".`],
    ),
  ];
  return table.flatMap(([applies, sentence]) => (applies ? [sentence] : []));
}

type Row = readonly [applies: boolean | undefined, sentence: string];
