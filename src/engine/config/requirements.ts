import type { Range } from "../../language/syntax/source.js";
import { remember } from "../collections.js";
import type { Configuration, VersionRequirement } from "./configuration.js";

export interface ProviderRequirement {
  /** Its first entry in `required_providers`, or else its first use. */
  readonly range: Range;
  /** One version must meet them all. */
  readonly constraints: readonly VersionRequirement[];
}

/** Every provider that any module requires, configures or uses, by source. The built-in one is among them if used. */
export function providerRequirements({ modules: nodes }: Configuration): Map<string, ProviderRequirement> {
  const requirements = new Map<string, { range: Range; constraints: VersionRequirement[] }>();
  const require = (source: string, range: Range, version?: VersionRequirement): void => {
    const { constraints } = remember(requirements, source, () => ({ range, constraints: [] }));
    if (version) constraints.push(version);
  };
  const modules = new Set(nodes.map(({ module }) => module));
  for (const module of modules) {
    for (const { source, range, version } of module.requiredProviders.values()) require(source, range, version);
  }
  for (const module of modules) {
    for (const { source, range, version } of module.providers.values()) require(source, range, version);
    for (const { providerSource, range } of module.resources.values()) require(providerSource, range);
    for (const { providerSource, range } of module.lists?.values() ?? []) require(providerSource, range);
    for (const { providerSource, range } of module.actions.values()) require(providerSource, range);
  }
  return requirements;
}

/** One version of each provider serves a root module and the helpers of its tests. */
export function requirementsOfAll(configurations: readonly Configuration[]): Map<string, ProviderRequirement> {
  const all = new Map<string, ProviderRequirement>();
  for (const configuration of configurations) {
    for (const [source, { range, constraints }] of providerRequirements(configuration)) {
      const earlier = all.get(source);
      all.set(source, {
        range: earlier?.range ?? range,
        constraints: [...(earlier?.constraints ?? []), ...constraints],
      });
    }
  }
  return all;
}
