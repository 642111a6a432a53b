import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { RateLimit } from "../../src/service/api/rate-limit.js";
import { limitsOf, readSettings } from "../../src/service/settings.js";
import { archive, Client } from "../support/client.js";
import type { Files } from "../support/temporary.js";
import { expectProblem, useService } from "./harness.js";

// The limits on a run's time and memory are tested with the runner.
const limits = {
  PLINTH_MAX_UPLOAD_MB: 1,
  PLINTH_MAX_UNPACKED_MB: 2,
  PLINTH_MAX_BUNDLE_FILES: 10,
  PLINTH_MAX_NESTING: 2000,
  PLINTH_MAX_MODULE_DEPTH: 3,
  PLINTH_MAX_INSTANCES: 20,
  PLINTH_MAX_REQUESTS_PER_MINUTE: 100,
};
const env = Object.fromEntries(Object.entries(limits).map(([name, value]) => [name, String(value)]));
const service = useService({ mode: "external", env });

const nested = (depth: number): Files => ({
  "main.tf": `output "a" { value = ${"abs(".repeat(depth)}1${")".repeat(depth)} }`,
});

test("the limits in force are reported", async () => {
  await expect
    .poll(() => service.client.get("/v1/system"), { timeout: 60_000 })
    .toMatchObject({ isolation: "none", limits });
});

test("the defaults leave room for 100,000 instances and tens of thousands of requests a second", () => {
  expect(limitsOf(readSettings({}))).toMatchObject({
    PLINTH_MAX_INSTANCES: 1_000_000,
    PLINTH_MAX_REQUESTS_PER_MINUTE: 3_000_000,
  });
  expect(() => readSettings({ PLINTH_MAX_NESTING: "2001" })).toThrow("PLINTH_MAX_NESTING must be at most 2000");
});

test.each([
  { setting: "PLINTH_MAX_UPLOAD_MB", code: "request_too_large", files: { a: randomBytes(1_100_000) } },
  { setting: "PLINTH_MAX_UNPACKED_MB", code: "bundle_too_large", files: { a: Buffer.alloc(3_000_000) } },
  {
    setting: "PLINTH_MAX_BUNDLE_FILES",
    code: "bundle_too_large",
    files: Object.fromEntries(Array.from({ length: 11 }, (_, index) => [`${index}.tf`, ""])),
  },
])("an upload past $setting is refused by that name", async ({ setting, code, files }) => {
  const { client } = service;
  const path = `/v1/workspaces/${await client.createWorkspace()}/bundles`;
  expectProblem(await client.request("POST", path, await archive(files)), 413, code, setting);
});

test.each([
  { setting: "PLINTH_MAX_NESTING", files: nested(2001) },
  { setting: "PLINTH_MAX_MODULE_DEPTH", files: { "main.tf": 'module "again" { source = "./" }' } },
  { setting: "PLINTH_MAX_INSTANCES", files: { "main.tf": 'resource "terraform_data" "a" { count = 21 }' } },
] as const)("a run past $setting fails by that name", async ({ setting, files }) => {
  const { client } = service;
  const detail = expect.stringMatching(`${limits[setting]} .*${setting}`);
  expect(await client.run(await client.createWorkspace(), files)).toMatchObject({
    status: "failed",
    diagnostics: [{ detail }],
  });
});

test("the runner's stack holds the deepest nesting that can be set", async () => {
  const { client } = service;
  expect(await client.run(await client.createWorkspace(), nested(1990))).toMatchObject({
    diagnostics: [],
    status: "planned",
  });
});

test("a token past its requests is told when to come back, and others go on", async () => {
  const grant = { name: "busy", actions: ["read"], workspaces: ["*"] };
  const { body } = await service.client.expectOk<{ token: string }>("POST", "/v1/tokens", grant);
  const busy = new Client(service.client.url, body.token);
  let reply = await busy.request("GET", "/v1/workspaces?limit=1");
  // A minute may end on the way.
  for (let sent = 0; sent < 1000 && reply.status === 200; sent++)
    reply = await busy.request("GET", "/v1/workspaces?limit=1");
  expectProblem(reply, 429, "too_many_requests", "PLINTH_MAX_REQUESTS_PER_MINUTE");
  expect(reply.headers.get("retry-after")).toMatch(/^[1-9]\d?$/);
  expect((await service.client.request("GET", "/v1/workspaces")).status).toBe(200);
});

test("the count of requests starts again each minute", () => {
  const limit = new RateLimit(1);
  limit.admit("a", 0);
  expect(() => limit.admit("a", 59_999)).toThrow("1 requests a minute");
  expect(() => limit.admit("a", 60_000)).not.toThrow();
});
