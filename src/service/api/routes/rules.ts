import Type from "typebox";
import { sha256 } from "../../../base/sha256.js";
import { requireUsableCheck } from "../../automation/check-request.js";
import { checkPolicy } from "../../policies/policy.js";
import { InvalidField, Refusal } from "../../refusal.js";
import { isBuiltInGate } from "../../runs/gates/gate.js";
import {
  deleteRule,
  findRule,
  getRule,
  listRules,
  type OutsideCheck,
  putRule,
  type Rule as RuleRecord,
  rulesOf,
  type Terms,
} from "../../store/rules.js";
import { inTransaction } from "../../store/store.js";
import { needs } from "../access.js";
import { auditOf, type Details } from "../audit.js";
import type { CheckRequest } from "../schemas/checks.js";
import { Empty, Name, PageOf, Strict, textPaging, WorkspaceParams } from "../schemas/common.js";
import { Rule, RuleRequest, WorkspaceRule } from "../schemas/rules.js";
import type { App, RouteContext } from "./route.js";

const tags = ["rules"];
const config = needs("admin", "service");
const params = Type.Object({ name: Name });

export function ruleRoutes(app: App, { services: { store, settings }, stopping }: RouteContext): void {
  app.get(
    "/rules",
    {
      config,
      schema: {
        tags,
        operationId: "listRules",
        summary: "List rules by name",
        querystring: Strict(textPaging),
        response: { 200: PageOf(Rule) },
      },
    },
    async ({ query }) => {
      const { items, next } = await listRules(store, query);
      return { items: items.map(ruleView), next };
    },
  );

  app.put(
    "/rules/:name",
    {
      config,
      schema: {
        tags,
        operationId: "putRule",
        summary: "Create or replace a rule",
        description: "It is a gate of that name, also for the plans that are waiting.",
        params,
        body: RuleRequest,
        response: { 200: Rule, 201: Rule },
      },
    },
    async (request, reply) => {
      const { params, body } = request;
      if (isBuiltInGate(params.name)) {
        throw new Refusal("invalid_request", `"${params.name}" is a built-in gate. Give the rule another name.`);
      }
      const before = await findRule(store, params.name);
      const terms = termsOf(body, before);
      if (terms.rego !== null) await checkPolicy(settings, terms.rego);
      if (terms.check !== null) await requireUsableCheck(settings, terms.check, before?.check, stopping);
      const { created, ...rule } = await inTransaction(
        store,
        (tx) => putRule(tx, params.name, body.workspaces, terms),
        auditOf(request, (put) => (put.created ? 201 : 200), auditDetails(body.workspaces, terms)),
      );
      return reply.code(created ? 201 : 200).send(ruleView(rule));
    },
  );

  app.get(
    "/rules/:name",
    { config, schema: { tags, operationId: "getRule", summary: "Read a rule", params, response: { 200: Rule } } },
    async ({ params }) => ruleView(await getRule(store, params.name)),
  );

  app.delete(
    "/rules/:name",
    {
      config,
      schema: {
        tags,
        operationId: "deleteRule",
        summary: "Delete a rule",
        params,
        response: { 204: Empty("Deleted.") },
      },
    },
    async (request, reply) => {
      await inTransaction(store, (tx) => deleteRule(tx, request.params.name), auditOf(request, 204));
      return reply.code(204).send();
    },
  );

  app.get(
    "/workspaces/:name/rules",
    {
      config: needs("read", "workspace"),
      schema: {
        tags,
        operationId: "listWorkspaceRules",
        summary: "List the rules that a workspace is under",
        params: WorkspaceParams,
        response: { 200: PageOf(WorkspaceRule) },
      },
    },
    async ({ params }) => {
      const { rules } = await rulesOf(store, params.name);
      const items = rules.map(({ rego, check, ...rule }) => ({
        ...rule,
        hasRego: rego !== null,
        hasCheck: check !== null,
      }));
      return { items, next: null };
    },
  );
}

function ruleView({ check, ...rule }: RuleRecord): Type.Static<typeof Rule> {
  return { ...rule, check: check && { url: check.url, hasSecret: check.secret !== "" } };
}

function termsOf(body: RuleRequest, before: Terms | undefined): Terms {
  const { enforcement = "mandatory", approvers = [], approvals = approvers.length > 0 ? 1 : 0 } = body;
  const {
    protect = [],
    maxDeletes = null,
    forbidCommands = false,
    verifiedRefs = [],
    verifiedRepositories = [],
  } = body;
  if (approvals === 0 && approvers.length > 0) {
    throw new InvalidField(
      "approvals",
      '"approvers" would have no effect, since "approvals" is 0.',
      "The rule names teams, but asks for no approval. Give a number of approvals, or remove the teams.",
    );
  }
  return {
    ...{ enforcement, approvals, approvers, protect, maxDeletes, forbidCommands, verifiedRefs, verifiedRepositories },
    rego: body.rego ?? null,
    check: body.check ? withSecret(body.check, before?.check) : null,
  };
}

/** Nobody can read the secret back, so a request that changes the rest of a rule need not repeat it. */
function withSecret({ url, secret }: CheckRequest, before: OutsideCheck | null | undefined): OutsideCheck {
  if (secret !== undefined || !before?.secret) return { url, secret: secret ?? "" };
  if (url === before.url) return before;
  throw new InvalidField(
    "check.secret",
    'A new "check.url" needs "check.secret" again, or "" for unsigned requests.',
    "The check has a new URL, so enter its key again.",
  );
}

/** The log must tell what a rule demanded at any time, since the rule itself keeps no history. */
function auditDetails(workspaces: readonly string[], terms: Terms): Details {
  const { enforcement, approvals, maxDeletes, forbidCommands } = terms;
  const { approvers, protect, verifiedRefs, verifiedRepositories } = terms;
  const lists = Object.entries({ workspaces, approvers, protect, verifiedRefs, verifiedRepositories });
  return {
    ...{ enforcement, approvals, forbidCommands },
    ...(maxDeletes !== null && { maxDeletes }),
    ...(terms.rego !== null && { regoSha256: sha256(terms.rego) }),
    // The URL's path may be a credential.
    ...(terms.check !== null && { checkOrigin: new URL(terms.check.url).origin }),
    ...Object.fromEntries(lists.flatMap(([name, list]) => (list.length > 0 ? [[name, list.join(",")]] : []))),
  };
}
