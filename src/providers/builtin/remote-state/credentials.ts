import { maskedMark, withMarks } from "../../../language/values/marks.js";
import { isMapping, objectValue, type Value } from "../../../language/values/value.js";

// The CLIs give `config` no schema, so they show a backend's password like any other value. Masked views do not.

export const REMOTE_STATE_TYPE = "terraform_remote_state";

/** By name, since `replaces` lets a configuration name any of the CLIs' backends. */
const CREDENTIAL =
  /passw|passphrase|secret|token|credentials|(access|client|customer|encryption|private)_key|^(conn_str|external_id|headers|http_auth|client_certificate)$/;
/** Such as `shared_credentials_files` and `skip_credentials_validation`. */
const ABOUT_A_CREDENTIAL = /^skip_|_(files?|path|suffix)$/;

/** Such as `https://user:password@host/state`, or a signed address with its query. */
const URL_WITH_CREDENTIALS = /^https?:\/\/([^/]*@|.*\?.)/is;

/** For an argument at any depth of `config`. `text` is its value, if that is a string. */
export function isCredential(name: string, text: string | undefined): boolean {
  if (CREDENTIAL.test(name) && !ABOUT_A_CREDENTIAL.test(name)) return true;
  // A proxy needs no scheme.
  if (name.endsWith("_proxy") && text?.includes("@")) return true;
  return text !== undefined && URL_WITH_CREDENTIALS.test(text);
}

/** The `config` of a remote state as an object, with its credentials masked. */
export function maskCredentials(config: Value): Value {
  if (!isMapping(config)) return config;
  return objectValue(
    Array.from(config.entries, ([name, value]) => {
      const secret = value.kind !== "null" && isCredential(name, value.kind === "string" ? value.value : undefined);
      return [name, secret ? withMarks(value, maskedMark) : maskCredentials(value)];
    }),
  );
}
