import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { applied, expectProblem, holding, items, outputValues, stateFile, useService } from "../service/harness.js";
import { Client, type Run } from "../support/client.js";
import { projectDirectory, spawnPlinth } from "../support/plinth.js";
import { waitFor } from "../support/process.js";
import { Lab } from "../support/provider/lab.js";
import { type Files, temporaryDirectory } from "../support/temporary.js";
import { gatedComponents } from "./lab-stack.js";
import { deployed, dev, echo, typed } from "./support.js";

const service = useService({ mode: "embedded", onAgent: true, env: { PLINTH_PUBLIC_URL: "https://plinth.invalid" } });

function example(name: string): Files {
  const root = join(projectDirectory, "examples", name);
  const paths = readdirSync(root, { recursive: true, encoding: "utf8" }).filter((path) =>
    statSync(join(root, path)).isFile(),
  );
  return Object.fromEntries(paths.map((path) => [path, readFileSync(join(root, path))]));
}

function claimsOf(jwt: string): unknown {
  return JSON.parse(Buffer.from(jwt.split(".")[1] ?? "", "base64url").toString());
}

const next = (run: Run): Promise<Run> => service.client.settled(String(run.nextRun));

test("the Kubernetes provider's error for a missing CRD suggests deferring, and no other error does", async () => {
  const lab = new Lab();
  const workspace = await service.client.createWorkspace();
  const detailOf = async (summary: string): Promise<string | undefined> => {
    writeFileSync(join(lab.directory, "a.absent"), summary);
    const main = `${lab.header()}resource "lab_thing" "a" { name = "a" }`;
    return (await service.client.run(workspace, { "main.tf": main })).diagnostics[0]?.detail;
  };
  expect(await detailOf("API did not recognize GroupVersionKind from manifest (CRD may not be installed)")).toContain(
    "-defer",
  );
  expect(await detailOf("Unauthorized")).not.toContain("-defer");
});

test("the example converges in two rounds, each with its own approval", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const refused = await client.run(workspace, example("rounds"));
  expect(refused.diagnostics[0]?.detail).toMatch(/terraform_data.cluster.*defer: true/);

  const first = await client.run(workspace, example("rounds"), { defer: true });
  expect(first).toMatchObject({ status: "planned", complete: false, round: 1, summary: { add: 1, defer: 1 } });
  expect(await client.get(`/v1/runs/${first.id}/plan`)).toMatchObject({
    complete: false,
    deferred_changes: [{ reason: "instance_count_unknown", resource_change: { address: "terraform_data.agent[*]" } }],
  });
  const second = await next(await client.apply(first.id));
  expect(second).toMatchObject({ status: "planned", complete: true, round: 2, previousRun: first.id });
  expect(await client.apply(second.id)).toMatchObject({ status: "applied", nextRun: null });
  expect(await outputValues(client, workspace)).toEqual({ agents: ["agent on node-a", "agent on node-b"] });
});

test("rounds keep the inputs, the place in the line and autoApply, and replace once", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await applied(client, workspace, holding("old"));
  const files = {
    "main.tf": `variable "key" {}
      resource "terraform_data" "a" { input = var.key }
      resource "terraform_data" "b" { for_each = toset([terraform_data.a.output]) }`,
  };
  const options = { defer: true, autoApply: true, variables: { key: "k" }, replace: ["terraform_data.a"] };
  const { id: lockId } = (await client.expectOk("POST", `/v1/workspaces/${workspace}/lock`, {})).body;
  const first = await client.submit(workspace, files, options);
  const later = await client.submit(workspace, holding("newer"), { autoApply: true });
  await client.expectOk("DELETE", `/v1/workspaces/${workspace}/lock?lockId=${lockId}`);
  expect(await next(await client.settled(first.id))).toMatchObject({
    status: "applied",
    replace: [],
    summary: { add: 1, destroy: 0 },
  });
  expect(await client.settled(later.id)).toMatchObject({ status: "applied", baseVersion: 3 });
});

test("what an approval brings afresh passes on to the next round", async () => {
  const { client } = service;
  const files = {
    "main.tf": `resource "terraform_data" "a" { input = "k" }
      resource "terraform_data" "b" {
        for_each = toset([terraform_data.a.output])
        provisioner "local-exec" { command = "test $KEPT-$RENEWED = planned-fresh" }
      }`,
  };
  const env = { KEPT: "planned", RENEWED: "expired" };
  const first = await client.run(await client.createWorkspace(), files, { defer: true, env });
  const second = await next(await client.apply(first.id, { env: { RENEWED: "fresh" } }));
  expect(await client.apply(second.id)).toMatchObject({ status: "applied" });
});

test("a targeted plan is not complete, but has no next round", async () => {
  const { client } = service;
  const options = { defer: true, targets: ["terraform_data.a"] };
  const run = await applied(client, await client.createWorkspace(), holding("a"), options);
  expect([await client.get(`/v1/runs/${run.id}/plan`), run.nextRun]).toMatchObject([{ complete: false }, null]);
});

test("a round that makes no progress fails", async () => {
  const { client } = service;
  const files = { "main.tf": 'resource "terraform_data" "a" { for_each = toset([uuid()]) }' };
  const stuck = await next(await applied(client, await client.createWorkspace(), files, { defer: true }));
  expect(stuck).toMatchObject({
    status: "failed",
    nextRun: null,
    diagnostics: [{ summary: "The rounds make no progress" }],
  });
});

test("the example stack has two deployments, of which one approves itself", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const base = `/v1/workspaces/${workspace}`;
  const files = example("stack");
  const [staging, production] = await Promise.all(
    ["staging", "production"].map((deployment) => client.run(workspace, files, { deployment })),
  );
  expect(staging).toMatchObject({ status: "applied", approvedBy: "deployment rules", approval: { approved: true } });
  expect(production).toMatchObject({ status: "planned", deployment: "production", summary: { add: 3 } });
  expect((await client.expectOk("GET", `/v1/runs/${production?.id}/plan?format=text`)).text).toContain(
    'component.site["shop"].terraform_data.record',
  );
  await client.apply(production?.id ?? "");

  expect(await outputValues(client, workspace, "staging")).toEqual({
    urls: { www: "https://www.staging.example.com" },
  });
  expect(await client.get(`${base}/published-outputs`)).toMatchObject({
    urls: { value: { shop: "https://shop.example.com" } },
  });
  expect(await items(client, `${base}/deployments`)).toMatchObject([
    { name: "production", stateVersion: 1 },
    { name: "staging" },
  ]);
  expect(await items(client, `${base}/runs`)).toHaveLength(2);
  expect(await items(client, `${base}/runs?deployment=staging`)).toMatchObject([{ id: staging?.id }]);
  const page = await client.get<{ next: string }>(`${base}/resources?module=component.zone&limit=1`);
  expect(await items(client, `${base}/resources?module=component.zone&after=${page.next}`)).toMatchObject([
    { deployment: "staging" },
  ]);
  expect((await client.expectOk("GET", `${base}/states/1/diff?deployment=staging`)).text).toContain(
    "component.zone.terraform_data.zone",
  );
  expectProblem(await client.request("DELETE", base), 409, "workspace_not_empty", "deployment");
  expectProblem(await client.request("POST", `${base}/lock`, {}), 400, "invalid_request", '"deployment"');

  const destroy = await client.run(workspace, files, { deployment: "staging", mode: "destroy" });
  expect(destroy).toMatchObject({
    status: "planned",
    approval: { approved: false, reasons: ["The plan removes 2 objects."] },
  });
});

test("the command follows every round of a deployment", async () => {
  const main =
    echo("a") +
    echo("b", "for_each = toset([component.a.text])") +
    typed("output", "o", "string", 'value = component.b["plain"].text');
  const { url, token } = service.plinth;
  const args = ["apply", temporaryDirectory(deployed(main)), "-w", "by-command", "-deployment", "dev", "-auto-approve"];
  const { code, stdout } = await spawnPlinth(args, { PLINTH_URL: url, PLINTH_TOKEN: token }).finished;
  expect(stdout).toMatch(/component.b\[\*\].*next round.*component.b\["plain"\].*o = "plain"/s);
  expect(code).toBe(0);
});

test("rules approve nothing for a token that may not apply", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const { body } = await client.expectOk<{ token: string }>("POST", "/v1/tokens", {
    name: "planner",
    actions: ["read", "plan"],
    workspaces: ["*"],
  });
  const run = await new Client(client.url, body.token).run(workspace, example("stack"), { deployment: "staging" });
  expect(run).toMatchObject({ status: "planned", approval: { approved: true } });
});

test("without a rule, not even an empty plan applies itself", async () => {
  const run = await service.client.run(await service.client.createWorkspace(), deployed(""), dev);
  expect(run).toMatchObject({ status: "planned", hasChanges: false });
});

test("a new name is a new deployment, and the old one is destroyed with its last bundle", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await applied(client, workspace, deployed(echo("a")), dev);
  const renamed = deployed(echo("a"), 'deployment "other" {}');
  expect(await applied(client, workspace, renamed, { deployment: "other" })).toMatchObject({ summary: { add: 1 } });
  const destroy = { ...dev, mode: "destroy", autoApply: true };
  expect((await client.run(workspace, renamed, destroy)).diagnostics[0]?.detail).toContain("without a bundle");
  const { body } = await client.expectOk<Run>("POST", `/v1/workspaces/${workspace}/runs`, destroy);
  expect(await client.settled(body.id)).toMatchObject({ status: "applied", summary: { destroy: 1 } });
  expect(await items(client, `/v1/workspaces/${workspace}/resources`)).toMatchObject([{ deployment: "other" }]);
});

test("a locked deployment holds back no other", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const files = deployed(echo("a"), 'deployment "dev" {}\ndeployment "prod" {}');
  await applied(client, workspace, files, dev);
  await client.expectOk("POST", `/v1/workspaces/${workspace}/lock?deployment=dev`, {});
  const held = await client.submit(workspace, files, dev);
  await applied(client, workspace, files, { deployment: "prod" });
  expect(await client.get(`/v1/runs/${held.id}`)).toMatchObject({ status: "queued" });
});

test("the history, snapshots and outputs of a deployment are masked", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const main =
    typed("variable", "v", "string", "sensitive = true") +
    echo("a", "inputs = { v = var.v }", "./m") +
    typed("output", "o", "string", "value = var.v");
  const files = deployed(main, 'deployment "dev" {}\npublish_output "p" { value = deployment.dev.o }', {
    "m/main.tf": 'variable "v" {}\nresource "terraform_data" "x" { triggers_replace = var.v }',
  });
  for (const v of ["first-secret", "second-secret"])
    await applied(client, workspace, files, { ...dev, variables: { v } });
  const read = async (path: string): Promise<string> =>
    (await client.expectOk("GET", `/v1/workspaces/${workspace}/${path}`)).text;
  const paths = [
    "snapshot?deployment=dev&version=1",
    "states/2/diff?deployment=dev",
    "outputs?deployment=dev",
    "published-outputs?",
  ];
  for (const path of paths) {
    expect(await read(path)).not.toContain("-secret");
    expect(await read(`${path}&reveal=true`)).toContain("-secret");
  }
});

test("a subject that Google would refuse at the apply fails the plan", async () => {
  const { client } = service;
  const provider = "projects/1/locations/global/workloadIdentityPools/ci/providers/plinth";
  const plan = async (workspace: string, bytes: number, token = ""): Promise<Run> => {
    const deployment = "d".repeat(bytes - `workspace:${workspace}:deployment::phase:apply`.length);
    const inputs = token && "inputs = { jwt = identity_token.cloud.jwt }";
    const main = typed("variable", "jwt", "string", 'ephemeral = true\ndefault = ""');
    return client.run(workspace, deployed(main, `${token}\ndeployment "${deployment}" { ${inputs} }`), { deployment });
  };
  const refused = { status: "failed", diagnostics: [{ detail: expect.stringMatching(/127 bytes.*has 128/) }] };
  const withIdentity = await client.createWorkspace({ identity: { google: { provider } } });
  expect(await plan(withIdentity, 127)).toMatchObject({ status: "planned" });
  expect(await plan(withIdentity, 128)).toMatchObject(refused);
  const token = `identity_token "cloud" { audience = ["//iam.googleapis.com/${provider}"] }`;
  expect(await plan(await client.createWorkspace(), 128, token)).toMatchObject(refused);
});

test("the subject of the workspace's own identity names the deployment", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace({ identity: { other: { audience: "vault" } } });
  const directory = temporaryDirectory();
  const module = `variable "name" {}
    resource "terraform_data" "x" {
      provisioner "local-exec" { command = "cp $PLINTH_IDENTITY_TOKEN_FILE ${directory}/\${var.name}" }
    }`;
  const names = ["dev", "prod"];
  const files = deployed(
    typed("variable", "name", "string") + echo("a", "inputs = { name = var.name }", "./m"),
    names.map((name) => `deployment "${name}" { inputs = { name = "${name}" } }`).join("\n"),
    { "m/main.tf": module },
  );
  for (const deployment of names) {
    await applied(client, workspace, files, { deployment });
    expect(claimsOf(readFileSync(join(directory, deployment), "utf8"))).toMatchObject({
      sub: `workspace:${workspace}:deployment:${deployment}:phase:apply`,
      deployment,
    });
  }
});

test("a lock file's version must meet the stack's constraint", async () => {
  const lock = 'provider "registry.opentofu.org/plinth/lab" { version = "1.0.0" }';
  const files = deployed("", undefined, {
    "providers.tfcomponent.hcl": 'required_providers {\nlab = { source = "plinth/lab", version = "~> 2.0" }\n}',
    ".terraform.lock.hcl": lock,
  });
  expect(await service.client.run(await service.client.createWorkspace(), files, dev)).toMatchObject({
    status: "failed",
    diagnostics: [{ detail: expect.stringContaining("~> 2.0") }],
  });
});

test.each([
  { name: "no deployment", options: {}, says: "It declares: dev." },
  { name: "an undeclared deployment", options: { deployment: "prod" }, says: 'declares the deployment "prod"' },
  { name: "targets", options: { ...dev, targets: ["terraform_data.x"] }, says: '"targets"' },
  { name: "excludes", options: { ...dev, excludes: ["terraform_data.x"] }, says: '"excludes"' },
  { name: "replace", options: { ...dev, replace: ["terraform_data.x"] }, says: '"replace"' },
  { name: "providerInputs", options: { ...dev, providerInputs: { lab: { token: "t" } } }, says: '"providerInputs"' },
])("a run of a stack with $name fails", async ({ options, says }) => {
  const run = await service.client.run(await service.client.createWorkspace(), deployed(echo("a")), options);
  expect(run).toMatchObject({ status: "failed", diagnostics: [{ detail: expect.stringContaining(says) }] });
});

test("a stack validates without a deployment", async () => {
  const run = await service.client.run(await service.client.createWorkspace(), deployed(echo("a")), {
    operation: "validate",
  });
  expect(run.status).toBe("validated");
});

test("a component's state goes in and out as version 4, and destroy = true empties the deployment", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const state = `/v1/workspaces/${workspace}/state?deployment=dev`;
  const files = deployed(echo("a"), 'deployment "dev" { import = true }');
  expect((await client.run(workspace, files, dev)).diagnostics[0]?.summary).toContain("waiting for its state");
  expectProblem(await client.request("PUT", state, stateFile({ x: "kept" })), 400, "invalid_request", '"component"');
  await client.expectOk("PUT", `${state}&component=component.old`, stateFile({ x: "kept" }));
  expectProblem(
    await client.request("PUT", `${state}&component=component.old`, stateFile({ x: "other" })),
    409,
    "state_conflict",
    "force=true",
  );
  await client.expectOk("POST", `/v1/workspaces/${workspace}/state/move?deployment=dev`, {
    from: "component.old",
    to: "component.a",
  });

  expect(await applied(client, workspace, files, dev)).toMatchObject({ summary: { add: 0, change: 1 } });
  const exported = await client.get<{ resources: object[] }>(`${state}&component=component.a`);
  expect(exported).toMatchObject({
    version: 4,
    resources: [{ name: "x", instances: [{ attributes: { id: "kept" } }] }],
  });
  expect(exported.resources[0]).not.toHaveProperty("module");

  await applied(client, workspace, deployed(echo("a"), 'deployment "dev" { destroy = true }'), dev);
  await client.expectOk("DELETE", `/v1/workspaces/${workspace}`);
});

test("tokens and stored values reach a component, and no reply", async () => {
  const { client } = service;
  const [workspace, stranger] = [await client.createWorkspace(), await client.createWorkspace()];
  const set = `/v1/variable-sets/${workspace}`;
  await client.expectOk("PUT", set, { workspaces: [workspace] });
  await client.expectOk("PUT", `${set}/variables/password`, { value: "stored-secret", kind: "input", sensitive: true });
  await client.expectOk("PUT", `${set}/variables/licence`, { value: "first", kind: "input" });
  const seen = join(new Lab().directory, "seen");
  const module = `variable "secret" { ephemeral = true }
    resource "terraform_data" "x" {
      provisioner "local-exec" { command = "echo '\${var.secret}' | tee ${seen}" }
    }`;
  const deployments = `identity_token "cloud" { audience = ["cloud.test"] }
    store "varset" "keys" {
      name     = "${workspace}"
      category = "terraform"
    }
    deployment "dev" {
      inputs = {
        secret  = "\${identity_token.cloud.jwt} \${store.varset.keys.password}"
        licence = store.varset.keys.stable.licence
      }
    }`;
  const main =
    typed("variable", "secret", "string", "ephemeral = true") + echo("a", "inputs = { secret = var.secret }", "./m");
  const files = deployed(main, deployments, { "m/main.tf": module });
  const { id } = await applied(client, workspace, files, dev);

  const [jwt = "", password] = readFileSync(seen, "utf8").trim().split(" ");
  expect([claimsOf(jwt), password]).toMatchObject([
    { aud: "cloud.test", sub: `workspace:${workspace}:deployment:dev:phase:apply` },
    "stored-secret",
  ]);
  const replies = JSON.stringify([
    await client.events(id),
    await client.get(`/v1/runs/${id}/plan?reveal=true`),
    await client.get(`/v1/runs/${id}`),
  ]);
  expect(replies).not.toMatch(/stored-secret|eyJ/);

  expect((await client.run(stranger, files, dev)).diagnostics[0]?.detail).toContain("No variable set");
  await client.expectOk("PUT", `${set}/variables/licence`, { value: "second", kind: "input" });
  expect((await client.run(workspace, files, dev)).diagnostics).toMatchObject([{ summary: "Stable value changed" }]);
});

test.each([
  { how: "killed", force: true },
  { how: "canceled", force: false },
])("a $how apply keeps the finished components, and names what is in doubt", async ({ force }) => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const lab = new Lab();
  const files = gatedComponents(lab);
  const { id } = await client.submit(workspace, files, { ...dev, autoApply: true });
  await waitFor("the second object is being created", async () => lab.calls("create").length === 2);
  await client.expectOk("POST", `/v1/runs/${id}/cancel`, { force });
  const inDoubt = [{ address: "component.second.lab_thing.t", action: "create" }];
  expect(await client.settled(id)).toMatchObject({ status: "canceled", inDoubt });
  expect(await items(client, `/v1/workspaces/${workspace}/doubts?deployment=dev`)).toMatchObject(inDoubt);
  expect(await items(client, `/v1/workspaces/${workspace}/resources?deployment=dev`)).toMatchObject([
    { address: "component.first.lab_thing.t" },
  ]);
  expect((await client.run(workspace, files, dev)).diagnostics).toMatchObject([
    { detail: expect.stringContaining("what came of: create component.second.lab_thing.t") },
  ]);
});
