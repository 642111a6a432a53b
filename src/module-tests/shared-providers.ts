import { remember } from "../engine/collections.js";
import type { Provider, ProviderFactory } from "../providers/provider.js";

/**
 * Every plan and apply of a test validates, and would start each plugin for that. Here one unconfigured instance of
 * each serves them all, so a mocked test starts a plugin once, and never configures it.
 */
export class SharedProviders {
  /** Their instances start a process of their own only when they are configured. */
  readonly factories: ReadonlyMap<string, ProviderFactory>;
  private readonly started = new Map<ProviderFactory, Promise<Provider>>();

  constructor(factories: ReadonlyMap<string, ProviderFactory>) {
    this.factories = new Map(
      Array.from(factories, ([source, factory]) => [
        source,
        { schema: factory.schema, start: async () => this.borrow(factory) },
      ]),
    );
  }

  /** The shared instances start again when they are next needed. */
  async close(): Promise<void> {
    const started = [...this.started.values()];
    this.started.clear();
    await Promise.allSettled(started.map(async (provider) => (await provider).close()));
  }

  private borrow(factory: ProviderFactory): Provider {
    let own: Promise<Provider> | undefined;
    const current = (): Promise<Provider> => own ?? remember(this.started, factory, () => factory.start());
    const end = (how: "stop" | "close"): Promise<void> | undefined =>
      own?.then(
        (provider) => provider[how](),
        () => {},
      );
    return {
      async configure(...args) {
        own ??= factory.start();
        return (await own).configure(...args);
      },
      validateProviderConfig: async (...args) => (await current()).validateProviderConfig(...args),
      validateResourceConfig: async (...args) => (await current()).validateResourceConfig(...args),
      upgradeState: async (...args) => (await current()).upgradeState(...args),
      upgradeIdentity: async (...args) => (await current()).upgradeIdentity(...args),
      read: async (...args) => (await current()).read(...args),
      plan: async (...args) => (await current()).plan(...args),
      apply: async (...args) => (await current()).apply(...args),
      import: async (...args) => (await current()).import(...args),
      move: async (...args) => (await current()).move(...args),
      readData: async (...args) => (await current()).readData(...args),
      openEphemeral: async (...args) => (await current()).openEphemeral(...args),
      renewEphemeral: async (...args) => (await current()).renewEphemeral(...args),
      closeEphemeral: async (...args) => (await current()).closeEphemeral(...args),
      callFunction: async (...args) => (await current()).callFunction(...args),
      validateActionConfig: async (...args) => (await current()).validateActionConfig(...args),
      planAction: async (...args) => (await current()).planAction(...args),
      invokeAction: async (...args) => (await current()).invokeAction(...args),
      stop: async () => end("stop"),
      close: async () => end("close"),
    };
  }
}
