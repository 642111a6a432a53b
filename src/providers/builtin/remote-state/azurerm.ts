import { types } from "../../../language/values/type.js";
import { allOfType, type Backend, invalidConfig } from "./backend.js";
import { readStateOutputs } from "./state-outputs.js";

const UNSUPPORTED = {
  ...allOfType(
    types.string,
    `endpoint msi_endpoint client_certificate client_certificate_path client_certificate_password
    oidc_request_url oidc_request_token ado_pipeline_service_connection_id ado_service_connection_id
    customer_provided_key`,
  ),
  ...allOfType(types.bool, "use_msi use_cli use_aks_workload_identity lookup_blob_endpoint"),
};

export const azurermBackend: Backend = {
  arguments: {
    ...UNSUPPORTED,
    ...allOfType(
      types.string,
      `storage_account_name container_name key environment metadata_host access_key sas_token
      resource_group_name subscription_id tenant_id client_id client_id_file_path client_secret
      client_secret_file_path oidc_token oidc_token_file_path encryption_scope`,
    ),
    ...allOfType(types.bool, "snapshot use_oidc use_azuread_auth"),
    timeout_seconds: types.number,
  },

  check(config) {
    const missing = ["storage_account_name", "container_name", "key"].find((name) => !config.setting(name));
    if (missing !== undefined) throw invalidConfig(`The "azurerm" backend needs a "${missing}".`);
    // It becomes part of a host name.
    if (!/^[a-z\d]{3,24}$/.test(config.string("storage_account_name") ?? "")) {
      throw invalidConfig('"storage_account_name" must be 3 to 24 lower-case letters and digits.');
    }
  },

  unsupportedArguments: Object.keys(UNSUPPORTED),

  // Azure's libraries are slow to load.
  read: async (request) => (await import("./azure-read.js")).readFromAzure(request, readStateOutputs),
};
