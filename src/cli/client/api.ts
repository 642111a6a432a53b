import { setTimeout as sleep } from "node:timers/promises";
import { CommandError } from "../command-error.js";
import type { Connection } from "./connection.js";

const RETRY_SECONDS = 60;
const PASSING_STATUSES = [429, 502, 503, 504];

export interface ApiRequest {
  readonly method?: "GET" | "POST";
  /** Sent as JSON, unless it is a form. */
  readonly body?: object;
  readonly headers?: Readonly<Record<string, string>>;
}

/** The service refused the request. */
export class ApiError extends CommandError {
  constructor(
    message: string,
    readonly status: number,
    readonly code: string | undefined,
  ) {
    super(message);
  }
}

/** Requests are repeated while the service is away, so each must be safe to repeat. */
export class Api {
  private reached = false;

  constructor(private readonly connection: Connection) {}

  async json<Reply>(path: string, request: ApiRequest = {}): Promise<Reply> {
    const text = await this.text(path, request);
    try {
      return JSON.parse(text);
    } catch (cause) {
      throw new CommandError(`${this.connection.url} did not answer with JSON. Check PLINTH_URL.`, { cause });
    }
  }

  async text(path: string, request: ApiRequest = {}): Promise<string> {
    const deadline = Date.now() + RETRY_SECONDS * 1000;
    for (let pause = 100; ; pause = Math.min(pause * 2, 2000)) {
      try {
        return await this.send(path, request);
      } catch (error) {
        if (!this.mayPass(error) || Date.now() > deadline) throw this.explain(error);
      }
      await sleep(pause);
    }
  }

  private async send(path: string, { method = "GET", body, headers }: ApiRequest): Promise<string> {
    const isJson = body !== undefined && !(body instanceof FormData);
    const response = await fetch(this.connection.url + path, {
      method,
      headers: {
        authorization: `Bearer ${this.connection.token}`,
        ...(isJson && { "content-type": "application/json" }),
        ...headers,
      },
      body: isJson ? JSON.stringify(body) : (body as FormData | undefined),
    });
    this.reached = true;
    const text = await response.text();
    if (response.ok) return text;
    const isProblem = response.headers.get("content-type")?.startsWith("application/problem+json");
    const { detail, code } = isProblem ? JSON.parse(text) : { detail: undefined, code: undefined };
    throw new ApiError(detail ?? `${this.connection.url} answered ${response.status}.`, response.status, code);
  }

  /** A service that was never reached is more likely a wrong URL than an outage. */
  private mayPass(error: unknown): boolean {
    if (error instanceof ApiError) return PASSING_STATUSES.includes(error.status);
    return this.reached || ["ECONNRESET", "EPIPE", "UND_ERR_SOCKET"].includes(causeOf(error).code ?? "");
  }

  private explain(error: unknown): Error {
    if (error instanceof ApiError) return error;
    const { message, code } = causeOf(error);
    const remedy = "Start it with `plinth serve`, or set PLINTH_URL.";
    return new CommandError(`Cannot reach Plinth at ${this.connection.url} (${message || code}). ${remedy}`, {
      cause: error,
    });
  }
}

function causeOf(error: unknown): NodeJS.ErrnoException {
  return ((error as Error).cause ?? error) as NodeJS.ErrnoException;
}
