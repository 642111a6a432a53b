import Type from "typebox";
import { Refusal } from "../../../refusal.js";
import { planDocument } from "../../../runs/saved-plans.js";
import { followRun } from "../../../runs/waiting.js";
import { noteCliPresence } from "../../../store/cli-presence.js";
import { getRun } from "../../../store/runs.js";
import { needs } from "../../access.js";
import { askerOf, documentBody, waitSignal } from "../../replies.js";
import type { App, RouteContext } from "../../routes/route.js";
import { Strict } from "../../schemas/common.js";
import { RunParams as params } from "../../schemas/runs.js";
import { LogReader } from "./log-reader.js";
import { logSubject, readLogSubject } from "./pool-note.js";
import { isLogComplete, phaseResource } from "./run-document.js";
import { refuseExpired, SignedParams, signedPath, signUrl } from "./signed-urls.js";

/** Under the idle limit of common proxies. */
const longestWaitMilliseconds = 20_000;

export function phaseRoutes(app: App, { services }: RouteContext): void {
  const { store } = services;
  const config = needs("read", "run");

  for (const [path, phase] of [
    ["plans", "plan"],
    ["applies", "apply"],
  ] as const) {
    app.get(`/${path}/:runId`, { config, schema: { operationId: "cloudGetPhase", params } }, async (request) => {
      const run = await getRun(store, request.params.runId);
      // With a saved plan and -auto-approve, `tofu` sends no approval and would wait for ever.
      if (phase === "apply" && run.status === "planned" && !run.autoApply) {
        throw new Refusal(
          "wrong_run_status",
          "The run has not been approved. Apply a saved plan without -auto-approve.",
        );
      }
      return { data: phaseResource(run, phase, signUrl(services, request, phase, await logSubject(store, run))) };
    });
  }

  app.get(
    "/plans/:runId/json-output",
    { config, schema: { operationId: "cloudGetPlan", params } },
    async (request, reply) =>
      documentBody(reply, planDocument(store, askerOf(reply), request.params.runId, "json", { reveal: false })),
  );

  app.get(
    "/plans/:runId/json-output-redacted",
    { config, schema: { operationId: "cloudGetGeneratedConfig", params } },
    async (request, reply) => {
      const { id, options } = await getRun(store, request.params.runId);
      // The CLI reads only the generated blocks then. To show a plan, it would need the providers' schemas in it.
      if (options.generateConfig)
        return documentBody(reply, planDocument(store, askerOf(reply), id, "json", { reveal: false }));
      const remedy = `Use "show -json", or GET /v1/runs/${id}/plan?format=text.`;
      throw new Refusal("unsupported", `Plinth does not support "show" of a saved plan as text. ${remedy}`);
    },
  );
}

export function logRoute(app: App, { services, stopping }: RouteContext): void {
  const logs = new LogReader(services.store);
  const querystring = Strict({
    offset: Type.Integer({ minimum: 0, default: 0 }),
    limit: Type.Integer({ minimum: 1, default: 65_536 }),
  });

  for (const phase of ["plan", "apply"] as const) {
    app.get(
      `/${phase}/${signedPath}`,
      { config: { waits: true }, schema: { operationId: "cloudReadLog", params: SignedParams, querystring } },
      async ({ params, query, principal }, reply) => {
        const { runId, note } = readLogSubject(params.subject);
        const run = await getRun(services.store, runId);
        refuseExpired(params, isLogComplete(run, phase) ? run.updatedAt.getTime() : Date.now());
        if (run.autoApply) await noteCliPresence(services.store, run, principal);
        reply.type("text/plain; charset=utf-8");
        const asker = askerOf(reply);

        // After an empty reply the CLI sleeps for up to two seconds, so the reply waits for news instead.
        const timeUp = new AbortController();
        const timer = setTimeout(() => timeUp.abort(), longestWaitMilliseconds);
        const signal = AbortSignal.any([waitSignal(reply, stopping), timeUp.signal]);
        try {
          for await (const _news of followRun(services, run.id, Number.MAX_SAFE_INTEGER, signal)) {
            const { bytes, complete } = await logs.read(asker, run.id, phase, note, query.offset);
            if (bytes.length > 0 || complete) return bytes.subarray(0, query.limit);
          }
          return (await logs.read(asker, run.id, phase, note, query.offset)).bytes.subarray(0, query.limit);
        } finally {
          clearTimeout(timer);
        }
      },
    );
  }
}
