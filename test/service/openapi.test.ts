import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { openApiDocument } from "../../src/service/api/openapi-document.js";

test("openapi/openapi.json matches the routes; `npm run openapi` writes it", async () => {
  expect(readFileSync(new URL("../../openapi/openapi.json", import.meta.url), "utf8")).toBe(await openApiDocument());
});

test("a parameter with a default is not required", async () => {
  const { parameters } = JSON.parse(await openApiDocument()).paths["/v1/runs/{runId}"].get;
  expect(parameters).toContainEqual(expect.objectContaining({ name: "wait", required: false }));
});
