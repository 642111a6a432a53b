import type { ResourceMode } from "../../providers/provider.js";

/** `undefined` for a block with neither `count` nor `for_each`. */
export type InstanceKey = string | number | undefined;

export interface ModuleStep {
  readonly name: string;
  readonly key?: InstanceKey;
}

/** Empty for the root module. */
export type ModuleAddress = readonly ModuleStep[];

export interface ResourceAddress {
  readonly module: ModuleAddress;
  readonly mode: ResourceMode;
  readonly type: string;
  readonly name: string;
}

export interface InstanceAddress extends ResourceAddress {
  readonly key?: InstanceKey;
}

/** One instance of a provider configuration. */
export interface ProviderAddress {
  /** The module that declares the configuration, as call names. */
  readonly module: readonly string[];
  /** As in `registry.opentofu.org/hashicorp/aws`. */
  readonly source: string;
  readonly alias?: string | undefined;
  readonly key?: string | undefined;
}
