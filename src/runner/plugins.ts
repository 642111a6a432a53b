import { remember } from "../engine/collections.js";
import { PluginProcess } from "../providers/plugin/process.js";
import { type PluginSchema, readSchema, withOwnConfigSchema } from "../providers/plugin/schema.js";
import { openSchemaFile } from "../providers/plugin/schema-bytes.js";
import { type PluginOptions, readyPlugin, startPlugin } from "../providers/plugin/start.js";
import type { ProviderFactory } from "../providers/provider.js";
import type { RunContext } from "../providers/run-context.js";
import type { AgentChannel, PluginFiles } from "./calls.js";
import { Crowd, type CrowdLimits } from "./crowd.js";
import { RunnerProvider } from "./runner-provider.js";

export interface PluginContext extends RunContext {
  readonly crowdLimits: CrowdLimits;
}

/** One package of a provider, in this runner's one phase. */
interface Plugin {
  readonly options: PluginOptions;
  /** Its first process, until the engine takes it. If that did not start, the engine finds out why by starting another. */
  first: Promise<PluginProcess | undefined> | undefined;
}

/** The plugin processes of this runner: those that the engine has yet to ask for, those in use, and those on their way out. */
export class Plugins {
  /** Once an ephemeral resource is open, the order in which providers end matters. */
  hasEphemerals = false;
  /** Set by the phase before it starts any. */
  log: ((line: string) => void) | undefined;
  /** By source and executable. */
  private readonly started = new Map<string, Plugin>();
  private readonly inUse = new Set<PluginProcess>();
  private readonly exits: Promise<void>[] = [];

  constructor(readonly agent: AgentChannel) {}

  /** Starts the provider's first process, unless that has been done. It gets no call until `factory`. */
  start({ source, executable, schemaFile }: PluginFiles, { env, workingDirectory }: RunContext): Plugin {
    return remember(this.started, JSON.stringify([source, executable]), () => {
      const launch = { address: source, executable, env, workingDirectory, log: this.log };
      const launching = PluginProcess.launch(launch);
      launching.catch(() => {});
      // A large schema is read while the process starts up.
      const schema = readSchema(openSchemaFile(schemaFile));
      return { options: { ...launch, schema }, first: readyPlugin(launching, schema).catch(() => undefined) };
    });
  }

  async factory(files: PluginFiles, context: PluginContext): Promise<ProviderFactory> {
    const plugin = this.start(files, context);
    const { options } = plugin;
    const schema = await schemaInRun(plugin);
    const crowd = new Crowd(context.crowdLimits);
    const processes = {
      crowd,
      start: async () => this.use(await startPlugin({ ...options, env: { ...(await crowd.admit()), ...options.env } })),
      retire: (process: PluginProcess) => this.retire(process),
    };
    const start = async (): Promise<RunnerProvider> => {
      const first = await takeFirst(plugin);
      return new RunnerProvider(first?.isRunning ? this.use(first) : await processes.start(), schema, processes, this);
    };
    return { schema, start };
  }

  /** The others are left, so that the run can still close its ephemeral resources. */
  killBusy(reason: string): void {
    for (const plugin of this.inUse) if (plugin.isBusy) plugin.kill(reason);
  }

  async finish(): Promise<void> {
    const unused = Array.from(this.started.values(), async (plugin) =>
      (await takeFirst(plugin))?.kill("it was not needed"),
    );
    await Promise.all([...unused, ...this.exits]);
  }

  /** Begins to end the process. `finish` waits for it. */
  private retire(plugin: PluginProcess): Promise<void> {
    this.inUse.delete(plugin);
    const exit = plugin.close();
    this.exits.push(exit);
    return exit;
  }

  private use(plugin: PluginProcess): PluginProcess {
    this.inUse.add(plugin);
    return plugin;
  }
}

function takeFirst(plugin: Plugin): Plugin["first"] {
  const { first } = plugin;
  plugin.first = undefined;
  return first;
}

async function schemaInRun({ options: { schema }, first }: Plugin): Promise<PluginSchema> {
  const requiresAny = [...schema.config.attributes.values()].some(({ required }) => required);
  const plugin = requiresAny ? await first : undefined;
  // A provider that fails here fails again when the engine needs it, with a better diagnostic.
  return plugin ? withOwnConfigSchema(schema, plugin).catch(() => schema) : schema;
}
