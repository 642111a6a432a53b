import { describe, expect, test } from "vitest";
import { archive, type Run } from "../../support/client.js";
import { Lab } from "../../support/provider/lab.js";
import { addresses, applied, expectProblem, holding, items, outputValues, type Service } from "../harness.js";

export function runSuite(service: Service): void {
  describe("runs", () => {
    test("a plan is saved, shown in three formats, and applied", async () => {
      const { client } = service;
      const workspace = await client.createWorkspace();
      const planned = await client.run(workspace, holding("one"), { message: "first", labels: { commit: "abc" } });
      expect(planned).toMatchObject({
        status: "planned",
        hasChanges: true,
        summary: { add: 1 },
        labels: { commit: "abc" },
      });
      expectProblem(await client.request("GET", `/v1/workspaces/${workspace}/state`), 404, "state_not_found");

      const plan = `/v1/runs/${planned.id}/plan`;
      expect(await client.get(plan)).toMatchObject({ resource_changes: [{ address: "terraform_data.a" }] });
      expect((await client.request("GET", `${plan}?format=text`)).text).toContain("1 to add");
      const markdown = await client.request("GET", plan, undefined, { accept: "text/plain;q=0.5, text/markdown" });
      expect(markdown.headers.get("content-type")).toContain("text/markdown");

      expect(await client.apply(planned.id)).toMatchObject({ status: "applied", stateVersion: 1, inDoubt: [] });
      expect(await outputValues(client, workspace)).toEqual({ a: "one" });
      expect(await client.events(planned.id)).toMatchObject([
        { seq: 1, type: "apply_start", address: "terraform_data.a", action: "create" },
        { seq: 2, type: "apply_complete" },
      ]);
    });

    test("a validation ends without a plan", async () => {
      const { client } = service;
      const run = await client.run(await client.createWorkspace(), holding("x"), { operation: "validate" });
      expect(run).toMatchObject({ status: "validated", settled: true });
      expectProblem(await client.request("GET", `/v1/runs/${run.id}/plan`), 404, "plan_not_found");
      expectProblem(await client.request("POST", `/v1/runs/${run.id}/apply`), 409, "wrong_run_status", "validated");
    });

    test("one form creates the workspace, uploads, applies and waits, and a repeat makes no second run", async () => {
      const { client } = service;
      const form = new FormData();
      const files = { "main.tf": 'variable "n" { type = number }\noutput "n" { value = var.n }' };
      form.set("bundle", new Blob([await archive(files)]), "-");
      form.set("options", '{"autoApply": true, "variables": {"n": 12345678901234567890123}}');
      const send = (): Promise<{ status: number; body: Run }> =>
        client.request<Run>("POST", "/v1/workspaces/by-form/runs?wait=120", form, { "idempotency-key": "build-7" });

      const [first, second] = await Promise.all([send(), send()]);
      expect(first).toMatchObject({ status: 202, body: { status: "applied", id: second.body.id } });
      expect((await client.request("GET", "/v1/workspaces/by-form/outputs")).text).toContain("12345678901234567890123");
      expect(await items(client, "/v1/workspaces/by-form/runs")).toHaveLength(1);

      const other = await client.request("POST", "/v1/workspaces/by-form/runs", {}, { "idempotency-key": "build-7" });
      expectProblem(other, 409, "idempotency_conflict");
    });

    test("the bundle, directory and var files are those last applied, and no change makes no version", async () => {
      const { client } = service;
      const workspace = await client.createWorkspace({ terraformWorkspace: "prod" });
      const files = {
        "app/main.tf":
          'variable "v" {}\nresource "terraform_data" "a" {}\noutput "v" { value = "${var.v}-${terraform.workspace}" }',
        "app/prod.tfvars": 'v = "file"',
      };
      await applied(client, workspace, files, { directory: "app", varFiles: ["prod.tfvars"] });
      const path = `/v1/workspaces/${workspace}/runs?wait=120`;
      const saved = (await client.expectOk<Run>("POST", path, {})).body;
      const again = (await client.expectOk<Run>("POST", path, { autoApply: true })).body;
      expect(again).toMatchObject({ status: "applied", hasChanges: false, stateVersion: null, directory: "app" });
      expect(await client.apply(saved.id)).toMatchObject({ status: "applied" });
      expect(await client.get(`/v1/workspaces/${workspace}/state`)).toMatchObject({
        serial: 1,
        outputs: { v: { value: "file-prod" } },
      });
    });

    test("events come in pages and as a stream, and a large plan arrives whole", async () => {
      const { client } = service;
      const files = { "main.tf": 'resource "terraform_data" "a" { count = 600 }' };
      const { id } = await client.submit(await client.createWorkspace(), files, { autoApply: true });
      const path = `/v1/runs/${id}/events`;
      const live = await client.request("GET", path, undefined, { accept: "text/event-stream" });
      const numbers = [...live.text.matchAll(/^id: (\d+)$/gm)].map((match) => Number(match[1]));
      expect(numbers).toEqual(Array.from({ length: 1200 }, (_, index) => index + 1));
      expect(live.text).toMatch(/event: settled\ndata: .*"status":"applied".*\n\n$/);

      expect(await client.get(path)).toMatchObject({ items: { length: 1000 }, next: "1000" });
      expect(await client.get(`${path}?after=1000`)).toMatchObject({
        items: { length: 200, 0: { seq: 1001 } },
        next: null,
      });
      const resumed = await client.request("GET", path, undefined, {
        accept: "text/event-stream",
        "last-event-id": "1199",
      });
      expect(resumed.text.match(/^id: .*/gm)).toEqual(["id: 1200"]);
      expect(await client.get(`/v1/runs/${id}/plan`)).toMatchObject({ resource_changes: { length: 600 } });
    });

    test("runs are listed newest first, by page and by status, and have ETags", async () => {
      const { client } = service;
      const workspace = await client.createWorkspace();
      const older = await client.run(workspace, holding("a"));
      const newer = await client.run(workspace, holding("b"));
      const etag = (await client.request("GET", `/v1/runs/${older.id}`)).headers.get("etag") ?? "";
      const poll = async (): Promise<number> =>
        (await client.request("GET", `/v1/runs/${older.id}`, undefined, { "if-none-match": etag })).status;
      expect(await poll()).toBe(304);
      await client.expectOk("POST", `/v1/runs/${older.id}/discard`);
      expect(await poll()).toBe(200);

      const path = `/v1/workspaces/${workspace}/runs`;
      const page = await client.get(`${path}?limit=1`);
      expect(page).toMatchObject({ items: [{ id: newer.id }] });
      expect(await client.get(`${path}?limit=1&after=${page.next}`)).toMatchObject({
        items: [{ id: older.id }],
        next: null,
      });
      expect(await items(client, "/v1/runs?status=discarded&limit=1")).toMatchObject([{ id: older.id }]);
    });

    test("an apply that fails keeps what succeeded, and the provider's version is kept", async () => {
      const { client } = service;
      const workspace = await client.createWorkspace();
      const config = `${new Lab().header()}
        resource "lab_thing" "good" { name = "good" }
        resource "lab_thing" "bad" {
          name  = "bad-\${lab_thing.good.id}"
          fault = "error"
        }`;
      const run = await client.run(workspace, { "main.tf": config }, { autoApply: true });
      expect(run).toMatchObject({ status: "failed", stateVersion: 1, inDoubt: [] });
      expect(await addresses(client, workspace)).toEqual(["lab_thing.good"]);
      expect(await client.get(`/v1/workspaces/${workspace}`)).toMatchObject({
        providers: { "registry.opentofu.org/plinth/lab": "1.0.0" },
      });
    });

    test("a destroy with forget deletes nothing, and frees the workspace for deletion", async () => {
      const { client } = service;
      const [workspace, lab] = [await client.createWorkspace(), new Lab()];
      const files = { "main.tf": `${lab.header()}resource "lab_thing" "a" { name = "a" }` };
      await applied(client, workspace, files);
      expectProblem(await client.request("DELETE", `/v1/workspaces/${workspace}`), 409, "workspace_not_empty");

      const { id } = await applied(client, workspace, files, { mode: "destroy", forget: true });
      expect(lab.objects()).toEqual(["a"]);
      await client.expectOk("DELETE", `/v1/workspaces/${workspace}`);
      expectProblem(await client.request("GET", `/v1/runs/${id}`), 404, "run_not_found");
    });

    test("a value of 6 MB plans and applies", async () => {
      const { client } = service;
      const workspace = await client.createWorkspace();
      const config =
        'variable "v" {}\nresource "terraform_data" "a" { input = var.v }\noutput "v" { value = terraform_data.a.output }';
      const v = "abcdefgh".repeat(750_000);
      await applied(client, workspace, { "main.tf": config }, { variables: { v } });
      expect((await outputValues(client, workspace)).v === v).toBe(true);
    });
  });
}
