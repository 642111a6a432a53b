// The CLIs drop the mark of a remote state's sensitive output, and never mark its backend's credentials.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, beforeAll, expect, test } from "vitest";
import { unrecordedSteps } from "../conformance/case-file.js";
import { applied, outputValues, useService } from "./harness.js";
import { leaksOf } from "./read-everything.js";

const service = useService({ mode: "external" });

const SECRET = /hush/i;
const NETWORK = JSON.stringify({
  version: 4,
  terraform_version: "1.11.5",
  serial: 1,
  lineage: "x",
  resources: [],
  outputs: {
    vpc: { value: "vpc-1", type: "string" },
    password: { value: "hush-out", type: "string", sensitive: true },
    pin: { value: "hush", type: "string", sensitive: true },
  },
});

/** Stands for an `http` backend and for S3, whose reads are both one GET. */
const server = createServer((request, response) => {
  response.statusCode = request.url?.includes("network") ? 200 : 403;
  response.end(NETWORK);
});
let host: string;

beforeAll(async () => {
  await once(server.listen(0, "127.0.0.1"), "listening");
  host = `127.0.0.1:${(server.address() as AddressInfo).port}`;
});
afterAll(() => void server.close());

function reading(backend: string, config: string, more = ""): Record<string, string> {
  const main = `
    variable "given" { default = "hush" }
    resource "terraform_data" "first" {}
    data "terraform_remote_state" "network" {
      backend = "${backend}"
      config  = { ${config.replaceAll("HOST", host)} }
      ${more}
    }
    locals { outputs = data.terraform_remote_state.network.outputs }
    resource "terraform_data" "user" { input = [local.outputs.vpc, local.outputs.password, upper(local.outputs.pin)] }
    output "vpc" { value = terraform_data.user.output[0] }
    output "pin" { value = terraform_data.user.output[2] }`;
  // A default is a secret only where the backend is given it.
  return {
    "main.tf": config.includes("var.given") ? main : main.replace('default = "hush"', 'default = ""'),
    "network.state": NETWORK,
  };
}

const S3 = `bucket = "states", key = "network", region = "us-east-1", use_path_style = true
  endpoints = { s3 = "http://HOST", sts = "http://HOST" }`;

test.each([
  { name: "a file", backend: "local", config: 'path = "network.state"' },
  { name: "a password", backend: "http", config: 'address = "http://HOST/network", username = "a", password = "hush"' },
  { name: "a variable's default", backend: "http", config: 'address = "http://HOST/network", password = var.given' },
  { name: "an address with a user", backend: "http", config: 'address = "http://a:hush@HOST/network"' },
  {
    name: "a header, read during the apply",
    backend: "http",
    config: 'address = "http://HOST/network", headers = { Token = "hush" }',
    more: "depends_on = [terraform_data.first]",
  },
  { name: "keys", backend: "s3", config: `${S3}, access_key = "hush", secret_key = "hush", token = "hush"` },
])("no masked view shows a secret of the $backend backend with $name", async ({ backend, config, more }) => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const files = reading(backend, config, more);
  const options = { env: { AWS_EC2_METADATA_DISABLED: "true" } };
  await applied(client, workspace, files, options);
  expect(await outputValues(client, workspace)).toEqual({ vpc: "vpc-1", pin: null });
  expect(await client.run(workspace, files, options)).toMatchObject({ hasChanges: false });

  const { text: state } = await client.expectOk("GET", `/v1/workspaces/${workspace}/state`);
  expect(state).toContain('"pin":{"value":"HUSH","type":"string"}');
  expect(state.replaceAll('"sensitive_attributes":[]', "")).not.toMatch(/sensitive|mask/);

  await applied(client, workspace, files, { ...options, mode: "destroy" });
  expect(await leaksOf(SECRET, client, workspace)).toEqual([]);
});

test("no masked view shows a sensitive output that nothing reads", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const [step] = unrecordedSteps("remote-state-secret");
  await applied(client, workspace, step?.files ?? {});
  expect(await leaksOf(/MARKER/, client, workspace)).toEqual([]);
});

test("the error of a backend that refuses does not quote its password from the source", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const run = await client.run(workspace, reading("http", 'address = "http://HOST", password = "hush", typo = 1'));
  expect(JSON.stringify(run.diagnostics)).toContain("typo = 1");
  expect(await leaksOf(SECRET, client, workspace)).toEqual([]);
});

test("the everyday words in a sensitive object do not hide the reader's own values", async () => {
  const { client } = service;
  const workspace = await client.createWorkspace();
  const db = { password: "hush-inside", region: "us-east-1", stage: "production", vpc: "vpc-0123456789" };
  const type = ["object", Object.fromEntries(Object.keys(db).map((name) => [name, "string"]))];
  const outputs = { db: { value: db, type, sensitive: true }, vpc: { value: db.vpc, type: "string" } };
  const files = {
    "network.state": JSON.stringify({ ...JSON.parse(NETWORK), outputs }),
    "copy.txt": db.password,
    "main.tf": `
      variable "zone" {}
      data "terraform_remote_state" "network" {
        backend = "local"
        config  = { path = "network.state" }
      }
      locals { stage = "production" }
      resource "terraform_data" "web" {
        input = ["web-\${local.stage}", var.zone, data.terraform_remote_state.network.outputs.vpc]
      }
      resource "terraform_data" "user" { input = upper(data.terraform_remote_state.network.outputs.db.password) }
      resource "terraform_data" "copy" { input = file("copy.txt") }
      output "web" { value = terraform_data.web.output }`,
  };
  const options = { variables: { zone: "us-east-1a" } };
  const { id } = await client.run(workspace, files, options);
  const { text } = await client.expectOk("GET", `/v1/runs/${id}/plan?format=text`);
  for (const shown of ["web-production", "us-east-1a", db.vpc]) expect(text).toContain(shown);
  expect(text).not.toMatch(SECRET);

  expect(await client.apply(id)).toMatchObject({ status: "applied" });
  expect(await outputValues(client, workspace)).toEqual({ web: ["web-production", "us-east-1a", db.vpc] });
  // No mark leads to the copy, as with an imported object. The next plan finds it in the state by its text.
  await applied(client, workspace, files, { ...options, mode: "refresh-only" });
  expect(await outputValues(client, workspace)).toEqual({ web: ["web-production", "us-east-1a", db.vpc] });
  expect(await leaksOf(SECRET, client, workspace)).toEqual([]);
});
