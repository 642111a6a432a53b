import { remember } from "../engine/collections.js";
import { type Diagnostic, hasErrors, warningAt } from "../language/syntax/diagnostic.js";
import { toDocument } from "../language/syntax/diagnostic-document.js";
import type { Range } from "../language/syntax/source.js";
import type { Value } from "../language/values/value.js";
import { type AppliedRun, cleanUp } from "./clean-up.js";
import type { TestEnvironment } from "./environment.js";
import { type Subject, subjectsOf, type TestSuite } from "./load.js";
import { type MockStyle, mockStyleOf, secondStyleOf } from "./mock-style.js";
import { overrideProblems } from "./overrides.js";
import { prepareRun } from "./prepare.js";
import { type FileResult, type RunResult, worstStatus } from "./results.js";
import { executeRun, type RunOutcome } from "./run-block.js";
import { ScratchState } from "./scratch-state.js";
import { SharedProviders } from "./shared-providers.js";
import { strayMocks } from "./stray-mocks.js";
import type { RunBlock, TestFile } from "./test-file.js";

/** Runs the files one after another, and cleans up after each. Once the signal aborts, the other runs are skipped. */
export async function runTests(suite: TestSuite, given: TestEnvironment): Promise<FileResult[]> {
  const shared = new SharedProviders(given.providers);
  const environment = { ...given, providers: shared.factories };
  const results: FileResult[] = [];
  try {
    for (const file of suite.files) results.push(await runFile(suite, file, environment, shared));
    return results;
  } finally {
    await shared.close();
  }
}

/**
 * OpenTofu's mocks give every object of a type the same made-up id, and let a provider judge it in a plan. A file that
 * fails by nothing else passes under Terraform, and with real providers. So it gets a second try with other mocks, unless
 * it has changed something real.
 */
async function runFile(
  suite: TestSuite,
  file: TestFile,
  environment: TestEnvironment,
  shared: SharedProviders,
): Promise<FileResult> {
  const { observer, signal } = environment;
  const style = mockStyleOf(suite.root.configuration.dialect);
  const secondStyle = usesMocks(file) ? secondStyleOf(style) : undefined;
  let reported = 0;
  let isInDoubt = false;
  const first: FileRun = new FileRun(suite, file, environment, shared, style, (run) => {
    isInDoubt ||= secondStyle !== undefined && run.status !== "pass" && !first.hasRealChanges;
    if (isInDoubt) return;
    observer.runEnded(file.path, run);
    reported++;
  });
  let result = await first.run();
  if (secondStyle && isInDoubt && !first.hasRealChanges && !signal.aborted) {
    const quiet = {
      ...environment,
      realChangesRefused: "This is a second try.",
      observer: { ...observer, event: () => {} },
    };
    const second = await new FileRun(suite, file, quiet, shared, secondStyle, () => {}).run();
    const notice = toDocument(passedOnSecondTry(file.runs[reported]?.range));
    const runs = second.runs.map((run, at) =>
      at === reported ? { ...run, diagnostics: [...run.diagnostics, notice] } : run,
    );
    if (second.status === "pass") result = { ...second, runs };
  }
  for (const run of result.runs.slice(reported)) observer.runEnded(file.path, run);
  return result;
}

function usesMocks({ providers, overrides, runs }: TestFile): boolean {
  const overriding = [overrides, ...runs.map((run) => run.overrides)].some(({ resources }) => resources.size > 0);
  return overriding || [...providers.values()].some(({ kind }) => kind === "mock");
}

function passedOnSecondTry(range: Range | undefined): Diagnostic {
  const detail =
    "It fails with the values that OpenTofu's mocks make up, and passes if they are unknown in a plan and differ, as Terraform's do. The dialect \"terraform\" runs it that way at once.";
  return warningAt(range, "mocks_of_other_dialect", "The run needs Terraform's mocks", detail);
}

const STRAY_MOCK =
  "A file with a mock of an unknown provider changes nothing real. Correct that mock's name, or remove it.";

class FileRun {
  hasRealChanges = false;
  private readonly states = new Map<Subject | string, ScratchState>();
  private readonly outputs = new Map<string, Value>();
  private readonly applied: AppliedRun[] = [];

  constructor(
    private readonly suite: TestSuite,
    private readonly file: TestFile,
    private readonly environment: TestEnvironment,
    private readonly shared: SharedProviders,
    private readonly style: MockStyle,
    private readonly runEnded: (result: RunResult) => void,
  ) {}

  async run(): Promise<FileResult> {
    let runs: RunResult[];
    let errors: readonly Diagnostic[];
    try {
      runs = await this.runAll();
    } finally {
      errors = await cleanUp(this.applied);
      if (this.hasRealChanges) await this.environment.observer.changesEnded();
    }
    const status = errors.length > 0 ? "error" : worstStatus(runs.map((run) => run.status));
    return { path: this.file.path, status, runs, diagnostics: errors.map(toDocument) };
  }

  private async runAll(): Promise<RunResult[]> {
    const { file, environment } = this;
    const configurations = file.runs.map((run) => this.subjectOf(run).configuration);
    const problems = overrideProblems(file.overrides, [...new Set(configurations)]);
    const strays = strayMocks(
      file,
      subjectsOf(this.suite).map(({ configuration }) => configuration),
    );
    const refusal = strays.length > 0 ? STRAY_MOCK : environment.realChangesRefused;
    const results: RunResult[] = [];
    let skipping = false;
    for (const run of file.runs) {
      const began = performance.now();
      skipping ||= environment.signal.aborted;
      const outcome: RunOutcome = skipping
        ? { status: "skip", diagnostics: [] }
        : await this.execute(run, [...(results.length === 0 ? strays : []), ...problems], refusal);
      const { status, diagnostics, outputs } = outcome;
      skipping ||= status === "error";
      // The error may have been a plugin's crash, and the clean-up needs one that works.
      if (status === "error") await this.shared.close();
      if (outputs) this.outputs.set(run.name, outputs);
      const milliseconds = Math.round(performance.now() - began);
      const result = { name: run.name, status, milliseconds, diagnostics: diagnostics.map(toDocument) };
      this.runEnded(result);
      results.push(result);
    }
    return results;
  }

  private async execute(
    run: RunBlock,
    diagnostics: Diagnostic[],
    realChangesRefused: string | undefined,
  ): Promise<RunOutcome> {
    const { environment, file, outputs } = this;
    const subject = this.subjectOf(run);
    const prepared = prepareRun({ environment, file, run, subject, outputs }, this.style, diagnostics);
    if (hasErrors(diagnostics)) return { status: "error", diagnostics };
    // The empty key is that of the root module's state.
    const owner = run.stateKey === "" ? this.suite.root : (run.stateKey ?? subject);
    const name = typeof owner === "string" ? `state_key=${owner}` : owner.name;
    const scratch = remember(this.states, owner, () => new ScratchState(file.path, name, environment.observer));
    const outcome = await executeRun(run, {
      prepared,
      scratch,
      realChangesRefused,
      applying: async (hasRealChanges) => {
        if (hasRealChanges && !this.hasRealChanges) await environment.observer.changesBegin();
        this.hasRealChanges ||= hasRealChanges;
        this.applied.push({ prepared, scratch });
      },
    });
    return { ...outcome, diagnostics: [...diagnostics, ...outcome.diagnostics] };
  }

  private subjectOf(run: RunBlock): Subject {
    return this.suite.helpers.get(run) ?? this.suite.root;
  }
}
