import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Services } from "../services.js";
import { type AuditRecord, appendAudit } from "../store/audit.js";
import { getRun } from "../store/runs.js";
import { reveals } from "./access.js";

declare module "fastify" {
  interface FastifyRequest {
    /** What a handler adds to the audit entry. */
    auditDetails: AuditRecord["details"] | undefined;
  }
}

/** Records every change and every reading of secrets, and each refusal of one to a known token. */
export function keepAuditLog(app: FastifyInstance, services: Services): void {
  const writing = new Set<Promise<void>>();
  app.decorateRequest("auditDetails");

  // As the reply is sent, since one that the client abandons half-way has still had its effect.
  app.addHook("onSend", (request, reply, payload, done) => {
    const status = reply.statusCode;
    if ((status < 300 || status === 403) && isAudited(request)) {
      const write = record(services, request, status)
        .catch((error: unknown) => request.log.error({ err: error }, "could not write the audit entry"))
        .finally(() => writing.delete(write));
      writing.add(write);
    }
    done(null, payload);
  });
  app.addHook("onClose", () => Promise.all(writing));
}

function isAudited(request: FastifyRequest): boolean {
  const reads = request.method === "GET" || request.method === "HEAD";
  return !reads || reveals(request) || request.routeOptions.config.access?.action === "secrets";
}

async function record({ store }: Services, request: FastifyRequest, status: number): Promise<void> {
  const { config, schema } = request.routeOptions;
  const { name, runId } = request.params as { name?: string; runId?: string };
  const ofRun = runId === undefined ? undefined : await getRun(store, runId).catch(() => undefined);
  await appendAudit(store, config.access?.on === "workspace" ? name?.replaceAll("\0", "") : ofRun?.workspace, {
    tokenId: request.token.id,
    tokenName: request.token.name,
    operation: schema?.operationId ?? "",
    method: request.method,
    url: request.url,
    status,
    requestId: request.id,
    details: request.auditDetails ?? {},
  });
}
