import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { applied, expectProblem, GatedChain, holding, useService } from "../service/harness.js";
import { Client, type Run } from "../support/client.js";
import { spawnPlinth } from "../support/plinth.js";
import { type Finished, waitFor } from "../support/process.js";
import { LAB_REQUIREMENT, Lab } from "../support/provider/lab.js";
import { type Files, temporaryDirectory } from "../support/temporary.js";

const service = useService({ mode: "embedded", onAgent: true });
const operation = "test";
const THING = 'resource "lab_thing" "a" { name = "a" }\n';
const APPLY = { "a.tftest.hcl": 'run "a" {}' };
const MOCKED = { "main.tf": LAB_REQUIREMENT + THING, "a.tftest.hcl": 'mock_provider "lab" {}\nrun "a" {}' };

function asserting(condition: string, message: string): string {
  return `run "b" {\n assert {\n condition = ${condition}\n error_message = ${message}\n }\n}\n`;
}

async function junit(id: string): Promise<string> {
  return (await service.client.expectOk("GET", `/v1/runs/${id}/tests?format=junit`)).text;
}

/** Starts a test, and returns once the provider holds the creation of its second object. */
async function heldTest(settings = {}): Promise<{ chain: GatedChain; workspace: string; id: string }> {
  const chain = new GatedChain();
  const workspace = await service.client.createWorkspace(settings);
  const { id } = await service.client.submit(workspace, { ...chain.files, ...APPLY }, { operation });
  await waitFor("the second object is being created", () => chain.created().includes("second"));
  return { chain, workspace, id };
}

const LEFT = [
  { file: "a.tftest.hcl", module: ".", address: "lab_thing.first", inDoubt: false },
  { file: "a.tftest.hcl", module: ".", address: "lab_thing.second", inDoubt: true },
];

test("a test makes and destroys its objects, beside the workspace's state and its other runs", async () => {
  const { client } = service;
  const { chain, workspace, id } = await heldTest();
  await applied(client, workspace, holding("kept"));
  const before = await client.get(`/v1/workspaces/${workspace}/state`);
  expect(await client.get(`/v1/runs/${id}`)).toMatchObject({ status: "testing", settled: false });
  expectProblem(await client.request("GET", `/v1/runs/${id}/tests`), 404, "tests_not_found", "testing");
  chain.open();

  expect(await client.settled(id)).toMatchObject({ status: "tests_passed", tests: { passed: 1, remaining: [] } });
  expect([chain.created(), chain.lab.objects()]).toEqual([["first", "second", "third"], []]);
  expect(await client.get(`/v1/workspaces/${workspace}/state`)).toEqual(before);
  expect(await client.events(id)).toContainEqual(expect.objectContaining({ type: "test_run", action: "pass" }));
});

test("results come as JSON and JUnit XML, without secrets", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/stored`, {
    value: "stored-secret",
    sensitive: true,
  });
  const main = `variable "stored" {}\nvariable "passed" { default = "" }
    output "made" {\n value = strrev("terces-edam")\n sensitive = true\n}`;
  const second = asserting('var.passed == ""', '"<${var.stored} ${var.passed}>"');
  const tests = `run "a" {}\n${second.replace("{\n", "{\n variables {\n passed = run.a.made\n }\n")}`;
  const run = await client.run(workspace, { "main.tf": main, "a.tftest.hcl": tests }, { operation });
  expect(run).toMatchObject({ status: "tests_failed", tests: { passed: 1, failed: 1 } });
  const detail = "<(sensitive value) (sensitive value)>";
  expect(await client.get(`/v1/runs/${run.id}/tests`)).toMatchObject({
    files: [{ path: "a.tftest.hcl", runs: [{ status: "pass" }, { status: "fail", diagnostics: [{ detail }] }] }],
  });
  const xml = await junit(run.id);
  expect(xml).toContain("&#60;(sensitive value) (sensitive value)&#62;");
  expect(xml).not.toContain("-secret");
});

test("a token without apply runs mocked tests, and creates nothing", async () => {
  const workspace = await service.client.createWorkspace();
  const request = { name: "ci", actions: ["read", "plan"], workspaces: [workspace] };
  const { body } = await service.client.expectOk<{ token: string }>("POST", "/v1/tokens", request);
  const client = new Client(service.plinth.url, body.token);
  expect(await client.run(workspace, MOCKED, { operation })).toMatchObject({
    status: "tests_passed",
    realChanges: false,
  });
  const lab = new Lab();
  const run = await client.run(workspace, { "main.tf": lab.header() + THING, ...APPLY }, { operation });
  expect([run.status, lab.calls("create")]).toEqual(["tests_failed", []]);
  expect(await junit(run.id)).toContain("only if its token has the &#34;apply&#34; scope");
});

test("a canceled test cleans up, and names the create that it cut short", async () => {
  const { chain, id } = await heldTest();
  await service.client.expectOk("POST", `/v1/runs/${id}/cancel`, {});
  const remaining = LEFT.filter(({ inDoubt }) => inDoubt);
  expect(await service.client.settled(id)).toMatchObject({ status: "canceled", tests: { remaining } });
  expect(chain.lab.objects()).toEqual([]);
});

test("a killed test names what remains, and gives it as a state", async () => {
  const { client } = service;
  const { id } = await heldTest();
  await client.expectOk("POST", `/v1/runs/${id}/cancel`, { force: true });
  expect(await client.settled(id)).toMatchObject({ status: "canceled", tests: { remaining: LEFT } });
  expect(await junit(id)).toContain("lab_thing.second (a.tftest.hcl, in doubt)");
  expect(await client.get(`/v1/runs/${id}/tests/state?file=a.tftest.hcl`)).toMatchObject({
    version: 4,
    resources: [{ type: "lab_thing", name: "first" }],
  });
});

test("a workspace is not deleted with the only record of what a test left", async () => {
  const { client } = service;
  const { id, workspace } = await heldTest();
  await client.expectOk("POST", `/v1/runs/${id}/cancel`, { force: true });
  await client.settled(id);
  expectProblem(await client.request("DELETE", `/v1/workspaces/${workspace}`), 409, "workspace_not_empty", id);
  await client.expectOk("DELETE", `/v1/workspaces/${workspace}?forgetTestObjects=true`);
});

test("a test whose worker is lost names what remains, and is not run again", async () => {
  const { chain, id } = await heldTest({ pool: null });
  await service.plinth.restart("SIGKILL");
  expect(await service.client.settled(id)).toMatchObject({ status: "interrupted", tests: { remaining: LEFT } });
  expect(chain.created()).toEqual(["first", "second"]);
});

test.each([
  { naming: "autoApply", options: { operation, autoApply: true } },
  { naming: "mode", options: { operation, mode: "destroy" } },
  { naming: "targets", options: { operation, targets: ["a.b"] } },
  { naming: "defer", options: { operation, defer: true } },
  { naming: "filter", options: { filter: ["a.tftest.hcl"] } },
])("$naming is refused where it means nothing", async ({ naming, options }) => {
  const path = `/v1/workspaces/${await service.client.createWorkspace()}/runs`;
  expectProblem(await service.client.request("POST", path, options), 400, "invalid_request", naming);
});

test("a test that cannot be loaded fails, and so does its JUnit report", async () => {
  const run: Run = await service.client.run(await service.client.createWorkspace(), holding("a"), { operation });
  expect(run).toMatchObject({ status: "failed", diagnostics: [{ summary: "No test files" }] });
  expect(await junit(run.id)).toContain('errors="1"');
});

test("plinth test exits with 1 on a failure, filters files and writes JUnit XML", async () => {
  const files: Files = { ...holding("a"), ...APPLY, "tests/b.tftest.hcl": asserting('output.a == "b"', '"Not b."') };
  const directory = temporaryDirectory(files);
  const env = { PLINTH_URL: service.plinth.url, PLINTH_TOKEN: service.plinth.token, PLINTH_WORKSPACE: "cli" };
  const plinth = (...args: string[]): Promise<Finished> => spawnPlinth(["test", directory, ...args], env).finished;
  const report = join(temporaryDirectory(), "junit.xml");
  expect(await plinth(`-junit-xml=${report}`)).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("1 passed, 1 failed"),
    stderr: expect.stringContaining("Not b."),
  });
  expect(readFileSync(report, "utf8")).toContain('<testsuites tests="2" failures="1"');
  expect(await plinth("-filter=a.tftest.hcl")).toMatchObject({ code: 0 });
});

test("the command takes -test-directory, and prints the values of a failed assertion without secrets", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  await client.expectOk("PUT", `/v1/workspaces/${workspace}/variables/pin`, { value: "k3y", sensitive: true });
  const directory = temporaryDirectory({
    "main.tf": 'variable "pin" {}\noutput "size" { value = 7 }',
    "checks/a.tftest.hcl": asserting('output.size == 8 || upper(var.pin) == ""', '"No."'),
  });
  const env = { PLINTH_URL: service.plinth.url, PLINTH_TOKEN: service.plinth.token, PLINTH_WORKSPACE: workspace };
  const { code, stdout, stderr } = await spawnPlinth(["test", directory, "-test-directory=checks"], env).finished;
  expect(code).toBe(1);
  expect(stdout + stderr).toContain("output.size is 7");
  expect(stdout + stderr).toContain("upper(var.pin) is (sensitive value)");
  expect(stdout + stderr).not.toMatch(/k3y/i);
});

test("a validation reads the test files and their helper modules, unless it is told not to", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const files = {
    "main.tf": "",
    "tests/a.tftest.hcl": 'run "a" { skip_cleanup = true }',
    "other/a.tftest.hcl": 'run "a" {\n module { source = "./helper" }\n}',
    "helper/main.tf": 'output "a" { value = var.none }',
  };
  const validate = (options: object): Promise<Run> =>
    client.run(workspace, files, { operation: "validate", ...options });
  expect(await validate({})).toMatchObject({ status: "validated", diagnostics: [{ code: "unsupported_feature" }] });
  expect(await validate({ testDirectory: "other" })).toMatchObject({
    status: "failed",
    diagnostics: [{ range: { filename: "helper/main.tf" } }],
  });
  expect(await validate({ testDirectory: "other", noTests: true })).toMatchObject({
    status: "validated",
    diagnostics: [],
  });
});
