import { loadConfiguration } from "../../../src/engine/config/load.js";
import { apply, plan, query } from "../../../src/engine/engine.js";
import type { Environment, PlanOptions } from "../../../src/engine/environment.js";
import type { EngineEvent, JournalEntry } from "../../../src/engine/observer.js";
import { decodePlan, encodePlan } from "../../../src/engine/plan/codec.js";
import type { Plan } from "../../../src/engine/plan/plan.js";
import { formatInstance } from "../../../src/engine/state/address.js";
import { applyEdits } from "../../../src/engine/state/edits.js";
import { emptyState, type State, type StoredObject } from "../../../src/engine/state/state.js";
import { type Diagnostic, hasErrors } from "../../../src/language/syntax/diagnostic.js";
import { builtinProvider } from "../../../src/providers/builtin/provider.js";
import { BUILTIN_PROVIDER, type ProviderFactory } from "../../../src/providers/provider.js";
import { builtinProvisioners } from "../../../src/providers/provisioners/table.js";
import { present } from "../../providers/support.js";
import type { RememberingPlanner } from "../../support/plan-comparison.js";
import { temporaryDirectory } from "../../support/temporary.js";

export interface RunOptions
  extends Partial<Pick<PlanOptions, "mode" | "refresh" | "deferral" | "targets" | "excludes" | "replace" | "invoke">> {
  /** More files, such as modules. */
  readonly files?: Readonly<Record<string, string>>;
  /** Plans with what its earlier plans have found out, given this as the providers' environment. */
  readonly planner?: RememberingPlanner;
  readonly env?: Record<string, string>;
  readonly planOnly?: boolean;
  readonly generateConfig?: boolean;
  readonly query?: boolean;
  readonly signal?: AbortSignal;
  readonly environment?: Partial<Environment> | undefined;
  readonly providerInputs?: Environment["providerInputs"];
  /** Changes the plan before it is saved, as a faulty agent might. */
  readonly alter?: (plan: Plan) => Plan;
  /** Each entry of the journal is durable once this resolves. */
  readonly commit?: () => Promise<void>;
}

export interface Outcome {
  readonly failed: "plan" | "apply" | undefined;
  /** All diagnostics, as text. */
  readonly messages: string;
  readonly plan: Plan | undefined;
  /** What the plan was made with, and from. */
  readonly environment: Environment;
  readonly stored: State;
  /** By address, without the no-ops. */
  readonly actions: Readonly<Record<string, string>>;
  /** The addresses of the intents that have no result. */
  readonly inDoubt: readonly string[];
  readonly events: readonly EngineEvent[];
}

/** Runs of one module on the engine. As in a service, the state is what the journal says. */
export class Project {
  state: State = emptyState;

  constructor(private readonly providers: ReadonlyMap<string, ProviderFactory> = new Map()) {}

  /** Plans and, if that succeeds, applies. */
  async run(source: string, { mode = "normal", refresh = true, ...options }: RunOptions = {}): Promise<Outcome> {
    const root = temporaryDirectory({ ...options.files, "main.tf": source });
    const { configuration, inputs, diagnostics } = await loadConfiguration({
      root,
      directory: ".",
      query: options.query,
      generateConfig: options.generateConfig,
      workspace: "default",
      inputs: { env: new Map(), varFiles: [], workspaceVariables: new Map(), variables: new Map() },
      resolveModule: () => Promise.reject(new Error("There are no remote modules here.")),
    });
    if (configuration === undefined || hasErrors(diagnostics)) throw new Error(textOf(diagnostics));
    const events: EngineEvent[] = [];
    const journal: JournalEntry[] = [];
    const context = { env: { PATH: process.env.PATH ?? "" }, workingDirectory: root, readableDirectories: [root] };
    const environment: Environment = {
      ...context,
      configuration,
      providers: new Map([[BUILTIN_PROVIDER, builtinProvider(context)], ...this.providers]),
      provisioners: builtinProvisioners(context),
      homeDirectory: root,
      workspace: "default",
      providerInputs: options.providerInputs ?? new Map(),
      parallelism: 10,
      observer: {
        event: (event) => events.push(event),
        record: async (entry) => {
          journal.push(entry);
          await options.commit?.();
        },
      },
      signal: options.signal ?? new AbortController().signal,
      ...options.environment,
    };
    const selection = {
      targets: options.targets ?? [],
      excludes: options.excludes ?? [],
      replace: options.replace ?? [],
      invoke: options.invoke,
      forget: false,
      deferral: options.deferral,
    };
    const asked = { state: this.state, inputs, mode, refresh, ...selection };
    const planned = options.query
      ? await query(environment, { ...asked, generateConfig: options.generateConfig ?? false })
      : await (options.planner?.plan(environment, asked, options.env) ?? plan(environment, asked));
    const saved = planned.plan && decodePlan(encodePlan(options.alter?.(planned.plan) ?? planned.plan));
    const applied = saved && !options.planOnly ? await apply(environment, { plan: saved, inputs }) : undefined;
    this.state = applyEdits(
      this.state,
      journal.flatMap((entry) => (entry.kind === "intent" ? [] : entry.edits)),
    );
    const answered = new Set(journal.flatMap((entry) => (entry.kind === "result" ? [entry.operation] : [])));
    const changes = saved?.changes.filter(({ action }) => action !== "no-op") ?? [];
    const applyFailure = applied && hasErrors(applied.diagnostics) ? "apply" : undefined;
    return {
      failed: saved === undefined ? "plan" : applyFailure,
      messages: textOf([...planned.diagnostics, ...(applied?.diagnostics ?? [])]),
      plan: saved,
      environment,
      stored: asked.state,
      actions: Object.fromEntries(changes.map(({ address, action }) => [formatInstance(address), action])),
      inDoubt: journal.flatMap((entry) =>
        entry.kind === "intent" && !answered.has(entry.operation) ? [entry.address] : [],
      ),
      events,
    };
  }

  /** As `run`, for one that must succeed. */
  async apply(source: string, options?: RunOptions): Promise<Outcome> {
    const outcome = await this.run(source, options);
    if (outcome.failed) throw new Error(`The ${outcome.failed} failed:\n${outcome.messages}`);
    return outcome;
  }

  /** The state's keys, with " (tainted)" after those that are. */
  objects(): string[] {
    return Array.from(this.state.objects, ([key, { tainted }]) => (tainted ? `${key} (tainted)` : key)).sort();
  }

  object(key: string): StoredObject {
    return present(this.state.objects.get(key));
  }

  attributes(key: string): Record<string, unknown> {
    return JSON.parse(present(this.object(key).attributes.json));
  }

  rewrite(key: string, changes: Partial<StoredObject>): void {
    this.state = applyEdits(this.state, [{ kind: "put", object: { ...this.object(key), ...changes } }]);
  }
}

function textOf(diagnostics: readonly Diagnostic[]): string {
  return diagnostics.map(({ address = "", summary, detail }) => `${address} ${summary}: ${detail}`).join("\n");
}
