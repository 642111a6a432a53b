import { types } from "../../../language/values/type.js";
import type { RunContext } from "../../run-context.js";
import { allOfType, type Backend, invalidConfig } from "./backend.js";
import { readStateOutputs } from "./state-outputs.js";

export function gcsEnvironmentEndpoint({ env }: RunContext): string | undefined {
  return env.GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT || env.GOOGLE_STORAGE_CUSTOM_ENDPOINT || undefined;
}

export const gcsBackend: Backend = {
  arguments: {
    ...allOfType(
      types.string,
      `bucket prefix credentials access_token impersonate_service_account encryption_key kms_encryption_key
      storage_custom_endpoint universe_domain`,
    ),
    impersonate_service_account_delegates: types.list(types.string),
  },

  check(config) {
    if (config.setting("bucket") === undefined) throw invalidConfig('The "gcs" backend needs a "bucket".');
  },

  unsupportedArguments: ["universe_domain"],

  environmentSettings: (options) => ({ storage_custom_endpoint: gcsEnvironmentEndpoint(options) }),

  // Google's library is slow to load.
  read: async (request) => (await import("./gcs-read.js")).readFromGcs(request, readStateOutputs),
};
