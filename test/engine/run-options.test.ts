import { expect, test } from "vitest";
import { type AskedOptions, hasTargetsOrExcludes, optionConflicts } from "../../src/engine/run-options.js";

const some = ["a.b"];

test.each<[AskedOptions, string]>([
  [{ destroy: true, refreshOnly: true }, "-destroy cannot be used with -refresh-only"],
  [{ filter: [] }, '"filter" needs "operation": "test"'],
  [{ hold: true, autoApply: true }, 'Leave out "hold" or "autoApply"'],
  [{ speculative: true, autoApply: true }, 'Leave out "autoApply" or "speculative"'],
  [{ forget: true }, '"forget" needs "mode": "destroy"'],
  [{ mode: "refresh-only", refresh: false }, 'cannot go with "refresh": false'],
  [{ mode: "refresh-only", replace: some }, '"replace" needs the mode "normal", not "refresh-only"'],
  [{ mode: "destroy", replace: some }, '"replace" needs the mode "normal", not "destroy"'],
  [{ targets: some, excludes: some }, '"targets" and "excludes" cannot be used together'],
  [{ operation: "validate", autoApply: true }, "A validation has nothing to apply"],
  [{ operation: "validate", mode: "destroy" }, "A validation checks the whole configuration"],
  [{ operation: "validate", targets: some }, "A validation checks the whole configuration"],
  [{ operation: "validate", excludes: some }, "A validation checks the whole configuration"],
  [{ operation: "validate", replace: some }, "A validation checks the whole configuration"],
  [{ operation: "test", autoApply: true }, 'A test takes no "autoApply"'],
  [{ operation: "test", speculative: true }, 'A test takes no "speculative"'],
  [{ operation: "test", forget: true }, 'A test takes no "forget"'],
  [{ operation: "test", mode: "destroy" }, 'A test takes no "mode"'],
  [{ operation: "test", refresh: false }, 'A test takes no "refresh"'],
  [{ operation: "test", targets: some }, 'A test takes no "targets"'],
  [{ operation: "test", excludes: some }, 'A test takes no "excludes"'],
  [{ operation: "test", replace: some }, 'A test takes no "replace"'],
  [{ operation: "test", defer: true }, 'A test takes no "defer"'],
  [{ operation: "test", deployment: "dev" }, 'A test takes no "deployment"'],
  [{ invoke: some, targets: some }, 'does not support "targets" with "invoke"'],
  [{ invoke: some, mode: "destroy" }, '"invoke" plans no change'],
  [{ invoke: some, operation: "validate" }, "A validation invokes nothing"],
  [{ stack: true, invoke: some }, 'A run of a stack cannot take "invoke"'],
  [{ stack: true, targets: some }, 'A run of a stack cannot take "targets"'],
  [{ stack: true, excludes: some }, 'A run of a stack cannot take "excludes"'],
  [{ stack: true, replace: some }, 'A run of a stack cannot take "replace"'],
  [{ stack: true, providerInputs: {} }, 'A run of a stack cannot take "providerInputs"'],
])("%j is refused", (asked, sentence) => {
  expect(optionConflicts(asked)[0]).toContain(sentence);
});

test.each<AskedOptions>([
  {},
  { targets: some, replace: some, refresh: false, defer: true, autoApply: true, providerInputs: {} },
  { mode: "destroy", destroy: true, forget: true, excludes: some, refresh: false, speculative: true },
  { mode: "refresh-only", refreshOnly: true, targets: some, excludes: [], replace: [] },
  { operation: "validate", deployment: "dev", speculative: true },
  { operation: "test", filter: some, mode: "normal", refresh: true, targets: [], autoApply: false, providerInputs: {} },
  { stack: true, deployment: "dev", mode: "destroy", forget: true, hold: true, targets: [] },
])("%j goes together", (asked) => {
  expect(optionConflicts(asked)).toEqual([]);
});

test("targets or excludes make a run partial, and a replacement does not", () => {
  const runs: AskedOptions[] = [{ targets: some }, { excludes: some }, { targets: [], replace: some }];
  expect(runs.map(hasTargetsOrExcludes)).toEqual([true, true, false]);
});
