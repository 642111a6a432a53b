import { messageOf } from "../base/thrown.js";
import type { Value } from "../language/values/value.js";
import type { PluginProcess } from "../providers/plugin/process.js";
import { PluginProvider } from "../providers/plugin/provider.js";
import type { PluginSchema } from "../providers/plugin/schema.js";
import { type EphemeralTerms, ProviderGone, type Reply, type ValueReply } from "../providers/provider.js";
import type { Crowd, Member } from "./crowd.js";

/** Starts and ends the processes of one provider. */
export interface Processes {
  readonly crowd: Crowd;
  start(): Promise<PluginProcess>;
  /** Resolves once it has exited. May be called again. */
  retire(plugin: PluginProcess): Promise<void>;
}

type ConfigureOptions = Parameters<PluginProvider["configure"]>[1];

/**
 * A provider whose process its `Crowd` may end between two calls. The engine does not notice: the next call starts
 * another process and gives it the same configuration. That is safe because each call carries all that the provider
 * needs to know of its object. An ephemeral resource may live in the process, so one that opens any is never suspended.
 */
export class SuspendableProvider extends PluginProvider implements Member {
  private configured: { readonly config: Value; readonly options: ConfigureOptions } | undefined;
  private calls = 0;
  private opensEphemerals = false;
  private isEnding = false;
  private isSuspended = false;
  private resuming: Promise<void> | undefined;

  constructor(
    plugin: PluginProcess,
    schema: PluginSchema,
    private readonly processes: Processes,
  ) {
    super(plugin, schema);
  }

  get isIdle(): boolean {
    // A process that has crashed is not replaced: what it was doing is unknown.
    return this.calls === 0 && !this.opensEphemerals && !this.isEnding && this.plugin.isRunning;
  }

  suspend(): Promise<void> {
    this.isSuspended = true;
    this.processes.crowd.left(this);
    return this.processes.retire(this.plugin);
  }

  override async configure(config: Value, options: ConfigureOptions): Promise<Reply> {
    const reply = await super.configure(config, options);
    if (!firstError(reply)) {
      this.configured = { config, options };
      this.processes.crowd.used(this);
    }
    return reply;
  }

  override openEphemeral(type: string, config: Value): Promise<ValueReply & EphemeralTerms> {
    this.opensEphemerals = true;
    return super.openEphemeral(type, config);
  }

  override stop(): Promise<void> {
    this.isEnding = true;
    return super.stop();
  }

  override close(): Promise<void> {
    this.isEnding = true;
    this.processes.crowd.left(this);
    return this.processes.retire(this.plugin);
  }

  protected override async send<T>(request: (plugin: PluginProcess) => Promise<T>): Promise<T> {
    this.calls++;
    try {
      if (this.isSuspended) {
        this.resuming ??= this.resume();
        await this.resuming;
      }
      return await super.send(request);
    } finally {
      this.calls--;
      if (this.configured && !this.isSuspended && !this.isEnding) this.processes.crowd.used(this);
    }
  }

  /** Throws ProviderGone, since the call that waits for it has then done nothing. */
  private async resume(): Promise<void> {
    const { address } = this.plugin;
    try {
      // The old process may hold a lock or a port until it has exited.
      await this.processes.retire(this.plugin);
      this.refuseIfEnding();
      this.plugin = await this.processes.start();
      this.refuseIfEnding();
      const fresh = new PluginProvider(this.plugin, this.schema);
      const { config, options } = this.configured as NonNullable<typeof this.configured>;
      const error =
        firstError(await fresh.validateProviderConfig(config)) ?? firstError(await fresh.configure(config, options));
      if (error) throw new Error(error);
      this.refuseIfEnding();
    } catch (error) {
      await this.processes.retire(this.plugin);
      const cause = "was closed while idle, to stay within PLINTH_RUN_MEMORY_MB, and did not start again";
      throw new ProviderGone(`Provider ${address} ${cause}: ${messageOf(error)}`, { cause: error });
    }
    this.isSuspended = false;
    this.resuming = undefined;
  }

  private refuseIfEnding(): void {
    if (this.isEnding) throw new Error("the run is ending.");
  }
}

function firstError({ diagnostics }: Reply): string | undefined {
  const error = diagnostics.find(({ severity }) => severity === "error");
  return error && [error.summary, error.detail].filter((text) => text !== "").join(": ");
}
