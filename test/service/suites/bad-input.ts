import { beforeAll, describe, expect, test } from "vitest";
import { archive } from "../../support/client.js";
import type { Files } from "../../support/temporary.js";
import { applied, expectProblem, holding, items, type Service } from "../harness.js";

function form(parts: Record<string, string | Blob>): FormData {
  const data = new FormData();
  for (const [name, part] of Object.entries(parts)) data.set(name, part);
  return data;
}

const megabytes = (count: number): Buffer => Buffer.alloc(count * 1024 * 1024 + 1, " ");

const refusals: [name: string, request: string, body: unknown, status: number, code: string, naming: string][] = [
  ["an unknown field", "POST /runs", { autoapply: true }, 400, "unknown_field", '"autoapply"'],
  ["an unknown query parameter", "GET /runs?state=failed", undefined, 400, "unknown_field", '"state"'],
  [
    "a string for a number",
    "POST /runs",
    { parallelism: "2" },
    400,
    "invalid_request",
    '"parallelism" must be of type integer',
  ],
  ["an unknown mode", "POST /runs", { mode: "delete" }, 400, "invalid_request", "normal, destroy, refresh-only"],
  ["a bad environment name", "POST /runs", { env: { "A=B": "c" } }, 400, "invalid_request", 'A key of the field "env"'],
  ["a list for a body", "POST /runs", [], 400, "invalid_request", "The body must be of type object"],
  ["broken JSON", "POST /runs", '{"mode": ', 400, "invalid_json", "not valid JSON"],
  ["endless nesting", "POST /runs", "[".repeat(100_000), 400, "invalid_json", "not valid JSON"],
  ["an archive for JSON", "POST /runs", Buffer.from("x"), 415, "unsupported_media_type", "application/json"],
  ["a deployment's name", "POST /runs", { deployment: "a:b" }, 400, "invalid_request", "deployment"],
  ["an unknown deployment", "GET /outputs?deployment=prod", undefined, 404, "deployment_not_found", '"prod"'],
  ["forget without destroy", "POST /runs", { forget: true }, 400, "invalid_request", '"forget"'],
  ["a targeted validation", "POST /runs", { operation: "validate", targets: ["a.b"] }, 400, "invalid_request", "whole"],
  ["a speculative apply", "POST /runs", { speculative: true, autoApply: true }, 400, "invalid_request", '"autoApply"'],
  ["an unknown bundle", "POST /runs", { bundle: "nope" }, 404, "bundle_not_found", "nope"],
  ["a broken archive", "POST /bundles", Buffer.from("not an archive"), 400, "invalid_bundle", ""],
  ["no archive", "POST /bundles", undefined, 400, "invalid_bundle", ""],
  ["a large upload", "POST /bundles", megabytes(8), 413, "request_too_large", "PLINTH_MAX_UPLOAD_MB"],
  [
    "a large form",
    "POST /runs",
    form({ bundle: new Blob([megabytes(8)]) }),
    413,
    "request_too_large",
    "PLINTH_MAX_UPLOAD_MB",
  ],
  ["a large request", "POST /runs", megabytes(7).toString(), 413, "request_too_large", "PLINTH_MAX_REQUEST_MB"],
  ["a form without a bundle", "POST /runs", form({ options: "{}" }), 400, "bundle_required", '"bundle"'],
  ["a form with another part", "POST /runs", form({ file: "x" }), 400, "unknown_field", '"file"'],
  [
    "a form with an unknown option",
    "POST /runs",
    form({ bundle: "x", options: '{"x":1}' }),
    400,
    "unknown_field",
    '"x"',
  ],
  ["a file that is no state", "PUT /state?force=true", '{"version": 3}', 400, "invalid_state", "version"],
  ["an empty state file", "PUT /state?force=true", undefined, 400, "invalid_state", ""],
  [
    "a number for an environment variable",
    "PUT /variables/A",
    { value: 1, kind: "env" },
    400,
    "invalid_request",
    "string",
  ],
  ["a variable without a value", "PUT /variables/a", {}, 400, "invalid_request", '"value" is required'],
  ["a NUL in a filter", "GET /resources?type=%00", undefined, 400, "invalid_request", '"type"'],
  ["a made-up cursor", "GET /resources?after=x", undefined, 400, "invalid_request", '"after"'],
  ["a version out of range", "GET /states/99999999999", undefined, 400, "invalid_request", '"version"'],
  ["an unknown route", "GET /nothing", undefined, 404, "route_not_found", "/nothing"],
];

export function badInputSuite(service: Service): void {
  describe("bad input", () => {
    let workspace: string;
    beforeAll(async () => {
      workspace = await service.client.createWorkspace();
      await applied(service.client, workspace, holding("kept"));
    });

    test.each(refusals)("%s is refused", async (_name, request, body, status, code, naming) => {
      const [method = "", path] = request.split(" ");
      expectProblem(
        await service.client.request(method, `/v1/workspaces/${workspace}${path}`, body),
        status,
        code,
        naming,
      );
    });

    test("what does not exist is named", async () => {
      const { client } = service;
      expectProblem(await client.request("PUT", "/v1/workspaces/a%20b", {}), 400, "invalid_request", '"name"');
      expectProblem(await client.request("GET", "/v1/workspaces/%zz"), 400, "invalid_request");
      expectProblem(await client.request("GET", "/v1/runs/1"), 404, "run_not_found");
      const upload = await client.request("POST", "/v1/workspaces/absent/bundles", await archive(holding("a")));
      expectProblem(upload, 404, "workspace_not_found", "absent");
      const empty = await client.createWorkspace();
      expectProblem(await client.request("POST", `/v1/workspaces/${empty}/runs`), 400, "bundle_required");
    });

    test.each<{ name: string; files: Files; options?: object; naming: RegExp }>([
      { name: "no configuration", files: { "README.md": "" }, naming: /no configuration/ },
      {
        name: "a directory outside the bundle",
        files: holding("a"),
        options: { directory: "../x" },
        naming: /outside the bundle/,
      },
      {
        name: "a syntax error",
        files: { "main.tf": "\nlocals { a = = }" },
        naming: /"filename":"main.tf","start":\{"line":2.*"code":"locals/,
      },
      {
        name: "a missing provider",
        files: { "main.tf": 'resource "absent_thing" "a" {}' },
        naming: /hashicorp\/absent/,
      },
      {
        name: "a wrong variable",
        files: { "main.tf": 'variable "port" { type = number }' },
        options: { variables: { port: "x" } },
        naming: /port/,
      },
      { name: "an undeclared variable", files: holding("a"), options: { variables: { stray: 1 } }, naming: /stray/ },
    ])("a run with $name fails and leaves the state alone", async ({ files, options, naming }) => {
      const { client } = service;
      const run = await client.run(workspace, files, { autoApply: true, ...options });
      expect(run.status).toBe("failed");
      expect(JSON.stringify(run.diagnostics)).toMatch(naming);
      expect(await items(client, `/v1/workspaces/${workspace}/states`)).toHaveLength(1);
    });
  });
}
