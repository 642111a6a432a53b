import { can } from "../../access/can.js";
import { reviewRun } from "../../review/review.js";
import { graphDocument, listChanges } from "../../runs/saved-plans.js";
import { whyWaiting } from "../../runs/waiting-reason.js";
import { getBriefRun } from "../../store/runs.js";
import { inTransaction } from "../../store/store.js";
import { needs } from "../access.js";
import { auditOf } from "../audit.js";
import { askerOf, documentBody } from "../replies.js";
import { Strict } from "../schemas/common.js";
import { Changes, Graph, planChangeFilters, toChangeQuery, Waiting } from "../schemas/plans.js";
import { Review, ReviewQuery } from "../schemas/review.js";
import { RunParams as params } from "../schemas/runs.js";
import type { App, RouteContext } from "./route.js";

const tags = ["runs"];
const config = needs("read", "run");

export function runViewRoutes(app: App, { services }: RouteContext): void {
  const { store } = services;
  app.get(
    "/runs/:runId/changes",
    {
      config,
      schema: {
        tags,
        operationId: "listChanges",
        summary: "List the plan's changes for people, destructive ones first",
        description:
          "Once the apply has started, those that are half done, in doubt, tainted or failed come before all.",
        params,
        querystring: Strict(planChangeFilters),
        response: { 200: Changes },
      },
    },
    ({ params, query }, reply) => listChanges(store, askerOf(reply), params.runId, toChangeQuery(query)),
  );

  app.get(
    "/runs/:runId/graph",
    {
      config,
      schema: {
        tags,
        operationId: "getGraph",
        summary: "Read the execution graph, with the apply's progress",
        params,
        response: { 200: Graph },
      },
    },
    ({ params }, reply) => documentBody(reply, graphDocument(store, askerOf(reply), params.runId)),
  );

  app.get(
    "/runs/:runId/review",
    {
      config,
      schema: {
        tags,
        operationId: "getReview",
        summary: "Read what an approver must know: the source's diff, commands, inputs, providers and modules",
        params,
        querystring: ReviewQuery,
        response: { 200: Review },
      },
    },
    async (request, reply) => {
      const { params, query, principal } = request;
      const reveal = query.reveal ?? can(principal, "secrets", (await getBriefRun(store, params.runId)).workspace);
      const review = await reviewRun(services, askerOf(reply), params.runId, { ...query, reveal });
      // The URL need not say that secrets are read. None leaves without its entry.
      if (reveal) await inTransaction(store, async () => review, auditOf(request, 200, { revealed: true }));
      return review;
    },
  );

  app.get(
    "/runs/:runId/waiting",
    {
      config,
      schema: {
        tags,
        operationId: "getWaiting",
        summary: "Say what a run waits for",
        params,
        response: { 200: Waiting },
      },
    },
    ({ params }) => whyWaiting(store, params.runId),
  );
}
