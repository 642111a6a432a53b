import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import type { TypeBoxTypeProvider } from "@fastify/type-provider-typebox";
import { type FastifyBaseLogger, type FastifyInstance, type FastifyRequest, fastify, LogController } from "fastify";
import { Refusal } from "../refusal.js";
import type { Services } from "../services.js";
import { checkAccess } from "./access.js";
import { addAgentProtocol } from "./agents/routes.js";
import { keepAuditLog } from "./audit.js";
import { acceptJson } from "./bodies.js";
import { addBodyReader } from "./body-reader.js";
import { allowOrigins } from "./cors.js";
import { paceReplies } from "./large-replies.js";
import { addDocumentation } from "./openapi.js";
import { sendProblem } from "./problems.js";
import { addReplyHeaders } from "./replies.js";
import { reportRequest } from "./request-report.js";
import { headerTimeout, refuseConnection, watchBody } from "./request-timeout.js";
import { auditRoutes } from "./routes/audit.js";
import { changesetRoutes } from "./routes/changesets.js";
import { checkRoutes } from "./routes/checks.js";
import { consoleRoutes } from "./routes/console.js";
import { dashboardRoutes } from "./routes/dashboard.js";
import { deploymentRoutes } from "./routes/deployments.js";
import { doubtRoutes } from "./routes/doubts.js";
import { driftRoutes } from "./routes/drift.js";
import { eventRoutes } from "./routes/events.js";
import { healthRoutes } from "./routes/health.js";
import { issuerRoutes, signingKeyRoutes } from "./routes/identity.js";
import { loginRoutes } from "./routes/logins.js";
import { objectRoutes } from "./routes/objects.js";
import { peopleRoutes } from "./routes/people.js";
import { poolRoutes } from "./routes/pools.js";
import type { RouteContext } from "./routes/route.js";
import { ruleRoutes } from "./routes/rules.js";
import { decisionRoutes } from "./routes/run-decisions.js";
import { runToolRoutes } from "./routes/run-tools.js";
import { runRoutes } from "./routes/runs.js";
import { stateChangeRoutes } from "./routes/state-changes.js";
import { stateReadRoutes } from "./routes/state-reads.js";
import { submissionRoutes } from "./routes/submission.js";
import { metricsRoutes, systemRoutes } from "./routes/system.js";
import { teamRoutes } from "./routes/teams.js";
import { testRoutes } from "./routes/tests.js";
import { tokenExchangeRoute } from "./routes/token-exchange.js";
import { tokenRoutes } from "./routes/tokens.js";
import { trustRoutes } from "./routes/trusts.js";
import { variableRoutes } from "./routes/variables.js";
import { webhookRoutes } from "./routes/webhooks.js";
import { workspaceRoutes } from "./routes/workspaces.js";
import { Strict } from "./schemas/common.js";
import { addSignIn } from "./sign-in/routes.js";
import { noteSourceAddresses } from "./source-address.js";
import { guardStateChanges } from "./state-change-guard.js";
import { addStockProtocols } from "./stock/stock.js";
import { addTaskResults } from "./task-results.js";
import { compileValidator } from "./validation.js";

const routeGroups = [
  workspaceRoutes,
  variableRoutes,
  submissionRoutes,
  runRoutes,
  runToolRoutes,
  changesetRoutes,
  checkRoutes,
  consoleRoutes,
  decisionRoutes,
  eventRoutes,
  testRoutes,
  stateReadRoutes,
  objectRoutes,
  stateChangeRoutes,
  doubtRoutes,
  deploymentRoutes,
  driftRoutes,
  webhookRoutes,
  poolRoutes,
  ruleRoutes,
  tokenRoutes,
  teamRoutes,
  peopleRoutes,
  loginRoutes,
  trustRoutes,
  auditRoutes,
  signingKeyRoutes,
  systemRoutes,
];

/** Until it listens, the app uses only the settings and the log of `services`. */
export async function buildApp(services: Services): Promise<FastifyInstance> {
  const { requestTimeoutSeconds, trustedProxies } = services.settings;
  const app = fastify({
    loggerInstance: services.log as FastifyBaseLogger,
    logController: new LogController({ disableRequestLogging: true }),
    genReqId: () => randomUUID(),
    routerOptions: { maxParamLength: 2000 },
    trustProxy: trustedProxies.length > 0 && [...trustedProxies],
    return503OnClosing: false,
    http: headerTimeout(requestTimeoutSeconds),
    clientErrorHandler: (error, socket) => refuseConnection(error, socket, requestTimeoutSeconds),
    frameworkErrors: (error, request, reply) => {
      watchBody(request.raw, reply.raw, requestTimeoutSeconds);
      sendProblem(error, request, reply);
    },
  });
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const operations = new Set<string>();
  app.addHook("onRoute", ({ schema }) => {
    if (schema?.operationId !== undefined) operations.add(schema.operationId);
  });
  const context: RouteContext = { services, stopping: stopping.signal, operations };

  noteSourceAddresses(app);
  paceReplies(app, services);
  app.setValidatorCompiler(compileValidator);
  app.setErrorHandler(sendProblem);
  app.setNotFoundHandler(routeNotFound);
  app.addHook("onRequest", (request, reply, done) => {
    watchBody(request.raw, reply.raw, requestTimeoutSeconds);
    done();
  });
  guardStateChanges(app, services);
  addBodyReader(app, services);
  acceptJson(app);
  app.addHook("preClose", async () => stopping.abort());
  app.addHook("onResponse", (request, reply, done) => {
    reportRequest(services.metrics, request, reply);
    // A connection that is kept alive after its wait has ended would hold up the stop.
    if (stopping.signal.aborted) request.raw.socket.end();
    done();
  });

  await allowOrigins(app, services.settings);
  await addDocumentation(app);
  for (const group of [healthRoutes, metricsRoutes, issuerRoutes, dashboardRoutes]) {
    group(app.withTypeProvider<TypeBoxTypeProvider>(), context);
  }
  await addSignIn(app, context);
  await addStockProtocols(app, context);
  await addAgentProtocol(app, context);
  await addTaskResults(app, context);
  await app.register(
    async (open) => {
      addConventions(open);
      tokenExchangeRoute(open.withTypeProvider<TypeBoxTypeProvider>(), context);
    },
    { prefix: "/v1" },
  );
  await app.register(
    async (v1) => {
      addConventions(v1);
      checkAccess(v1, services);
      keepAuditLog(v1, services);
      for (const group of routeGroups) {
        await v1.register(async (scope) => group(scope.withTypeProvider<TypeBoxTypeProvider>(), context));
      }
    },
    { prefix: "/v1" },
  );
  return app;
}

function addConventions(v1: FastifyInstance): void {
  v1.addHook("onRoute", (route) => {
    route.schema = { querystring: Strict({}), ...route.schema };
  });
  addReplyHeaders(v1);
}

function routeNotFound(request: FastifyRequest): never {
  const path = request.url.split("?")[0];
  throw new Refusal("route_not_found", `There is no route ${request.method} ${path}. /docs lists the routes.`);
}
