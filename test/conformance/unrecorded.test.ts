// Cases that no CLI on hand can record, because it is too old or gets them wrong too. Each `NAME.json` is written from the
// documentation, in the form of a recording, but holds only the parts that matter.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { expect, test } from "vitest";
import { engineWorkspace } from "../support/engine.js";
import { findCases, readCase, unrecordedDirectory } from "./case-file.js";
import { brokenPromises, digest, errorTexts } from "./digest.js";
import { evaluateAll } from "./expressions.js";

interface Expectation {
  readonly steps?: readonly object[];
  readonly expressions?: readonly object[];
}

for (const path of findCases(unrecordedDirectory)) {
  test.concurrent(basename(path, ".txtar"), async () => {
    const testCase = readCase(path);
    const { steps = [], expressions = [] }: Expectation = JSON.parse(readFileSync(testCase.recordingPath, "utf8"));
    expect(await evaluateAll(testCase, engineWorkspace)).toMatchObject(expressions);
    expect(steps).toHaveLength(testCase.steps.length);
    const workspace = engineWorkspace();
    for (const [index, step] of testCase.steps.entries()) {
      const result = await workspace.step(step);
      const place = `step ${index + 1} ${errorTexts(result).join("\n")}`;
      expect(result.failed, place).toBe(step.options.fails);
      expect(brokenPromises(step.options, result), place).toEqual([]);
      expect({ ...digest(result, step.options), state: result.state }, place).toMatchObject(steps[index] ?? {});
    }
  });
}
