import { STATUS_CODES } from "node:http";
import type { FastifyError, FastifyReply, FastifyRequest } from "fastify";
import { StateError } from "../../engine/state/state.js";
import { ArchiveError } from "../../sources/bundles/archive.js";
import { InvalidField, Refusal, refusalStatuses } from "../refusal.js";
import { isDiskFull, isOutage } from "../store/outage.js";
import { TooManyRequests } from "./rate-limit.js";
import type { Problem } from "./schemas/common.js";

/** The one place where errors become replies. The text of an unexpected one goes only to the log. */
export function sendProblem(error: Error, request: FastifyRequest, reply: FastifyReply): void {
  const problem = startProblem(error, request, reply);
  reply.type("application/problem+json").send(JSON.stringify(problem));
}

/** Sets the status and the headers, and gives what the body has to say. */
export function startProblem(error: Error, request: FastifyRequest, reply: FastifyReply): Problem {
  const refusal = toRefusal(error, request);
  const status = refusalStatuses[refusal.code];
  if (status >= 500) request.log.error({ err: error }, "request failed");
  if (status === 401) reply.header("www-authenticate", "Bearer");
  if (status === 429 || status === 503) {
    reply.header("retry-after", refusal instanceof TooManyRequests ? refusal.retryAfterSeconds : 1);
  }
  // The rest of the body is read and dropped. A client whose upload is cut off sees a broken pipe, and not this reply.
  if (refusal.code === "request_timeout") reply.header("connection", "close");
  else reply.removeHeader("connection");
  request.raw.unpipe().resume();
  reply.removeHeader("etag").code(status);
  return {
    type: "about:blank",
    title: STATUS_CODES[status] ?? "",
    status,
    code: refusal.code,
    detail: refusal.message,
    ...(refusal.reason !== undefined && { reason: refusal.reason }),
    ...(refusal instanceof InvalidField && { field: refusal.field }),
    requestId: request.id,
  };
}

function toRefusal(error: Error, request: FastifyRequest): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof ArchiveError) return new Refusal(error.code, error.message);
  if (error instanceof StateError) {
    return new Refusal(request.method === "PUT" ? "invalid_state" : "invalid_address", error.message);
  }
  const { code, statusCode = 500 } = error as FastifyError;
  // Fastify reads only the agents' messages and the requests for a token, whose limits are no settings.
  if (code === "FST_ERR_CTP_BODY_TOO_LARGE") {
    const kilobytes = request.routeOptions.bodyLimit / 1024;
    const limit = kilobytes < 1024 ? `${kilobytes} KB` : `${kilobytes / 1024} MB`;
    return new Refusal("request_too_large", `The message is larger than the limit of ${limit}.`);
  }
  if (code === "FST_ERR_CTP_INVALID_MEDIA_TYPE") {
    return new Refusal("unsupported_media_type", 'Send this body as JSON, with "Content-Type: application/json".');
  }
  if (statusCode < 500) return new Refusal("invalid_request", `${error.message}.`);
  // The only rows that vanish under a request are those of a workspace or a variable set.
  if (code === "23503") return new Refusal("workspace_not_found", "What this request refers to has just been deleted.");
  if (isDiskFull(error)) return new Refusal("unavailable", "The database's disk is full. Try again once it has room.");
  if (isOutage(error)) return new Refusal("unavailable", "The database cannot be reached. Try again shortly.");
  return new Refusal("internal_error", `The request failed. The service's log has the cause under ${request.id}.`);
}
