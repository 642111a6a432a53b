import type { Limiter } from "../base/limiter.js";
import type { Expression } from "../language/syntax/ast.js";
import type { Diagnostic } from "../language/syntax/diagnostic.js";
import type { Value } from "../language/values/value.js";
import type { Provider, ProviderFactory } from "../providers/provider.js";
import type { Provisioner } from "../providers/provisioner.js";
import type { Configuration } from "./config/configuration.js";
import type { InputValue } from "./config/inputs.js";
import type { StartedProviders } from "./evaluate/started-providers.js";
import type { Observer } from "./observer.js";
import type { DurationLog, Durations } from "./pace/durations.js";
import type { ReadLanes } from "./pace/read-lanes.js";
import type { Findings } from "./plan/findings.js";
import type { Plan, PlanMode, Refresh } from "./plan/plan.js";
import type { InstanceAddress, ModuleAddress } from "./state/address.js";
import type { State } from "./state/state.js";

/** What every pass needs from its caller. */
export interface Environment {
  readonly configuration: Configuration;
  /** By source address: one for each provider that the configuration or the state names. */
  readonly providers: ReadonlyMap<string, ProviderFactory>;
  readonly provisioners: ReadonlyMap<string, Provisioner>;
  /** The root module's directory, absolute. Relative paths start here. */
  readonly workingDirectory: string;
  /** File functions read only below these directories. */
  readonly readableDirectories: readonly string[];
  /** What `~` means in a path. */
  readonly homeDirectory: string;
  /** The value of `terraform.workspace`. */
  readonly workspace: string;
  /** Arguments for root provider configurations, by `aws` or `aws.alias`. The configuration wins over them. */
  readonly providerInputs: ReadonlyMap<string, ReadonlyMap<string, Value>>;
  readonly parallelism: number;
  /** For a trial plan: the limit on operations of the plan that it serves, so that the two keep it together. */
  readonly limiter?: Limiter | undefined;
  /** Lets a plan read more objects at once than `parallelism`. Without it, reads count as any other operation. */
  readonly readLanes?: ReadLanes | undefined;
  /** What operations have taken before, by which an apply chooses among those that are ready. */
  readonly expectedDurations?: Durations | undefined;
  readonly durationLog?: DurationLog | undefined;
  readonly observer: Observer;
  /** On abort nothing new starts, providers are asked to stop, and results in flight are still recorded. */
  readonly signal: AbortSignal;
  /** What earlier plans have found out, and where a plan notes what it does. */
  readonly findings?: Findings | undefined;
  readonly embedder?: Embedder | undefined;
  /** Whether a text holds a secret that only the caller knows of, such as a credential in the environment. */
  readonly holdsSecret?: ((text: string) => boolean) | undefined;
}

/** A caller that takes part in the evaluation, as a stack or a module test does. */
export interface Embedder {
  /** Shared with the other calls of the engine in this run: the limit on operations, and providers that only validate. */
  readonly shared?: { readonly limiter: Limiter; readonly providers: StartedProviders };
  /** Makes `terraform.workspace` an error. */
  readonly refusesWorkspace?: boolean;
  /**
   * Stands in for one of the root module's provider configurations, declared or only named in
   * `configuration_aliases`. The caller has configured it and closes it. "unknown" defers its resources.
   */
  provider?(source: string, alias: string | undefined): Provider | "unknown" | undefined;
  /** What such a provider was configured with. Without it, none of its answers is remembered. */
  configOf?(provider: Provider): Value | undefined;
  /** Serves one resource instance in place of its provider, which is then not configured for its sake. */
  standIn?(address: InstanceAddress): Provider | undefined;
  /** The outputs of a module instance in which nothing is to be evaluated. Those that it leaves out are null. */
  outputsOf?(address: ModuleAddress): ReadonlyMap<string, Value> | undefined;
  /** Called at the end of a plan or an apply, failed or not, unless it ended before anything was evaluated. */
  inspect?(root: RootView): Promise<void>;
}

export interface RootView {
  /** With their marks. One that was not evaluated is unknown. */
  readonly outputs: ReadonlyMap<string, Value>;
  /** Evaluates as in the root module, where `names` add to the root names or hide them. */
  evaluate(expression: Expression, names: ReadonlyMap<string, Value>, diagnostics: Diagnostic[]): Promise<Value>;
}

export interface PlanOptions {
  readonly state: State;
  readonly inputs: ReadonlyMap<string, InputValue>;
  readonly mode: PlanMode;
  readonly refresh: Refresh;
  readonly targets: readonly string[];
  readonly excludes: readonly string[];
  readonly replace: readonly string[];
  /** Addresses of actions to invoke. The mode must be "refresh-only". */
  readonly invoke?: readonly string[] | undefined;
  /** With the destroy mode: drop every object from the state and delete none. */
  readonly forget: boolean;
  /** Import ids by instance address, which count as import blocks for instances that have none. */
  readonly adoptions?: ReadonlyMap<string, string> | undefined;
  /** "allowed" postpones what cannot be planned yet instead of failing; "everything" only previews. */
  readonly deferral?: "allowed" | "everything" | undefined;
}

export interface QueryOptions extends Pick<PlanOptions, "state" | "inputs"> {
  /** Also generate blocks for the objects that the state does not have. */
  readonly generateConfig: boolean;
}

export interface PlanResult {
  /** Absent when there is an error. */
  readonly plan: Plan | undefined;
  readonly diagnostics: readonly Diagnostic[];
}

export interface ApplyOptions {
  readonly plan: Plan;
  /** Read only for ephemeral variables, and for those that the plan did not know in full. */
  readonly inputs: ReadonlyMap<string, InputValue>;
}

export interface ApplyResult {
  readonly state: State;
  readonly diagnostics: readonly Diagnostic[];
}
