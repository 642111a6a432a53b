// The address is a query parameter, because proxies rewrite the slashes and dots that an instance key may hold.
import type { FastifyReply } from "fastify";
import {
  findObject,
  listObjectHistory,
  listObjectRelations,
  type ObjectName,
  type ObjectReading,
  objectDocument,
} from "../../state/objects.js";
import { stateView } from "../../state/views.js";
import { addressedWorkspace } from "../../store/deployments.js";
import { needs } from "../access.js";
import { askerOf, documentBody } from "../replies.js";
import { numberPaging, PageOf, WorkspaceParams as params, Reveal, Strict, textPaging } from "../schemas/common.js";
import { ObjectHistoryEntry, objectQuery, Relations, StateObject } from "../schemas/objects.js";
import { changeFilters } from "../schemas/plans.js";
import type { App, RouteContext } from "./route.js";

const tags = ["state"];

const relationRoutes = [
  { direction: "dependencies", operationId: "listObjectDependencies", summary: "List what an object depends on" },
  { direction: "dependents", operationId: "listObjectDependents", summary: "List what depends on an object" },
] as const;

interface ObjectRequest {
  readonly params: { readonly name: string };
  readonly query: ObjectName & { readonly reveal?: boolean };
}

export function objectRoutes(app: App, { services: { store } }: RouteContext): void {
  async function open({ params, query }: ObjectRequest, reply: FastifyReply): Promise<ObjectReading> {
    const workspace = await addressedWorkspace(store, { params, query });
    const newest = await findObject(store, workspace, query);
    const view = await stateView(store, workspace, query.reveal ?? false);
    return { store, asker: askerOf(reply), workspace, newest, view };
  }

  app.get(
    "/workspaces/:name/object",
    {
      config: needs("read", "workspace"),
      schema: {
        tags,
        operationId: "getObject",
        summary: "Read one object, masked, also after it has left the state",
        params,
        querystring: Strict({ ...objectQuery, reveal: Reveal }),
        response: { 200: StateObject },
      },
    },
    async (request, reply) => documentBody(reply, objectDocument(await open(request, reply), request.query.deployment)),
  );

  app.get(
    "/workspaces/:name/object/history",
    {
      config: needs("read", "workspace"),
      schema: {
        tags,
        operationId: "listObjectHistory",
        summary: "List the versions that changed an object, newest first",
        params,
        querystring: Strict({ ...objectQuery, ...textPaging, diff: changeFilters.diff, reveal: Reveal }),
        response: { 200: PageOf(ObjectHistoryEntry) },
      },
    },
    async (request, reply) => listObjectHistory(await open(request, reply), request.query),
  );

  for (const { direction, ...names } of relationRoutes) {
    app.get(
      `/workspaces/:name/object/${direction}`,
      {
        config: needs("read", "workspace"),
        schema: {
          tags,
          ...names,
          params,
          querystring: Strict({ ...objectQuery, ...numberPaging }),
          response: { 200: Relations },
        },
      },
      async (request, reply) => {
        const { after, limit } = request.query;
        return listObjectRelations(await open(request, reply), { direction, skip: Number(after ?? 0), limit });
      },
    );
  }
}
