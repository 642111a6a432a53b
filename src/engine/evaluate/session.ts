import { type Diagnostic, errorAt } from "../../language/syntax/diagnostic.js";
import type { Environment } from "../environment.js";
import { Limiter } from "../limiter.js";
import { compileGraph } from "./graph.js";
import type { Graph } from "./nodes.js";
import { ProviderFunctions } from "./provider-functions.js";
import { ProviderPool } from "./provider-pool.js";

/** One mistake in a block with many instances is reported for this many of them. */
const REPEATS_SHOWN = 10;

/** What the evaluations of one call of the engine share. A plan has two: it validates first. */
export class Session {
  readonly graph: Graph;
  readonly providers: ProviderPool;
  readonly functions: ProviderFunctions;
  readonly limiter: Limiter;
  failed = false;
  private readonly log: Diagnostic[] = [];
  private readonly addressesByMessage = new Map<string, Set<string | undefined>>();

  constructor(
    readonly environment: Environment,
    plannedFunctionResults?: ReadonlyMap<string, string>,
  ) {
    this.graph = compileGraph(environment);
    this.providers = new ProviderPool(environment.signal);
    this.functions = new ProviderFunctions(environment.providers, this.providers, plannedFunctionResults);
    this.limiter = new Limiter(environment.parallelism);
  }

  report(diagnostics: readonly Diagnostic[]): void {
    for (const diagnostic of diagnostics) {
      const { severity, summary, detail, subject, address } = diagnostic;
      this.failed ||= severity === "error";
      const message = `${subject?.file.name} ${subject?.start} ${summary} ${detail}`;
      const addresses = this.addressesByMessage.get(message) ?? new Set();
      if (addresses.has(address) || addresses.size >= (severity === "error" ? REPEATS_SHOWN : 1)) continue;
      this.addressesByMessage.set(message, addresses.add(address));
      this.log.push(diagnostic);
    }
  }

  /** Runs the task and ends every provider, however the task ends. */
  async run<T>(task: () => Promise<T>): Promise<{ readonly result: T; readonly diagnostics: readonly Diagnostic[] }> {
    let result: T;
    try {
      result = await task();
    } finally {
      await this.providers.close();
    }
    this.report(this.functions.faults.map((fault) => errorAt(undefined, "Provider function failed", fault)));
    return { result, diagnostics: this.log.toSorted(byPlace) };
  }

  /** Whether the run was canceled. Whoever asks is about to leave work undone, which is then reported. */
  canceled(): boolean {
    if (!this.environment.signal.aborted) return false;
    this.report([errorAt(undefined, "Run canceled", "The run was stopped before all of its work was done.")]);
    return true;
  }
}

/** Nodes finish in no fixed order, but a reader wants the order of the files. */
function byPlace({ subject: a }: Diagnostic, { subject: b }: Diagnostic): number {
  if (!a || !b) return Number(!a) - Number(!b);
  return a.file.name === b.file.name ? a.start - b.start : a.file.name < b.file.name ? -1 : 1;
}
