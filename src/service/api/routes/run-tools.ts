import Type from "typebox";
import { Refusal } from "../../refusal.js";
import { rerun } from "../../runs/rerun.js";
import { waitForAccepted } from "../../runs/waiting.js";
import { hasProviderLog, readProviderLog } from "../../store/provider-logs.js";
import { getBriefRun } from "../../store/runs.js";
import { needs } from "../access.js";
import { auditOf, submissionDetails } from "../audit.js";
import { askerOf, documentBody, waitSignal } from "../replies.js";
import { IdempotencyHeader } from "../run-form.js";
import { readRunInputs } from "../run-inputs.js";
import { Document, Strict } from "../schemas/common.js";
import { ApplyRequest, RunParams as params, Run, RunRequest, Wait } from "../schemas/runs.js";
import { runView } from "../views.js";
import type { App, RouteContext } from "./route.js";

const tags = ["runs"];

const RerunRequest = Strict({
  ...ApplyRequest.properties,
  speculative: Type.Optional(Type.Boolean({ description: "By default as the run was, unless it was a drift check." })),
  message: RunRequest.properties.message,
});

export function runToolRoutes(app: App, { services, stopping }: RouteContext): void {
  app.post(
    "/runs/:runId/rerun",
    {
      config: needs("plan", "run"),
      schema: {
        tags,
        operationId: "rerun",
        summary: "Plan a run's configuration again",
        description:
          "For a run that was applied, it is an ordinary plan of the whole configuration. Any other is tried again as it was.",
        params,
        querystring: Strict({ wait: Wait }),
        headers: IdempotencyHeader,
        body: RerunRequest,
        response: { 202: Run },
      },
    },
    async (request, reply) => {
      const { params, query, body, headers, principal } = request;
      const inputs = readRunInputs(body, request.exactBody);
      const asked = {
        principal,
        asker: askerOf(reply),
        speculative: body.speculative,
        message: body.message,
        inputs,
        idempotencyKey: headers["idempotency-key"],
      };
      const run = await rerun(services, params.runId, asked, auditOf(request, 202, submissionDetails));
      app.bodyReader.release(request);
      const latest = await waitForAccepted(services, run, query.wait, waitSignal(reply, stopping));
      return reply.code(202).header("location", `/v1/runs/${run.id}`).send(runView(latest));
    },
  );

  app.get(
    "/runs/:runId/provider-log",
    {
      config: needs("secrets", "run"),
      schema: {
        tags,
        operationId: "getProviderLog",
        summary: "Read what the providers logged under TF_LOG",
        params,
        response: { 200: Document("The log so far.", ["text/plain"]) },
      },
    },
    async ({ params }, reply) => {
      const { id } = await getBriefRun(services.store, params.runId);
      if (!(await hasProviderLog(services.store, id))) {
        throw new Refusal(
          "provider_log_not_found",
          "The run has no providers' log. One is kept if its environment sets TF_LOG, such as to DEBUG, and a provider logs at that level.",
        );
      }
      return documentBody(reply, readProviderLog(services.store, id), "text/plain; charset=utf-8");
    },
  );
}
