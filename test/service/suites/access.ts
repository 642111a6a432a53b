import { describe, expect, test } from "vitest";
import { actions } from "../../../src/service/principal.js";
import { Repository } from "../../changesets/support.js";
import { Client } from "../../support/client.js";
import { waitFor } from "../../support/process.js";
import { expectProblem, holding, items, type Service } from "../harness.js";

type Paths = Record<string, Record<string, { security?: { token: string[] }[] }>>;

export function accessSuite(service: Service): void {
  async function withToken(grant: object): Promise<{ id: string; client: Client }> {
    const request = { name: "limited", actions, workspaces: ["*"], ...grant };
    const { body } = await service.client.expectOk<{ id: string; token: string }>("POST", "/v1/tokens", request);
    return { id: body.id, client: new Client(service.client.url, body.token) };
  }

  describe("access", () => {
    test.each(["/healthz", "/readyz", "/openapi.json", "/docs"])("%s needs no token", async (path) => {
      expect((await fetch(service.client.url + path)).status).toBe(200);
    });

    test("every route refuses no token, a token without its action, and a token for other workspaces", async () => {
      const { client } = service;
      const name = await client.createWorkspace();
      const { id: runId } = await client.run(name, holding("a"));
      const repository = (await Repository.create(client, ["a"])).write({ a: 'output "a" { value = 1 }' });
      const changeset = await repository.plan();
      const nobody = new Client(client.url, "unknown");
      const elsewhere = (await withToken({ workspaces: ["elsewhere-*"] })).client;
      const lacking = new Map<string | undefined, Client>();
      for (const action of actions)
        lacking.set(action, (await withToken({ actions: actions.filter((other) => other !== action) })).client);

      const { paths } = await client.get<{ paths: Paths }>("/openapi.json");
      const routes = Object.entries(paths).filter(([path]) => path.startsWith("/v1/"));
      const open = ["/.well-known/jwks.json", "/.well-known/openid-configuration", "/healthz", "/metrics", "/readyz"];
      expect(
        Object.keys(paths)
          .filter((path) => !path.startsWith("/v1/"))
          .sort(),
      ).toEqual(open);
      // No scope opens these, so they refuse even the administrator's token. Each has the body that it takes.
      const ofPeople: Record<string, object> = {
        "/v1/sign-out": {},
        "/v1/logins": { client: "plinth-cli", codeChallenge: "a".repeat(43) },
      };
      const lists = ["/v1/workspaces", "/v1/runs", "/v1/resources", "/v1/changesets"];
      expect(routes.length).toBeGreaterThan(30);
      for (const [template, operations] of routes) {
        const path = template
          .replace("{name}", name)
          .replace("{runId}", runId)
          .replace("{changesetId}", changeset.id)
          .replace(/\{\w+\}/g, "1");
        for (const [verb, { security }] of Object.entries(operations)) {
          const method = verb.toUpperCase();
          // Its credential is in its body. trusts.test.ts has its refusals.
          if (path === "/v1/token-exchange") continue;
          expectProblem(await nobody.request(method, path), 401, "unauthenticated");
          if (path === "/v1/token") continue;
          if (path in ofPeople) {
            expectProblem(await client.request(method, path, ofPeople[path]), 403, "forbidden", "Only a person");
            continue;
          }
          const without = lacking.get(security?.[0]?.token[0]) ?? client;
          expectProblem(await without.request(method, path), 403, "forbidden", "scope");
          // A changeset's workspaces are not in its path, so only a whole request can be refused for them.
          const isOfChangeset = path.startsWith("/v1/changesets/");
          const body = path === "/v1/changesets" ? await repository.form() : isOfChangeset ? {} : undefined;
          const reply = await elsewhere.request(method, path, method === "POST" ? body : undefined);
          if (method === "GET" && lists.includes(path)) expect(reply.body.items).toEqual([]);
          else if (isOfChangeset) expectProblem(reply, 404, "changeset_not_found");
          else expectProblem(reply, 403, "forbidden", "workspaces");
        }
      }
    });

    test("any token can describe itself", async () => {
      const { id, client } = await withToken({ actions: ["plan"], workspaces: ["web-*"] });
      const reply = await client.expectOk("GET", "/v1/token");
      expect(reply.body).toMatchObject({ id, name: "limited", actions: ["plan"], workspaces: ["web-*"] });
      expect(reply.text).not.toContain(client.token);
    });

    test("a token that may plan cannot apply, reveal, or create a workspace", async () => {
      const workspace = await service.client.createWorkspace();
      const { client } = await withToken({
        name: "pull-requests",
        actions: ["read", "plan"],
        workspaces: [workspace, "new"],
      });
      const run = await client.run(workspace, holding("a"));
      expect(run).toMatchObject({ status: "planned", createdBy: "pull-requests" });
      expect(await items(client, "/v1/workspaces")).toMatchObject([{ name: workspace }]);
      const automatic = await client.request("POST", `/v1/workspaces/${workspace}/runs`, {
        bundle: run.bundle,
        autoApply: true,
      });
      expectProblem(automatic, 403, "forbidden", '"apply"');
      expectProblem(await client.request("GET", `/v1/runs/${run.id}/plan?reveal=true`), 403, "forbidden", '"secrets"');
      expectProblem(await client.request("PUT", "/v1/workspaces/new", {}), 403, "forbidden", '"admin"');

      const audit = `/v1/audit?workspace=${workspace}`;
      await waitFor("the audit log has every entry", async () => (await items(service.client, audit)).length === 5);
      const entries = (await items(service.client, audit)).map(
        (entry) => `${entry.tokenName} ${entry.operation} ${entry.status}`,
      );
      expect(entries.sort()).toEqual([
        "admin putWorkspace 201",
        "pull-requests createRun 202",
        "pull-requests createRun 403",
        "pull-requests getPlan 403",
        "pull-requests uploadBundle 201",
      ]);
    });

    test("a token ends when it expires or is revoked", async () => {
      const expired = await withToken({ expiresAt: "2020-01-01T00:00:00Z" });
      expectProblem(await expired.client.request("GET", "/v1/runs"), 401, "unauthenticated", "expired");
      const { id, client } = await withToken({});
      await client.get("/v1/runs");
      await service.client.expectOk("DELETE", `/v1/tokens/${id}`);
      await waitFor("the token is refused", async () => (await client.request("GET", "/v1/runs")).status === 401);
      expect((await service.client.expectOk("GET", "/v1/tokens")).text).not.toContain(client.token);
    });
  });
}
