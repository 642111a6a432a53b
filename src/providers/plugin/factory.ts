import type { Provider, ProviderFactory } from "../provider.js";
import { type LaunchOptions, PluginProcess } from "./process.js";
import { PluginProvider } from "./provider.js";
import type { PluginSchema } from "./schema.js";

export interface PluginOptions extends LaunchOptions {
  readonly schema: PluginSchema;
}

/** Each instance is a process of its own, so that no configuration sees another's credentials. */
export function pluginFactory(options: PluginOptions): ProviderFactory {
  const { schema } = options;
  return {
    schema,
    async start(): Promise<Provider> {
      const plugin = await PluginProcess.launch(options);
      try {
        if (schema.mustBeRequested) await plugin.call("GetProviderSchema", {}, () => undefined);
      } catch (error) {
        await plugin.close();
        throw error;
      }
      return new PluginProvider(plugin, schema);
    },
  };
}
