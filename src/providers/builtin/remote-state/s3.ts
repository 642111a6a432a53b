import { type Type, types } from "../../../language/values/type.js";
import { environmentEndpoint } from "./aws-endpoint.js";
import { allOfType, type Backend, invalidConfig } from "./backend.js";
import { readStateOutputs } from "./state-outputs.js";

const strings = types.list(types.string);

function object(attributes: Readonly<Record<string, Type>>): Type {
  return types.object(Object.entries(attributes));
}

const UNSUPPORTED: Readonly<Record<string, Type>> = {
  ...allOfType(types.string, "ec2_metadata_service_endpoint ec2_metadata_service_endpoint_mode"),
  ...allOfType(strings, "allowed_account_ids forbidden_account_ids"),
};

export const s3Backend: Backend = {
  arguments: {
    ...UNSUPPORTED,
    ...allOfType(
      types.string,
      `bucket key region workspace_key_prefix access_key secret_key token profile shared_credentials_file
      endpoint sts_endpoint iam_endpoint dynamodb_endpoint dynamodb_table acl kms_key_id sse_customer_key
      role_arn session_name external_id assume_role_policy custom_ca_bundle retry_mode sts_region
      http_proxy https_proxy no_proxy`,
    ),
    ...allOfType(
      types.bool,
      `encrypt use_lockfile use_path_style force_path_style use_fips_endpoint use_dualstack_endpoint insecure
      skip_credentials_validation skip_region_validation skip_requesting_account_id skip_metadata_api_check
      skip_s3_checksum use_legacy_workflow`,
    ),
    ...allOfType(types.number, "max_retries assume_role_duration_seconds"),
    ...allOfType(strings, "shared_credentials_files shared_config_files"),
    ...allOfType(strings, "assume_role_policy_arns assume_role_transitive_tag_keys"),
    ...allOfType(types.map(types.string), "assume_role_tags state_tags lock_tags"),
    endpoints: object(allOfType(types.string, "s3 sts iam sso dynamodb")),
    assume_role: object({
      ...allOfType(types.string, "role_arn session_name external_id duration policy source_identity"),
      ...allOfType(strings, "policy_arns transitive_tag_keys"),
      tags: types.map(types.string),
    }),
    assume_role_with_web_identity: object({
      ...allOfType(types.string, "role_arn session_name duration policy web_identity_token web_identity_token_file"),
      policy_arns: strings,
    }),
  },

  check(config) {
    const missing = ["bucket", "key"].find((name) => config.setting(name) === undefined);
    if (missing !== undefined) throw invalidConfig(`The "s3" backend needs a "${missing}".`);
    const unsupported = Object.keys(UNSUPPORTED).find((name) => config.has(name));
    if (unsupported !== undefined) {
      throw invalidConfig(
        `Plinth does not support "${unsupported}" for the "s3" backend.`,
        "unsupported_backend_argument",
      );
    }
  },

  environmentSettings: ({ env }) => ({ endpoint: environmentEndpoint(env, "s3") }),

  // The AWS SDK takes longer to load than most plans take.
  read: async (request) => (await import("./s3-client.js")).readFromS3(request, readStateOutputs),
};
