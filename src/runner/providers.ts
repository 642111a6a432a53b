import { messageOf } from "../base/thrown.js";
import { remember } from "../engine/collections.js";
import type { Encryption } from "../engine/config/encryption.js";
import type { ProviderRequirement } from "../engine/config/requirements.js";
import type { State } from "../engine/state/state.js";
import { diagnosticCodeOf } from "../language/syntax/coded-error.js";
import { type Diagnostic, errorAt } from "../language/syntax/diagnostic.js";
import type { Range } from "../language/syntax/source.js";
import type { Value } from "../language/values/value.js";
import type { PinnedProvider } from "../protocol/saved-plan.js";
import { builtinProvider } from "../providers/builtin/provider.js";
import { BUILTIN_PROVIDER, type ProviderFactory } from "../providers/provider.js";
import type { InstalledProvider, ProviderPin, ProviderWish } from "../sources/providers/installer.js";
import type { PluginFiles } from "./calls.js";
import { addStrings, shortestDeclaredSecret } from "./inputs.js";
import type { PluginContext, Plugins } from "./plugins.js";
import type { Redactor } from "./redactor.js";
import { workspaceReads } from "./workspace-reads.js";

/** Where providers and provisioners run. */
export interface Surroundings {
  readonly workingDirectory: string;
  readonly readableDirectories: readonly string[];
  readonly env: Readonly<Record<string, string>>;
}

export interface Need {
  readonly wish: ProviderWish;
  /** Its requirement or first use. A provider that only the state names has neither. */
  readonly range: Range | undefined;
}

export interface Providers {
  readonly factories: ReadonlyMap<string, ProviderFactory>;
  readonly pins: readonly PinnedProvider[];
}

/** The plugins that the configuration or the state names. */
export function providerNeeds(
  required: ReadonlyMap<string, ProviderRequirement>,
  state: State,
  pinOf: (source: string) => ProviderPin | undefined,
): Need[] {
  const sources = new Set(required.keys());
  for (const object of state.objects.values()) sources.add(object.provider.source);
  sources.delete(BUILTIN_PROVIDER);
  return Array.from(sources, (source) => {
    const requirement = required.get(source);
    const constraints = [...new Set(requirement?.constraints.map(({ text }) => text))];
    return { wish: { source, constraints, pin: pinOf(source) }, range: requirement?.range };
  });
}

/**
 * Gets the providers of one phase from the agent, and starts each as soon as the phase is sure to need it.
 *
 * A large provider takes longer to start than all else that comes before the engine. But a process has the run's
 * environment, and so its credentials, from its first instruction. So nothing is started on a guess, such as that the
 * run will use what the workspace's last run did: its author may just have removed that provider, or left that version.
 *
 *     a plan     starts those that the configuration requires once that has loaded, while the state is on its way
 *     an apply   starts those same packages first of all, while the state, the plan and the configuration load
 *
 * A provider that only the state names waits for the state.
 */
export class ProviderSupply {
  /** By source. */
  private readonly started = new Map<string, Promise<InstalledProvider & PluginFiles>>();

  constructor(
    private readonly plugins: Plugins,
    readonly surroundings: Surroundings & PluginContext,
  ) {}

  /** Resolves once each has a process, or cannot be had. That process may take a while yet to answer. */
  start(wishes: readonly ProviderWish[]): Promise<PromiseSettledResult<InstalledProvider & PluginFiles>[]> {
    const startOne = async (wish: ProviderWish): Promise<InstalledProvider & PluginFiles> => {
      const found = await this.plugins.agent.call("provider", wish);
      this.plugins.start(found, this.surroundings);
      return found;
    };
    return Promise.allSettled(wishes.map((wish) => remember(this.started, wish.source, () => startOne(wish))));
  }

  /** One that cannot be had is left out, with a diagnostic. */
  async obtain(
    needs: readonly Need[],
    redactor: Redactor,
    diagnostics: Diagnostic[],
    stateKeys?: Encryption,
  ): Promise<Providers> {
    const { plugins, surroundings } = this;
    const conceal = (secret: Value, kind: "credential" | "output"): void =>
      addStrings(redactor, secret, kind === "output" ? shortestDeclaredSecret : 0);
    for (const passphrase of stateKeys?.passphrases ?? []) redactor.add(passphrase);
    const builtin = builtinProvider({ ...surroundings, ...workspaceReads(plugins.agent), stateKeys, conceal });
    const factories = new Map([[BUILTIN_PROVIDER, builtin]]);
    const pins: PinnedProvider[] = [];
    const replies = await this.start(needs.map(({ wish }) => wish));
    for (const [index, { wish, range }] of needs.entries()) {
      const { source } = wish;
      const reply = replies[index];
      if (reply?.status === "fulfilled") {
        const { version, checksum, host } = reply.value;
        factories.set(source, await plugins.factory(reply.value, surroundings));
        pins.push({ source, version, checksum, host, isRequired: range !== undefined });
      } else {
        const subject = range ? `The provider ${source}` : `The provider ${source}, which objects in the state need,`;
        diagnostics.push(
          errorAt(
            range,
            diagnosticCodeOf(reply?.reason, "source_unavailable"),
            "Provider not available",
            `${subject} cannot be installed. ${messageOf(reply?.reason)}`,
          ),
        );
      }
    }
    return { factories, pins };
  }
}
