import { join } from "node:path";
import { remember } from "../engine/collections.js";
import { requirementsOfAll } from "../engine/config/requirements.js";
import { emptyState } from "../engine/state/state.js";
import { appendDiagnostics } from "../language/syntax/diagnostic.js";
import { pathsWithMark } from "../language/values/marks.js";
import { valueAtPath } from "../language/values/walk.js";
import { loadTests, type Subject, subjectsOf, type TestSuite } from "../module-tests/load.js";
import type { FileResult } from "../module-tests/results.js";
import { runTests } from "../module-tests/run-tests.js";
import type { TestRequest } from "../protocol/phase.js";
import { boundTests, tooManyTests } from "../protocol/result-bounds.js";
import {
  addProviderSecrets,
  addSecrets,
  addStrings,
  inputSources,
  maskStoredSecrets,
  readProviderInputs,
} from "./inputs.js";
import { ModuleInstaller } from "./modules.js";
import type { PhaseTools } from "./phase-tools.js";
import type { Reporter } from "./reporter.js";

const NEEDS_APPLY =
  'A test makes real changes only if its token has the "apply" scope, and in a workspace under a rule "override" too.';

function withMaskedInputs(suite: TestSuite, request: TestRequest): TestSuite {
  // Runs share a state by the identity of their subject, so each subject is copied once.
  const copies = new Map<Subject, Subject>();
  const masked = (subject: Subject): Subject =>
    remember(copies, subject, () => {
      const { variables } = subject.configuration.root.module;
      return { ...subject, inputs: maskStoredSecrets(request, variables, subject.inputs) };
    });
  const helpers = new Map(Array.from(suite.helpers, ([run, subject]) => [run, masked(subject)]));
  return { ...suite, root: masked(suite.root), helpers };
}

/** Runs the bundle's test files. Nothing if they cannot be loaded. */
export async function runTestPhase(
  tools: PhaseTools,
  reporter: Reporter,
  request: TestRequest,
  directory: string,
): Promise<FileResult[] | undefined> {
  const { assignment, diagnostics, redactor, agent } = tools;
  const { workspace, filter } = request;
  const root = assignment.paths.bundle;
  const providerInputs = readProviderInputs(request.providerInputs);
  addProviderSecrets(redactor, providerInputs);
  const modules = new ModuleInstaller(join(root, directory), assignment.limits, agent, undefined);
  const { suite, diagnostics: found } = await loadTests({
    root,
    directory,
    dialect: request.dialect,
    workspace,
    filter,
    testDirectory: request.testDirectory,
    inputs: inputSources(request),
    resolveModule: (call) => modules.install(call),
    prefetchModule: (call) => modules.prefetch(call),
  });
  appendDiagnostics(diagnostics, found);
  if (!suite) return undefined;
  const tooMany = tooManyTests(suite.files);
  if (tooMany) {
    diagnostics.push(tooMany);
    return undefined;
  }
  const subjects = subjectsOf(suite);
  for (const { configuration, inputs } of subjects)
    addSecrets(redactor, request, configuration.root.module.variables, inputs);
  const equipment = await tools.equip(
    directory,
    {
      requirements: requirementsOfAll(subjects.map(({ configuration }) => configuration)),
      state: emptyState,
      encryption: suite.root.encryption,
    },
    undefined,
  );
  if (!equipment) return undefined;

  const files = await runTests(withMaskedInputs(suite, request), {
    ...equipment,
    workspace,
    providerInputs,
    realChangesRefused: request.realChanges ? undefined : NEEDS_APPLY,
    conceal(value) {
      for (const path of pathsWithMark(value, "sensitive")) addStrings(redactor, valueAtPath(value, path) ?? value, 0);
    },
    observer: {
      event: (event) => reporter.event(event),
      record: (entries) => reporter.send({ kind: "scratch", entries }),
      changesBegin: async () => void (await agent.call("hold", { what: "objects" })),
      changesEnded: async () => void (await agent.call("release", { what: "objects" })),
      runEnded: (file, { name, status }) => void reporter.send({ kind: "test", time: Date.now(), file, name, status }),
    },
  });
  tools.lap("engine");
  return boundTests(files, (diagnostic) => redactor.diagnostic(diagnostic));
}
