import { emptyValue, impliedType } from "../../language/expressions/schema-type.js";
import type { Value } from "../../language/values/value.js";
import { encodeValue } from "../../providers/plugin/encode-value.js";
import { type PluginOptions, startPlugin } from "../../providers/plugin/factory.js";
import type { PluginProcess } from "../../providers/plugin/process.js";
import { PluginProvider } from "../../providers/plugin/provider.js";
import { type PluginSchema, readSchema, withOwnConfigSchema } from "../../providers/plugin/schema.js";
import { openSchemaFile } from "../../providers/plugin/schema-bytes.js";
import type { Lease, ProviderFactory, Reply, ValueReply } from "../../providers/provider.js";
import type { RunContext } from "../../providers/run-context.js";
import { sha256 } from "../../sources/cache.js";
import type { PluginFiles, WorkerChannel } from "../protocol.js";

/** The first call makes a plugin build its tables, and the rest have the runner's side of a call compiled. */
const warmingCalls = 200;

/** Undefined if it did not start. The run finds out why by starting its own. */
type Spare = Promise<PluginProcess | undefined>;
type Starter = (options: PluginOptions, isWanted: () => boolean) => Promise<PluginProcess>;

/** The plugin processes of this runner: those started ahead of need, and those on their way out. */
export class Plugins {
  /** Once a lease is open, the order in which providers end matters. */
  hasLeases = false;
  private readonly schemas = new Map<string, PluginSchema>();
  /** By `launchKey`. */
  private readonly spares = new Map<string, Spare>();
  private readonly inUse = new Set<PluginProcess>();
  private readonly exits: Promise<void>[] = [];

  constructor(readonly worker: WorkerChannel) {}

  /** Keeps one warmed process for each of these, and no other. Gives their ids. */
  stock(wanted: readonly PluginFiles[], context: RunContext): Promise<(number | undefined)[]> {
    const spares = this.keepOnly(wanted, context, startWarm);
    return Promise.all(spares.map(async (spare) => (await spare)?.pid));
  }

  /** Starts all that a run needs at once, and ends the spares that are of no use to it. */
  expect(needed: readonly PluginFiles[], context: RunContext): void {
    this.keepOnly(needed, context, startPlugin);
  }

  /** For a provider that was expected. */
  async factory(files: PluginFiles, context: RunContext): Promise<ProviderFactory> {
    const options = this.optionsFor(files, context);
    const schema = await this.schemaInRun(options);
    return { schema, start: async () => new HostedProvider(await this.take(options), schema, this) };
  }

  /** Begins to end the process. `finish` waits for it. */
  retire(plugin: PluginProcess): Promise<void> {
    this.inUse.delete(plugin);
    const exit = plugin.close();
    this.exits.push(exit);
    return exit;
  }

  /** The others are left, so that the run can still close its leases. */
  killBusy(reason: string): void {
    for (const plugin of this.inUse) if (plugin.isBusy) plugin.kill(reason);
  }

  async finish(): Promise<void> {
    for (const key of this.spares.keys()) this.dismiss(key);
    await Promise.all(this.exits);
  }

  private async schemaInRun(options: PluginOptions): Promise<PluginSchema> {
    const { schema } = options;
    const requiresAny = [...schema.config.attributes.values()].some(({ required }) => required);
    const plugin = requiresAny ? await this.spares.get(launchKey(options)) : undefined;
    // A provider that fails here fails again when the engine needs it, with a better diagnostic.
    return plugin ? withOwnConfigSchema(schema, plugin).catch(() => schema) : schema;
  }

  private async take(options: PluginOptions): Promise<PluginProcess> {
    const key = launchKey(options);
    const starting = this.spares.get(key);
    this.spares.delete(key);
    const spare = await starting;
    const plugin = spare?.isRunning ? spare : await startPlugin(options);
    this.inUse.add(plugin);
    return plugin;
  }

  private keepOnly(wanted: readonly PluginFiles[], context: RunContext, start: Starter): Spare[] {
    const launches = new Map(
      wanted.map((files) => this.optionsFor(files, context)).map((options) => [launchKey(options), options]),
    );
    const kept = Array.from(launches, ([key, options]) => {
      const spare = this.spares.get(key) ?? start(options, () => !this.spares.has(key)).catch(() => undefined);
      this.spares.set(key, spare);
      return spare;
    });
    for (const key of this.spares.keys()) if (!launches.has(key)) this.dismiss(key);
    return kept;
  }

  private dismiss(key: string): void {
    const spare = this.spares.get(key);
    this.spares.delete(key);
    if (spare) this.exits.push(spare.then((plugin) => plugin?.close()));
  }

  private optionsFor({ source, executable, schemaFile }: PluginFiles, context: RunContext): PluginOptions {
    const schema = this.schemas.get(schemaFile) ?? readSchema(openSchemaFile(schemaFile));
    this.schemas.set(schemaFile, schema);
    return { address: source, executable, schema, env: context.env, workingDirectory: context.workingDirectory };
  }
}

/** All that a process is given at its start, and cannot be given later. */
function launchKey({ address, executable, workingDirectory, env }: PluginOptions): string {
  return JSON.stringify([address, executable, workingDirectory, env]);
}

async function startWarm(options: PluginOptions, isWanted: () => boolean): Promise<PluginProcess> {
  const plugin = await startPlugin(options);
  const provider = new PluginProvider(plugin, options.schema);
  const [type = ""] = options.schema.resourceTypes("managed");
  const resource = options.schema.resource("managed", type);
  try {
    for (let call = 0; resource && call < warmingCalls && !isWanted(); call++) {
      await provider.validateResourceConfig("managed", type, emptyValue(resource.block));
    }
  } catch {
    await plugin.close();
  }
  return plugin;
}

/** Keeps what is slow and changes no answer out of a run's way. */
class HostedProvider extends PluginProvider {
  constructor(
    plugin: PluginProcess,
    schema: PluginSchema,
    private readonly host: Plugins,
  ) {
    super(plugin, schema);
  }

  override async validateProviderConfig(config: Value): Promise<Reply> {
    const type = impliedType(this.schema.config);
    const bytes = encodeValue(config, type);
    const isEmpty = bytes.equals(encodeValue(emptyValue(this.schema.config), type));
    const question = { source: this.plugin.address, digest: isEmpty ? undefined : sha256(bytes) };
    if ((await this.host.worker.call("validity", question)).known) return { diagnostics: [] };
    const reply = await super.validateProviderConfig(config);
    if (reply.diagnostics.length === 0) await this.host.worker.call("valid", question);
    return reply;
  }

  override openEphemeral(type: string, config: Value): Promise<ValueReply & Lease> {
    this.host.hasLeases = true;
    return super.openEphemeral(type, config);
  }

  override async close(): Promise<void> {
    const mustWait = this.plugin.isBusy || this.host.hasLeases;
    const exit = this.host.retire(this.plugin);
    if (mustWait) await exit;
  }
}
