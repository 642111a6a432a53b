import { BUILTIN_PROVIDER } from "../../providers/provider.js";
import { normalizeProviderSource, OPENTOFU_REGISTRY } from "../state/address.js";
import type { Module } from "./configuration.js";

const NAME = /^[\p{L}\p{N}]+(-[\p{L}\p{N}]+)*$/u;
/** A private registry's organizations may have underscores in their names. */
const NAMESPACE = /^[\p{L}\p{N}_]+(-[\p{L}\p{N}_]+)*$/u;
const HOST = /^[\p{L}\p{N}][\p{L}\p{N}.-]*(:\d+)?$/u;

/** The provider that a module means by a local name, whether or not `required_providers` lists it. */
export function providerSource(module: Pick<Module, "requiredProviders">, localName: string): string {
  return module.requiredProviders.get(localName)?.source ?? impliedSource(localName);
}

export function impliedSource(localName: string): string {
  return localName === "terraform" ? BUILTIN_PROVIDER : `${OPENTOFU_REGISTRY}/hashicorp/${localName}`;
}

export function isProviderName(name: string): boolean {
  return NAME.test(name) && name === name.toLowerCase();
}

/** Reads `[[HOST/]NAMESPACE/]TYPE` into its normal form. Gives `undefined` if it is malformed. */
export function parseProviderSource(text: string): string | undefined {
  const [type = "", namespace = "hashicorp", host = OPENTOFU_REGISTRY, extra] = text.split("/").reverse();
  const valid = extra === undefined && HOST.test(host) && NAMESPACE.test(namespace) && NAME.test(type);
  if (!valid || type.toLowerCase().startsWith("terraform-")) return undefined;
  return normalizeProviderSource(`${host.replace(/:443$/, "")}/${namespace}/${type}`);
}
