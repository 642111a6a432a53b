import { validate } from "../engine/engine.js";
import type { Environment } from "../engine/environment.js";
import type { Diagnostic } from "../language/syntax/diagnostic.js";
import { categoryOf } from "../language/syntax/diagnostic-codes.js";
import { loadTestParts, type Subject, type TestLoadOptions } from "./load.js";

export interface TestsToValidate {
  readonly helpers: readonly Subject[];
  readonly diagnostics: readonly Diagnostic[];
}

/** As in the CLIs, a validation finds the mistakes in test files. What only Plinth cannot run is a warning. */
export async function loadTestsToValidate(options: TestLoadOptions): Promise<TestsToValidate> {
  const { files, helpers, diagnostics } = await loadTestParts(options);
  const ofRuns = files.flatMap(({ runs }) => runs.flatMap(({ problems }) => problems));
  return {
    helpers,
    diagnostics: [...diagnostics, ...ofRuns].map((each) =>
      categoryOf(each.code) === "limit" ? { ...each, severity: "warning" } : each,
    ),
  };
}

export async function validateHelpers(helpers: readonly Subject[], environment: Environment): Promise<Diagnostic[]> {
  const found: (readonly Diagnostic[])[] = [];
  for (const { configuration } of helpers) found.push(await validate({ ...environment, configuration }));
  return found.flat();
}
