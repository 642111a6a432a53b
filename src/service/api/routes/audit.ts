import { Refusal } from "../../refusal.js";
import { endOfApply } from "../../runs/rules/audit.js";
import { listAudit } from "../../store/audit.js";
import { needs } from "../access.js";
import { AuditEntry, AuditQuery } from "../schemas/audit.js";
import { PageOf } from "../schemas/common.js";
import type { App, RouteContext } from "./route.js";

export function auditRoutes(app: App, { services: { store }, operations }: RouteContext): void {
  app.get(
    "/audit",
    {
      config: needs("admin", "service"),
      schema: {
        tags: ["access"],
        operationId: "listAuditEntries",
        summary: "Read the audit log, newest first",
        querystring: AuditQuery,
        response: { 200: PageOf(AuditEntry) },
      },
    },
    ({ query }) => {
      const { workspace, principal, action: operation } = query;
      if (operation !== undefined) requireKnown(operation, [...operations, endOfApply]);
      const [since, until] = [query.since, query.until].map((text) => (text === undefined ? text : new Date(text)));
      return listAudit(store, { workspace, principal, operation, since, until }, query);
    },
  );
}

/** An empty list for a misspelt action would tell an auditor that it never happened. */
function requireKnown(action: string, known: readonly string[]): void {
  if (known.includes(action)) return;
  const similar = known.filter((name) => name.toLowerCase().includes(action.toLowerCase()));
  const hint = similar.length > 0 ? `These are: ${similar.join(", ")}.` : "Actions have names such as applyRun.";
  throw new Refusal("invalid_request", `"${action}" is not an action of the audit log. ${hint}`);
}
