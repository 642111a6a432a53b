// The library's own lookup, `GoogleAuth`, would read this process's environment and ask the machine for its account.
// So the kind of credentials is chosen here, from the run's arguments and environment alone.
import {
  type AuthClient,
  gaxios,
  IdentityPoolClient,
  type IdentityPoolClientOptions,
  Impersonated,
  JWT,
  type JWTInput,
  OAuth2Client,
  UserRefreshClient,
} from "google-auth-library";
import type { HttpClient } from "../../../base/http-client.js";
import { messageOf } from "../../../base/thrown.js";
import { localPath } from "../../run-context.js";
import {
  type BackendRequest,
  envSetting,
  invalidConfig,
  readFileOrText,
  SILENCE_LIMIT_MS,
  unreadableState,
} from "./backend.js";

type CredentialsFile = JWTInput & IdentityPoolClientOptions & { readonly token_uri?: string };

const IMPERSONATION_SCOPE = "https://www.googleapis.com/auth/cloud-platform";
const USUAL_TOKEN_URL = "https://oauth2.googleapis.com/token";

/** The headers that authorize a request to Cloud Storage. Throws Refusal. */
export async function googleHeaders(
  request: BackendRequest,
  http: HttpClient,
  access: "read_only" | "read_write" = "read_only",
): Promise<Record<string, string>> {
  const { config } = request;
  const scope = `https://www.googleapis.com/auth/devstorage.${access}`;
  const targetPrincipal =
    config.setting("impersonate_service_account") ??
    envSetting(request, "GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT");
  const sourceClient = await baseClient(request, http, targetPrincipal ? IMPERSONATION_SCOPE : scope);
  const delegates = (config.strings("impersonate_service_account_delegates") ?? []).map((account) =>
    account.includes("/") ? account : `projects/-/serviceAccounts/${account}`,
  );
  const client = targetPrincipal
    ? new Impersonated({ sourceClient, targetPrincipal, delegates, targetScopes: [scope] })
    : sourceClient;
  try {
    return Object.fromEntries(await client.getRequestHeaders());
  } catch (error) {
    throw unreadableState(`Google gave no token for the credentials: ${messageOf(error).split("\n")[0]}`);
  }
}

async function baseClient(request: BackendRequest, http: HttpClient, scope: string): Promise<AuthClient> {
  const token = request.config.setting("access_token") ?? envSetting(request, "GOOGLE_OAUTH_ACCESS_TOKEN");
  if (token !== undefined) {
    return new OAuth2Client({ credentials: { access_token: token }, transporter: transporterOf(request, http) });
  }
  const file = await readCredentials(request);
  const transporter = transporterOf(request, http, file.token_uri);
  switch (file.type) {
    case "service_account": {
      const client = new JWT({ scopes: [scope], transporter });
      client.fromJSON(file);
      return client;
    }
    case "authorized_user": {
      const client = new UserRefreshClient({ transporter });
      client.fromJSON(file);
      return client;
    }
    case "external_account":
      return new FederatedClient({ ...file, credential_source: tokenSource(file, request), transporter });
    default:
      throw invalidConfig(
        'Plinth supports only Google credentials of the types "service_account", "authorized_user" and "external_account".',
        "unsupported_backend_argument",
      );
  }
}

async function readCredentials(request: BackendRequest): Promise<CredentialsFile> {
  const given =
    request.config.setting("credentials") ??
    envSetting(request, "GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS", "GOOGLE_APPLICATION_CREDENTIALS");
  if (given === undefined) {
    throw unreadableState(
      "There are no Google credentials. Give them in the backend's configuration or the run's env, or give the workspace an identity. The machine's own account is not used.",
    );
  }
  const text = await readFileOrText(given, request);
  try {
    return { ...JSON.parse(text) };
  } catch {
    // The parser's message would quote the key.
    throw invalidConfig("The Google credentials are neither JSON nor the path of a JSON file.");
  }
}

/** The other sources start a program, or take the machine's identity. */
function tokenSource(
  { credential_source: source = {} }: CredentialsFile,
  { options }: BackendRequest,
): NonNullable<CredentialsFile["credential_source"]> {
  const other = ["executable", "environment_id", "certificate"].find((name) => name in source);
  if (other !== undefined) {
    throw invalidConfig(`Plinth does not support "${other}" in a "credential_source".`, "unsupported_backend_argument");
  }
  return source.file === undefined ? source : { ...source, file: localPath(source.file, options) };
}

/** The library does not hand its transporter on to the client that exchanges the token. */
class FederatedClient extends IdentityPoolClient {
  constructor(options: IdentityPoolClientOptions) {
    super(options);
    Object.assign(this.stsCredential, { transporter: this.transporter });
  }
}

/** The library ignores a key's `token_uri`, which the CLIs obey. */
function transporterOf({ signal }: BackendRequest, http: HttpClient, tokenUrl = USUAL_TOKEN_URL): gaxios.Gaxios {
  return new gaxios.Gaxios({
    // Our client chooses the proxy.
    noProxy: [/^/],
    signal,
    timeout: SILENCE_LIMIT_MS,
    fetchImplementation: (url, init) =>
      http.fetch(String(url) === USUAL_TOKEN_URL ? tokenUrl : url, { ...init, redirect: "error" }),
  });
}
