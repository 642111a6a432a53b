import type { ProviderFactory } from "../provider.js";
import { type LaunchOptions, PluginProcess } from "./process.js";
import { PluginProvider } from "./provider.js";
import type { PluginSchema } from "./schema.js";

export interface PluginOptions extends LaunchOptions {
  readonly schema: PluginSchema;
}

/** Each instance is a process of its own, so that no configuration sees another's credentials. */
export function pluginFactory(options: PluginOptions): ProviderFactory {
  const { schema } = options;
  return { schema, start: async () => new PluginProvider(await startPlugin(options), schema) };
}

/** A process that is ready for any call. Throws ProviderFailure. */
export async function startPlugin(options: PluginOptions): Promise<PluginProcess> {
  const plugin = await PluginProcess.launch(options);
  try {
    if (options.schema.mustBeRequested) await plugin.call("GetProviderSchema", {}, () => undefined);
  } catch (error) {
    await plugin.close();
    throw error;
  }
  return plugin;
}
