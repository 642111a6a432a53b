import type { FastifyReply, FastifyRequest } from "fastify";
import Type from "typebox";
import { authorize } from "../../access/can.js";
import { evaluate, type Question } from "../../runs/origins/evaluations.js";
import { explainChange } from "../../runs/origins/why.js";
import { getBriefRun } from "../../store/runs.js";
import { needs } from "../access.js";
import { auditOf } from "../audit.js";
import { waitSignal } from "../replies.js";
import { Reveal, Strict, WorkspaceParams } from "../schemas/common.js";
import { RunParams } from "../schemas/runs.js";
import { Chain, WhyQuestion } from "../schemas/why.js";
import type { App, RouteContext } from "./route.js";

const Evaluated = Type.Unsafe<unknown>(
  Type.Object(
    {
      value: Type.Unknown({ description: "Null wherever it is hidden or unknown." }),
      type: Type.Unknown({ description: 'As in a state, such as `["list", "string"]`.' }),
      sensitive: Type.Boolean({ description: "Some of it is, or comes from what is." }),
      known: Type.Boolean({ description: "False if a part is hidden, or is known only after an apply." }),
      text: Type.String({ description: "As `tofu console` prints it." }),
    },
    { title: "Evaluated", description: "The expression's value." },
  ),
);

const schema = {
  tags: ["console"],
  description: "It needs `read` and `plan`. Without `secrets`, nothing that comes from a sensitive value is shown.",
  querystring: Strict({ reveal: Reveal }),
  body: Strict({ expression: Type.String({ minLength: 1, maxLength: 65_536 }) }),
  response: { 200: Evaluated },
};

export function consoleRoutes(app: App, { services, stopping }: RouteContext): void {
  async function answer(
    request: FastifyRequest,
    reply: FastifyReply,
    workspace: string,
    asked: Omit<Question, "principal">,
  ): Promise<FastifyReply> {
    const { principal } = request;
    authorize(principal, "read", workspace);
    const json = await evaluate(services, { ...asked, principal }, waitSignal(reply, stopping), auditOf(request, 200));
    // As text, so that numbers keep all their digits.
    return reply.type("application/json").send(json);
  }

  app.post(
    "/workspaces/:name/evaluate",
    {
      config: needs("plan", "workspace"),
      schema: {
        ...schema,
        operationId: "evaluateInState",
        summary: "Evaluate an expression against the state",
        params: WorkspaceParams,
      },
    },
    (request, reply) => {
      const { params, body, query } = request;
      return answer(request, reply, params.name, { ...body, ...query, subject: { workspace: params.name } });
    },
  );

  app.post(
    "/runs/:runId/evaluate",
    {
      config: needs("plan", "run"),
      schema: {
        ...schema,
        operationId: "evaluateInPlan",
        summary: "Evaluate an expression against a saved plan",
        params: RunParams,
      },
    },
    async (request, reply) => {
      const { id, workspace } = await getBriefRun(services.store, request.params.runId);
      return answer(request, reply, workspace, { ...request.body, ...request.query, subject: { runId: id } });
    },
  );

  app.post(
    "/runs/:runId/why",
    {
      config: needs("plan", "run"),
      schema: {
        ...schema,
        operationId: "explainChange",
        summary: "Follow a planned change or value back to its causes",
        params: RunParams,
        body: WhyQuestion,
        response: { 200: Chain },
      },
    },
    async (request, reply) => {
      const { principal, params, body, query } = request;
      const { id, workspace } = await getBriefRun(services.store, params.runId);
      authorize(principal, "read", workspace);
      const question = { ...body, ...query, principal, runId: id };
      return explainChange(services, question, waitSignal(reply, stopping), auditOf(request, 200));
    },
  );
}
