import type { FastifyRequest } from "fastify";
import Type from "typebox";
import { Refusal } from "../../refusal.js";
import type { Services } from "../../services.js";
import { type Editor, editState, importState, rollBack } from "../../state/changes.js";
import { importComponent, requestedComponent } from "../../state/components.js";
import { decryptImport } from "../../state/encrypted-import.js";
import { addressedWorkspace } from "../../store/deployments.js";
import { writerOf } from "../../views/line.js";
import { auditOf, type Details } from "../audit.js";
import { acceptFiles, fileOf } from "../bodies.js";
import { Strict, Version, WorkspaceParams } from "../schemas/common.js";
import { changeQuery, componentQuery, StateVersion } from "../schemas/state.js";
import { changesState } from "../state-change-guard.js";
import type { App, RouteContext } from "./route.js";

const config = changesState("apply");
const common = {
  tags: ["state"],
  params: WorkspaceParams,
  querystring: Strict(changeQuery),
  response: { 200: StateVersion },
};

/** An address is parsed as an expression, which takes hundreds of times its size in memory. */
const Address = Type.String({ maxLength: 10_000 });

const taints = [
  { name: "taint", summary: "Have the next plan replace an instance" },
  { name: "untaint", summary: "Take back a taint" },
] as const;

/** `details` are for the audit entry. By default they name the version that holds the change. */
export function editorOf({ settings }: Services, request: FastifyRequest, details?: Details): Editor {
  return {
    principal: request.principal,
    asker: writerOf(settings, request.principal.id),
    lockId: (request.query as { lockId?: string }).lockId,
    audit: auditOf(request, 200, details ?? (({ version }) => ({ version }))),
  };
}

export function stateChangeRoutes(app: App, context: RouteContext): void {
  const { services } = context;
  app.register(async (files: App) => importRoute(files, context));

  app.post(
    "/workspaces/:name/state/rollback",
    {
      config,
      schema: {
        ...common,
        operationId: "rollBackState",
        summary: "Make an earlier version's content current",
        body: Strict({ version: Version }),
      },
    },
    async (request) => {
      const workspace = await addressedWorkspace(services.store, request);
      return rollBack(services, workspace, editorOf(services, request, request.body), request.body.version);
    },
  );

  app.post(
    "/workspaces/:name/state/move",
    {
      config,
      schema: {
        ...common,
        operationId: "moveInState",
        summary: "Rename a module, resource or instance",
        body: Strict({ from: Address, to: Address }),
      },
    },
    async (request) => {
      const workspace = await addressedWorkspace(services.store, request);
      const { from, to } = request.body;
      return editState(services, workspace, editorOf(services, request, request.body), { cause: "move", from, to });
    },
  );

  app.post(
    "/workspaces/:name/state/remove",
    {
      config,
      schema: {
        ...common,
        operationId: "removeInState",
        summary: "Forget modules, resources or instances",
        description: "Takes `address` or `addresses`. It makes one version, or none if any address names nothing.",
        body: Strict({
          address: Type.Optional(Address),
          addresses: Type.Optional(Type.Array(Address, { minItems: 1, maxItems: 10_000 })),
        }),
      },
    },
    async (request) => {
      const { address, addresses = address === undefined ? [] : [address] } = request.body;
      if ((address === undefined) === (request.body.addresses === undefined)) {
        throw new Refusal("invalid_request", 'The body needs either "address" or "addresses".');
      }
      const workspace = await addressedWorkspace(services.store, request);
      const details: Details = address === undefined ? { addresses: addresses.join(" ") } : { address };
      return editState(services, workspace, editorOf(services, request, details), { cause: "remove", addresses });
    },
  );

  for (const { name, summary } of taints) {
    app.post(
      `/workspaces/:name/state/${name}`,
      {
        config,
        schema: { ...common, operationId: `${name}InState`, summary, body: Strict({ address: Address }) },
      },
      async (request) => {
        const workspace = await addressedWorkspace(services.store, request);
        return editState(services, workspace, editorOf(services, request, request.body), {
          cause: name,
          address: request.body.address,
        });
      },
    );
  }
}

function importRoute(app: App, { services }: RouteContext): void {
  acceptFiles(app);
  const stateFile = { type: "object", description: "A state file of version 4." };
  app.put(
    "/workspaces/:name/state",
    {
      config: { ...config, bodies: { "application/json": stateFile } },
      schema: {
        ...common,
        operationId: "importState",
        summary: "Import a state",
        description:
          "Without `force`, it refuses another lineage, an older serial, or the same serial with other content.",
        querystring: Strict({ ...changeQuery, ...componentQuery, force: Type.Boolean({ default: false }) }),
        headers: Type.Object({
          "state-passphrase": Type.Optional(
            Type.String({
              description: "Opens a state that OpenTofu has encrypted with `pbkdf2`. Never stored or logged.",
            }),
          ),
        }),
      },
    },
    async (request) => {
      const component = requestedComponent(request.query);
      const file = await decryptImport(services.settings, fileOf(request), request.headers["state-passphrase"]);
      const workspace = await addressedWorkspace(services.store, request, { create: true });
      return component
        ? await importComponent(services, workspace, editorOf(services, request), file, {
            ...request.query,
            component,
          })
        : await importState(services, workspace, editorOf(services, request), file, request.query);
    },
  );
}
