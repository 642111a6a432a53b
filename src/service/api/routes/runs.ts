import { hash } from "node:crypto";
import Type from "typebox";
import { workspacesFor } from "../../access/can.js";
import { listRunsAwaiting } from "../../runs/rules/awaiting.js";
import { planDocument } from "../../runs/saved-plans.js";
import { waitForRun } from "../../runs/waiting.js";
import { addressedWorkspace } from "../../store/deployments.js";
import type { Page, PageRequest } from "../../store/page.js";
import { getRun, listRuns, type RunFilter } from "../../store/runs.js";
import type { Store } from "../../store/store.js";
import { needs } from "../access.js";
import { askerOf, documentBody, isUnchanged, preferredType, waitSignal } from "../replies.js";
import { Choice, Document, Empty, numberPaging, PageOf, Reveal, Strict, WorkspaceParams } from "../schemas/common.js";
import { RunParams as params, Run, RunStatus, Wait } from "../schemas/runs.js";
import { stateQuery } from "../schemas/state.js";
import { runView } from "../views.js";
import type { App, RouteContext } from "./route.js";
import { runViewRoutes } from "./run-views.js";

const tags = ["runs"];

const planFormats = [
  { name: "json", type: "application/json" },
  { name: "text", type: "text/plain" },
  { name: "markdown", type: "text/markdown" },
  { name: "config", type: "text/plain" },
  { name: "query", type: "application/json" },
] as const;

const AwaitingMe = Type.Boolean({
  default: false,
  description: "Lists only the plans with changes that the caller can move on, by an approval or an override.",
});

export function runRoutes(app: App, context: RouteContext): void {
  listRoutes(app, context.services.store);
  readRoutes(app, context);
  runViewRoutes(app, context);
}

function listRoutes(app: App, store: Store): void {
  const list = {
    tags,
    querystring: Strict({
      ...numberPaging,
      status: Type.Optional(RunStatus),
      awaitingApproval: Type.Boolean({
        default: false,
        description: "Lists only the plans with changes that wait at `planned`, whoever may approve them.",
      }),
      driftCheck: Type.Optional(
        Type.Boolean({ description: "True lists only drift checks, and false leaves them out." }),
      ),
    }),
    response: { 200: PageOf(Run) },
  };
  async function page(query: RunFilter & PageRequest & { awaitingApproval: boolean }): Promise<Page<Run>> {
    const { items, next } = await listRuns(store, { ...query, waiting: query.awaitingApproval }, query);
    return { items: items.map(runView), next };
  }

  app.get(
    "/runs",
    {
      config: needs("read", "list"),
      schema: {
        ...list,
        operationId: "listRuns",
        summary: "List runs, newest first",
        querystring: Strict({ ...list.querystring.properties, awaitingMe: AwaitingMe }),
      },
    },
    async ({ principal, query }) => {
      const filter = { ...query, within: { workspaces: workspacesFor(principal, "read") } };
      if (!query.awaitingMe) return page(filter);
      const { items, next } = await listRunsAwaiting(store, principal, filter, query);
      return { items: items.map(runView), next };
    },
  );

  app.get(
    "/workspaces/:name/runs",
    {
      config: needs("read", "workspace"),
      schema: {
        ...list,
        operationId: "listWorkspaceRuns",
        summary: "List a workspace's runs, newest first",
        querystring: Strict({ ...list.querystring.properties, ...stateQuery }),
        params: WorkspaceParams,
      },
    },
    async ({ params, query }) => {
      const { id, state } = await addressedWorkspace(store, { params, query });
      const within = query.deployment === undefined ? { workspaceId: id } : { stateId: state.id };
      return page({ ...query, within });
    },
  );
}

function readRoutes(app: App, { services, stopping }: RouteContext): void {
  app.get(
    "/runs/:runId",
    {
      config: needs("read", "run"),
      schema: {
        tags,
        operationId: "getRun",
        summary: "Read a run, or wait for it",
        params,
        querystring: Strict({ wait: Wait }),
        response: { 200: Run, 304: Empty("Not modified.") },
      },
    },
    async (request, reply) => {
      const { runId } = request.params;
      const { wait } = request.query;
      const run = await (wait > 0
        ? waitForRun(services, runId, wait, waitSignal(reply, stopping))
        : getRun(services.store, runId));
      // Much changes a run without moving it: an apply's progress, a resolved doubt, a restore's verdict.
      const view = runView(run);
      const version = hash("sha256", JSON.stringify(view), "base64url");
      return isUnchanged(request, reply, version) ? reply.send(undefined) : view;
    },
  );

  const types = [...new Set(planFormats.map(({ type }) => type))];
  app.get(
    "/runs/:runId/plan",
    {
      config: needs("read", "run"),
      schema: {
        tags,
        operationId: "getPlan",
        summary: "Read the plan",
        params,
        querystring: Strict({ format: Type.Optional(Choice(planFormats.map(({ name }) => name))), reveal: Reveal }),
        response: {
          200: Document(
            "The JSON of `tofu show -json`, or text or Markdown by `format` or `Accept`. `config` is the file that was generated, and `query` the results of a query.",
            types,
          ),
        },
      },
    },
    async (request, reply) => {
      const { format, reveal } = request.query;
      const accepted = preferredType(request, types);
      const chosen =
        planFormats.find(({ name, type }) => (format ? name === format : type === accepted)) ?? planFormats[0];
      const plan = planDocument(services.store, askerOf(reply), request.params.runId, chosen.name, { reveal });
      return documentBody(reply, plan, `${chosen.type}; charset=utf-8`);
    },
  );
}
