import Type from "typebox";
import { writeOutputs } from "../../../engine/state/snapshot.js";
import { stateView } from "../../state/views.js";
import { listDeployments } from "../../store/deployments.js";
import { isDeployment, readStateOverviews } from "../../store/overviews.js";
import { readPublishedOutputs } from "../../store/published-outputs.js";
import { getWorkspace } from "../../store/workspaces.js";
import { needs } from "../access.js";
import { documentBody } from "../replies.js";
import { Document, PageOf, WorkspaceParams as params, Reveal, Strict, textPaging } from "../schemas/common.js";
import { Overview, Workspace } from "../schemas/workspaces.js";
import { overviewView } from "../workspace-views.js";
import type { App, RouteContext } from "./route.js";

const tags = ["stacks"];
const config = needs("read", "workspace");
const { stateVersion, lastAppliedRun, providers, lock } = Workspace.properties;
const Deployment = Type.Object({
  name: Type.String(),
  stateVersion,
  lastAppliedRun,
  providers,
  lock,
  ...Overview.properties,
});

export function deploymentRoutes(app: App, { services: { store } }: RouteContext): void {
  app.get(
    "/workspaces/:name/deployments",
    {
      config,
      schema: {
        tags,
        operationId: "listDeployments",
        summary: "List a stack's deployments, each with its status",
        params,
        querystring: Strict({
          ...textPaging,
          all: Type.Boolean({
            default: false,
            description: "Also those that have been planned, but have no state yet.",
          }),
        }),
        response: { 200: PageOf(Deployment) },
      },
    },
    async ({ params, query }) => {
      const { items, next } = await listDeployments(store, (await getWorkspace(store, params.name)).id, query);
      const overviews = await readStateOverviews(
        store,
        items.map(({ id }) => id),
      );
      return {
        items: items.flatMap(({ id, name, version, lastAppliedRunId, providers, lock }) => {
          const overview = overviews.get(id);
          if (overview === undefined || !isDeployment(overview)) return [];
          const state = { stateVersion: version || null, lastAppliedRun: lastAppliedRunId, providers, lock };
          return { name, ...state, ...overviewView(overview) };
        }),
        next,
      };
    },
  );

  app.get(
    "/workspaces/:name/published-outputs",
    {
      config,
      schema: {
        tags,
        operationId: "getPublishedOutputs",
        summary: "Read what a stack offers to other stacks",
        params,
        querystring: Strict({ reveal: Reveal }),
        response: { 200: Document("Name to `{value, type, sensitive}`.") },
      },
    },
    async ({ params, query }, reply) => {
      const workspace = await getWorkspace(store, params.name);
      const outputs = await readPublishedOutputs(store, workspace.id);
      return documentBody(reply, writeOutputs(outputs, await stateView(store, workspace, query.reveal)));
    },
  );
}
