import type { Problem } from "./schema.js";

/** The service refused the request, or something in front of it did. */
export class ApiError extends Error {
  override readonly name = "ApiError";
  /** Undefined if the reply was not Plinth's. */
  readonly code: Problem["code"] | undefined;
  /** Words for a person in a browser, where the message names a route, a field or a setting. */
  readonly reason: string | undefined;
  /** The field or parameter that does not fit its schema, such as `workspaces.0`. */
  readonly field: string | undefined;
  readonly requestId: string | undefined;

  constructor(
    message: string,
    readonly status: number,
    problem?: Problem,
    /** How long the reply's `Retry-After` asks to wait. */
    readonly retryAfterMs?: number,
  ) {
    super(message);
    this.code = problem?.code;
    this.reason = problem?.reason;
    this.field = problem?.field;
    this.requestId = problem?.requestId;
  }
}

/** No whole reply came. A request that changes something may have been carried out all the same. */
export class ConnectionError extends Error {
  override readonly name = "ConnectionError";
  /** The system's name for the failure, such as `ECONNREFUSED`. Browsers do not tell. */
  readonly code: string | undefined;

  constructor(url: string, cause: unknown) {
    const { message, code } = ((cause as Error).cause ?? cause) as Error & { code?: string };
    super(`Cannot reach Plinth at ${url} (${message || code}).`, { cause });
    this.code = code;
  }
}
