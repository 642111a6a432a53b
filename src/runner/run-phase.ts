import { lstatSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { withBothSpellings } from "../base/proxy-variables.js";
import { messageOf } from "../base/thrown.js";
import { configurationFiles, FileError, Package } from "../engine/config/files.js";
import { defaultDialect } from "../engine/dialect.js";
import { DurationLog } from "../engine/pace/durations.js";
import { ReadLanes } from "../engine/pace/read-lanes.js";
import type { Findings } from "../engine/plan/findings.js";
import { emptyState, type State } from "../engine/state/state.js";
import { type Diagnostic, errorAt, hasErrors, warningAt } from "../language/syntax/diagnostic.js";
import { toDocument } from "../language/syntax/diagnostic-document.js";
import { boundDiagnostics, phaseBudget } from "../protocol/diagnostic-bounds.js";
import { defaultOutputBytes } from "../protocol/event-bounds.js";
import { encodeFindings } from "../protocol/findings.js";
import { defaultProviderLogBytes } from "../protocol/provider-log.js";
import { tooLargeFacts } from "../protocol/result-bounds.js";
import { encodeSavedPlan, type PinnedProvider, type SavedPlan } from "../protocol/saved-plan.js";
import { decodeState } from "../protocol/state-transfer.js";
import { builtinProvisioners } from "../providers/provisioners/table.js";
import { ArchiveError } from "../sources/bundles/archive.js";
import { openBundle } from "../sources/bundles/bundle.js";
import { writeTree } from "../sources/bundles/unpack.js";
import type { ProviderPin, ProviderWish } from "../sources/providers/installer.js";
import { lockFileName, readLockFile } from "../sources/providers/lock-file.js";
import { isStackFile } from "../stacks/config/file-names.js";
import type { AgentChannel, Assignment, Report } from "./calls.js";
import { ConfigurationPhase } from "./configuration-phase.js";
import { installCredentials } from "./credentials.js";
import { openFindings } from "./findings.js";
import { explainLeftOutLinks } from "./left-out-links.js";
import type { Equipment, PhaseTools } from "./phase-tools.js";
import type { Plugins } from "./plugins.js";
import { ProviderLog } from "./provider-log.js";
import { ProviderSupply, providerNeeds } from "./providers.js";
import { type Redactor, redactorOf } from "./redactor.js";
import { Reporter } from "./reporter.js";
import { FileWatch } from "./written-files.js";

/** Does one phase, from the bundle's bytes to the report. Never rejects. */
export function runPhase(
  assignment: Assignment,
  agent: AgentChannel,
  plugins: Plugins,
  cancellation: AbortController,
): Promise<Report> {
  return new PhaseExecution(assignment, agent, plugins, cancellation).run();
}

function holdsOnlyStack(directory: string): boolean {
  const names = readdirSync(directory);
  return names.some(isStackFile) && configurationFiles(directory, names, defaultDialect).ordinary.length === 0;
}

/** For the console, on a state that was only imported. */
const noConfiguration: Awaited<ReturnType<typeof openBundle>> = {
  tree: new Map([["main.tf", { kind: "file", mode: 0o644, content: Buffer.alloc(0) }]]),
  directory: ".",
  unwrapped: undefined,
};

/** The service did not give the phase its state. */
class StateError extends Error {}

function diagnosticOf(error: unknown): Diagnostic {
  const detail = messageOf(error);
  if (error instanceof ArchiveError || error instanceof FileError) {
    return errorAt(undefined, error.code, "The bundle cannot be used", detail);
  }
  if (error instanceof StateError) return errorAt(undefined, "run_not_started", "The run could not be started", detail);
  return errorAt(undefined, "runner_failed", "The runner failed", detail);
}

class PhaseExecution implements PhaseTools {
  readonly diagnostics: Diagnostic[] = [];
  private readonly timings: Record<string, number> = {};
  readonly redactor: Redactor;
  private readonly reporter: Reporter;
  private readonly providerLog: ProviderLog;
  private readonly readLanes: ReadLanes | undefined;
  private readonly durationLog: DurationLog | undefined;
  private findings: Findings | undefined;
  private stateBytes: Promise<Buffer> | undefined;
  private state: Promise<State> | undefined;
  private supply: ProviderSupply | undefined;
  private lapStart = performance.now();
  private providers: readonly PinnedProvider[] = [];

  constructor(
    readonly assignment: Assignment,
    readonly agent: AgentChannel,
    private readonly plugins: Plugins,
    private readonly cancellation: AbortController,
  ) {
    this.redactor = redactorOf(assignment);
    const { maxOutputBytes = defaultOutputBytes } = assignment;
    this.reporter = new Reporter(agent, this.redactor, maxOutputBytes, () => cancellation.abort());
    this.providerLog = new ProviderLog(agent, this.redactor, assignment.maxProviderLogBytes ?? defaultProviderLogBytes);
    plugins.log = this.providerLog.add;
    const widths = assignment.phase === "plan" ? assignment.readWidths : undefined;
    this.readLanes = widths && new ReadLanes(widths, cancellation.signal);
    this.durationLog = assignment.phase === "apply" ? new DurationLog() : undefined;
  }

  async run(): Promise<Report> {
    const outcome = await this.dispatch().catch((error: unknown) => {
      this.diagnostics.push(diagnosticOf(error));
      return undefined;
    });
    await this.reporter.finish();
    await this.providerLog.flush();
    const providers = this.providers.map(({ source, version }) => ({ source, version }));
    const tooLarge = this.assignment.phase === "apply" ? undefined : tooLargeFacts({ ...outcome, providers });
    if (tooLarge) this.diagnostics.push(tooLarge);
    const diagnostics = explainLeftOutLinks(this.diagnostics, this.assignment.paths.bundle);
    const failed = hasErrors(diagnostics);
    // An apply that finished despite a late cancellation has no error, and must be reported as what it is.
    const canceled = this.cancellation.signal.aborted && (failed || this.assignment.phase !== "apply");
    return {
      ...(failed || canceled ? { tests: outcome?.tests } : outcome),
      status: canceled ? "canceled" : failed ? "failed" : "succeeded",
      diagnostics: boundDiagnostics(diagnostics, phaseBudget, (each) => this.redactor.diagnostic(toDocument(each))),
      providers,
      readWidths: this.readLanes?.learned(),
      durations: this.durationLog?.means(),
      timings: this.timings,
      findings: this.findings && encodeFindings(this.findings.found),
    };
  }

  private async dispatch(): Promise<Partial<Report> | undefined> {
    const request = this.assignment;
    // The service reads the state meanwhile. A failure is reported by whoever needs it.
    if (request.phase === "plan" || request.phase === "apply") this.askForState().catch(() => {});
    const directory = await this.unpack();
    if (request.phase === "test") {
      const { runTestPhase } = await import("./test-phase.js");
      return { tests: await runTestPhase(this, this.reporter, request, directory) };
    }
    if (request.phase === "validate" && request.evaluation) {
      const { runConsolePhase } = await import("./console-phase.js");
      return runConsolePhase(this, new ConfigurationPhase(this, this.reporter, directory), request, request.evaluation);
    }
    if (request.deployment || holdsOnlyStack(join(request.paths.bundle, directory))) {
      const { StackPhase } = await import("./stack-phase.js");
      return new StackPhase(this, directory).run();
    }
    return new ConfigurationPhase(this, this.reporter, directory).run(request);
  }

  startSaving(): ReturnType<PhaseTools["startSaving"]> {
    const { paths, limits } = this.assignment;
    // Only a plugin can write while planning.
    const watch = this.providers.length > 0 ? new FileWatch(paths.bundle) : undefined;
    return (planned) => {
      const saved = encodeSavedPlan({
        ...planned,
        providers: this.providers,
        files: watch?.changes(limits) ?? new Map(),
      });
      this.lap("save");
      return saved;
    };
  }

  readState(): Promise<State> {
    this.state ??= this.askForState().then(decodeState);
    return this.state;
  }

  async startProviders(directory: string, saved: Pick<SavedPlan, "providers">): Promise<void> {
    const pinOf = this.readPins(directory, saved);
    const required = saved.providers.filter(({ isRequired }) => isRequired);
    await this.startEarly(
      directory,
      required.map(({ source }) => ({ source, constraints: [], pin: pinOf(source) })),
    );
  }

  async equip(
    ...[directory, { requirements, state: given, encryption }, saved]: Parameters<PhaseTools["equip"]>
  ): Promise<Equipment | undefined> {
    const { assignment, diagnostics } = this;
    const { paths, parallelism } = assignment;
    const pinOf = this.readPins(directory, saved);
    this.lap("load");
    if (hasErrors(diagnostics)) return undefined;

    await this.startEarly(
      directory,
      providerNeeds(requirements, emptyState, pinOf).map(({ wish }) => wish),
    );
    const state = given ?? (await this.readState());
    const needs = providerNeeds(requirements, state, pinOf);
    this.lap("load");
    const supply = this.supplyIn(directory);
    const { surroundings } = supply;
    const { factories, pins } = await supply.obtain(needs, this.redactor, diagnostics, encryption);
    this.lap("providers");
    if (hasErrors(diagnostics)) return undefined;
    this.providers = pins;
    if (assignment.phase === "plan") this.findings = openFindings(assignment, state, pins, surroundings);

    return {
      providers: factories,
      provisioners: builtinProvisioners(surroundings),
      workingDirectory: surroundings.workingDirectory,
      readableDirectories: surroundings.readableDirectories,
      homeDirectory: paths.home,
      parallelism,
      readLanes: this.readLanes,
      expectedDurations: assignment.phase === "apply" ? assignment.durations : undefined,
      durationLog: this.durationLog,
      observer: this.reporter,
      findings: this.findings,
      signal: this.cancellation.signal,
    };
  }

  private askForState(): Promise<Buffer> {
    this.stateBytes ??= this.agent.call("state", {}).then(
      ({ state }) => state,
      (error: unknown) => Promise.reject(new StateError(messageOf(error))),
    );
    return this.stateBytes;
  }

  /** Decoding a large state keeps this thread from starting anything, so that waits until the processes exist. */
  private async startEarly(directory: string, wishes: readonly ProviderWish[]): Promise<void> {
    this.lap("load");
    await this.supplyIn(directory).start(wishes);
    this.lap("providers");
  }

  private supplyIn(directory: string): ProviderSupply {
    const { paths, baseEnv, credentials = [], env, memoryBytes, parallelism } = this.assignment;
    this.supply ??= new ProviderSupply(this.plugins, {
      workingDirectory: join(paths.bundle, directory),
      readableDirectories: [paths.bundle],
      env: {
        ...baseEnv,
        ...installCredentials(credentials, paths.home),
        ...withBothSpellings(Object.fromEntries(env.map(({ name, value }) => [name, value]))),
      },
      crowdLimits: { memoryBytes, parallelism },
    });
    return this.supply;
  }

  /** Gives the root module's path in the bundle. */
  private async unpack(): Promise<string> {
    const { bundle, directory, limits, paths, phase } = this.assignment;
    const opened = bundle.length === 0 ? noConfiguration : await openBundle(bundle, directory, limits);
    writeTree(opened.tree, paths.bundle);
    if (opened.unwrapped !== undefined && phase !== "apply") {
      const detail = `Everything in the bundle is inside "${opened.unwrapped}", so that folder was taken as its top.`;
      this.diagnostics.push(warningAt(undefined, "bundle_unwrapped", "The bundle's top folder was unwrapped", detail));
    }
    this.lap("unpack");
    return opened.directory;
  }

  private readPins(
    directory: string,
    saved: Pick<SavedPlan, "providers"> | undefined,
  ): (source: string) => ProviderPin | undefined {
    const request = this.assignment;
    const pins = new Map<string, ProviderPin>();
    for (const { source, version, checksum, host } of saved?.providers ?? []) {
      pins.set(source, { by: "plan", version, checksums: [checksum], host });
    }
    if (request.phase !== "apply" && !request.upgrade) {
      for (const { source, version } of request.providers)
        pins.set(source, { by: "workspace", version, checksums: [] });
    }
    if (request.phase !== "apply" && !request.upgrade && !request.afterUpgrade) {
      const root = request.paths.bundle;
      const path = join(root, directory, lockFileName);
      const locked =
        lstatSync(path, { throwIfNoEntry: false }) &&
        readLockFile(new Package(root, root).read(path), this.diagnostics, this.assignment.dialect);
      for (const [source, pin] of locked ?? []) pins.set(source, pin);
    }
    return (source) => pins.get(source);
  }

  lap(step: string): void {
    const now = performance.now();
    this.timings[step] = (this.timings[step] ?? 0) + Math.round(now - this.lapStart);
    this.lapStart = now;
  }
}
