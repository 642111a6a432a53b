// Checks a workspace against a case's recording, and makes recordings.

import { writeFileSync } from "node:fs";
import type { Case } from "./case-file.js";
import { readCorrected } from "./corrections.js";
import { common, differences, stepDifferences } from "./differences.js";
import { brokenPromises, digest, errorTexts } from "./digest.js";
import { evaluateAll } from "./expressions.js";
import { referenceVersion, referenceWorkspace } from "./reference-workspace.js";
import type { StepResult, Workspace } from "./workspace.js";

/** Returns one list of problems for a scenario, or one for each expression. */
export async function checkCase(testCase: Case, open: () => Workspace, read = readCorrected): Promise<string[][]> {
  const { steps = [], expressions } = read(testCase.recordingPath);
  if (expressions) {
    const results = await evaluateAll(testCase, open);
    return expressions.map(({ expression, ...expected }, index) =>
      differences(expected, results[index])
        .slice(0, 1)
        .map((difference) => `${expression}  ${difference}`),
    );
  }
  const results = await takeSteps(testCase, open());
  const problems = testCase.steps.flatMap(({ options }, index) => {
    const result = results[index] ?? {};
    const found = [...stepDifferences(steps[index] ?? {}, digest(result, options)), ...brokenPromises(options, result)];
    const explained = found.length > 0 ? [...errorTexts(result).slice(0, 1), ...found] : [];
    return explained.map((problem) => `step ${index + 1}: ${problem}`);
  });
  return [problems];
}

/** Runs the case twice on its reference, so that the values which vary are known. */
export async function recordCase(testCase: Case): Promise<void> {
  const open = (): Workspace => referenceWorkspace(testCase.reference);
  const isScenario = testCase.steps.length > 0;
  const rows = await (isScenario ? recordSteps : recordExpressions)(testCase, open);
  const head = `{"reference":"${await referenceVersion(testCase.reference)}","${isScenario ? "steps" : "expressions"}":[`;
  writeFileSync(testCase.recordingPath, `${head}\n${rows.map((row) => JSON.stringify(row)).join(",\n")}\n]}\n`);
}

async function takeSteps({ steps }: Case, workspace: Workspace): Promise<StepResult[]> {
  const results: StepResult[] = [];
  for (const step of steps) results.push(await workspace.step(step));
  return results;
}

async function recordSteps(testCase: Case, open: () => Workspace): Promise<unknown[]> {
  const [first, second] = [await takeSteps(testCase, open()), await takeSteps(testCase, open())];
  return testCase.steps.map(({ options }, index) => {
    const result = first[index] ?? {};
    const [error = "success"] = errorTexts(result);
    const [broken] = brokenPromises(options, result);
    if (broken) throw new Error(`step ${index + 1}: ${broken} (${error})`);
    if (result.failed !== options.fails)
      throw new Error(`step ${index + 1}: "fails" is ${options.fails}, but got ${error}`);
    if (result.failed) console.log(`  ${testCase.path} step ${index + 1} fails with ${error}`);
    return common([digest(result, options), digest(second[index] ?? {}, options)], options.ignore);
  });
}

async function recordExpressions(testCase: Case, open: () => Workspace): Promise<unknown[]> {
  const [first, second] = [await evaluateAll(testCase, open), await evaluateAll(testCase, open)];
  return testCase.expressions.map((expression, index) => ({ expression, ...common([first[index], second[index]]) }));
}
