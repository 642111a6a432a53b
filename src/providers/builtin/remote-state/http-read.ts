import { basicAuthorization, HttpClient, type HttpResponse } from "../../../base/http-client.js";
import { HttpError, StatusError } from "../../../base/http-error.js";
import { type RetryPolicy, withRetries } from "../../../base/http-retry.js";
import { type BackendRequest, proxiesOf, unreadableState } from "./backend.js";
import { readAddress, setting } from "./http-settings.js";
import type { StateReader } from "./state-outputs.js";

const MOST_REDIRECTS = 10;

/** A client certificate is a credential too, so other origins are asked through a client that has none. */
interface Clients {
  readonly own: HttpClient;
  readonly others: HttpClient;
}

export async function readOverHttp<Result>(
  request: BackendRequest,
  read: StateReader<Result>,
): Promise<Result | undefined> {
  const clients = openClients(request);
  try {
    return await withRetries(retryPolicy(request), request.signal, async () => {
      const response = await getWithRedirects(request, clients);
      if (response.status === 200) return read(response.body);
      response.discard();
      if (response.status === 204 || response.status === 404) return undefined;
      throw new StatusError(response);
    });
  } catch (error) {
    if (error instanceof StatusError) throw unreadableState(`The server answered with HTTP status ${error.status}.`);
    throw error instanceof HttpError ? unreadableState(`The request failed: ${error.message}.`) : error;
  } finally {
    await Promise.all([clients.own.close(), clients.others.close()]);
  }
}

export function openClients({ config, options }: BackendRequest): Clients {
  const proxies = proxiesOf(options.env);
  const trust = {
    ca: setting(config, options, "client_ca_certificate_pem"),
    rejectUnauthorized: config.bool("skip_cert_verification") !== true,
  };
  const cert = setting(config, options, "client_certificate_pem");
  const key = setting(config, options, "client_private_key_pem");
  return {
    own: new HttpClient({ proxies, tls: { ...trust, cert, key } }),
    others: new HttpClient({ proxies, tls: trust }),
  };
}

function retryPolicy({ config, options }: BackendRequest): RetryPolicy {
  const count = (name: string, fallback: number): number =>
    config.integer(name) ?? (Number(setting(config, options, name) ?? fallback) || 0);
  return {
    retries: count("retry_max", 2),
    firstWaitMs: count("retry_wait_min", 1) * 1000,
    longestWaitMs: count("retry_wait_max", 30) * 1000,
  };
}

export function credentialHeaders({ config, options }: BackendRequest): Record<string, string> {
  const username = setting(config, options, "username");
  const password = setting(config, options, "password") ?? "";
  return {
    ...(username !== undefined && { authorization: basicAuthorization(username, password) }),
    ...Object.fromEntries(config.stringEntries("headers").map(([name, value]) => [name.toLowerCase(), value])),
  };
}

async function getWithRedirects(request: BackendRequest, clients: Clients): Promise<HttpResponse> {
  const { config, options, signal } = request;
  const address = readAddress(config, options);
  const headers = credentialHeaders(request);
  let url = address;
  for (let redirects = 0; redirects <= MOST_REDIRECTS; redirects++) {
    const response = await (url.origin === address.origin
      ? clients.own.send({ url, headers, signal })
      : clients.others.send({ url, signal }));
    const { location } = response.headers;
    if (location === undefined || Math.floor(response.status / 100) !== 3) return response;
    response.discard();
    url = new URL(location, url);
  }
  throw unreadableState(`The server redirected more than ${MOST_REDIRECTS} times.`);
}
