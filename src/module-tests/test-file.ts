import type { Condition, PassedProvider, ProviderBlock, Variable } from "../engine/config/configuration.js";
import type { PlanOptions } from "../engine/environment.js";
import type { InstanceAddress, ModuleAddress } from "../engine/state/address.js";
import type { Attribute } from "../language/syntax/ast.js";
import type { Diagnostic } from "../language/syntax/diagnostic.js";
import type { Range } from "../language/syntax/source.js";

export interface TestFile {
  /** Relative to the root module, as in `tests/main.tftest.hcl`. */
  readonly path: string;
  readonly variables: ReadonlyMap<string, Attribute>;
  /** Its `variable` blocks. */
  readonly declarations: ReadonlyMap<string, Variable>;
  /** By `aws` or `aws.alias`. */
  readonly providers: ReadonlyMap<string, TestProvider>;
  readonly overrides: Overrides;
  readonly runs: readonly RunBlock[];
}

export type TestProvider = { readonly kind: "real"; readonly block: ProviderBlock } | MockProviderBlock;

export interface MockProviderBlock {
  readonly kind: "mock";
  readonly block: ProviderBlock;
  /** By mode, then by type. */
  readonly defaults: Readonly<Record<"managed" | "data", ReadonlyMap<string, GivenValues>>>;
  readonly overrides: Overrides;
}

/** What a `mock_resource`, `mock_data` or override block gives. */
export interface GivenValues {
  /** It reads no names, but can call functions. */
  readonly argument: Attribute | undefined;
  /** Its `override_during`, or else that of the mock provider around it. */
  readonly during: "plan" | "apply" | undefined;
}

/** Each by its target's address. */
export interface Overrides {
  readonly resources: ReadonlyMap<string, ResourceOverride>;
  readonly modules: ReadonlyMap<string, ModuleOverride>;
  /** They are errors of the runs that the overrides apply to. */
  readonly problems: readonly Diagnostic[];
}

export interface ResourceOverride extends GivenValues {
  readonly target: InstanceAddress;
  readonly range: Range;
}

export interface ModuleOverride extends GivenValues {
  readonly target: ModuleAddress;
  readonly range: Range;
}

export interface RunBlock {
  readonly name: string;
  readonly command: "plan" | "apply";
  readonly options: Pick<PlanOptions, "mode" | "refresh" | "targets" | "replace">;
  readonly variables: ReadonlyMap<string, Attribute>;
  /** Runs with the same key share a state. Without one, the runs of one module do. */
  readonly stateKey: string | undefined;
  /** Absent when the run is of the root module. */
  readonly module: HelperModule | undefined;
  /** When empty, each of the file's providers stands in for the one of its own name. */
  readonly providers: readonly PassedProvider[];
  readonly overrides: Overrides;
  readonly expectedFailures: readonly ExpectedFailure[];
  readonly asserts: readonly Condition[];
  /** Mistakes that are errors of this run alone. */
  readonly problems: readonly Diagnostic[];
  readonly range: Range;
}

export interface HelperModule {
  readonly source: string;
  readonly version: string | undefined;
  readonly range: Range;
}

export interface ExpectedFailure {
  /** A variable, an output, a check, a resource or one instance, of the run's own module. */
  readonly address: string;
  readonly range: Range;
}
