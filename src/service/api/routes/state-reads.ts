import Type from "typebox";
import { normalizeProviderSource, OPENTOFU_REGISTRY, TERRAFORM_REGISTRY } from "../../../engine/state/address.js";
import type { View } from "../../../engine/state/masking.js";
import { resourceEntry } from "../../../engine/state/resource-entry.js";
import { workspacesFor } from "../../access/can.js";
import { listStateChanges } from "../../state/change-pages.js";
import { requestedComponent } from "../../state/components.js";
import { outputsDocument, snapshot, stateDiff, stateFile } from "../../state/documents.js";
import { getSpan, getVersion } from "../../state/history.js";
import { stateView } from "../../state/views.js";
import { addressedWorkspace } from "../../store/deployments.js";
import { type ObjectFilter, searchObjects } from "../../store/object-search.js";
import type { Page, PageRequest } from "../../store/page.js";
import { digestMasks } from "../../store/revision-reads.js";
import { listVersions } from "../../store/state-versions.js";
import type { Store } from "../../store/store.js";
import type { Workspace } from "../../store/workspaces.js";
import { needs } from "../access.js";
import { askerOf, documentBody, isUnchanged } from "../replies.js";
import {
  Choice,
  Document,
  Empty,
  Name,
  numberPaging,
  PageOf,
  WorkspaceParams as params,
  Reveal,
  Strict,
  Text,
  textPaging,
  Version,
} from "../schemas/common.js";
import { Changes, changeFilters, toChangeQuery } from "../schemas/plans.js";
import { componentQuery, Resource, StateVersion, stateQuery } from "../schemas/state.js";
import type { App, RouteContext } from "./route.js";

const { Optional } = Type;
const tags = ["state"];
const notModified = Empty("Not modified.");
const versionQuery = { ...stateQuery, version: Optional(Version) };

export function stateReadRoutes(app: App, { services: { store } }: RouteContext): void {
  documentRoutes(app, store);
  historyRoutes(app, store);
  resourceRoutes(app, store);
}

/** The version alone is not enough: to flag a variable, or to confirm an import, changes what a view of it shows. */
async function tagOfView(store: Store, { id, state }: Workspace, version: number, view: View): Promise<string> {
  const shown = JSON.stringify([view, await digestMasks(store, state.id, version)]);
  return `${id}-${version}-${store.keyring.digest(shown).toString("base64url")}`;
}

function documentRoutes(app: App, store: Store): void {
  app.get(
    "/workspaces/:name/state",
    {
      config: needs("secrets", "workspace"),
      schema: {
        tags,
        operationId: "exportState",
        summary: "Export the state",
        params,
        querystring: Strict({
          ...versionQuery,
          ...componentQuery,
          registry: Optional(
            Choice([TERRAFORM_REGISTRY, OPENTOFU_REGISTRY], {
              description: "The host to write for providers of the public registries.",
            }),
          ),
        }),
        response: { 200: Document("A state file of version 4, never masked."), 304: notModified },
      },
    },
    async (request, reply) => {
      const workspace = await addressedWorkspace(store, request);
      const component = requestedComponent(request.query);
      const version = await getVersion(store, workspace, request.query.version);
      if (isUnchanged(request, reply, `${workspace.id}-${version.version}`)) return reply.send();
      const { registry } = request.query;
      return documentBody(reply, stateFile(store, askerOf(reply), workspace, version, { component, registry }));
    },
  );

  app.get(
    "/workspaces/:name/snapshot",
    {
      config: needs("read", "workspace"),
      schema: {
        tags,
        operationId: "getSnapshot",
        summary: "Read the state, masked",
        params,
        querystring: Strict({ ...versionQuery, reveal: Reveal }),
        response: { 200: Document("The state, shaped like `tofu show -json`."), 304: notModified },
      },
    },
    async (request, reply) => {
      const workspace = await addressedWorkspace(store, request);
      const { version } = await getVersion(store, workspace, request.query.version);
      const { reveal } = request.query;
      const view = await stateView(store, workspace, reveal);
      if (isUnchanged(request, reply, await tagOfView(store, workspace, version, view))) return reply.send();
      return documentBody(reply, snapshot(store, askerOf(reply), workspace, version, view));
    },
  );

  app.get(
    "/workspaces/:name/outputs",
    {
      config: needs("read", "workspace"),
      schema: {
        tags,
        operationId: "getOutputs",
        summary: "Read the outputs",
        params,
        querystring: Strict({ ...versionQuery, reveal: Reveal }),
        response: {
          200: Document("Name to `{value, type, sensitive}`; empty before the first state."),
          304: notModified,
        },
      },
    },
    async (request, reply) => {
      const workspace = await addressedWorkspace(store, request);
      const { version: asked, reveal } = request.query;
      const { version } = asked === undefined ? workspace.state : await getVersion(store, workspace, asked);
      const view = await stateView(store, workspace, reveal);
      if (isUnchanged(request, reply, await tagOfView(store, workspace, version, view))) return reply.send();
      return documentBody(reply, outputsDocument(store, askerOf(reply), workspace, version, view));
    },
  );
}

function historyRoutes(app: App, store: Store): void {
  const versionParams = Type.Object({ name: Name, version: Version });

  app.get(
    "/workspaces/:name/states",
    {
      config: needs("read", "workspace"),
      schema: {
        tags,
        operationId: "listStateVersions",
        summary: "List the state's versions, newest first",
        params,
        querystring: Strict({ ...stateQuery, ...numberPaging }),
        response: { 200: PageOf(StateVersion) },
      },
    },
    async ({ params, query }) =>
      listVersions(store, (await addressedWorkspace(store, { params, query })).state.id, query),
  );

  app.get(
    "/workspaces/:name/states/:version",
    {
      config: needs("read", "workspace"),
      schema: {
        tags,
        operationId: "getStateVersion",
        summary: "Read one entry of the history",
        params: versionParams,
        querystring: Strict(stateQuery),
        response: { 200: StateVersion },
      },
    },
    async ({ params, query }) => getVersion(store, await addressedWorkspace(store, { params, query }), params.version),
  );

  const from = Type.Integer({
    ...Version,
    minimum: 0,
    description: "By default the version before; 0 is the empty state.",
  });
  app.get(
    "/workspaces/:name/states/:version/diff",
    {
      config: needs("read", "workspace"),
      schema: {
        tags,
        operationId: "getStateDiff",
        summary: "Compare two versions",
        params: versionParams,
        querystring: Strict({ ...stateQuery, from: Optional(from), reveal: Reveal }),
        response: { 200: Document("What changed, by instance and attribute.") },
      },
    },
    async ({ params, query }, reply) => {
      const workspace = await addressedWorkspace(store, { params, query });
      const span = await getSpan(store, workspace, query.from, params.version);
      const view = await stateView(store, workspace, query.reveal);
      return documentBody(reply, stateDiff(store, askerOf(reply), workspace, span, view));
    },
  );

  app.get(
    "/workspaces/:name/states/:version/changes",
    {
      config: needs("read", "workspace"),
      schema: {
        tags,
        operationId: "listStateChanges",
        summary: "List the differences of two versions for people, as a plan's changes are",
        params: versionParams,
        querystring: Strict({ ...stateQuery, from: Optional(from), ...changeFilters }),
        response: { 200: Changes },
      },
    },
    async ({ params, query }) => {
      const workspace = await addressedWorkspace(store, { params, query });
      const span = await getSpan(store, workspace, query.from, params.version);
      const changeQuery = toChangeQuery(query);
      return listStateChanges(store, span, {
        ...changeQuery,
        ...(await stateView(store, workspace, changeQuery.reveal)),
      });
    },
  );
}

function resourceRoutes(app: App, store: Store): void {
  const filters = {
    type: Optional(Text),
    module: Optional(Type.String({ ...Text, description: "A module instance's address; empty for the root module." })),
    provider: Optional(Type.String({ ...Text, description: "A source address, or its last one or two parts." })),
    id: Optional(Type.String()),
    search: Optional(Type.String({ ...Text, description: "Text in the address, in any letter case, or a whole id." })),
  };
  const list = {
    tags,
    querystring: Strict({ ...stateQuery, ...textPaging, ...filters }),
    response: { 200: PageOf(Resource) },
  };

  async function search(
    query: Omit<ObjectFilter, "workspaces"> & PageRequest,
    workspaces: string[],
  ): Promise<Page<Type.Static<typeof Resource>>> {
    const provider = query.provider && normalizeProviderSource(query.provider);
    const { items, next } = await searchObjects(store, { ...query, provider, workspaces }, query);
    const views = new Map<string, View>();
    for (const { workspaceId: id, workspace: name } of items) {
      if (!views.has(name)) views.set(name, await stateView(store, { id, name }, false));
    }
    const entries = items.map(({ object, workspace, deployment }) => ({
      workspace,
      deployment,
      ...resourceEntry(object, views.get(workspace)?.secrets),
    }));
    return { items: entries, next };
  }

  app.get(
    "/resources",
    {
      config: needs("read", "list"),
      schema: { ...list, operationId: "searchResources", summary: "Search all workspaces for instances" },
    },
    ({ query, principal }) => search(query, workspacesFor(principal, "read")),
  );

  app.get(
    "/workspaces/:name/resources",
    {
      config: needs("read", "workspace"),
      schema: { ...list, operationId: "listResources", summary: "List a workspace's instances", params },
    },
    async ({ query, params }) => search(query, [(await addressedWorkspace(store, { params, query })).name]),
  );
}
