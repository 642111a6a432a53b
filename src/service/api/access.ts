import type { FastifyInstance, FastifyRequest } from "fastify";
import { type Caller, identify, requireValid } from "../access/authenticate.js";
import { authorize, can, everywhere, somewhere, type Where, workspacesFor } from "../access/can.js";
import { requireRecentSignIn } from "../access/people.js";
import type { Action, Principal } from "../principal.js";
import { Refusal } from "../refusal.js";
import type { Services } from "../services.js";
import { getBriefRun, runNotFound, runsStartingWith } from "../store/runs.js";
import { idPattern } from "../store/store.js";
import { hashSecret, type Token } from "../store/tokens.js";
import { RateLimit } from "./rate-limit.js";
import { sessionSecret } from "./sign-in/cookies.js";

export interface Access {
  /** Without one, any good token is let in. */
  readonly action?: Action;
  /**
   * Where the token must have the action: in the workspace of the `name` or `runId` parameter, in every workspace, or
   * in any, for a list that is then narrowed to the token's.
   */
  readonly on: "workspace" | "run" | "service" | "list";
  /** A person is let in without the action, and the route keeps them to what is their own. */
  readonly orOwn?: true;
  /** The route only ends the token, so its owner need not have signed in lately. */
  readonly endsToken?: true;
}

declare module "fastify" {
  interface FastifyContextConfig {
    access?: Access;
  }
  interface FastifyInstance {
    /** For a reply that goes on for long. Throws a Refusal if the request would no longer be let in. */
    checkAccessAgain(request: FastifyRequest): Promise<void>;
  }
  interface FastifyRequest {
    /** Set on every route that needs a token, before its handler runs. */
    token: Token;
    /** For whom the token acts. Access is decided by this alone. */
    principal: Principal;
  }
}

/** A revocation, or a change of a team, is announced; this bounds the delay if the announcement is lost. */
const tokenCacheMilliseconds = 5000;

export function needs(action: Action, on: Access["on"]): { access: Access } {
  return { access: { action, on } };
}

export const anyToken: { access: Access } = { access: { on: "list" } };

export function reveals(request: FastifyRequest): boolean {
  const { reveal } = request.query as { reveal?: unknown };
  return reveal !== undefined && reveal !== "false" && reveal !== false;
}

/** Finds the secret in an Authorization header, or throws. */
export type SecretReader = (header: string) => string;

export function bearerSecret(header: string): string {
  const secret = /^bearer +(\S+)$/i.exec(header)?.[1];
  if (secret === undefined) throw new Refusal("unauthenticated", 'Send a token as "Authorization: Bearer TOKEN".');
  return secret;
}

/** The one place where requests are let in. A route that declares no access stops the start. */
export function checkAccess(app: FastifyInstance, services: Services, readSecret: SecretReader = bearerSecret): void {
  const lookUp = tokenCache(app, services);
  decorateWithCaller(app);

  app.addHook("onRoute", (route) => {
    if (route.config?.access === undefined) throw new Error(`${route.method} ${route.url} declares no access.`);
  });

  async function findCaller(request: FastifyRequest): Promise<Caller | undefined> {
    const { authorization } = request.headers;
    const ofSession = authorization === undefined ? sessionSecret(services.settings, request) : undefined;
    const caller = await lookUp(hashSecret(ofSession ?? readSecret(authorization ?? "")));
    if (ofSession === undefined) return caller?.token.isSession ? undefined : caller;
    if (caller?.token.isSession) return caller;
    throw new Refusal("unauthenticated", "The session is not known to this service. Sign in again.");
  }

  // Before the body is read, so that a stranger cannot make the service take an upload.
  app.addHook("onRequest", letIn);
  app.decorate("checkAccessAgain", letIn);

  async function letIn(request: FastifyRequest): Promise<void> {
    const principal = admit(services, request, await findCaller(request));
    const { access } = request.routeOptions.config;
    if (access?.action === undefined || (access.orOwn && principal.kind === "person")) return;
    const needed: Action[] = reveals(request) ? [access.action, "secrets"] : [access.action];
    for (const action of needed) authorize(principal, action, somewhere);

    const params = request.params as { name?: string; runId?: string };
    if (access.on === "run")
      params.runId = await wholeRunId(services, params.runId ?? "", workspacesFor(principal, access.action));
    const { name = "", runId = "" } = params;
    // This spares most requests the query for their run's workspace.
    if (needed.every((action) => can(principal, action, everywhere))) return;
    const where: Where =
      access.on === "run"
        ? (await getBriefRun(services.store, runId)).workspace
        : ({ workspace: name, service: everywhere, list: somewhere } as const)[access.on];
    for (const action of needed) authorize(principal, action, where);
  }
}

const shortId = /^[0-9a-f]{8}(-?[0-9a-f]){0,23}-?$/;

/** A run may be named by the start of its id, as lists show it. Only the runs in `workspaces` are looked among. */
async function wholeRunId({ store }: Services, given: string, workspaces: readonly string[]): Promise<string> {
  if (idPattern.test(given)) return given;
  const [id, other] = shortId.test(given) ? await runsStartingWith(store, given, workspaces) : [];
  if (id === undefined) throw runNotFound(given);
  if (other !== undefined)
    throw new Refusal("ambiguous_id", `The ids of several runs start with "${given}". Give more of it.`);
  return id;
}

/** One for each service, so that a principal has one allowance whichever token and protocol it uses. */
const rateLimits = new WeakMap<Services, RateLimit>();

export function decorateWithCaller(app: FastifyInstance): void {
  app.decorateRequest("token");
  app.decorateRequest("principal");
}

/** Makes `caller` the request's, if its token is still good and within its rate limit. */
export function admit(services: Services, request: FastifyRequest, caller: Caller | undefined): Principal {
  requireValid(caller);
  const { token, principal, owner } = caller;
  const { signIn, publicUrl } = services.settings;
  if (owner && !request.routeOptions.config.access?.endsToken) requireRecentSignIn(owner, signIn, publicUrl);
  request.token = token;
  request.principal = principal;
  const rateLimit = rateLimits.get(services) ?? new RateLimit(services.settings.maxRequestsPerMinute);
  rateLimits.set(services, rateLimit);
  rateLimit.admit(principal.id);
  return principal;
}

function tokenCache(app: FastifyInstance, services: Services): (hash: Buffer) => Promise<Caller | undefined> {
  let cache = new Map<string, Caller>();
  let until = 0;
  let unsubscribe: (() => void) | undefined;
  app.addHook("onListen", () => {
    unsubscribe = services.notices.subscribe("tokens", () => {
      cache = new Map();
    });
  });
  app.addHook("onClose", () => unsubscribe?.());

  return async (hash) => {
    // All go together, since the token of a CI job that has ended is never asked for again.
    if (performance.now() >= until) [cache, until] = [new Map(), performance.now() + tokenCacheMilliseconds];
    // A revocation during the query replaces the cache, and the old answer goes into the discarded one.
    const known = cache;
    const key = hash.toString("base64");
    const caller = known.get(key) ?? (await identify(services.store, hash));
    if (caller !== undefined) known.set(key, caller);
    return caller;
  };
}
