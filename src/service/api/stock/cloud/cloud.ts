// The `cloud` block and the `remote` backend: the part of the API at "tfe.v2" that the CLIs call.
import type { FastifyRequest } from "fastify";
import Type from "typebox";
import { Refusal } from "../../../refusal.js";
import { checkAccess, needs } from "../../access.js";
import { keepAuditLog } from "../../audit.js";
import type { App, RouteContext } from "../../routes/route.js";
import { Id } from "../../schemas/common.js";
import { loginService } from "../../sign-in/commands.js";
import { configurationRoutes, uploadRoute } from "./configurations.js";
import { speakJsonApi } from "./json-api.js";
import { logRoute, phaseRoutes } from "./phases.js";
import { runPrefix } from "./run-document.js";
import { runRoutes } from "./runs.js";
import { apiRoot, checkSignatures } from "./signed-urls.js";
import { stateRoutes } from "./state.js";
import { submissionRoute } from "./submission.js";
import { variableRoutes } from "./variables.js";
import { workspaceRoutes } from "./workspaces.js";

export function cloudProtocol(app: App, context: RouteContext): void {
  const { services } = context;
  openRoutes(app, context);

  app.register(
    async (api: App) => {
      speakJsonApi(api);
      checkAccess(api, services);
      keepAuditLog(api, services);
      for (const group of [
        workspaceRoutes,
        variableRoutes,
        configurationRoutes,
        submissionRoute,
        runRoutes,
        phaseRoutes,
        stateRoutes,
      ]) {
        group(api, context);
      }
      api.route({
        method: ["GET", "POST", "PUT", "PATCH", "DELETE"],
        url: "/*",
        config: needs("read", "list"),
        schema: { operationId: "cloudUnsupported" },
        handler: refuseRoute,
      });
    },
    { prefix: apiRoot },
  );

  app.register(
    async (signed: App) => {
      speakJsonApi(signed);
      checkSignatures(signed, services);
      keepAuditLog(signed, services);
      logRoute(signed, context);
      signed.register(async (files: App) => uploadRoute(files, context));
    },
    { prefix: `${apiRoot}/signed` },
  );
}

function openRoutes(app: App, { services }: RouteContext): void {
  app.get("/.well-known/terraform.json", { schema: { operationId: "cloudDiscover" } }, () => ({
    "tfe.v2": `${apiRoot}/`,
    // The `remote` backend asks for the first of these, and `terraform_remote_state` for the second.
    "tfe.v2.1": `${apiRoot}/`,
    "state.v2": `${apiRoot}/`,
    ...loginService(services.settings),
  }));

  // The CLI reads only the header here. Were a bad token refused, it would blame the server's version.
  app.get(`${apiRoot}/ping`, { schema: { operationId: "cloudPing" } }, (_request, reply) =>
    reply.code(204).headers({ "tfp-api-version": "2.6", "tfp-appname": "Plinth" }).send(),
  );

  for (const prefix of [runPrefix, ""]) {
    app.get(
      `/app/:organization/:name/runs/${prefix}:runId`,
      { schema: { operationId: "cloudRunLink", params: Type.Object({ runId: Id }) } },
      (request, reply) => reply.redirect(`/#/runs/${request.params.runId}`),
    );
  }
}

/** Not a 404: the CLI would drop its text, or go on without what it asked for. */
function refuseRoute({ method, url }: FastifyRequest): never {
  if (url.startsWith(`${apiRoot}/queries`)) {
    throw new Refusal(
      "unsupported",
      'Plinth does not support "terraform query" under a cloud block. Use "plinth query".',
    );
  }
  throw new Refusal("unsupported", `Plinth does not support ${method} ${url.split("?")[0]}. Its own API is under /v1.`);
}
