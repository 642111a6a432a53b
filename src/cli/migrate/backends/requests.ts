// Requests to the backends that have no library.
import { type HttpClient, type HttpRequest, readAll } from "../../../base/http-client.js";
import { HttpError, StatusError } from "../../../base/http-error.js";
import { withRetries } from "../../../base/http-retry.js";
import { CLOUD_RETRIES } from "../../../providers/builtin/remote-state/backend.js";
import { CommandError } from "../../command-error.js";

export interface Answer {
  readonly status: number;
  readonly body: Buffer;
  readonly location: string | undefined;
}

/**
 * Throws CommandError unless the status is a success or one of `expected`. Only a GET is repeated. The message has only
 * the URL's host, since the rest may hold a signature.
 */
export async function exchange(
  http: HttpClient,
  purpose: string,
  request: HttpRequest,
  expected: readonly number[] = [],
): Promise<Answer> {
  const policy = request.method === undefined ? CLOUD_RETRIES : { ...CLOUD_RETRIES, retries: 0 };
  try {
    return await withRetries(policy, undefined, async () => {
      const response = await http.send(request);
      const { status, headers } = response;
      const body = await readAll(response.body);
      if (status >= 300 && !expected.includes(status)) throw new StatusError(response);
      return { status, body, location: headers.location };
    });
  } catch (cause) {
    if (!(cause instanceof HttpError)) throw cause;
    throw new CommandError(`The request to ${request.url.host} to ${purpose} failed: ${cause.message}.`, { cause });
  }
}

/** The server may have sent any shape. */
export function jsonOf<Reply>({ body }: Answer, what: string): Partial<Reply> {
  try {
    return { ...JSON.parse(body.toString()) };
  } catch {
    throw new CommandError(`The reply with ${what} is not JSON.`);
  }
}
