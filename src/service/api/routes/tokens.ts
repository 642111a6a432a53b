import Type from "typebox";
import { authorize, everywhere, isServiceAdmin } from "../../access/can.js";
import { makePersonalToken } from "../../access/personal-tokens.js";
import { madeBy } from "../../access/trusts/jobs.js";
import { NotFound } from "../../not-found.js";
import { type Principal, refOf } from "../../principal.js";
import { Refusal } from "../../refusal.js";
import { lockPerson } from "../../store/people.js";
import { inTransaction, type Transaction } from "../../store/store.js";
import {
  findTokenById,
  insertToken,
  listTokens,
  newSecret,
  revokeToken,
  type Token as TokenRecord,
} from "../../store/tokens.js";
import { anyToken, needs } from "../access.js";
import { auditOf } from "../audit.js";
import { Empty, Id, Limit, PageOf, Strict } from "../schemas/common.js";
import { NewToken, OwnToken, Token, TokenRequest } from "../schemas/tokens.js";
import { sessionCookie } from "../sign-in/cookies.js";
import type { App, RouteContext } from "./route.js";

const tags = ["access"];
const config = needs("admin", "service");
const adminOrOwn = { access: { ...config.access, orOwn: true } } as const;

export function tokenRoutes(app: App, { services: { store, settings } }: RouteContext): void {
  app.get(
    "/token",
    {
      config: anyToken,
      schema: { tags, operationId: "getOwnToken", summary: "Describe the calling token", response: { 200: OwnToken } },
    },
    ({ token, principal }) => ({
      ...tokenView(token),
      actions: [...new Set(principal.grants.flatMap(({ actions }) => actions))],
      workspaces: [...new Set(principal.grants.flatMap(({ workspaces }) => workspaces))],
      principal: refOf(principal),
      teams: principal.teams,
      grants: principal.grants,
      session: token.isSession,
    }),
  );

  app.post(
    "/sign-out",
    {
      config: { access: { on: "list", endsToken: true } },
      schema: {
        tags,
        operationId: "signOut",
        summary: "End the calling session or personal token",
        body: Strict({}),
        response: { 204: Empty("Ended.") },
      },
    },
    async (request, reply) => {
      const { token, principal } = request;
      if (token.ownerId === null) {
        throw new Refusal(
          "forbidden",
          "Only a person signs out. Others may share this token, so an administrator revokes it.",
        );
      }
      await inTransaction(store, (tx) => revoke(tx, principal, token.id), auditOf(request, 204));
      if (token.isSession) sessionCookie(settings).clear(reply);
      return reply.code(204).send();
    },
  );

  app.post(
    "/tokens",
    {
      config: adminOrOwn,
      schema: {
        tags,
        operationId: "createToken",
        summary: "Create a token",
        description: "A person needs no scope for this. Their token acts as them, and never has more than they have.",
        body: TokenRequest,
        response: { 201: NewToken },
      },
    },
    async (request, reply) => {
      const expiresAt = request.body.expiresAt === undefined ? null : new Date(request.body.expiresAt);
      const asked = { ...request.body, expiresAt };
      const secret = newSecret();
      const token = await inTransaction(
        store,
        (tx) =>
          request.token.ownerId === null
            ? insertToken(tx, secret, madeBy(request.token, asked))
            : makePersonalToken(tx, settings, request, secret, asked),
        auditOf(request, 201, ({ id, name, actions, workspaces }) => ({
          id,
          name,
          actions: actions.join(","),
          workspaces: workspaces.join(","),
        })),
      );
      return reply.code(201).send({ ...tokenView(token), token: secret });
    },
  );

  app.get(
    "/tokens",
    {
      config: adminOrOwn,
      schema: {
        tags,
        operationId: "listTokens",
        summary: "List tokens, oldest first",
        description: "A person who lacks the scope gets their own. `owner` is a person's id.",
        querystring: Strict({ limit: Limit, after: Type.Optional(Id), owner: Type.Optional(Id) }),
        response: { 200: PageOf(Token) },
      },
    },
    async ({ query, principal }) => {
      const owner = query.owner ?? (isServiceAdmin(principal) ? undefined : principal.id);
      if (owner !== principal.id) authorize(principal, "admin", everywhere);
      const { items, next } = await listTokens(store, query, owner);
      return { items: items.map(tokenView), next };
    },
  );

  app.delete(
    "/tokens/:tokenId",
    {
      config: adminOrOwn,
      schema: {
        tags,
        operationId: "revokeToken",
        summary: "Revoke a token",
        description: "A person needs no scope for their own. With a personal token go those that it made.",
        params: Type.Object({ tokenId: Id }),
        response: { 200: Token },
      },
    },
    (request) =>
      inTransaction(store, (tx) => revoke(tx, request.principal, request.params.tokenId), auditOf(request, 200)),
  );
}

function tokenView({ ownerId, ownerName, job, ...token }: TokenRecord): Token {
  return {
    ...token,
    owner: ownerId === null ? (job?.principal ?? null) : { id: ownerId, kind: "person", name: ownerName ?? "" },
  };
}

async function revoke(tx: Transaction, principal: Principal, id: string): Promise<Token> {
  const ownerId = (await findTokenById(tx, id))?.ownerId;
  if (ownerId !== principal.id) authorize(principal, "admin", everywhere);
  if (ownerId) await lockPerson(tx, ownerId);
  const token = await revokeToken(tx, id);
  if (token === undefined) {
    throw new NotFound("token_not_found", `There is no token ${id}.`, "GET /v1/tokens lists the tokens.");
  }
  if (token.fromSettings) {
    throw new Refusal("token_from_settings", "To end this token, restart with another PLINTH_ADMIN_TOKEN.");
  }
  return tokenView(token);
}
