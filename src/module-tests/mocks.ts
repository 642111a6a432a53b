import { appendTo } from "../engine/collections.js";
import type { Embedder, Environment } from "../engine/environment.js";
import { compileGraph } from "../engine/evaluate/graph.js";
import { configAddress, type InstanceAddress, type ProviderAddress } from "../engine/state/address.js";
import { type Mocking, type MockOptions, MockProvider } from "../providers/mock/provider.js";
import type { Provider, ProviderFactory } from "../providers/provider.js";
import { resourceAt } from "./module-tree.js";
import { nearestOverride } from "./overrides.js";
import type { GivenValues, MockProviderBlock, ResourceOverride } from "./test-file.js";

interface StandIn {
  readonly target: InstanceAddress;
  readonly provider: Provider;
}

/** The mocks of one run: those for whole provider configurations, and those for single resources or instances. */
export class Mocks {
  private readonly providers = new Map<string, Provider>();
  /** By the address of the resource's block. */
  private readonly standIns = new Map<string, StandIn[]>();

  /** `overrides` win over those inside the mock providers that have the same target. */
  constructor(
    environment: Environment,
    blocks: readonly MockProviderBlock[],
    overrides: ReadonlyMap<string, ResourceOverride>,
    mockingOf: (given: GivenValues | undefined) => Mocking,
  ) {
    const { configuration, providers } = environment;
    for (const { block, defaults } of blocks) {
      const factory = providers.get(block.source);
      if (!factory) continue;
      const [managed, data] = [defaults.managed, defaults.data].map(
        (types) => new Map(Array.from(types, ([type, given]) => [type, mockingOf(given)])),
      );
      const [byMode, plain] = [{ managed, data, ephemeral: undefined }, mockingOf(undefined)];
      this.providers.set(
        providerKey(block),
        mockOf(factory, (mode, type) => byMode[mode]?.get(type) ?? plain),
      );
    }
    for (const override of new Map([...ownOverrides(environment, blocks), ...overrides]).values()) {
      const { target } = override;
      const factory = providers.get(resourceAt(configuration, target)?.providerSource ?? "");
      if (!factory) continue;
      const mocking = mockingOf(override);
      appendTo(this.standIns, configAddress(target), { target, provider: mockOf(factory, () => mocking) });
    }
  }

  get embedder(): Embedder {
    return {
      provider: (source, alias) => this.providers.get(providerKey({ source, alias })),
      standIn: (address) => this.standIn(address),
    };
  }

  /** Whether a mock answers for this object, or for this change. */
  serves({ address, provider }: { readonly address: InstanceAddress; readonly provider: ProviderAddress }): boolean {
    if (this.standIn(address)) return true;
    return this.replaces(provider);
  }

  /** Whether a mock stands in for the whole provider configuration. */
  replaces(provider: ProviderAddress): boolean {
    return provider.module.length === 0 && this.providers.has(providerKey(provider));
  }

  private standIn(address: InstanceAddress): Provider | undefined {
    const candidates = this.standIns.get(configAddress(address)) ?? [];
    return nearestOverride(candidates, ({ target }) => [...target.module, target], [...address.module, address])
      ?.provider;
  }
}

function providerKey({ source, alias }: Pick<ProviderAddress, "source" | "alias">): string {
  return `${source} ${alias ?? ""}`;
}

/** `factory` is a shared one, whose instances need no closing until they are configured. */
function mockOf(factory: ProviderFactory, mockingOf: MockOptions["mockingOf"]): Provider {
  return new MockProvider({ schema: factory.schema, unconfigured: () => factory.start(), mockingOf });
}

/** An override inside a mock provider holds only for a resource which that provider serves. */
function ownOverrides(environment: Environment, blocks: readonly MockProviderBlock[]): [string, ResourceOverride][] {
  if (blocks.every(({ overrides }) => overrides.resources.size === 0)) return [];
  const { resources } = compileGraph(environment);
  return blocks.flatMap(({ block, overrides }) =>
    [...overrides.resources].filter(([, { target }]) => {
      const node = resources.get(configAddress(target))?.provider?.node;
      return node !== undefined && !node.namespace.call && providerKey(node) === providerKey(block);
    }),
  );
}
