import { types } from "../../../language/values/type.js";
import { DEFAULT_WORKSPACE } from "../../backends/kinds.js";
import { allOfType, type Backend, invalidConfig } from "./backend.js";
import { readAddress } from "./http-settings.js";
import { readStateOutputs } from "./state-outputs.js";

export const httpBackend: Backend = {
  arguments: {
    ...allOfType(
      types.string,
      `address update_method lock_address lock_method unlock_address unlock_method username password
      client_ca_certificate_pem client_certificate_pem client_private_key_pem`,
    ),
    ...allOfType(types.number, "retry_max retry_wait_min retry_wait_max"),
    skip_cert_verification: types.bool,
    headers: types.map(types.string),
  },

  check: readAddress,

  environmentSettings: ({ env }) => ({ address: env.TF_HTTP_ADDRESS }),

  async read(request) {
    if (request.workspace !== DEFAULT_WORKSPACE) throw invalidConfig('The "http" backend has no workspaces.');
    // Few runs need the HTTP client, and it is slow to load.
    return (await import("./http-read.js")).readOverHttp(request, readStateOutputs);
  },
};
