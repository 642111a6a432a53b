import Type from "typebox";
import { can, workspacesFor } from "../../access/can.js";
import { requestedReplaces } from "../../backends/replaces.js";
import { requireUsableIdentity } from "../../identity/requirements.js";
import { readersOf, upstreamsOf } from "../../runs/readers.js";
import { authorizeSettings } from "../../runs/rules/state-changes.js";
import { lockState, refuseStack, unlockState } from "../../state/locks.js";
import { addressedWorkspace } from "../../store/deployments.js";
import { emptyOverview, readOverviews } from "../../store/overviews.js";
import { readPublishedVersion } from "../../store/published-outputs.js";
import {
  getWorkspace,
  listWorkspaces,
  putWorkspace,
  type Workspace as WorkspaceRecord,
} from "../../store/workspaces.js";
import { addBundle, deleteWorkspace } from "../../workspaces.js";
import { needs } from "../access.js";
import { auditOf } from "../audit.js";
import { acceptFiles, fileOf } from "../bodies.js";
import { Empty, PageOf, WorkspaceParams as params, Strict, textPaging } from "../schemas/common.js";
import { changeQuery, stateQuery } from "../schemas/state.js";
import { Bundle, Lock, Workspace, WorkspaceDetails, WorkspaceRequest } from "../schemas/workspaces.js";
import { changesState } from "../state-change-guard.js";
import { workspaceView } from "../workspace-views.js";
import type { App, RouteContext } from "./route.js";

const tags = ["workspaces"];

export function workspaceRoutes(app: App, context: RouteContext): void {
  const { services } = context;
  const { store } = services;

  /** Gives the function that shows any of `workspaces`. */
  async function viewer(workspaces: readonly WorkspaceRecord[]): Promise<(workspace: WorkspaceRecord) => Workspace> {
    const overviews = await readOverviews(
      store,
      workspaces.map(({ id }) => id),
    );
    return (workspace) => workspaceView(workspace, overviews.get(workspace.id) ?? emptyOverview);
  }
  const view = async (workspace: WorkspaceRecord): Promise<Workspace> => (await viewer([workspace]))(workspace);

  app.get(
    "/workspaces",
    {
      config: needs("read", "list"),
      schema: {
        tags,
        operationId: "listWorkspaces",
        summary: "List workspaces by name",
        querystring: Strict(textPaging),
        response: { 200: PageOf(Workspace) },
      },
    },
    async ({ principal, query }) => {
      const { items, next } = await listWorkspaces(store, workspacesFor(principal, "read"), query);
      return { items: items.map(await viewer(items)), next };
    },
  );

  app.put(
    "/workspaces/:name",
    {
      config: needs("admin", "workspace"),
      schema: {
        tags,
        operationId: "putWorkspace",
        summary: "Create or update a workspace",
        params,
        body: WorkspaceRequest,
        response: { 200: Workspace, 201: Workspace },
      },
    },
    async (request, reply) => {
      const { replaces, ...settings } = request.body;
      await authorizeSettings(store, request.principal, request.params.name, settings);
      requireUsableIdentity(services.settings, { workspace: request.params.name }, settings.identity ?? {});
      const changes = {
        ...settings,
        ...(await requestedReplaces(store, request.principal, request.params.name, request.body)),
      };
      const { workspace, created } = await putWorkspace(store, request.params.name, changes, {
        audit: auditOf(request, (put) => (put.created ? 201 : 200), { settings: Object.keys(request.body).join(",") }),
      });
      return reply
        .code(created ? 201 : 200)
        .send(created ? workspaceView(workspace, emptyOverview) : await view(workspace));
    },
  );

  app.get(
    "/workspaces/:name",
    {
      config: needs("read", "workspace"),
      schema: {
        tags,
        operationId: "getWorkspace",
        summary: "Read a workspace",
        params,
        response: { 200: WorkspaceDetails },
      },
    },
    async ({ params, principal }) => {
      const workspace = await getWorkspace(store, params.name);
      const [upstreams, readers] = [await upstreamsOf(store, workspace), await readersOf(store, workspace)];
      const readable = (names: string[]): string[] => names.filter((name) => can(principal, "read", name));
      return {
        ...(await view(workspace)),
        reads: readable(upstreams),
        readers: readable(readers),
        publishedVersion: await readPublishedVersion(store, workspace.id),
        hiddenReads: upstreams.length - readable(upstreams).length,
        hiddenReaders: readers.length - readable(readers).length,
      };
    },
  );

  app.delete(
    "/workspaces/:name",
    {
      config: changesState("admin"),
      schema: {
        tags,
        operationId: "deleteWorkspace",
        summary: "Delete a workspace whose state holds no resources",
        params,
        querystring: Strict({
          forgetTestObjects: Type.Boolean({ default: false, description: "Drops the record of what tests left." }),
          force: Type.Boolean({ default: false, description: "Deletes it although others read its outputs." }),
        }),
        response: { 204: Empty("Deleted, with its runs and history.") },
      },
    },
    async (request, reply) => {
      await deleteWorkspace(
        services,
        await getWorkspace(store, request.params.name),
        request.principal,
        request.query,
        auditOf(request, 204),
      );
      return reply.code(204).send();
    },
  );

  lockRoutes(app, context);
  app.register(async (files: App) => bundleRoutes(files, context));
}

function lockRoutes(app: App, { services }: RouteContext): void {
  app.post(
    "/workspaces/:name/lock",
    {
      config: needs("apply", "workspace"),
      schema: {
        tags,
        operationId: "lockWorkspace",
        summary: "Hold back runs and changes of the state",
        params,
        querystring: Strict(stateQuery),
        body: Strict({ reason: Type.Optional(Type.String({ maxLength: 1000 })) }),
        response: { 200: Lock },
      },
    },
    async (request) => {
      const { state } = await addressedWorkspace(services.store, request, { create: true });
      if (request.query.deployment === undefined) await refuseStack(services.store, state);
      return lockState(
        services,
        state.id,
        { lockedBy: request.principal.name, reason: request.body.reason ?? "" },
        auditOf(request, 200),
      );
    },
  );

  app.delete(
    "/workspaces/:name/lock",
    {
      config: needs("apply", "workspace"),
      schema: {
        tags,
        operationId: "unlockWorkspace",
        summary: "Release the lock",
        params,
        querystring: Strict({ ...changeQuery, force: Type.Boolean({ default: false }) }),
        response: { 204: Empty("The workspace is not locked.") },
      },
    },
    async (request, reply) => {
      const { state } = await addressedWorkspace(services.store, request);
      await unlockState(services, state.id, request.query, auditOf(request, 204));
      return reply.code(204).send();
    },
  );
}

function bundleRoutes(app: App, { services }: RouteContext): void {
  acceptFiles(app);
  const archive = { type: "string", format: "binary", description: "A tar, tar.gz or zip, told apart by content." };
  app.post(
    "/workspaces/:name/bundles",
    {
      config: { ...needs("plan", "workspace"), bodies: { "application/octet-stream": archive } },
      schema: {
        tags,
        operationId: "uploadBundle",
        summary: "Upload a configuration",
        params,
        response: { 201: Bundle },
      },
    },
    async (request, reply) => {
      const { bundle } = await addBundle(
        services,
        request.principal.id,
        fileOf(request),
        () => getWorkspace(services.store, request.params.name),
        auditOf(request, 201, ({ id, sha256 }) => ({ bundle: id, sha256 })),
      );
      return reply.code(201).send(bundle);
    },
  );
}
