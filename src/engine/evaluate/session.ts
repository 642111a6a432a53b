import { Limiter } from "../../base/limiter.js";
import type { FunctionContext } from "../../language/functions/function.js";
import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import { conflicts } from "../dialect.js";
import type { Environment } from "../environment.js";
import type { Plan } from "../plan/plan.js";
import { canceledRun, DiagnosticLog } from "./diagnostic-log.js";
import { compileGraph } from "./graph.js";
import { ListedCommands } from "./listed-commands.js";
import type { Graph } from "./nodes.js";
import { ProviderFunctions } from "./provider-functions.js";
import { StartedProviders } from "./started-providers.js";
import { StoredGzips } from "./stored-gzips.js";

/** The diagnostics, providers and limit of one pass, of a module or of a stack. */
export class BaseSession {
  readonly providers: StartedProviders;
  readonly functions: ProviderFunctions;
  readonly limiter: Limiter;
  /** An object on which some work did not finish. */
  unfinished: string | undefined;
  private readonly log = new DiagnosticLog();

  constructor(
    {
      signal,
      providers,
      parallelism,
      limiter,
      embedder,
    }: Pick<Environment, "signal" | "providers" | "parallelism" | "limiter" | "embedder">,
    plannedFunctionResults: ReadonlyMap<string, string> | undefined,
  ) {
    this.providers = new StartedProviders(signal, embedder?.shared?.providers);
    this.functions = new ProviderFunctions(providers, this.providers, plannedFunctionResults);
    this.limiter = limiter ?? embedder?.shared?.limiter ?? new Limiter(parallelism);
  }

  get failed(): boolean {
    return this.log.failed;
  }

  report(diagnostics: readonly Diagnostic[]): void {
    this.log.report(diagnostics);
  }

  /** Runs the task and ends every provider, however the task ends. */
  async run<T>(task: () => Promise<T>): Promise<{ readonly result: T; readonly diagnostics: readonly Diagnostic[] }> {
    let result: T;
    try {
      result = await task();
    } finally {
      await this.providers.close();
    }
    this.report(this.functions.faults);
    // Work is skipped only because of an error. If that ever fails to hold, the run must not look complete.
    if (this.unfinished !== undefined && !this.failed) {
      const detail = `Nothing was done for ${this.unfinished}, and no cause was reported. This is a fault in Plinth.`;
      this.report([errorAt(undefined, "work_left_undone", "Work was left undone", detail)]);
    }
    return { result, diagnostics: this.log.sorted() };
  }
}

/** What the evaluations of one call of the engine share. A plan has two: it validates first. */
export class Session extends BaseSession {
  readonly graph: Graph;
  /** Set in an apply whose plan lists its commands. */
  readonly commands: ListedCommands | undefined;
  readonly gzips: StoredGzips;
  readonly functionOptions: Pick<
    FunctionContext,
    "refusesInfiniteResults" | "knowsSensitiveUnknowns" | "escapesAnyCharacter" | "chooseGzip"
  >;

  constructor(
    readonly environment: Environment,
    plan?: Pick<Plan, "functionResults" | "commands" | "keptGzips">,
  ) {
    super(environment, plan?.functionResults);
    this.commands = plan?.commands && new ListedCommands(plan.commands);
    this.gzips = new StoredGzips(plan?.keptGzips);
    this.functionOptions = {
      refusesInfiniteResults: conflicts.refusesInfiniteResults[environment.configuration.dialect],
      knowsSensitiveUnknowns: conflicts.knowsSensitiveUnknowns[environment.configuration.dialect],
      escapesAnyCharacter: conflicts.escapesAnyCharacter[environment.configuration.dialect],
      chooseGzip: (own) => this.gzips.choose(own),
    };
    this.graph = compileGraph(environment);
  }

  /** Whether the run was canceled. Whoever asks is about to leave work undone, which is then reported. */
  canceled(): boolean {
    if (!this.environment.signal.aborted) return false;
    this.report([canceledRun]);
    return true;
  }
}
