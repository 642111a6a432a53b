import type { FastifyReply, FastifyRequest } from "fastify";
import type { Metrics } from "../metrics.js";

/** Logs and counts an answered request. Its headers and bodies, which hold the secrets, are never logged. */
export function reportRequest(metrics: Metrics, request: FastifyRequest, reply: FastifyReply): void {
  const { method, url } = request;
  const { statusCode: status, elapsedTime } = reply;
  const level = status < 400 && (method === "GET" || method === "HEAD") ? "debug" : "info";
  const runId = (request.params as { runId?: string } | undefined)?.runId ?? request.auditDetails?.run;
  request.log[level](
    { method, url, status, ms: Math.round(elapsedTime), runId, token: request.token?.name },
    "request",
  );

  const waits =
    (request.query as { wait?: number } | undefined)?.wait || request.headers.accept === "text/event-stream";
  metrics.countRequest(request.routeOptions.schema?.operationId ?? "other", status, waits ? undefined : elapsedTime);
}
