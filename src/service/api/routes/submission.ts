import multipart from "@fastify/multipart";
import type { FastifyRequest } from "fastify";
import { authorize, can } from "../../access/can.js";
import { Refusal } from "../../refusal.js";
import { ruleInTheWay } from "../../runs/rules/state-changes.js";
import { authorOf, refuseConflictingOptions, type Submission, submitRun } from "../../runs/submit.js";
import { waitForAccepted } from "../../runs/waiting.js";
import type { Services } from "../../services.js";
import type { RunRecord } from "../../store/run-record.js";
import { getWorkspace, type Workspace } from "../../store/workspaces.js";
import { addBundle } from "../../workspaces.js";
import { needs } from "../access.js";
import { auditOf, submissionDetails } from "../audit.js";
import { findOrCreateWorkspace } from "../new-workspace.js";
import { waitSignal } from "../replies.js";
import { IdempotencyHeader, readRunForm, runForm } from "../run-form.js";
import { readRunInputs } from "../run-inputs.js";
import { Strict, WorkspaceParams } from "../schemas/common.js";
import { Run, RunRequest, Wait } from "../schemas/runs.js";
import { runView } from "../views.js";
import type { App, RouteContext } from "./route.js";

export async function submissionRoutes(app: App, { services, stopping }: RouteContext): Promise<void> {
  const archives = new WeakMap<object, Buffer>();
  await app.register(multipart);

  async function submit(
    request: FastifyRequest,
    name: string,
    body: RunRequest,
    key: string | undefined,
  ): Promise<RunRecord> {
    // A test has no plan for a rule to judge.
    const isRuled = body.operation === "test" && (await ruleInTheWay(services.store, request.principal, name));
    const submission = toSubmission(request, !isRuled && can(request.principal, "apply", name), body, key);
    if (submission.autoApply) authorize(request.principal, "apply", name);
    refuseConflictingOptions(body);
    const { workspace, bundleId } = await subjectOf(services, request, name, submission, archives.get(request));
    return submitRun(services, workspace, { ...submission, bundleId }, auditOf(request, 202, submissionDetails));
  }

  app.post(
    "/workspaces/:name/runs",
    {
      config: {
        ...needs("plan", "workspace"),
        bodies: { "application/json": RunRequest, "multipart/form-data": runForm(RunRequest) },
      },
      schema: {
        tags: ["runs"],
        operationId: "createRun",
        summary: "Start a run",
        description: "The form uploads the bundle too, and creates the workspace if the token has `admin`.",
        params: WorkspaceParams,
        querystring: Strict({ wait: Wait }),
        headers: IdempotencyHeader,
        body: RunRequest,
        response: { 202: Run },
      },
      preValidation: async (request) => {
        if (request.isMultipart()) archives.set(request, await readRunForm(request, services.settings));
      },
    },
    async (request, reply) => {
      const { params, query, headers } = request;
      const run = await submit(request, params.name, request.body, headers["idempotency-key"]);
      archives.delete(request);
      app.bodyReader.release(request);
      const latest = await waitForAccepted(services, run, query.wait, waitSignal(reply, stopping));
      return reply.code(202).header("location", `/v1/runs/${run.id}`).send(runView(latest));
    },
  );
}

function toSubmission(
  request: FastifyRequest,
  mayApply: boolean,
  body: RunRequest,
  idempotencyKey: string | undefined,
): Submission {
  const { bundle, operation = "plan", autoApply = false, speculative = false, hold = false, ...rest } = body;
  const { variables, textVariables, env, providerInputs, ...options } = rest;
  const author = {
    ...authorOf(request.principal),
    mayApply,
    mayApprove: mayApply && body.deployment !== undefined && !hold,
    realChanges: mayApply && operation === "test",
  };
  const inputs = readRunInputs(body, request.exactBody);
  const createdBy = request.principal.name;
  return {
    bundleId: bundle,
    operation,
    autoApply,
    speculative: speculative || body.generateConfig === true || body.query === true,
    options,
    inputs,
    author,
    createdBy,
    idempotencyKey,
  };
}

/** The workspace and the bundle of a run. A form brings the bundle, and may create the workspace. */
async function subjectOf(
  services: Services,
  request: FastifyRequest,
  name: string,
  { bundleId }: Submission,
  archive: Buffer | undefined,
): Promise<{ workspace: Workspace; bundleId: string | undefined }> {
  if (archive === undefined) return { workspace: await getWorkspace(services.store, name), bundleId };
  if (bundleId !== undefined) {
    throw new Refusal("invalid_request", 'The form holds the bundle, so its "options" cannot name another.');
  }
  const { bundle, workspace } = await addBundle(services, request.principal.id, archive, () =>
    findOrCreateWorkspace(services.store, request, name),
  );
  return { workspace, bundleId: bundle.id };
}
