// No way to a changed state or to an apply goes round a rule.

import { randomUUID } from "node:crypto";
import { subscribe, unsubscribe } from "node:diagnostics_channel";
import type { FastifyInstance } from "fastify";
import { pino } from "pino";
import { beforeAll, expect, test } from "vitest";
import { buildApp } from "../../src/service/api/app.js";
import type { Services } from "../../src/service/services.js";
import { readSettings } from "../../src/service/settings.js";
import { addresses, applied, expectProblem, holding, items, stateFile, useService } from "../service/harness.js";
import { deployed, dev, echo } from "../stacks/support.js";
import { CLIS, Project } from "../stock/cli.js";
import type { Client, Run } from "../support/client.js";
import { waitFor } from "../support/process.js";
import { data, ruleFor, tokenFor, verdictOf, WORKING } from "./support.js";

const service = useService({ mode: "embedded" });
/** Has every scope but `override`. */
let author: Client;
let approver: Client;

beforeAll(async () => {
  author = await tokenFor(service.client, "author", [...WORKING, "secrets", "admin"]);
  approver = await tokenFor(service.client, "approver");
});

async function ruled(settings = {}, files = holding("a")): Promise<{ workspace: string; rule: string }> {
  const workspace = await service.client.createWorkspace(settings);
  await applied(author, workspace, files);
  return { workspace, rule: await ruleFor(service.client, workspace, { approvals: 1 }) };
}

function expectWaiting(run: Run, rule: string): void {
  expect([run.status, verdictOf(run, rule)?.status], JSON.stringify(run.diagnostics)).toEqual(["planned", "pending"]);
}

const address = { address: "terraform_data.a" };

/** By route: a body with which it would change the state. */
const stateChanges: Record<string, unknown> = {
  "PUT /v1/workspaces/:name/state": stateFile({ b: "b" }),
  "POST /v1/workspaces/:name/state/rollback": { version: 1 },
  "POST /v1/workspaces/:name/state/move": { from: "terraform_data.a", to: "terraform_data.b" },
  "POST /v1/workspaces/:name/state/taint": address,
  "POST /v1/workspaces/:name/state/untaint": address,
  "POST /v1/workspaces/:name/state/remove": address,
  "POST /v1/workspaces/:name/doubts/:doubtId/adopt": {},
  "POST /v1/workspaces/:name/backend": stateFile({ b: "b" }),
  "LOCK /v1/workspaces/:name/backend": { ID: randomUUID(), Operation: "OperationTypeApply" },
  "POST /api/v2/workspaces/:name/actions/lock": {},
  "POST /api/v2/workspaces/:name/state-versions": { data: { attributes: {} } },
  "DELETE /v1/workspaces/:name": undefined,
};

/** The tests below go through each of these. */
const applyStarters = [
  "POST /v1/workspaces/:name/runs",
  "POST /v1/runs/:runId/apply",
  "POST /v1/runs/:runId/override",
  // test/service/rerun.test.ts goes through this one.
  "POST /v1/runs/:runId/rerun",
  // test/changesets goes through these three.
  "POST /v1/changesets",
  "POST /v1/changesets/:changesetId/approve",
  "POST /v1/changesets/:changesetId/resume",
  // test/checks goes through this one.
  "PATCH /api/v2/task-results/:checkId/callback",
  "POST /api/v2/runs",
  "POST /api/v2/runs/run-:runId/actions/apply",
];

/** These stop, unlock, upload, configure or refuse. A test below has the settings that need `override`. An agent's messages need a lease, which only a queued apply gives. */
const harmless = [
  /\/(cancel|discard|recheck|dismiss|drift|evaluate|why|bundles|configuration-versions|unlock|force-unlock)$/,
  /^(POST|DELETE) \/v1\/workspaces\/:name\/lock$/,
  /^UNLOCK /,
  / \/api\/v2\/\*$/,
  /^(PUT \/v1|PATCH \/api\/v2)\/workspaces\/:name$/,
  /^POST \/api\/v2\/organizations\/:organization\/workspaces$/,
  /^PUT \/api\/v2\/signed\/upload\//,
  /\/variables\/:key$/,
  / \/v1\/(variable-sets|tokens|signing-keys|webhooks|pools|rules|teams|trusts|people|token-exchange)\b/,
  /^POST \/(v1\/(logins|sign-out)|auth\/token)$/,
  /^POST \/agent\//,
];

test("every route that changes anything is known to be one of these, or to be harmless", async () => {
  const routes = await changingRoutes();
  const doors = routes.filter((route) => !harmless.some((pattern) => pattern.test(route)));
  expect(doors.sort()).toEqual([...Object.keys(stateChanges), ...applyStarters].sort());
});

/** From the router itself, since the OpenAPI document leaves out the stock CLIs' routes. */
async function changingRoutes(): Promise<string[]> {
  const routes: string[] = [];
  const record = (message: unknown): void => {
    (message as { fastify: FastifyInstance }).fastify.addHook("onRoute", ({ method, url }) => {
      for (const name of [method].flat()) if (!["GET", "HEAD", "OPTIONS"].includes(name)) routes.push(`${name} ${url}`);
    });
  };
  subscribe("fastify.initialization", record);
  const app = await buildApp({ settings: readSettings({}), log: pino({ level: "silent" }) } as Services);
  await app.ready();
  unsubscribe("fastify.initialization", record);
  await app.close();
  return routes;
}

test("a change of the state without a plan needs the scope override", async () => {
  const { workspace, rule } = await ruled();
  const send = (client: Client, route: string) => {
    const [method = "", path = ""] = route.replace(":name", workspace).replace(":doubtId", "1").split(" ");
    return client.request(method, path, stateChanges[route]);
  };
  for (const route of Object.keys(stateChanges)) {
    const { status, text } = await send(author, route);
    expect([route, status, text]).toEqual([route, 403, expect.stringMatching(`${rule}.*override`)]);
  }
  expect(await author.get(`/v1/workspaces/${workspace}`)).toMatchObject({ stateVersion: 1, lock: null });

  const remove = "POST /v1/workspaces/:name/state/remove";
  await ruleFor(service.client, workspace, { approvals: 1, enforcement: "advisory" }, rule);
  expect((await send(author, "POST /v1/workspaces/:name/state/taint")).status).toBe(200);
  await ruleFor(service.client, workspace, {}, rule);
  expect((await send(await tokenFor(service.client, "boss", ["apply", "override"]), remove)).status).toBe(200);
  expect(await addresses(author, workspace)).toEqual([]);
});

test("to choose who runs a workspace's phases, or its terraform.workspace, needs the scope override", async () => {
  const { workspace } = await ruled();
  const path = `/v1/workspaces/${workspace}`;
  await service.client.expectOk("PUT", "/v1/pools/untrusted", { workspaces: [workspace] });
  for (const change of [{ pool: "untrusted" }, { applyPool: "untrusted" }, { terraformWorkspace: "other" }]) {
    expectProblem(await author.request("PUT", path, change), 403, "forbidden", '"override"');
  }
  await author.expectOk("PUT", path, { description: "New.", applyPool: null, terraformWorkspace: "default" });
  await service.client.expectOk("PUT", path, { applyPool: "untrusted" });
  expectProblem(await author.request("PUT", path, { applyPool: null }), 403, "forbidden", "applyPool");
});

test("every kind of plan waits, and its author can neither approve it nor override the approvals", async () => {
  const { workspace, rule } = await ruled();
  for (const options of [
    { mode: "destroy" },
    { mode: "destroy", forget: true },
    { mode: "refresh-only" },
    { replace: ["terraform_data.a"] },
    { targets: ["terraform_data.a"] },
    { bundle: undefined },
  ]) {
    const run = await author.run(workspace, holding("b"), { autoApply: true, ...options });
    expectWaiting(run, rule);
    expectProblem(await author.request("POST", `/v1/runs/${run.id}/apply`, {}), 403, "self_approval");
    const override = { gate: rule, reason: "In a hurry." };
    expectProblem(
      await service.client.request("POST", `/v1/runs/${run.id}/override`, override),
      409,
      "not_overridable",
    );
  }
  expect(await author.get(`/v1/workspaces/${workspace}`)).toMatchObject({ stateVersion: 1 });
});

test("a later round needs its own approval", async () => {
  const { workspace, rule } = await ruled();
  const main = data("a") + data("source") + data("later", "for_each = toset([terraform_data.source.id])");
  const first = await author.run(workspace, { "main.tf": main }, { autoApply: true, defer: true });
  const second = await author.settled(String((await approver.apply(first.id)).nextRun));
  expectWaiting(second, rule);
  expectProblem(await author.request("POST", `/v1/runs/${second.id}/apply`, {}), 403, "self_approval");
});

test("a stack's own rules approve nothing", async () => {
  const workspace = await service.client.createWorkspace();
  const rule = await ruleFor(service.client, workspace, { approvals: 1 });
  const approving = `deployment "dev" {}
    deployment_group "dev_default" { auto_approve_checks = [deployment_auto_approve.all] }
    deployment_auto_approve "all" {\ncheck {\ncondition = true\nreason = "Never."\n}\n}`;
  const run = await author.run(workspace, deployed(echo("a"), approving), dev);
  expect(run.approval).toMatchObject({ approved: true });
  expectWaiting(run, rule);
});

test("a triggered run waits, and is the work of whoever sent its configuration", async () => {
  const upstream = await service.client.createWorkspace({ shareOutputsWith: ["*"] });
  await applied(approver, upstream, holding("one"));
  const reader = `data "terraform_remote_state" "up" {
      backend = "remote"
      config  = { workspaces = { name = "${upstream}" } }
    }
    ${data("a", "input = data.terraform_remote_state.up.outputs.a")}`;
  const { workspace, rule } = await ruled({ runTriggers: true }, { "main.tf": reader });
  await applied(approver, upstream, holding("two"));
  const { id } = await waitFor("a run is triggered", async () =>
    (await items<Run>(author, `/v1/workspaces/${workspace}/runs`)).find(({ trigger }) => trigger),
  );
  expectWaiting(await author.settled(id), rule);
  expectProblem(await author.request("POST", `/v1/runs/${id}/apply`, {}), 403, "self_approval");
});

test("a module test makes real objects only with the scope override", async () => {
  const { workspace } = await ruled();
  const files = { "main.tf": data("a", 'provisioner "local-exec" { command = "true" }'), "a.tftest.hcl": 'run "a" {}' };
  const refused = await author.run(workspace, files, { operation: "test" });
  expect(refused).toMatchObject({ status: "tests_failed", realChanges: false });
  expect(JSON.stringify(await author.get(`/v1/runs/${refused.id}/tests`))).toContain("override");
  expect(await service.client.run(workspace, files, { operation: "test" })).toMatchObject({ status: "tests_passed" });
});

test.concurrent.each(CLIS)("%s applies nothing under a cloud block without the approval of another", async (cli) => {
  const { workspace, rule } = await ruled();
  const project = new Project(cli, author, workspace).withCloud().write(holding("b"));
  await project.run("init");
  expect(await project.run("apply -auto-approve", { code: 1 })).toMatch(`Waiting at the gate ${rule}`);
  expect(await project.run("apply", { code: 1, input: "yes\n" })).toContain("is this run's author");
  expect(await project.run("state rm terraform_data.a", { code: 1 })).toContain('"override" scope');

  await ruleFor(service.client, workspace, { maxDeletes: 0 }, rule);
  for (const command of ["plan -destroy", "destroy -auto-approve", "destroy"]) {
    expect(await project.run(command, { code: 1, input: "yes\n" })).toContain(`Stopped by the gate ${rule}`);
  }
  expect(await author.get(`/v1/workspaces/${workspace}`)).toMatchObject({ stateVersion: 1 });
});

test.concurrent.each(CLIS)(
  "%s plans with the http backend, and is refused before an apply makes anything",
  async (cli) => {
    const { workspace } = await ruled();
    const main = data("a") + data("b", 'provisioner "local-exec" { command = "echo it ran" }');
    const project = new Project(cli, author, workspace).withHttpBackend().write({ "main.tf": main });
    await project.run("init");
    expect(await project.run("plan")).toContain("1 to add");
    expect(await project.run("apply -auto-approve", { code: 1 })).not.toContain("it ran");
  },
);
