import multipart from "@fastify/multipart";
import type { FastifyRequest } from "fastify";
import Type from "typebox";
import { can, workspacesFor } from "../../access/can.js";
import { currentChangeset, waitForChangeset } from "../../changesets/advance.js";
import { approveChangeset, cancelChangeset, resumeChangeset } from "../../changesets/decisions.js";
import { type ChangesetSubmission, submitChangeset } from "../../changesets/submit.js";
import { requireVisible } from "../../changesets/visibility.js";
import { Refusal } from "../../refusal.js";
import { standingDetails } from "../../runs/rules/audit.js";
import type { ChangesetRecord } from "../../store/changeset-record.js";
import { findChangeset, listChangesets } from "../../store/changesets.js";
import { isOutage } from "../../store/outage.js";
import { needs } from "../access.js";
import { auditOf, type Details } from "../audit.js";
import { changesetSummary, changesetView } from "../changeset-view.js";
import { waitSignal } from "../replies.js";
import { IdempotencyHeader, readRunForm, runForm } from "../run-form.js";
import { readRunInputs } from "../run-inputs.js";
import {
  ApproveChangesetRequest,
  Changeset,
  ChangesetRequest,
  ChangesetSummary,
  ChangesetParams as params,
  pullRequestFields,
  ResumeChangesetRequest,
} from "../schemas/changesets.js";
import { Name, numberPaging, PageOf, Strict } from "../schemas/common.js";
import { Wait } from "../schemas/runs.js";
import type { App, RouteContext } from "./route.js";

const tags = ["changesets"];
const { Optional } = Type;

export async function changesetRoutes(app: App, context: RouteContext): Promise<void> {
  const { services, stopping } = context;
  const { store } = services;
  const archives = new WeakMap<object, Buffer>();
  await app.register(multipart);

  async function addressed({ principal }: FastifyRequest, id: string): Promise<ChangesetRecord> {
    return requireVisible(principal, id, await findChangeset(store, id));
  }

  /** For a change that is stored: an outage must not make that look like a failure. */
  async function afterwards(
    request: FastifyRequest,
    stored: ChangesetRecord,
    seconds: number,
    signal: AbortSignal,
  ): Promise<Changeset> {
    const latest = await waitForChangeset(services, stored.id, seconds, signal).catch((error: unknown) => {
      if (isOutage(error)) return stored;
      throw error;
    });
    return changesetView(store, latest, request.principal);
  }

  app.post(
    "/changesets",
    {
      config: { ...needs("plan", "list"), bodies: { "multipart/form-data": runForm(ChangesetRequest) } },
      schema: {
        tags,
        operationId: "createChangeset",
        summary: "Plan or apply several workspaces from one bundle, upstream first",
        description: "It needs `plan` in each workspace that is chosen, and for an apply `apply` too.",
        querystring: Strict({ wait: Wait }),
        headers: IdempotencyHeader,
        body: ChangesetRequest,
        response: { 202: Changeset },
      },
      preValidation: async (request) => {
        if (!request.isMultipart()) {
          throw new Refusal("bundle_required", 'Send a form with the archive as "bundle", and the rest as "options".');
        }
        archives.set(request, await readRunForm(request, services.settings));
      },
    },
    async (request, reply) => {
      const submission = toSubmission(request, request.body, request.headers["idempotency-key"]);
      const archive = archives.get(request) ?? Buffer.alloc(0);
      const stored = await submitChangeset(
        services,
        request.principal,
        submission,
        archive,
        auditOf(request, 202, detailsOf),
      );
      archives.delete(request);
      app.bodyReader.release(request);
      const view = await afterwards(request, stored, request.query.wait, waitSignal(reply, stopping));
      return reply.code(202).header("location", `/v1/changesets/${stored.id}`).send(view);
    },
  );

  app.get(
    "/changesets",
    {
      config: needs("read", "list"),
      schema: {
        tags,
        operationId: "listChangesets",
        summary: "List changesets, newest first",
        querystring: Strict({
          ...numberPaging,
          workspace: Optional(Name),
          repository: Optional(pullRequestFields.repository),
          pullRequest: Optional(pullRequestFields.number),
          commit: Optional(pullRequestFields.commit),
        }),
        response: { 200: PageOf(ChangesetSummary) },
      },
    },
    async ({ principal, query }) => {
      const { workspace } = query;
      const named = workspace !== undefined && can(principal, "read", workspace) ? [workspace] : [];
      const workspaces = workspace === undefined ? workspacesFor(principal, "read") : named;
      const { items, next } = await listChangesets(
        store,
        { ...query, workspaces, withEmpty: workspace === undefined },
        query,
      );
      return { items: items.map((changeset) => changesetSummary(changeset, principal)), next };
    },
  );

  app.get(
    "/changesets/:changesetId",
    {
      config: needs("read", "list"),
      schema: {
        tags,
        operationId: "getChangeset",
        summary: "Read a changeset",
        params,
        querystring: Strict({ wait: Wait }),
        response: { 200: Changeset },
      },
    },
    async (request, reply) => {
      const { id } = await addressed(request, request.params.changesetId);
      const latest = await waitForChangeset(services, id, request.query.wait, waitSignal(reply, stopping));
      return changesetView(store, latest, request.principal);
    },
  );

  app.post(
    "/changesets/:changesetId/approve",
    {
      config: needs("apply", "list"),
      schema: {
        tags,
        operationId: "approveChangeset",
        summary: "Approve a changeset's plans",
        description:
          "The approvals of a preview pass to the plans that it covers. In an apply, each waiting run is approved as by `applyRun`.",
        params,
        querystring: Strict({ wait: Wait }),
        body: ApproveChangesetRequest,
        response: { 202: Changeset },
      },
    },
    async (request, reply) => {
      const { id } = await addressed(request, request.params.changesetId);
      const changeset = await currentChangeset(services, id);
      await approveChangeset(services, changeset, request.principal, request.body.runs, (workspace) => {
        request.auditWorkspace = workspace;
        return auditOf(request, 202, (run) => ({ changeset: id, run: run.id, ...standingDetails(run) }));
      });
      return reply
        .code(202)
        .send(await afterwards(request, changeset, request.query.wait, waitSignal(reply, stopping)));
    },
  );

  app.post(
    "/changesets/:changesetId/cancel",
    {
      config: needs("plan", "list"),
      schema: {
        tags,
        operationId: "cancelChangeset",
        summary: "Stop a changeset and its runs",
        description: "An apply needs `apply` too.",
        params,
        querystring: Strict({ wait: Wait }),
        body: Strict({}),
        response: { 202: Changeset },
      },
    },
    async (request, reply) => {
      const { id } = await addressed(request, request.params.changesetId);
      const stored = await cancelChangeset(services, id, request.principal, auditOf(request, 202, detailsOf));
      return reply.code(202).send(await afterwards(request, stored, request.query.wait, waitSignal(reply, stopping)));
    },
  );

  app.post(
    "/changesets/:changesetId/resume",
    {
      config: needs("apply", "list"),
      schema: {
        tags,
        operationId: "resumeChangeset",
        summary: "Go on with an apply that failed or was canceled",
        params,
        querystring: Strict({ wait: Wait }),
        body: ResumeChangesetRequest,
        response: { 202: Changeset },
      },
    },
    async (request, reply) => {
      const { id } = await addressed(request, request.params.changesetId);
      await currentChangeset(services, id);
      const inputs = readRunInputs(request.body, request.exactBody);
      const stored = await resumeChangeset(services, id, request.principal, inputs, auditOf(request, 202, detailsOf));
      return reply.code(202).send(await afterwards(request, stored, request.query.wait, waitSignal(reply, stopping)));
    },
  );
}

function toSubmission(
  request: FastifyRequest,
  body: ChangesetRequest,
  idempotencyKey: string | undefined,
): ChangesetSubmission {
  const { operation = "plan", workspaces, reviewed, pullRequest, variables, textVariables, env, ...options } = body;
  const entries = workspaces.map((entry) => ({ varFiles: [], reasons: [], onlyAsReader: false, ...entry }));
  return {
    operation,
    entries,
    reviewed,
    pullRequest,
    options,
    inputs: readRunInputs(body, request.exactBody),
    idempotencyKey,
  };
}

function detailsOf({ id, operation, bundleId, reviewed, members, author }: ChangesetRecord): Details {
  const workspaces = members.flatMap(({ root, workspace }) => (root ? workspace : [])).join(",");
  return {
    changeset: id,
    operation,
    bundle: bundleId ?? "",
    workspaces,
    ...(reviewed && { reviewed }),
    ...author.source,
  };
}
