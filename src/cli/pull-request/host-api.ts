// Requests to a code host's REST API, with the job's token.
import type { IncomingHttpHeaders } from "node:http";
import { HttpClient, readAll } from "../../base/http-client.js";
import { HttpError } from "../../base/http-error.js";
import { readProxies } from "../../base/proxies.js";
import { readRetryAfter } from "../../base/retry-after.js";
import { readText, type Variables } from "../../base/setting-reader.js";
import { CommandError } from "../command-error.js";

interface Failure {
  /** Absent if there was no reply. */
  readonly status?: number;
  /** Set if the request may pass later: how long the host asks to be left alone, or 0 if it does not say. */
  readonly retryInMs?: number | undefined;
}

export class HostError extends CommandError {
  readonly status: number | undefined;
  readonly retryInMs: number | undefined;

  constructor(message: string, { status, retryInMs }: Failure = {}) {
    super(message);
    this.status = status;
    this.retryInMs = retryInMs;
  }

  /** The token is missing, wrong or too weak. The hosts hide with a 404 what a token may not see. */
  get isDenial(): boolean {
    return this.retryInMs === undefined && [401, 403, 404].includes(this.status ?? 0);
  }
}

export interface HostApiOptions {
  readonly name: string;
  /** Where the paths start, such as `https://api.github.com`. */
  readonly url: URL;
  /** The first of these that is set has the token. */
  readonly tokenVariables: readonly string[];
  readonly headers?: Readonly<Record<string, string>>;
}

export interface HostReply<Body> {
  readonly body: Body;
  readonly headers: IncomingHttpHeaders;
}

const TIME_LIMIT_MS = 60_000;
/** What GitHub asks for when a limit names no time. GitLab's limits are by the minute too. */
const USUAL_LIMIT_MS = 60_000;
const MOST_PAGES = 200;

/** The token goes to `url` alone: no redirect is followed, and no address is taken from a reply. */
export class HostApi {
  private readonly http: HttpClient;
  private readonly token: string | undefined;

  constructor(
    private readonly options: HostApiOptions,
    env: Variables,
  ) {
    this.http = new HttpClient({ proxies: readProxies(env) });
    const variable = ["PLINTH_COMMENT_TOKEN", ...options.tokenVariables].find((name) => readText(env, name));
    this.token = variable && readText(env, variable);
    if (this.token !== undefined && !/^[!-~]+$/.test(this.token)) {
      throw new CommandError(`${variable} must be printable ASCII without spaces.`);
    }
  }

  async get<Body>(path: string): Promise<Body> {
    return (await this.send<Body>("GET", path)).body;
  }

  /** Every page of a list. `path` has a query. */
  async list<Item>(path: string): Promise<Item[]> {
    const items: Item[] = [];
    for (let page = 1; page <= MOST_PAGES; page++) {
      const { body, headers } = await this.send<Item[]>("GET", `${path}&page=${page}`);
      items.push(...body);
      if (!headers["x-next-page"] && !/rel="next"/.test(String(headers.link))) return items;
    }
    throw new HostError(`${this.options.name} has more than ${MOST_PAGES} pages of ${path}.`);
  }

  async send<Body>(method: string, path: string, json?: object): Promise<HostReply<Body>> {
    const { name, tokenVariables } = this.options;
    if (this.token === undefined) throw new HostError(`${tokenVariables[0]} is not set.`, { status: 401 });
    const url = new URL(`${this.options.url.href.replace(/\/+$/, "")}/${path}`);
    const request = `${method} ${url.origin}${url.pathname}`;
    const { status, headers, text } = await this.exchange(method, url, json).catch((error: unknown) => {
      if (!(error instanceof HttpError || error instanceof DOMException)) throw error;
      const retryInMs = error instanceof HttpError && error.kind === "refused" ? undefined : 0;
      throw new HostError(`${name} did not answer ${request}: ${error.message}.`, { retryInMs });
    });
    const body = parsed(text);
    if (status === 204 || (status < 300 && body !== undefined)) return { body: body as Body, headers };
    // A proxy's page of errors may quote the request.
    const reason = status < 300 ? "the reply is not JSON" : reasonIn(body).replaceAll(this.token, "(the token)");
    const retryInMs = rateLimitWait(status, headers, reason) ?? (isPassing(status) ? 0 : undefined);
    const message = `${name} answered ${request} with status ${status}${reason && ` (${reason.slice(0, 300)})`}.`;
    throw new HostError(message, { status, retryInMs });
  }

  private async exchange(
    method: string,
    url: URL,
    json: object | undefined,
  ): Promise<{ status: number; headers: IncomingHttpHeaders; text: string }> {
    const { status, headers, body } = await this.http.send({
      url,
      method,
      headers: {
        accept: "application/json",
        authorization: `Bearer ${this.token}`,
        ...(json && { "content-type": "application/json" }),
        ...this.options.headers,
      },
      body: json && JSON.stringify(json),
      signal: AbortSignal.timeout(TIME_LIMIT_MS),
    });
    return { status, headers, text: (await readAll(body)).toString() };
  }
}

/** Undefined unless the reply is a rate limit's. GitHub sends those with status 403 too. */
function rateLimitWait(status: number, headers: IncomingHttpHeaders, reason: string): number | undefined {
  const asked = readRetryAfter(String(headers["retry-after"] ?? ""));
  if (asked !== undefined && [403, 429, 503].includes(status)) return asked;
  if (status !== 403 && status !== 429) return undefined;
  return untilReset(headers) ?? (status === 429 || /rate limit/i.test(reason) ? USUAL_LIMIT_MS : undefined);
}

/** The milliseconds until a quota that is used up is renewed, by the host's own clock. */
export function untilReset(headers: IncomingHttpHeaders): number | undefined {
  const prefix = ["x-ratelimit", "ratelimit"].find((each) => headers[`${each}-remaining`] === "0");
  if (prefix === undefined) return undefined;
  const wait = Number(headers[`${prefix}-reset`]) * 1000 - (Date.parse(headers.date ?? "") || Date.now());
  return Number.isNaN(wait) ? USUAL_LIMIT_MS : Math.max(wait, 0);
}

/** GitLab answers 409 while another status of the commit is being set. */
function isPassing(status: number): boolean {
  return status === 408 || status === 409 || (status >= 500 && status !== 501);
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function reasonIn(body: unknown): string {
  const { message, error } = (body ?? {}) as { message?: unknown; error?: unknown };
  const reason = message ?? error ?? "";
  return (typeof reason === "string" ? reason : JSON.stringify(reason)).replace(/\s+/g, " ");
}
