import Type from "typebox";
import { authorize } from "../../../access/can.js";
import type { Principal } from "../../../principal.js";
import { Refusal } from "../../../refusal.js";
import { authorOf, refuseConflictingOptions, type Submission, submitRun } from "../../../runs/submit.js";
import { expectCli } from "../../../store/cli-presence.js";
import { type ConfigurationVersion, getConfigurationVersion } from "../../../store/configuration-versions.js";
import { getWorkspace, type Workspace } from "../../../store/workspaces.js";
import { needs } from "../../access.js";
import { auditOf, submissionDetails } from "../../audit.js";
import type { App, RouteContext } from "../../routes/route.js";
import { Strict } from "../../schemas/common.js";
import { callerDialect } from "../caller.js";
import { Body, Flag, Relationship } from "./json-api.js";
import { answerAboutRun } from "./runs.js";

const { Optional } = Type;
const Addresses = Optional(Type.Array(Type.String()));

const RunBody = Body(
  {
    "auto-apply": Flag,
    "is-destroy": Flag,
    "refresh-only": Flag,
    refresh: Flag,
    // Every plan that is not speculative is saved.
    "save-plan": Flag,
    "allow-config-generation": Flag,
    "target-addrs": Addresses,
    "replace-addrs": Addresses,
    "invoke-action-addrs": Addresses,
    variables: Optional(Type.Array(Strict({ key: Type.String(), value: Type.String() }))),
    message: Optional(Type.String({ maxLength: 10_000 })),
  },
  { workspace: Relationship, "configuration-version": Relationship },
);
type RunAttributes = Type.Static<typeof RunBody>["data"]["attributes"];

export function submissionRoute(app: App, { services }: RouteContext): void {
  const { store } = services;
  app.post(
    "/runs",
    { config: needs("plan", "list"), schema: { operationId: "cloudCreateRun", body: RunBody } },
    async (request, reply) => {
      const { principal } = request;
      const { attributes, relationships } = request.body.data;
      const version = await getConfigurationVersion(store, relationships["configuration-version"].data.id);
      request.auditWorkspace = version.workspace;
      authorize(principal, "plan", version.workspace);
      if (attributes["auto-apply"]) authorize(principal, "apply", version.workspace);
      if (relationships.workspace.data.id !== version.workspace) {
        throw new Refusal(
          "invalid_request",
          `The configuration version belongs to the workspace "${version.workspace}".`,
        );
      }

      const workspace = await getWorkspace(store, version.workspace);
      const submission = {
        ...toSubmission(attributes, version, workspace, principal),
        callerDialect: callerDialect(request.headers),
      };
      const { autoApply, speculative, options } = submission;
      const modes = { destroy: attributes["is-destroy"], refreshOnly: attributes["refresh-only"] };
      refuseConflictingOptions({ ...options, ...modes, autoApply, speculative });
      const audit = auditOf(request, 201, submissionDetails);
      const run = await submitRun(services, workspace, submission, async (tx, stored) => {
        if (autoApply) await expectCli(tx, stored.id);
        await audit(tx, stored);
      });
      return reply.code(201).send(await answerAboutRun(services, principal, run.id));
    },
  );
}

function toSubmission(
  attributes: RunAttributes,
  version: ConfigurationVersion,
  { settings }: Workspace,
  principal: Principal,
): Submission {
  const { "is-destroy": destroys, "refresh-only": refreshesOnly, variables = [] } = attributes;
  if (version.bundleId === null) throw new Refusal("bundle_required", "The configuration has not been uploaded yet.");
  return {
    bundleId: version.bundleId,
    operation: "plan",
    autoApply: attributes["auto-apply"] ?? false,
    speculative: version.speculative,
    options: {
      mode: destroys ? "destroy" : refreshesOnly ? "refresh-only" : "normal",
      // The CLI's command line is the whole request, so nothing is taken from the run last applied.
      directory: settings.workingDirectory || ".",
      varFiles: [],
      targets: attributes["target-addrs"] ?? [],
      replace: attributes["replace-addrs"] ?? [],
      invoke: attributes["invoke-action-addrs"],
      refresh: attributes.refresh ?? true,
      message: attributes.message ?? "",
      ...(attributes["allow-config-generation"] && { generateConfig: true }),
    },
    inputs: { variables: variables.map(({ key, value }) => ({ name: key, format: "hcl", text: value })), env: [] },
    author: authorOf(principal),
    createdBy: principal.name,
    // The `cloud` block always says whether it has -auto-approve. The `remote` backend never does.
    via: attributes["auto-apply"] === undefined ? "remote backend" : undefined,
    // The CLI repeats a request that got no answer or a 5xx, and has no key of its own.
    idempotencyKey: `configuration-version:${version.id}`,
  };
}
