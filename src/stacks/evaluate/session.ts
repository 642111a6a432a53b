import { setMaxListeners } from "node:events";
import { DiagnosticLog } from "../../engine/evaluate/diagnostic-log.js";
import { ProviderFunctions } from "../../engine/evaluate/provider-functions.js";
import { ProviderPool } from "../../engine/evaluate/provider-pool.js";
import { Limiter } from "../../engine/limiter.js";
import type { Diagnostic } from "../../language/syntax/diagnostic.js";
import type { StackEnvironment } from "../environment.js";
import { compileGraph } from "./graph.js";
import type { Namespace } from "./nodes.js";

/** What the stacks and components of one phase share. */
export class StackSession {
  readonly log = new DiagnosticLog();
  readonly root: Namespace;
  readonly providers: ProviderPool;
  readonly functions: ProviderFunctions;
  readonly limiter: Limiter;

  constructor(
    readonly environment: StackEnvironment,
    plannedFunctionResults?: ReadonlyMap<string, string>,
  ) {
    // Every component that is at work listens for a cancellation.
    setMaxListeners(0, environment.signal);
    this.providers = new ProviderPool(environment.signal);
    this.functions = new ProviderFunctions(environment.providers, this.providers, plannedFunctionResults);
    this.limiter = new Limiter(environment.parallelism);
    const diagnostics: Diagnostic[] = [];
    this.root = compileGraph(environment, diagnostics);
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
    this.log.report(this.functions.faults);
    return { result, diagnostics: this.log.sorted() };
  }
}
