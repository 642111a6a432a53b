// What the reference CLIs, the service and the bare engine have in common: each takes steps.
import type { DiagnosticDocument } from "../../src/language/syntax/diagnostic-document.js";
import type { Files } from "../support/temporary.js";

export type Phase = "plan" | "apply";

/** docs/testing.md describes each option. */
export interface StepOptions {
  readonly variables?: Readonly<Record<string, unknown>>;
  readonly env?: Readonly<Record<string, string>>;
  readonly mode?: "normal" | "destroy" | "refresh-only";
  readonly targets?: readonly string[];
  readonly excludes?: readonly string[];
  readonly replace?: readonly string[];
  readonly invoke?: readonly string[];
  readonly refresh?: boolean;
  readonly directory?: string;
  readonly deployment?: string;
  readonly validate?: boolean;
  readonly apply?: boolean;
  readonly remove?: readonly string[];
  readonly state?: string;
  readonly fails?: Phase;
  readonly message?: string;
  readonly order?: readonly (readonly string[])[];
  readonly absent?: readonly string[];
  readonly ignore?: readonly string[];
  readonly dependencies?: boolean;
}

/** One plan and its apply. */
export interface Step {
  readonly files: Files;
  readonly options: StepOptions;
}

export interface StepResult {
  readonly failed?: Phase;
  readonly diagnostics?: readonly DiagnosticDocument[];
  readonly plan?: PlanJson;
  readonly state?: StateJson;
  readonly stateText?: string;
  readonly events?: readonly StepEvent[];
  readonly graph?: ExecutionGraph;
}

/** For each node, those that it waits for. Operations are named as `tofu graph` names them. */
export type ExecutionGraph = Readonly<Record<string, readonly string[]>>;

/** Keeps the state from one step to the next, and nothing else. */
export interface Workspace {
  step(step: Step): Promise<StepResult>;
}

export interface StepEvent {
  readonly type: string;
  readonly address?: string | undefined;
  readonly action?: string | undefined;
}

export interface ChangeJson {
  readonly actions: readonly string[];
  readonly before?: unknown;
  readonly after?: unknown;
  readonly after_unknown?: unknown;
  readonly after_sensitive?: unknown;
  readonly replace_paths?: readonly (readonly unknown[])[];
  readonly importing?: { readonly id?: string };
}

export interface ResourceChangeJson {
  readonly address: string;
  readonly mode: string;
  readonly deposed?: string;
  readonly previous_address?: string;
  readonly action_reason?: string;
  readonly change: ChangeJson;
}

export interface PlanJson {
  readonly resource_changes?: readonly ResourceChangeJson[];
  readonly resource_drift?: readonly ResourceChangeJson[];
  readonly output_changes?: Readonly<Record<string, ChangeJson>>;
  readonly action_invocations?: readonly {
    readonly address: string;
    readonly config_values: unknown;
    readonly config_sensitive: unknown;
    readonly config_unknown: unknown;
    readonly lifecycle_action_trigger?: object;
  }[];
  readonly prior_state?: unknown;
  readonly complete?: boolean;
  readonly checks?: readonly {
    readonly instances?: readonly { readonly address: { readonly to_display: string }; readonly status: string }[];
  }[];
}

export interface InstanceJson {
  readonly index_key?: string | number;
  readonly deposed?: string;
  readonly provider?: string;
  readonly status?: string;
  readonly attributes?: Readonly<Record<string, unknown>>;
  readonly sensitive_attributes?: readonly (readonly { readonly value: string | { readonly value: unknown } }[])[];
  readonly dependencies?: readonly string[];
  readonly create_before_destroy?: boolean;
}

export interface StateJson {
  readonly resources?: readonly {
    readonly module?: string;
    readonly mode: string;
    readonly type: string;
    readonly name: string;
    readonly provider?: string;
    readonly instances: readonly InstanceJson[];
  }[];
  readonly outputs?: Readonly<
    Record<string, { readonly value: unknown; readonly type: unknown; readonly sensitive?: boolean }>
  >;
}

/** JSON.parse that keeps every digit of a number too long for a double, as `{"$number": digits}`. */
export function parseExactJson<T>(text: string): T {
  const tokens = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.]*(?:[eE][+-]?\d+)?/g;
  return JSON.parse(
    text.replace(tokens, (token) => (token[0] !== '"' && token.length > 15 ? `{"$number":"${token}"}` : token)),
  );
}

/** The state file that a step starts from, if it names one. */
export function importedState({ files, options }: Step): string | undefined {
  if (options.state === undefined) return undefined;
  const content = files[options.state];
  if (content === undefined) throw new Error(`The case has no file ${options.state}.`);
  return Buffer.from(content).toString();
}
