import type { FastifyReply } from "fastify";
import Type from "typebox";
import { type JsonInput, JsonNumber, type JsonObject, stringifyJson } from "../../../language/values/json.js";
import { isServiceAdmin } from "../../access/can.js";
import { inspectExpression } from "../../inspection/inspect.js";
import { Refusal } from "../../refusal.js";
import type { Services } from "../../services.js";
import { inTransaction, type Store } from "../../store/store.js";
import { mayBeExpression } from "../../store/variable-texts.js";
import {
  deleteVariable,
  deleteVariableSet,
  getVariable,
  getVariableSet,
  listVariableSets,
  listVariables,
  putVariable,
  putVariableSet,
  type VariableContent,
  type VariableOwner,
  type Variable as VariableRecord,
} from "../../store/variables.js";
import { getWorkspace } from "../../store/workspaces.js";
import { type Access, needs } from "../access.js";
import { auditOf } from "../audit.js";
import { jsonType } from "../replies.js";
import { Empty, Name, NamePatterns, PageOf, Reveal, Strict, textPaging } from "../schemas/common.js";
import { Variable, VariableKey, VariableRequest, VariableSet } from "../schemas/workspaces.js";
import type { App, RouteContext } from "./route.js";

const tags = ["variables"];
const ownerParams = Type.Object({ name: Name });

interface OwnerKind {
  readonly path: string;
  /** Part of each `operationId`. */
  readonly label: string;
  readonly on: Access["on"];
  find(name: string): Promise<VariableOwner>;
}

export function variableRoutes(app: App, { services }: RouteContext): void {
  const { store } = services;
  ownedVariableRoutes(app, services, {
    path: "/workspaces/:name/variables",
    label: "Workspace",
    on: "workspace",
    find: async (name) => ({ column: "workspace_id", id: (await getWorkspace(store, name)).id }),
  });
  setRoutes(app, store);
  ownedVariableRoutes(app, services, {
    path: "/variable-sets/:name/variables",
    label: "Set",
    on: "service",
    find: async (name) => ({ column: "set_id", id: (await getVariableSet(store, name)).id }),
  });
}

function ownedVariableRoutes(app: App, { store, settings }: Services, { path, label, on, find }: OwnerKind): void {
  const params = Type.Object({ name: Name, key: VariableKey });
  const one = { 200: Type.Unsafe<string>(Variable) };

  app.get(
    path,
    {
      config: needs("read", on),
      schema: {
        tags,
        operationId: `list${label}Variables`,
        summary: "List variables by key",
        params: ownerParams,
        querystring: Strict({ ...textPaging, reveal: Reveal }),
        response: { 200: Type.Unsafe<string>(PageOf(Variable)) },
      },
    },
    async ({ params, query }, reply) => {
      const { items, next } = await listVariables(store, await find(params.name), query);
      return exactly(reply, { items: items.map((variable) => variableView(variable, query.reveal)), next });
    },
  );

  app.put(
    `${path}/:key`,
    {
      config: needs("admin", on),
      schema: {
        tags,
        operationId: `put${label}Variable`,
        summary: "Set a variable",
        params,
        body: VariableRequest,
        response: one,
      },
    },
    async (request, reply) => {
      const { params, body, exactBody } = request;
      const owner = await find(params.name);
      const given = toContent(body, exactBody);
      const expression = mayBeExpression({ key: params.key, ...given })
        ? await inspectExpression(settings, request.principal.id, String(body.value))
        : undefined;
      // A plan would otherwise be the first to fail.
      if (given.hcl && expression?.problem !== undefined) throw notConstant(expression.problem);
      const content = { ...given, expressionStrings: expression?.strings, byAdmin: isServiceAdmin(request.principal) };
      const variable = await inTransaction(
        store,
        (tx) => putVariable(tx, owner, params.key, content, settings),
        auditOf(request, 200),
      );
      return exactly(reply, variableView(variable, false));
    },
  );

  app.get(
    `${path}/:key`,
    {
      config: needs("read", on),
      schema: {
        tags,
        operationId: `get${label}Variable`,
        summary: "Read a variable",
        params,
        querystring: Strict({ reveal: Reveal }),
        response: one,
      },
    },
    async ({ params, query }, reply) =>
      exactly(reply, variableView(await getVariable(store, await find(params.name), params.key), query.reveal)),
  );

  app.delete(
    `${path}/:key`,
    {
      config: needs("admin", on),
      schema: {
        tags,
        operationId: `delete${label}Variable`,
        summary: "Delete a variable",
        params,
        response: { 204: Empty("Deleted.") },
      },
    },
    async (request, reply) => {
      const owner = await find(request.params.name);
      await inTransaction(store, (tx) => deleteVariable(tx, owner, request.params.key), auditOf(request, 204));
      return reply.code(204).send();
    },
  );
}

function setRoutes(app: App, store: Store): void {
  const params = ownerParams;

  app.get(
    "/variable-sets",
    {
      config: needs("read", "service"),
      schema: {
        tags,
        operationId: "listVariableSets",
        summary: "List variable sets by name",
        querystring: Strict(textPaging),
        response: { 200: PageOf(VariableSet) },
      },
    },
    ({ query }) => listVariableSets(store, query),
  );

  app.put(
    "/variable-sets/:name",
    {
      config: needs("admin", "service"),
      schema: {
        tags,
        operationId: "putVariableSet",
        summary: "Create a variable set, or choose the workspaces that use it",
        params,
        body: Strict({ workspaces: Type.Optional(NamePatterns) }),
        response: { 200: VariableSet },
      },
    },
    (request) =>
      inTransaction(
        store,
        (tx) => putVariableSet(tx, request.params.name, request.body.workspaces),
        auditOf(request, 200, ({ workspaces }) => ({ workspaces: workspaces.join(",") })),
      ),
  );

  app.get(
    "/variable-sets/:name",
    {
      config: needs("read", "service"),
      schema: {
        tags,
        operationId: "getVariableSet",
        summary: "Read a variable set",
        params,
        response: { 200: VariableSet },
      },
    },
    (request) => getVariableSet(store, request.params.name),
  );

  app.delete(
    "/variable-sets/:name",
    {
      config: needs("admin", "service"),
      schema: {
        tags,
        operationId: "deleteVariableSet",
        summary: "Delete a variable set",
        params,
        response: { 204: Empty("Deleted, with its variables.") },
      },
    },
    async (request, reply) => {
      const { id } = await getVariableSet(store, request.params.name);
      await inTransaction(store, (tx) => deleteVariableSet(tx, id), auditOf(request, 204));
      return reply.code(204).send();
    },
  );
}

function toContent(body: VariableRequest, exact: JsonObject | undefined): VariableContent {
  const { value, kind = "input", hcl = false, sensitive = false, applyOnly = false, description = "" } = body;
  const mistakes: [boolean, string][] = [
    [value === null, 'The field "value" cannot be null. To unset the variable, delete it.'],
    [kind === "env" && hcl, 'An environment variable is plain text. Leave out "hcl".'],
    [(kind === "env" || hcl) && typeof value !== "string", 'With "hcl" or the kind "env", "value" must be a string.'],
    [kind === "env" && typeof value === "string" && value.includes("\0"), "An environment variable cannot hold a NUL."],
  ];
  const mistake = mistakes.find(([applies]) => applies);
  if (mistake !== undefined) throw new Refusal("invalid_request", mistake[1]);
  return { valueJson: stringifyJson(exact?.get("value") ?? null), kind, hcl, sensitive, applyOnly, description };
}

function notConstant(problem: string): Refusal {
  const rule = `must be a constant expression, such as ["a"] or "text". ${problem}.`;
  return new Refusal("invalid_request", `With "hcl", the value ${rule}`, `A value that is read as HCL ${rule}`);
}

function variableView(
  { key, valueJson, updatedAt, addedAt, byAdmin, expressionStrings, ...rest }: VariableRecord,
  reveal: boolean,
): JsonInput {
  // Whoever may plan can usually read too, and must not get here what a plan is denied.
  const hidden = (rest.sensitive || rest.applyOnly) && !reveal;
  // A `JsonNumber` is written as its text, which spares parsing a value only to write it again.
  const value = hidden ? null : new JsonNumber(valueJson);
  return { key, value, ...rest, updatedAt: updatedAt.toISOString() };
}

/** The schema's serializer would round numbers. */
function exactly(reply: FastifyReply, body: JsonInput): string {
  reply.type(jsonType);
  return stringifyJson(body);
}
